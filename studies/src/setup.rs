//! From a run and the scenario flags to a workload and scenarios, with every assumption written down.

mod algorithm;
mod file;
mod gaps;
mod hosts;
mod sampling;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use alltoallsim_engine::Workload;
use alltoallsim_models::cluster::DEFAULT_PRESET;
use alltoallsim_models::{ClusterSpec, Draws, Fault, Faults, Noise, Precision, Scenario};
use alltoallsim_traces::formats::{self, Input, ReadOptions};
use alltoallsim_traces::{Error, Ranges, Result, Run, Span, limits};

use crate::profile::{Assumed, estimate};

pub(crate) use algorithm::{for_run as algorithm_for, sample};
pub(crate) use gaps::from_profile as gap_from_profile;
pub use sampling::Sampling;

/// The memory that a member of a call takes in a workload, a prediction and their statistics.
const BYTES_PER_ROW: u64 = 120;

/// The scenario flags.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// A cluster file, a SimGrid platform or a preset.
    pub cluster: Option<PathBuf>,
    /// A host file, a run, or the name of a rule.
    pub placement: Option<PathBuf>,
    /// Whether hosts that the cluster lacks are taken in order onto its own.
    pub map_hosts: bool,
    /// How many ranks a rule puts on each host.
    pub ranks_per_host: Option<NonZeroUsize>,
    /// Pairs of hosts or of ranks that change places.
    pub swaps: Vec<String>,
    /// The algorithm that is asked for.
    pub algorithm: Option<String>,
    /// The algorithm that the traced run had.
    pub traced_algorithm: Option<String>,
    /// The faults.
    pub slow: Vec<Fault>,
    /// The faults that the traced run had.
    pub had: Vec<Fault>,
    /// A distribution, or a run to resample.
    pub noise: Option<String>,
    /// How many draws of the noise.
    pub replicas: Option<NonZeroUsize>,
    /// The seed of the noise and of a random placement.
    pub seed: Option<u64>,
    /// The gap that a trace with no timeline lacks.
    pub compute: Option<Span>,
    /// The length of the whole job, from which that gap follows.
    pub wall: Option<Span>,
    /// A profile of the same job, from which it follows too.
    pub profile: Option<PathBuf>,
    /// The length of one count, for a profile that does not name its metric.
    pub time_unit: Option<Span>,
    /// What a replay from a profile needs, where the profile does not say.
    pub assumed: Assumed,
    /// Whether ranks start those gaps together.
    pub realign: bool,
    /// The calls to replay.
    pub calls: Option<Ranges>,
    /// How many rounds of those to draw.
    pub sample: Option<NonZeroUsize>,
    /// Whether link sharing is solved with no approximation.
    pub exact: bool,
    /// The scenario file that gave some of these.
    pub file: Option<PathBuf>,
}

impl Options {
    /// The cluster that is asked for, or the default.
    pub fn cluster_spec(&self) -> Result<ClusterSpec> {
        self.cluster.as_deref().map_or_else(|| ClusterSpec::preset(DEFAULT_PRESET), ClusterSpec::open)
    }

    fn read_options(&self) -> Result<ReadOptions> {
        Ok(ReadOptions { flops: self.cluster_spec()?.flops, time_unit: self.time_unit })
    }

    /// Reads a run or a profile, with the speed of the cluster's hosts where its format needs that.
    pub fn open(&self, path: &Path) -> Result<Input> {
        formats::open(path, &self.read_options()?)
    }

    /// The same, with only the calls that are asked for.
    pub fn open_selected(&self, path: &Path) -> Result<Input> {
        match (self.open(path)?, &self.calls) {
            (Input::Run(run), Some(calls)) => Ok(Input::Run(run.select(calls)?.into())),
            (Input::Profile(_), Some(_)) => {
                Err(Error::new("a profile has no calls to choose among", "leave out --calls").in_file(path))
            }
            (input, None) => Ok(input),
        }
    }

    /// Reads a run, or estimates one from a profile.
    pub fn read(&self, path: &Path) -> Result<Run> {
        match self.open(path)? {
            Input::Run(run) => Ok(*run),
            Input::Profile(profile) => estimate(&profile, self),
        }
    }

    /// The files and folders that it reads.
    pub fn inputs(&self) -> impl Iterator<Item = &Path> {
        [
            self.file.as_deref(),
            self.cluster.as_deref(),
            self.placement.as_deref(),
            self.profile.as_deref(),
            self.noise.as_deref().map(Path::new),
        ]
        .into_iter()
        .flatten()
    }

    fn noise(&self) -> Result<Option<Noise>> {
        let read = |text: &str| {
            if Path::new(text).exists() {
                Noise::resampled(&formats::read(Path::new(text), &self.read_options()?)?)
            } else {
                Noise::named(text)
            }
        };
        if self.noise.is_none() && self.replicas.is_some_and(|replicas| replicas.get() > 1) {
            return Err(Error::new(
                "with no noise, every replica would be the same",
                "add --noise, such as --noise normal:3%",
            ));
        }
        self.noise.as_deref().map(read).transpose().map_err(|error| error.about("--noise"))
    }
}

/// What a replay took for granted, and what may make it wrong, as sentences.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Caveats {
    /// What may make it wrong.
    pub warnings: Vec<String>,
    /// What it took for granted.
    pub assumptions: Vec<String>,
}

