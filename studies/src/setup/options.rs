//! The scenario flags, and the files that they name.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use alltoallsim_models::cluster::DEFAULT_PRESET;
use alltoallsim_models::{ClusterSpec, Fault, Noise};
use alltoallsim_traces::formats::{self, Input, ReadOptions};
use alltoallsim_traces::{Error, Ranges, Result, Span};

use super::assumed::Assumed;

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

    pub(super) fn gives_a_gap(&self) -> bool {
        self.compute.or(self.wall).is_some() || self.profile.is_some()
    }

    pub(super) fn noise(&self) -> Result<Option<Noise>> {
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

/// Reads the length of one count: a unit such as `us`, or a time such as `0.4ns`.
pub fn time_unit(text: &str) -> Result<Span> {
    let unit: Span = if text.trim().starts_with(char::is_alphabetic) {
        format!("1{}", text.trim())
    } else {
        text.to_owned()
    }
    .parse()?;
    Some(unit)
        .filter(|&unit| unit > Span::ZERO)
        .ok_or_else(|| Error::new("a count cannot take no time", "give a unit, such as us"))
}
