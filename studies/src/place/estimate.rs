//! A rough time for a layout, which a move updates at the cost of its ranks' edges.
//!
//! It is the busiest of the hosts' links, their memories and the leaves' uplinks, plus the longest compute. Each
//! "most" is a high power mean, so that a move which relieves one of several equally busy links counts.

use alltoallsim_traces::Rank;
use rand_chacha::ChaCha8Rng;

use super::layout::{Layout, Move};
use super::pool::{Pool, SiteId};
use super::traffic::Traffic;

const LOAD_POWER: i32 = 8;
const COMPUTE_POWER: i32 = 16;
/// A sum of powers that has fallen by this factor has lost digits, and is added up afresh.
const MOST_FALL: f64 = 1e4;
/// Of each site: its link out and in, and its memory.
const PER_SITE: usize = 3;

#[derive(Clone)]
pub(super) struct Estimate<'a> {
    pool: &'a Pool,
    traffic: &'a Traffic,
    pub layout: Layout,
    /// Seconds for each byte, and seconds, on each resource: those of the sites, then the uplinks out and in.
    costs: Vec<f64>,
    loads: Vec<f64>,
    /// The sums of the powers of the loads and of the computes, and the greatest that they have been.
    sums: [f64; 2],
    peaks: [f64; 2],
}

impl<'a> Estimate<'a> {
    pub fn new(pool: &'a Pool, traffic: &'a Traffic, layout: Layout) -> Self {
        let of_sites = pool.sites.iter().flat_map(|site| [site.link[0], site.link[1], site.copy]);
        let rates = of_sites.chain(pool.uplinks.iter().flat_map(|&rate| [rate; 2]));
        let costs: Vec<f64> = rates.map(|rate| if rate > 0.0 { 1.0 / rate } else { 0.0 }).collect();
        let loads = vec![0.0; costs.len()];
        let mut estimate = Self { pool, traffic, layout, costs, loads, sums: [0.0; 2], peaks: [0.0; 2] };
        for rank in (0..pool.ranks).map(Rank::at) {
            estimate.count(rank, 1.0, |peer| peer > rank);
        }
        estimate.add_up();
        estimate
    }

    pub fn seconds(&self) -> f64 {
        let mean =
            |sum: f64, count: usize, power: i32| (sum.max(0.0) / count as f64).powf(1.0 / f64::from(power));
        mean(self.sums[0], 2 * self.pool.present.len(), LOAD_POWER)
            + mean(self.sums[1], self.pool.ranks, COMPUTE_POWER)
    }

    fn compute(&self, rank: Rank) -> f64 {
        let ((seconds, gaps), (factor, delay)) =
            (self.traffic.compute[rank.index()], self.pool.site(self.layout.site(rank)).stretch);
        (seconds * factor + gaps * delay).powi(COMPUTE_POWER)
    }

    fn add_up(&mut self) {
        let computes = (0..self.pool.ranks).map(|rank| self.compute(Rank::at(rank)));
        self.sums = [self.loads.iter().map(|load| load.powi(LOAD_POWER)).sum(), computes.sum()];
        self.peaks = self.sums;
    }

    #[inline]
    fn load(&mut self, resource: usize, bytes: f64) {
        let load = &mut self.loads[resource];
        self.sums[0] -= load.powi(LOAD_POWER);
        *load += bytes * self.costs[resource];
        self.sums[0] += load.powi(LOAD_POWER);
    }

    /// Adds a rank's share to the loads, or with a sign of -1 takes it off, for the edges that `counts` accepts.
    fn count(&mut self, rank: Rank, sign: f64, counts: impl Fn(Rank) -> bool) {
        let (pool, traffic, site) = (self.pool, self.traffic, self.layout.site(rank));
        let uplink = |site: SiteId| PER_SITE * pool.sites.len() + 2 * pool.site(site).leaf;
        let (mut link, mut trunk, mut local) = (traffic.rest[rank.index()], traffic.rest[rank.index()], 0.0);
        for edge in traffic.edges[rank.index()].iter().filter(|edge| counts(edge.peer)) {
            let other = self.layout.site(edge.peer);
            if other == site {
                local += edge.bytes[0] + edge.bytes[1];
                continue;
            }
            for (way, bytes) in edge.bytes.into_iter().enumerate() {
                link[way] += bytes;
                self.load(PER_SITE * other.index() + 1 - way, sign * bytes);
                if uplink(other) != uplink(site) {
                    trunk[way] += bytes;
                    self.load(uplink(other) + 1 - way, sign * bytes);
                }
            }
        }
        for way in [0, 1] {
            self.load(PER_SITE * site.index() + way, sign * link[way]);
            self.load(uplink(site) + way, sign * trunk[way]);
        }
        self.load(PER_SITE * site.index() + 2, sign * local);
        self.sums[1] += sign * self.compute(rank);
    }

    /// Makes a move, and gives the one that undoes it.
    pub fn make(&mut self, change: &Move) -> Move {
        let undo = change.iter().map(|&(rank, _)| (rank, self.layout.site(rank))).collect();
        for &(rank, site) in change {
            self.count(rank, -1.0, |_| true);
            self.layout.put(rank, site);
            self.count(rank, 1.0, |_| true);
            self.peaks = [0, 1].map(|at| self.peaks[at].max(self.sums[at]));
        }
        if (0..2).any(|at| self.sums[at] * MOST_FALL < self.peaks[at]) {
            self.add_up();
        }
        undo
    }

    /// The estimate after a move, which is not made.
    pub fn after(&mut self, change: &Move) -> f64 {
        let undo = self.make(change);
        let seconds = self.seconds();
        self.make(&undo);
        seconds
    }

    /// Makes those of some random moves that lower it, until so many edges have been looked at.
    pub fn descend(&mut self, edges: usize, random: &mut ChaCha8Rng) {
        const LEAST_FALL: f64 = 1e-7;
        const COST_OF_A_RANK: usize = 8;
        let (mut spent, mut seconds) = (0, self.seconds());
        while spent < edges {
            spent += 1;
            let Some(change) = self.layout.propose(self.pool, self.traffic, random) else { continue };
            spent += change
                .iter()
                .map(|(rank, _)| self.traffic.edges[rank.index()].len() + COST_OF_A_RANK)
                .sum::<usize>();
            let undo = self.make(&change);
            if self.seconds() < seconds * (1.0 - LEAST_FALL) {
                seconds = self.seconds();
            } else {
                self.make(&undo);
            }
        }
    }
}
