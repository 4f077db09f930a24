//! Statistics, comparisons and the studies that loop round a replay.
//!
//! This crate is internal to `alltoallsim`. Only the `alltoallsim` crate keeps its interface.

pub mod analysis;
pub mod calibrate;
pub mod compare;
pub mod diagnose;
pub mod ensemble;
pub mod generate;
pub mod overview;
pub mod place;
pub mod profile;
mod progress;
pub mod ranking;
pub mod samples;
pub mod setup;
mod subset;
pub mod summary;
pub mod sweep;
pub mod what_if;

pub use progress::Progress;
