//! `inspect`.

use std::path::PathBuf;

use alltoallsim_studies::overview::Overview;
use alltoallsim_studies::setup::Options;
use alltoallsim_traces::{Ranges, Result, Run};

use super::console::Console;

/// A trace, or some of its calls.
#[derive(clap::Args)]
pub struct Trace {
    /// A trace in any supported format
    pub run: PathBuf,
    /// Only these calls, as in 0-9 or 1,5,20-29
    #[arg(long, value_name = "LIST")]
    calls: Option<Ranges>,
    /// The SimGrid platform, for a SimGrid trace that gives compute in flops
    #[arg(long, value_name = "FILE")]
    cluster: Option<PathBuf>,
}

impl Trace {
    pub fn read(&self) -> Result<Run> {
        let run = Options { cluster: self.cluster.clone(), ..Options::default() }.read(&self.run)?;
        match &self.calls {
            Some(calls) => run.select(calls),
            None => Ok(run),
        }
    }
}

/// Show what is in a trace
#[derive(clap::Args)]
#[command(after_help = "Example:\n  alltoallsim inspect my-run --calls 0-9")]
pub struct Inspect {
    #[command(flatten)]
    trace: Trace,
}

impl Inspect {
    pub fn run(self, console: &Console) -> Result<()> {
        let overview = Overview::of(&self.trace.read()?);
        console.print(&overview, &overview.notes, alltoallsim_report::overview)
    }
}
