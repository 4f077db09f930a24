//! A run or a benchmark table, as residuals that depend on a cluster.

use std::collections::BTreeSet;
use std::sync::Arc;

use alltoallsim_engine::{Workload, replay};
use alltoallsim_models::{Algorithm, ClusterSpec, Fault, Faults, Placement, Scenario};
use alltoallsim_results::caveats::Caveats;
use alltoallsim_results::samples::{Quantity, Samples};
use alltoallsim_traces::{Call, CallId, Op, Origin, Result, Run, Span};
use itertools::Itertools;

use crate::setup::{ScenarioRequest, Setup, algorithm_for};
use crate::simulate::subset::sample;

/// About how many messages are replayed for each trial of all the runs, and at most how many calls of each.
const TRIAL_MESSAGES: usize = 200_000;
const TRIAL_CALLS: usize = 64;
/// A call's execution times are compared by their mean, and by the means of so many equal parts of them in order.
const PARTS: usize = 4;
/// What a difference in those parts counts for, beside one in the mean.
const SHAPE: f64 = 0.35;

/// Calls to replay, and which of them count.
#[derive(Clone)]
pub(super) struct Trial {
    pub workload: Workload,
    pub counted: BTreeSet<CallId>,
    pub measure: Measure,
}

/// What was measured of a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Measure {
    /// Each rank's execution time.
    Ranks,
    /// Only their mean.
    Mean,
    /// Half the time since the call before the last, of two ranks.
    Period(Span),
}

/// One measurement.
#[derive(Clone)]
pub(super) struct Evidence {
    pub name: String,
    pub is_run: bool,
    /// The hosts, if the cluster lists none or these are not its own.
    pub hosts: Vec<alltoallsim_models::cluster::HostGroup>,
    pub placement: Placement,
    pub faults: Vec<Fault>,
    /// The algorithms that it may have had. The first is in use.
    pub algorithms: Vec<Algorithm>,
    pub fitted: Vec<Trial>,
    pub held_out: Vec<Trial>,
}

/// The residuals of one call: the log of the ratio of means, then the differences of shape.
pub(super) type CallResiduals = Vec<f64>;

impl Evidence {
    /// The evidence of one of so many runs. None if it has only a first call.
    pub fn of_run(
        run: &Run,
        runs: usize,
        start: &ClusterSpec,
        request: &ScenarioRequest,
        caveats: &mut Caveats,
    ) -> Result<Option<Self>> {
        let told = request.algorithm.clone().or(run.info.algorithm.clone()).or(start.mpi.algorithm.clone());
        let fixed = Some(told.clone().unwrap_or("default".into()));
        let setup = Setup::on(
            run,
            start.clone(),
            &ScenarioRequest { traced_algorithm: fixed.clone(), algorithm: fixed, ..request.clone() },
        )?;
        let (run, scenario) = (setup.workload.run(), &setup.scenario);
        let is_warm = |call: &&Call| call.id.0 > 0 || run.info.origin == Origin::Predicted;
        let timed = |run: &Run| {
            run.exchanges()
                .filter(is_warm)
                .filter(|call| Quantity::Execution.call_mean(run, call) > Some(0.0))
                .map(|call| call.id)
                .collect::<BTreeSet<_>>()
        };
        let name = run.source.display().to_string();
        if timed(run).is_empty() {
            caveats.warn(format!(
                "{name} has only one first call, which cannot determine a cluster: a first call opens connections, and may take \
                 ten times as long as later ones. It is left out. Capture more calls."
            ));
            return Ok(None);
        }
        caveats.warnings.extend(setup.caveats.warnings.iter().map(|warning| format!("{name}: {warning}")));
        let [small, large] =
            [1, 4].map(|times| sample(run, times * TRIAL_MESSAGES / runs, times * TRIAL_CALLS));
        let mut counted = timed(&small);
        if counted == timed(&large) {
            counted =
                counted.into_iter().enumerate().filter(|(at, _)| at % 4 != 3).map(|call| call.1).collect();
        }
        let others = &timed(&large) - &counted;
        let trial = |run, counted| Trial {
            workload: Workload::new(run, setup.workload.chaining()),
            counted,
            measure: Measure::Ranks,
        };
        let has_choice = told.is_none() && run.calls.iter().any(|call| call.op == Op::Alltoallv);
        let names = if has_choice { vec!["linear", "pairwise"] } else { Vec::new() };
        let mut algorithms: Vec<_> =
            names.iter().map(|name| algorithm_for(run, name, scenario.algorithm.library())).try_collect()?;
        if !algorithms.iter().any(|known| {
            run.calls.iter().all(|call| known.chosen(call.size()) == scenario.algorithm.chosen(call.size()))
        }) {
            algorithms.push(scenario.algorithm.clone());
        }
        Ok(Some(Self {
            name,
            is_run: true,
            hosts: if start.hosts.is_empty() { scenario.cluster.spec.hosts.clone() } else { Vec::new() },
            placement: scenario.placement.clone(),
            faults: request
                .faults
                .iter()
                .chain(&request.traced_faults)
                .filter(|fault| fault.effect.is_on_links())
                .cloned()
                .collect(),
            algorithms,
            fitted: vec![trial(small, counted)],
            held_out: vec![trial(large, others)],
        }))
    }

