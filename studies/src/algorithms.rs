//! `algorithms`: every algorithm on the user's own counts and arrivals, fastest first.

mod classes;
mod skew;

use alltoallsim_engine::{Workload, replay};
use alltoallsim_models::algorithm::Family;
use alltoallsim_models::{Algorithm, Scenario};
use alltoallsim_results::caveats::AlgorithmCaveat;
use alltoallsim_results::interval::Interval;
use alltoallsim_results::metrics::Metric;
use alltoallsim_results::ranking::{NotTried, Ranked, Ranking, Timed};
use alltoallsim_results::samples::{Distribution, Quantity, relative};

use alltoallsim_traces::{Error, Result, Run, Wording};
use itertools::Itertools;
use rayon::prelude::*;

use self::classes::{ClassMeans, Classes};
use crate::Progress;
use crate::setup::{ScenarioRequest, Setup, algorithm_for};
use crate::simulate::accuracy::check_traced;
use crate::simulate::replicas::Ensemble;
use crate::simulate::subset::{ReplayCost, Rounds};

/// Parameters are tuned, and skews tried, on calls that take about this long.
const SAMPLE: ReplayCost = ReplayCost(1_000_000);

/// What the replay of all the calls gave for one algorithm.
struct Outcome {
    execution_s: Option<Distribution>,
    makespan_s: Option<f64>,
    interval_s: Option<Interval>,
    class_means_s: Vec<f64>,
}

/// What to rank.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The scenario, whose algorithm is the one to beat.
    pub scenario: ScenarioRequest,
    /// The names of the others. With none, all are ranked.
    pub only: Vec<String>,
}

/// An algorithm with the best value of its parameter, and the times of the values that were tried.
struct Tuned {
    algorithm: Algorithm,
    tuning: Vec<Timed>,
}

/// Ranks algorithms on the calls of `run`.
pub fn algorithms(run: &Run, request: &Request, progress: &dyn Progress) -> Result<Ranking> {
    let Setup { workload, scenario, traced, replicas, mut caveats, .. } = Setup::new(run, &request.scenario)?;
    let (run, library) = (workload.run(), traced.as_ref().unwrap_or(&scenario).algorithm.library());
    if run.exchanges().next().is_none() {
        return Err(Error::new("it has no all-to-all call", "give a trace that has").in_file(&run.source));
    }
    let sample = Rounds::of(&workload, &scenario)?.sample(SAMPLE);
    let families = match &request.only[..] {
        [] => Family::all(run, &scenario.algorithm),
        names => names.iter().map(|name| Family(vec![name.clone()])).collect(),
    };
    let (mut candidates, mut not_tried) = tune(&families, &sample, &scenario, progress)?;
    let current = scenario.algorithm.to_string();
    let known = candidates.iter().position(|candidate| candidate.algorithm.to_string() == current);
    let own = known.map_or(Tuned { algorithm: scenario.algorithm.clone(), tuning: Vec::new() }, |at| {
        candidates.remove(at)
    });
    candidates.insert(0, own);

    let first_alike = |candidate: &Tuned| {
        candidates.iter().position(|other| other.algorithm.acts_as_in(&candidate.algorithm, run))
    };
    let same_as = candidates.iter().filter_map(first_alike).collect_vec();
    let distinct = same_as.iter().copied().unique().collect_vec();
    let classes = Classes::of(run);
    let replays = distinct.len() as u64 * replicas;
    ReplayCost::of(&workload, &scenario)?.announce_duration(replays, &workload, progress);
    progress.begin("ranking", replays * run.calls.len() as u64);
    let outcomes = distinct.par_iter().map(|&at| {
        let scenario = Scenario { algorithm: candidates[at].algorithm.clone(), ..scenario.clone() };
        let ensemble = Ensemble::replay(&workload, &scenario, replicas, progress)?;
        let (pooled, means) = (ensemble.pooled(), ensemble.values(Metric::ExecutionMean));
        Ok(Outcome {
            execution_s: pooled.get(Quantity::Execution).map(|samples| samples.distribution()),
            makespan_s: pooled.makespan,
            interval_s: Interval::of(&means),
            class_means_s: classes.means(&ensemble.run),
        })
    });
    let outcomes: Vec<Result<_>> = outcomes.collect();
    let outcome = |at: usize| &outcomes[distinct.iter().take_while(|&&other| other != same_as[at]).count()];
    let current_mean = outcome(0).as_ref().map_err(Clone::clone)?.execution_s.map_or(0.0, |times| times.mean);

    let (mut ranking, mut class_means) = (Vec::new(), Vec::new());
    for (at, Tuned { algorithm, tuning }) in candidates.iter().enumerate() {
        match outcome(at) {
            Ok(Outcome { execution_s: Some(execution_s), makespan_s, interval_s, class_means_s }) => {
                class_means
                    .extend((same_as[at] == at).then_some(ClassMeans { algorithm, seconds: class_means_s }));
                ranking.push(Ranked {
                    algorithm: algorithm.to_string(),
                    execution_s: *execution_s,
                    interval_s: *interval_s,
                    makespan_s: *makespan_s,
                    change: relative(execution_s.mean, current_mean),
                    same_as: (same_as[at] != at).then(|| candidates[same_as[at]].algorithm.to_string()),
                    settings: algorithm.settings(library),
                    tuning: tuning.clone(),
                });
            }
            Ok(_) => {}
            Err(error) => not_tried.push(NotTried {
                algorithm: algorithm.to_string(),
                reason: Wording::default().word(error.cause()),
            }),
        }
    }
    ranking.sort_by(|a, b| a.execution_s.mean.total_cmp(&b.execution_s.mean));
    let ranked = class_means.iter().map(|means| means.algorithm).collect_vec();
    let by_skew = skew::levels(&sample, &scenario, &ranked, progress)?;
    let traced_error = check_traced(&workload, traced.as_ref(), &mut caveats)?;
    if sample.run().calls.len() < run.calls.len() {
        caveats.assume(AlgorithmCaveat::TunedOnSample { calls: sample.run().calls.len() });
    }
    if ranking.iter().any(|ranked| ranked.settings.is_none()) {
        caveats.assume(AlgorithmCaveat::NotInLibrary { library });
    }
    Ok(Ranking {
        best_available: ranking
            .iter()
            .find(|ranked| ranked.settings.is_some())
            .map(|ranked| ranked.algorithm.clone()),
        by_class: classes.winners(&class_means),
        library: library.to_string(),
        calls: run.calls.len(),
        ranking,
        current,
        by_skew,
        not_tried,
        traced_error,
        caveats,
    })
}

