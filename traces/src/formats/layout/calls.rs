//! Reads `calls.csv`.

use std::path::Path;

use rustc_hash::FxHashMap;

use crate::table::{Table, unguard};
use crate::text::counted;
use crate::{CallId, CommId, Error, Op, Rank, Result, RunBuilder, Span, Time, Timing, limits};

/// A call that has no matrix yet.
pub(super) struct DraftCall {
    pub id: CallId,
    pub op: Op,
    pub comm: CommId,
}

/// The calls in ascending order, and the times of their members in communicator order.
pub(super) struct Calls {
    pub calls: Vec<DraftCall>,
    pub timings: Vec<Timing>,
}

struct Entry {
    call: CallId,
    comm_rank: Option<u32>,
    rank: Rank,
    op: Op,
    label: u32,
    line: u64,
    timing: Timing,
}

pub(super) fn read(path: &Path, run: &mut RunBuilder) -> Result<Calls> {
    let (mut entries, labels) = read_entries(path, run)?;
    entries.sort_unstable_by_key(|entry| (entry.call, entry.comm_rank, entry.rank, entry.line));
    let calls = entries.chunk_by(|a, b| a.call == b.call).map(|members| draft(members, &labels, run));
    let calls = calls.collect::<Result<_>>().map_err(|error| error.in_file(path))?;
    if run.info.timeline {
        check_timeline(&entries, run).map_err(|error| error.in_file(path))?;
    }
    Ok(Calls { calls, timings: entries.into_iter().map(|entry| entry.timing).collect() })
}

fn read_entries(path: &Path, run: &mut RunBuilder) -> Result<(Vec<Entry>, Vec<String>)> {
    let columns = ["call", "op", "comm", "rank", "host", "enter_s", "exit_s"];
    let (mut table, [call, op, comm, rank, host, enter, exit]) = Table::open(path, columns)?;
    let comm_rank = table.optional("comm_rank")?;
    let [execution, gap, other_mpi] =
        ["execution_s", "gap_s", "other_mpi_s"].map(|name| table.optional(name));
    let (execution, gap, other_mpi) = (execution?, gap?, other_mpi?);
    let (mut entries, mut labels, mut label_ids) =
        (Vec::new(), Vec::new(), FxHashMap::<String, u32>::default());
    while table.advance()? {
        let mut entry = || {
            limits::RANK_CALLS.check(entries.len() as u64 + 1)?;
            let seconds = |field: Option<_>| field.map_or(Ok(None), |field| table.seconds(field));
            let enter = table.seconds(enter)?;
            let execution = match (enter, table.seconds(exit)?) {
                (Some(enter), Some(exit)) if exit < enter => {
                    return Err(Error::new(
                        "exit_s is before enter_s",
                        "check the two columns and their unit",
                    ));
                }
                (Some(enter), Some(exit)) => Some(exit - enter),
                _ => seconds(execution)?,
            };
            let enter = enter.map(|since| Time::START + since);
            let timing = Timing { enter, execution, gap: seconds(gap)?, other_mpi: seconds(other_mpi)? };
            let rank = run.rank(table.whole(rank)?)?;
            if !table.text(host).is_empty() {
                run.place(rank, unguard(table.text(host)))?;
            }
            let name = unguard(table.text(comm));
            let label = label_ids.get(name).copied().unwrap_or_else(|| {
                labels.push(name.to_owned());
                *label_ids.entry(name.to_owned()).or_insert(labels.len() as u32 - 1)
            });
            let comm_rank = comm_rank.filter(|&field| !table.text(field).is_empty());
            let comm_rank = comm_rank.map(|field| limits::RANKS.check(table.whole(field)?)).transpose()?;
            let (call, op) = (CallId(table.whole(call)?), table.text(op).parse()?);
            Ok(Entry {
                call,
                comm_rank: comm_rank.map(|at| at as u32),
                rank,
                op,
                label,
                line: table.line(),
                timing,
            })
        };
        let entry = entry().map_err(|error| table.locate(error))?;
        entries.try_reserve(1).map_err(|_| table.locate(Error::out_of_memory("split the run")))?;
        entries.push(entry);
    }
    Ok((entries, labels))
}

fn draft(members: &[Entry], labels: &[String], run: &mut RunBuilder) -> Result<DraftCall> {
    let first = &members[0];
    let ordered = members.iter().any(|entry| entry.comm_rank.is_some());
    for (member, entry) in members.iter().enumerate() {
        let same_label = labels[entry.label as usize].eq_ignore_ascii_case(&labels[first.label as usize]);
        let (cause, cure) = if entry.op != first.op || !same_label {
            (format!("has another op or comm on line {}", first.line), "give each call a number of its own")
        } else if member > 0 && members[member - 1].rank == entry.rank {
            (
                format!("already has rank {} on line {}", entry.rank, members[member - 1].line),
                "remove one row",
            )
        } else if ordered && entry.comm_rank != Some(member as u32) {
            (format!("has no comm_rank {member}"), "number the members of each call from 0, each once")
        } else {
            continue;
        };
        return Err(Error::new(format!("call {} {cause}", entry.call), cure).on_line(entry.line));
    }
    let comm = run.comm(&labels[first.label as usize], members.iter().map(|entry| entry.rank).collect());
    Ok(DraftCall { id: first.call, op: first.op, comm: comm.map_err(|error| error.on_line(first.line))? })
}

/// Checks that each rank's times ascend with its calls, and says which gaps cannot be had from them.
fn check_timeline(entries: &[Entry], run: &mut RunBuilder) -> Result<()> {
    if entries.iter().all(|entry| entry.timing.enter.is_none() && entry.timing.gap.is_none()) {
        run.info.timeline = false;
        return Ok(());
    }
    let mut previous: Vec<Option<&Entry>> = vec![None; run.ranks()];
    let (mut unknown, mut overlaps, mut worst) = (0, 0, Span::ZERO);
    for entry in entries {
        let before = previous[entry.rank.index()].replace(entry);
        if entry.timing.gap.is_some() {
            continue;
        }
        let Some(enter) = entry.timing.enter else {
            unknown += 1;
            continue;
        };
        let Some(before) = before else { continue };
        match (before.timing.enter, before.timing.execution) {
            (Some(earlier), _) if enter < earlier => {
                let (rank, call) = (entry.rank, entry.call);
                return Err(Error::new(
                    format!(
                        "rank {rank} enters call {call} before call {} (line {})",
                        before.call, before.line
                    ),
                    "number the calls in the order in which each rank makes them; if times count from each \
                     call's own start, put `timeline = false` in run.toml",
                )
                .on_line(entry.line));
            }
            (Some(earlier), Some(execution)) if enter < earlier + execution => {
                (overlaps, worst) = (overlaps + 1, worst.max(earlier + execution - enter));
            }
            (Some(_), Some(_)) => {}
            _ => unknown += 1,
        }
    }
    if unknown > 0 {
        run.note(format!("calls.csv lacks the times for {}, taken as zero.", counted(unknown, "gap")));
    }
    if overlaps > 0 {
        run.note(format!(
            "In {} of calls.csv a rank enters a call up to {worst} before it leaves the last. \
             Those gaps are taken as zero.",
            counted(overlaps, "row")
        ));
    }
    Ok(())
}
