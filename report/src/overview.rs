//! The text of `inspect`.

use alltoallsim_results::Quantity;
use alltoallsim_results::inspection::Inspection;
use alltoallsim_results::overview::{Headline, Overview, ProfileOverview};
use alltoallsim_traces::number::rounded;
use alltoallsim_traces::{Origin, Wording, counted};

use crate::page::{Page, row, size, time};
use crate::{analysis, times};

/// What a trace or a profile holds.
pub fn overview(inspection: &Inspection, wording: Wording) -> String {
    let (mut page, analysis) = (Page::default(), &inspection.analysis);
    page.warnings(&analysis.warnings);
    let notes = match &inspection.headline {
        Headline::Run(overview) => run(&mut page, overview),
        Headline::Profile(overview) => profile(&mut page, overview),
    };
    analysis::excerpts(&mut page, analysis, wording);
    page.list("Notes", &[notes, &wording.each(&analysis.efficiency_notes)].concat());
    page.finish()
}

/// Lays out the summary of a profile, and gives its notes.
fn profile<'a>(page: &mut Page, overview: &'a ProfileOverview) -> &'a [String] {
    page.section(&format!(
        "A profile of {} on {}.",
        overview.ranks.map_or("an unknown number of ranks".to_owned(), |ranks| counted(ranks, "rank")),
        overview.hosts.map_or("unknown hosts".to_owned(), |hosts| counted(hosts, "host")),
    ));
    let facts = [
        ("format", Some(overview.format.to_owned())),
        ("wall time", overview.wall_s.map(|seconds| format!("{} s", rounded(seconds, 6)))),
        ("time in MPI", overview.mpi_percent.map(|percent| format!("{}%", rounded(percent, 5)))),
        ("hosts", overview.host_list.clone()),
    ];
    let facts = facts.into_iter().filter_map(|(name, value)| Some(row![name, value?]));
    page.table("<<", facts.chain(overview.job.iter().map(|(name, value)| row![name, value])));
    &overview.notes
}

/// The same for a run.
fn run<'a>(page: &mut Page, overview: &'a Overview) -> &'a [String] {
    let (article, origin) = match overview.origin {
        Origin::Predicted => ("A", "predicted"),
        Origin::Measured if overview.estimate => ("An", "estimated"),
        Origin::Measured => ("A", "measured"),
    };
    page.section(&format!(
        "{article} {origin} run of {} on {}, with {} that move {} ({} bytes).",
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
    page.headed_table("<>>>>>>", header, groups);
    for quantity in Quantity::ALL {
        times::distributions(page, quantity, &[(origin, &overview.times)]);
    }
    times::stragglers(page, &[(origin, &overview.last_to_arrive)]);
    &overview.notes
}
