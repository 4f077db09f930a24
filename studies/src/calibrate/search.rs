//! The search for the discipline, the algorithms and the figures that explain the evidence best.

use alltoallsim_models::ClusterSpec;
use alltoallsim_models::cluster::{Network, Protocol, Sharing};
use alltoallsim_traces::{Bytes, Result};
use itertools::Itertools;
use rayon::prelude::*;

use super::Estimate;
use super::evidence::{CallResiduals, Evidence};
use super::least_squares::{Residuals, independent_lengths, step};
use super::parameters::{PARAMETERS, Parameter, Unit};
use crate::Progress;
use crate::samples::Samples;
use crate::setup::Caveats;

/// The changes, in logarithms, by which slopes are measured. Large ones come first, as residuals are rough.
const PROBES: [f64; 3] = [0.3, 0.08, 0.015];
/// The changes, towards a slower cluster, that a scan tries.
const JUMPS: [f64; 6] = [-1.5, -0.5, 0.5, 1.1, 1.8, 2.5];
/// The change by which a figure's effect is judged, and one too small to have any.
const WIDE: f64 = 0.7;
const NUDGE: f64 = 0.001;
/// Figures are kept to four digits, so no fit gets closer than this.
const EXACT: f64 = 1e-4;
const MOST_ROUNDS: usize = 16;
/// A candidate whose first guess is this many times worse than the best one's is not fitted.
const HOPELESS: f64 = 1.6;
const CHEAP_MESSAGES: usize = 30_000;
/// No other discipline is tried after a fit this close, since real calls vary by more.
const UNBEATABLE: f64 = 0.005;
/// A fit that costs no more than this share above the best is as good.
const CLOSE: f64 = 0.15;
/// A figure is determined if its standard error is below this, and if doubling it would change the typical
/// call by more than `LEAST_EFFECT` in a way that no earlier figure can.
const DETERMINED: f64 = 0.3;
const LEAST_EFFECT: f64 = 0.004;
/// Calls share the model's own error, so no more than this many of a source count as independent.
const INDEPENDENT_CALLS: usize = 16;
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

