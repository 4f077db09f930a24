//! `calibrate`.

use std::path::PathBuf;

use alltoallsim_models::cluster::Sharing;
use alltoallsim_studies::calibrate::{Benchmark, Hosts, calibrate, cluster_file};
use alltoallsim_traces::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::console::Console;
use super::flags::{self, ScenarioFlags};

/// Fit a cluster file to measured runs or benchmark output
///
/// The scenario flags say how the runs were taken: the cluster to start from, their algorithm, any known fault.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  alltoallsim calibrate my-run --benchmark osu_latency.txt:hosts=2 --out cluster.toml"
)]
pub struct Calibrate {
    /// Measured runs in any supported format
    #[arg(required_unless_present = "benchmark")]
    runs: Vec<PathBuf>,
    /// OSU or IMB output. Add what it omits, as in FILE:ranks=64:hosts=2:algorithm=linear (repeatable)
    #[arg(long, value_name = "FILE")]
    benchmark: Vec<Benchmark>,
    /// The ranks of each benchmark that does not say
    #[arg(long, value_name = "N", requires = "benchmark")]
    ranks: Option<usize>,
    /// The hosts of each benchmark that does not say: a number, or a host list
    #[arg(long, value_name = "N|LIST", requires = "benchmark")]
    hosts: Option<Hosts>,
    /// How links are shared [default: the cluster file's, else the better fit]
    #[arg(long, value_parser = PossibleValuesParser::new(["fair", "fifo"]).map(|name| if name == "fifo" { Sharing::Fifo } else { Sharing::Fair }))]
    sharing: Option<Sharing>,
    /// The cluster file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    scenario: ScenarioFlags,
}

impl Calibrate {
    pub fn run(self, console: &Console) -> Result<()> {
        let options = self.scenario.into_options()?;
        let complete = |given: Benchmark| Benchmark {
            ranks: given.ranks.or(self.ranks),
            hosts: given.hosts.or(self.hosts.clone()),
            ..given
        };
        let benchmarks: Vec<Benchmark> = self.benchmark.into_iter().map(complete).collect();
        let inputs = self.runs.iter().chain(benchmarks.iter().map(|benchmark| &benchmark.path));
        let draft = flags::outputs(inputs, &options).file(&self.out)?;
        let runs = self.runs.iter().map(|path| options.read(path)).collect::<Result<Vec<_>>>()?;
        let calibration = calibrate(&runs, &benchmarks, self.sharing, &options, console)?;
        let text = cluster_file(&calibration)?;
        draft.fill(|out| out.write_all(text.as_bytes()))?.publish()?;
        console.print(&calibration, &calibration.caveats.warnings, |result| {
            alltoallsim_report::calibration(result, &self.out.to_string_lossy())
        })
    }
}
