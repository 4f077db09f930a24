//! `diagnose`: is it the code, a host or a link?

mod arrivals;
mod blame;
mod cost;
mod links;
mod next;
mod profiles;
mod series;

use alltoallsim_models::ClusterSpec;
use alltoallsim_traces::{Error, HostName, Ranges, Result, Run, hostlist};
use itertools::Itertools;
use serde::Serialize;

pub use blame::{Blame, Charge};
pub use cost::Slowdown;
pub use profiles::{diagnose_inputs, diagnose_profiles};

use crate::Progress;
use crate::calibrate::calibrate;
use crate::setup::{Caveats, Options, Setup, gap_from_profile};

/// What is at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Ranks compute longer on this host.
    SlowHost,
    /// This link carries less than it should.
    SlowLink,
    /// This rank computes longer wherever it runs.
    HeavyRank,
}

/// A fault that the runs show.
#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    /// What is at fault.
    pub kind: Kind,
    /// The host, link or rank, as `--slow` spells it.
    pub subject: String,
    /// The slowdown, if the trace can give it.
    pub factor: Option<f64>,
    /// The range that the factor probably lies in.
    pub interval: Option<[f64; 2]>,
    /// What a host or a rank adds to a gap.
    pub delay_s: Option<f64>,
    /// For each run that shows it, the calls that do. Empty if it is in all calls of all runs.
    pub only_in: Vec<Stretch>,
    /// Why it is believed.
    pub evidence: String,
    /// What a replay without it saves, as the mean over the runs: of the makespan, or with no timeline of the time
    /// that a rank spends in calls. Heavy ranks are taken away together, and each shows what they all cost.
    pub cost_s: Option<f64>,
}

/// Some calls of one run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Stretch {
    /// The run's place on the command line, from 0.
    pub run: usize,
    /// The first and the last call.
    pub calls: [u64; 2],
}

/// A suspect that the runs cannot confirm.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Suspect {
    /// What would be at fault.
    pub kind: Kind,
    /// A host, a link, or a list of ranks.
    pub subject: String,
}

/// Something is wrong, and the runs cannot say which of these it is.
#[derive(Clone, Debug, Serialize)]
pub struct Undecided {
    /// The explanations that fit.
    pub suspects: Vec<Suspect>,
    /// The slowdown, if the trace can give it.
    pub factor: Option<f64>,
    /// What was seen.
    pub evidence: String,
    /// What the first suspect would be, as a finding.
    #[serde(skip)]
    first: Option<Finding>,
}

/// The smallest faults that would have been found.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Sensitivity {
    /// Of a rank's or a host's compute, as a factor.
    pub compute_factor: Option<f64>,
    /// The same, as the time that it adds to a gap.
    pub delay_s: Option<f64>,
    /// Of a typical host's link. None if no fault that was tried would have shown.
    pub link_factor: Option<f64>,
}

/// The result of `diagnose`.
#[derive(Clone, Debug, Serialize)]
pub struct Diagnosis {
    /// The faults.
    pub findings: Vec<Finding>,
    /// What cannot be told apart.
    pub undecided: Vec<Undecided>,
    /// The hosts of the findings, as a Slurm host list.
    pub suspect_hosts: String,
    /// The smallest faults that would have been found.
    pub sensitivity: Sensitivity,
    /// How far the replay with the findings is from a typical measured execution time.
    pub misfit: Option<f64>,
    /// For each run, who made whom wait.
    pub waiting: Vec<Blame>,
    /// Why the first run is slower than the baseline.
    pub slowdown: Option<Slowdown>,
    /// A host for each rank that, with the first run, tells every rank from every host.
    pub next_placement: Option<Vec<String>>,
    /// What was taken for granted, and what may make it wrong.
    #[serde(flatten)]
    pub caveats: Caveats,
}

/// Looks for faults in runs of one application. `baseline` is a run that is known to be good.
pub fn diagnose(
    runs: &[Run],
    baseline: Option<&Run>,
    options: &Options,
    progress: &dyn Progress,
) -> Result<Diagnosis> {
    examine(runs, baseline, options, Some(progress))
}

