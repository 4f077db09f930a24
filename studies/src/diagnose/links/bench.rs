//! Replays a sample of the runs under a hypothesis, and says how near that comes to what was measured.
//!
//! Two things are compared. Execution times say how much slower the calls are. They seldom say where: once ranks
//! wait for one another, all have the same time. But the order in which ranks leave differs with the link that is
//! slow, and averaged over calls it stands out from the chaos of any one.

use std::ops::Range;

use alltoallsim_engine::{Chaining, Workload, replay};
use alltoallsim_models::faults::Effect;
use alltoallsim_models::{Fault, Faults, Scenario};
use alltoallsim_results::samples::{Mean, Quantity};
use alltoallsim_traces::{Call, CallId, Ranges, Result, Run, Span, Time};
use itertools::Itertools;
use rayon::prelude::*;

use crate::Progress;
use crate::diagnose::series::median;

/// At most so many rounds of calls of each run are replayed, with about so many messages, in so many stretches.
const ROUNDS: usize = 48;
const MESSAGES: usize = 1_000_000;
const STRETCHES: usize = 4;
/// A call that takes less than this share of the mean says more of processors than of links.
const BRIEF: f64 = 0.3;
/// What a unit of common factor, in logarithms, costs in misfit.
const OFF_COST: f64 = 0.1;
/// Errors in the order of leaving are this many times smaller than in execution times, and never below this.
const ORDER_WEIGHT: f64 = 8.0;
const ORDER_NOISE: f64 = 0.002;
/// The least error of execution times that real runs have.
const NOISE: f64 = 0.01;

/// One call, by member.
#[derive(Clone, Debug)]
pub(super) struct CallTimes {
    pub execution: Vec<f64>,
    /// How much later than usual each left. A trace with no timeline has only how much longer each took.
    pub order: Vec<f64>,
}

/// The all-to-all calls of each run.
pub(super) type Times = Vec<Vec<CallTimes>>;

/// How near two sets of times are.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Misfit {
    /// By both measures.
    pub score: f64,
    /// The typical relative error of an execution time.
    pub error: f64,
    /// The common factor that was allowed for.
    pub scale: f64,
    /// The logarithm of the common factor that it would take.
    pub level: f64,
}

/// A link that is so much slower, in all calls or in some of each run.
#[derive(Clone, Debug)]
pub(super) struct SlowLink {
    pub name: String,
    pub factor: f64,
    pub windows: Option<Vec<Range<usize>>>,
}

pub(super) struct Bench<'a> {
    pub workloads: Vec<Workload>,
    pub scenarios: Vec<Scenario>,
    pub measured: Times,
    pub progress: &'a dyn Progress,
}

/// The workload of some stretches of a run. If it has no timeline, `carried` says whether skew carries over.
pub(super) fn sample(run: &Run, carried: bool) -> Workload {
    let starts = run.round_bounds(|call| call.op.is_exchange());
    let rounds = starts.len() - 1;
    let each = (MESSAGES / run.ranks().pow(2)).clamp(8, ROUNDS).div_ceil(STRETCHES);
    let kept = (0..STRETCHES)
        .map(|at| at * rounds / STRETCHES)
        .map(|first| run.calls[starts[first]].id..=run.calls[starts[rounds.min(first + each)] - 1].id)
        .collect_vec();
    let mut run = run.filter(|call| kept.iter().any(|stretch| stretch.contains(&call.id)));
    if carried && !run.info.timeline {
        // A rank that seems far earlier than most was held up in the profiler's barrier, in another run.
        for call in run.calls.clone().iter() {
            let usual = Span::from_seconds(median(
                call.rows().filter_map(|row| Some(run.times.enter.get(row)?.seconds())),
            ));
            call.rows().for_each(|row| {
                run.times.enter.set(row, run.times.enter.get(row).map(|offset| offset.max(usual)))
            });
        }
    }
    // Any gap will do that lets the queues drain.
    let compute = Span::from_seconds(Quantity::Execution.mean(&run).unwrap_or(0.0));
    Workload::new(run, carried.then_some(Chaining { compute, realign: false }))
}

/// The calls that are compared: all that were timed, but a first one that opened connections, and brief ones.
pub(super) fn compared(run: &Run) -> Vec<&Call> {
    let mut calls = run
        .exchanges()
        .filter(|call| call.rows().all(|row| run.times.execution.get(row).is_some()))
        .collect_vec();
    let mean = |call: &&Call| Quantity::Execution.call_mean(run, call).unwrap_or(0.0);
    let alike = calls.iter().skip(1).filter(|call| call.comm == calls[0].comm).map(mean).collect_vec();
    if !alike.is_empty()
        && calls[0].id == CallId(0)
        && mean(&calls[0]) > 1.3 * alike.into_iter().fold(0.0, f64::max)
    {
        calls.remove(0);
    }
    let usual = calls.iter().map(mean).collect::<Mean>().get().unwrap_or(0.0);
    calls.retain(|call| mean(call) > BRIEF * usual);
    calls
}

