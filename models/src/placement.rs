//! Which host each rank runs on.

mod file;
pub mod launcher;
mod swap;

use std::path::PathBuf;

use alltoallsim_traces::{Error, HostName, Rank, Result, Run, hostlist};
use itertools::Itertools;
use rand::{RngCore, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rustc_hash::FxHashMap;

pub use self::file::PlacementFile;
pub use self::swap::Swap;
use crate::{Cluster, HostId};

/// The host of each world rank.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Placement(pub Vec<HostId>);

/// A rule that deals ranks to hosts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// Fill one host, then the next.
    Block,
    /// One rank to each host in turn.
    Cyclic,
    /// A shuffle that depends on this seed alone.
    Random(u64),
}

/// Host names by rank, from a file or a run, not yet matched with a cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HostList {
    /// Where they were read.
    pub source: PathBuf,
    /// Each name, with its line if it has one.
    pub hosts: Vec<(HostName, Option<u64>)>,
}

/// A placement as a file or another run gives it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Written {
    /// A name for each rank.
    Named {
        /// The names.
        list: HostList,
        /// Whether the file ran out and was read again from its start, as MPICH does.
        wrapped: bool,
    },
    /// For each rank, the place of its host in the allocation.
    Relative(Vec<usize>),
    /// The ranks, in the order of the slots that they take.
    Order(Vec<Rank>),
}

impl HostList {
    /// The hosts of a run, if all are known.
    pub fn of(run: &Run) -> Option<Self> {
        let hosts = run.hosts.iter().map(|host| Some((host.clone()?, None))).collect::<Option<_>>()?;
        Some(Self { source: run.source.clone(), hosts })
    }

    /// The hosts, each once, in natural order.
    pub fn names(&self) -> Vec<HostName> {
        let names = self.hosts.iter().map(|host| host.0.clone()).unique_by(|name| name.to_lowercase());
        names.sorted_by_cached_key(|name| hostlist::natural_key(&name.to_lowercase())).collect()
    }

    /// The placement on the hosts with these names.
    pub fn on(&self, cluster: &Cluster) -> Result<Placement> {
        let mut known = FxHashMap::default();
        let hosts = self.hosts.iter().map(|(name, line)| match known.get(name) {
            Some(&id) => Ok(id),
            None => cluster.host(name).inspect(|&id| _ = known.insert(name, id)).map_err(|error| {
                error.or_else("take its hosts in order onto the cluster's, with --map-hosts").near_line(*line)
            }),
        });
        hosts
            .try_collect()
            .and_then(|hosts| Placement(hosts).checked(cluster))
            .map_err(|error| error.in_file(&self.source))
    }

    /// The placement in which its first host in natural order is the cluster's first, and so on.
    pub fn mapped_onto(&self, cluster: &Cluster) -> Result<Placement> {
        let names = self.names();
        if names.len() > cluster.hosts.len() {
            let cause = format!(
                "it has {} hosts, and {} has {}",
                names.len(),
                cluster.spec.label(),
                cluster.hosts.len()
            );
            return Err(Error::new(cause, "give a larger cluster with --cluster").in_file(&self.source));
        }
        let order: FxHashMap<_, _> =
            names.iter().enumerate().map(|(at, name)| (name.to_lowercase(), at)).collect();
        let hosts = self.hosts.iter().map(|host| HostId::at(order[&host.0.to_lowercase()])).collect();
        Placement(hosts).checked(cluster).map_err(|error| error.in_file(&self.source))
    }
}

impl Placement {
    /// Deals ranks by `rule` to hosts, each of which takes the number of ranks that `shares` gives it.
    pub fn deal(rule: Rule, shares: &[(HostId, usize)]) -> Self {
        let mut seats =
            shares.iter().flat_map(|&(host, count)| (0..count).map(move |turn| (turn, host))).collect_vec();
        match rule {
            Rule::Block => {}
            Rule::Cyclic => seats.sort_by_key(|seat| seat.0),
            Rule::Random(seed) => shuffle(&mut seats, seed),
        }
        Self(seats.into_iter().map(|seat| seat.1).collect())
    }

    /// Shares that fill the cluster's first hosts, with `per_host` ranks each or else up to their slots. Hosts
    /// that state no slots take an even share.
    pub fn filling(cluster: &Cluster, ranks: usize, per_host: Option<usize>) -> Result<Vec<(HostId, usize)>> {
        let even = ranks.div_ceil(cluster.hosts.len());
        let mut left = ranks;
        let mut shares = Vec::new();
        for (at, host) in cluster.hosts.iter().enumerate() {
            let share = per_host.or(host.slots.map(|slots| slots as usize)).unwrap_or(even).min(left);
            shares.extend((share > 0).then_some((HostId::at(at), share)));
            left -= share;
        }
        if left > 0 {
            let cause =
                format!("there are {ranks} ranks, and {} has {} slots", cluster.spec.label(), ranks - left);
            return Err(Error::new(cause, "add hosts or slots to the cluster"));
        }
        Ok(shares)
    }

    /// The hosts in use, in the cluster's order, each with its number of ranks.
    pub fn shares(&self) -> Vec<(HostId, usize)> {
        self.0.iter().copied().sorted().dedup_with_count().map(|(count, host)| (host, count)).collect()
    }

    /// The host of a rank.
    #[inline]
    pub fn host(&self, rank: Rank) -> HostId {
        self.0[rank.index()]
    }

    /// Passes it on if no host has more ranks than slots.
    pub fn checked(self, cluster: &Cluster) -> Result<Self> {
        for (id, ranks) in self.shares() {
            let host = &cluster.hosts[id.index()];
            if let Some(slots) = host.slots.filter(|&slots| ranks > slots as usize) {
                return Err(Error::new(
                    format!(
                        "{ranks} ranks are on `{}`, which has {slots} slots in {}",
                        host.name,
                        cluster.spec.label()
                    ),
                    "move some ranks, or raise `slots`",
                ));
            }
        }
        Ok(self)
    }

    /// The name of each rank's host.
    pub fn names(&self, cluster: &Cluster) -> Vec<Option<HostName>> {
        self.0.iter().map(|host| Some(cluster.hosts[host.index()].name.clone())).collect()
    }
}

/// A shuffle that depends on the seed alone. `rand`'s own may change between its versions.
pub fn shuffle<T>(items: &mut [T], seed: u64) {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    (1..items.len()).rev().for_each(|at| items.swap(at, (random.next_u64() % (at as u64 + 1)) as usize));
}

pub(crate) fn no_rank(rank: u64, ranks: usize) -> Error {
    Error::new(format!("there is no rank {rank}"), format!("the trace has ranks 0 to {}", ranks - 1))
}
