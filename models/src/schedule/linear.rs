//! Schedules that post everything at once.

use alltoallsim_traces::Matrix;

use super::{Empties, Load, Schedule, Step, own_copy, receive, ring, send};

/// Open MPI's `basic_linear` alltoallv: copy the own block, then post all receives and all sends by ascending
/// peer, so that everybody aims at member 0 first.
#[derive(Clone, Copy, Debug)]
pub struct Linear(pub Empties);

impl Schedule for Linear {
    fn phase(&self, matrix: &Matrix, member: usize, phase: usize, steps: &mut Vec<Step>) -> Option<usize> {
        if phase == 0 {
            steps.push(own_copy(matrix, member));
            return Some(1);
        }
        let other = |peer: &usize| *peer != member;
        if self.0 == Empties::Sent {
            steps.extend((0..matrix.size()).filter(other).map(receive));
            steps.extend((0..matrix.size()).filter(other).map(|to| send(matrix, member, to)));
        } else {
            steps.extend(matrix.senders(member).iter().map(|&from| from as usize).filter(other).map(receive));
            let blocks = matrix.row(member).blocks().filter(|block| other(&block.0));
            steps.extend(blocks.map(|(to, bytes)| Step::Send { to, bytes, tag: 0 }));
        }
        None
    }

    fn load(&self, members: u64, blocks: u64) -> Load {
        let messages = self.0.messages(members, blocks);
        Load { messages, at_once: messages }
    }
}

/// Open MPI's `linear` alltoall: receives from the members after this one, and sends to those before it.
#[derive(Clone, Copy, Debug)]
pub struct RotatedLinear;

impl Schedule for RotatedLinear {
    fn phase(&self, matrix: &Matrix, member: usize, phase: usize, steps: &mut Vec<Step>) -> Option<usize> {
        if phase == 0 {
            steps.push(own_copy(matrix, member));
            return Some(1);
        }
        let peers = (1..matrix.size()).map(|offset| ring(matrix.size(), member, offset));
        steps.extend(peers.clone().map(|(after, _)| receive(after)));
        steps.extend(peers.map(|(_, before)| send(matrix, member, before)));
        None
    }

    fn load(&self, members: u64, blocks: u64) -> Load {
        Linear(Empties::Sent).load(members, blocks)
    }
}