    /// The name of its alltoallv algorithm, if it has such calls.
    pub fn algorithm_name(&self) -> Option<String> {
        let mut calls = self.fitted.iter().flat_map(|trial| trial.workload.run().calls.iter());
        calls.any(|call| call.op == Op::Alltoallv).then(|| self.algorithms[0].to_string())
    }

    /// The residuals of each call that counts in `trials`.
    pub fn residuals(
        &self,
        spec: &ClusterSpec,
        algorithm: usize,
        trials: &[Trial],
    ) -> Result<Vec<CallResiduals>> {
        let hosts = if self.hosts.is_empty() { &spec.hosts } else { &self.hosts };
        let cluster = Arc::new(ClusterSpec { hosts: hosts.clone(), ..spec.clone() }.build()?);
        let faults = Faults::new(&self.faults, &cluster, self.placement.0.len())?;
        let scenario = Scenario {
            faults,
            ..Scenario::new(cluster, self.placement.clone(), self.algorithms[algorithm].clone())
        };
        let mut residuals = Vec::new();
        for trial in trials.iter().filter(|trial| !trial.counted.is_empty()) {
            let (measured, predicted) = (trial.workload.run(), replay(&trial.workload, &scenario)?);
            let calls = measured.calls.iter().filter(|call| trial.counted.contains(&call.id));
            residuals.extend(calls.filter_map(|call| compare(call, &predicted, measured, trial.measure)));
        }
        Ok(residuals)
    }

    /// The relative errors of the calls that were fitted, and of those that were left out.
    pub fn check(&self, spec: &ClusterSpec) -> Result<[Vec<f64>; 2]> {
        let errors = |trials: &[Trial]| {
            Ok(self.residuals(spec, 0, trials)?.iter().map(|call| call[0].exp_m1().abs()).collect())
        };
        let (fitted, held_out) = rayon::join(|| errors(&self.fitted), || errors(&self.held_out));
        Ok([fitted?, held_out?])
    }
}

fn compare(call: &Call, predicted: &Run, measured: &Run, measure: Measure) -> Option<CallResiduals> {
    if let Measure::Period(time) = measure {
        let round_trip = predicted.times.exit(call.rows().start)?
            - predicted.times.exit(call.rows().start - 2 * call.size())?;
        return Some(vec![(round_trip.seconds().max(1e-12) / 2.0 / time.seconds()).ln()]);
    }
    let rows = call.rows().filter(|&row| measured.times.execution.get(row).is_some());
    let [predicted, measured] = [predicted, measured].map(|run| {
        Samples::new(rows.clone().filter_map(|row| Some(run.times.execution.get(row)?.seconds().max(1e-12))))
    });
    let (predicted, measured) = (predicted?, measured?);
    let shape = |times: &Samples| {
        let parts = times.values().chunks(times.values().len().div_ceil(PARTS));
        parts.map(|part| part.iter().sum::<f64>() / part.len() as f64 / times.mean()).collect_vec()
    };
    let shapes = shape(&predicted)
        .into_iter()
        .zip(shape(&measured))
        .filter(|_| measure == Measure::Ranks)
        .map(|(a, b)| SHAPE * (a - b));
    Some(std::iter::once((predicted.mean() / measured.mean()).ln()).chain(shapes).collect())
}
