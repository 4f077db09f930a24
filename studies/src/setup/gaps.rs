//! The time between calls: where it comes from, and what can be asked without it.

use std::borrow::Cow;

use alltoallsim_engine::{Chaining, GapSource, Workload, replay};
use alltoallsim_models::faults::Effect;
use alltoallsim_models::{Fault, Faults, Scenario};
use alltoallsim_results::caveats::Caveats;
use alltoallsim_results::samples::Quantity;
use alltoallsim_results::totals::check_timed;
use alltoallsim_traces::{Error, Gap, Op, Origin, Profile, Result, Run, Span, number};
use itertools::Itertools;

use super::estimate::RankTimes;
use super::request::{GapRequest, ScenarioRequest};

const GIVE_THE_GAP: &str = "give the time between calls with --compute 40ms, the job's length with --wall 900s, or a profile of it with --profile";

fn rounded(seconds: f64) -> Span {
    Span::from_seconds(number::rounded(seconds, 3))
}

/// A timeline with no time on it is none, if the request supplies a gap.
pub(super) fn open_to_a_gap<'a>(run: &'a Run, request: &ScenarioRequest) -> Cow<'a, Run> {
    let mut run = Cow::Borrowed(run);
    if request.gap.is_some() && run.times.enter.is_empty() && run.times.gap.is_empty() {
        run.to_mut().info.timeline = false;
    }
    run
}

/// The mean gap before an all-to-all of `whole`, by a profile of the same job, less the mean arrival offset that
/// adds to it.
pub(crate) fn from_profile(whole: &Run, profile: &Profile, caveats: &mut Caveats) -> Result<Gap> {
    let (path, ranks) = (&profile.source, whole.ranks());
    check_timed(profile)?;
    let refuse = |cause: String| {
        Error::new(cause, "give a profile of the traced job, or --compute or --wall").in_file(path)
    };
    if let Some(own) = profile.ranks.filter(|&own| own != ranks) {
        return Err(refuse(format!("it has {own} ranks, and the trace has {ranks}")));
    }
    let times = RankTimes::of(profile, ranks)
        .ok_or_else(|| refuse("it does not tell compute from MPI time".to_owned()))?;
    let traced = whole.rows() as f64 / ranks as f64;
    let ops = whole.calls.iter().map(|call| call.op).unique().collect_vec();
    let timers = ops.iter().filter_map(|&op| profile.call(op)).collect_vec();
    if timers.is_empty() && profile.lists_all_calls {
        return Err(refuse(format!(
            "it shows no {}, so it is not of the traced job",
            Profile::call_name(ops[0])
        )));
    }
    let counted = timers.iter().filter_map(|timer| profile.spread(&timer.calls).mean).sum::<f64>();
    let calls = if counted > 0.0 { counted } else { traced };
    if (calls - traced).abs() >= 1.0 {
        caveats.warn(format!(
            "A rank makes {calls:.0} of the traced kind of call in the profile, and {traced:.0} in the trace."
        ));
    }
    let per_call = |times: &Vec<f64>| times.iter().sum::<f64>() / ranks as f64 / calls;
    // The kind of all-to-all that the trace lacks is other MPI to it.
    let untraced =
        [Op::Alltoallv, Op::Alltoall].iter().zip(&times.exchanges).filter(|(op, _)| !ops.contains(op));
    let other = per_call(&times.other_mpi)
        + untraced.filter_map(|(_, times)| times.as_ref()).map(per_call).sum::<f64>();
    let (compute, other) = (per_call(&times.compute), if timers.is_empty() { 0.0 } else { other });
    let offset = Quantity::Lateness.mean(whole).unwrap_or(0.0);
    let rest = match timers.is_empty() {
        true => "It does not name the traced call, so all its MPI time is taken to be there".to_owned(),
        false => format!("Each gap also has {} of other MPI, which no scenario changes", rounded(other)),
    };
    caveats.warnings.extend(profile.warnings.iter().map(|warning| format!("{}: {warning}", path.display())));
    caveats.assume(format!(
        "By {}, a rank computes for {} between calls, its arrival offset included. {rest}.",
        path.display(),
        rounded(compute)
    ));
    Ok(Gap { compute: Span::from_seconds(compute - offset), other_mpi: Span::from_seconds(other) })
}

/// The calls of `run`, chained by `gap` if there is one.
pub(super) fn workload(run: Run, gap: Option<Gap>, request: &ScenarioRequest) -> Workload {
    let mut workload =
        Workload::new(run, gap.map(|gap| Chaining { compute: gap.compute, realign: request.realign }));
    if let Some(gap) = gap.filter(|gap| gap.other_mpi > Span::ZERO) {
        workload.gaps_mut().iter_mut().for_each(|own| own.other_mpi = gap.other_mpi);
    }
    workload
}

/// The gap that the request supplies. `whole` has all the calls of the trace, since the job's length covers them all.
pub(super) fn supplied(
    whole: &Run,
    base: &Scenario,
    request: &ScenarioRequest,
    caveats: &mut Caveats,
) -> Result<Option<Gap>> {
    let Some(gap) = &request.gap else { return Ok(None) };
    if whole.info.timeline {
        caveats.warn("The trace has its own gaps, so --compute and --wall are not used, nor is --profile. To stretch them, give --slow all:compute=2.");
        return Ok(None);
    }
    let compute = match gap {
        GapRequest::Profile(profile) => return from_profile(whole, profile, caveats).map(Some),
        GapRequest::Compute(compute) => *compute,
        GapRequest::Wall(wall) => from_wall(whole, *wall, base, caveats)?,
    };
    Ok(Some(Gap { compute, other_mpi: Span::ZERO }))
}

