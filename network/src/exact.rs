//! Max-min fair share, solved afresh for every flow at every change. It is the reference for the other solvers.
//!
//! Find the rate r(f) of each flow f, of weight w(f), such that
//!
//! ```text
//! sum of r(f) over the flows on a resource <= its capacity        r(f) <= cap(f)
//! ```
//!
//! and no r(f) / w(f) can rise without lowering one that is no larger. The method is progressive filling: that ratio,
//! the level, rises from zero for all flows together, and a flow stops rising when one of its limits is used up.

use alltoallsim_base::{Bytes, Time};
use rustc_hash::FxHashMap;

use crate::event_queue::EventQueue;
use crate::{Flow, FlowId, Meter, Network, Port, RouteId, Router, Routes, duration};

/// Limits that are used up at levels this close are used up together.
const SAME_LEVEL: f64 = 1.0 + 1e-12;

#[derive(Debug)]
struct Active {
    flow: Flow,
    bytes_left: f64,
    rate: f64,
    end: Time,
}

/// What is left of a resource while the level rises.
#[derive(Clone, Copy)]
struct Headroom {
    /// The capacity that the flows which have stopped rising leave.
    spare: f64,
    /// The weights of those that still rise.
    weights: f64,
}

/// A flow whose rate still rises.
struct Rising<'a> {
    active: &'a mut Active,
    /// The level at which it reaches its cap.
    capped_at: f64,
    /// The level at which it would stop, if nothing else did first.
    stops_at: f64,
}

/// Max-min fair sharing with no approximation. An event costs a pass over all flows.
#[derive(Debug, Default)]
pub struct ExactMaxMin {
    starts: EventQueue<Flow>,
    flows: Vec<Active>,
    now: Time,
    needs_solving: bool,
}

impl ExactMaxMin {
    fn move_to(&mut self, routes: &Routes, now: Time, meter: &mut impl Meter) {
        if now == self.now {
            return;
        }
        for active in &mut self.flows {
            let moved = active.rate * (now - self.now).0 as f64;
            active.bytes_left -= moved;
            meter.carried(routes.contended(active.flow.route), self.now, now, moved);
        }
        self.now = now;
    }

    fn solve(&mut self, routes: &Routes) {
        let capacities = routes.resources().iter().map(|resource| resource.capacity.per_picosecond());
        let mut headroom: Vec<Headroom> = capacities.map(|spare| Headroom { spare, weights: 0.0 }).collect();
        let mut flows_on: FxHashMap<RouteId, f64> = FxHashMap::default();
        for route in self.flows.iter().map(|active| active.flow.route) {
            let weight = routes.get(route).weight;
            routes.contended(route).iter().for_each(|id| headroom[id.index()].weights += weight);
            *flows_on.entry(route).or_default() += 1.0;
        }
        let mut rising = Vec::new();
        for active in &mut self.flows {
            let route = routes.get(active.flow.route);
            let cap = route.flow_cap.min(route.route_cap / flows_on[&active.flow.route]);
            rising.push(Rising { active, capped_at: cap / route.weight, stops_at: 0.0 });
        }
        while !rising.is_empty() {
            for flow in &mut rising {
                let on_route = routes.contended(flow.active.flow.route).iter().map(|id| headroom[id.index()]);
                flow.stops_at = on_route.map(|left| left.spare / left.weights).fold(flow.capped_at, f64::min);
            }
            let level = rising.iter().map(|flow| flow.stops_at).fold(f64::INFINITY, f64::min);
            for Rising { active, stops_at, .. } in
                rising.extract_if(.., |flow| flow.stops_at <= level * SAME_LEVEL)
            {
                let weight = routes.get(active.flow.route).weight;
                active.rate = stops_at * weight;
                active.end = self.now + duration(active.bytes_left.max(0.0), active.rate);
                for id in routes.contended(active.flow.route) {
                    headroom[id.index()].spare -= active.rate;
                    headroom[id.index()].weights -= weight;
                }
            }
        }
    }
}

impl Network for ExactMaxMin {
    fn uncontended_arrival(&self, routes: &Routes, route: RouteId, bytes: Bytes, at: Time) -> Option<Time> {
        routes.fair_uncontended_arrival(route, bytes, at)
    }

    fn send(&mut self, router: &mut impl Router, flow: Flow, _: Port, _: Port, at: Time) {
        self.starts.push(at + router.routes().get(flow.route).latency, flow);
    }

    fn next_event(&self) -> Time {
        if self.needs_solving {
            return self.now;
        }
        self.flows.iter().map(|active| active.end).fold(self.starts.next_time(), Time::min)
    }

    fn advance(&mut self, routes: &Routes, now: Time, meter: &mut impl Meter) -> Option<FlowId> {
        self.move_to(routes, now, meter);
        if let Some(ended) = self.flows.iter().position(|active| active.end <= now) {
            self.needs_solving = true;
            return Some(self.flows.remove(ended).flow.id);
        }
        while let Some(flow) = self.starts.pop_due(now) {
            self.flows.push(Active { flow, bytes_left: flow.bytes.0 as f64, rate: 0.0, end: Time::NEVER });
        }
        self.solve(routes);
        self.needs_solving = false;
        None
    }

    fn resources_changed(&mut self, routes: &Routes, now: Time, meter: &mut impl Meter) {
        self.move_to(routes, now, meter);
        self.needs_solving = true;
    }

    fn reset(&mut self) {
        *self = Self::default();
    }
}
