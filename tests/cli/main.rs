//! The program, as its users run it.
#![allow(clippy::unwrap_used)]

mod analyses;
mod bad_input;
mod calibrate;
mod diagnose;
mod formats;
mod profiles;
mod readme;
mod record;
mod replay;
mod report;
mod samples;
mod simgrid;
mod support;
