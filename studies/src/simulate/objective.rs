//! The time that a study minimises or charges a fault with: the makespan, or the time in calls that are independent.

use alltoallsim_engine::{GapSource, Workload};
use alltoallsim_results::Quantity;
use alltoallsim_results::placement::Objective;
use alltoallsim_traces::{Run, Span};

/// What [`call_seconds`] is for the replays of a workload.
pub fn objective(workload: &Workload) -> Objective {
    if workload.gap_source() == GapSource::None { Objective::ExecutionMean } else { Objective::Makespan }
}

/// The makespan, or else the mean execution time of a call.
pub fn call_seconds(run: &Run) -> f64 {
    run.makespan().map(Span::seconds).or_else(|| Quantity::Execution.mean(run)).unwrap_or_default()
}

/// The makespan, or else the mean time that a rank spends in all its calls.
pub fn rank_seconds(run: &Run) -> f64 {
    let in_calls = Quantity::Execution.in_run(run).map(|(_, time)| time.seconds());
    run.makespan().map_or_else(|| in_calls.sum::<f64>() / run.ranks() as f64, Span::seconds)
}
