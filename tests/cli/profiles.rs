//! Profiles: each reader, and the commands that take them.

mod dumpi;
pub mod job;
mod readers;
mod replays;
mod samples;
