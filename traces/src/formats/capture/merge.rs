//! Joins the ranks' rank-calls into calls, in an order that suits every rank.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::clocks::Clock;
use super::log::{Comms, Log, RankCall, Reading};
use crate::text::counted;
use crate::{CallId, Error, Ranges, Result, RunBuilder, Setting, Span, Time, Timing, phrase};

/// A call that all its members logged.
struct Joined {
    comm: usize,
    /// Each member's place among its own rank-calls.
    rank_calls: Vec<usize>,
    first_enter: i128,
}

pub(super) fn add_calls(logs: &[Log], comms: &Comms, run: &mut RunBuilder) -> Result<()> {
    let clocks = Clock::of_all(logs);
    let (calls, partial) = join(logs, comms, &clocks);
    let skipped = skipped(logs);
    if calls.is_empty() {
        let cause = format!(
            "no call that can be replayed was captured on all its ranks{}",
            skipped.map_or(String::new(), |list| format!(", only {list}"))
        );
        return Err(Error::new(
            cause,
            phrase!(
                "check that the application calls MPI_Alltoallv or MPI_Alltoall, within any {}",
                Setting::Calls
            ),
        ));
    }
    let origin = logs.iter().zip(&clocks).map(|(log, clock)| clock.common(log.start)).min().unwrap_or(0);
    let time = |rank: usize, reading: Reading| {
        Time(u64::try_from((clocks[rank].common(reading) - origin).max(0) * 1000).unwrap_or(u64::MAX))
    };
    // For each rank: its last exit, and how many of its rank-calls are behind it.
    let mut last = vec![(Time::START, 0); logs.len()];
    let (mut overlaps, mut in_place, mut labels) = (0, 0, FxHashMap::default());
    for (position, call) in order(&calls, comms, logs.len()).into_iter().map(|at| &calls[at]).enumerate() {
        let members = &comms.members[call.comm];
        let rank_calls: Vec<&RankCall> = members
            .iter()
            .zip(&call.rank_calls)
            .map(|(rank, &at)| &logs[rank.index()].rank_calls[at])
            .collect();
        let op = rank_calls.iter().map(|part| part.op).all_equal_value().map_err(|_| {
            Error::new(
                "the members of a communicator made different calls at once",
                "check the application with an MPI checker",
            )
        })?;
        let matrix = rank_calls
            .iter()
            .map(|part| part.row)
            .collect::<Option<_>>()
            .map(|rows| run.matrices.add_matrix(rows));
        let comm = match labels.get(&call.comm) {
            Some(&comm) => comm,
            None => {
                let world = members.iter().map(|rank| rank.index()).eq(0..logs.len());
                let label = if world {
                    "world".to_owned()
                } else {
                    format!("lead{}-size{}", members[0], members.len())
                };
                let comm = run.comm(&label, members.clone())?;
                *labels.entry(call.comm).or_insert(comm)
            }
        };
        let added = run.call(CallId(logs[0].first.saturating_add(position as u64)), op, comm, matrix)?;
        in_place += usize::from(rank_calls[0].in_place);
        let timings = members.iter().zip(&call.rank_calls).map(|(rank, &at)| {
            let (rank, (before, behind)) = (rank.index(), last[rank.index()]);
            let (own, part) = (&logs[rank].rank_calls, &logs[rank].rank_calls[at]);
            let enter = time(rank, part.enter).max(before);
            let exit = time(rank, part.exit).max(enter);
            overlaps += usize::from(enter > time(rank, part.enter));
            // Time before the rank's own start, and in calls that were left out, is not compute either.
            let left_out = own
                .get(behind..at)
                .unwrap_or_default()
                .iter()
                .map(|part| part.exit.0.saturating_sub(part.enter.0).saturating_add(part.other_mpi_ns));
            let other_mpi = Span(left_out.fold(part.other_mpi_ns, u64::saturating_add).saturating_mul(1000))
                + (time(rank, logs[rank].start) - before);
            last[rank] = (exit, behind.max(at + 1));
            Timing {
                enter: Some(enter),
                execution: Some(exit - enter),
                gap: None,
                other_mpi: Some(other_mpi.min(enter - before)),
            }
        });
        run.time(&added, timings);
    }
    let length = last.iter().map(|rank| rank.0.elapsed()).max().unwrap_or_default();
    if length > Span::LONGEST {
        return Err(Error::new(
            "its times span more than 100 days",
            "record again: a file is damaged, or a clock jumped",
        ));
    }
    run.info.clock_uncertainty_s = Some(Clock::uncertainty(&clocks, length).seconds());
    let unended: Ranges = logs.iter().filter(|log| !log.ended).map(|log| log.rank.0.into()).collect();
    let notes = [
        (unended.count() > 0).then(|| format!(
            "The capture of ranks {} stops early: the job was killed or aborted, or their files could not be written. The run holds the calls before that.",
            unended.brief()
        )),
        (partial > 0).then(|| format!("{} that only some members captured {} left out.", counted(partial, "call"), if partial == 1 { "is" } else { "are" })),
        skipped.map(|list| format!("These calls cannot be replayed, and count as other MPI in the gaps: {list}.")),
        (overlaps > 0).then(|| format!("Threads overlapped calls {}. Each such call is taken to start when its rank's previous one ends.", counted(overlaps, "time"))),
        (in_place > 0).then(|| format!("MPI_IN_PLACE was used in {}. The bytes are right, but libraries have other schedules for it.", counted(in_place, "call"))),
    ];
    notes.into_iter().flatten().for_each(|note| run.note(note));
    Ok(())
}

