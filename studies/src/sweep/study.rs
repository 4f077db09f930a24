//! A study's file, as the request of a sweep.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use alltoallsim_models::ClusterSpec;
use alltoallsim_results::sweep::{Outcome, Row};
use alltoallsim_traces::{Error, Ranges, Result, Wording, limits, text};
use itertools::Itertools;

use super::file::{AlgorithmName, FaultSet, File, Generated, List, Slurm};
use super::request::{Case, Labelled, Request, RunSupplier, Source};
use crate::open::{OpenScenario, WrittenScenario, beside, placement, rule};
use crate::setup::{GapRequest, ScenarioRequest};

/// The newest version that is read.
const FORMAT: u32 = 1;

/// A study whose clusters and placements have been read.
pub struct Study {
    /// Its file.
    pub source: PathBuf,
    /// The table that it names.
    pub out: PathBuf,
    /// Its settings for Slurm.
    pub slurm: Slurm,
    /// Its scenarios.
    pub request: Request,
    /// What they all share, with the files that it names.
    common: WrittenScenario,
    /// What the study's own file says of that.
    common_text: String,
}

impl Study {
    /// Reads a study, so that a misspelt name is found before hours of other scenarios have run.
    pub fn open(path: &Path, wording: Wording) -> Result<Self> {
        Self::parse(&text::read(path)?, path, wording).map_err(|error| error.in_file(path))
    }

    fn parse(content: &str, path: &Path, wording: Wording) -> Result<Self> {
        let file: File = text::from_toml(content)?;
        text::check_format(file.format, FORMAT)?;
        let common = common_scenario(&file, path)?;
        let clusters = open_each(&file.clusters, path, ClusterSpec::open)?;
        let placement_files = file.placements.0.iter().filter(|name| rule(name).is_none());
        let in_folder = |name: &Path| path.with_file_name("").join(name);
        if let Some(name) =
            file.traces.0.iter().chain(placement_files).find(|name| !in_folder(name.as_ref()).exists())
        {
            let cure = "check the path, which counts from the study's folder";
            return Err(Error::new(format!("there is no `{name}`"), cure));
        }
        let opened = common.open(wording)?;
        let request = Request {
            sources: sources(&file, path, &opened)?,
            seeds: file.seeds.or(opened.request.seed),
            clusters,
            placements: open_each(&file.placements, path, placement)?,
            algorithms: file.algorithms.or_none().into_iter().map(|name| Some(name?.0)).collect(),
            faults: file.faults.or(FaultSet::default()).into_iter().map(|set| set.0).collect(),
            common: opened.request,
            wording,
        };
        request.check()?;
        let File { map_hosts, ranks_per_host, noise, replicas, compute, calls, exact, .. } = &file;
        Ok(Self {
            source: path.to_owned(),
            out: file.out.as_deref().map_or(path.with_extension("csv"), in_folder),
            request,
            common,
            common_text: format!("{:?}", (map_hosts, ranks_per_host, noise, replicas, compute, calls, exact)),
            slurm: file.slurm,
        })
    }

    /// The files and folders that it reads.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let Request { sources, clusters, placements, .. } = &self.request;
        let traces = sources.iter().filter_map(|source| match source {
            Source::Trace(trace) => Some(&trace.label),
            Source::Recipe(_) => None,
        });
        let names = traces
            .chain(clusters.iter().flatten().map(|cluster| &cluster.label))
            .chain(placements.iter().flatten().map(|placement| &placement.label));
        let named = names.map(|name| beside(&self.source, name));
        named.chain(self.common.inputs().map(Into::into)).filter(|path| path.exists()).collect()
    }

    /// What tells a scenario from any other, and the files that it reads. A journal's keys are made from these.
    pub(super) fn identity(&self, case: Case) -> (String, Vec<PathBuf>) {
        let request = &self.request;
        let Row { cluster, placement, faults, seed, .. } = request.row(case, Outcome::default());
        let located = |name: &str| beside(&self.source, name);
        let (source, trace) = match &request.sources[case.source] {
            Source::Trace(trace) => (format!("Trace({:?})", trace.label), Some(located(&trace.label))),
            Source::Recipe(recipe) => (format!("Recipe({recipe:?})"), None),
        };
        let algorithm = request.algorithms[case.algorithm].clone().map(AlgorithmName);
        let text = format!(
            "{source} {cluster:?} {placement:?} {algorithm:?} {faults:?} {seed} {}",
            self.common_text
        );
        let common = self.common.clone();
        let written = WrittenScenario {
            cluster: request.clusters[case.cluster]
                .as_ref()
                .map(|own| located(&own.label))
                .or(common.cluster),
            placement: request.placements[case.placement]
                .as_ref()
                .map(|own| located(&own.label))
                .or(common.placement),
            ..common
        };
        (text, written.inputs().map(Into::into).chain(trace).collect())
    }
}

/// What the study's own keys say of all its scenarios, and then what its scenario file says.
fn common_scenario(file: &File, path: &Path) -> Result<WrittenScenario> {
    let calls = file.calls.as_deref().map(str::parse::<Ranges>).transpose();
    let own = WrittenScenario {
        values: ScenarioRequest {
            map_hosts: file.map_hosts,
            ranks_per_host: file.ranks_per_host,
            replicas: file.replicas,
            gap: file.compute.map(GapRequest::Compute),
            calls: calls.map_err(|error| error.about("calls"))?,
            exact: file.exact,
            ..ScenarioRequest::default()
        },
        noise: file.noise.as_ref().map(|noise| beside(path, noise)),
        ..WrittenScenario::default()
    };
    file.scenario.iter().try_fold(own, |own, name| own.or_file(&path.with_file_name("").join(name)))
}

/// The traces, which are read only in their turn, and then the recipes.
fn sources(file: &File, path: &Path, common: &OpenScenario) -> Result<Vec<Source>> {
    let trace = |name: &String| {
        let (path, common) = (beside(path, name), common.clone());
        let read: RunSupplier =
            Arc::new(move |request| OpenScenario { request: request.clone(), ..common }.read_run(&path));
        Source::Trace(Labelled { label: name.clone(), value: read })
    };
    let mut sources = file.traces.0.iter().map(trace).collect_vec();
    for recipe in file.generate.iter().flat_map(Generated::recipes) {
        recipe.check().map_err(|error| error.about(recipe.to_string()))?;
        sources.push(Source::Recipe(recipe));
        limits::SCENARIOS.check(sources.len() as u64)?;
    }
    if sources.is_empty() {
        return Err(Error::new(
            "it has nothing to replay",
            "add traces = [\"my-run\"], or a [[generate]] table",
        ));
    }
    Ok(sources)
}

fn open_each<T>(
    names: &List<String>,
    study: &Path,
    open: fn(&Path) -> Result<T>,
) -> Result<Vec<Option<Labelled<T>>>> {
    let labelled = |label: String| Ok(Labelled { value: open(&beside(study, &label))?, label });
    names.or_none().into_iter().map(|name| name.map(labelled).transpose()).collect()
}
