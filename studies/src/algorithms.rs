//! `algorithms`: every algorithm on the user's own counts and arrivals, fastest first.

mod classes;
mod skew;
mod timing;

use alltoallsim_engine::Workload;
use alltoallsim_models::algorithm::Family;
use alltoallsim_models::{Algorithm, Scenario};
use alltoallsim_results::interval::Interval;
use alltoallsim_results::metrics::Metric;
use alltoallsim_results::ranking::{NotTried, Ranked, Ranking, Timed};
use alltoallsim_results::samples::{Quantity, relative};
use alltoallsim_traces::text::counted;
use alltoallsim_traces::{Error, Result, Run};
use itertools::Itertools;
use rayon::prelude::*;

use self::classes::Classes;
use self::timing::mean_execution;
use crate::Progress;
use crate::setup::{ScenarioRequest, Setup, algorithm_for};
use crate::simulate::accuracy::check_traced;
use crate::simulate::replicas::Ensemble;
use crate::simulate::subset::{Rounds, Work};

/// Parameters are tuned, and skews tried, on calls that take about this long.
const SAMPLE: Work = Work(1_000_000);

/// What to rank.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The scenario, whose algorithm is the one to beat.
    pub scenario: ScenarioRequest,
    /// The names of the others. With none, all are ranked.
    pub only: Vec<String>,
}

/// A family's best member.
struct Entrant {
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
    let (mut entrants, mut not_tried) = tune(&families, &sample, &scenario, progress)?;
    let current = scenario.algorithm.to_string();
    let known = entrants.iter().position(|entrant| entrant.algorithm.to_string() == current);
    let own = known.map_or(Entrant { algorithm: scenario.algorithm.clone(), tuning: Vec::new() }, |at| {
        entrants.remove(at)
    });
    entrants.insert(0, own);

    let first_alike = |entrant: &Entrant| {
        entrants.iter().position(|other| other.algorithm.acts_as_in(&entrant.algorithm, run))
    };
    let twin = entrants.iter().filter_map(first_alike).collect_vec();
    let distinct = twin.iter().copied().unique().collect_vec();
    let classes = Classes::of(run);
    Work::of(&workload, &scenario)?.foretell(distinct.len() as u64 * replicas, &workload, progress);
    progress.begin("ranking", (distinct.len() * run.calls.len()) as u64 * replicas);
    let outcomes = distinct.par_iter().map(|&at| {
        let scenario = Scenario { algorithm: entrants[at].algorithm.clone(), ..scenario.clone() };
        let ensemble = Ensemble::replay(&workload, &scenario, replicas, progress)?;
        let (pooled, means) = (ensemble.pooled(), ensemble.values(Metric::ExecutionMean));
        let execution = pooled.get(Quantity::Execution).map(|samples| samples.distribution());
        Ok((execution, pooled.makespan, Interval::of(&means), classes.means(&ensemble.run)))
    });
    let outcomes: Vec<Result<_>> = outcomes.collect();
    let outcome = |at: usize| &outcomes[distinct.iter().take_while(|&&other| other != twin[at]).count()];
    let usual = outcome(0).as_ref().map_err(Clone::clone)?.0.map_or(0.0, |times| times.mean);

    let (mut ranking, mut class_means) = (Vec::new(), Vec::new());
    for (at, Entrant { algorithm, tuning }) in entrants.iter().enumerate() {
        match outcome(at) {
            Ok((Some(execution_s), makespan_s, interval_s, means)) => {
                class_means.extend((twin[at] == at).then(|| (algorithm, &means[..])));
                ranking.push(Ranked {
                    algorithm: algorithm.to_string(),
                    execution_s: *execution_s,
                    interval_s: *interval_s,
                    makespan_s: *makespan_s,
                    change: relative(execution_s.mean, usual),
                    same_as: (twin[at] != at).then(|| entrants[twin[at]].algorithm.to_string()),
                    settings: algorithm.settings(library),
                    tuning: tuning.clone(),
                });
            }
            Ok(_) => {}
            Err(error) => not_tried
                .push(NotTried { algorithm: algorithm.to_string(), reason: error.cause().to_owned() }),
        }
    }
    ranking.sort_by(|a, b| a.execution_s.mean.total_cmp(&b.execution_s.mean));
    let by_skew =
        skew::levels(&sample, &scenario, &class_means.iter().map(|pair| pair.0).collect_vec(), progress)?;
    let traced_error = check_traced(&workload, traced.as_ref(), &mut caveats)?;
    if sample.run().calls.len() < run.calls.len() {
        let calls = counted(sample.run().calls.len(), "call");
        caveats.assume(format!(
            "Parameters are tuned, and other skews tried, on {calls}. The ranking is on all."
        ));
    }
    if ranking.iter().any(|ranked| ranked.settings.is_none()) {
        caveats.assume(format!(
            "An algorithm that {library} lacks is timed as its schedule alone, with its local copies and with the same \
             cost for each message. A real implementation may cost more."
        ));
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

/// The best member of each family on a sample.
fn tune(
    families: &[Family],
    sample: &Workload,
    scenario: &Scenario,
    progress: &dyn Progress,
) -> Result<(Vec<Entrant>, Vec<NotTried>)> {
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
    let (mut entrants, mut not_tried) = (Vec::new(), Vec::new());
    for Family(names) in families {
        let own = times.by_ref().take(if names.len() > 1 { names.len() } else { 0 });
        let (tuning, errors): (Vec<Timed>, Vec<Error>) = own.partition_result();
        match (tuning.iter().min_by(|a, b| a.mean_s.total_cmp(&b.mean_s)), errors.first()) {
            (Some(best), _) => entrants.push(Entrant { algorithm: named(&best.algorithm)?, tuning }),
            (None, None) => entrants.push(Entrant { algorithm: named(&names[0])?, tuning }),
            (None, Some(error)) => {
                not_tried.push(NotTried { algorithm: names[0].clone(), reason: error.cause().to_owned() })
            }
        }
    }
    Ok((entrants, not_tried))
}
