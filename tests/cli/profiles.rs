//! Profiles: each reader, and the commands that take them.

mod dumpi;
mod job;
mod readers;
mod replays;
mod samples;
