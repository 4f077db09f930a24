//! Small fabrics, and a loop that takes a network through some flows.

mod progressive_filling;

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
    pub copies: u32,
}

/// Routes that each join two ports of their own.
pub struct Fabric {
    pub routes: Routes,
    paths: Vec<Path>,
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
        let path = |&(crossed, weight): &(&[u32], f64)| {
            let resources = crossed.iter().copied().map(ResourceId).collect();
            Path { resources, medium: Medium::Packets, weight, delay: Span::ZERO }
        };
        let (mut routes, paths) = (Routes::new(resources), paths.iter().map(path).collect::<Vec<_>>());
        paths.iter().for_each(|path| _ = routes.add(path));
        Self { routes, paths }
    }

    /// Leaves of four hosts with one uplink each, and flows of up to 1 MB that start within `spread`. A host's flows to
    /// itself cross a limit on their route, and all others a limit on each flow. Near flows have twice the weight.
    pub fn tapered_tree(hosts: u32, flows: u32, spread: Span, seed: u32) -> (Self, Vec<Transfer>) {
        let uplink = |host: u32| 2 * (hosts + host / 4);
        let (stream, core) = (uplink(hosts), uplink(hosts) + 1);
        let path = |from: u32, to: u32| match from / 4 == to / 4 {
            true if from == to => (vec![core, 2 * to + 1], 1.0),
            true => (vec![stream, 2 * from, 2 * to + 1], 2.0),
            false => (vec![stream, 2 * from, uplink(from), uplink(to) + 1, 2 * to + 1], 1.0),
        };
        let paths: Vec<_> = (0..hosts * hosts).map(|pair| path(pair / hosts, pair % hosts)).collect();
        let paths: Vec<_> = paths.iter().map(|(path, weight)| (&path[..], *weight)).collect();
        let transfers = (0..flows).map(|flow| Transfer {
            route: scramble([seed, flow, 0]) as usize % paths.len(),
            bytes: Bytes(u64::from(1 + scramble([seed, flow, 1]) % 1_000_000)),
            start: Time::START + spread.scaled(f64::from(scramble([seed, flow, 2])) / f64::from(u32::MAX)),
            copies: 1,
        });
        let mut resources = vec![LINK; stream as usize];
        resources.extend([Scope::EachFlow, Scope::EachRoute].map(|scope| Resource {
            capacity: Rate(2e8),
            scope,
            ..LINK
        }));
        (Self::new(resources, &paths), transfers.collect())
    }

    /// When each transfer ends.
    pub fn run(&mut self, mut network: impl Network, transfers: &[Transfer]) -> Vec<Time> {
        let mut ends = vec![Time::NEVER; transfers.len()];
        for (number, &Transfer { route, bytes, start, copies }) in transfers.iter().enumerate() {
            let flow = Flow { id: FlowId::at(number), route: RouteId::at(route), bytes, copies };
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
