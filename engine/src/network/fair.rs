//! Max-min fair share, solved only now and then.
//!
//! - Flows on one route always have one rate, so they form a [`Bundle`] with one virtual clock.
//! - A bundle keeps the rate that it was granted while its flows come and go. A new one takes what its channels
//!   have spare. So no channel is ever over its capacity.
//! - A change that leaves the shares fair costs no solve. Other changes are counted, and the shares are solved
//!   when they reach `step` of the flows, or when one of them has stood for `step` of its flow's time.
//!   With few flows, that is at every change.

mod bundle;
mod shares;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use alltoallsim_traces::{Bytes, Span, Time};

use self::bundle::Bundle;
use self::shares::Shares;
use super::{Network, Starts, Transfer, foresee_fluid};
use crate::Observer;
use crate::routes::{RouteId, Routes};
use crate::slab::Slab;

const NONE: u32 = u32::MAX;

pub(crate) struct Fair {
    step: f64,
    starts: Starts,
    bundles: Slab<Bundle>,
    /// The bundles that have flows.
    active: Vec<u32>,
    bundle_of: Vec<u32>,
    shares: Shares,
    /// When each bundle's first flow ends. An entry that differs from its bundle's `due` is out of date.
    ends: BinaryHeap<Reverse<(Time, u32)>>,
    flows: usize,
    changes: usize,
    solve_by: Time,
}

impl Fair {
    pub fn new(routes: &Routes, step: f64) -> Self {
        let (starts, bundles, active, bundle_of, ends) = Default::default();
        let shares = Shares::new(routes.channels());
        Self { step, starts, bundles, active, bundle_of, shares, ends, flows: 0, changes: 0, solve_by: Time::NEVER }
    }

    fn start(&mut self, routes: &Routes, transfer: Transfer, now: Time, observer: &mut impl Observer) {
        let path = routes.path(transfer.route);
        let id = self.bundle_on(routes, transfer.route, now);
        let bundle = &mut self.bundles[id];
        bundle.settle(path, now, observer);
        bundle.add(transfer, now);
        self.flows += 1;
        let (spare, share) = self.shares.add_flow(path);
        let wanted = bundle.wanted();
        let granted = wanted.min(bundle.granted + spare);
        self.shares.take(path, granted - bundle.granted);
        self.ends.push(Reverse((bundle.grant(granted), id)));
        if granted < wanted {
            let rate = share.min(bundle.top());
            self.note_change(now, transfer.bytes.0 as f64 / rate);
        }
    }

    fn bundle_on(&mut self, routes: &Routes, route: RouteId, now: Time) -> u32 {
        if route.index() >= self.bundle_of.len() {
            self.bundle_of.resize(route.index() + 1, NONE);
        }
        if self.bundle_of[route.index()] == NONE {
            let id = self.bundles.claim(Bundle::default);
            self.bundles[id].open(route, routes.get(route), self.active.len(), now);
            self.active.push(id);
            self.shares.add_bundle(routes.path(route), id);
            self.bundle_of[route.index()] = id;
        }
        self.bundle_of[route.index()]
    }

    fn finish(&mut self, routes: &Routes, id: u32, now: Time, observer: &mut impl Observer) -> Option<u32> {
        let bundle = &mut self.bundles[id];
        let path = routes.path(bundle.route);
        bundle.settle(path, now, observer);
        let (token, started) = bundle.remove_first()?;
        self.flows -= 1;
        let contended = self.shares.remove_flow(path);
        let granted = bundle.granted.min(bundle.wanted());
        self.shares.take(path, granted - bundle.granted);
        let due = bundle.grant(granted);
        if bundle.is_empty() {
            let (place, route) = (bundle.place, bundle.route);
            self.shares.remove_bundle(path, id);
            self.bundle_of[route.index()] = NONE;
            self.bundles.release(id);
            self.active.swap_remove(place);
            if let Some(&moved) = self.active.get(place) {
                self.bundles[moved].place = place;
            }
        } else {
            self.ends.push(Reverse((due, id)));
        }
        if contended {
            self.note_change(now, (now - started).0 as f64);
        }
        Some(token)
    }

    /// Counts a change that left the shares unfair, by a flow that takes so many ticks.
    fn note_change(&mut self, now: Time, ticks: f64) {
        self.changes += 1;
        let enough = self.changes as f64 >= self.step * self.flows as f64;
        self.solve_by = self.solve_by.min(if enough { now } else { now + Span((self.step * ticks) as u64) });
    }

    fn solve(&mut self, routes: &Routes, now: Time, observer: &mut impl Observer) {
        self.shares.solve(routes, &self.active, &self.bundles);
        let mut ends = std::mem::take(&mut self.ends).into_vec();
        ends.clear();
        for &id in &self.active {
            let bundle = &mut self.bundles[id];
            bundle.settle(routes.path(bundle.route), now, observer);
            ends.push(Reverse((bundle.grant(self.shares.granted(id)), id)));
        }
        self.ends = ends.into();
        (self.changes, self.solve_by) = (0, Time::NEVER);
    }

    #[inline]
    fn first_end(&mut self) -> Option<(Time, u32)> {
        while let Some(&Reverse((due, id))) = self.ends.peek() {
            if self.bundles[id].due == due && due != Time::NEVER {
                return Some((due, id));
            }
            self.ends.pop();
        }
        None
    }
}

impl Network for Fair {
    #[inline]
    fn foresee(&self, routes: &Routes, route: RouteId, bytes: Bytes, at: Time) -> Option<Time> {
        foresee_fluid(routes, route, bytes, at)
    }

    #[inline]
    fn send(&mut self, routes: &Routes, transfer: Transfer, at: Time) {
        self.starts.push(at + routes.get(transfer.route).latency, transfer);
    }

    #[inline]
    fn next_event(&mut self, _: &Routes) -> Time {
        self.first_end().map_or(Time::NEVER, |end| end.0).min(self.starts.next()).min(self.solve_by)
    }

    fn advance(&mut self, routes: &Routes, now: Time, observer: &mut impl Observer) -> Option<u32> {
        if let Some((_, id)) = self.first_end().filter(|end| end.0 <= now) {
            self.ends.pop();
            return self.finish(routes, id, now, observer);
        }
        match self.starts.pop_due(now) {
            Some(transfer) => self.start(routes, transfer, now, observer),
            None => self.solve(routes, now, observer),
        }
        None
    }

    fn retune(&mut self, routes: &Routes, now: Time, observer: &mut impl Observer) {
        self.shares.set_capacities(routes.channels());
        for &id in &self.active {
            let route = routes.get(self.bundles[id].route);
            self.bundles[id].set_tops(route);
        }
        self.solve(routes, now, observer);
    }

    fn reset(&mut self) {
        self.bundles.reset();
        self.ends.clear();
        (self.changes, self.solve_by) = (0, Time::NEVER);
    }
}
