//! The library's view of a run.

use std::path::Path;
use std::time::Duration;

use alltoallsim_results::{Quantity, Samples};
use alltoallsim_studies::open::WrittenScenario;
use alltoallsim_traces::Outputs;
use alltoallsim_traces::formats::layout::Form;

use crate::Error;
use crate::commands::FLAGS;

/// A measured or a predicted run.
#[derive(Clone, Debug)]
pub struct Run(pub(crate) alltoallsim_traces::Run);

/// A quantity over all the members of all the all-to-all calls of a run, in seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Distribution {
    /// The mean.
    pub mean: f64,
    /// The least.
    pub min: f64,
    /// The median.
    pub p50: f64,
    /// The 90th percentile.
    pub p90: f64,
    /// The 99th percentile.
    pub p99: f64,
    /// The greatest.
    pub max: f64,
}

impl Run {
    /// Reads a trace in any supported format.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        WrittenScenario::default()
            .open(FLAGS)
            .and_then(|scenario| scenario.read_run(path.as_ref()))
            .map(Self)
            .map_err(Error)
    }

    /// Writes it in the run layout, but never over the trace that it came from.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<(), Error> {
        let destination = Outputs::new([&self.0.source]).run(folder.as_ref(), self.0.info.origin);
        destination.and_then(|destination| destination.write(&self.0, Form::Csv)).map_err(Error)
    }

    /// The number of world ranks.
    pub fn ranks(&self) -> usize {
        self.0.ranks()
    }

    /// The number of calls, over all communicators.
    pub fn calls(&self) -> usize {
        self.0.calls.len()
    }

    /// The host of a rank, if it is known.
    pub fn host(&self, rank: usize) -> Option<&str> {
        self.0.hosts.get(rank)?.as_deref()
    }

    /// The last exit, if the run has a timeline.
    pub fn makespan(&self) -> Option<Duration> {
        self.0.makespan().map(|span| Duration::from_secs_f64(span.seconds()))
    }

    /// Exit - enter, which includes waiting for late peers.
    pub fn execution(&self) -> Option<Distribution> {
        self.distribution(Quantity::Execution)
    }

    /// Enter - the call's first enter.
    pub fn lateness(&self) -> Option<Distribution> {
        self.distribution(Quantity::Lateness)
    }

    /// The call's last enter - enter.
    pub fn wait(&self) -> Option<Distribution> {
        self.distribution(Quantity::Wait)
    }

    fn distribution(&self, quantity: Quantity) -> Option<Distribution> {
        let d = Samples::of(quantity, &self.0)?.distribution();
        Some(Distribution { mean: d.mean, min: d.min, p50: d.p50, p90: d.p90, p99: d.p99, max: d.max })
    }
}
