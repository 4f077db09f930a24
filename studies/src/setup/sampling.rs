//! `--sample`: a random part of a long run, and the error that comes of leaving out the rest.

use std::num::NonZeroUsize;

use alltoallsim_engine::Workload;
use alltoallsim_models::placement::shuffle;
use alltoallsim_traces::Run;
use itertools::Itertools;
use serde::Serialize;

use super::Caveats;
use crate::ensemble::Interval;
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

/// Draws so many rounds, each as likely as any other, if there are more.
pub(super) fn draw(
    workload: &mut Workload,
    count: NonZeroUsize,
    seed: u64,
    caveats: &mut Caveats,
) -> Option<Sampling> {
    let run = workload.run();
    let mut rounds =
        run.round_bounds(|call| call.op.is_exchange()).into_iter().tuple_windows::<(_, _)>().collect_vec();
    let sampling = Some(Sampling { rounds: count.get(), of: rounds.len(), execution_mean_s: None })
        .filter(|sampling| sampling.rounds < sampling.of)?;
    shuffle(&mut rounds, seed);
    let kept = rounds[..count.get()]
        .iter()
        .flat_map(|&(start, end)| &run.calls[start..end])
        .map(|call| call.id)
        .sorted()
        .collect_vec();
    *workload = workload.filter(|call| kept.binary_search(&call.id).is_ok());
    caveats.warn(format!(
        "Only {} of the {} rounds of calls are replayed, drawn with seed {seed}. Makespans, maxima and far tails are the sample's own.",
        sampling.rounds, sampling.of
    ));
    Some(sampling)
}

impl Sampling {
    /// The same with its interval, which is that of a ratio estimator over rounds that are drawn without replacement.
    pub(crate) fn with_error_of(self, predicted: &Run) -> Self {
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
