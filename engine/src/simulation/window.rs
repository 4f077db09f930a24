//! Phases that keep only a few requests open, and post another whenever one ends.

use std::cmp::Reverse;
use std::num::NonZeroUsize;

use alltoallsim_models::schedule::Step;
use alltoallsim_traces::{Rank, Result, Time};

use super::{Alarm, RankState, Simulation};
use crate::Observer;
use crate::network::Network;

/// The two kinds of request, each of which has its own window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Side {
    Receive,
    Send,
}

/// The steps of each side that are not posted yet, the next one last.
pub(super) type Backlog = [Vec<Step>; 2];

impl<N: Network, O: Observer> Simulation<'_, N, O> {
    /// Leaves in `steps` the first `width` of each side, and keeps the rest for later.
    pub(super) fn hold_back(&mut self, rank: Rank, width: NonZeroUsize, steps: &mut Vec<Step>) {
        let (mut backlog, mut seen) = (Backlog::default(), [0; 2]);
        steps.retain(|&step| {
            let side = match step {
                Step::Receive { .. } => Side::Receive,
                Step::Send { .. } => Side::Send,
                Step::Copy(_) => return true,
            } as usize;
            seen[side] += 1;
            backlog[side].extend((seen[side] > width.get()).then_some(step));
            seen[side] <= width.get()
        });
        if backlog.iter().any(|side| !side.is_empty()) {
            backlog.iter_mut().for_each(|side| side.reverse());
            self.ranks[rank.index()].backlogged = true;
            self.backlogs.insert(rank, backlog);
        }
    }

    /// Notes the end of a send or a receive. Ends become known out of order, so a rank that has more to post hears
    /// of each only when its time has come.
    #[inline]
    pub(super) fn end_request(&mut self, rank: Rank, side: Side, at: Time, peer: Rank) {
        if self.ranks[rank.index()].backlogged {
            self.alarms.push(Reverse((at, rank, Alarm::Admit(side, peer))));
        } else {
            self.complete(rank, at, peer);
        }
    }

    /// Posts the next step of a side whose request with `peer` ends `now`.
    pub(super) fn admit(&mut self, rank: Rank, side: Side, peer: Rank, now: Time) -> Result<()> {
        let RankState { seat, open, posted, .. } = self.ranks[rank.index()];
        let step = self.backlogs.get_mut(&rank).and_then(|backlog| backlog[side as usize].pop());
        if let (Some(step), Some(seat)) = (step, seat) {
            if self.backlogs[&rank].iter().all(Vec::is_empty) {
                self.backlogs.remove(&rank);
                self.ranks[rank.index()].backlogged = false;
            }
            let call = self.call(seat);
            let clock = self.wake(rank, call.id, peer, posted, now);
            let members = self.workload.run().members(call);
            self.ranks[rank.index()].posted = self.post_all(rank, open, members, &[step], clock)?;
        }
        self.complete(rank, now, peer);
        Ok(())
    }
}
