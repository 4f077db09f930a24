//! Flows over resources: the caller starts them, and a [`Network`] tells when they end.
//!
//! This crate knows nothing of MPI or of clusters. A [`Resource`] may be a cable, an adapter or a memory, and a
//! route is a list of them. Within it, rates are in bytes per picosecond.
//!
//! | Network | Flows share a resource by |
//! |---|---|
//! | [`MaxMin`] | max-min fairness, exactly or to a tolerance |
//! | [`Fifo`] | queueing as packets, first in and first out |
//!
//! This crate is internal to `alltoallsim`. Only the `alltoallsim` crate keeps its interface.

mod event_queue;
mod fifo;
mod max_min;
mod routes;
mod tournament;

use alltoallsim_base::{Bytes, Span, Time, index_type};

pub use fifo::{Fifo, Packets};
pub use max_min::MaxMin;
pub use routes::{Medium, Path, Resource, ResourceId, Route, RouteId, Routes, Scope};

index_type!(
    /// Where flows start and end, such as a process.
    Port
);
index_type!(
    /// What the caller knows a flow by. Of the flows on one route that end at one instant, the lowest ends first.
    FlowId
);

/// Bytes to be moved, which may be none.
#[derive(Clone, Copy, Debug)]
pub struct Flow {
    /// The caller's name for it.
    pub id: FlowId,
    /// Its route.
    pub route: RouteId,
    /// Its size.
    pub bytes: Bytes,
    /// How many equal flows it stands for. [`Fifo`] takes only one.
    pub copies: u32,
}

/// What the flows to come are like, which says how coarsely they may be treated.
#[derive(Clone, Copy, Debug)]
pub struct Outlook {
    /// Their typical size.
    pub bytes: Bytes,
    /// The factor on the tolerance: above one where their errors cancel, and below where they grow.
    pub leeway: f64,
}

/// Finds the route between two ports.
pub trait Router {
    /// The routes that have been found so far.
    fn routes(&self) -> &Routes;

    /// The route from one port to another.
    fn between(&mut self, from: Port, to: Port) -> RouteId;
}

/// Hears of the load on resources. The meter `()` hears nothing and costs nothing.
pub trait Meter {
    /// Each of `resources` carried `bytes`, at a steady rate, between two times.
    #[inline]
    fn carried(&mut self, _resources: &[ResourceId], _from: Time, _to: Time, _bytes: f64) {}
}

impl Meter for () {}

/// A way to share resources among flows.
pub trait Network {
    /// When bytes that are sent `at` this time arrive, if no other flow can affect that. They then need no [`Flow`].
    fn uncontended_arrival(&self, routes: &Routes, route: RouteId, bytes: Bytes, at: Time) -> Option<Time>;

    /// Sends a flow that has no uncontended arrival, at a time that is not in the past.
    fn send(&mut self, router: &mut impl Router, flow: Flow, from: Port, to: Port, at: Time);

    /// Hears what the flows to come are like.
    fn expect(&mut self, outlook: Outlook);

    /// The time of its next event, or [`Time::NEVER`].
    fn next_event(&self) -> Time;

    /// Handles the event that is due `now`, and gives the flow that arrived by it, if any.
    fn advance(&mut self, routes: &Routes, now: Time, meter: &mut impl Meter) -> Option<FlowId>;

    /// Takes the capacities that the resources have from `now` on.
    fn resources_changed(&mut self, routes: &Routes, now: Time, meter: &mut impl Meter);

    /// Goes back to the start of time. It must be idle, and then behaves exactly as a new one.
    fn reset(&mut self);
}

/// The time that `bytes` take at `rate`, to the nearest picosecond. At no rate, it is past every limit.
#[inline]
fn duration(bytes: f64, rate: f64) -> Span {
    Span((bytes / rate + 0.5).max(0.0) as i64 as u64)
}
