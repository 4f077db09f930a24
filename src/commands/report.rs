//! `report`.

mod outputs;

use std::collections::BTreeMap;
use std::path::PathBuf;

use alltoallsim_report::{html, printable};
use alltoallsim_studies::diagnose::{Diagnosis, diagnose_profiles, screen};
use alltoallsim_studies::overview::{Headline, Overview};
use alltoallsim_studies::profile::{ProfileOverview, totals};
use alltoallsim_studies::setup::Options;
use alltoallsim_traces::formats::Input;
use alltoallsim_traces::text::counted;
use alltoallsim_traces::{Error, Origin, Profile, Ranges, Result, Run};
use serde_json::json;

use self::outputs::{Outputs, PlotFlags};
pub(super) use self::outputs::{PageFlags, wiring, write_timeline};
use super::console::Console;
use super::flags::UnitFlag;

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
        let options = Options {
            cluster: self.cluster,
            calls: self.calls,
            time_unit: self.unit.time_unit,
            ..Options::default()
        };
        let outputs = Outputs::new(self.out.clone(), self.plots, &self.runs, &options)?;
        let timeline = self.perfetto.as_deref().map(|path| outputs.draft(path)).transpose()?;
        let inputs = self.runs.iter().map(|path| options.open_selected(path)).collect::<Result<Vec<_>>>()?;
        let screened = screened(&inputs)?;
        let page = html::report(&inputs, screened.as_ref(), &wiring(&options)?)?;
        if let Some(draft) = timeline {
            let no_calls = |input: &Input| {
                Error::new("a profile has no timeline", "leave out --perfetto").in_file(input.source())
            };
            let runs = inputs.iter().map(|input| input.run().ok_or_else(|| no_calls(input)));
            write_timeline(draft, &runs.collect::<Result<Vec<_>>>()?)?;
        }
        let plots = outputs.write_page(&page)?;
        let name = |path: &PathBuf| path.to_string_lossy().into_owned();
        let result = json!({
            "out": self.out.as_ref().map(name),
            "plots": plots.iter().map(name).collect::<Vec<_>>(),
            "perfetto": self.perfetto.as_ref().map(name),
            "headline": page.headline(),
            "runs": inputs.iter().map(summary).collect::<Vec<_>>(),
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

/// What the measured runs or profiles show of slow hosts and heavy ranks, if they are all of one workload.
/// Runs of different applications would put the differences of their ranks down to the hosts.
fn screened(inputs: &[Input]) -> Result<Option<Diagnosis>> {
    fn is_one<T: PartialEq>(mut workloads: impl Iterator<Item = T>) -> bool {
        workloads.next().is_some_and(|first| workloads.all(|other| other == first))
    }
    let is_timed =
        |run: &&Run| run.info.origin == Origin::Measured && !run.info.estimate && !run.times.enter.is_empty();
    let runs: Vec<Run> = inputs.iter().filter_map(Input::run).filter(is_timed).cloned().collect();
    if is_one(runs.iter().map(|run| (run.ranks(), run.calls.len(), run.bytes()))) {
        return screen(&runs).map(Some);
    }
    let profiles: Vec<_> = inputs.iter().filter(|input| input.run().is_none()).map(totals).collect();
    let counts = |it: &Profile| {
        BTreeMap::from_iter(it.calls.iter().map(|(name, call)| (name.clone(), call.calls.total())))
    };
    let is_one = runs.is_empty() && is_one(profiles.iter().map(|profile| (profile.ranks, counts(profile))));
    // A profile without each rank's times and host cannot be tested, and the page then says so.
    Ok(is_one
        .then(|| diagnose_profiles(&profiles.iter().map(|profile| &**profile).collect::<Vec<_>>(), None).ok())
        .flatten())
}

fn summary(input: &Input) -> Headline {
    match input {
        Input::Run(run) => Headline::Run(Overview::of(run).into()),
        Input::Profile(profile) => Headline::Profile(ProfileOverview::of(profile).into()),
    }
}
