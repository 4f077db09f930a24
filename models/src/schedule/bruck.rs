//! Bruck's schedule, which forwards blocks to send few messages.

use alltoallsim_traces::Bytes;

use super::{Exchange, Load, Schedule, Shape, Steps, ring};

/// For d = 1, 2, 4 and so on, send to the member d after this one every block whose distance to go has bit d.
/// The blocks are rotated locally before and after. Every block must have the same size.
#[derive(Clone, Copy, Debug)]
pub struct Bruck;

impl Schedule for Bruck {
    fn phase(&self, call: &Exchange, member: usize, phase: usize, steps: &mut Steps) -> Option<usize> {
        let (size, block) = (call.size(), call.get(member, member).0);
        if phase == 0 || phase >= size {
            steps.copy(Bytes(block * size as u64));
            return (phase == 0).then_some(1);
        }
        let (to, from) = ring(size, member, phase);
        let with_bit = size / (2 * phase) * phase + (size % (2 * phase)).saturating_sub(phase);
        let carried = |distance: usize| {
            let origin = ring(size, member, distance & (phase - 1)).1;
            (origin, ring(size, origin, distance).0)
        };
        steps.receive(from, 0);
        steps.send(to, 0, Bytes(block * with_bit as u64), || {
            (0..size).filter(|distance| distance & phase != 0).map(carried)
        });
        Some(2 * phase)
    }

    fn load(&self, Shape { members, .. }: Shape) -> Load {
        Load { messages: members * u64::from(members.next_power_of_two().ilog2()), at_once: members }
    }

    fn relays(&self) -> bool {
        true
    }
}
