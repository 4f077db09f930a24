//! `compare`.

use std::path::{Path, PathBuf};

use alltoallsim_studies::compare::compare;
use alltoallsim_studies::setup::Options;
use alltoallsim_traces::{Ranges, Result};

use super::console::Console;

/// Show how one run differs from another
#[derive(clap::Args)]
#[command(after_help = "Example:\n  alltoallsim compare predicted-run measured-run")]
pub struct Compare {
    /// The run to judge, such as a prediction
    first: PathBuf,
    /// The run that errors are relative to, such as a measurement
    second: PathBuf,
    /// Only these calls, as in 0-9 or 1,5,20-29
    #[arg(long, value_name = "LIST")]
    calls: Option<Ranges>,
}

impl Compare {
    pub fn run(self, console: &Console) -> Result<()> {
        let read = |path: &Path| {
            let run = Options::default().read(path)?;
            self.calls.as_ref().map_or_else(|| Ok(run.clone()), |calls| run.select(calls))
        };
        let comparison = compare(&read(&self.first)?, &read(&self.second)?)?;
        let names = [&self.first, &self.second].map(|path| path.to_string_lossy());
        console.print(&comparison, &comparison.notes, |result| {
            alltoallsim_report::comparison(result, [&names[0], &names[1]])
        })
    }
}
