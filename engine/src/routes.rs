//! The routes that a replay has used, and the state of their channels.

use std::ops::Range;

use alltoallsim_models::cluster::{Channel, Routing};
use alltoallsim_models::{ChannelId, HostId, Scenario, scramble};
use alltoallsim_traces::{CallId, Rank, Rate, Span, index_type};
use rustc_hash::FxHashMap;

/// Hashed routing spreads the rank pairs of two hosts over this many routes.
const LANES: u32 = 64;

index_type!(
    /// A route in [`Routes`]. Its number depends on what was replayed before, so no result may.
    RouteId
);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Way {
    /// Within one rank.
    Copy(HostId),
    /// To one rank, from the others of its host.
    Local(HostId),
    /// Between two hosts, in one lane.
    Network(HostId, HostId, u32),
}

#[derive(Clone, Debug)]
pub(crate) struct Route {
    pub way: Way,
    pub latency: Span,
    /// The top rate of each message on it, in bytes per tick.
    pub each: f64,
    /// The top rate of all of them together.
    pub together: f64,
    /// The claim of each on a fair share. It is a whole number, so that sums of claims are exact.
    pub claim: f64,
    /// Its channels in `Routes::paths`: all of them, and those that have a limit.
    all: Range<u32>,
    limited: Range<u32>,
}

/// Routes, found on first use.
pub(crate) struct Routes<'a> {
    scenario: &'a Scenario,
    /// The call whose faults are in force.
    call: CallId,
    channels: Vec<Channel>,
    routes: Vec<Route>,
    paths: Vec<ChannelId>,
    between_hosts: FxHashMap<u64, RouteId>,
    /// Each rank's copy route and local route.
    of_rank: Vec<[Option<RouteId>; 2]>,
}

impl<'a> Routes<'a> {
    pub fn new(scenario: &'a Scenario) -> Self {
        let (routes, paths, between_hosts) = Default::default();
        let call = CallId(0);
        let channels = scenario.faults.channels(&scenario.cluster, call);
        Self {
            scenario,
            call,
            channels,
            routes,
            paths,
            between_hosts,
            of_rank: vec![[None; 2]; scenario.placement.0.len()],
        }
    }

    /// Puts the faults of `call` in force. True if that changed anything.
    pub fn enter(&mut self, call: CallId) -> bool {
        let changed = self.scenario.faults.change_between(std::mem::replace(&mut self.call, call), call);
        if changed {
            self.channels = self.scenario.faults.channels(&self.scenario.cluster, call);
            (0..self.routes.len()).for_each(|at| self.measure(at));
        }
        changed
    }

    pub fn ranks(&self) -> usize {
        self.of_rank.len()
    }

    /// The mean time that a rank takes to notice a message from the network. A route's latency includes it.
    pub fn noticing(&self) -> Span {
        self.scenario.cluster.spec.network.polling.scaled((self.ranks() - 1) as f64)
    }

    pub fn channels(&self) -> &[Channel] {
        &self.channels
    }

    #[inline]
    pub fn get(&self, id: RouteId) -> &Route {
        &self.routes[id.index()]
    }

    /// The channels of a route that have a limit.
    #[inline]
    pub fn path(&self, id: RouteId) -> &[ChannelId] {
        let range = &self.get(id).limited;
        &self.paths[range.start as usize..range.end as usize]
    }

    /// The route of a rank's copies.
    pub fn copy(&mut self, rank: Rank) -> RouteId {
        self.within_host(rank, 0, Way::Copy)
    }

    #[inline]
    pub fn between(&mut self, src: Rank, dst: Rank) -> RouteId {
        let (spec, placement) = (&self.scenario.cluster.spec, &self.scenario.placement);
        let (from, to) = (placement.host(src), placement.host(dst));
        if from == to && spec.node.shared_memory {
            return self.within_host(dst, 1, Way::Local);
        }
        let lane = if spec.network.routing == Routing::Hashed { scramble([src.0, dst.0]) % LANES } else { 0 };
        let key = u64::from(from.0) << 40 | u64::from(to.0) << 8 | u64::from(lane);
        match self.between_hosts.get(&key) {
            Some(&id) => id,
            None => {
                let id = self.add(Way::Network(from, to, lane));
                self.between_hosts.insert(key, id);
                id
            }
        }
    }

    #[inline]
    fn within_host(&mut self, rank: Rank, kind: usize, way: fn(HostId) -> Way) -> RouteId {
        self.of_rank[rank.index()][kind].unwrap_or_else(|| {
            let id = self.add(way(self.scenario.placement.host(rank)));
            *self.of_rank[rank.index()][kind].insert(id)
        })
    }

    #[cold]
    fn add(&mut self, way: Way) -> RouteId {
        let (cluster, start) = (&self.scenario.cluster, self.paths.len());
        match way {
            Way::Copy(host) | Way::Local(host) => self.paths.push(cluster.hosts[host.index()].memory),
            Way::Network(from, to, lane) => cluster.route(from, to, lane, &mut self.paths),
        }
        let all = start as u32..self.paths.len() as u32;
        let is_limited = |id: &ChannelId| self.channels[id.index()].capacity != Rate::UNLIMITED;
        let mut limited = all.clone();
        if !self.paths[start..].iter().all(is_limited) {
            let kept: Vec<ChannelId> = self.paths[start..].iter().copied().filter(is_limited).collect();
            limited = all.end..all.end + kept.len() as u32;
            self.paths.extend(kept);
        }
        let latency: Span =
            self.paths[start..all.end as usize].iter().map(|id| cluster.channels[id.index()].latency).sum();
        let claim = if cluster.spec.network.favour_near {
            ((1 << 40) / latency.0.max(1 << 14)).max(1) as f64
        } else {
            1.0
        };
        self.routes.push(Route { way, latency: Span::ZERO, each: 0.0, together: 0.0, claim, all, limited });
        self.measure(self.routes.len() - 1);
        RouteId::at(self.routes.len() - 1)
    }

    /// Sets a route's latency and top rates from the faults in force.
    fn measure(&mut self, at: usize) {
        let noticing = self.noticing();
        let (cluster, route) = (&self.scenario.cluster, &mut self.routes[at]);
        let node = &cluster.spec.node;
        match route.way {
            Way::Copy(host) | Way::Local(host) => {
                let slowed = self.scenario.faults.memory_factor(self.call, host);
                route.latency = if route.way == Way::Copy(host) { Span::ZERO } else { node.latency };
                route.each = cluster.hosts[host.index()].copy_rate.per_tick() / slowed;
                route.together = if node.parallel_copies { f64::INFINITY } else { route.each };
            }
            Way::Network(from, to, _) => {
                let path = &self.paths[route.all.start as usize..route.all.end as usize];
                route.latency =
                    path.iter().map(|id| self.channels[id.index()].latency).sum::<Span>() + noticing;
                let [out, into] = [from, to].map(|host| cluster.hosts[host.index()].stream_rate.per_tick());
                (route.each, route.together) = (out.min(into), f64::INFINITY);
            }
        }
    }
}
