//! The algorithm of the traced run and the one that is asked for.

use alltoallsim_engine::{Workload, replay};
use alltoallsim_models::{Algorithm, Library, Scenario};
use alltoallsim_traces::{Op, Result, Run};
use itertools::Itertools;
use rayon::prelude::*;

use super::{Caveats, Options};
use crate::samples::Mean;

/// About how many messages a sample of calls has.
const SAMPLE_MESSAGES: usize = 400_000;
const SAMPLE_CALLS: usize = 48;

/// The library's own choice, by the version in the run, else in the cluster file.
pub(super) fn usual(run: &Run, options: &Options) -> Result<Algorithm> {
    let from_cluster = options.cluster_spec()?.mpi.library;
    let library = run.info.mpi.iter().chain(&from_cluster).find_map(|text| Library::recognise(text));
    for_run(run, "default", library.unwrap_or_default())
}

/// The algorithm with this name, and with the alltoall that the run forced, if any.
pub(crate) fn for_run(run: &Run, name: &str, library: Library) -> Result<Algorithm> {
    let algorithm = Algorithm::named(name, library)?;
    run.info
        .alltoall_algorithm
        .iter()
        .try_fold(algorithm, |algorithm, forced| algorithm.with_alltoall(forced))
        .map_err(|error| error.in_file(&run.source))
}

/// Sets the traced run's algorithm in `base`, and gives the one that is asked for if it is another.
pub(super) fn choose(
    run: &Run,
    base: &mut Scenario,
    can_fit: bool,
    options: &Options,
    caveats: &mut Caveats,
) -> Result<Option<Algorithm>> {
    let (library, spec) = (base.algorithm.library(), &base.cluster.spec);
    let named = |name: &Option<String>| name.as_deref().map(|name| for_run(run, name, library)).transpose();
    let asked = named(&options.algorithm)?;
    let recorded = named(&run.info.algorithm).map_err(|error| error.in_file(&run.source))?;
    let of_cluster = named(&spec.mpi.algorithm).map_err(|error| error.about(spec.label()))?;
    let sizes = run
        .calls
        .iter()
        .filter(|call| call.op == Op::Alltoallv)
        .map(|call| call.size())
        .unique()
        .sorted()
        .collect_vec();
    let same = |a: &Algorithm, b: &Algorithm| a.acts_as_in(b, run);
    let (traced, reason) = if let Some(told) = named(&options.traced_algorithm)? {
        (told, "as --traced-algorithm says".to_owned())
    } else if let Some(recorded) = recorded {
        (recorded, "as the run recorded".to_owned())
    } else if let Some(usual) =
        of_cluster.clone().filter(|usual| asked.as_ref().is_none_or(|asked| same(asked, usual)))
    {
        (usual, "as the cluster file says".to_owned())
    } else if can_fit && run.has_times() && (!sizes.is_empty() || asked.is_some()) {
        let others = ["linear", "pairwise"].map(|name| for_run(run, name, library));
        let mut candidates: Vec<Algorithm> = Vec::new();
        for candidate in
            asked.iter().chain(&of_cluster).cloned().map(Ok).chain(others).chain([Ok(base.algorithm.clone())])
        {
            let candidate = candidate?;
            if !candidates.iter().any(|known| same(known, &candidate)) {
                candidates.push(candidate);
            }
        }
        best_fit(run, base, candidates)?
    } else if let Some(asked) = asked.clone() {
        (asked, "as --algorithm says".to_owned())
    } else {
        (base.algorithm.clone(), "since nothing names one".to_owned())
    };
    let asked = asked.filter(|asked| !same(asked, &traced));
    if !sizes.is_empty() {
        let whose = if asked.is_some() { "The traced run's alltoallv" } else { "Alltoallv" };
        let names = sizes.iter().map(|&size| traced.chosen(size)).unique().join(" or ");
        let choice = if names == traced.to_string() { "" } else { ", the library's own choice" };
        caveats.assume(format!("{whose} is {names}{choice}, {reason}."));
    }
    let unknown =
        run.info.mpi.iter().chain(&spec.mpi.library).find(|text| Library::recognise(text).is_none());
    if let Some(unknown) = unknown {
        caveats.warn(format!("The schedules of `{unknown}` are not known, so those of {library} stand in."));
    }
    let alltoall =
        run.calls.iter().any(|call| call.op == Op::Alltoall) && run.info.alltoall_algorithm.is_none();
    let covers = if alltoall { "Empty blocks and alltoall's schedule" } else { "Empty blocks" };
    caveats.assume(format!("{covers} are handled as in {}.", traced.library()));
    base.algorithm = traced;
    Ok(asked)
}

