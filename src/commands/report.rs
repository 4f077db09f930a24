//! `report`.

use alltoallsim_traces::{Error, Result};

use super::console::Console;

/// Show runs, predictions and profiles as one HTML page
#[derive(clap::Args)]
#[command(hide = true)]
pub struct Report {}

impl Report {
    pub fn run(self, _: &Console) -> Result<()> {
        Err(Error::new("`report` is not built yet", "use `inspect`"))
    }
}
