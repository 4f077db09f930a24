//! The error for a replay that cannot finish.

use alltoallsim_traces::Error;
use itertools::Itertools;

use super::Simulation;
use super::messages::Half;

const SHOWN: usize = 6;

impl<N, O> Simulation<'_, N, O> {
    /// Says who waits for whom.
    pub(super) fn deadlock(&self) -> Error {
        let run = self.workload.run();
        let mut waits = Vec::new();
        for (&call, &open) in &self.open_by_call {
            for (envelope, half) in &self.open[open].unmatched {
                let (src, dst) = envelope.ends();
                let id = run.calls[call as usize].id;
                match *half {
                    Half::Receive(_) => waits.push((id, dst, src, "send")),
                    Half::Send(message) if self.messages[message].holds_its_sender() => {
                        waits.push((id, src, dst, "receive"))
                    }
                    Half::Send(_) | Half::Delivered(_) => {}
                }
            }
        }
        let shown = waits.iter().sorted().take(SHOWN);
        let mut shown = shown.map(|(call, rank, peer, verb)| {
            format!("in call {call}, rank {rank} waits for rank {peer} to {verb}")
        });
        let more =
            if waits.len() > SHOWN { format!("; and {} more", waits.len() - SHOWN) } else { String::new() };
        Error::new(
            format!("the replay cannot finish: {}{more}", shown.join("; ")),
            "check that the algorithm posts a receive for every send, in a phase that both sides reach",
        )
    }
}
