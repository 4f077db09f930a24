//! Replays `MPI_Alltoallv` traces on a model of a cluster, to predict execution time and late arrival.
//!
//! A [`Run`] is measured or predicted. A [`Scenario`] takes what the command line's flags take, and turns one
//! run into a [`Prediction`], which holds another.
//!
//! ```
//! use alltoallsim::{Run, Scenario};
//!
//! let measured = Run::open("examples/testbed/whatif/skewed/linear-block")?;
//! let prediction = Scenario::new()
//!     .with_cluster("examples/testbed/cluster.toml")
//!     .with_slow("node06:link=2")?
//!     .replay(&measured)?;
//! let [before, after] = [&measured, prediction.run()].map(|run| run.execution().map(|times| times.mean));
//! assert!(after > before);
//! # Ok::<(), alltoallsim::Error>(())
//! ```

mod commands;
mod run;
mod scenario;
mod schedule;

pub use run::{Distribution, Run};
pub use scenario::{Prediction, Scenario};
pub use schedule::{Call, Schedule, Steps, check, register};

/// Runs the `alltoallsim` program on this process's arguments, with the algorithms that were [`register`]ed.
pub fn run_command_line() -> std::process::ExitCode {
    commands::main()
}

/// Bad input. Its text names the file, the line, the cause and the cure, where each is known.
#[derive(Clone, Debug)]
pub struct Error(alltoallsim_traces::Error);

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&commands::FLAGS.word(&self.0))
    }
}

impl std::error::Error for Error {}
