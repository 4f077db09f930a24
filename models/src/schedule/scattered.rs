//! MPICH's schedule: batches of peers.

use std::iter::successors;

use alltoallsim_traces::Matrix;

use super::{Load, Schedule, Step, next_after, next_before, own_copy, receive, ring, send};

/// MPICH's `scattered`: for a batch of offsets, receive from the members that far after this one and send to
/// those that far before. An empty block is skipped but uses up its offset.
#[derive(Clone, Copy, Debug)]
pub struct Scattered {
    /// Offsets in a batch, or 0 for a single batch.
    pub batch: usize,
}

impl Schedule for Scattered {
    fn phase(&self, matrix: &Matrix, member: usize, phase: usize, steps: &mut Vec<Step>) -> Option<usize> {
        let size = matrix.size();
        let batch = if self.batch == 0 { size } else { self.batch.min(size) };
        let (first, end) = ((phase * batch).max(1), ((phase + 1) * batch).min(size));
        let receiving = |least| next_after(size, member, least, matrix.senders(member));
        let sending = |least| next_before(size, member, least, matrix.row(member).peers());
        let receives =
            successors(receiving(first), |offset| receiving(offset + 1)).take_while(|&at| at < end);
        steps.extend(receives.map(|offset| receive(ring(size, member, offset).0)));
        if phase == 0 {
            steps.push(own_copy(matrix, member));
        }
        let sends = successors(sending(first), |offset| sending(offset + 1)).take_while(|&at| at < end);
        steps.extend(sends.map(|offset| send(matrix, member, ring(size, member, offset).1)));
        receiving(end).into_iter().chain(sending(end)).min().map(|offset| offset / batch)
    }

    fn load(&self, members: u64, blocks: u64) -> Load {
        let at_once =
            if self.batch == 0 { blocks } else { blocks.min(members.saturating_mul(self.batch as u64)) };
        Load { messages: blocks, at_once }
    }
}
