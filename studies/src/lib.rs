//! The jobs of the program. Each fills a result of `alltoallsim_results`.
//!
//! This crate is internal to `alltoallsim`. Only the `alltoallsim` crate keeps its interface.
//!
//! Each job is the module with its command's name. A job may call another's public functions, as `diagnose` calls
//! `calibrate`, but uses nothing else of it. What jobs share is in two modules:
//!
//! - [`setup`] turns an input and the scenario flags into a workload and its scenarios.
//! - `simulate` has the ways to replay them: in replicas, on a subset of the calls, and on an ideal network.

// The jobs.
pub mod algorithms;
pub mod calibrate;
pub mod compare;
pub mod diagnose;
pub mod generate;
pub mod inspect;
pub mod place;
pub mod replay;
pub mod report;
pub mod sweep;

// What they share.
mod progress;
pub mod setup;
mod simulate;

pub use progress::Progress;