/// The times that `run` has for the calls of `source`.
pub(super) fn times(source: &Run, run: &Run) -> Vec<CallTimes> {
    let call = |call: &Call| {
        let execution =
            call.rows().map(|row| run.times.execution.get(row).unwrap_or_default().seconds()).collect_vec();
        let exits = call.rows().map(|row| run.times.exit(row).unwrap_or(Time::START).elapsed().seconds());
        let ends = if source.info.timeline { exits.collect() } else { execution.clone() };
        let usual = ends.iter().sum::<f64>() / ends.len() as f64;
        CallTimes { execution, order: ends.iter().map(|end| end - usual).collect() }
    };
    compared(source).into_iter().map(call).collect()
}

pub(super) fn total(times: &Times) -> f64 {
    times.iter().flatten().flat_map(|call| &call.execution).sum()
}

/// Each call's mean distance from `reference`, over its mean there, with the times multiplied by `scale`.
pub(super) fn distances(times: &Times, reference: &Times, scale: f64) -> Vec<Vec<f64>> {
    let call = |(own, other): (&CallTimes, &CallTimes)| {
        let apart: f64 = own.execution.iter().zip(&other.execution).map(|(a, b)| (scale * a - b).abs()).sum();
        // One wild call must not decide.
        (apart / other.execution.iter().sum::<f64>().max(1e-12)).min(1.0)
    };
    times.iter().zip(reference).map(|(own, other)| own.iter().zip(other).map(call).collect()).collect()
}

impl Bench<'_> {
    pub fn replay(&self, slow: &[&SlowLink]) -> Result<Times> {
        let each =
            self.workloads.par_iter().zip(&self.scenarios).enumerate().map(|(at, (workload, scenario))| {
                let run = workload.run();
                let during = |window: &Range<usize>| {
                    compared(run)[window.clone()].iter().map(|call| call.id.0).collect::<Ranges>()
                };
                let fault = |link: &&SlowLink| Fault {
                    subject: link.name.clone(),
                    effect: Effect::Link(link.factor),
                    calls: link.windows.as_ref().map(|windows| during(&windows[at])),
                };
                let faults = scenario.faults.iter().cloned().chain(slow.iter().map(fault)).collect_vec();
                let faults = Faults::new(&faults, &scenario.cluster, run.ranks())?;
                Ok(times(run, &replay(workload, &Scenario { faults, ..scenario.clone() })?))
            });
        let times = each.collect();
        self.progress.step();
        times
    }

    /// For each rank of a run, how much later it leaves in `reference` than in `times`, on average.
    pub fn later(&self, at: usize, times: &Times, reference: &Times, scale: f64) -> Vec<Option<f64>> {
        let run = self.workloads[at].run();
        let mut ranks = vec![Mean::default(); run.ranks()];
        for ((call, own), other) in compared(run).into_iter().zip(&times[at]).zip(&reference[at]) {
            // With no timeline, only the first calls, which all start together, show the order of leaving.
            if !run.info.timeline
                && self.workloads[at].has_timeline()
                && run.members(call).iter().all(|rank| ranks[rank.index()].get().is_some())
            {
                break;
            }
            let apart = other.order.iter().zip(&own.order).map(|(a, b)| a - scale * b);
            run.members(call).iter().zip(apart).for_each(|(rank, apart)| ranks[rank.index()].add(apart));
        }
        ranks.into_iter().map(Mean::get).collect()
    }

    /// The misfit of `times`, given a common factor of up to `allowed` in logarithms.
    pub fn misfit(&self, times: &Times, reference: &Times, allowed: f64) -> Misfit {
        let sum = |call: &CallTimes| call.execution.iter().sum::<f64>();
        let calls = times.iter().flatten().zip(reference.iter().flatten());
        let level =
            median(calls.map(|(own, other)| (sum(other) / sum(own)).ln()).filter(|off| off.is_finite()));
        let mean = |values: &mut dyn Iterator<Item = f64>| values.collect::<Mean>().get().unwrap_or(0.0);
        let usual =
            mean(&mut reference.iter().flatten().flat_map(|call| call.execution.iter().copied())).max(1e-12);
        let at = |off: f64| {
            let error = mean(&mut distances(times, reference, off.exp()).into_iter().flatten());
            // Real ranks leave less far apart than the model's, since noise blurs them.
            let order = |blur: f64| {
                mean(
                    &mut (0..times.len())
                        .flat_map(|run| self.later(run, times, reference, blur * off.exp()))
                        .flatten()
                        .map(f64::abs),
                )
            };
            let (cost, order) = (
                if allowed.is_finite() { OFF_COST * off.abs() } else { 0.0 },
                order(1.0).min(order(0.65)) / usual,
            );
            Misfit {
                score: ((error + cost + NOISE) * ORDER_WEIGHT * (order + ORDER_NOISE)).sqrt(),
                error,
                scale: off.exp(),
                level,
            }
        };
        [level.clamp(-allowed, allowed), 0.0]
            .map(at)
            .into_iter()
            .min_by(|a, b| a.score.total_cmp(&b.score))
            .unwrap_or_default()
    }
}
