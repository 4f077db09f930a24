//! Distributions side by side, and who arrives last.

use alltoallsim_results::{Quantity, Samples, Straggler, Stragglers, Summary};
use alltoallsim_traces::hostlist;
use itertools::Itertools;

use crate::page::{Page, capital, row, time};

const BINS: usize = 24;
const BARS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// A quantity's definition, and its quantiles and histogram in each of the runs that has it.
pub(crate) fn distributions(page: &mut Page, quantity: Quantity, runs: &[(&str, &Summary)]) {
    let runs = runs.iter().filter_map(|(name, summary)| Some((name, summary.get(quantity)?))).collect_vec();
    let ends = runs.iter().flat_map(|run| [run.1.quantile(0.0), run.1.quantile(0.99)]);
    let Some((low, high)) = ends.minmax().into_option() else { return };
    let term = quantity.term();
    page.section(&format!("{} = {}", capital(term.name), term.definition));
    let axis = format!("{:<2$}{:>2$}", time(low), time(high), BINS / 2 + 1);
    let rows = runs.iter().map(|(name, samples)| {
        let d = samples.distribution();
        let figures = [d.mean, d.min, d.p50, d.p90, d.p99, d.max].map(time);
        row![name].into_iter().chain(figures).chain([bars(samples, low, high)]).collect()
    });
    page.headed_table("<>>>>>><", row!["", "mean", "min", "p50", "p90", "p99", "max", axis], rows);
}

fn bars(samples: &Samples, low: f64, high: f64) -> String {
    let counts = samples.histogram(low, high, BINS);
    let tallest = counts.iter().copied().max().unwrap_or(1);
    format!("|{}|", counts.iter().map(|count| BARS[(count * 8).div_ceil(tallest)]).collect::<String>())
}

/// The latest ranks and hosts of each run that has any.
pub(crate) fn stragglers(page: &mut Page, runs: &[(&str, &Stragglers)]) {
    let describe = |late: &Straggler| match &late.host {
        Some(host) => format!("{} on {} ({})", late.subject, hostlist::short(host), time(late.lateness_s)),
        None => format!("{} ({})", hostlist::short(&late.subject), time(late.lateness_s)),
    };
    let hosts = runs.iter().map(|(name, late)| ("hosts", name, &late.hosts));
    let lists = hosts
        .chain(runs.iter().map(|(name, late)| ("ranks", name, &late.ranks)))
        .filter(|list| !list.2.is_empty());
    let rows = lists
        .map(|(kind, name, late)| {
            row![format!("{kind}, {name}"), late.iter().take(3).map(describe).join(", ")]
        })
        .collect_vec();
    if !rows.is_empty() {
        page.section("Last to arrive, by mean lateness");
        page.table("<<", rows);
    }
}
