//! The order of an estimate's calls, which no profile records.

use alltoallsim_results::Caveats;
use alltoallsim_traces::number::rounded;
use alltoallsim_traces::{
    CallId, CommId, MatrixId, Op, Phrase, Result, RunBuilder, Setting, Timing, limits, phrase,
};
use itertools::Itertools;

use crate::setup::ScenarioRequest;

/// Unless the request asks for more, the workload stops at about so many messages or rank-calls.
const MESSAGES: u64 = 30_000_000;
pub(super) const RANK_CALLS: u64 = 4_000_000;

/// Calls that are made again and again, side by side on some communicators.
pub(super) struct Step {
    pub op: Op,
    pub repeats: u64,
    pub calls: Vec<(CommId, Option<MatrixId>)>,
    /// For each world rank.
    pub timings: Vec<Timing>,
}

/// Deals out the steps, each evenly among the others.
pub(super) fn repeat(
    steps: &[Step],
    request: &ScenarioRequest,
    run: &mut RunBuilder,
    caveats: &mut Caveats<Phrase>,
) -> Result<()> {
    let sum =
        |each: &dyn Fn(&Step) -> f64| steps.iter().map(|step| step.repeats as f64 * each(step)).sum::<f64>();
    let members = |step: &Step| if step.op.is_exchange() { step.timings.len() / step.calls.len() } else { 0 };
    let (calls, rows) = (sum(&|step| step.calls.len() as f64), sum(&|step| step.timings.len() as f64));
    let messages = sum(&|step| (step.timings.len() * members(step)) as f64);
    let share = match request.calls.as_ref().and_then(|calls| calls.max()) {
        Some(last) => (last as f64 + 1.0) / calls,
        None => (MESSAGES as f64 / messages).min(RANK_CALLS as f64 / rows),
    };
    limits::RANK_CALLS
        .check((rows * share.min(1.0)) as u64)
        .map_err(|error| error.or_else(phrase!("ask for fewer with {}", Setting::Calls)))?;
    let (mut done, mut next, mut has_exchange) = (vec![0; steps.len()], 0, false);
    let progress = |done: &[u64], at: usize| (done[at] as f64 + 0.5) / steps[at].repeats as f64;
    while let Some(at) = (0..steps.len())
        .filter(|&at| done[at] < steps[at].repeats)
        .min_by(|&a, &b| progress(&done, a).total_cmp(&progress(&done, b)))
    {
        if next as f64 >= share * calls && (has_exchange || !steps[0].op.is_exchange()) {
            break;
        }
        (done[at], has_exchange) = (done[at] + 1, has_exchange || steps[at].op.is_exchange());
        for &(comm, matrix) in &steps[at].calls {
            let call = run.call(CallId(next), steps[at].op, comm, matrix)?;
            run.time(
                &call,
                run.members(comm).iter().map(|rank| steps[at].timings[rank.index()]).collect_vec(),
            );
            next += 1;
        }
    }
    if request.calls.is_none() && (next as f64) < calls {
        let percent = rounded(100.0 * next as f64 / calls, 3);
        caveats.warn(phrase!(
            "Only the first {next} of the job's {calls} calls are replayed, since the rest repeat them. The \
             makespan is {percent}% of the job's, and relative changes hold for all of it. {} replays more.",
            Setting::Calls.set_to("0-N")
        ));
    }
    Ok(())
}
