//! The error that comes of replaying only a sample of a run.

use alltoallsim_traces::Run;
use itertools::Itertools;
use serde::Serialize;

use crate::interval::Interval;
use crate::samples::Quantity;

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
