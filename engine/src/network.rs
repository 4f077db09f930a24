//! How messages share channels. A discipline knows routes and sizes, and nothing of MPI.

mod fair;
mod plain;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use alltoallsim_traces::{Bytes, Span, Time};

pub(crate) use fair::Fair;
pub(crate) use plain::Plain;

use crate::Observer;
use crate::routes::{RouteId, Routes};

/// Bytes to be moved. Empty messages and control messages have none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Transfer {
    /// What the caller knows it by.
    pub token: u32,
    pub route: RouteId,
    pub bytes: Bytes,
}

/// A way to share channels.
pub(crate) trait Network {
    /// When something of this size that is sent at `at` arrives, if no other traffic can affect that.
    fn foresee(&self, routes: &Routes, route: RouteId, bytes: Bytes, at: Time) -> Option<Time>;

    /// Sends something that cannot be foreseen, at a time that is not in the past.
    fn send(&mut self, routes: &Routes, transfer: Transfer, at: Time);

    /// The time of its next event, or [`Time::NEVER`].
    fn next_event(&mut self, routes: &Routes) -> Time;

    /// Handles the event that is due at `now`, and gives the token of the transfer that arrived by it, if any.
    fn advance(&mut self, routes: &Routes, now: Time, observer: &mut impl Observer) -> Option<u32>;

    /// Takes the capacities and top rates that `routes` has from `now` on.
    fn retune(&mut self, routes: &Routes, now: Time, observer: &mut impl Observer);

    /// Goes back to the start of time. It must be idle, and then behaves exactly as a new one.
    fn reset(&mut self);
}

/// [`Network::foresee`] for fluid models, in which empty messages meet no traffic.
#[inline]
fn foresee_fluid(routes: &Routes, id: RouteId, bytes: Bytes, at: Time) -> Option<Time> {
    let route = routes.get(id);
    if bytes.0 == 0 {
        return Some(at + route.latency);
    }
    let alone = route.together.is_infinite() && routes.path(id).is_empty();
    alone.then(|| at + route.latency + ticks(bytes.0 as f64, route.each))
}

/// The time that `bytes` take at a rate in bytes per tick, to the nearest tick. No rate takes for ever.
#[inline]
fn ticks(bytes: f64, rate: f64) -> Span {
    Span((bytes / rate + 0.5) as u64)
}

/// Transfers that have not reached the channels yet, by time and then by the order of posting.
#[derive(Debug, Default)]
struct Starts {
    heap: BinaryHeap<Reverse<(Time, u64, Transfer)>>,
    posted: u64,
}

impl Starts {
    #[inline]
    fn push(&mut self, at: Time, transfer: Transfer) {
        self.posted += 1;
        self.heap.push(Reverse((at, self.posted, transfer)));
    }

    #[inline]
    fn next(&self) -> Time {
        self.heap.peek().map_or(Time::NEVER, |first| first.0.0)
    }

    #[inline]
    fn pop_due(&mut self, now: Time) -> Option<Transfer> {
        if self.next() > now { None } else { self.heap.pop().map(|first| first.0.2) }
    }
}
