//! Schedules that exchange with one peer at a time.

use alltoallsim_traces::Matrix;

use super::{Empties, Load, Schedule, Step, next_after, next_before, own_copy, receive, ring, send};

/// Open MPI's `pairwise`: in phase s, send to the member s after this one and receive from the one s before.
#[derive(Clone, Copy, Debug)]
pub struct Pairwise(pub Empties);

impl Schedule for Pairwise {
    fn phase(&self, matrix: &Matrix, member: usize, phase: usize, steps: &mut Vec<Step>) -> Option<usize> {
        let size = matrix.size();
        let (to, from) = ring(size, member, phase);
        let all = self.0 == Empties::Sent;
        if phase == 0 {
            steps.push(own_copy(matrix, member));
        } else {
            if all || matrix.get(from, member).0 > 0 {
                steps.push(receive(from));
            }
            if all || matrix.get(member, to).0 > 0 {
                steps.push(send(matrix, member, to));
            }
        }
        if all {
            return Some(phase + 1).filter(|&next| next < size);
        }
        let sending = next_after(size, member, phase + 1, matrix.row(member).peers());
        sending.into_iter().chain(next_before(size, member, phase + 1, matrix.senders(member))).min()
    }

    fn load(&self, members: u64, blocks: u64) -> Load {
        Load { messages: self.0.messages(members, blocks), at_once: members }
    }
}

/// In phase s, exchange with the member whose number is this one's XOR s, or rest if there is none.
#[derive(Clone, Copy, Debug)]
pub struct XorPairwise;

impl Schedule for XorPairwise {
    fn phase(&self, matrix: &Matrix, member: usize, phase: usize, steps: &mut Vec<Step>) -> Option<usize> {
        let peer = member ^ phase;
        if phase == 0 {
            steps.push(own_copy(matrix, member));
        } else if peer < matrix.size() {
            steps.extend([receive(peer), send(matrix, member, peer)]);
        }
        Some(phase + 1).filter(|&next| next < matrix.size().next_power_of_two())
    }

    fn load(&self, members: u64, blocks: u64) -> Load {
        Pairwise(Empties::Sent).load(members, blocks)
    }
}
