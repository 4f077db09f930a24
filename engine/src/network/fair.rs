//! Max-min fair share, solved only now and then.
//!
//! - Flows on one route always have one rate, so they form a [`Bundle`] with one virtual clock.
//! - A bundle keeps the rate that it was granted while its flows come and go. A new one takes what its channels
//!   have spare. So no channel is ever over its capacity.
//! - A change that leaves the shares fair costs no solve. Other changes are counted, and the shares are solved
//!   when they reach `step` of the bundles, or when one has stood for `step` of its flow's time. With few
//!   bundles, that is at every change.

mod bundle;
mod shares;

use alltoallsim_traces::{Bytes, Rank, Span, Time};

use self::bundle::Bundle;
use self::shares::Shares;
use super::agenda::Agenda;
use super::earliest::Earliest;
use super::{Network, Transfer, foresee_fluid};
use crate::Observer;
use crate::routes::{RouteId, Routes};
use crate::slab::Slab;

const NONE: u32 = u32::MAX;
/// With fewer bundles than this the step shrinks in proportion, since a solve is cheap and each error counts.
const MANY_BUNDLES: f64 = 64.0;

pub(crate) struct Fair {
    step: f64,
    starts: Agenda<Transfer>,
    bundles: Slab<Bundle>,
    /// The bundles that have flows.
    active: Vec<u32>,
    bundle_of: Vec<u32>,
    shares: Shares,
    /// When each of those has its first flow end.
    ends: Earliest,
    /// How many bundles' worth of flows have come and gone unfairly since the last solve.
    changes: f64,
    solve_by: Time,
}

impl Fair {
    pub fn new(routes: &Routes, step: f64) -> Self {
        let (starts, bundles, active, bundle_of, ends) = Default::default();
        let shares = Shares::new(routes.channels());
        Self { step, starts, bundles, active, bundle_of, shares, ends, changes: 0.0, solve_by: Time::NEVER }
    }

    fn start(&mut self, routes: &Routes, transfer: Transfer, now: Time, observer: &mut impl Observer) {
        let path = routes.path(transfer.route);
        let id = self.bundle_on(routes, transfer.route, now);
        let bundle = &mut self.bundles[id];
        bundle.settle(path, now, observer);
        bundle.add(transfer, now);
        let (spare, share) = self.shares.add_flow(path, bundle.claim, bundle.top());
        let wanted = bundle.wanted();
        let granted = wanted.min(bundle.granted + spare);
        self.shares.take(path, granted - bundle.granted);
        self.ends.set(bundle.place, bundle.grant(granted));
        if granted < wanted {
            let (rate, count) = (share.min(bundle.top()), bundle.count());
            self.note_change(now, transfer.bytes.0 as f64 / rate, count);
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
        let count = bundle.count();
        let (token, started) = bundle.remove_first()?;
        let contended = self.shares.remove_flow(path, bundle.claim);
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
                self.ends.set(place, self.bundles[moved].due);
            }
            self.ends.set(self.active.len(), Time::NEVER);
        } else {
            self.ends.set(bundle.place, due);
        }
        // Until the next solve, a channel may have room to spare and flows that want it.
        if contended || self.changes > 0.0 {
            self.note_change(now, (now - started).0 as f64, count);
        }
        Some(token)
    }

    /// Counts a change that left the shares unfair, by a flow that takes so many ticks and is one of so many.
    fn note_change(&mut self, now: Time, ticks: f64, one_of: f64) {
        self.changes += 1.0 / one_of;
        let bundles = f64::from(self.active.len() as u32);
        let step = self.step * (bundles / MANY_BUNDLES).min(1.0);
        let enough = self.changes >= step * bundles;
        self.solve_by = self.solve_by.min(if enough { now } else { now + Span((step * ticks) as u64) });
    }

    fn solve(&mut self, routes: &Routes, now: Time, observer: &mut impl Observer) {
        self.shares.solve(routes, &self.active, &self.bundles);
        self.ends.fill(self.active.iter().map(|&id| {
            let bundle = &mut self.bundles[id];
            bundle.settle(routes.path(bundle.route), now, observer);
            bundle.grant(self.shares.granted(id))
        }));
        (self.changes, self.solve_by) = (0.0, Time::NEVER);
    }
}

impl Network for Fair {
    #[inline]
    fn foresee(&self, routes: &Routes, route: RouteId, bytes: Bytes, at: Time) -> Option<Time> {
        foresee_fluid(routes, route, bytes, at)
    }

    #[inline]
    fn send(&mut self, routes: &mut Routes, transfer: Transfer, _: [Rank; 2], at: Time) {
        self.starts.push(at + routes.get(transfer.route).latency, transfer);
    }

    #[inline]
    fn next_event(&mut self, _: &Routes) -> Time {
        self.ends.first().0.min(self.starts.next()).min(self.solve_by)
    }

    fn advance(&mut self, routes: &Routes, now: Time, observer: &mut impl Observer) -> Option<u32> {
        let (due, place) = self.ends.first();
        if due <= now {
            return self.finish(routes, self.active[place], now, observer);
        }
        match self.starts.pop_due(now) {
            Some(transfer) => self.start(routes, transfer, now, observer),
            None => self.solve(routes, now, observer),
        }
        None
    }

    fn retune(&mut self, routes: &Routes, now: Time, observer: &mut impl Observer) {
        self.shares.set_capacities(routes.channels());
        self.shares.forget_tops();
        for &id in &self.active {
            let route = routes.get(self.bundles[id].route);
            self.bundles[id].set_tops(route);
        }
        self.solve(routes, now, observer);
    }

    fn reset(&mut self) {
        self.bundles.reset();
        (self.changes, self.solve_by) = (0.0, Time::NEVER);
    }
}
