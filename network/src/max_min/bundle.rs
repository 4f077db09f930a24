//! The flows on one route.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use alltoallsim_base::Time;

use super::bottleneck::{Limit, Seat};
use crate::routes::Stretch;
use crate::{Flow, FlowId, Meter, ResourceId, Route, RouteId};

/// A flow in a bundle. Flows are ordered by their ends, and then by their ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Member {
    /// The reading of `served` at which it ends, as bits, which order as the numbers do.
    end: u64,
    pub id: FlowId,
    pub copies: u32,
}

impl Member {
    #[inline]
    fn new(ends_at_served: f64, flow: Flow) -> Self {
        Self { end: ends_at_served.to_bits(), id: flow.id, copies: flow.copies }
    }

    #[inline]
    fn ends_at_served(self) -> f64 {
        f64::from_bits(self.end)
    }
}

/// Flows with one rate. `served` counts the bytes that each has been given, so a flow's end is a fixed reading of it.
#[derive(Debug, Default)]
pub(super) struct Bundle {
    pub route: RouteId,
    /// Its route's resources that are shared and have a limit.
    pub path: Stretch,
    pub seat: Option<Seat>,
    /// The number of its flows, with their copies.
    pub flows: f64,
    /// The rate of all of them together, as it is booked.
    pub rate: f64,
    weight: f64,
    flow_cap: f64,
    route_cap: f64,
    served: f64,
    /// The time and the reading of its bottleneck's clock when that was so.
    served_until: Time,
    served_until_clock: f64,
    /// The bytes that each flow is given for one unit of that clock.
    bytes_per_reading: f64,
    /// The sum of the readings of `served` at which its flows end.
    sum_of_ends: f64,
    /// The flow that ends first. Most bundles have no other, and so need no further memory.
    first: Option<Member>,
    others: BinaryHeap<Reverse<Member>>,
}

impl Bundle {
    #[inline]
    pub fn open(&mut self, id: RouteId, route: &Route, now: Time) {
        (self.route, self.path) = (id, route.contended);
        (self.served, self.sum_of_ends, self.served_until) = (0.0, 0.0, now);
        self.set_caps(route);
    }

    #[inline]
    pub fn set_caps(&mut self, route: &Route) {
        (self.flow_cap, self.route_cap, self.weight) = (route.flow_cap, route.route_cap, route.weight);
    }

    /// The sum of its flows' weights.
    #[inline]
    pub fn weights(&self) -> f64 {
        self.weight * self.flows
    }

    /// The most that its flows could use together.
    #[inline]
    pub fn wanted(&self) -> f64 {
        let of_flows = self.flow_cap * self.flows;
        if of_flows < self.route_cap { of_flows } else { self.route_cap }
    }

    /// How long all its bytes would take at its rate, in picoseconds.
    #[inline]
    pub fn time_to_drain(&self) -> f64 {
        (self.sum_of_ends - self.served * self.flows) / self.rate
    }

    /// Serves it until `now`, when its bottleneck's clock reads `clock`.
    #[inline]
    pub fn serve_until(&mut self, clock: f64, path: &[ResourceId], now: Time, meter: &mut impl Meter) {
        let each = (clock - self.served_until_clock) * self.bytes_per_reading;
        if now > self.served_until {
            meter.carried(path, self.served_until, now, each * self.flows);
        }
        (self.served, self.served_until, self.served_until_clock) = (self.served + each, now, clock);
    }

    #[inline]
    pub fn add(&mut self, flow: Flow) {
        let (end, copies) = (self.served + flow.bytes.0 as i64 as f64, f64::from(flow.copies));
        let new = Member::new(end, flow);
        if let Some(first) = self.first {
            self.others.push(Reverse(first.max(new)));
        }
        self.first = Some(self.first.map_or(new, |first| first.min(new)));
        (self.flows, self.sum_of_ends) = (self.flows + copies, self.sum_of_ends + copies * end);
    }

    /// Takes out the flow that ends first.
    #[inline]
    pub fn remove_first(&mut self) -> Option<Member> {
        let first = std::mem::replace(&mut self.first, self.others.pop().map(|Reverse(next)| next))?;
        let copies = f64::from(first.copies);
        (self.flows, self.sum_of_ends) =
            (self.flows - copies, self.sum_of_ends - copies * first.ends_at_served());
        Some(first)
    }

    /// Takes a seat at a bottleneck whose clock reads `clock`, and gives the reading at which its first flow ends.
    #[inline]
    pub fn seat_at(&mut self, seat: Seat, limit: Limit, rate: f64, clock: f64) -> f64 {
        (self.seat, self.rate, self.served_until_clock) = (Some(seat), rate, clock);
        self.bytes_per_reading = if limit == Limit::Cap { rate / self.flows } else { self.weight };
        let left = self.first.map_or(f64::INFINITY, |first| first.ends_at_served() - self.served);
        clock + if left > 0.0 { left / self.bytes_per_reading } else { 0.0 }
    }
}