/// Looks for slow hosts and heavy ranks alone, which takes no replay.
pub fn screen(runs: &[Run]) -> Result<Diagnosis> {
    examine(runs, None, &Options::default(), None)
}

/// Links are tested only if there is a `progress` to tell of the replays.
fn examine(
    runs: &[Run],
    baseline: Option<&Run>,
    options: &Options,
    progress: Option<&dyn Progress>,
) -> Result<Diagnosis> {
    let select =
        |run: &Run| options.calls.as_ref().map_or_else(|| Ok(run.clone()), |calls| run.select(calls));
    let mut caveats = Caveats::default();
    let profiled = options.profile.as_ref().zip(runs.first().filter(|run| !run.info.timeline));
    let profiled =
        profiled.map(|(path, whole)| gap_from_profile(whole, path, options, &mut caveats)).transpose()?;
    let compute = options.compute.or(profiled.map(|gap| gap.compute).filter(|compute| compute.0 > 0));
    let (runs, baseline): (Vec<Run>, _) =
        (runs.iter().map(select).try_collect()?, baseline.map(select).transpose()?);
    for run in runs.iter().chain(&baseline) {
        if !run.has_times() && run.times.enter.is_empty() {
            return Err(Error::new("it has no times", "diagnose a run that was timed").in_file(&run.source));
        }
        if run.info.estimate {
            return Err(Error::new("its calls were made up from a profile", "diagnose the profile itself")
                .in_file(&run.source));
        }
        if run.ranks() != runs[0].ranks() {
            let cause = format!(
                "it has {} ranks, and {} has {}",
                run.ranks(),
                runs[0].source.display(),
                runs[0].ranks()
            );
            return Err(Error::new(cause, "give runs of one application at one size").in_file(&run.source));
        }
    }
    let late = arrivals::examine(&runs, baseline.as_ref(), compute, &mut caveats);
    let (mut findings, mut undecided) = (late.findings, late.undecided);
    let mut sensitivity = Sensitivity { link_factor: None, ..late.sensitivity };
    let (mut misfit, mut slowdown) = (None, None);
    let options = &Options { calls: None, ..options.clone() };
    if let Some(progress) = progress
        && let Some((spec, trust)) = cluster(&runs, baseline.as_ref(), options, &mut caveats, progress)?
    {
        let set_up = |run: &Run| {
            Setup::on(
                run,
                spec.clone(),
                &Options {
                    traced_algorithm: options.algorithm.clone().or(options.traced_algorithm.clone()),
                    ..options.clone()
                },
            )
        };
        let mut setups: Vec<Setup> = runs.iter().map(set_up).try_collect()?;
        let told = options.algorithm.is_some() || options.traced_algorithm.is_some();
        let slow = links::examine(&mut setups, trust, told, &mut caveats, progress)?;
        findings.extend(slow.findings);
        undecided.extend(slow.undecided);
        (misfit, sensitivity.link_factor) = (Some(slow.error), slow.least_seen);
        cost::price(&mut findings, &setups)?;
        slowdown = baseline
            .as_ref()
            .map(|good| cost::split(&findings, &undecided, &setups[0], &set_up(good)?))
            .transpose()?;
    }
    sort(&mut findings);
    let heavy: Ranges = findings
        .iter()
        .filter(|finding| finding.kind == Kind::HeavyRank)
        .filter_map(|finding| finding.subject.parse::<u64>().ok())
        .collect();
    let leads = runs
        .iter()
        .filter(|run| run.format == "collective_profiler")
        .flat_map(|run| run.comms.iter().map(|comm| u64::from(comm.members[0].0)));
    if heavy.count() == 1 && leads.into_iter().any(|lead| heavy.contains(lead)) {
        caveats.warn(format!("Rank {heavy} is the lead that writes collective_profiler's files, which can make it late. `alltoallsim record` has no such rank."));
    }
    let hosts = runs.iter().flat_map(Run::host_names).collect_vec();
    caveats.assumptions.extend(
        runs.iter()
            .flat_map(|run| run.info.notes.iter().map(|note| format!("{}: {note}", run.source.display()))),
    );
    Ok(Diagnosis {
        suspect_hosts: suspect_hosts(&findings, &hosts),
        findings,
        undecided,
        sensitivity,
        misfit,
        waiting: runs.iter().map(Blame::of).collect(),
        slowdown,
        next_placement: next::separating(&runs[0].hosts),
        caveats,
    })
}

