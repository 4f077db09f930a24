//! The search for the discipline and the algorithms that explain the evidence best.

mod descent;

use alltoallsim_models::ClusterSpec;
use alltoallsim_models::cluster::{NetworkSpec, Protocol, Sharing};
use alltoallsim_results::calibration::Estimate;
use alltoallsim_results::caveats::Caveats;
use alltoallsim_results::samples::Samples;
use alltoallsim_traces::{Bytes, Result};
use itertools::Itertools;
use rayon::prelude::*;

use super::evidence::{CallResiduals, Evidence};
use super::least_squares::Residuals;
use super::parameters::{PARAMETERS, Parameter, Unit};
use crate::Progress;

const MOST_ROUNDS: usize = 16;
/// A candidate whose first guess is this many times worse than the best one's is not fitted.
const HOPELESS: f64 = 1.6;
const CHEAP_MESSAGES: usize = 30_000;
/// No other discipline is tried after a fit this close, since real calls vary by more.
const UNBEATABLE: f64 = 0.005;
/// A fit that costs no more than this share above the best is as good.
const CLOSE: f64 = 0.15;
/// What a benchmark's table counts for beside a run, which is nearer to what will be predicted.
const TABLE_SHARE: f64 = 0.5;

pub(super) struct Found {
    pub spec: ClusterSpec,
    pub estimates: Vec<Estimate>,
}

/// A cluster, and each source's algorithm.
#[derive(Clone)]
struct Point {
    spec: ClusterSpec,
    algorithms: Vec<usize>,
    residuals: Residuals,
}

#[derive(Clone, Copy)]
struct Search<'a> {
    start: &'a ClusterSpec,
    /// Whether a trial costs so little that every candidate can be fitted, and more than once.
    cheap: bool,
    /// For each call of each source in turn, whether it has no say.
    outliers: &'a [bool],
    evidence: &'a [Evidence],
    progress: &'a dyn Progress,
}

pub(super) fn search(
    start: &ClusterSpec,
    told: Option<Sharing>,
    evidence: &mut [Evidence],
    caveats: &mut Caveats,
    progress: &dyn Progress,
) -> Result<Found> {
    let calls =
        evidence.iter().flat_map(|source| &source.fitted).flat_map(|trial| trial.workload.run().calls.iter());
    let cheap = calls.map(|call| call.size().pow(2)).sum::<usize>() < CHEAP_MESSAGES;
    let search = Search { start, cheap, outliers: &[], evidence, progress };
    let guesses = if evidence.is_empty() { Vec::new() } else { search.guesses(told)? };
    progress.begin("calibrating", (guesses.len() * MOST_ROUNDS * if cheap { 2 } else { 1 }) as u64);
    let mut fits = Vec::new();
    for (_, alike) in &guesses.into_iter().chunk_by(|guess| guess.1.network.sharing) {
        let fitted = alike
            .collect_vec()
            .into_par_iter()
            .map(|(point, base)| Ok((search.fit_without_outliers(point, &base)?, base)));
        fits.extend(fitted.collect::<Result<Vec<_>>>()?);
        fits.sort_by(|a, b| a.0.0.residuals.cost().total_cmp(&b.0.0.residuals.cost()));
        if fits[0].0.0.residuals.typical() < UNBEATABLE {
            break;
        }
    }
    let (mut base, mut spec, mut errors) = (start.clone(), start.clone(), Vec::new());
    if let Some((((best, found), its_base), others)) = fits.split_first() {
        let close = others
            .iter()
            .map(|other| &other.0.0)
            .filter(|other| !best.residuals.beat(&other.residuals, CLOSE));
        for other in close {
            if other.spec.network.sharing != best.spec.network.sharing {
                caveats.warn("Fair share and queues fit about equally well. Say which it is with --sharing.");
            } else if other.algorithms != best.algorithms {
                caveats.warn("Another algorithm fits about as well, with other figures. Say which ran with --algorithm.");
            }
        }
        caveats.warnings = caveats.warnings.drain(..).unique().collect();
        evidence
            .iter_mut()
            .zip(&best.algorithms)
            .for_each(|(source, &chosen)| source.algorithms.swap(0, chosen));
        (base, spec, errors) = (its_base.clone(), best.spec.clone(), found.clone());
    } else {
        caveats.warn("Nothing could be fitted, so every figure keeps the value that it started with.");
        spec.network.sharing = told.or(spec.network.sharing);
    }
    let estimates = free(start, &spec).into_iter().map(|parameter| Estimate {
        key: parameter.key,
        start: parameter.show(&base),
        value: parameter.show(&spec),
        uncertainty: errors.iter().find(|error| error.0 == parameter.key).map(|error| error.1),
    });
    Ok(Found { estimates: estimates.collect(), spec })
}

