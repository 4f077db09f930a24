//! The scenarios that a study stands for.

use std::path::{Path, PathBuf};

use alltoallsim_models::placement::Rule;
use alltoallsim_results::sweep::{Outcome, Row};
use alltoallsim_traces::{Error, Ranges, Result, Run, limits, text};
use itertools::{Itertools, iproduct};

use super::file::{AlgorithmName, FaultSet, File, Generated, Slurm};
use crate::generate::Recipe;
use crate::setup::Options;

/// The newest version that is read.
const FORMAT: u32 = 1;

#[derive(Clone, Debug)]
enum Source {
    Trace(String),
    Recipe(Recipe),
}

/// A scenario, as its place in each of a study's lists.
#[derive(Clone, Copy, Debug)]
pub(super) struct Case {
    source: usize,
    seed: usize,
    cluster: usize,
    placement: usize,
    algorithm: usize,
    faults: usize,
}

/// A checked study.
pub struct Study {
    /// Its file.
    pub source: PathBuf,
    /// The table that it names.
    pub out: PathBuf,
    /// Its settings for Slurm.
    pub slurm: Slurm,
    sources: Vec<Source>,
    seeds: Vec<u64>,
    clusters: Vec<Option<String>>,
    placements: Vec<Option<String>>,
    algorithms: Vec<Option<AlgorithmName>>,
    faults: Vec<FaultSet>,
    /// What all its scenarios share, and the same as the file has it.
    common: Options,
    common_text: String,
}

/// A path counts from the study's folder. What is not there may be the name of a preset, a rule or a distribution.
fn beside(study: &Path, name: &str) -> PathBuf {
    Some(study.with_file_name("").join(name)).filter(|path| path.exists()).unwrap_or(name.into())
}

impl Study {
    /// Reads a study, and checks the names in it.
    pub fn open(path: &Path) -> Result<Self> {
        Self::parse(&text::read(path)?, path).map_err(|error| error.in_file(path))
    }

    fn parse(content: &str, path: &Path) -> Result<Self> {
        let file: File = text::from_toml(content)?;
        text::check_format(file.format, FORMAT)?;
        let mut sources = file.traces.0.iter().cloned().map(Source::Trace).collect_vec();
        for recipe in file.generate.iter().flat_map(Generated::recipes) {
            recipe.check().map_err(|error| error.about(&recipe))?;
            sources.push(Source::Recipe(recipe));
            limits::SCENARIOS.check(sources.len() as u64)?;
        }
        if sources.is_empty() {
            return Err(Error::new(
                "it has nothing to replay",
                "add traces = [\"my-run\"], or a [[generate]] table",
            ));
        }
        let common = Options {
            map_hosts: file.map_hosts,
            ranks_per_host: file.ranks_per_host,
            noise: file.noise.as_ref().map(|noise| beside(path, noise).to_string_lossy().into_owned()),
            replicas: file.replicas,
            compute: file.compute,
            calls: file
                .calls
                .as_deref()
                .map(str::parse::<Ranges>)
                .transpose()
                .map_err(|error| error.about("calls"))?,
            exact: file.exact,
            ..Options::default()
        };
        let File { map_hosts, ranks_per_host, noise, replicas, compute, calls, exact, .. } = &file;
        let common = file
            .scenario
            .iter()
            .try_fold(common, |common, name| common.or_file(&path.with_file_name("").join(name)))?;
        let study = Self {
            source: path.to_owned(),
            out: file
                .out
                .as_ref()
                .map_or(path.with_extension("csv"), |out| path.with_file_name("").join(out)),
            sources,
            seeds: file.seeds.or(common.seed.unwrap_or(0)),
            clusters: file.clusters.or_none(),
            placements: file.placements.or_none(),
            algorithms: file.algorithms.or_none(),
            faults: file.faults.or(FaultSet::default()),
            common_text: format!("{:?}", (map_hosts, ranks_per_host, noise, replicas, compute, calls, exact)),
            common,
            slurm: file.slurm,
        };
        limits::SCENARIOS.check(
            study.lengths().iter().fold(1, |count: u64, &length| count.saturating_mul(length as u64)),
        )?;
        study.check_files().map(|()| study)
    }

    /// Finds a misspelt name before hours of other scenarios have run.
    fn check_files(&self) -> Result<()> {
        for cluster in &self.clusters {
            Options {
                cluster: cluster.as_ref().map(|name| beside(&self.source, name)),
                ..Options::default()
            }
            .cluster_spec()?;
        }
        let placements =
            self.placements.iter().flatten().filter(|name| !Rule::NAMES.contains(&&*name.to_lowercase()));
        match self.traces().chain(placements).find(|name| !self.source.with_file_name("").join(name).exists())
        {
            Some(name) => Err(Error::new(
                format!("there is no `{name}`"),
                "check the path, which counts from the study's folder",
            )),
            None => Ok(()),
        }
    }