impl Caveats {
    pub(crate) fn assume(&mut self, sentence: impl Into<String>) {
        self.assumptions.push(sentence.into());
    }

    pub(crate) fn warn(&mut self, sentence: impl Into<String>) {
        self.warnings.push(sentence.into());
    }
}

/// A run that is ready to be replayed.
#[derive(Clone, Debug)]
pub struct Setup {
    /// The calls that are asked for.
    pub workload: Workload,
    /// The scenario that is asked for.
    pub scenario: Scenario,
    /// The scenario in which the trace was taken, unless its hosts are not in the cluster.
    pub traced: Option<Scenario>,
    /// How the two differ.
    pub changes: Vec<String>,
    /// How many draws of the noise.
    pub replicas: u64,
    /// How much of the run the workload is, if it is a sample.
    pub sampling: Option<Sampling>,
    /// What was taken for granted.
    pub caveats: Caveats,
}

impl Setup {
    /// Applies the flags to a run.
    pub fn new(run: &Run, options: &Options) -> Result<Self> {
        Self::on(run, options.cluster_spec()?, options)
    }

    /// The same, on this cluster in place of the one that the flags name.
    pub fn on(whole: &Run, spec: ClusterSpec, options: &Options) -> Result<Self> {
        let mut caveats = Caveats::default();
        let whole = &*gaps::open_to_a_gap(whole, options);
        let run = options.calls.as_ref().map_or_else(|| Ok(whole.clone()), |calls| whole.select(calls))?;
        let replicas = options.replicas.map_or(1, |replicas| replicas.get() as u64);
        let rows = limits::RANK_CALLS.check(replicas.saturating_mul(run.rows() as u64)).map_err(|error| {
            error.about(format_args!("with {replicas} replicas")).or_else("ask for fewer replicas")
        })?;
        limits::check_memory(rows as u64 * BYTES_PER_ROW, "replay some of the calls, with --calls")
            .map_err(|error| error.in_file(&run.source))?;
        let hosts = hosts::place(&run, spec, options, &mut caveats)?;
        let faults = Faults::new(&options.slow, &hosts.cluster, run.ranks())?;
        for fault in faults.idle(&hosts.asked.0) {
            caveats.warn(format!("No rank runs on the host of `{fault}`, so that fault changes nothing."));
        }
        let placement = hosts.traced.clone().unwrap_or_else(|| hosts.asked.clone());
        let mut base = Scenario::new(hosts.cluster, placement, algorithm::usual(&run, options)?);
        if hosts.traced.is_some() {
            let on_links =
                options.had.iter().filter(|fault| fault.effect.is_on_links()).cloned().collect::<Vec<_>>();
            base.faults = Faults::new(&on_links, &base.cluster, run.ranks())?;
        }
        let asked = algorithm::choose(&run, &mut base, hosts.traced.is_some(), options, &mut caveats)?;
        let gap = gaps::supplied(whole, &base, options, &mut caveats)?;
        let mut workload = gaps::workload(run, gap, options);
        if !options.had.is_empty() {
            base.faults = gaps::take_out(&options.had, &mut workload, &base, hosts.traced.is_some())?;
        }
        let sampling = options
            .sample
            .and_then(|count| sampling::draw(&mut workload, count, options.seed.unwrap_or(0), &mut caveats));
        base.noise = options.noise()?;
        base.draws = Draws { seed: options.seed.unwrap_or(0), replica: 0 };
        base.precision = if options.exact { Precision::Exact } else { Precision::default() };
        let scenario = Scenario {
            placement: hosts.asked,
            algorithm: asked.clone().unwrap_or(base.algorithm.clone()),
            faults,
            ..base.clone()
        };
        gaps::describe(&workload, &scenario, &mut caveats)?;
        pass_on_notes(workload.run(), options, &mut caveats);
        let mut changes = hosts.changes;
        changes.extend(asked.map(|asked| format!("algorithm {asked} in place of {}", base.algorithm)));
        changes.extend(
            options
                .had
                .iter()
                .filter(|fault| !options.slow.contains(fault))
                .map(|fault| format!("no {fault}")),
        );
        changes.extend(
            options.slow.iter().filter(|fault| !options.had.contains(fault)).map(ToString::to_string),
        );
        Ok(Self {
            workload,
            scenario,
            traced: hosts.traced.map(|_| base),
            changes,
            replicas,
            sampling,
            caveats,
        })
    }
}

/// Adds what the reader or the estimate said of a run.
fn pass_on_notes(run: &Run, options: &Options, caveats: &mut Caveats) {
    if run.info.estimate {
        let label = "This is an estimate from a profile's totals, which hold no order of calls and no counts by peer. \
                     See the assumptions.";
        caveats.warnings.insert(0, label.to_owned());
    } else if options.assumed != Assumed::default() {
        caveats.warn("The trace has its own calls, so the flags that describe a profile's job are not used.");
    }
    let (warnings, assumptions): (Vec<_>, Vec<_>) =
        run.info.notes.iter().cloned().partition(|note| run.info.detail.warnings.contains(note));
    caveats.warnings.extend(warnings);
    caveats.assumptions.extend(assumptions);
}
