//! Replicas of a scenario under noise.

use alltoallsim_engine::{Workload, replay_with_progress};
use alltoallsim_models::{Draws, Scenario};
use alltoallsim_results::metrics::Metric;
use alltoallsim_results::summary::Summary;
use alltoallsim_traces::{Result, Run};
use rayon::prelude::*;

use crate::Progress;

/// The replays of one scenario.
#[derive(Clone, Debug)]
pub struct Ensemble {
    /// The first replica.
    pub run: Run,
    /// Each replica's summary.
    pub replicas: Vec<Summary>,
}

impl Ensemble {
    /// Replays a scenario so many times, in parallel, each with its own draws.
    pub fn replay(
        workload: &Workload,
        scenario: &Scenario,
        replicas: u64,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let replica = |replica| {
            let scenario = Scenario { draws: Draws { replica, ..scenario.draws }, ..scenario.clone() };
            replay_with_progress(workload, &scenario, &|messages| progress.advance(messages))
        };
        if replicas == 1 {
            let run = replica(0)?;
            return Ok(Self { replicas: vec![Summary::of(&run)], run });
        }
        let others = || {
            (1..replicas)
                .into_par_iter()
                .map(|number| Ok(Summary::of(&replica(number)?)))
                .collect::<Result<Vec<_>>>()
        };
        let (run, others) = rayon::join(|| replica(0), others);
        let run = run?;
        Ok(Self { replicas: std::iter::once(Summary::of(&run)).chain(others?).collect(), run })
    }

    /// The values of all replicas together.
    pub fn pooled(&self) -> Summary {
        Summary::pooled(&self.replicas)
    }

    /// A metric of each replica.
    pub fn values(&self, metric: Metric) -> Vec<f64> {
        self.replicas.iter().filter_map(|summary| metric.of(summary)).collect()
    }
}
