//! The program, as its users run it.
#![allow(clippy::unwrap_used)]

mod bad_input;
mod calibrate;
mod diagnose;
mod formats;
mod readme;
mod record;
mod replay;
mod samples;
mod simgrid;
mod support;
