//! Schedules that post everything at once.

use super::{Empties, Exchange, Load, Schedule, Shape, Steps, ring};

/// Open MPI's `basic_linear` alltoallv: copy the own block, then post all receives and all sends by ascending
/// peer, so that everybody aims at member 0 first.
#[derive(Clone, Copy, Debug)]
pub struct Linear(pub Empties);

impl Schedule for Linear {
    fn phase(&self, call: &Exchange, member: usize, phase: usize, steps: &mut Steps) -> Option<usize> {
        if phase == 0 {
            steps.copy_own(call, member);
            return Some(1);
        }
        let other = |peer: &usize| *peer != member;
        if self.0 == Empties::Sent {
            (0..call.size()).filter(other).for_each(|from| steps.receive(from, 0));
            (0..call.size()).filter(other).for_each(|to| steps.send_own(call, member, to));
        } else {
            let senders = call.senders(member).iter().map(|&from| from as usize);
            senders.filter(other).for_each(|from| steps.receive(from, 0));
            let blocks = call.row(member).blocks().filter(|block| other(&block.0));
            blocks.for_each(|(to, bytes)| steps.send(to, 0, bytes, || [(member, to)]));
        }
        None
    }

    fn load(&self, shape: Shape) -> Load {
        let messages = self.0.messages(shape);
        Load { messages, at_once: messages }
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
        let peers = (1..call.size()).map(|offset| ring(call.size(), member, offset));
        peers.clone().for_each(|(after, _)| steps.receive(after, 0));
        peers.for_each(|(_, before)| steps.send_own(call, member, before));
        None
    }

    fn load(&self, shape: Shape) -> Load {
        Linear(Empties::Sent).load(shape)
    }
}
