//! What each finding costs, and why a run is slower than a good one.

use alltoallsim_engine::{Workload, replay};
use alltoallsim_models::faults::Effect;
use alltoallsim_models::{Fault, Faults, Scenario};
use alltoallsim_results::diagnosis::{Finding, Kind, Slowdown, Undecided};
use alltoallsim_results::samples::Quantity;
use alltoallsim_traces::{Result, Run, Span};
use itertools::Itertools;
use rayon::prelude::*;

use crate::setup::Setup;

/// The makespan, or with no timeline the time that a rank spends in calls.
fn duration(run: &Run) -> f64 {
    let in_calls =
        || Quantity::Execution.in_run(run).map(|value| value.1.seconds()).sum::<f64>() / run.ranks() as f64;
    run.makespan().map_or_else(in_calls, Span::seconds)
}

/// A finding as a fault in one of the runs, if it shows there.
fn fault(finding: &Finding, run: usize, has_gaps: bool) -> Option<Fault> {
    let stretch = finding.only_in.iter().find(|stretch| stretch.run == run);
    let calls = if finding.only_in.is_empty() {
        None
    } else {
        Some(format!("{}-{}", stretch?.calls[0], stretch?.calls[1]).parse().ok()?)
    };
    let effect = match (finding.kind, finding.factor) {
        (Kind::SlowLink, factor) => Effect::Link(factor?),
        (Kind::SlowHost, Some(factor)) if has_gaps => Effect::Compute(factor),
        (Kind::HeavyRank, Some(factor)) if has_gaps => Effect::Rank(factor),
        _ => Effect::Delay(Span::from_seconds(finding.delay_s?)),
    };
    Some(Fault { subject: finding.subject.clone(), effect, calls })
}

/// The workload and scenario of a run with `present` in it and `removed` taken out.
fn without(
    setup: &Setup,
    run: usize,
    present: &[&Finding],
    removed: &[&Finding],
) -> Result<(Workload, Scenario)> {
    let (mut workload, scenario) = (setup.workload.clone(), &setup.scenario);
    let faults = |findings: &[&Finding], links: bool| {
        let of_kind = findings.iter().filter(|finding| (finding.kind == Kind::SlowLink) == links);
        // A host that another run had may not be in this run's cluster.
        let here = of_kind.filter(|finding| {
            finding.kind != Kind::SlowHost || scenario.cluster.find(&finding.subject).is_some()
        });
        let faults =
            here.filter_map(|finding| fault(finding, run, setup.workload.run().info.timeline)).collect_vec();
        Faults::new(&faults, &scenario.cluster, scenario.placement.0.len())
    };
    workload.remove(&faults(removed, false)?, &scenario.placement);
    Ok((workload, Scenario { faults: faults(present, true)?, ..scenario.clone() }))
}

fn predict((workload, scenario): (Workload, Scenario)) -> Result<f64> {
    Ok(duration(&replay(&workload, &scenario)?))
}

/// Gives each finding its cost.
pub(super) fn price(findings: &mut [Finding], setups: &[Setup]) -> Result<()> {
    let group = |at: usize| if findings[at].kind == Kind::HeavyRank { None } else { Some(at) };
    let groups = (0..findings.len()).map(group).unique().collect_vec();
    let mean = |gone: Option<Option<usize>>| {
        let (removed, present): (Vec<_>, Vec<_>) =
            findings.iter().enumerate().partition(|&(at, _)| Some(group(at)) == gone);
        let [removed, present] =
            [removed, present].map(|some| some.into_iter().map(|finding| finding.1).collect_vec());
        let each = setups
            .par_iter()
            .enumerate()
            .map(|(run, setup)| predict(without(setup, run, &present, &removed)?));
        Ok(each.collect::<Result<Vec<f64>>>()?.iter().sum::<f64>() / setups.len() as f64)
    };
    let gone = groups.iter().copied().map(Some).chain((!groups.is_empty()).then_some(None)).collect_vec();
    let times = gone.into_par_iter().map(mean).collect::<Result<Vec<f64>>>()?;
    let costs = (0..findings.len())
        .map(|at| {
            groups
                .iter()
                .position(|&known| known == group(at))
                .map(|place| times[groups.len()] - times[place])
        })
        .collect_vec();
    findings.iter_mut().zip(costs).for_each(|(finding, cost)| finding.cost_s = cost);
    Ok(())
}

/// Takes the causes out of the first run one kind after another, and sees what each step saves.
pub(super) fn split(
    findings: &[Finding],
    undecided: &[Undecided],
    bad: &Setup,
    good: &Setup,
) -> Result<Slowdown> {
    let all = findings.iter().chain(undecided.iter().filter_map(|open| open.first.as_ref())).collect_vec();
    let hosts = findings.iter().filter(|finding| finding.kind == Kind::SlowHost).collect_vec();
    let (mut level, scenario) = without(bad, 0, &[], &all)?;
    let [now, then] = [&level, &good.workload].map(|workload| {
        workload.gaps().iter().map(|gap| gap.compute.seconds()).sum::<f64>() / workload.gaps().len() as f64
    });
    if level.has_timeline() && now > 0.0 {
        level.gaps_mut().iter_mut().for_each(|gap| gap.compute = gap.compute.scaled(then / now));
    }
    let healthy = Scenario { algorithm: scenario.algorithm.clone(), ..good.scenario.clone() };
    let steps = [
        without(bad, 0, &all, &[])?,
        without(bad, 0, &[], &[])?,
        without(bad, 0, &[], &hosts)?,
        without(bad, 0, &[], &all)?,
        (level, scenario),
        (good.workload.clone(), healthy),
    ];
    let times = steps.into_par_iter().map(predict).collect::<Result<Vec<f64>>>()?;
    let [links_s, hosts_s, ranks_s, compute_s, counts_s] =
        std::array::from_fn(|at| times[at] - times[at + 1]);
    let total_s = duration(bad.workload.run()) - duration(good.workload.run());
    Ok(Slowdown {
        total_s,
        links_s,
        hosts_s,
        ranks_s,
        compute_s,
        counts_s,
        unexplained_s: total_s - (times[0] - times[5]),
    })
}