    fn traces(&self) -> impl Iterator<Item = &String> {
        self.sources
            .iter()
            .filter_map(|source| if let Source::Trace(name) = source { Some(name) } else { None })
    }

    fn lengths(&self) -> [usize; 6] {
        [
            self.sources.len(),
            self.seeds.len(),
            self.clusters.len(),
            self.placements.len(),
            self.algorithms.len(),
            self.faults.len(),
        ]
    }

    /// The scenarios, those of one workload together.
    pub(super) fn cases(&self) -> impl Iterator<Item = Case> + use<> {
        let [a, b, c, d, e, f] = self.lengths().map(|length| 0..length);
        iproduct!(a, b, c, d, e, f).map(|(source, seed, cluster, placement, algorithm, faults)| Case {
            source,
            seed,
            cluster,
            placement,
            algorithm,
            faults,
        })
    }

    /// The files and folders that it reads.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let named = self
            .traces()
            .chain(self.clusters.iter().chain(&self.placements).flatten())
            .map(|name| beside(&self.source, name));
        named.chain(self.common.inputs().map(Into::into)).filter(|path| path.exists()).collect()
    }

    /// What tells a scenario from any other, and the files that it reads.
    pub(super) fn identity(&self, case: Case) -> (String, Vec<PathBuf>) {
        let Row { workload, cluster, placement, faults, seed, .. } = self.row(case, Outcome::default());
        let (source, algorithm, options) =
            (&self.sources[case.source], &self.algorithms[case.algorithm], self.options(case));
        let text = format!(
            "{source:?} {cluster:?} {placement:?} {algorithm:?} {faults:?} {seed} {}",
            self.common_text
        );
        let trace = matches!(source, Source::Trace(_)).then(|| beside(&self.source, &workload));
        (text, options.inputs().map(Into::into).chain(trace).collect())
    }

    /// Scenarios with the same number have the same workload.
    pub(super) fn workload_number(&self, case: Case) -> usize {
        // A SimGrid trace is read with its cluster's speed.
        match self.sources[case.source] {
            Source::Trace(_)
                if self.clusters.iter().flatten().any(|name| name.to_lowercase().ends_with(".xml")) =>
            {
                case.cluster * self.sources.len() + case.source
            }
            Source::Trace(_) => case.source,
            Source::Recipe(_) => case.seed * self.sources.len() + case.source,
        }
    }

    pub(super) fn workload(&self, case: Case) -> Result<Run> {
        match &self.sources[case.source] {
            Source::Trace(name) => self.options(case).read(&beside(&self.source, name)),
            Source::Recipe(recipe) => Recipe { seed: self.seeds[case.seed], ..recipe.clone() }.run(),
        }
    }

    pub(super) fn options(&self, case: Case) -> Options {
        let (common, path) = (self.common.clone(), |name: &Option<String>| {
            name.as_ref().map(|name| beside(&self.source, name))
        });
        Options {
            cluster: path(&self.clusters[case.cluster]).or(common.cluster),
            placement: path(&self.placements[case.placement]).or(common.placement),
            algorithm: self.algorithms[case.algorithm].clone().map(|name| name.0).or(common.algorithm),
            slow: [&common.slow[..], &self.faults[case.faults].0].concat(),
            seed: Some(self.seeds[case.seed]),
            ..common
        }
    }

    pub(super) fn row(&self, case: Case, outcome: Outcome) -> Row {
        let (workload, recipe) = match &self.sources[case.source] {
            Source::Trace(name) => (name.clone(), None),
            Source::Recipe(recipe) => (recipe.pattern.to_string(), Some(recipe)),
        };
        Row {
            workload,
            block_bytes: recipe.map(|recipe| recipe.bytes.0),
            arrival: recipe.map(|recipe| recipe.arrival.to_string()),
            skew_s: recipe.map(|recipe| recipe.skew.seconds()),
            cluster: self.clusters[case.cluster].clone().unwrap_or("default".to_owned()),
            placement: self.placements[case.placement].clone().unwrap_or("default".to_owned()),
            algorithm: self.algorithms[case.algorithm]
                .clone()
                .map(|name| name.0)
                .or(outcome.ran.clone())
                .unwrap_or_default(),
            faults: self.faults[case.faults].0.iter().join(" "),
            seed: self.seeds[case.seed],
            outcome,
        }
    }
}
