//! Ranks as the rows of a plot: in which order, how many to a row, and the bands of their hosts.

use alltoallsim_traces::{HostName, Ranges, Rank, hostlist};
use itertools::Itertools;

use crate::plot::{Axis, Band, clipped, round_numbers};

/// The pixels that a label needs.
const LABEL: f64 = 12.0;
/// A band with fewer pixels is not shaded.
const THIN: f64 = 5.0;

/// The hosts of a run.
pub struct Hosts {
    /// In natural order.
    pub names: Vec<HostName>,
    /// Without their domains, if they still differ.
    pub labels: Vec<String>,
    /// The place of each rank's host.
    pub of_rank: Vec<Option<usize>>,
    /// Whether a finding names each.
    pub flagged: Vec<bool>,
}

impl Hosts {
    pub fn of(of_ranks: &[Option<HostName>]) -> Self {
        let names = hostlist::distinct(of_ranks.iter().flatten());
        let shorten = names.iter().map(|name| hostlist::short(name)).all_unique();
        let labels =
            names.iter().map(|name| if shorten { hostlist::short(name) } else { name }.to_owned()).collect();
        let places: std::collections::HashMap<_, _> = names.iter().zip(0..).collect();
        let of_rank = of_ranks.iter().map(|host| Some(places[host.as_ref()?])).collect();
        Self { flagged: vec![false; names.len()], labels, of_rank, names }
    }

    /// Marks the host that a finding names.
    pub fn flag(&mut self, subject: &str) {
        for (at, flagged) in self.flagged.iter_mut().enumerate() {
            let spellings = [&*self.names[at], &self.labels[at]];
            *flagged |= spellings.iter().any(|name| name.eq_ignore_ascii_case(subject));
        }
    }

    pub fn label(&self, rank: Rank) -> Option<&str> {
        Some(&self.labels[self.of_rank[rank.index()]?])
    }

    /// Some ranks with their hosts, as in `ranks 4-7 on node02`.
    pub fn describe(&self, ranks: &[Rank]) -> String {
        let numbers: Ranges = ranks.iter().map(|rank| u64::from(rank.0)).collect();
        let hosts = match ranks.iter().filter_map(|&rank| self.label(rank)).unique().collect_vec()[..] {
            [] => String::new(),
            [host] => format!(" on {host}"),
            ref hosts => format!(" on {} hosts", hosts.len()),
        };
        format!("rank{} {}{hosts}", if ranks.len() > 1 { "s" } else { "" }, numbers.brief())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Rank,
    Host,
}

impl Order {
    pub fn name(self) -> &'static str {
        if self == Self::Rank { "rank" } else { "host" }
    }

    /// Those that make sense for some runs.
    pub fn of<'a>(mut runs: impl Iterator<Item = &'a Hosts>) -> &'static [Self] {
        if runs.any(|hosts| !hosts.names.is_empty()) { &[Self::Rank, Self::Host] } else { &[Self::Rank] }
    }
}

pub struct Rows<'a> {
    hosts: &'a Hosts,
    order: Order,
    ranks: Vec<Rank>,
    /// How many ranks share a row.
    pub each: usize,
}

impl<'a> Rows<'a> {
    /// All the ranks of a run, in at most so many rows.
    pub fn new(hosts: &'a Hosts, order: Order, most: usize) -> Self {
        Self::of((0..hosts.of_rank.len()).map(Rank::at).collect(), hosts, order, most)
    }

    pub fn of(mut ranks: Vec<Rank>, hosts: &'a Hosts, order: Order, most: usize) -> Self {
        let host = |rank: Rank| hosts.of_rank[rank.index()].unwrap_or(usize::MAX);
        ranks.sort_by_key(|&rank| (if order == Order::Host { host(rank) } else { 0 }, rank));
        // A power of two divides the usual numbers of ranks on a host, so few rows straddle two.
        Self { each: ranks.len().div_ceil(most).next_power_of_two(), hosts, order, ranks }
    }

