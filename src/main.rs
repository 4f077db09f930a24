//! The `alltoallsim` program.

mod commands;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    commands::Cli::parse().run().unwrap_or_else(|error| {
        commands::console::complain("error", &error.to_string());
        ExitCode::FAILURE
    })
}
