//! `report`.

mod outputs;

use std::path::PathBuf;

use alltoallsim_report::{html, printable};
use alltoallsim_studies::diagnose::{Diagnosis, screen};
use alltoallsim_studies::overview::Overview;
use alltoallsim_studies::setup::Options;
use alltoallsim_traces::text::counted;
use alltoallsim_traces::{Origin, Ranges, Result, Run};
use serde_json::json;

use self::outputs::{Outputs, PlotFlags};
pub(super) use self::outputs::{PageFlags, wiring, write_timeline};
use super::console::Console;

/// Show runs, predictions and profiles as one HTML page
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  alltoallsim report monday tuesday --cluster cluster.toml --out report.html"
)]
pub struct Report {
    /// Measured runs, predicted runs and profiles, in any supported format
    #[arg(required = true)]
    runs: Vec<PathBuf>,
    /// The page to write
    #[arg(long, alias = "html", value_name = "FILE.html", required_unless_present_any = ["plots", "perfetto"])]
    out: Option<PathBuf>,
    #[command(flatten)]
    plots: PlotFlags,
    /// Write the runs as a timeline that Perfetto opens
    #[arg(long, value_name = "FILE.json")]
    perfetto: Option<PathBuf>,
    /// The cluster that the runs were on, to show the load on its links and switches
    #[arg(long, value_name = "FILE|PRESET")]
    cluster: Option<PathBuf>,
    /// Only these calls, as in 0-9 or 1,5,20-29
    #[arg(long, value_name = "LIST")]
    calls: Option<Ranges>,
}

impl Report {
    pub fn run(self, console: &Console) -> Result<()> {
        let options = Options { cluster: self.cluster, ..Options::default() };
        let outputs = Outputs::new(self.out.clone(), self.plots, &self.runs, &options)?;
        let timeline = self.perfetto.as_deref().map(|path| outputs.draft(path)).transpose()?;
        let read = |path: &PathBuf| {
            let run = options.read(path)?;
            self.calls.as_ref().map_or_else(|| Ok(run.clone()), |calls| run.select(calls))
        };
        let runs = self.runs.iter().map(read).collect::<Result<Vec<_>>>()?;
        let screened = screened(&runs)?;
        let page = html::report(&runs, screened.as_ref(), &wiring(&options)?)?;
        write_timeline(timeline, &runs)?;
        let plots = outputs.write_page(&page)?;
        let name = |path: &PathBuf| path.to_string_lossy().into_owned();
        let result = json!({
            "out": self.out.as_ref().map(name),
            "plots": plots.iter().map(name).collect::<Vec<_>>(),
            "perfetto": self.perfetto.as_ref().map(name),
            "headline": page.headline(),
            "runs": runs.iter().map(Overview::of).collect::<Vec<_>>(),
            "findings": screened.as_ref().map(|found| &found.findings),
            "undecided": screened.as_ref().map(|found| &found.undecided),
            "warnings": page.caveats().warnings,
            "assumptions": page.caveats().assumptions,
        });
        console.print(&result, &page.caveats().warnings, |_| {
            let plots = plots
                .first()
                .and_then(|file| file.parent())
                .map(|folder| format!("{} in {}", counted(plots.len() / 2, "plot"), folder.display()));
            let written: Vec<_> = self.out.iter().chain(&self.perfetto).map(name).chain(plots).collect();
            let warnings = page.caveats().warnings.iter().map(|warning| format!("Warning: {warning}\n"));
            printable(&format!(
                "{}{}.\nWrote {}\n",
                warnings.collect::<String>(),
                page.headline(),
                written.join(", ")
            ))
        })
    }
}

/// What the measured runs show of slow hosts and heavy ranks, if they are all of one workload. Runs of different
/// applications would put the differences of their ranks down to the hosts.
fn screened(runs: &[Run]) -> Result<Option<Diagnosis>> {
    let is_timed = |run: &&Run| run.info.origin == Origin::Measured && !run.times.enter.is_empty();
    let measured: Vec<Run> = runs.iter().filter(is_timed).cloned().collect();
    let workload = |run: &Run| (run.ranks(), run.calls.len(), run.bytes());
    let is_one =
        measured.first().is_some_and(|first| measured.iter().all(|run| workload(run) == workload(first)));
    is_one.then(|| screen(&measured)).transpose()
}
