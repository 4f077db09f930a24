//! How messages share channels. A discipline knows routes and sizes, and nothing of MPI.

mod agenda;
mod earliest;
mod fair;
mod fifo;
mod plain;
mod polling;

use alltoallsim_traces::{Bytes, Rank, Span, Time};

pub(crate) use fair::Fair;
pub(crate) use fifo::Fifo;
pub(crate) use plain::Plain;

use crate::Observer;
use crate::routes::{RouteId, Routes};

/// Bytes to be moved. Empty messages and control messages have none.
#[derive(Clone, Copy, Debug)]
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

    /// Sends something that cannot be foreseen, from one rank to another, at a time that is not in the past.
    fn send(&mut self, routes: &mut Routes, transfer: Transfer, ends: [Rank; 2], at: Time);

    /// Hears that a call begins whose blocks have about this size.
    fn expect(&mut self, _block: Bytes) {}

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

/// The time that `bytes` take at a rate in bytes per tick, to the nearest tick. At no rate, it is past every limit.
#[inline]
fn ticks(bytes: f64, rate: f64) -> Span {
    Span((bytes / rate + 0.5).max(0.0) as i64 as u64)
}