/// The figures to fit. A burst is a shaper's setting, so one that is given is not a guess.
fn free(start: &ClusterSpec, spec: &ClusterSpec) -> Vec<&'static Parameter> {
    let is_given = |parameter: &Parameter| parameter.unit == Unit::Bytes && start.network.burst.0 > 0;
    PARAMETERS.iter().filter(|parameter| (parameter.get)(spec).is_some() && !is_given(parameter)).collect()
}

/// The start under each discipline that it may have. A preset's queues come with TCP's protocol.
fn candidates(start: &ClusterSpec, told: Option<Sharing>) -> Result<Vec<ClusterSpec>> {
    let with = |network: NetworkSpec, sharing| ClusterSpec {
        network: NetworkSpec { sharing: Some(sharing), ..network },
        ..start.clone()
    };
    let mut all = vec![with(start.network.clone(), Sharing::Fair)];
    if start.source.is_some() {
        all.push(with(start.network.clone(), Sharing::Fifo));
    } else {
        let tcp = NetworkSpec { bandwidth: start.network.bandwidth, ..ClusterSpec::preset("tcp")?.network };
        all.extend(
            [tcp.packet, Bytes(8948)]
                .map(|packet| with(NetworkSpec { packet, ..tcp.clone() }, Sharing::Fifo)),
        );
    }
    all.retain(|spec| told.is_none() || spec.network.sharing == told);
    Ok(all)
}

