//! Max-min fair share, solved afresh for every flow at every change. It is the reference for the fast solver.
//!
//! Rates rise together from zero, each in proportion to its claim. A flow stops rising when a limit that it is under is used up.

use alltoallsim_traces::{Bytes, Rank, Time};
use rustc_hash::FxHashMap;

use super::agenda::Agenda;
use super::{Network, Transfer, foresee_fluid, ticks};
use crate::Observer;
use crate::routes::{RouteId, Routes};

/// Limits that are used up at levels this close are used up together.
const SAME_LEVEL: f64 = 1.0 + 1e-12;

#[derive(Debug)]
struct Flow {
    transfer: Transfer,
    left: f64,
    rate: f64,
    ends: Time,
}

#[derive(Debug, Default)]
pub(crate) struct Plain {
    starts: Agenda<Transfer>,
    flows: Vec<Flow>,
    now: Time,
    stale: bool,
}

impl Plain {
    fn move_to(&mut self, routes: &Routes, now: Time, observer: &mut impl Observer) {
        if now == self.now {
            return;
        }
        for flow in &mut self.flows {
            let moved = flow.rate * (now - self.now).0 as f64;
            flow.left -= moved;
            observer.carried(routes.path(flow.transfer.route), self.now, now, moved);
        }
        self.now = now;
    }

    fn solve(&mut self, routes: &Routes) {
        // For each channel, the capacity that settled flows leave, and the claims of rising flows.
        let mut channels: Vec<(f64, f64)> =
            routes.channels().iter().map(|channel| (channel.capacity.per_tick(), 0.0)).collect();
        let mut on_route: FxHashMap<RouteId, f64> = FxHashMap::default();
        for flow in &self.flows {
            routes
                .path(flow.transfer.route)
                .iter()
                .for_each(|id| channels[id.index()].1 += routes.get(flow.transfer.route).claim);
            *on_route.entry(flow.transfer.route).or_default() += 1.0;
        }
        let mut rising: Vec<(&mut Flow, f64)> = Vec::new();
        for flow in &mut self.flows {
            let route = routes.get(flow.transfer.route);
            let top = route.each.min(route.together / on_route[&flow.transfer.route]);
            rising.push((flow, top / route.claim));
        }
        while !rising.is_empty() {
            for (flow, top) in &mut rising {
                let shares = routes.path(flow.transfer.route).iter().map(|id| channels[id.index()]);
                flow.rate = shares.fold(*top, |least, (left, count)| least.min(left / count));
            }
            let level = rising.iter().map(|(flow, _)| flow.rate).fold(f64::INFINITY, f64::min);
            for (flow, _) in rising.extract_if(.., |(flow, _)| flow.rate <= level * SAME_LEVEL) {
                let claim = routes.get(flow.transfer.route).claim;
                flow.rate *= claim;
                flow.ends = self.now + ticks(flow.left.max(0.0), flow.rate);
                for id in routes.path(flow.transfer.route) {
                    let (left, count) = channels[id.index()];
                    channels[id.index()] = (left - flow.rate, count - claim);
                }
            }
        }
    }
}

impl Network for Plain {
    fn foresee(&self, routes: &Routes, route: RouteId, bytes: Bytes, at: Time) -> Option<Time> {
        foresee_fluid(routes, route, bytes, at)
    }

    fn send(&mut self, routes: &mut Routes, transfer: Transfer, _: [Rank; 2], at: Time) {
        self.starts.push(at + routes.get(transfer.route).latency, transfer);
    }

    fn next_event(&mut self, _: &Routes) -> Time {
        if self.stale {
            return self.now;
        }
        self.flows.iter().map(|flow| flow.ends).fold(self.starts.next(), Time::min)
    }

    fn advance(&mut self, routes: &Routes, now: Time, observer: &mut impl Observer) -> Option<u32> {
        self.move_to(routes, now, observer);
        if let Some(at) = self.flows.iter().position(|flow| flow.ends <= now) {
            self.stale = true;
            return Some(self.flows.remove(at).transfer.token);
        }
        while let Some(transfer) = self.starts.pop_due(now) {
            self.flows.push(Flow { transfer, left: transfer.bytes.0 as f64, rate: 0.0, ends: Time::NEVER });
        }
        self.solve(routes);
        self.stale = false;
        None
    }

    fn retune(&mut self, routes: &Routes, now: Time, observer: &mut impl Observer) {
        self.move_to(routes, now, observer);
        self.stale = true;
    }

    fn reset(&mut self) {
        *self = Self::default();
    }
}
