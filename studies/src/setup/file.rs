//! Scenario files: the scenario flags, kept in TOML.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::{Path, PathBuf};

use alltoallsim_models::Fault;
use alltoallsim_traces::{Bytes, Error, Result, Span, text};
use serde::Deserialize;

use super::assumed::{Assumed, Pattern};
use super::options::{Options, time_unit};

/// The newest version that is read.
const FORMAT: u32 = 1;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    format: Option<u32>,
    cluster: Option<PathBuf>,
    placement: Option<PathBuf>,
    map_hosts: bool,
    ranks_per_host: Option<NonZeroUsize>,
    swap: Vec<String>,
    algorithm: Option<String>,
    traced_algorithm: Option<String>,
    slow: Vec<Fault>,
    had: Vec<Fault>,
    noise: Option<PathBuf>,
    replicas: Option<NonZeroUsize>,
    seed: Option<u64>,
    compute: Option<Span>,
    wall: Option<Span>,
    profile: Option<PathBuf>,
    time_unit: Option<String>,
    job_ranks: Option<NonZeroUsize>,
    comm_size: Option<NonZeroUsize>,
    comm_stride: Option<NonZeroUsize>,
    block_size: Option<Bytes>,
    exchanges: Option<NonZeroU64>,
    pattern: Option<Pattern>,
    realign: bool,
    calls: Option<String>,
    sample: Option<NonZeroUsize>,
    exact: bool,
}

impl Options {
    /// Takes from a scenario file what these options leave open. The faults and swaps of both apply.
    pub fn or_file(self, path: &Path) -> Result<Self> {
        let file: File = text::from_toml(&text::read(path)?).map_err(|error| error.in_file(path))?;
        text::check_format(file.format, FORMAT).map_err(|error| error.in_file(path))?;
        if file.compute.and(file.wall).is_some() {
            return Err(Error::new("it gives both `compute` and `wall`", "keep one").in_file(path));
        }
        if file.profile.is_some() && file.compute.or(file.wall).is_some() {
            return Err(
                Error::new("it gives both `profile` and another source of the gap", "keep one").in_file(path)
            );
        }
        // A path counts from the file's folder. What is not there may be the name of a preset, a rule or a distribution.
        let beside = |name: PathBuf| {
            Some(path.with_file_name("").join(&name)).filter(|path| path.exists()).unwrap_or(name)
        };
        let calls = file
            .calls
            .map(|calls| calls.parse())
            .transpose()
            .map_err(|error: Error| error.about("calls").in_file(path))?;
        let (compute, wall, profile) = if self.gives_a_gap() {
            (self.compute, self.wall, self.profile)
        } else {
            (file.compute, file.wall, file.profile.map(beside))
        };
        let unit = file.time_unit.as_deref().map(time_unit).transpose();
        let time_unit = self.time_unit.or(unit.map_err(|error| error.about("time_unit").in_file(path))?);
        let File { job_ranks: ranks, comm_size, comm_stride, block_size, exchanges, pattern, .. } = file;
        Ok(Self {
            cluster: self.cluster.or(file.cluster.map(beside)),
            placement: self.placement.or(file.placement.map(beside)),
            map_hosts: self.map_hosts || file.map_hosts,
            ranks_per_host: self.ranks_per_host.or(file.ranks_per_host),
            swaps: [file.swap, self.swaps].concat(),
            algorithm: self.algorithm.or(file.algorithm),
            traced_algorithm: self.traced_algorithm.or(file.traced_algorithm),
            slow: [file.slow, self.slow].concat(),
            had: [file.had, self.had].concat(),
            noise: self.noise.or(file.noise.map(|noise| beside(noise).to_string_lossy().into_owned())),
            replicas: self.replicas.or(file.replicas),
            seed: self.seed.or(file.seed),
            compute,
            wall,
            profile,
            time_unit,
            assumed: self.assumed.or(Assumed {
                ranks,
                comm_size,
                comm_stride,
                block_size,
                exchanges,
                pattern,
            }),
            realign: self.realign || file.realign,
            calls: self.calls.or(calls),
            sample: self.sample.or(file.sample),
            exact: self.exact || file.exact,
            file: Some(path.to_owned()),
        })
    }
}
