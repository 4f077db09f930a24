//! `report`.

mod page;

use std::path::PathBuf;

use alltoallsim_report::{html, printable};
use alltoallsim_results::overview::Headline;
use alltoallsim_studies::report::report;
use alltoallsim_traces::{Error, Input, Ranges, Result, counted};
use serde_json::json;

use self::page::{PageFiles, PlotFlags};
pub(super) use self::page::{PageFlags, write_timeline};
use super::console::Console;
use super::flags::{self, UnitFlag};
use super::wording::FLAGS;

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
    #[command(flatten)]
    unit: UnitFlag,
}

impl Report {
    pub fn run(self, console: &Console) -> Result<()> {
        let written = self.unit.for_reading(self.cluster, self.calls);
        let mut outputs = flags::outputs(&self.runs, &written);
        let timeline = self.perfetto.as_deref().map(|path| outputs.file(path)).transpose()?;
        let files = PageFiles::new(self.out.as_deref(), self.plots, outputs)?;
        let scenario = written.open(FLAGS)?;
        let inputs = self.runs.iter().map(|path| scenario.read_selected(path)).collect::<Result<Vec<_>>>()?;
        let report = report(&inputs, scenario.request.cluster.as_ref())?;
        let page = html::report(&report, &inputs, FLAGS)?;
        if let Some(draft) = timeline {
            let no_calls = |input: &Input| {
                Error::new("a profile has no timeline", "leave out --perfetto").in_file(input.source())
            };
            let runs = inputs.iter().map(|input| input.run().ok_or_else(|| no_calls(input)));
            write_timeline(draft, &runs.collect::<Result<Vec<_>>>()?)?;
        }
        let plots = files.write_page(&page)?;
        let name = |path: &PathBuf| path.to_string_lossy().into_owned();
        let result = json!({
            "out": self.out.as_ref().map(name),
            "plots": plots.iter().map(name).collect::<Vec<_>>(),
            "perfetto": self.perfetto.as_ref().map(name),
            "headline": page.headline(),
            "runs": inputs.iter().map(Headline::of).collect::<Vec<_>>(),
            "findings": report.screened.as_ref().map(|found| &found.findings),
            "undecided": report.screened.as_ref().map(|found| &found.undecided),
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
