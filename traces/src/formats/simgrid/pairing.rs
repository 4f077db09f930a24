//! Joins the ranks' actions into calls, or says who waits for whom.

use std::path::PathBuf;

use itertools::Itertools;

use super::actions::{Action, Kind, Program};
use crate::matrix::Checksum;
use crate::text::counted;
use crate::{CallId, Error, Op, Ranges, Rank, Result, Row, RunBuilder, Timing};

struct Cursors<'a> {
    programs: &'a [Program],
    next: Vec<usize>,
}

impl<'a> Cursors<'a> {
    fn action(&self, rank: Rank) -> Option<&'a Action> {
        self.programs[rank.index()].actions.get(self.next[rank.index()])
    }

    fn collective(&self, rank: Rank) -> Option<Op> {
        match self.action(rank)?.kind {
            Kind::Collective { op, .. } => Some(op),
            _ => None,
        }
    }

    /// Moves `members` past their actions, and gives the gap before each.
    fn take(&mut self, members: &[Rank]) -> Vec<Timing> {
        let take = |&rank: &Rank| {
            let gap = self.action(rank).map(|action| action.gap);
            self.next[rank.index()] += 1;
            Timing { gap, ..Timing::default() }
        };
        members.iter().map(take).collect()
    }
}

pub(super) fn add_calls(programs: &[Program], files: &[PathBuf], run: &mut RunBuilder) -> Result<()> {
    let ranks: Vec<Rank> = (0..programs.len()).map(Rank::at).collect();
    let world = run.comm("world", ranks.clone())?;
    let mut cursors = Cursors { programs, next: vec![0; programs.len()] };
    let mut disagreeing = Vec::new();
    let mut calls = 0;
    loop {
        let before = calls;
        for &from in &ranks {
            let Some(Kind::Send { to, bytes }) = cursors.action(from).map(|action| action.kind) else {
                continue;
            };
            if matches!(cursors.action(to).map(|action| action.kind), Some(Kind::Receive { from: peer }) if peer == from)
            {
                let comm = run.comm(&format!("pair{from}-{to}"), vec![from, to])?;
                let matrix = run.matrices.add([Row::dense([Default::default(), bytes]), Row::default()])?;
                let call = run.call(CallId(calls), Op::Send, comm, Some(matrix))?;
                run.time(&call, cursors.take(&[from, to]));
                calls += 1;
            }
        }
        if let Ok(Some(op)) = ranks.iter().map(|&rank| cursors.collective(rank)).all_equal_value() {
            let (mut rows, mut all_sent, mut all_received) =
                (Vec::new(), Checksum::default(), Checksum::default());
            for action in ranks.iter().filter_map(|&rank| cursors.action(rank)) {
                if let Kind::Collective { row, sent, received, .. } = action.kind {
                    rows.extend(row);
                    all_sent.add(sent);
                    all_received.add(received);
                }
            }
            if all_sent != all_received {
                disagreeing.push(calls);
            }
            let matrix = op.has_messages().then(|| run.matrices.add_matrix(rows));
            let call = run.call(CallId(calls), op, world, matrix)?;
            run.time(&call, cursors.take(&ranks));
            calls += 1;
        }
        if calls == before {
            break;
        }
    }
    if let Some((rank, action)) = ranks.iter().find_map(|&rank| Some((rank, cursors.action(rank)?))) {
        let error = Error::new(
            format!("the trace cannot finish: {}", waiting(&cursors, rank)),
            "give every rank the same collectives in the same order, and each send its receive; \
             a send counts as blocking, whatever its size",
        );
        return Err(error.in_file(&files[programs[rank.index()].file]).on_line(action.line));
    }
    if !disagreeing.is_empty() {
        let (count, list) = (counted(disagreeing.len(), "call"), Ranges::from_iter(disagreeing).brief());
        run.note(format!("Send and receive counts disagree in {count} ({list}). The send counts are used."));
    }
    Ok(())
}

/// Follows the chain of waiting from `rank`, until it ends or comes round.
fn waiting(cursors: &Cursors, mut rank: Rank) -> String {
    const LONGEST_CHAIN: usize = 8;
    let (mut seen, mut steps) = (Vec::new(), Vec::new());
    while !seen.contains(&rank) && seen.len() < LONGEST_CHAIN {
        seen.push(rank);
        let Some(action) = cursors.action(rank) else {
            steps.push(format!("rank {rank} has finished"));
            break;
        };
        let (name, peer) = match action.kind {
            Kind::Send { to, .. } => ("send", to),
            Kind::Receive { from } => ("recv", from),
            Kind::Collective { op, .. } => {
                let absent = (0..cursors.next.len())
                    .map(Rank::at)
                    .find(|&other| cursors.collective(other) != Some(op));
                (op.name(), absent.unwrap_or(rank))
            }
        };
        steps.push(format!("rank {rank} waits in {name} (line {}) for rank {peer}", action.line));
        rank = peer;
    }
    steps.join("; ")
}
