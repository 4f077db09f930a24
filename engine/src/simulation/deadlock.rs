//! The error for a replay that cannot finish.

use alltoallsim_traces::{CallId, Error, ErrorKind, Rank};
use itertools::Itertools;

use super::Simulation;
use super::collectives::Method;
use super::matching::{Posted, Unmatched};

const SHOWN: usize = 6;

/// A rank that waits for a peer.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Stuck {
    /// None for a point-to-point message.
    call: Option<CallId>,
    rank: Rank,
    peer: Rank,
    /// What the peer has not done.
    to: &'static str,
}

impl<N, M> Simulation<'_, N, M> {
    /// Says who waits for whom.
    pub(super) fn deadlock(&self) -> Error {
        let mut stuck = self.stuck_on(&self.point_to_point, None).collect_vec();
        for (&place, &open) in &self.open_by_call {
            let (call, open) = (&self.run.calls[place as usize], &self.open_calls[open]);
            stuck.extend(self.stuck_on(&open.unmatched, Some(call.id)));
            if let Some(Method::Barrier { entered }) = &open.method
                && let Some(absent) = entered.iter().position(Option::is_none)
            {
                let peer = self.run.members(call)[absent];
                let ranks = entered.iter().flatten().map(|request| self.requests[request.0].rank);
                stuck.extend(ranks.map(|rank| Stuck { call: Some(call.id), rank, peer, to: "enter" }));
            }
        }
        stuck.sort();
        let mut shown = stuck.iter().take(SHOWN).map(|Stuck { call, rank, peer, to }| {
            let place = call.map(|call| format!("in call {call}, ")).unwrap_or_default();
            format!("{place}rank {rank} waits for rank {peer} to {to}")
        });
        let more =
            if stuck.len() > SHOWN { format!("; and {} more", stuck.len() - SHOWN) } else { String::new() };
        let cure = if stuck.iter().all(|stuck| stuck.call.is_some()) {
            "check that the algorithm posts a receive for every send, in a phase that both sides reach"
        } else {
            "check that every send has a receive that its rank reaches"
        };
        Error::new(format!("the replay cannot finish: {}{more}", shown.join("; ")), cure)
            .of_kind(ErrorKind::Deadlock)
    }

    fn stuck_on(&self, unmatched: &Unmatched, call: Option<CallId>) -> impl Iterator<Item = Stuck> {
        unmatched.iter().filter_map(move |(envelope, posted)| match posted {
            Posted::Receive { .. } => {
                Some(Stuck { call, rank: envelope.dst(), peer: envelope.src(), to: "send" })
            }
            Posted::Send { message } if self.messages[message].holds_sender => {
                Some(Stuck { call, rank: envelope.src(), peer: envelope.dst(), to: "receive" })
            }
            Posted::Send { .. } | Posted::Delivered { .. } => None,
        })
    }
}
