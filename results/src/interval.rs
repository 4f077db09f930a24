//! How sure a mean is, over replicas or over a sample of a run.

use alltoallsim_traces::Run;
use itertools::Itertools;
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

use crate::samples::Quantity;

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

/// How much of a run was replayed. A round is a stretch of calls of which each rank makes at most one all-to-all.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Sampling {
    /// The rounds that were drawn.
    pub rounds: usize,
    /// The rounds that there are.
    pub of: usize,
    /// The 95% interval of the whole run's mean execution time.
    pub execution_mean_s: Option<Interval>,
}

impl Sampling {
    /// The same with its interval, which is that of a ratio estimator over rounds that are drawn without replacement.
    #[must_use]
    pub fn with_error_of(self, predicted: &Run) -> Self {
        let bounds = predicted.round_bounds(|call| call.op.is_exchange());
        let sums = bounds.iter().tuple_windows().map(|(&start, &end)| {
            let calls = predicted.calls[start..end].iter().filter(|call| call.op.is_exchange());
            calls
                .flat_map(|call| Quantity::Execution.in_call(predicted, call))
                .fold((0.0, 0.0), |(sum, rows), value| (sum + value.1.seconds(), rows + 1.0))
        });
        let sums = sums.collect_vec();
        let (total, rows) = sums.iter().fold((0.0, 0.0), |all, own| (all.0 + own.0, all.1 + own.1));
        let (mean, unseen) = (total / rows, (1.0 - self.rounds as f64 / self.of as f64).sqrt());
        let values =
            sums.iter().map(|(sum, own)| mean + unseen * (sum - mean * own) * sums.len() as f64 / rows);
        Self { execution_mean_s: Interval::of(&values.collect_vec()), ..self }
    }
}
