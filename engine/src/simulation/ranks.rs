//! Runs a rank's program. It goes ahead on its own clock, until it posts or must wait.

use alltoallsim_models::Scenario;
use alltoallsim_network::{Meter, Network};
use alltoallsim_traces::{Error, Rank, Result, Span, Time};

use super::Simulation;
use super::state::{Alarm, Request, RequestId, Status};
use crate::{CallMember, Compute, Handle, Operation, Post, Programs, Resumed};

/// The members of a call that are being held, to go on together.
#[derive(Default)]
pub(super) struct Realigning {
    count: usize,
    latest: Time,
}

impl<N: Network, M: Meter> Simulation<'_, N, M> {
    pub(super) fn run_program(&mut self, rank: Rank, programs: &mut impl Programs) -> Result<()> {
        loop {
            let state = &mut self.ranks[rank.index()];
            let now = state.clock;
            match programs.next(rank, Resumed { now, completed: state.completed.take() }) {
                Some(Operation::Compute(compute)) => {
                    state.clock = end_of_compute(self.scenario, rank, now, compute);
                    continue;
                }
                Some(Operation::Post(handle, post)) => {
                    state.status = Status::Posting(handle, post);
                    self.set_alarm(now, rank, Alarm::Post);
                    if let Post::Collective(CallMember { call, member }) = post {
                        self.announced.entry(call).or_default().push(member);
                    }
                }
                Some(Operation::Wait(handle)) => {
                    state.status = Status::Waiting(handle);
                    self.notify_rank(self.request_of(rank, handle)?);
                }
                Some(Operation::WaitAny(handles)) if handles.is_empty() => continue,
                Some(Operation::WaitAny(handles)) => {
                    state.status = Status::WaitingForAny(handles.clone());
                    for handle in handles {
                        self.notify_rank(self.request_of(rank, handle)?);
                    }
                }
                Some(Operation::Realign(member)) => self.realign(member, now),
                None => state.status = Status::Finished,
            }
            return Ok(());
        }
    }

    fn request_of(&self, rank: Rank, handle: Handle) -> Result<RequestId> {
        self.by_handle.get(&(rank, handle)).copied().ok_or_else(|| {
            Error::new(
                format!("rank {rank} waits for a request that it has not posted"),
                "check that the trace is whole",
            )
        })
    }

    /// Lets a request's rank go on, if the request has a known end and the rank waits for it.
    pub(super) fn notify_rank(&mut self, request: RequestId) {
        let Request { rank, handle, ready: end, has_ended: true, .. } = self.requests[request.0] else {
            return;
        };
        let state = &self.ranks[rank.index()];
        match &state.status {
            Status::Waiting(awaited) if *awaited == handle => self.end_wait(rank, handle, end),
            // Ends become known out of order, so the rank takes this one only when its time has come.
            Status::WaitingForAny(awaited) if awaited.contains(&handle) => {
                self.set_alarm(end.max(state.clock), rank, Alarm::TestAny);
            }
            _ => {}
        }
    }

    /// Ends a wait for any of several requests, if one of them has ended by `now`.
    pub(super) fn test_any(&mut self, rank: Rank, now: Time) {
        let state = &self.ranks[rank.index()];
        let Status::WaitingForAny(awaited) = &state.status else { return };
        let end_of = |handle: Handle| self.requests[self.by_handle.get(&(rank, handle))?.0].end();
        let first =
            awaited.iter().filter_map(|&handle| Some((end_of(handle)?, handle))).min_by_key(|&(end, _)| end);
        if let Some((end, handle)) = first.filter(|&(end, _)| end.max(state.clock) <= now) {
            self.end_wait(rank, handle, end);
        }
    }

    fn end_wait(&mut self, rank: Rank, handle: Handle, end: Time) {
        if let Some(request) = self.by_handle.remove(&(rank, handle)) {
            self.requests.release(request.0);
        }
        self.ranks[rank.index()].completed = Some(handle);
        self.resume(rank, end);
    }

    /// Lets a rank's program go on, no earlier than `at`.
    pub(super) fn resume(&mut self, rank: Rank, at: Time) {
        let state = &mut self.ranks[rank.index()];
        (state.status, state.clock) = (Status::Running, state.clock.max(at));
        self.runnable_ranks.push(rank);
    }

    fn realign(&mut self, member: CallMember, now: Time) {
        let members = self.run.members(self.call(member));
        let held = self.realigning.entry(member.call).or_default();
        (held.count, held.latest) = (held.count + 1, held.latest.max(now));
        if held.count == members.len() {
            let latest = held.latest;
            self.realigning.remove(&member.call);
            members.iter().for_each(|&rank| self.resume(rank, latest));
        }
    }
}

/// When compute that starts at `start` ends, with the scenario's faults and noise.
fn end_of_compute(scenario: &Scenario, rank: Rank, start: Time, work: Compute) -> Time {
    let Compute { gap, before: call, room_for_noise } = work;
    let host = scenario.placement.host(rank);
    let slowed = scenario.faults.slow_down(call, Some(rank), Some(host), gap.compute);
    let mut compute = slowed.compute;
    if let Some(noise) = &scenario.noise {
        let drawn = noise.draw(scenario.draws, rank, call, compute);
        compute = Span::from_seconds(room_for_noise.seconds() + compute.seconds() + drawn);
    }
    scenario.faults.after_pauses(call, rank, host, start, compute + slowed.delay + gap.other_mpi)
}
