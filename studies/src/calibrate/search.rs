//! The search for the discipline, the algorithms and the figures that explain the evidence best.

use alltoallsim_models::ClusterSpec;
use alltoallsim_models::cluster::{Network, Sharing};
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
const JUMPS: [f64; 6] = [-1.5, -0.6, 0.6, 1.2, 1.8, 2.5];
/// The change by which a figure's effect is judged, and one too small to have any.
const WIDE: f64 = 0.7;
const NUDGE: f64 = 0.001;
/// Figures are kept to four digits, so no fit gets closer than this.
const EXACT: f64 = 1e-4;
const MOST_ROUNDS: usize = 16;
/// A candidate whose first guess is this many times worse than the best one's is not fitted.
const HOPELESS: f64 = 1.6;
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
    let (mut base, mut spec, mut errors) = (start.clone(), start.clone(), Vec::new());
    if evidence.is_empty() {
        caveats.warn("Nothing could be fitted, so every figure keeps the value that it started with.");
        spec.network.sharing = told.or(spec.network.sharing);
    } else {
        let search = Search { evidence, progress };
        let guesses = candidates(start, told)?
            .into_par_iter()
            .map(|spec| Ok((search.first_guess(spec.clone())?, spec)));
        let guesses: Vec<_> = guesses.collect::<Result<_>>()?;
        // The best is fitted, and the first too unless it is hopeless.
        let (least, best) = (
            guesses.iter().map(|guess| guess.0.1).fold(f64::INFINITY, f64::min),
            guesses.iter().position_min_by(|a, b| a.0.1.total_cmp(&b.0.1)),
        );
        let hopeful = guesses
            .into_iter()
            .enumerate()
            .filter(|(at, guess)| Some(*at) == best || (*at == 0 && guess.0.1 <= HOPELESS * least));
        let hopeful = hopeful.map(|guess| guess.1).collect_vec();
        progress.begin("calibrating", (hopeful.len() + 1) as u64 * MOST_ROUNDS as u64);
        let fits: Vec<_> =
            hopeful.into_iter().map(|((point, _), base)| Ok((search.fit(point)?, base))).try_collect()?;
        if let Some((best, its_base)) =
            fits.into_iter().min_by(|a, b| a.0.residuals.cost().total_cmp(&b.0.residuals.cost()))
        {
            let (point, found) = search.keep_determined(best, &its_base)?;
            for (source, &chosen) in evidence.iter_mut().zip(&point.algorithms) {
                source.algorithms.swap(0, chosen);
            }
            (base, spec, errors) = (its_base, point.spec, found);
        }
    }
    let estimates =
        PARAMETERS.iter().filter(|parameter| (parameter.get)(&spec).is_some()).map(|parameter| Estimate {
            key: parameter.key,
            start: parameter.show(&base),
            value: parameter.show(&spec),
            uncertainty: errors.iter().find(|error| error.0 == parameter.key).map(|error| error.1),
        });
    Ok(Found { estimates: estimates.collect(), spec })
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
    fn best_algorithms(
        &self,
        spec: &ClusterSpec,
        unscaled: bool,
    ) -> Result<Vec<(usize, Vec<CallResiduals>)>> {
        let best = |source: &Evidence| {
            let each = (0..source.algorithms.len())
                .into_par_iter()
                .map(|at| Ok((at, source.residuals(spec, at, &source.fitted)?)));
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

    /// Brings the links to the right order of magnitude. Also gives the loss that a common factor would leave.
    fn first_guess(&self, mut spec: ClusterSpec) -> Result<(Point, f64)> {
        let mut chosen = self.best_algorithms(&spec, true)?;
        let off = |chosen: &[(usize, Vec<CallResiduals>)]| offset(chosen.iter().flat_map(|source| &source.1));
        for _ in 0..8 {
            let (before, mut next) = (off(&chosen), spec.clone());
            if before.abs() < 0.5 {
                break;
            }
            // Cables that follow `[network]` are pinned first, so that they move once.
            PARAMETERS[..2].iter().rev().for_each(|links| links.shift(&mut next, before));
            let after = self.best_algorithms(&next, true)?;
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
    fn fit(&self, point: Point) -> Result<Point> {
        let free = PARAMETERS.iter().filter(|parameter| (parameter.get)(&point.spec).is_some()).collect_vec();
        let point = self.descend(self.scan(point, &free)?, &free, &PROBES[..2])?;
        let algorithms =
            self.best_algorithms(&point.spec, false)?.into_iter().map(|source| source.0).collect_vec();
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
        let all = PARAMETERS.iter().filter(|parameter| (parameter.get)(&point.spec).is_some()).collect_vec();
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
