//! `completions` and `man`, both made from the definition of the flags.

use std::path::PathBuf;

use alltoallsim_report::printable;
use alltoallsim_traces::{Outputs, Result};
use clap::CommandFactory;
use serde_json::json;

use super::Cli;
use super::console::Console;

/// Print the script that completes commands and flags in a shell
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  alltoallsim completions bash > ~/.local/share/bash-completion/completions/alltoallsim"
)]
pub struct Completions {
    /// The shell
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self, console: &Console) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "alltoallsim", &mut script);
        let script = String::from_utf8_lossy(&script);
        console.print(&json!({ "script": script }), &[], |_| script.to_string())
    }
}

/// Write a man page for each command
#[derive(clap::Args)]
#[command(after_help = "Example:\n  alltoallsim man ~/.local/share/man/man1")]
pub struct Man {
    /// The folder to write them in
    folder: PathBuf,
}

impl Man {
    pub fn run(self, console: &Console) -> Result<()> {
        let mut program = Cli::command().disable_help_subcommand(true);
        program.build();
        let pages: Vec<_> =
            program.get_subcommands().chain([&program]).cloned().map(clap_mangen::Man::new).collect();
        for page in &pages {
            Outputs::without_inputs()
                .file(&self.folder.join(page.get_filename()))?
                .fill(|out| page.render(out))?
                .publish()?;
        }
        let result = json!({ "out": self.folder.to_string_lossy(), "pages": pages.len() });
        console.print(&result, &[], |_| {
            printable(&format!("Wrote {} pages to {}\n", pages.len(), self.folder.display()))
        })
    }
}
