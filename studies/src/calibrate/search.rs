//! The search for the discipline and the algorithms that explain the evidence best.

mod descent;
mod objective;

use alltoallsim_models::ClusterSpec;
use alltoallsim_models::cluster::{NetworkSpec, Protocol, Sharing};
use alltoallsim_results::calibration::Estimate;
use alltoallsim_results::caveats::{CalibrationCaveat, Caveats};
use alltoallsim_traces::{Bytes, Result, Wording};
use itertools::Itertools;
use rayon::prelude::*;

use self::descent::{Descent, Fitted};
use self::objective::{Objective, Point, Rates, bias};
use super::evidence::Evidence;
use super::parameters::PARAMETERS;

/// A candidate whose first guess is this many times worse than the best one's is not fitted.
const HOPELESS: f64 = 1.6;
/// With fewer messages than this in a replay of all the evidence, every candidate is fitted, and more than once.
const CHEAP_MESSAGES: usize = 30_000;
/// No other discipline is tried after a fit this close, since real calls vary by more.
const UNBEATABLE: f64 = 0.005;
/// A fit that costs no more than this share above the best is as good.
const CLOSE: f64 = 0.15;

pub(super) struct Found {
    pub spec: ClusterSpec,
    pub estimates: Vec<Estimate>,
}

/// A point to fit from.
struct Guess {
    /// The starting cluster, under the discipline that is tried.
    candidate: ClusterSpec,
    /// The same with its links at the right order of magnitude.
    point: Point,
    /// The point's cost, apart from a factor that is common to all times.
    cost_without_bias: f64,
}

impl Guess {
    /// Queues are dear to try, and a credit-based fabric that runs at about its stated speed has none.
    fn rules_out_queues(&self) -> bool {
        self.candidate.network.protocol == Protocol::Get && self.point.spec == self.candidate
    }
}

/// Finds the best cluster, and puts each source's best algorithm first. `told` is the discipline, if it is known.
pub(super) fn search(
    start: &ClusterSpec,
    told: Option<Sharing>,
    evidence: &mut [Evidence],
    caveats: &mut Caveats,
) -> Result<Found> {
    let fits = fit_candidates(start, told, evidence)?;
    let Some((best, others)) = fits.split_first() else {
        caveats.warn(CalibrationCaveat::NothingFitted);
        let mut spec = start.clone();
        spec.network.sharing = told.or(spec.network.sharing);
        return Ok(Found { estimates: estimates(start, &spec, None), spec });
    };
    warn_of_close_fits(&best.point, others, caveats);
    for (source, &chosen) in evidence.iter_mut().zip(&best.point.algorithms) {
        source.algorithms.swap(0, chosen);
    }
    let spec = best.point.spec.clone();
    Ok(Found { estimates: estimates(start, &spec, Some(best)), spec })
}

/// The fit from each guess that is worth trying, the best first.
fn fit_candidates(start: &ClusterSpec, told: Option<Sharing>, evidence: &[Evidence]) -> Result<Vec<Fitted>> {
    let trials = evidence.iter().flat_map(|source| &source.fitted);
    let calls = trials.flat_map(|trial| trial.workload.run().calls.iter());
    let is_cheap = calls.map(|call| call.size().pow(2)).sum::<usize>() < CHEAP_MESSAGES;
    let objective = Objective { evidence, outliers: &[] };
    let guesses = if evidence.is_empty() {
        Vec::new()
    } else if is_cheap {
        every_guess(objective, candidates(start, told)?)?
    } else {
        hopeful_guesses(objective, candidates(start, told)?)?
    };
    let descent = Descent { objective, start, is_cheap };
    let mut fits: Vec<Fitted> = Vec::new();
    for (_, of_one_discipline) in &guesses.into_iter().chunk_by(|guess| guess.candidate.network.sharing) {
        let guesses = of_one_discipline.collect_vec().into_par_iter();
        fits.extend(
            guesses.map(|guess| descent.fit(guess.point, guess.candidate)).collect::<Result<Vec<_>>>()?,
        );
        fits.sort_by(|a, b| a.point.residuals.cost().total_cmp(&b.point.residuals.cost()));
        if fits[0].point.residuals.typical() < UNBEATABLE {
            break;
        }
    }
    Ok(fits)
}

