//! Small fabrics, and a loop that takes a network through some flows.

use alltoallsim_base::{Bytes, Rate, Span, Time, scramble};
use alltoallsim_network::{
    Flow, FlowId, Medium, Network, Path, Port, Resource, ResourceId, RouteId, Router, Routes, Scope,
};

pub const LINK: Resource = Resource { capacity: Rate(1e9), latency: Span::ZERO, scope: Scope::Shared };

/// A flow, on a route by its number.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub route: usize,
    pub bytes: Bytes,
    pub start: Time,
}

/// Routes that each join two ports of their own.
pub struct Fabric {
    pub routes: Routes,
}

impl Router for Fabric {
    fn routes(&self) -> &Routes {
        &self.routes
    }

    fn between(&mut self, from: Port, _: Port) -> RouteId {
        RouteId(from.0 / 2)
    }
}

impl Fabric {
    /// Each route is given by its resources and its weight.
    pub fn new(resources: Vec<Resource>, paths: &[(&[u32], f64)]) -> Self {
        let mut routes = Routes::new(resources);
        for &(crossed, weight) in paths {
            let resources = crossed.iter().copied().map(ResourceId).collect();
            routes.add(&Path { resources, medium: Medium::Packets, weight, delay: Span::ZERO });
        }
        Self { routes }
    }

    /// Leaves of four hosts with one uplink each, and flows of up to 1 MB that start within a millisecond.
    pub fn tapered_tree(hosts: u32, flows: u32, seed: u32) -> (Self, Vec<Transfer>) {
        let uplink = |host: u32| 2 * (hosts + host / 4);
        let path = |from: u32, to: u32| match from / 4 == to / 4 {
            true => vec![2 * from, 2 * to + 1],
            false => vec![2 * from, uplink(from), uplink(to) + 1, 2 * to + 1],
        };
        let paths: Vec<_> = (0..hosts * hosts).map(|pair| path(pair / hosts, pair % hosts)).collect();
        let paths: Vec<_> = paths.iter().map(|path| (&path[..], 1.0)).collect();
        let transfers = (0..flows).map(|flow| Transfer {
            route: scramble([seed, flow, 0]) as usize % paths.len(),
            bytes: Bytes(u64::from(1 + scramble([seed, flow, 1]) % 1_000_000)),
            start: Time(u64::from(scramble([seed, flow, 2]) % 1_000_000_000)),
        });
        (Self::new(vec![LINK; uplink(hosts) as usize], &paths), transfers.collect())
    }

    /// When each transfer ends.
    pub fn run(&mut self, mut network: impl Network, transfers: &[Transfer]) -> Vec<Time> {
        let mut ends = vec![Time::NEVER; transfers.len()];
        for (number, &Transfer { route, bytes, start }) in transfers.iter().enumerate() {
            let flow = Flow { id: FlowId::at(number), route: RouteId::at(route), bytes };
            match network.uncontended_arrival(&self.routes, flow.route, bytes, start) {
                Some(arrival) => ends[number] = arrival,
                None => network.send(self, flow, Port::at(2 * route), Port::at(2 * route + 1), start),
            }
        }
        while let now = network.next_event()
            && now != Time::NEVER
        {
            if let Some(arrived) = network.advance(&self.routes, now, &mut ()) {
                ends[arrived.index()] = now;
            }
        }
        ends
    }
}
