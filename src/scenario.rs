//! The library's view of a scenario and of its prediction.

use std::path::PathBuf;
use std::time::Duration;

use alltoallsim_results::Caveats;
use alltoallsim_studies::open::WrittenScenario;
use alltoallsim_studies::replay::replay;
use alltoallsim_studies::setup::GapRequest;
use alltoallsim_traces::Span;

use crate::commands::FLAGS;
use crate::{Error, Run};

/// What to change in a replay. Each method stands for the command line's flag of the same name.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Scenario(WrittenScenario);

impl Scenario {
    /// The traced scenario, on the default preset.
    pub fn new() -> Self {
        Self::default()
    }

    /// A cluster file, a SimGrid platform or a preset's name.
    pub fn with_cluster(self, cluster: impl Into<PathBuf>) -> Self {
        Self(WrittenScenario { cluster: Some(cluster.into()), ..self.0 })
    }

    /// A file with a host per rank, another run, or `block`, `cyclic` or `random`.
    pub fn with_placement(self, placement: impl Into<PathBuf>) -> Self {
        Self(WrittenScenario { placement: Some(placement.into()), ..self.0 })
    }

    /// The alltoallv algorithm, such as `linear` or `pairwise`.
    pub fn with_algorithm(mut self, name: impl Into<String>) -> Self {
        self.0.values.algorithm = Some(name.into());
        self
    }

    /// Adds a fault, such as `node03:compute=2`.
    pub fn with_slow(mut self, fault: &str) -> Result<Self, Error> {
        self.0.values.faults.push(fault.parse().map_err(Error)?);
        Ok(self)
    }

    /// The time between calls, for a trace with no timeline.
    pub fn with_compute(mut self, gap: Duration) -> Self {
        self.0.values.gap = Some(GapRequest::Compute(Span::from_seconds(gap.as_secs_f64())));
        self
    }

    /// Noise on the gaps, such as `normal:3%`.
    pub fn with_noise(self, noise: impl Into<String>) -> Self {
        Self(WrittenScenario { noise: Some(noise.into().into()), ..self.0 })
    }

    /// The seed of the noise and of a random placement.
    pub fn with_seed(self, seed: u64) -> Self {
        Self(WrittenScenario { seed: Some(seed), ..self.0 })
    }

    /// Predicts `run` in this scenario.
    pub fn replay(&self, run: &Run) -> Result<Prediction, Error> {
        let scenario = self.0.open(FLAGS).map_err(Error)?;
        let found = replay(&run.0, &scenario.request, &()).map_err(Error)?.prediction;
        Ok(Prediction { run: Run(found.run), caveats: found.caveats.worded(FLAGS) })
    }
}

/// A predicted run, with what it rests on.
#[derive(Clone, Debug)]
pub struct Prediction {
    run: Run,
    caveats: Caveats<String>,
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
