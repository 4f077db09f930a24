//! The hosts that a search may use: how many ranks each takes, how healthy it is, and how near the others.

use std::collections::BTreeMap;

use alltoallsim_engine::Workload;
use alltoallsim_models::cluster::{End, SwitchId};
use alltoallsim_models::{Cluster, HostId, Placement, Scenario};
use alltoallsim_results::caveats::Caveats;
use alltoallsim_traces::text::counted;
use alltoallsim_traces::{Error, Rank, Result, Span, index_type};
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::request::Request;

index_type!(
    /// A host's place in a [`Pool`].
    SiteId
);

/// A host that may be used. Rates are in bytes per second, with the faults of the last call in force.
#[derive(Clone, Debug)]
pub(super) struct Site {
    pub host: HostId,
    pub room: usize,
    /// Its switch among the pool's.
    pub leaf: usize,
    /// Its link, out and in.
    pub link: [f64; 2],
    /// What all its ranks copy together.
    pub copy: f64,
    /// What a fault does to the gaps of its ranks: a factor, and seconds added to each.
    pub stretch: (f64, f64),
    /// How many resources lie between it and the site before it.
    pub step: usize,
}

/// Hosts in an order in which those under any one switch stand together.
pub(super) struct Pool {
    pub sites: Vec<Site>,
    /// The rate of all the cables from each leaf switch to other switches.
    pub uplinks: Vec<f64>,
    pub ranks: usize,
    /// The hosts of the present placement.
    pub present: Vec<HostId>,
    pub max_hosts: usize,
    pub even: bool,
    site_of: FxHashMap<HostId, SiteId>,
}

fn named(cluster: &Cluster, flag: &str, names: &[String]) -> Result<Vec<HostId>> {
    names.iter().map(|name| cluster.host(name).map_err(|error| error.about(flag))).collect()
}

fn distance(cluster: &Cluster, a: HostId, b: HostId) -> usize {
    let mut path = Vec::new();
    cluster.route(a, b, 0, &mut path);
    path.len()
}

/// Each group of hosts is followed by the nearest that is left, until there are `enough` hosts. In a tree, that
/// finishes each branch before it leaves it.
fn chain(cluster: &Cluster, mut leaves: Vec<Vec<HostId>>, first: usize, enough: usize) -> Vec<Vec<HostId>> {
    let mut order = vec![leaves.remove(first)];
    let mut count = order[0].len();
    while let Some(last) = order.last().filter(|_| count < enough)
        && let Some(next) = leaves.iter().position_min_by_key(|leaf| distance(cluster, last[0], leaf[0]))
    {
        count += leaves[next].len();
        order.push(leaves.remove(next));
    }
    order
}

fn by_leaf(cluster: &Cluster, hosts: impl Iterator<Item = HostId>) -> Vec<Vec<HostId>> {
    let mut leaves = BTreeMap::<SwitchId, Vec<HostId>>::new();
    hosts
        .sorted()
        .dedup()
        .for_each(|host| leaves.entry(cluster.hosts[host.index()].switch).or_default().push(host));
    leaves.into_values().collect()
}

