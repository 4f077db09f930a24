//! A rough time for a mapping, which a move updates at the cost of its ranks' edges.
//!
//! It is the busiest of the hosts' links, their memories and the leaves' uplinks, plus the longest compute. Each
//! maximum is taken as a power mean, so that a move which relieves one of several equally busy links counts.

use alltoallsim_traces::Rank;
use rand_chacha::ChaCha8Rng;

use super::mapping::{Mapping, Move};
use super::space::{HostIndex, SearchSpace};
use super::traffic::{RECEIVED, SENT, Traffic};

const LOAD_POWER: i32 = 8;
const COMPUTE_POWER: i32 = 16;
/// A sum of powers that has fallen by this factor has lost digits, and is added up afresh.
const MOST_FALL: f64 = 1e4;
/// A host's resources are the two directions of its link, and then its memory.
const PER_HOST: usize = 3;
const MEMORY: usize = 2;

/// A running sum of powers, with the most that it has been since it was added up.
#[derive(Clone, Copy, Default)]
struct PowerSum {
    sum: f64,
    peak: f64,
}

#[derive(Clone)]
pub(super) struct Estimate<'a> {
    space: &'a SearchSpace,
    traffic: &'a Traffic,
    pub mapping: Mapping,
    /// For each resource: those of the hosts, and then the two directions of each leaf's uplinks.
    seconds_per_byte: Vec<f64>,
    busy_seconds: Vec<f64>,
    load: PowerSum,
    compute: PowerSum,
}

impl<'a> Estimate<'a> {
    pub fn new(space: &'a SearchSpace, traffic: &'a Traffic, mapping: Mapping) -> Self {
        let of_hosts =
            space.hosts.iter().flat_map(|host| [host.send_rate, host.receive_rate, host.copy_rate]);
        let rates = of_hosts.chain(space.uplinks.iter().flat_map(|&rate| [rate; 2]));
        let seconds_per_byte: Vec<f64> =
            rates.map(|rate| if rate > 0.0 { 1.0 / rate } else { 0.0 }).collect();
        let (busy_seconds, (load, compute)) = (vec![0.0; seconds_per_byte.len()], Default::default());
        let mut estimate = Self { space, traffic, mapping, seconds_per_byte, busy_seconds, load, compute };
        for rank in (0..space.ranks).map(Rank::at) {
            estimate.add_rank(rank, 1.0, |peer| peer > rank);
        }
        estimate.add_up();
        estimate
    }

    pub fn seconds(&self) -> f64 {
        let mean =
            |sum: f64, count: usize, power: i32| (sum.max(0.0) / count as f64).powf(1.0 / f64::from(power));
        mean(self.load.sum, 2 * self.space.current_hosts.len(), LOAD_POWER)
            + mean(self.compute.sum, self.space.ranks, COMPUTE_POWER)
    }

    fn compute_power(&self, rank: Rank) -> f64 {
        let (own, host) = (self.traffic.compute[rank.index()], self.space.host(self.mapping.host_of(rank)));
        (own.seconds * host.compute_factor + own.gaps * host.delay).powi(COMPUTE_POWER)
    }

    fn add_up(&mut self) {
        let load = self.busy_seconds.iter().map(|seconds| seconds.powi(LOAD_POWER)).sum();
        let compute = (0..self.space.ranks).map(|rank| self.compute_power(Rank::at(rank))).sum();
        [self.load, self.compute] = [load, compute].map(|sum| PowerSum { sum, peak: sum });
    }

    #[inline]
    fn add_bytes(&mut self, resource: usize, bytes: f64) {
        let seconds = &mut self.busy_seconds[resource];
        self.load.sum -= seconds.powi(LOAD_POWER);
        *seconds += bytes * self.seconds_per_byte[resource];
        self.load.sum += seconds.powi(LOAD_POWER);
    }

    /// Adds a rank's compute and its traffic with the peers that `counts` accepts. A sign of -1 takes them off.
    fn add_rank(&mut self, rank: Rank, sign: f64, counts: impl Fn(Rank) -> bool) {
        let (space, traffic, host) = (self.space, self.traffic, self.mapping.host_of(rank));
        let uplink = |host: HostIndex| PER_HOST * space.hosts.len() + 2 * space.host(host).leaf;
        let (mut link, mut trunk, mut local) = (traffic.rest[rank.index()], traffic.rest[rank.index()], 0.0);
        for edge in traffic.edges[rank.index()].iter().filter(|edge| counts(edge.peer)) {
            let other = self.mapping.host_of(edge.peer);
            if other == host {
                local += edge.total();
                continue;
            }
            for (way, peers_way) in [(SENT, RECEIVED), (RECEIVED, SENT)] {
                link[way] += edge.bytes[way];
                self.add_bytes(PER_HOST * other.index() + peers_way, sign * edge.bytes[way]);
                if uplink(other) != uplink(host) {
                    trunk[way] += edge.bytes[way];
                    self.add_bytes(uplink(other) + peers_way, sign * edge.bytes[way]);
                }
            }
        }
        for way in [SENT, RECEIVED] {
            self.add_bytes(PER_HOST * host.index() + way, sign * link[way]);
            self.add_bytes(uplink(host) + way, sign * trunk[way]);
        }
        self.add_bytes(PER_HOST * host.index() + MEMORY, sign * local);
        self.compute.sum += sign * self.compute_power(rank);
    }

    /// Makes a move, and gives the one that undoes it.
    pub fn make(&mut self, change: &Move) -> Move {
        let undo = change.iter().map(|&(rank, _)| (rank, self.mapping.host_of(rank))).collect();
        for &(rank, host) in change {
            self.add_rank(rank, -1.0, |_| true);
            self.mapping.put(rank, host);
            self.add_rank(rank, 1.0, |_| true);
            self.load.peak = self.load.peak.max(self.load.sum);
            self.compute.peak = self.compute.peak.max(self.compute.sum);
        }
        if [self.load, self.compute].iter().any(|powers| powers.sum * MOST_FALL < powers.peak) {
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
            let Some(change) = self.mapping.propose(self.space, self.traffic, random) else { continue };
            for (rank, _) in &change {
                spent += self.traffic.edges[rank.index()].len() + COST_OF_A_RANK;
            }
            let undo = self.make(&change);
            if self.seconds() < seconds * (1.0 - LEAST_FALL) {
                seconds = self.seconds();
            } else {
                self.make(&undo);
            }
        }
    }
}