/// The compute before each call, if the calls and those gaps together fill a job of this length.
fn from_wall(whole: &Run, wall: Span, base: &Scenario, caveats: &mut Caveats) -> Result<Span> {
    let independent = Workload::new(whole.clone(), None);
    let all_timed = (0..whole.rows()).all(|row| whole.times.execution.get(row).is_some());
    let timed = if all_timed { whole.clone() } else { replay(&independent, base)? };
    let offsets = independent.gaps().iter().enumerate();
    let in_calls: f64 = offsets
        .map(|(row, offset)| (offset.compute + timed.times.execution.get(row).unwrap_or_default()).seconds())
        .sum();
    let (ranks, rows) = (whole.ranks() as f64, whole.rows() as f64);
    if in_calls > wall.seconds() * ranks {
        let cause =
            format!("--wall {wall} is shorter than the {} that its calls take", rounded(in_calls / ranks));
        return Err(Error::new(cause, "give the length of the whole job").in_file(&whole.source));
    }
    caveats
        .assume(format!("What --wall {wall} leaves after the calls is spread evenly over them, as compute."));
    Ok(Span::from_seconds((wall.seconds() * ranks - in_calls) / rows))
}

/// Takes the faults that the traced run had out of its gaps, and gives them for its scenario.
pub(super) fn take_out(
    had: &[Fault],
    workload: &mut Workload,
    traced: &Scenario,
    on_cluster: bool,
) -> Result<Faults> {
    if !on_cluster {
        return Err(Error::new(
            "--had needs the trace's own hosts in the cluster",
            "add them, or give --map-hosts",
        ));
    }
    let in_gaps = |fault: &&Fault| {
        matches!(fault.effect, Effect::Pause { .. })
            || (fault.effect.needs_gaps() && !workload.has_timeline())
    };
    if let Some(fault) = had.iter().find(in_gaps) {
        return Err(Error::new(
            format!("--had {fault} cannot be taken out of this trace's gaps"),
            "give the time that it added, as `delay=`",
        ));
    }
    let faults = Faults::new(had, &traced.cluster, traced.placement.0.len())?;
    workload.remove(&faults, &traced.placement);
    Ok(faults)
}

/// Says which kind of trace it is, and refuses what needs a gap that it lacks.
pub(super) fn describe(workload: &Workload, scenario: &Scenario, caveats: &mut Caveats) -> Result<()> {
    let run = workload.run();
    let offsets = !run.times.enter.is_empty();
    match workload.gap_source() {
        GapSource::Supplied(chaining) => {
            let skew = if chaining.realign {
                "Ranks start each gap together (--realign), so no skew carries over."
            } else {
                "All skew carries over from call to call; if other MPI realigns the ranks, give --realign."
            };
            let plus = if offsets { " plus its measured arrival offset" } else { "" };
            caveats.assume(format!(
            "The trace has no timeline. Each gap is an input: {}{plus}. Lateness and waits are predicted. {skew}",
            rounded(chaining.compute.seconds())
        ));
        }
        GapSource::Traced if run.info.estimate => {
            caveats.warnings.extend(run.other_mpi_warning());
        }
        GapSource::Traced => {
            caveats.assume("The trace has a timeline. Its gaps are the input, and execution times, lateness and waits are predicted.");
            if run.times.other_mpi.is_empty() {
                caveats.assume("Each gap is taken to be all compute, which no placement or link changes.");
            }
            let unknown = (0..run.rows())
                .filter(|&row| run.times.exit(row).is_none() && run.times.gap.get(row).is_none())
                .count();
            if unknown > 0 {
                caveats.warn(format!(
                "The trace lacks an enter or an exit in {unknown} of its {} rows. Gaps that cannot be had without them are taken to be zero.",
                run.rows()
            ));
            }
            caveats.warnings.extend(run.other_mpi_warning());
            if let Some(seconds) = run.info.clock_uncertainty_s.filter(|&seconds| seconds > 0.0) {
                caveats.assume(format!(
                    "Measured lateness and waits may be off by {}, as clocks differ.",
                    rounded(seconds)
                ));
            }
        }
        GapSource::None => {
            let arrivals =
                if offsets { "arrival offsets are an input" } else { "ranks are taken to arrive together" };
            caveats.assume(format!(
            "The trace has no timeline, so calls are independent and {arrivals}. Lateness and waits are not predicted. \
             To predict them, {GIVE_THE_GAP}."
        ));
            let fault = scenario
                .faults
                .iter()
                .find(|fault| fault.effect.needs_gaps())
                .map(|fault| format!("--slow {fault}"));
            let noise = scenario
                .noise
                .as_ref()
                .filter(|noise| noise.needs_gaps())
                .map(|noise| format!("--noise {noise}"));
            if let Some(flag) = fault.or(noise) {
                let cause = format!("{flag} acts on the time between calls, which this trace does not hold");
                return Err(Error::new(cause, GIVE_THE_GAP).in_file(&run.source));
            }
        }
    }
    if run.calls.iter().any(|call| matches!(call.op, Op::Barrier | Op::Allreduce)) {
        caveats.assume(
            "A barrier or an allreduce ends a few latencies after its last member enters, and loads no link.",
        );
    }
    if let Some(noise) = &scenario.noise {
        caveats.assume(format!(
            "The noise {noise} adds to whatever noise the trace's gaps hold, with seed {}.",
            scenario.draws.seed
        ));
    }
    if run.info.origin == Origin::Predicted {
        caveats.assume("The trace is itself a prediction. Its times stand where measured ones would, and its gaps hold any slow compute that it had.");
    }
    Ok(())
}
