//! Schedules that post everything at once.

use super::{CallSize, EmptyBlocks, Exchange, MessageBounds, Schedule, Steps, after, before};

/// Open MPI's `basic_linear` alltoallv: copy the own block, then post all receives and all sends by ascending
/// peer, so that everybody aims at member 0 first.
#[derive(Clone, Copy, Debug)]
pub struct Linear(pub EmptyBlocks);

impl Schedule for Linear {
    fn phase(&self, call: &Exchange, member: usize, phase: usize, steps: &mut Steps) -> Option<usize> {
        if phase == 0 {
            steps.copy_own(call, member);
            return Some(1);
        }
        let other = |peer: &usize| *peer != member;
        if self.0 == EmptyBlocks::Sent {
            (0..call.size()).filter(other).for_each(|from| steps.receive(from, 0));
            (0..call.size()).filter(other).for_each(|to| steps.send_own(call, member, to));
        } else {
            let senders = call.senders(member).iter().map(|&from| from as usize);
            senders.filter(other).for_each(|from| steps.receive(from, 0));
            let blocks = call.row(member).blocks().filter(|(to, _)| other(to));
            blocks.for_each(|(to, bytes)| steps.send(to, 0, bytes, || [(member, to)]));
        }
        None
    }

    fn direct_phase(&self, _: usize) -> Option<usize> {
        Some(1)
    }

    fn message_bounds(&self, size: CallSize) -> MessageBounds {
        let total = self.0.messages(size);
        MessageBounds { total, at_once: total }
    }
}

/// Open MPI's `linear` alltoall: receives from the members after this one, and sends to those before it.
#[derive(Clone, Copy, Debug)]
pub struct RotatedLinear;

impl Schedule for RotatedLinear {
    fn phase(&self, call: &Exchange, member: usize, phase: usize, steps: &mut Steps) -> Option<usize> {
        if phase == 0 {
            steps.copy_own(call, member);
            return Some(1);
        }
        let size = call.size();
        (1..size).for_each(|offset| steps.receive(after(size, member, offset), 0));
        (1..size).for_each(|offset| steps.send_own(call, member, before(size, member, offset)));
        None
    }

    fn direct_phase(&self, _: usize) -> Option<usize> {
        Some(1)
    }

    fn message_bounds(&self, size: CallSize) -> MessageBounds {
        Linear(EmptyBlocks::Sent).message_bounds(size)
    }
}