/// The calls that cannot be replayed, as a list for a sentence.
fn skipped(logs: &[Log]) -> Option<String> {
    let mut by_name = BTreeMap::<_, (u64, usize)>::new();
    for (name, &count) in logs.iter().flat_map(|log| &log.skipped) {
        let (most, ranks) = by_name.entry(name).or_default();
        (*most, *ranks) = (count.max(*most), *ranks + 1);
    }
    let mut list = by_name.iter().map(|(name, &(most, ranks))| {
        format!("{name} (up to {} on each of {})", counted(most as usize, "call"), counted(ranks, "rank"))
    });
    Some(list.join(", ")).filter(|list| !list.is_empty())
}

/// The whole calls by their first enter, and how many are not whole.
fn join(logs: &[Log], comms: &Comms, clocks: &[Clock]) -> (Vec<Joined>, usize) {
    let mut seen = FxHashMap::<(usize, u64), Vec<(usize, usize)>>::default();
    for (rank, log) in logs.iter().enumerate() {
        log.rank_calls
            .iter()
            .enumerate()
            .for_each(|(at, part)| seen.entry(part.call).or_default().push((rank, at)));
    }
    let count = seen.len();
    let whole = seen.into_iter().filter_map(|((comm, _), rank_calls)| {
        let of = |rank: usize| {
            rank_calls.binary_search_by_key(&rank, |part| part.0).ok().map(|found| rank_calls[found].1)
        };
        let first_enter = rank_calls
            .iter()
            .map(|&(rank, at)| clocks[rank].common(logs[rank].rank_calls[at].enter))
            .min()?;
        Some(Joined {
            comm,
            rank_calls: comms.members[comm].iter().map(|rank| of(rank.index())).collect::<Option<_>>()?,
            first_enter,
        })
    });
    let calls = whole
        .sorted_by(|a, b| (a.first_enter, a.comm, &a.rank_calls).cmp(&(b.first_enter, b.comm, &b.rank_calls)))
        .collect_vec();
    let partial = count - calls.len();
    (calls, partial)
}

/// The earliest call that is next for all its members, again and again. Threads can leave no such call, and then
/// the earliest of all goes next.
fn order(calls: &[Joined], comms: &Comms, ranks: usize) -> Vec<usize> {
    let mut by_rank = vec![Vec::new(); ranks];
    for (index, call) in calls.iter().enumerate() {
        comms.members[call.comm]
            .iter()
            .zip(&call.rank_calls)
            .for_each(|(rank, &at)| by_rank[rank.index()].push((at, index)));
    }
    let (mut followers, mut blocked) = (vec![Vec::new(); calls.len()], vec![0usize; calls.len()]);
    for (before, after) in
        by_rank.into_iter().flat_map(|rank_calls| rank_calls.into_iter().sorted().tuple_windows())
    {
        if followers[before.1].last() != Some(&after.1) {
            followers[before.1].push(after.1);
            blocked[after.1] += 1;
        }
    }
    let mut ready: BinaryHeap<_> = blocked.iter().positions(|&count| count == 0).map(Reverse).collect();
    let (mut order, mut done, mut earliest) = (Vec::new(), vec![false; calls.len()], 0..calls.len());
    while let Some(next) = ready.pop().map(|next| next.0).or_else(|| earliest.find(|&call| !done[call])) {
        if std::mem::replace(&mut done[next], true) {
            continue;
        }
        order.push(next);
        for &follower in &followers[next] {
            blocked[follower] -= 1;
            ready.extend((blocked[follower] == 0).then_some(Reverse(follower)));
        }
    }
    order
}
