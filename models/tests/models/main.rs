//! Clusters, placements, noise and schedules, through the crate's interface.
#![allow(clippy::unwrap_used)]

mod clusters;
mod noise;
mod placements;
mod schedules;
mod sites;
