//! The library's view of a scenario and of its prediction.

use std::path::PathBuf;
use std::time::Duration;

use alltoallsim_results::caveats::Caveats;
use alltoallsim_studies::replay;
use alltoallsim_studies::setup::{Options, Setup};
use alltoallsim_traces::Span;

use crate::{Error, Run};

/// What to change in a replay. Each method stands for the command line's flag of the same name.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Scenario(Options);

impl Scenario {
    /// The traced scenario, on the default preset.
    pub fn new() -> Self {
        Self::default()
    }

    /// A cluster file, a SimGrid platform or a preset's name.
    pub fn with_cluster(self, cluster: impl Into<PathBuf>) -> Self {
        Self(Options { cluster: Some(cluster.into()), ..self.0 })
    }

    /// A file with a host per rank, another run, or `block`, `cyclic` or `random`.
    pub fn with_placement(self, placement: impl Into<PathBuf>) -> Self {
        Self(Options { placement: Some(placement.into()), ..self.0 })
    }

    /// The alltoallv algorithm, such as `linear` or `pairwise`.
    pub fn with_algorithm(self, name: impl Into<String>) -> Self {
        Self(Options { algorithm: Some(name.into()), ..self.0 })
    }

    /// Adds a fault, such as `node03:compute=2`.
    pub fn with_slow(mut self, fault: &str) -> Result<Self, Error> {
        self.0.slow.push(fault.parse().map_err(Error)?);
        Ok(self)
    }

    /// The time between calls, for a trace with no timeline.
    pub fn with_compute(self, gap: Duration) -> Self {
        Self(Options { compute: Some(Span::from_seconds(gap.as_secs_f64())), ..self.0 })
    }

    /// Noise on the gaps, such as `normal:3%`.
    pub fn with_noise(self, noise: impl Into<String>) -> Self {
        Self(Options { noise: Some(noise.into()), ..self.0 })
    }

    /// The seed of the noise and of a random placement.
    pub fn with_seed(self, seed: u64) -> Self {
        Self(Options { seed: Some(seed), ..self.0 })
    }

    /// Predicts `run` in this scenario.
    pub fn replay(&self, run: &Run) -> Result<Prediction, Error> {
        let found =
            Setup::new(&run.0, &self.0).and_then(|setup| replay::predict(setup, &())).map_err(Error)?;
        Ok(Prediction { run: Run(found.run), caveats: found.caveats })
    }
}

/// A predicted run, with what it rests on.
#[derive(Clone, Debug)]
pub struct Prediction {
    run: Run,
    caveats: Caveats,
}

impl Prediction {
    /// The predicted run.
    pub fn run(&self) -> &Run {
        &self.run
    }

    /// What may make it wrong, as sentences, the gravest first.
    pub fn warnings(&self) -> &[String] {
        &self.caveats.warnings
    }

    /// What it took for granted, as sentences.
    pub fn assumptions(&self) -> &[String] {
        &self.caveats.assumptions
    }
}
