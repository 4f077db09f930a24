//! The time between calls: where it comes from, and what can be asked without it.

use std::borrow::Cow;

use alltoallsim_engine::{Chaining, Workload, replay};
use alltoallsim_models::faults::Effect;
use alltoallsim_models::{Fault, Faults, Scenario};
use alltoallsim_traces::{Error, Op, Origin, Result, Run, Span, number};

use super::{Caveats, Options};

const GIVE_THE_GAP: &str =
    "give the time between calls with --compute 40ms, or the job's length with --wall 900s";

fn rounded(seconds: f64) -> Span {
    Span::from_seconds(number::rounded(seconds, 3))
}

/// A timeline with no time on it is none, if the flags supply a gap.
pub(super) fn open_to_a_gap<'a>(run: &'a Run, options: &Options) -> Cow<'a, Run> {
    let mut run = Cow::Borrowed(run);
    if options.compute.or(options.wall).is_some() && run.times.enter.is_empty() && run.times.gap.is_empty() {
        run.to_mut().info.timeline = false;
    }
    run
}

/// The gap that the flags supply. `whole` has all the calls of the trace, since `--wall` covers them all.
pub(super) fn chaining(
    whole: &Run,
    base: &Scenario,
    options: &Options,
    caveats: &mut Caveats,
) -> Result<Option<Chaining>> {
    let compute = match (options.compute, options.wall) {
        (None, None) => return Ok(None),
        _ if whole.info.timeline => {
            caveats.warn("The trace has its own gaps, so --compute and --wall are not used. To stretch them, give --slow all:compute=2.");
            return Ok(None);
        }
        (Some(compute), _) => compute,
        (None, Some(wall)) => {
            let independent = Workload::new(whole.clone(), None);
            let all_timed = (0..whole.rows()).all(|row| whole.times.execution.get(row).is_some());
            let timed = if all_timed { whole.clone() } else { replay(&independent, base)? };
            let rows = independent.gaps().iter().enumerate();
            let busy: f64 = rows
                .map(|(row, offset)| {
                    (offset.compute + timed.times.execution.get(row).unwrap_or_default()).seconds()
                })
                .sum();
            let (ranks, rows) = (whole.ranks() as f64, whole.rows() as f64);
            if busy > wall.seconds() * ranks {
                let cause = format!(
                    "--wall {wall} is shorter than the {} that its calls take",
                    rounded(busy / ranks)
                );
                return Err(Error::new(cause, "give the length of the whole job").in_file(&whole.source));
            }
            caveats.assume(format!(
                "What --wall {wall} leaves after the calls is spread evenly over them, as compute."
            ));
            Span::from_seconds((wall.seconds() * ranks - busy) / rows)
        }
    };
    Ok(Some(Chaining { compute, realign: options.realign }))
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
    if let Some(chaining) = workload.chaining() {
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
    } else if workload.has_timeline() {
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
    } else {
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