struct Search<'a> {
    start: &'a ClusterSpec,
    /// Whether a trial costs so little that every candidate can be fitted, and more than once.
    cheap: bool,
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
    let search = Search { start, cheap, evidence, progress };
    let guesses = if evidence.is_empty() { Vec::new() } else { search.guesses(told)? };
    progress.begin("calibrating", (guesses.len() * MOST_ROUNDS * if cheap { 2 } else { 1 }) as u64);
    let mut fits = Vec::new();
    for (_, alike) in &guesses.into_iter().chunk_by(|guess| guess.1.network.sharing) {
        let fitted = alike
            .collect_vec()
            .into_par_iter()
            .map(|(point, base)| Ok((search.keep_determined(search.fit(point)?, &base)?, base)));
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
    let with = |network: Network, sharing| ClusterSpec {
        network: Network { sharing: Some(sharing), ..network },
        ..start.clone()
    };
    let mut all = vec![with(start.network.clone(), Sharing::Fair)];
    if start.source.is_some() {
        all.push(with(start.network.clone(), Sharing::Fifo));
    } else {
        let tcp = Network { bandwidth: start.network.bandwidth, ..ClusterSpec::preset("tcp")?.network };
        all.extend(
            [tcp.packet, Bytes(8948)].map(|packet| with(Network { packet, ..tcp.clone() }, Sharing::Fifo)),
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
        let residuals = Self::gather(self.evidence.iter().zip(&self.calls(&spec, algorithms)?));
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
            // Queues are dear to try, and a credit-based fabric that runs at its preset's speed has none.
            let settled = self.start.network.protocol == Protocol::Get
                && self.start.source.is_none()
                && point.spec == spec;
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

    /// Fits every figure, and again if a source then suits another algorithm.
    fn fit(&self, mut point: Point) -> Result<Point> {
        let free = free(self.start, &point.spec);
        if self.cheap {
            point = self.descend(point, &free[..2], &PROBES[..1])?;
        }
        for _ in 0..if self.cheap { 4 } else { 1 } {
            let before = point.residuals.clone();
            point = self.scan(point, &free)?;
            // A limit has a slope on one side only, which would spoil every step. Scans bring it into play.
            let moving =
                free.iter().copied().filter(|parameter| !parameter.is_idle(&point.spec)).collect_vec();
            point = self.descend(point, &moving, &PROBES[..2 + usize::from(self.cheap)])?;
            if !point.residuals.beat(&before, 0.1) || point.residuals.typical() < EXACT {
                break;
            }
        }
        let algorithms =
            self.best_algorithms(&point.spec, false, None)?.into_iter().map(|source| source.0).collect_vec();
        if algorithms == point.algorithms {
            Ok(point)
        } else {
            self.descend(self.at(point.spec, &algorithms)?, &free, &PROBES[..2])
        }
    }

    /// Tries each figure in turn at several values far apart. Slopes miss a figure that starts far too small to
    /// tell, and where calls are chaotic a joint step fails as a whole.
    fn scan(&self, mut point: Point, free: &[&Parameter]) -> Result<Point> {
        // Links come last, as they would stand in for any of the others.
        for parameter in free.iter().rev() {
            point =
                self.best_of(point, &JUMPS.map(|jump| vec![(*parameter, jump * parameter.slower())]), 0.01)?;
        }
        Ok(point)
    }

    /// How the weighted residuals change with the logarithm of each figure.
    fn slopes(&self, point: &Point, free: &[&Parameter], probe: f64) -> Result<Vec<Vec<f64>>> {
        let weights = point.residuals.weights();
        let slope = |parameter: &&Parameter| {
            let at_its_least =
                parameter.unit == Unit::Share && point.spec.network.duplex.0 * (-probe).exp() < 0.5;
            let (mut spec, change) =
                (point.spec.clone(), probe * parameter.slower() * if at_its_least { -1.0 } else { 1.0 });
            parameter.shift(&mut spec, change);
            let moved = self.at(spec, &point.algorithms)?.residuals.values;
            Ok(itertools::izip!(moved, &point.residuals.values, &weights)
                .map(|(moved, value, weight)| weight * (moved - value) / change)
                .collect())
        };
        free.par_iter().map(slope).collect()
    }

    /// Damped Gauss-Newton steps. Each probe serves until it finds no more gain.
    fn descend(&self, mut point: Point, free: &[&Parameter], probes: &[f64]) -> Result<Point> {
        let mut probes = probes.iter().peekable();
        for _ in 0..MOST_ROUNDS {
            let Some(&&probe) = probes.peek() else { break };
            let (slopes, before) = (self.slopes(&point, free, probe)?, point.residuals.clone());
            let weighted = before.weights().iter().zip(&before.values).map(|(a, b)| a * b).collect_vec();
            let changes = [0.03, 0.15, 0.7, 3.0]
                .map(|damping| step(&slopes, &weighted, damping * before.typical() + 1e-6));
            let changes = changes.map(|changes| {
                free.iter().copied().zip(changes.into_iter().map(|change| change.clamp(-1.5, 1.5))).collect()
            });
            point = self.best_of(point, &changes, 0.0)?;
            if !point.residuals.beat(&before, 0.03) || point.residuals.typical() < EXACT {
                probes.next();
            }
            self.progress.step();
        }
        Ok(point)
    }

    /// The best of some sets of changes to a point, if it gains more than `share`, or else the point.
    fn best_of(&self, point: Point, changes: &[Vec<(&Parameter, f64)>], share: f64) -> Result<Point> {
        let trials = changes.par_iter().filter_map(|changes| {
            let mut spec = point.spec.clone();
            // Backwards, so that a figure which follows an earlier one is pinned before that moves.
            changes.iter().rev().for_each(|(parameter, change)| parameter.shift(&mut spec, *change));
            (spec != point.spec).then(|| self.at(spec, &point.algorithms))
        });
        let better = trials
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .filter(|trial| trial.residuals.beat(&point.residuals, share));
        Ok(better.min_by(|a, b| a.residuals.cost().total_cmp(&b.residuals.cost())).unwrap_or(point))
    }

    /// Puts back the figures that the data leave free, fits the others again, and gives their standard errors.
    fn keep_determined(&self, point: Point, base: &ClusterSpec) -> Result<(Point, Vec<(&'static str, f64)>)> {
        let mut all = free(self.start, &point.spec);
        all.retain(|parameter| !parameter.is_idle(&point.spec));
        let calls = self
            .evidence
            .iter()
            .flat_map(|source| &source.fitted)
            .map(|trial| trial.counted.len())
            .sum::<usize>();
        let noise =
            point.residuals.typical() / (calls.min(INDEPENDENT_CALLS * self.evidence.len()) as f64).sqrt();
        // Chaotic calls answer any change at all, and that much of a slope means nothing.
        let nudged = independent_lengths(&self.slopes(&point, &all[..1], NUDGE)?, 0.0)[0];
        let chaos = nudged.map_or(0.0, |length| (length - 1.0).max(0.0) * NUDGE / WIDE);
        let lengths = independent_lengths(
            &self.slopes(&point, &all, WIDE)?,
            LEAST_EFFECT.max(noise / DETERMINED).hypot(chaos),
        );
        // A fit with as many figures as calls would explain anything.
        let errors =
            all.iter().zip(lengths).filter_map(|(&parameter, length)| Some((parameter, noise / length?)));
        let errors = errors.take(calls.div_ceil(2)).collect_vec();
        let (kept, mut spec) = (errors.iter().map(|error| error.0).collect_vec(), base.clone());
        for parameter in &kept {
            if let Some((fitted, now)) = (parameter.get)(&point.spec).zip((parameter.get)(&spec)) {
                parameter.shift(&mut spec, (fitted / now).ln());
            }
        }
        let point = self.descend(self.at(spec, &point.algorithms)?, &kept, &PROBES[1..])?;
        Ok((point, errors.into_iter().map(|(parameter, error)| (parameter.key, error)).collect()))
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
