//! Statistics, comparisons and the studies that loop round a replay.
//!
//! This crate is internal to `alltoallsim`. Only the `alltoallsim` crate keeps its interface.

pub mod analysis;
pub mod calibrate;
pub mod compare;
pub mod diagnose;
pub mod ensemble;
pub mod overview;
pub mod profile;
mod progress;
pub mod samples;
pub mod setup;
pub mod summary;
pub mod what_if;

pub use progress::Progress;