fn sort(findings: &mut [Finding]) {
    findings.sort_by_cached_key(|finding| (finding.kind, hostlist::natural_key(&finding.subject)));
}

/// Those of `hosts` that the findings name, as a Slurm host list.
fn suspect_hosts(findings: &[Finding], hosts: &[HostName]) -> String {
    let is_host =
        |subject: &&str| hosts.iter().any(|host| hostlist::short(host).eq_ignore_ascii_case(subject));
    let subjects = findings.iter().filter(|finding| finding.kind != Kind::HeavyRank);
    let suspects = subjects.map(|finding| hostlist::short(&finding.subject)).filter(is_host);
    hostlist::compress(suspects.unique().sorted_by_key(|name| hostlist::natural_key(name)))
}

/// How far a cluster's rates can be believed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Trust {
    /// They were fitted to other runs.
    Calibrated,
    /// Somebody wrote them down.
    Given,
    /// They were fitted to the runs in question, faults and all.
    Circular,
}

/// The cluster to test links on, unless the runs cannot give one.
fn cluster(
    runs: &[Run],
    baseline: Option<&Run>,
    options: &Options,
    caveats: &mut Caveats,
    progress: &dyn Progress,
) -> Result<Option<(ClusterSpec, Trust)>> {
    if let Some(run) = runs.iter().find(|run| !run.has_times() || run.hosts.iter().any(Option::is_none)) {
        caveats.warn(format!(
            "Links were not tested, since {} lacks execution times or hosts.",
            run.source.display()
        ));
        return Ok(None);
    }
    let given = options.cluster_spec()?;
    let names = runs
        .iter()
        .chain(baseline)
        .flat_map(Run::host_names)
        .unique_by(|name| hostlist::short(name).to_lowercase())
        .collect_vec();
    if baseline.is_none() && given.source.is_some() {
        caveats.assume(format!("Links are judged against {}.", given.label()));
        let given = given.or_hosts(names.iter().map(|name| hostlist::short(name)));
        let trust = if given.fit.as_ref().is_some_and(|fit| fit.error.is_some()) {
            Trust::Calibrated
        } else {
            Trust::Given
        };
        return Ok(Some((given, trust)));
    }
    let fitted_on = baseline.map_or(runs, std::slice::from_ref);
    let mut fitted = calibrate(
        fitted_on,
        &[],
        None,
        &Options { compute: None, wall: None, profile: None, ..options.clone() },
        progress,
    )?;
    let Some(error) = fitted.fit.error else {
        caveats.warn("Links were not tested: one first call cannot calibrate a cluster. Give --cluster, or capture more calls.");
        return Ok(None);
    };
    if given.hosts.is_empty() {
        fitted.spec.hosts.clear();
        fitted.spec = fitted.spec.or_hosts(names.iter().map(|name| hostlist::short(name)));
    }
    let which = if baseline.is_some() {
        "the baseline alone"
    } else {
        "these runs, so a fault that slows every link alike cannot show"
    };
    let switches = if given.links.is_empty() && given.topology.is_none() {
        " It has one switch, so links between switches were not tested."
    } else {
        ""
    };
    caveats.assume(format!("The cluster was calibrated, to {:.1}%, on {which}.{switches}", 100.0 * error));
    Ok(Some((fitted.spec, if baseline.is_some() { Trust::Calibrated } else { Trust::Circular })))
}

/// The stretch of `values` with the greatest sum, and that sum.
fn best_stretch(values: impl IntoIterator<Item = f64>) -> (std::ops::Range<usize>, f64) {
    let (mut best, mut start, mut sum) = ((0..0, 0.0), 0, 0.0);
    for (at, value) in values.into_iter().enumerate() {
        (start, sum) = if sum > 0.0 { (start, sum + value) } else { (at, value) };
        if sum > best.1 {
            best = (start..at + 1, sum);
        }
    }
    best
}
