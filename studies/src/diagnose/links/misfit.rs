//! How near a replay comes to what was measured.
//!
//! Two things are compared. Execution times say how much slower the calls are. They seldom say where: once ranks
//! wait for one another, all have the same time. But the order in which ranks leave differs with the link that is
//! slow, and averaged over calls it stands out from the chaos of any one.

use alltoallsim_results::Mean;

use super::sample::{CallTimes, Sample, Times};
use crate::diagnose::statistics::median;

/// What is added to the error for each unit of the logarithm of a common scale.
const SCALE_PENALTY: f64 = 0.1;
/// Errors in the order of leaving are this many times smaller than in execution times.
const ORDER_WEIGHT: f64 = 8.0;
/// The least relative errors that real runs have, in the order of leaving and in execution times.
const ORDER_NOISE: f64 = 0.002;
const EXECUTION_NOISE: f64 = 0.01;
/// Real ranks may leave only this share as far apart as the model's, since noise blurs their order.
const ORDER_BLUR: f64 = 0.65;

#[derive(Clone, Copy, Debug, Default)]
pub(in crate::diagnose) struct Misfit {
    /// The geometric mean of the errors of execution times and of the order of leaving.
    pub score: f64,
    /// The mean relative error of an execution time.
    pub error: f64,
    /// The common factor that the times were multiplied by first.
    pub scale: f64,
    /// The logarithm of the common factor that would make the median call match.
    pub log_bias: f64,
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    values.collect::<Mean>().get().unwrap_or(0.0)
}

/// Every execution time, in seconds.
pub(super) fn executions(times: &Times) -> impl Iterator<Item = f64> {
    times.iter().flatten().flat_map(|call| call.execution.iter().copied())
}

/// For each run and call, the relative error of the execution times when they are multiplied by `scale`.
pub(super) fn call_errors(times: &Times, reference: &Times, scale: f64) -> Vec<Vec<f64>> {
    let call = |(own, other): (&CallTimes, &CallTimes)| {
        let apart: f64 = own.execution.iter().zip(&other.execution).map(|(a, b)| (scale * a - b).abs()).sum();
        // One wild call must not decide.
        (apart / other.execution.iter().sum::<f64>().max(1e-12)).min(1.0)
    };
    times.iter().zip(reference).map(|(own, other)| own.iter().zip(other).map(call).collect()).collect()
}

impl Misfit {
    /// The misfit of `times`, which may be multiplied by a common factor whose logarithm is within `tolerance`.
    pub(super) fn of(samples: &[Sample], times: &Times, reference: &Times, tolerance: f64) -> Self {
        let sum = |call: &CallTimes| call.execution.iter().sum::<f64>();
        let calls = times.iter().flatten().zip(reference.iter().flatten());
        let log_ratios = calls.map(|(own, other)| (sum(other) / sum(own)).ln());
        let log_bias = median(log_ratios.filter(|ratio| ratio.is_finite()));
        let mean_execution = mean(executions(reference)).max(1e-12);
        let order_error = |scale: f64| {
            let of_run = |run: usize| samples[run].exit_delays(&times[run], &reference[run], scale);
            mean((0..samples.len()).flat_map(of_run).flatten().map(f64::abs))
        };
        let [scaled, unscaled] = [log_bias.clamp(-tolerance, tolerance), 0.0].map(|log_scale| {
            let scale = log_scale.exp();
            let error = mean(call_errors(times, reference, scale).into_iter().flatten());
            let penalty = if tolerance.is_finite() { SCALE_PENALTY * log_scale.abs() } else { 0.0 };
            let order = order_error(scale).min(order_error(ORDER_BLUR * scale)) / mean_execution;
            let score = ((error + penalty + EXECUTION_NOISE) * ORDER_WEIGHT * (order + ORDER_NOISE)).sqrt();
            Self { score, error, scale, log_bias }
        });
        std::cmp::min_by(scaled, unscaled, |a, b| a.score.total_cmp(&b.score))
    }
}
