//! Matches sends with receives as MPI does: by their two ends and their tag, and then in the order of posting.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use alltoallsim_models::schedule::Tag;
use alltoallsim_traces::{Rank, Time};
use rustc_hash::FxHashMap;

use super::state::{RequestId, Side};

/// What a send and its receive have in common: 24 bits for each rank, and the tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Envelope(u64);

impl Envelope {
    #[inline]
    pub fn new(src: Rank, dst: Rank, tag: Tag) -> Self {
        Self(u64::from(src.0) << 40 | u64::from(dst.0) << 16 | u64::from(tag))
    }

    #[inline]
    pub fn src(self) -> Rank {
        Rank((self.0 >> 40) as u32)
    }

    #[inline]
    pub fn dst(self) -> Rank {
        Rank((self.0 >> 16) as u32 & 0xff_ffff)
    }
}

/// A send or a receive that has not met the other.
#[derive(Clone, Copy, Debug)]
pub(super) enum Posted {
    /// A receive, which can be served from then on.
    Receive { request: RequestId, from: Time },
    /// An eager send that nothing can slow, and so needs no message.
    Delivered { at: Time },
    /// Any other send.
    Send { message: u32 },
}

impl Posted {
    #[inline]
    fn side(self) -> Side {
        if let Self::Receive { .. } = self { Side::Receive } else { Side::Send }
    }
}

/// The posted and the unexpected messages of one communication context.
#[derive(Debug, Default)]
pub(super) struct Unmatched {
    oldest: FxHashMap<Envelope, Posted>,
    /// Those behind the oldest. They are all of its side.
    younger: FxHashMap<Envelope, VecDeque<Posted>>,
}

impl Unmatched {
    /// Takes out the oldest of the other side. If there is none, it keeps what `own` makes.
    #[inline]
    pub fn take_or_keep(
        &mut self,
        envelope: Envelope,
        side: Side,
        own: impl FnOnce() -> Posted,
    ) -> Option<Posted> {
        match self.oldest.entry(envelope) {
            Entry::Vacant(entry) => _ = entry.insert(own()),
            Entry::Occupied(entry) if entry.get().side() == side => {
                self.younger.entry(envelope).or_default().push_back(own());
            }
            Entry::Occupied(entry) if self.younger.is_empty() => return Some(entry.remove()),
            Entry::Occupied(mut entry) => {
                return Some(match self.younger.get_mut(&envelope).and_then(VecDeque::pop_front) {
                    Some(next) => entry.insert(next),
                    None => {
                        self.younger.remove(&envelope);
                        entry.remove()
                    }
                });
            }
        }
        None
    }

    /// The oldest with each envelope.
    pub fn iter(&self) -> impl Iterator<Item = (Envelope, Posted)> {
        self.oldest.iter().map(|(&envelope, &posted)| (envelope, posted))
    }

    pub fn clear(&mut self) {
        self.oldest.clear();
        self.younger.clear();
    }
}
