//! What the search minimises: the residuals of all the evidence on a cluster.

use alltoallsim_models::ClusterSpec;
use alltoallsim_results::samples::Samples;
use alltoallsim_traces::Result;
use rayon::prelude::*;

use crate::calibrate::evidence::{CallResiduals, Evidence};
use crate::calibrate::least_squares::Residuals;

/// What a benchmark's table counts for beside a run, which is nearer to what will be predicted.
const TABLE_SHARE: f64 = 0.5;

/// A point of the search, with its residuals.
#[derive(Clone)]
pub(super) struct Point {
    pub spec: ClusterSpec,
    /// For each source, the index of its algorithm among those that it may have had.
    pub algorithms: Vec<usize>,
    pub residuals: Residuals,
}

/// One source, replayed under one of the algorithms that it may have had.
#[derive(Default)]
pub(super) struct Replayed {
    pub algorithm: usize,
    pub calls: Vec<CallResiduals>,
}

/// Whether the rates of the cluster on which algorithms are compared can be trusted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rates {
    Fitted,
    /// Most of a factor that is common to a run's calls is then not held against an algorithm.
    Guessed,
}

#[derive(Clone, Copy)]
pub(super) struct Objective<'a> {
    pub evidence: &'a [Evidence],
    /// For each call of each source in turn, whether it is an outlier, which has no say. It is empty until they are known.
    pub outliers: &'a [bool],
}

impl Objective<'_> {
    /// Replays each source on a cluster, under its algorithm.
    pub fn replay(&self, spec: &ClusterSpec, algorithms: &[usize]) -> Result<Vec<Replayed>> {
        let sources = self.evidence.par_iter().zip(algorithms);
        sources.map(|(source, &algorithm)| Replayed::of(source, spec, algorithm)).collect()
    }

    /// The point for a cluster and an algorithm for each source.
    pub fn evaluate(&self, spec: ClusterSpec, algorithms: &[usize]) -> Result<Point> {
        let mut sources = self.replay(&spec, algorithms)?;
        let calls = sources.iter_mut().flat_map(|source| &mut source.calls);
        for (call, &is_outlier) in calls.zip(self.outliers) {
            if is_outlier {
                call.log_ratio = 0.0;
                call.shape.fill(0.0);
            }
        }
        Ok(self.point(spec, &sources))
    }

    /// The point for sources that were replayed on `spec`.
    pub fn point(&self, spec: ClusterSpec, sources: &[Replayed]) -> Point {
        let algorithms = sources.iter().map(|source| source.algorithm).collect();
        Point { spec, algorithms, residuals: residuals(self.evidence.iter().zip(sources), 0.0) }
    }

    /// The cost that would be left if the factor that is common to all predicted times were taken out.
    pub fn cost_without_bias(&self, sources: &[Replayed]) -> f64 {
        residuals(self.evidence.iter().zip(sources), bias(sources)).cost()
    }

    /// Replays each source under the algorithm that suits it best. With `only`, a source that has a choice takes that one.
    pub fn best_algorithms(
        &self,
        spec: &ClusterSpec,
        rates: Rates,
        only: Option<usize>,
    ) -> Result<Vec<Replayed>> {
        const FORGIVEN_BIAS: f64 = 0.8;
        let best = |source: &Evidence| {
            let last = source.algorithms.len() - 1;
            let choices = only.map_or(0..=last, |only| only.min(last)..=only.min(last));
            let replays = choices.into_par_iter().map(|algorithm| Replayed::of(source, spec, algorithm));
            let replays = replays.collect::<Result<Vec<_>>>()?;
            let is_forgiven = rates == Rates::Guessed && source.is_run;
            let cost = |replayed: &Replayed| {
                let forgiven = if is_forgiven { FORGIVEN_BIAS * bias([replayed]) } else { 0.0 };
                residuals([(source, replayed)], forgiven).cost()
            };
            Ok(replays.into_iter().min_by(|a, b| cost(a).total_cmp(&cost(b))).unwrap_or_default())
        };
        self.evidence.par_iter().map(best).collect()
    }
}

impl Replayed {
    fn of(source: &Evidence, spec: &ClusterSpec, algorithm: usize) -> Result<Self> {
        Ok(Self { algorithm, calls: source.residuals(spec, algorithm, &source.fitted)? })
    }

    /// For each call, the log of the ratio of its predicted to its measured mean time.
    pub fn log_ratios(&self) -> impl Iterator<Item = f64> {
        self.calls.iter().map(|call| call.log_ratio)
    }
}

/// The median, over calls, of the log of the ratio of predicted to measured time.
pub(super) fn bias<'a>(sources: impl IntoIterator<Item = &'a Replayed>) -> f64 {
    Samples::new(sources.into_iter().flat_map(Replayed::log_ratios)).map_or(0.0, |ratios| ratios.median())
}

/// The residuals of some sources, with `bias` taken off each call's log ratio. Each source has the same share,
/// however many calls it has.
fn residuals<'a>(sources: impl IntoIterator<Item = (&'a Evidence, &'a Replayed)>, bias: f64) -> Residuals {
    let mut all = Residuals::default();
    for (source, Replayed { calls, .. }) in sources {
        for call in calls {
            all.values.push(call.log_ratio - bias);
            all.values.extend(&call.shape);
        }
        let share = if source.is_run { 1.0 } else { TABLE_SHARE };
        all.shares.resize(all.values.len(), share / calls.len() as f64);
    }
    all
}
