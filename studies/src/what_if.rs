//! `replay`: the scenario that is asked for, beside the traced one and the measurement.

use std::collections::BTreeMap;

use alltoallsim_engine::{Workload, replay};
use alltoallsim_models::Scenario;
use alltoallsim_models::cluster::Fit;
use alltoallsim_traces::{Result, Run, Span, number};
use serde::Serialize;

use crate::Progress;
use crate::compare::{call_means, warm_up};
use crate::ensemble::{Ensemble, FIGURES, Figure, Interval};
use crate::samples::{Mean, relative};
use crate::setup::{Caveats, Sampling, Setup};
use crate::subset::Work;
use crate::summary::{Stragglers, Summary};

/// A traced scenario that is predicted further off than this is not to be trusted.
const TRUSTED_ERROR: f64 = 0.15;

/// How a figure moves from the traced scenario to the one that is asked for.
#[derive(Clone, Debug, Serialize)]
pub struct Change {
    /// Predicted for the traced scenario.
    pub traced_s: f64,
    /// Predicted for the one that is asked for.
    pub predicted_s: f64,
    /// The second over the first, less one.
    pub relative: Option<f64>,
    /// The difference of replicas with the same draws.
    pub difference_s: Option<Interval>,
    /// Whether that interval holds zero.
    pub within_noise: Option<bool>,
}

/// The result of `replay`.
#[derive(Clone, Debug, Serialize)]
pub struct Prediction {
    /// The scenario that was asked for, with the values of all replicas together.
    pub predicted: Summary,
    /// The trace's own times.
    pub measured: Summary,
    /// The traced scenario, if that is another and was replayed too.
    pub traced: Option<Summary>,
    /// How the scenario differs from the traced one.
    pub what_if: Vec<String>,
    /// How each of [`FIGURES`] moves, by key. One that is not predicted is absent.
    pub change: BTreeMap<&'static str, Change>,
    /// The relative error of the traced scenario's mean execution time.
    pub traced_error: Option<f64>,
    /// How well the cluster file was fitted, if it was.
    pub cluster_fit: Option<Fit>,
    /// Whether the calls were made up from a profile.
    pub estimate: bool,
    /// Whether lateness and waits are predicted.
    pub timeline: bool,
    /// The quantities that were taken from the trace.
    pub inputs: Vec<String>,
    /// The alltoallv algorithm.
    pub algorithm: String,
    /// How many calls were replayed.
    pub calls: usize,
    /// How many draws of the noise.
    pub replicas: u64,
    /// The interval of each of [`FIGURES`] over the replicas, by key.
    pub intervals_s: BTreeMap<&'static str, Interval>,
    /// The sampling error, if only a sample of the calls was replayed.
    pub sampling: Option<Sampling>,
    /// Who arrives last in the prediction.
    pub last_to_arrive: Stragglers,
    /// Who did in the trace.
    pub measured_last_to_arrive: Stragglers,
    /// What was taken for granted, and what may make it wrong.
    #[serde(flatten)]
    pub caveats: Caveats,
    /// The predicted run: the first replica.
    #[serde(skip)]
    pub run: Run,
    /// The summary of each replica.
    #[serde(skip)]
    pub ensemble: Vec<Summary>,
    /// The first replica of the traced scenario, if that was replayed too.
    #[serde(skip)]
    pub traced_run: Option<Run>,
}

