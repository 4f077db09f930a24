//! How near a replay of the traced scenario comes to what was measured.

use alltoallsim_engine::{Workload, replay};
use alltoallsim_models::Scenario;
use alltoallsim_results::comparison::{call_means, warm_up};
use alltoallsim_results::{Caveats, ReplayCaveat, StatisticsCaveat, relative};
use alltoallsim_traces::{Result, Run};

/// A traced scenario that is predicted further off than this is not to be trusted.
const TRUSTED_ERROR: f64 = 0.15;

/// Replays the traced scenario of a run that has times, and gives the error of its mean execution time.
pub fn check_traced(
    workload: &Workload,
    traced: Option<&Scenario>,
    caveats: &mut Caveats,
) -> Result<Option<f64>> {
    let Some(traced) = traced.filter(|_| workload.run().has_times()) else { return Ok(None) };
    let predicted = replay(workload, &Scenario { noise: None, ..traced.clone() })?;
    Ok(check_fit(&predicted, workload.run(), caveats))
}

/// The error of the mean execution time over the calls that were timed. A large one is the first warning.
pub fn check_fit(predicted: &Run, measured: &Run, caveats: &mut Caveats) -> Option<f64> {
    let (expected, timed) = (call_means(predicted), call_means(measured));
    let calls = || measured.exchanges().filter(|call| timed.contains_key(&call.id));
    let [expected, timed] = [&expected, &timed]
        .map(|means| calls().map(|call| means[&call.id] * call.size() as f64).sum::<f64>());
    let error = relative(expected, timed).filter(|_| calls().next().is_some())?;
    if error.abs() > TRUSTED_ERROR {
        caveats.warnings.insert(0, ReplayCaveat::TracedFarOff { error }.into());
    }
    caveats.warnings.extend(
        warm_up(predicted, measured).map(|call| StatisticsCaveat::WarmUp { run: "the trace", call }.into()),
    );
    Some(error)
}
