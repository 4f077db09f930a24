//! The text of `inspect`.

use alltoallsim_studies::overview::Overview;
use alltoallsim_studies::samples::Quantity;
use alltoallsim_traces::Origin;
use alltoallsim_traces::text::counted;

use crate::page::{Page, row, size, time};
use crate::times;

/// What a trace holds.
pub fn overview(overview: &Overview) -> String {
    let mut page = Page::default();
    let origin = if overview.origin == Origin::Predicted { "predicted" } else { "measured" };
    page.section(&format!(
        "A {origin} run of {} on {}, with {} that move {} ({} bytes).",
        counted(overview.ranks, "rank"),
        overview.hosts.map_or("unknown hosts".to_owned(), |hosts| counted(hosts, "host")),
        counted(overview.calls, "call"),
        size(overview.bytes),
        overview.bytes
    ));
    let timeline = if overview.timeline { "yes" } else { "no: times count from each call's first enter" };
    let facts = [
        ("format", Some(overview.format.to_owned())),
        ("timeline", Some(timeline.to_owned())),
        ("hosts", overview.host_list.clone()),
        ("MPI library", overview.mpi.clone()),
        ("algorithm", overview.algorithm.clone()),
        ("clocks aligned to", overview.clock_uncertainty_s.map(time)),
        ("makespan", overview.wall_s.map(time)),
        ("time in MPI", overview.mpi_percent.map(|percent| format!("{percent:.1}%"))),
    ];
    page.table("<<", facts.into_iter().filter_map(|(name, value)| Some(row![name, value?])));
    page.section("Calls");
    let groups = overview.call_groups.iter().map(|group| {
        row![
            group.op,
            group.members,
            group.communicators,
            group.calls,
            group.matrices,
            group.blocks,
            size(group.bytes)
        ]
    });
    let header = row!["", "members", "communicators", "calls", "matrices", "non-empty blocks", "sent"];
    page.table("<>>>>>>", std::iter::once(header).chain(groups));
    for quantity in Quantity::ALL {
        times::distributions(&mut page, quantity, &[(origin, &overview.times)]);
    }
    times::stragglers(&mut page, &[(origin, &overview.last_to_arrive)]);
    page.list("Notes", &overview.notes);
    page.finish()
}
