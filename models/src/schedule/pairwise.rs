//! Schedules that exchange with one peer at a time.

use super::{
    CallSize, EmptyBlocks, Exchange, MessageBounds, Schedule, Steps, after, before, next_after, next_before,
};

/// Open MPI's `pairwise`: in phase s, send to the member s after this one and receive from the one s before.
#[derive(Clone, Copy, Debug)]
pub struct Pairwise(pub EmptyBlocks);

impl Schedule for Pairwise {
    fn phase(&self, call: &Exchange, member: usize, phase: usize, steps: &mut Steps) -> Option<usize> {
        let size = call.size();
        let (to, from) = (after(size, member, phase), before(size, member, phase));
        let sends_empty = self.0 == EmptyBlocks::Sent;
        if phase == 0 {
            steps.copy_own(call, member);
        } else {
            if sends_empty || call.get(from, member).0 > 0 {
                steps.receive(from, 0);
            }
            if sends_empty || call.get(member, to).0 > 0 {
                steps.send_own(call, member, to);
            }
        }
        if sends_empty {
            return Some(phase + 1).filter(|&next| next < size);
        }
        let sending = next_after(size, member, phase + 1, call.row(member).peers());
        sending.into_iter().chain(next_before(size, member, phase + 1, call.senders(member))).min()
    }

    fn message_bounds(&self, size: CallSize) -> MessageBounds {
        MessageBounds { total: self.0.messages(size), at_once: size.members }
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

    fn message_bounds(&self, size: CallSize) -> MessageBounds {
        Pairwise(EmptyBlocks::Sent).message_bounds(size)
    }
}