impl Search<'_> {
    fn calls(&self, spec: &ClusterSpec, algorithms: &[usize]) -> Result<Vec<Vec<CallResiduals>>> {
        let sources = self.evidence.par_iter().zip(algorithms);
        sources.map(|(source, &algorithm)| source.residuals(spec, algorithm, &source.fitted)).collect()
    }

    /// Each source has its share, however many calls it has.
    fn gather<'a>(sources: impl IntoIterator<Item = (&'a Evidence, &'a Vec<CallResiduals>)>) -> Residuals {
        let mut all = Residuals::default();
        for (source, calls) in sources {
            all.values.extend(calls.iter().flatten());
            all.shares
                .resize(all.values.len(), if source.is_run { 1.0 } else { TABLE_SHARE } / calls.len() as f64);
        }
        all
    }

    fn at(&self, spec: ClusterSpec, algorithms: &[usize]) -> Result<Point> {
        let mut calls = self.calls(&spec, algorithms)?;
        calls
            .iter_mut()
            .flatten()
            .zip(self.outliers)
            .filter(|call| *call.1)
            .for_each(|call| call.0.fill(0.0));
        let residuals = Self::gather(self.evidence.iter().zip(&calls));
        Ok(Point { spec, algorithms: algorithms.to_vec(), residuals })
    }

    /// Each source's best algorithm on a cluster, with its calls. `unscaled` forgives a common factor in its times.
    /// With `only`, a source that has a choice takes that one.
    fn best_algorithms(
        &self,
        spec: &ClusterSpec,
        unscaled: bool,
        only: Option<usize>,
    ) -> Result<Vec<(usize, Vec<CallResiduals>)>> {
        let best = |source: &Evidence| {
            let last = source.algorithms.len() - 1;
            let choices = only.map_or(0..=last, |only| only.min(last)..=only.min(last));
            let each =
                choices.into_par_iter().map(|at| Ok((at, source.residuals(spec, at, &source.fitted)?)));
            let loss = |calls: &Vec<CallResiduals>| {
                let forgiven = if unscaled && source.is_run { 0.8 * offset(calls.iter()) } else { 0.0 };
                Self::gather([(source, &lowered(calls, forgiven))]).cost()
            };
            Ok(each
                .collect::<Result<Vec<_>>>()?
                .into_iter()
                .min_by(|a, b| loss(&a.1).total_cmp(&loss(&b.1)))
                .unwrap_or_default())
        };
        self.evidence.par_iter().map(best).collect()
    }

    /// The points to fit from, each with the cluster that it started as.
    fn guesses(&self, told: Option<Sharing>) -> Result<Vec<(Point, ClusterSpec)>> {
        let specs = candidates(self.start, told)?;
        if self.cheap {
            let choices = self.evidence.iter().map(|source| source.algorithms.len()).max().unwrap_or(1);
            let all = specs.into_iter().cartesian_product(0..choices).collect_vec().into_par_iter();
            return all
                .map(|(spec, only)| Ok((self.first_guess(spec.clone(), Some(only))?.0, spec)))
                .collect();
        }
        let mut guesses = Vec::new();
        for spec in specs {
            let (point, cost) = self.first_guess(spec.clone(), None)?;
            // Queues are dear to try, and a credit-based fabric that runs at about its stated speed has none.
            let settled = spec.network.protocol == Protocol::Get && point.spec == spec;
            guesses.push((point, spec, cost));
            if settled {
                break;
            }
        }
        // The best is fitted, and the first too unless it is hopeless.
        let least = guesses.iter().map(|guess| guess.2).fold(f64::INFINITY, f64::min);
        let hopeful = guesses
            .into_iter()
            .enumerate()
            .filter(|(at, guess)| guess.2 <= least * if *at == 0 { HOPELESS } else { 1.0 });
        Ok(hopeful.map(|(_, guess)| (guess.0, guess.1)).collect())
    }

    /// Brings the links to the right order of magnitude. Also gives the loss that a common factor would leave.
    fn first_guess(&self, mut spec: ClusterSpec, only: Option<usize>) -> Result<(Point, f64)> {
        let mut chosen = self.best_algorithms(&spec, true, only)?;
        let off = |chosen: &[(usize, Vec<CallResiduals>)]| offset(chosen.iter().flat_map(|source| &source.1));
        for _ in 0..8 {
            let (before, mut next) = (off(&chosen), spec.clone());
            if before.abs() < 0.5 {
                break;
            }
            // Cables that follow `[network]` are pinned first, so that they move once.
            PARAMETERS[..2].iter().rev().for_each(|links| links.shift(&mut next, before));
            let after = self.best_algorithms(&next, true, only)?;
            if before.abs() - off(&after).abs() < 0.002 {
                break;
            }
            (spec, chosen) = (next, after);
        }
        let forgiven = chosen.iter().map(|source| lowered(&source.1, off(&chosen))).collect_vec();
        let residuals = Self::gather(self.evidence.iter().zip(chosen.iter().map(|source| &source.1)));
        let point = Point { spec, algorithms: chosen.iter().map(|source| source.0).collect(), residuals };
        Ok((point, Self::gather(self.evidence.iter().zip(&forgiven)).cost()))
    }
}

/// The median of the logs of the ratios of predicted to measured time.
fn offset<'a>(calls: impl Iterator<Item = &'a CallResiduals>) -> f64 {
    Samples::new(calls.map(|call| call[0])).map_or(0.0, |ratios| ratios.median())
}

fn lowered(calls: &[CallResiduals], by: f64) -> Vec<CallResiduals> {
    calls
        .iter()
        .map(|call| std::iter::once(call[0] - by).chain(call[1..].iter().copied()).collect())
        .collect()
}
