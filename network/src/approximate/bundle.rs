//! The flows on one route.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use alltoallsim_base::Time;

use crate::{Flow, FlowId, Meter, ResourceId, Route, RouteId, duration};

/// A flow in a bundle. They are ordered by their ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Member {
    /// The reading of the virtual clock at which it ends, as bits, which order as the numbers do.
    ends_at_served: u64,
    pub id: FlowId,
    pub started: Time,
}

/// Flows with one rate. `served` is a virtual clock: it counts the bytes that each has been given. A flow's end is a
/// fixed reading of it, so a change of rate touches no flow.
#[derive(Debug, Default)]
pub(super) struct Bundle {
    pub route: RouteId,
    /// Where it stands among the active bundles.
    pub place: usize,
    /// The rate of all its flows together.
    pub granted: f64,
    /// When its first flow ends at that rate.
    pub first_end: Time,
    /// The weight of each of its flows.
    pub weight: f64,
    served: f64,
    served_until: Time,
    flow_cap: f64,
    route_cap: f64,
    members: BinaryHeap<Reverse<Member>>,
}

impl Bundle {
    #[inline]
    pub fn open(&mut self, id: RouteId, route: &Route, place: usize, now: Time) {
        (self.route, self.place) = (id, place);
        (self.granted, self.served, self.served_until) = (0.0, 0.0, now);
        self.set_caps(route);
    }

    #[inline]
    pub fn set_caps(&mut self, route: &Route) {
        (self.flow_cap, self.route_cap, self.weight) = (route.flow_cap, route.route_cap, route.weight);
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    /// The number of its flows.
    #[inline]
    pub fn flows(&self) -> f64 {
        f64::from(self.members.len() as u32)
    }

    /// The most that its flows could use together.
    #[inline]
    pub fn wanted(&self) -> f64 {
        if self.is_empty() { 0.0 } else { self.route_cap.min(self.flow_cap * self.flows()) }
    }

    /// The most that one of them could use.
    #[inline]
    pub fn cap_of_each(&self) -> f64 {
        self.wanted() / self.flows()
    }

    /// Brings the virtual clock up to `now`.
    #[inline]
    pub fn serve_until(&mut self, path: &[ResourceId], now: Time, meter: &mut impl Meter) {
        if now > self.served_until {
            let moved = self.granted * (now - self.served_until).0 as i64 as f64;
            meter.carried(path, self.served_until, now, moved);
            self.served += moved / self.flows();
            self.served_until = now;
        }
    }

    #[inline]
    pub fn add(&mut self, flow: Flow, now: Time) {
        let ends_at_served = (self.served + flow.bytes.0 as f64).to_bits();
        self.members.push(Reverse(Member { ends_at_served, id: flow.id, started: now }));
    }

    /// Takes out the flow that ends first.
    #[inline]
    pub fn remove_first(&mut self) -> Option<Member> {
        self.members.pop().map(|Reverse(first)| first)
    }

    /// Sets the rate of a bundle whose clock is up to date, and gives the end of its first flow.
    #[inline]
    pub fn grant(&mut self, rate: f64) -> Time {
        self.granted = rate;
        self.first_end = match self.members.peek() {
            Some(Reverse(first)) if rate > 0.0 => {
                let left_of_first = f64::from_bits(first.ends_at_served) - self.served;
                self.served_until + duration(left_of_first * self.flows(), rate)
            }
            _ => Time::NEVER,
        };
        self.first_end
    }
}
