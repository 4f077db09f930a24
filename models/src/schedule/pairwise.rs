//! Schedules that exchange with one peer at a time.

use super::{Empties, Exchange, Load, Schedule, Shape, Steps, next_after, next_before, ring};

/// Open MPI's `pairwise`: in phase s, send to the member s after this one and receive from the one s before.
#[derive(Clone, Copy, Debug)]
pub struct Pairwise(pub Empties);

impl Schedule for Pairwise {
    fn phase(&self, call: &Exchange, member: usize, phase: usize, steps: &mut Steps) -> Option<usize> {
        let size = call.size();
        let (to, from) = ring(size, member, phase);
        let all = self.0 == Empties::Sent;
        if phase == 0 {
            steps.copy_own(call, member);
        } else {
            if all || call.get(from, member).0 > 0 {
                steps.receive(from, 0);
            }
            if all || call.get(member, to).0 > 0 {
                steps.send_own(call, member, to);
            }
        }
        if all {
            return Some(phase + 1).filter(|&next| next < size);
        }
        let sending = next_after(size, member, phase + 1, call.row(member).peers());
        sending.into_iter().chain(next_before(size, member, phase + 1, call.senders(member))).min()
    }

    fn load(&self, shape: Shape) -> Load {
        Load { messages: self.0.messages(shape), at_once: shape.members }
    }
}

/// In phase s, exchange with the member whose number is this one's XOR s, or rest if there is none.
#[derive(Clone, Copy, Debug)]
pub struct XorPairwise;

impl Schedule for XorPairwise {
    fn phase(&self, call: &Exchange, member: usize, phase: usize, steps: &mut Steps) -> Option<usize> {
        let peer = member ^ phase;
        if phase == 0 {
            steps.copy_own(call, member);
        } else if peer < call.size() {
            steps.receive(peer, 0);
            steps.send_own(call, member, peer);
        }
        Some(phase + 1).filter(|&next| next < call.size().next_power_of_two())
    }

    fn load(&self, shape: Shape) -> Load {
        Pairwise(Empties::Sent).load(shape)
    }
}
