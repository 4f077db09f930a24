//! What algorithms are ranked by.

use alltoallsim_engine::{Workload, replay};
use alltoallsim_models::{Algorithm, Scenario};
use alltoallsim_results::samples::Quantity;
use alltoallsim_traces::Result;

pub(super) fn mean_execution(workload: &Workload, scenario: &Scenario, algorithm: &Algorithm) -> Result<f64> {
    let predicted = replay(workload, &Scenario { algorithm: algorithm.clone(), ..scenario.clone() })?;
    Ok(Quantity::Execution.mean(&predicted).unwrap_or_default())
}
