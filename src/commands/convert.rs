//! `convert`.

use std::path::PathBuf;

use alltoallsim_traces::Result;
use alltoallsim_traces::formats::layout::Destination;
use alltoallsim_traces::text::counted;
use serde_json::json;

use super::console::{Console, complain};
use super::flags::JobFlags;
use super::inspect::Trace;

/// Write a trace in the run layout: calls.csv, messages.csv and run.toml
///
/// A profile becomes the workload that `replay` would estimate from it.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  alltoallsim convert profiler-folder --out my-run")]
pub struct Convert {
    #[command(flatten)]
    trace: Trace,
    /// The folder to write
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    job: JobFlags,
}

impl Convert {
    pub fn run(self, console: &Console) -> Result<()> {
        let options = self.trace.options(self.job.into_options());
        let whole = options.read(&self.trace.run)?;
        let run = options.calls.as_ref().map(|calls| whole.select(calls)).transpose()?.unwrap_or(whole);
        Destination::new(&self.out, run.info.origin, [self.trace.run.as_path()])?.write(&run)?;
        run.info.notes.iter().for_each(|note| complain("note", note));
        let result =
            json!({ "out": self.out.to_string_lossy(), "ranks": run.ranks(), "calls": run.calls.len() });
        console.print(&result, &[], |_| {
            format!(
                "Wrote {} of {}{} to {}\n",
                counted(run.calls.len(), "call"),
                counted(run.ranks(), "rank"),
                if run.info.estimate { ", as estimated from the profile," } else { "" },
                self.out.display()
            )
        })
    }
}
