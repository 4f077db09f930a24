//! From a guess to the figures that fit best, and which of them the data determine.

use alltoallsim_models::ClusterSpec;
use alltoallsim_traces::Result;
use itertools::Itertools;
use rayon::prelude::*;

use super::{MOST_ROUNDS, Point, Search, free};
use crate::calibrate::least_squares::{independent_lengths, step};
use crate::calibrate::parameters::{MEMORY, Parameter, Unit};

/// The changes, in logarithms, by which slopes are measured. Large ones come first, as residuals are rough.
const PROBES: [f64; 3] = [0.3, 0.08, 0.015];
/// The changes, towards a slower cluster, that a scan tries.
const JUMPS: [f64; 6] = [-1.5, -0.5, 0.5, 1.1, 1.8, 2.5];
/// The change by which a figure's effect is judged, and one too small to have any.
const WIDE: f64 = 0.7;
const NUDGE: f64 = 0.001;
/// Figures are kept to four digits, so no fit gets closer than this.
const EXACT: f64 = 1e-4;
/// A figure is determined if its standard error is below this, and if doubling it would change the typical
/// call by more than `LEAST_EFFECT` in a way that no earlier figure can.
const DETERMINED: f64 = 0.3;
const LEAST_EFFECT: f64 = 0.004;
/// Calls share the model's own error, so no more than this many of a source count as independent.
const INDEPENDENT_CALLS: usize = 16;
/// A call is an outlier if it is off by a factor of two, and by this many typical residuals.
const LEAST_OUTLIER: f64 = 0.7;
const OUTLIER: f64 = 8.0;

impl Search<'_> {
    /// The whole fit from one guess, with the standard error of each figure that the data determine.
    pub fn fit_without_outliers(
        &self,
        guess: Point,
        base: &ClusterSpec,
    ) -> Result<(Point, Vec<(&'static str, f64)>)> {
        let rough = self.fit(guess)?;
        let far = LEAST_OUTLIER.max(OUTLIER * rough.residuals.typical());
        let calls = self.calls(&rough.spec, &rough.algorithms)?;
        let outliers = calls.iter().flatten().map(|call| call[0].abs() > far).collect_vec();
        let search = Search { outliers: &outliers, ..*self };
        let mut point = search.at(rough.spec, &rough.algorithms)?;
        if self.cheap && point.residuals.typical() >= EXACT {
            let mut free = free(self.start, &point.spec);
            free.retain(|parameter| !parameter.is_idle(&point.spec));
            point = search.try_memory_limit(search.descend(point, &free, &PROBES[1..])?, &free)?;
        }
        let (point, errors) = search.keep_determined(point, base)?;
        Ok((self.at(point.spec, &point.algorithms)?, errors))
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

    /// A memory bandwidth that holds nothing back has no slope. This lowers it until it does, and fits from there.
    fn try_memory_limit(&self, point: Point, free: &[&Parameter]) -> Result<Point> {
        const STEP: f64 = -0.15;
        let Some(memory) = free.iter().find(|parameter| parameter.key == MEMORY) else { return Ok(point) };
        let mut spec = point.spec.clone();
        for steps in 0..MOST_ROUNDS {
            memory.shift(&mut spec, STEP);
            let lowered = self.at(spec.clone(), &point.algorithms)?;
            if point.residuals.beat(&lowered.residuals, 0.3) || lowered.residuals.beat(&point.residuals, 0.3)
            {
                let moving = free
                    .iter()
                    .copied()
                    .filter(|parameter| steps > 0 && !parameter.is_idle(&spec))
                    .collect_vec();
                let fitted = self.descend(lowered, &moving, &PROBES[1..])?;
                return Ok(if fitted.residuals.beat(&point.residuals, 0.1) { fitted } else { point });
            }
        }
        Ok(point)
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
