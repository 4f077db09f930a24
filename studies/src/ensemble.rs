//! Replicas of a scenario under noise, and how sure their figures are.

use alltoallsim_engine::{Workload, replay_with_progress};
use alltoallsim_models::{Draws, Scenario};
use alltoallsim_traces::{Result, Run};
use rayon::prelude::*;
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

use crate::Progress;
use crate::samples::Quantity;
use crate::summary::Summary;

/// A mean over replicas, with its 95% confidence interval by Student's t.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Interval {
    /// The mean.
    pub mean: f64,
    /// The lower end.
    pub low: f64,
    /// The upper end.
    pub high: f64,
}

impl Interval {
    /// The interval of the mean of two values or more.
    pub fn of(values: &[f64]) -> Option<Self> {
        let count = values.len() as f64;
        let half =
            StudentsT::new(0.0, 1.0, count - 1.0).ok()?.inverse_cdf(0.975) * values.std_dev() / count.sqrt();
        Some(Self { mean: values.mean(), low: values.mean() - half, high: values.mean() + half })
    }
}

/// A figure of one replica, in seconds.
#[derive(Clone, Copy)]
pub struct Figure {
    /// Its key under `--json`.
    pub key: &'static str,
    /// Its name in a sentence.
    pub name: &'static str,
    /// Whether it needs a timeline to be a prediction.
    pub needs_timeline: bool,
    /// Its value.
    pub of: fn(&Summary) -> Option<f64>,
}

/// The figures by which two scenarios are compared.
pub const FIGURES: [Figure; 5] = [
    Figure {
        key: "execution_mean",
        name: "mean execution time",
        needs_timeline: false,
        of: |s| Some(s.get(Quantity::Execution)?.mean()),
    },
    Figure {
        key: "execution_p99",
        name: "p99 execution time",
        needs_timeline: false,
        of: |s| Some(s.get(Quantity::Execution)?.quantile(0.99)),
    },
    Figure {
        key: "wait_mean",
        name: "mean wait",
        needs_timeline: true,
        of: |s| Some(s.get(Quantity::Wait)?.mean()),
    },
    Figure {
        key: "wait_p99",
        name: "p99 wait",
        needs_timeline: true,
        of: |s| Some(s.get(Quantity::Wait)?.quantile(0.99)),
    },
    Figure { key: "makespan", name: "makespan", needs_timeline: true, of: |s| s.makespan },
];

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
            replay_with_progress(workload, &scenario, &|| progress.step())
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

    /// A figure of each replica.
    pub fn values(&self, figure: Figure) -> Vec<f64> {
        self.replicas.iter().filter_map(figure.of).collect()
    }
}