/// What algorithms are ranked by, in seconds.
fn mean_execution(workload: &Workload, scenario: &Scenario, algorithm: &Algorithm) -> Result<f64> {
    let predicted = replay(workload, &Scenario { algorithm: algorithm.clone(), ..scenario.clone() })?;
    Ok(Quantity::Execution.mean(&predicted).unwrap_or_default())
}

/// The best member of each family on a sample.
fn tune(
    families: &[Family],
    sample: &Workload,
    scenario: &Scenario,
    progress: &dyn Progress,
) -> Result<(Vec<Tuned>, Vec<NotTried>)> {
    let to_tune =
        families.iter().filter(|family| family.0.len() > 1).flat_map(|family| &family.0).collect_vec();
    let named = |name: &str| algorithm_for(sample.run(), name, scenario.algorithm.library());
    progress.begin("tuning", to_tune.len() as u64);
    let time = |name: &&String| {
        let mean = named(name).and_then(|algorithm| mean_execution(sample, scenario, &algorithm));
        progress.step();
        mean.map(|mean_s| Timed { algorithm: (*name).clone(), mean_s })
    };
    let mut times = to_tune.par_iter().map(time).collect::<Vec<_>>().into_iter();
    let (mut candidates, mut not_tried) = (Vec::new(), Vec::new());
    for Family(names) in families {
        let own = times.by_ref().take(if names.len() > 1 { names.len() } else { 0 });
        let (tuning, errors): (Vec<Timed>, Vec<Error>) = own.partition_result();
        match (tuning.iter().min_by(|a, b| a.mean_s.total_cmp(&b.mean_s)), errors.first()) {
            (Some(best), _) => candidates.push(Tuned { algorithm: named(&best.algorithm)?, tuning }),
            (None, None) => candidates.push(Tuned { algorithm: named(&names[0])?, tuning }),
            (None, Some(error)) => not_tried.push(NotTried {
                algorithm: names[0].clone(),
                reason: Wording::default().word(error.cause()),
            }),
        }
    }
    Ok((candidates, not_tried))
}