/// Replays the scenario that is asked for and, for a what-if on a measured run, the traced one too.
pub fn predict(setup: Setup, progress: &dyn Progress) -> Result<Prediction> {
    let Setup { workload, scenario, traced, changes, replicas, sampling, mut caveats } = setup;
    let measured = workload.run();
    let is_what_if = !changes.is_empty();
    let is_comparable = measured.has_times() || measured.info.estimate;
    if is_what_if && !is_comparable {
        caveats.assume(
            "The trace has no measured times, so the traced scenario is not replayed beside this one.",
        );
    } else if is_what_if && traced.is_none() {
        caveats.warn(
            "The trace's hosts do not fit the cluster, so the traced scenario is not replayed. The measured times \
             belong to that scenario, and say nothing of this one's accuracy.",
        );
    }
    let traced = traced.filter(|_| is_what_if && is_comparable);
    let replays = replicas * if traced.is_some() { 2 } else { 1 };
    Work::of(&workload, &scenario)?.foretell(replays, &workload, progress);
    progress.begin("replaying", measured.calls.len() as u64 * replays);
    let replay = |scenario| Ensemble::replay(&workload, scenario, replicas, progress);
    let (asked, before) = match &traced {
        Some(traced) => rayon::join(|| replay(&scenario), || replay(traced).map(Some)),
        None => (replay(&scenario), Ok(None)),
    };
    let (asked, before) = (asked?, before?);
    let sampling = sampling.map(|sampling| sampling.with_error_of(&asked.run));
    if let Some(Interval { low, high, .. }) = sampling.and_then(|sampling| sampling.execution_mean_s) {
        let [low, high] = [low, high].map(|seconds| Span::from_seconds(number::rounded(seconds, 3)));
        caveats.warn(format!("By the sampling error alone, the whole run's mean execution time is {low} to {high} (95% interval)."));
    }
    let as_traced = if is_what_if { before.as_ref() } else { Some(&asked) };
    let traced_error = as_traced.and_then(|ensemble| check_fit(&ensemble.run, measured, &mut caveats));
    let figures = || FIGURES.into_iter().filter(|figure| workload.has_timeline() || !figure.needs_timeline);
    Ok(Prediction {
        predicted: asked.pooled(),
        measured: Summary::of(measured),
        traced: before.as_ref().map(Ensemble::pooled),
        what_if: changes,
        change: figures()
            .filter_map(|figure| Some((figure.key, change(figure, before.as_ref()?, &asked)?)))
            .collect(),
        traced_error,
        cluster_fit: scenario.cluster.spec.fit.clone(),
        estimate: measured.info.estimate,
        timeline: workload.has_timeline(),
        inputs: asked.run.info.inputs.clone(),
        algorithm: scenario.algorithm.to_string(),
        calls: measured.calls.len(),
        replicas,
        intervals_s: figures()
            .filter_map(|figure| Some((figure.key, Interval::of(&asked.values(figure))?)))
            .collect(),
        sampling,
        last_to_arrive: Stragglers::of(&asked.run),
        measured_last_to_arrive: Stragglers::of(measured),
        caveats,
        run: asked.run,
        ensemble: asked.replicas,
        traced_run: before.map(|ensemble| ensemble.run),
    })
}

fn change(figure: Figure, before: &Ensemble, after: &Ensemble) -> Option<Change> {
    let (before, after) = (before.values(figure), after.values(figure));
    let mean = |values: &[f64]| values.iter().copied().collect::<Mean>().get();
    let (traced_s, predicted_s) = (mean(&before)?, mean(&after)?);
    let difference_s = Interval::of(&after.iter().zip(&before).map(|(a, b)| a - b).collect::<Vec<_>>());
    let within_noise = difference_s.map(|interval| interval.low <= 0.0 && 0.0 <= interval.high);
    Some(Change {
        traced_s,
        predicted_s,
        relative: relative(predicted_s, traced_s),
        difference_s,
        within_noise,
    })
}

/// Replays the traced scenario of a run that has times, and gives the error of its mean execution time.
pub(crate) fn check_traced(
    workload: &Workload,
    traced: Option<&Scenario>,
    caveats: &mut Caveats,
) -> Result<Option<f64>> {
    let Some(traced) = traced.filter(|_| workload.run().has_times()) else { return Ok(None) };
    let predicted = replay(workload, &Scenario { noise: None, ..traced.clone() })?;
    Ok(check_fit(&predicted, workload.run(), caveats))
}

/// The error of the mean execution time over the calls that were timed. A large one is the first warning.
fn check_fit(predicted: &Run, measured: &Run, caveats: &mut Caveats) -> Option<f64> {
    let (expected, timed) = (call_means(predicted), call_means(measured));
    let calls = || measured.exchanges().filter(|call| timed.contains_key(&call.id));
    let [expected, timed] = [&expected, &timed]
        .map(|means| calls().map(|call| means[&call.id] * call.size() as f64).sum::<f64>());
    let error = relative(expected, timed).filter(|_| calls().next().is_some())?;
    if error.abs() > TRUSTED_ERROR {
        caveats.warnings.insert(
            0,
            format!(
                "The traced scenario is predicted {:.0}% too {}, by its mean execution time. The cluster or the \
                 algorithm does not describe this run, so do not rely on the figures below. Fit a cluster file to it \
                 with `alltoallsim calibrate`, and give that with --cluster.",
                100.0 * error.abs(),
                if error < 0.0 { "fast" } else { "slow" }
            ),
        );
    }
    caveats.warnings.extend(warm_up(predicted, measured).map(|note| format!("In the trace, {note}")));
    Some(error)
}