    /// The ranks of each row.
    pub fn groups(&self) -> std::slice::Chunks<'_, Rank> {
        self.ranks.chunks(self.each)
    }

    /// The row of each world rank.
    pub fn index(&self) -> Vec<usize> {
        let mut rows = vec![0; self.hosts.of_rank.len()];
        self.ranks.iter().enumerate().for_each(|(at, rank)| rows[rank.index()] = at / self.each);
        rows
    }

    /// Of a bar in a row. Thin bars overlap, so that no seam shows between them.
    pub fn thickness(&self) -> f64 {
        if self.groups().len() > 64 { 1.25 } else { 0.72 }
    }

    pub fn pixels(&self) -> u32 {
        (19 * self.groups().len() as u32).clamp(110, 400)
    }

    /// From left to right, with no bands.
    pub(crate) fn across(&self, title: &str, most_ticks: u32) -> Axis {
        let count = self.ranks.len();
        let is_numbered = self.ranks.is_sorted() || count <= most_ticks as usize;
        let ticks =
            round_numbers(0.0, count as f64 - 1.0, most_ticks, 1.0).into_iter().filter(|_| is_numbered);
        let ticks = ticks.map(|at| (self.edge(at + 0.5), self.ranks[at as usize].to_string()));
        Axis::list(title, self.groups().map(|ranks| self.hosts.describe(ranks)).collect(), ticks.collect())
    }

    /// From the top down, with hosts as bands.
    pub(crate) fn axis(&self) -> Axis {
        let bands = self.bands();
        let title = match self.order {
            Order::Host => "host and rank",
            Order::Rank if bands.iter().any(|band| !band.label.is_empty()) => "rank, with its host",
            Order::Rank => "rank",
        };
        Axis {
            bands,
            ..self.across(title, if self.ranks.len() <= 26 { 26 } else { 10 }).downwards(self.pixels())
        }
    }

    /// The position of the edge before a rank's place.
    fn edge(&self, place: f64) -> f64 {
        place / self.each as f64 - 0.5
    }

    fn bands(&self) -> Vec<Band> {
        let per_row = f64::from(self.pixels()) / self.groups().len() as f64;
        let stretches =
            self.ranks.iter().map(|rank| self.hosts.of_rank[rank.index()]).dedup_with_count().collect_vec();
        let is_wide = f64::from(self.pixels()) / stretches.len() as f64 >= THIN;
        let (mut bands, mut start) = (Vec::new(), 0);
        for (at, &(count, host)) in stretches.iter().enumerate() {
            let (from, to) = (self.edge(start as f64), self.edge((start + count) as f64));
            start += count;
            let label = host.map_or("unknown".to_owned(), |host| clipped(&self.hosts.labels[host], 22));
            let flagged = host.is_some_and(|host| self.hosts.flagged[host]);
            bands.push(Band {
                from,
                to,
                label,
                shaded: is_wide && at % 2 == 0,
                flagged,
                framed: flagged && (to - from) * per_row >= LABEL,
            });
        }
        // A label would seem to stand for its neighbours too where hosts take turns in thin bands.
        if self.hosts.names.is_empty() || (!is_wide && stretches.len() > self.hosts.names.len() + 1) {
            return Vec::new();
        }
        let mut taken: Vec<f64> = Vec::new();
        for band in bands.iter_mut().sorted_by_key(|band| !band.flagged) {
            let (middle, room) =
                ((band.from + band.to) / 2.0 * per_row, if is_wide { LABEL } else { 1.8 * LABEL });
            if taken.iter().all(|other| (other - middle).abs() >= room) {
                taken.push(middle);
            } else {
                band.label.clear();
            }
        }
        bands.retain(|band| band.shaded || band.flagged || !band.label.is_empty());
        bands
    }
}

/// What to tell the reader if ranks share rows, of which each shows `what`.
pub fn sharing(each: impl Iterator<Item = usize>, what: &str) -> String {
    each.max()
        .filter(|&each| each > 1)
        .map_or(String::new(), |each| format!(" A row holds up to {each} ranks, and shows {what}."))
}
