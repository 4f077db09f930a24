//! Bruck's schedule, which forwards blocks to send few messages.

use alltoallsim_traces::{Bytes, Matrix};

use super::{Load, Schedule, Step, receive, ring};

/// For d = 1, 2, 4 and so on, send to the member d after this one every block whose distance to go has bit d.
/// The blocks are rotated locally before and after. Every block must have the same size.
#[derive(Clone, Copy, Debug)]
pub struct Bruck;

impl Schedule for Bruck {
    fn phase(&self, matrix: &Matrix, member: usize, phase: usize, steps: &mut Vec<Step>) -> Option<usize> {
        let (size, block) = (matrix.size(), matrix.get(member, member).0);
        if phase == 0 || phase >= size {
            steps.push(Step::Copy(Bytes(block * size as u64)));
            return (phase == 0).then_some(1);
        }
        let (to, from) = ring(size, member, phase);
        let with_bit = size / (2 * phase) * phase + (size % (2 * phase)).saturating_sub(phase);
        steps.extend([receive(from), Step::Send { to, bytes: Bytes(block * with_bit as u64), tag: 0 }]);
        Some(2 * phase)
    }

    fn load(&self, members: u64, _: u64) -> Load {
        Load { messages: members * u64::from(members.next_power_of_two().ilog2()), at_once: members }
    }

    fn carried(&self, matrix: &Matrix, member: usize, phase: usize, _: usize) -> Vec<(usize, usize)> {
        let size = matrix.size();
        let block = |distance: usize| {
            let origin = ring(size, member, distance & (phase - 1)).1;
            (origin, ring(size, origin, distance).0)
        };
        (0..size).filter(|distance| distance & phase != 0).map(block).collect()
    }
}
