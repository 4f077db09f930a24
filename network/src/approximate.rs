//! Max-min fair share, solved only now and then.
//!
//! - Flows on one route always have one rate, so they form a [`Bundle`] with one virtual clock.
//! - A bundle keeps the rate that it was granted while its flows come and go. A new one takes what its resources
//!   have spare. So no resource is ever over its capacity.
//! - A change that leaves the shares fair costs no solve. Other changes are counted, and the shares are solved
//!   when they reach `staleness` of the bundles, or when one has stood for `staleness` of its flow's time. With few
//!   bundles, that is at every change.

mod bundle;
mod shares;

use alltoallsim_base::{Bytes, Slab, Span, Time};

use self::bundle::Bundle;
use self::shares::Shares;
use crate::event_queue::EventQueue;
use crate::tournament::Tournament;
use crate::{Flow, FlowId, Meter, Network, Port, RouteId, Router, Routes};

const NO_BUNDLE: u32 = u32::MAX;
/// With fewer bundles than this the staleness shrinks in proportion, since a solve is cheap and each error counts.
const MANY_BUNDLES: f64 = 64.0;

/// Max-min fair sharing whose rates may be stale for a while.
#[derive(Debug)]
pub struct ApproximateMaxMin {
    staleness: f64,
    starts: EventQueue<Flow>,
    bundles: Slab<Bundle>,
    /// The bundles that have flows.
    active: Vec<u32>,
    /// When each of those has its first flow end.
    ends: Tournament,
    bundle_of_route: Vec<u32>,
    shares: Shares,
    /// How many bundles' worth of flows have come and gone unfairly since the last solve.
    changes: f64,
    solve_by: Time,
}

impl ApproximateMaxMin {
    /// An idle network. With a `staleness` of zero it is exact.
    pub fn new(routes: &Routes, staleness: f64) -> Self {
        Self {
            staleness,
            starts: EventQueue::default(),
            bundles: Slab::default(),
            active: Vec::new(),
            ends: Tournament::default(),
            bundle_of_route: Vec::new(),
            shares: Shares::new(routes.resources()),
            changes: 0.0,
            solve_by: Time::NEVER,
        }
    }

    fn start(&mut self, routes: &Routes, flow: Flow, now: Time, meter: &mut impl Meter) {
        let path = routes.contended(flow.route);
        let id = self.bundle_on(routes, flow.route, now);
        let bundle = &mut self.bundles[id];
        bundle.serve_until(path, now, meter);
        bundle.add(flow, now);
        let room = self.shares.add_flow(path, bundle.weight, bundle.cap_of_each());
        let wanted = bundle.wanted();
        let granted = wanted.min(bundle.granted + room.spare);
        self.shares.take(path, granted - bundle.granted);
        self.ends.set(bundle.place, bundle.grant(granted));
        if granted < wanted {
            let (likely_rate, flows) = (room.equal_share.min(bundle.cap_of_each()), bundle.flows());
            self.note_change(now, flow.bytes.0 as f64 / likely_rate, flows);
        }
    }

    fn bundle_on(&mut self, routes: &Routes, route: RouteId, now: Time) -> u32 {
        if route.index() >= self.bundle_of_route.len() {
            self.bundle_of_route.resize(route.index() + 1, NO_BUNDLE);
        }
        if self.bundle_of_route[route.index()] == NO_BUNDLE {
            let id = self.bundles.claim(Bundle::default);
            self.bundles[id].open(route, routes.get(route), self.active.len(), now);
            self.active.push(id);
            self.shares.add_bundle(routes.contended(route), id);
            self.bundle_of_route[route.index()] = id;
        }
        self.bundle_of_route[route.index()]
    }

    fn finish(&mut self, routes: &Routes, id: u32, now: Time, meter: &mut impl Meter) -> Option<FlowId> {
        let bundle = &mut self.bundles[id];
        let path = routes.contended(bundle.route);
        bundle.serve_until(path, now, meter);
        let flows = bundle.flows();
        let ended = bundle.remove_first()?;
        let frees_a_bottleneck = self.shares.remove_flow(path, bundle.weight);
        let granted = bundle.granted.min(bundle.wanted());
        self.shares.take(path, granted - bundle.granted);
        let first_end = bundle.grant(granted);
        if bundle.is_empty() {
            let (place, route) = (bundle.place, bundle.route);
            self.shares.remove_bundle(path, id);
            self.bundle_of_route[route.index()] = NO_BUNDLE;
            self.bundles.release(id);
            self.active.swap_remove(place);
            if let Some(&moved) = self.active.get(place) {
                self.bundles[moved].place = place;
                self.ends.set(place, self.bundles[moved].first_end);
            }
            self.ends.set(self.active.len(), Time::NEVER);
        } else {
            self.ends.set(bundle.place, first_end);
        }
        // Until the next solve, a resource may have room to spare and flows that want it.
        if frees_a_bottleneck || self.changes > 0.0 {
            self.note_change(now, (now - ended.started).0 as f64, flows);
        }
        Some(ended.id)
    }

    /// Counts a change that left the shares unfair, by a flow that lasts so many picoseconds.
    fn note_change(&mut self, now: Time, lasts: f64, flows_in_its_bundle: f64) {
        self.changes += 1.0 / flows_in_its_bundle;
        let bundles = f64::from(self.active.len() as u32);
        let staleness = self.staleness * (bundles / MANY_BUNDLES).min(1.0);
        let is_due = self.changes >= staleness * bundles;
        self.solve_by = self.solve_by.min(if is_due { now } else { now + Span((staleness * lasts) as u64) });
    }

    fn solve(&mut self, routes: &Routes, now: Time, meter: &mut impl Meter) {
        self.shares.solve(routes, &self.active, &self.bundles);
        self.ends.fill(self.active.iter().map(|&id| {
            let bundle = &mut self.bundles[id];
            bundle.serve_until(routes.contended(bundle.route), now, meter);
            bundle.grant(self.shares.granted(id))
        }));
        (self.changes, self.solve_by) = (0.0, Time::NEVER);
    }
}

impl Network for ApproximateMaxMin {
    #[inline]
    fn uncontended_arrival(&self, routes: &Routes, route: RouteId, bytes: Bytes, at: Time) -> Option<Time> {
        routes.fair_uncontended_arrival(route, bytes, at)
    }

    #[inline]
    fn send(&mut self, router: &mut impl Router, flow: Flow, _: Port, _: Port, at: Time) {
        self.starts.push(at + router.routes().get(flow.route).latency, flow);
    }

    #[inline]
    fn next_event(&self) -> Time {
        self.ends.first().0.min(self.starts.next_time()).min(self.solve_by)
    }

    fn advance(&mut self, routes: &Routes, now: Time, meter: &mut impl Meter) -> Option<FlowId> {
        let (first_end, place) = self.ends.first();
        if first_end <= now {
            return self.finish(routes, self.active[place], now, meter);
        }
        match self.starts.pop_due(now) {
            Some(flow) => self.start(routes, flow, now, meter),
            None => self.solve(routes, now, meter),
        }
        None
    }

    fn resources_changed(&mut self, routes: &Routes, now: Time, meter: &mut impl Meter) {
        self.shares.set_capacities(routes.resources());
        self.shares.forget_caps();
        for &id in &self.active {
            let route = routes.get(self.bundles[id].route);
            self.bundles[id].set_caps(route);
        }
        self.solve(routes, now, meter);
    }

    fn reset(&mut self) {
        self.bundles.reset();
        (self.changes, self.solve_by) = (0.0, Time::NEVER);
    }
}
