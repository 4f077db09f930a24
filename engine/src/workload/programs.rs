//! The programs that a trace stands for: each rank spends a gap, makes a blocking call, and so on.

use std::ops::Range;

use alltoallsim_traces::{Rank, Time};

use super::Workload;
use crate::{CallMember, Compute, Handle, Operation, Post, Programs, Resumed};

/// A rank makes one call at a time, so it needs one handle.
const CALL: Handle = Handle(0);

/// When a member entered a call and left it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct CallTimes {
    pub enter: Time,
    pub exit: Time,
}

/// What a rank does next in its call.
#[derive(Clone, Copy, Debug, Default)]
enum Stage {
    #[default]
    Compute,
    Enter,
    Wait,
    Leave,
}

#[derive(Clone, Copy, Debug, Default)]
struct Cursor {
    /// The call that the rank is in or heading for.
    call: Option<CallMember>,
    stage: Stage,
}

/// The programs of one round after another, which note their own times as an application would.
pub(crate) struct TracedPrograms<'a> {
    workload: &'a Workload,
    cursors: Vec<Cursor>,
    /// The first row of the round.
    first_row: usize,
    /// For each row of the round, the same rank's next call.
    following: Vec<Option<CallMember>>,
    /// For each row of all the rounds so far.
    times: Vec<CallTimes>,
}

impl<'a> TracedPrograms<'a> {
    pub fn new(workload: &'a Workload) -> Self {
        let cursors = vec![Cursor::default(); workload.run.ranks()];
        Self { workload, cursors, first_row: 0, following: Vec::new(), times: Vec::new() }
    }

    /// Takes on the calls of the next round, and gives the ranks that make them.
    pub fn load(&mut self, round: Range<usize>) -> Vec<Rank> {
        let run = &self.workload.run;
        self.first_row = run.calls[round.start].rows().start;
        let rows = run.calls[round.end - 1].rows().end - self.first_row;
        self.times.resize(self.times.len() + rows, CallTimes::default());
        self.following.resize(rows, None);
        let mut taking_part = Vec::new();
        for place in round.rev() {
            let call = &run.calls[place];
            for (member, (row, &rank)) in call.rows().zip(run.members(call)).enumerate() {
                let this = CallMember { call: place as u32, member: member as u32 };
                let following = self.cursors[rank.index()].call.replace(this);
                self.following[row - self.first_row] = following;
                taking_part.extend(following.is_none().then_some(rank));
            }
        }
        taking_part
    }

    pub fn into_times(self) -> Vec<CallTimes> {
        self.times
    }
}

impl Programs for TracedPrograms<'_> {
    #[inline]
    fn next(&mut self, rank: Rank, resumed: Resumed) -> Option<Operation> {
        let cursor = &mut self.cursors[rank.index()];
        let member = cursor.call?;
        let call = &self.workload.run.calls[member.call as usize];
        let row = call.rows().start + member.member as usize;
        let earlier_rows = self.times.len() - self.following.len();
        let times = &mut self.times[earlier_rows + row - self.first_row];
        match cursor.stage {
            Stage::Compute => {
                cursor.stage = Stage::Enter;
                let (gap, room_for_noise) = (self.workload.gaps[row], self.workload.room_for_noise());
                Some(Operation::Compute(Compute { gap, before: call.id, room_for_noise }))
            }
            Stage::Enter => {
                (cursor.stage, times.enter) = (Stage::Wait, resumed.now);
                Some(Operation::Post(CALL, Post::Collective(member)))
            }
            Stage::Wait => {
                cursor.stage = Stage::Leave;
                Some(Operation::Wait(CALL))
            }
            Stage::Leave => {
                times.exit = resumed.now;
                *cursor = Cursor { call: self.following[row - self.first_row], stage: Stage::Compute };
                if self.workload.realigns() {
                    Some(Operation::Realign(member))
                } else {
                    self.next(rank, resumed)
                }
            }
        }
    }
}