fn warn_of_close_fits(best: &Point, others: &[Fitted], caveats: &mut Caveats) {
    for other in others.iter().map(|other| &other.point) {
        if best.residuals.beat(&other.residuals, CLOSE) {
            continue;
        }
        if other.spec.network.sharing != best.spec.network.sharing {
            caveats.warn(CalibrationCaveat::SharingUndecided);
        } else if other.algorithms != best.algorithms {
            caveats.warn(CalibrationCaveat::AlgorithmUndecided);
        }
    }
    caveats.warnings =
        caveats.warnings.drain(..).unique_by(|warning| Wording::default().word(warning)).collect();
}

/// Each free parameter of `spec`, which is the result of `fit` if there was one.
fn estimates(start: &ClusterSpec, spec: &ClusterSpec, fit: Option<&Fitted>) -> Vec<Estimate> {
    let estimates = descent::free_parameters(start, spec).into_iter().map(|parameter| Estimate {
        key: parameter.key,
        start: parameter.show(fit.map_or(start, |fit| &fit.candidate)),
        value: parameter.show(spec),
        uncertainty: fit.and_then(|fit| fit.standard_errors.get(parameter.key).copied()),
    });
    estimates.collect()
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

/// A guess for each candidate under each algorithm.
fn every_guess(objective: Objective, candidates: Vec<ClusterSpec>) -> Result<Vec<Guess>> {
    let algorithms = objective.evidence.iter().map(|source| source.algorithms.len()).max().unwrap_or(1);
    let mut guesses: Vec<Guess> = Vec::new();
    for candidate in candidates {
        if guesses.first().is_some_and(Guess::rules_out_queues) {
            break;
        }
        let guess = |algorithm| first_guess(objective, candidate.clone(), Some(algorithm));
        guesses.extend((0..algorithms).into_par_iter().map(guess).collect::<Result<Vec<_>>>()?);
    }
    Ok(guesses)
}

/// The best guess, and the first candidate's too unless it is hopeless.
fn hopeful_guesses(objective: Objective, candidates: Vec<ClusterSpec>) -> Result<Vec<Guess>> {
    let mut guesses = Vec::new();
    for candidate in candidates {
        let guess = first_guess(objective, candidate, None)?;
        let is_settled = guess.rules_out_queues();
        guesses.push(guess);
        if is_settled {
            break;
        }
    }
    let least = guesses.iter().map(|guess| guess.cost_without_bias).fold(f64::INFINITY, f64::min);
    let hopeful = guesses.into_iter().enumerate().filter_map(|(index, guess)| {
        let allowed = if index == 0 { least * HOPELESS } else { least };
        (guess.cost_without_bias <= allowed).then_some(guess)
    });
    Ok(hopeful.collect())
}

/// Scales a candidate's links until its times are of the right order of magnitude, or no longer follow the links.
fn first_guess(objective: Objective, candidate: ClusterSpec, algorithm: Option<usize>) -> Result<Guess> {
    const MOST_SCALINGS: usize = 8;
    const SMALL_BIAS: f64 = 0.5;
    const LEAST_GAIN: f64 = 0.002;
    let [host_links, trunks, ..] = &PARAMETERS;
    let mut spec = candidate.clone();
    let mut sources = objective.best_algorithms(&spec, Rates::Guessed, algorithm)?;
    for _ in 0..MOST_SCALINGS {
        let bias_before = bias(&sources);
        if bias_before.abs() < SMALL_BIAS {
            break;
        }
        let mut scaled = spec.clone();
        // Trunks that follow `[network]` are pinned first, so that they move once.
        trunks.shift(&mut scaled, bias_before);
        host_links.shift(&mut scaled, bias_before);
        let replayed = objective.best_algorithms(&scaled, Rates::Guessed, algorithm)?;
        if bias_before.abs() - bias(&replayed).abs() < LEAST_GAIN {
            break;
        }
        (spec, sources) = (scaled, replayed);
    }
    let cost_without_bias = objective.cost_without_bias(&sources);
    Ok(Guess { candidate, point: objective.point(spec, &sources), cost_without_bias })
}
