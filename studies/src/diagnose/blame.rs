//! Who made whom wait, and the critical path, from a run's own times.

use alltoallsim_results::diagnosis::{Blame, Charge, Step};
use alltoallsim_traces::{Run, Span, Time};
use itertools::Itertools;

use super::series::median;

/// A call keeps only so many causes of its lateness, the largest.
const CAUSES: usize = 8;

/// The last to enter a call.
struct LastArrival {
    /// The ranks that made it late, with their shares.
    causes: Vec<(usize, f64)>,
    row: usize,
    /// Its previous call, and its row there.
    previous: Option<(usize, usize)>,
}

/// A call's waits are charged to its last arrival. The part of its lateness that it brought from waiting in an
/// earlier call, of other members, goes on to whoever caused that.
pub(super) fn of(run: &Run) -> Blame {
    let gaps = run.gaps();
    let mut charged = vec![0.0; run.ranks()];
    let mut calls: Vec<LastArrival> = Vec::new();
    let mut previous: Vec<Option<(usize, usize)>> = vec![None; run.ranks()];
    for (at, call) in run.calls.iter().enumerate() {
        let enter = |row| run.times.entered(row).unwrap_or(Time::START);
        let (row, rank) = call
            .rows()
            .zip(run.members(call))
            .max_by_key(|&(row, _)| enter(row))
            .map_or((0, 0), |(row, rank)| (row, rank.index()));
        let waits: f64 = call.rows().map(|other| (enter(row) - enter(other)).seconds()).sum();
        let mut causes = vec![(rank, 1.0)];
        if let Some((gaps, (before, own_row))) =
            gaps.as_ref().zip(previous[rank]).filter(|(_, earlier)| run.calls[earlier.0].comm != call.comm)
        {
            let lateness = waits / (call.size() - 1).max(1) as f64;
            let own = gaps[row].total().seconds()
                - median(
                    call.rows().filter(|&other| other != row).map(|other| gaps[other].total().seconds()),
                );
            let waited = (enter(calls[before].row) - enter(own_row)).seconds();
            let passed_on =
                if lateness > 0.0 { ((lateness - own).min(waited) / lateness).clamp(0.0, 1.0) } else { 0.0 };
            let inherited = calls[before].causes.iter().map(|&(cause, share)| (cause, share * passed_on));
            let merged = inherited.chain([(rank, 1.0 - passed_on)]).into_grouping_map().sum().into_iter();
            causes = merged.sorted_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0))).take(CAUSES).collect();
        }
        let kept: f64 = causes.iter().map(|cause| cause.1).sum();
        if run.times.arrivals(call).is_some() {
            causes.iter().for_each(|&(cause, share)| charged[cause] += waits * share / kept);
        }
        calls.push(LastArrival { causes, row, previous: previous[rank] });
        call.rows().zip(run.members(call)).for_each(|(row, rank)| previous[rank.index()] = Some((at, row)));
    }
    let mut critical_path = Vec::new();
    let mut next = previous
        .iter()
        .flatten()
        .copied()
        .max_by_key(|&(_, row)| run.times.exit(row))
        .filter(|_| run.makespan().is_some());
    while let Some(((at, exit_row), gaps)) = next.zip(gaps.as_ref()) {
        let (call, LastArrival { row, previous: before, .. }) = (&run.calls[at], &calls[at]);
        let in_call = run
            .times
            .exit(exit_row)
            .zip(run.times.entered(*row))
            .map_or(Span::ZERO, |(exit, enter)| exit - enter);
        let rank = run.members(call)[row - call.rows().start].0;
        critical_path.push(Step {
            call: call.id.0,
            rank,
            gap_s: gaps[*row].total().seconds(),
            call_s: in_call.seconds(),
        });
        next = *before;
    }
    critical_path.reverse();
    let ranked = |charges: Vec<(String, f64)>| {
        let charges = charges
            .into_iter()
            .filter(|charge| charge.1 > 0.0)
            .sorted_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        charges.map(|(subject, seconds)| Charge { subject, seconds }).collect()
    };
    let on_hosts = run
        .hosts
        .iter()
        .zip(&charged)
        .filter_map(|(host, &seconds)| Some((host.as_ref()?.to_string(), seconds)));
    Blame {
        run: run.source.display().to_string(),
        total_s: charged.iter().sum(),
        ranks: ranked(
            charged.iter().enumerate().map(|(rank, &seconds)| (rank.to_string(), seconds)).collect(),
        ),
        hosts: ranked(on_hosts.into_grouping_map().sum().into_iter().collect()),
        critical_path,
    }
}
