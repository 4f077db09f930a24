//! The text of `compare`.

use alltoallsim_results::comparison::Comparison;
use alltoallsim_results::samples::{Quantity, relative};
use alltoallsim_traces::Wording;

use crate::page::{Page, percent, row, time};
use crate::times;

pub(crate) const DISTANCES: &str = "Wasserstein is the area between the two cumulative distributions, also as a share of \
    the second's mean. KS (Kolmogorov-Smirnov) is the greatest height between them, from 0 to 1.";

/// How the first of two runs differs from the second.
pub fn comparison(comparison: &Comparison, names: [&str; 2], wording: Wording) -> String {
    let mut page = Page::default();
    page.section(&format!("The first run, {}, relative to the second, {}", names[0], names[1]));
    let differences = [comparison.execution, comparison.lateness, comparison.wait];
    let rows = Quantity::ALL.into_iter().zip(differences).filter_map(|(quantity, difference)| {
        let (name, d) = (quantity.term().name, difference?);
        let [mean, p50, p90, p99] = [d.mean_error, d.p50_error, d.p90_error, d.p99_error].map(percent);
        let share = d.wasserstein.map_or(String::new(), |share| format!(" ({:.1}%)", 100.0 * share));
        let note =
            if comparison.inputs.iter().any(|input| input == name) { "an input, not predicted" } else { "" };
        Some(row![
            name,
            mean,
            p50,
            p90,
            p99,
            time(d.wasserstein_s) + &share,
            format!("{:.3}", d.kolmogorov_smirnov),
            note
        ])
    });
    let makespan = comparison.makespan_error.map(|error| row!["makespan", percent(Some(error))]);
    let header = row!["", "mean", "p50", "p90", "p99", "Wasserstein", "KS", ""];
    page.table("<>>>>>><", std::iter::once(header).chain(rows).chain(makespan));
    page.line(DISTANCES);
    for quantity in Quantity::ALL {
        times::distributions(
            &mut page,
            quantity,
            &[("first", &comparison.first), ("second", &comparison.second)],
        );
    }
    let kinds = [("call", &comparison.calls), ("rank", &comparison.ranks), ("host", &comparison.hosts)];
    if kinds.iter().any(|kind| !kind.1.is_empty()) {
        page.section("What differs most, by mean execution time");
        let rows = kinds.iter().flat_map(|(kind, outliers)| {
            outliers.iter().take(3).map(move |o| {
                row![
                    format!("{kind} {}", o.subject),
                    time(o.first_s),
                    time(o.second_s),
                    percent(relative(o.first_s, o.second_s))
                ]
            })
        });
        page.table("<>>>", std::iter::once(row!["", "first", "second", ""]).chain(rows));
    }
    page.list("Notes", &wording.each(&comparison.notes));
    page.finish()
}