/// The candidate that predicts a sample of the calls best, and the sentence that says so.
fn best_fit(run: &Run, base: &Scenario, candidates: Vec<Algorithm>) -> Result<(Algorithm, String)> {
    let workload = Workload::new(sample(run, SAMPLE_MESSAGES, SAMPLE_CALLS), None);
    let fits = candidates.into_par_iter().map(|algorithm| {
        let predicted = replay(&workload, &Scenario { algorithm: algorithm.clone(), ..base.clone() })?;
        Ok((misfit(&predicted, workload.run()), algorithm))
    });
    let (fits, errors): (Vec<_>, Vec<_>) = fits.collect::<Vec<Result<_>>>().into_iter().partition_result();
    let fits = fits.into_iter().sorted_by(|a, b| a.0.total_cmp(&b.0)).collect_vec();
    let Some((_, best)) = fits.first() else {
        return errors
            .into_iter()
            .next()
            .map_or(Ok((base.algorithm.clone(), "since nothing names one".to_owned())), Err);
    };
    let errors = fits.iter().map(|(misfit, name)| format!("{name} {:.0}%", 100.0 * misfit)).join(", ");
    let reason = format!(
        "which nothing names but which fits {} calls best (typical error of one execution time: {errors}). If you know, \
         say so with --traced-algorithm",
        workload.run().calls.len()
    );
    Ok((best.clone(), reason))
}

/// The mean distance between a predicted and a measured execution time, over the mean of the measured ones.
fn misfit(predicted: &Run, measured: &Run) -> f64 {
    let rows = measured.exchanges().flat_map(|call| call.rows());
    let pairs = rows.filter_map(|row| {
        Some((predicted.times.execution.get(row)?.seconds(), measured.times.execution.get(row)?.seconds()))
    });
    let (apart, usual): (Vec<f64>, Vec<f64>) = pairs.map(|(a, b)| ((a - b).abs(), b)).unzip();
    let [apart, usual] =
        [apart, usual].map(|values| values.into_iter().collect::<Mean>().get().unwrap_or(0.0));
    if apart == 0.0 { 0.0 } else { apart / usual }
}

/// Some timed calls of a run, with about so many messages and at most so many calls, and never its first alone.
///
/// With a timeline they are consecutive, so that skew carries. With none, each matrix gives its share in turn.
pub fn sample(run: &Run, messages: usize, calls: usize) -> Run {
    let timed =
        |call: &&alltoallsim_traces::Call| call.rows().any(|row| run.times.execution.get(row).is_some());
    let mut order = run.exchanges().filter(timed).collect_vec();
    if order.len() > 1 && order[0].id.0 == 0 {
        order.remove(0);
    }
    if !run.info.timeline {
        let groups = order.iter().copied().into_group_map_by(|call| (call.comm, call.matrix));
        let turns = groups.into_values().flat_map(|group| {
            // Steps of a golden section spread any number of picks evenly over the run.
            let place = |at: usize| ((at + 1) as f64 * 0.618_033_988_749_895).fract();
            let spread =
                group.into_iter().enumerate().sorted_by(move |a, b| place(a.0).total_cmp(&place(b.0)));
            spread.map(|pick| pick.1).enumerate()
        });
        order = turns.sorted_by_key(|&(turn, call)| (turn, call.id)).map(|pick| pick.1).collect();
    }
    let mut spent = 0;
    let within = order.iter().take(calls).take_while_inclusive(|call| {
        spent += call.size() * call.size();
        spent < messages
    });
    let kept = within.map(|call| call.id).sorted().collect_vec();
    match (kept.first(), kept.last()) {
        (Some(&first), Some(&last)) if run.info.timeline => {
            run.filter(|call| (first..=last).contains(&call.id))
        }
        (Some(_), _) => run.filter(|call| kept.binary_search(&call.id).is_ok()),
        _ => run.clone(),
    }
}
