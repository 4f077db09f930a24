//! What a replay assumes: the cluster, the placement, faults, noise and the collective's schedule.
//!
//! This crate is internal to `alltoallsim`. Only the `alltoallsim` crate keeps its interface.

pub mod algorithm;
pub mod cluster;
pub mod faults;
mod library;
mod noise;
pub mod placement;
mod scenario;
pub mod schedule;
mod scramble;

pub use algorithm::Algorithm;
pub use cluster::{ChannelId, Cluster, ClusterSpec, HostId};
pub use faults::{Fault, Faults};
pub use library::Library;
pub use noise::{Draws, Noise};
pub use placement::Placement;
pub use scenario::{Precision, Scenario};
pub use scramble::scramble;