impl Pool {
    pub fn new(
        scenario: &Scenario,
        usual: &[(&str, Placement)],
        request: &Request,
        workload: &Workload,
        caveats: &mut Caveats,
    ) -> Result<Self> {
        let (cluster, ranks) = (&*scenario.cluster, scenario.placement.0.len());
        let excluded: FxHashSet<HostId> =
            named(cluster, "--exclude", &request.exclude)?.into_iter().collect();
        let mut allowed = match &request.hosts {
            Some(list) => named(cluster, "--hosts", list)?,
            None => (0..cluster.hosts.len()).map(HostId::at).collect(),
        };
        allowed.retain(|host| !excluded.contains(host));
        if allowed.is_empty() {
            return Err(Error::new("no host is left to use", "exclude fewer hosts"));
        }
        let shares: FxHashMap<HostId, usize> = scenario.placement.shares().into_iter().collect();
        let fullest = shares.values().copied().max().unwrap_or(1);
        let slots = |host: HostId| cluster.hosts[host.index()].slots.map(|slots| slots as usize);
        if request.scenario.ranks_per_host.is_none() && allowed.iter().any(|&host| slots(host).is_none()) {
            caveats.assume(format!(
                "The cluster states no slots, so a host takes at most {}, as the fullest has now. Say otherwise with --ranks-per-host.",
                counted(fullest, "rank")
            ));
        }
        let room = |host| {
            [slots(host), request.scenario.ranks_per_host.map(usize::from)]
                .into_iter()
                .flatten()
                .min()
                .unwrap_or(fullest)
                .min(ranks)
        };

        // A job has no use for more spare hosts than it has ranks, so only those nearest its own are kept.
        let used: FxHashSet<HostId> =
            usual.iter().flat_map(|(_, placement)| placement.0.iter().copied()).collect();
        let leaves = by_leaf(cluster, allowed.iter().copied());
        let home = leaves.iter().position(|leaf| leaf.iter().any(|host| used.contains(host))).unwrap_or(0);
        let near = chain(cluster, leaves, home, 2 * ranks).into_iter().flatten();
        let leaves = by_leaf(cluster, near.chain(allowed.into_iter().filter(|host| used.contains(host))));
        let leaves = chain(cluster, leaves, 0, usize::MAX);

        let call = workload.run().calls[workload.run().calls.len() - 1].id;
        let resources = scenario.faults.resources(cluster, call);
        let mut sites: Vec<Site> = Vec::new();
        for (leaf, &id) in
            leaves.iter().enumerate().flat_map(|(at, hosts)| hosts.iter().map(move |host| (at, host)))
        {
            let host = &cluster.hosts[id.index()];
            // No fault names this rank, so only the host's own count.
            let one_second = scenario.faults.stretch(call, Rank(u32::MAX), id, Span::from_seconds(1.0));
            let endpoint = &host.endpoints[0];
            let cores = resources[endpoint.core.index()].capacity.0 * room(id) as f64;
            sites.push(Site {
                host: id,
                room: room(id),
                leaf,
                link: cluster.cables[host.cable.index()]
                    .resources
                    .map(|resource| resources[resource.index()].capacity.0),
                copy: resources[endpoint.memory.index()].capacity.0.min(cores),
                stretch: (one_second.compute.seconds(), one_second.delay.seconds()),
                step: sites.last().map_or(0, |before| distance(cluster, before.host, id)),
            });
        }
        let uplinks = leaves.iter().map(|hosts| {
            let leaf = End::Switch(cluster.hosts[hosts[0].index()].switch);
            let trunks =
                cluster.cables[cluster.hosts.len()..].iter().filter(|cable| cable.ends.contains(&leaf));
            trunks.map(|cable| cable.resources[0]).unique().map(|id| resources[id.index()].capacity.0).sum()
        });
        let pool = Self {
            uplinks: uplinks.collect(),
            site_of: sites.iter().enumerate().map(|(at, site)| (site.host, SiteId::at(at))).collect(),
            max_hosts: request.most_hosts().map_or(sites.len(), usize::from).min(sites.len()),
            present: shares.into_keys().sorted().collect(),
            even: request.must_be_even(),
            sites,
            ranks,
        };
        let seats: usize = pool.sites.iter().map(|site| site.room).k_largest(pool.max_hosts).sum();
        if seats < ranks {
            let cause = format!(
                "there are {ranks} ranks, and {} with room for {seats}",
                counted(pool.max_hosts, "allowed host")
            );
            return Err(Error::new(
                cause,
                "allow more hosts, or more ranks on each with `slots` or --ranks-per-host",
            ));
        }
        Ok(pool)
    }

    pub fn site(&self, id: SiteId) -> &Site {
        &self.sites[id.index()]
    }

    pub fn site_of(&self, host: HostId) -> Option<SiteId> {
        self.site_of.get(&host).copied()
    }

    /// Whether a placement keeps to the hosts, the room on each and the other limits.
    pub fn allows(&self, placement: &Placement) -> bool {
        let shares = placement.shares();
        let fits = |&(host, count): &(HostId, usize)| {
            self.site_of(host).is_some_and(|id| count <= self.site(id).room)
        };
        let counts = shares.iter().map(|share| share.1).collect_vec();
        let is_even = counts[..counts.len() - 1].iter().all_equal() && counts[counts.len() - 1] <= counts[0];
        shares.len() <= self.max_hosts && shares.iter().all(fits) && (is_even || !self.even)
    }
}
