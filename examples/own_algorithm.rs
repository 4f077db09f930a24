//! A new algorithm, with the whole command line round it. It needs nothing but the `alltoallsim` crate.
//!
//!     cargo run --release --example own_algorithm -- algorithms examples/testbed/whatif/skewed/linear-block

use std::process::ExitCode;

use alltoallsim::{Call, Schedule, Steps};

/// The members stand in a grid, row by row. A block goes along its origin's row to its destination's column, and
/// then down that column. So a member sends about 2 sqrt(P) messages in place of P, and each byte moves twice.
struct Grid;

/// What each forwarded block costs, to tell its size.
const HEADER: u64 = 4;

impl Schedule for Grid {
    fn phase(&self, call: &Call, me: usize, phase: usize, steps: &mut Steps) -> Option<usize> {
        let size = call.size();
        let width = (1..=size.isqrt()).rfind(|width| size.is_multiple_of(*width)).unwrap_or(1);
        let row = move |member: usize| (0..width).map(move |at| member - member % width + at);
        let column = move |member: usize| (member % width..size).step_by(width);
        match phase {
            0 => steps.copy((0..size).map(|to| call.bytes(me, to)).sum()),
            1 => {
                for peer in row(me).filter(|&peer| peer != me) {
                    steps.receive(peer, 0);
                    steps.send_with(peer, 0, column(peer).map(|to| (me, to)), HEADER * (size / width) as u64);
                }
            }
            2 => steps.copy(row(me).flat_map(|from| column(me).map(move |to| call.bytes(from, to))).sum()),
            _ => {
                for peer in column(me).filter(|&peer| peer != me) {
                    steps.receive(peer, 1);
                    steps.send(peer, 1, row(me).map(|from| (from, peer)));
                }
                return None;
            }
        }
        Some(phase + 1)
    }
}

fn main() -> Result<ExitCode, alltoallsim::Error> {
    alltoallsim::register("grid", Grid)?;
    Ok(alltoallsim::run_command_line())
}
