//! collective_profiler's folders: counts, two kinds of timing and locations, each from a run of its own.

mod backtraces;
mod counts;
mod files;
mod header;
mod locations;
mod order;
mod timings;

use std::collections::BTreeSet;
use std::path::PathBuf;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::source::{ReadOptions, Source};
use crate::text::counted;
use crate::{
    CallDetail, CallId, CommId, Detail, Ranges, Rank, Result, RunBuilder, Span, Time, Timing, limits,
};
use files::{Files, Kind};
use header::Key;
use locations::Locations;
use timings::Timings;

pub(super) fn recognises(source: &Source) -> bool {
    source.names.iter().any(|name| files::is_known(name))
}

pub(super) fn files_read(source: &Source) -> Vec<PathBuf> {
    source.beside(files::is_known)
}

pub(super) fn read(source: &Source, _: &ReadOptions, run: &mut RunBuilder) -> Result<()> {
    run.info.timeline = false;
    let mut files = Files::list(&Source::folder(&source.folder)?, run)?;
    let counts = counts::read_all(&files, run)?;
    files.keep_collective(counts.op, run);
    let rows = counts.calls.iter().map(|(_, matrix)| run.matrices.size(*matrix) as u64).sum();
    limits::RANK_CALLS.check(rows)?;

    run.reserve_ranks(files.world_size()?.unwrap_or(0))?;
    let locations = Locations::read_all(&files, run)?;
    let execution = Timings::read_all(&files, Kind::Execution, run)?;
    let waits = Timings::read_all(&files, Kind::LateArrival, run)?;
    let comms = find_comms(&counts, &locations, [&execution, &waits], run)?;

    let keys: Vec<Key> = counts.calls.iter().map(|call| call.0).collect();
    let one_lead = keys.iter().map(|key| key.lead).all_equal();
    let order = if one_lead { (0..keys.len()).collect() } else { order::across_leads(&keys, &comms, run) };
    let (sites, site_of) = backtraces::read_all(&files, run);
    let mut detail = Detail { sites, ..Detail::default() };
    for (position, index) in order.into_iter().enumerate() {
        let (key, matrix) = counts.calls[index];
        let id = CallId(if one_lead { key.number } else { position as u64 });
        let call = run.call(id, counts.op, comms[index], Some(matrix))?;
        let [send_type, receive_type] = counts.datatypes[index];
        detail.calls.push(CallDetail { id, send_type, receive_type, site: site_of.get(&key).copied() });
        let (execution, waits) = (execution.of(key, call.size())?, waits.of(key, call.size())?);
        // The longest wait marks the first to arrive. What all members share is the cost of the barrier.
        let longest = waits.and_then(|waits| waits.iter().copied().max()).unwrap_or(Span::ZERO);
        let timing = |member: usize| Timing {
            enter: waits.map(|waits| Time::START + (longest - waits[member])),
            execution: execution.map(|times| times[member]),
            ..Timing::default()
        };
        run.time(&call, (0..call.size()).map(timing));
    }
    run.info.detail = detail.into();
    if !one_lead {
        run.note(
            "Several ranks lead calls, so the calls are renumbered in an order inferred from their members.",
        );
    }
    let keys: Vec<_> = counts.calls.iter().map(|&(key, id)| (key, run.matrices.size(id))).collect();
    execution.note_coverage(&keys, "execution times", "They have no measured time.", run);
    waits.note_coverage(&keys, "late-arrival times", "Their ranks are taken to arrive together.", run);
    Ok(())
}

/// The communicator of each call: from the locations where they name it, else a stated guess.
fn find_comms(
    counts: &counts::Counts,
    locations: &Locations,
    timings: [&Timings; 2],
    run: &mut RunBuilder,
) -> Result<Vec<CommId>> {
    let largest = counts.calls.iter().map(|(key, id)| run.matrices.size(*id).max(key.lead.index() + 1)).max();
    let world_is_known = run.ranks() >= largest.unwrap_or(0);
    let mut guesses: BTreeSet<(Rank, usize)> = BTreeSet::new();
    let mut found: FxHashMap<(Rank, usize, Option<u64>), CommId> = FxHashMap::default();
    let mut comms = Vec::with_capacity(counts.calls.len());
    for &(key, matrix) in &counts.calls {
        let size = run.matrices.size(matrix);
        let number =
            locations.comm_of(key).or_else(|| timings.iter().find_map(|timings| timings.comm_of(key)));
        if let Some(&comm) = found.get(&(key.lead, size, number)) {
            comms.push(comm);
            continue;
        }
        let members = match locations.members(key.lead, number, size)? {
            Some(members) => members.to_vec(),
            None => {
                if !world_is_known {
                    run.reserve_ranks((key.lead.index() + size) as u64)?;
                }
                guesses.insert((key.lead, size));
                (0..size).map(|member| Rank::at((key.lead.index() + member) % run.ranks())).collect()
            }
        };
        let label = match number {
            Some(number) => format!("lead{}-comm{number}", key.lead),
            None => format!("lead{}-size{size}", key.lead),
        };
        let comm = run.comm(&label, members)?;
        found.insert((key.lead, size, number), comm);
        comms.push(comm);
    }
    if !guesses.is_empty() {
        let ranks = run.ranks();
        let members = |&(lead, size): &(Rank, usize)| {
            (0..size).map(|member| ((lead.index() + member) % ranks) as u64).collect::<Ranges>().brief()
        };
        let shown = guesses.iter().take(6).map(members).join("; ");
        let more = if guesses.len() > 6 { "; ..." } else { "" };
        run.note(format!(
            "No locations file gives the members of {}. They are assumed to be consecutive world ranks from the \
             lead: {shown}{more}.",
            counted(guesses.len(), "communicator")
        ));
    }
    Ok(comms)
}
