//! The flows on one route.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use alltoallsim_models::ChannelId;
use alltoallsim_traces::Time;

use crate::Observer;
use crate::network::{Transfer, ticks};
use crate::routes::{Route, RouteId};

/// Flows with one rate. `served` counts the bytes that each has been given, so a flow's end is a fixed reading
/// of it, and a change of rate touches no flow.
#[derive(Debug, Default)]
pub(super) struct Bundle {
    pub route: RouteId,
    /// Where it stands among the active bundles.
    pub place: usize,
    /// The rate of all its flows together, in bytes per tick.
    pub granted: f64,
    /// When its first flow ends at that rate.
    pub due: Time,
    /// The claim of each of its flows.
    pub claim: f64,
    served: f64,
    settled: Time,
    each: f64,
    together: f64,
    /// Each flow's last reading (as bits, which order as the numbers do), token and start.
    flows: BinaryHeap<Reverse<(u64, u32, Time)>>,
}

impl Bundle {
    #[inline]
    pub fn open(&mut self, id: RouteId, route: &Route, place: usize, now: Time) {
        (self.route, self.place, self.granted, self.served, self.settled) = (id, place, 0.0, 0.0, now);
        self.set_tops(route);
    }

    #[inline]
    pub fn set_tops(&mut self, route: &Route) {
        (self.each, self.together, self.claim) = (route.each, route.together, route.claim);
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.flows.is_empty()
    }

    #[inline]
    pub fn count(&self) -> f64 {
        f64::from(self.flows.len() as u32)
    }

    /// The most that its flows could use together.
    #[inline]
    pub fn wanted(&self) -> f64 {
        if self.is_empty() { 0.0 } else { self.together.min(self.each * self.count()) }
    }

    /// The most that one of them could use.
    #[inline]
    pub fn top(&self) -> f64 {
        self.wanted() / self.count()
    }

    /// Brings the virtual clock up to `now`.
    #[inline]
    pub fn settle(&mut self, path: &[ChannelId], now: Time, observer: &mut impl Observer) {
        if now > self.settled {
            let moved = self.granted * (now - self.settled).0 as i64 as f64;
            observer.carried(path, self.settled, now, moved);
            self.served += moved / self.count();
            self.settled = now;
        }
    }

    #[inline]
    pub fn add(&mut self, transfer: Transfer, now: Time) {
        self.flows.push(Reverse(((self.served + transfer.bytes.0 as f64).to_bits(), transfer.token, now)));
    }

    /// Takes out the flow that ends first, and gives its token and start.
    #[inline]
    pub fn remove_first(&mut self) -> Option<(u32, Time)> {
        self.flows.pop().map(|Reverse((_, token, started))| (token, started))
    }

    /// Sets the rate of a settled bundle, and gives the end of its first flow.
    #[inline]
    pub fn grant(&mut self, rate: f64) -> Time {
        self.granted = rate;
        self.due = match self.flows.peek() {
            Some(first) if rate > 0.0 => {
                self.settled + ticks((f64::from_bits(first.0.0) - self.served) * self.count(), rate)
            }
            _ => Time::NEVER,
        };
        self.due
    }
}
