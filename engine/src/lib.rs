//! The event loop and link sharing: a workload and a scenario go in, and a run comes out.
//!
//! This crate is internal to `alltoallsim`. Only the `alltoallsim` crate keeps its interface.
//!
//! # Order of events
//!
//! Time is an integer number of picoseconds. At one instant:
//!
//! 1. Ranks enter calls or refill their windows, by ascending rank.
//! 2. Messages end, then messages start in the order in which they were posted, then rates are solved.
//!
//! A rank whose requests all have known ends goes on at once, on its own clock, before the next event. It only
//! ever posts at or after the current time, so this changes no result.

mod network;
mod observer;
mod replay;
mod routes;
mod simulation;
mod slab;
mod workload;

pub use observer::Observer;
pub use replay::{message_count, replay, replay_observed, replay_with_progress};
pub use workload::{Chaining, Workload};
