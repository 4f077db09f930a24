//! The machine's routes, each found on first use. No table has an entry for each pair of hosts.

use alltoallsim_models::machine::Way;
use alltoallsim_models::{Machine, Scenario};
use alltoallsim_network::{Port, RouteId, Router, Routes};
use alltoallsim_traces::{CallId, Rank};
use rustc_hash::FxHashMap;

/// Each rank is a port of the network.
#[inline]
pub(crate) fn port(rank: Rank) -> Port {
    Port(rank.0)
}

pub(crate) struct MachineRouter<'a> {
    pub machine: Machine<'a>,
    pub routes: Routes,
    by_way: FxHashMap<u64, RouteId>,
}

impl<'a> MachineRouter<'a> {
    /// The resources have the faults of call 0.
    pub fn new(scenario: &'a Scenario) -> Self {
        let machine = Machine::new(scenario);
        Self { routes: Routes::new(machine.resources(CallId(0))), machine, by_way: FxHashMap::default() }
    }

    #[inline(always)]
    pub fn route(&mut self, way: Way) -> RouteId {
        match self.by_way.get(&way.key()) {
            Some(&id) => id,
            None => self.add(way),
        }
    }

    #[inline(always)]
    pub fn route_between(&mut self, src: Rank, dst: Rank) -> RouteId {
        self.route(self.machine.way(src, dst))
    }

    #[cold]
    fn add(&mut self, way: Way) -> RouteId {
        let id = self.routes.add(&self.machine.path(way));
        self.by_way.insert(way.key(), id);
        id
    }
}

impl Router for MachineRouter<'_> {
    #[inline]
    fn routes(&self) -> &Routes {
        &self.routes
    }

    fn between(&mut self, from: Port, to: Port) -> RouteId {
        self.route_between(Rank(from.0), Rank(to.0))
    }
}
