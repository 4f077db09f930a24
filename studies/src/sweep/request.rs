//! The lists of a sweep, and the scenarios that they stand for.

use std::sync::Arc;

use alltoallsim_models::{ClusterSpec, Fault};
use alltoallsim_results::sweep::{Outcome, Row};
use alltoallsim_traces::{Result, Run, Wording, limits};
use itertools::{Itertools, iproduct};

use crate::generate::{Recipe, generate};
use crate::setup::{PlacementRequest, ScenarioRequest};

/// Every combination of one entry from each list is a scenario. An entry of `None` leaves that part as `common` has it.
#[derive(Clone)]
pub struct Request {
    /// What all scenarios share.
    pub common: ScenarioRequest,
    /// What is replayed.
    pub sources: Vec<Source>,
    /// The seeds, of the scenario and of a generated workload.
    pub seeds: Vec<u64>,
    /// The clusters.
    pub clusters: Vec<Option<Labelled<ClusterSpec>>>,
    /// The placements.
    pub placements: Vec<Option<Labelled<PlacementRequest>>>,
    /// The names of the algorithms.
    pub algorithms: Vec<Option<String>>,
    /// Sets of faults that strike together, besides the common ones.
    pub faults: Vec<Vec<Fault>>,
    /// How the warnings and errors in the table refer to settings.
    pub wording: Wording,
}

/// A value, with what the table calls it.
#[derive(Clone, Debug)]
pub struct Labelled<T> {
    /// The text of its cell.
    pub label: String,
    /// The value.
    pub value: T,
}

/// Gives a run for a scenario. A sweep asks for each in its turn, since they may not all fit in memory.
pub type RunSupplier = Arc<dyn Fn(&ScenarioRequest) -> Result<Run> + Send + Sync>;

/// Where a workload comes from.
#[derive(Clone)]
pub enum Source {
    /// It was traced.
    Trace(Labelled<RunSupplier>),
    /// It is generated.
    Recipe(Recipe),
}

/// A scenario, as its place in each of the lists.
#[derive(Clone, Copy, Debug)]
pub(super) struct Case {
    pub source: usize,
    pub seed: usize,
    pub cluster: usize,
    pub placement: usize,
    pub algorithm: usize,
    pub faults: usize,
}

impl Request {
    fn lengths(&self) -> [usize; 6] {
        let Self { sources, seeds, clusters, placements, algorithms, faults, .. } = self;
        [sources.len(), seeds.len(), clusters.len(), placements.len(), algorithms.len(), faults.len()]
    }

    /// Refuses more scenarios than the limit.
    pub(super) fn check(&self) -> Result<()> {
        let count = self.lengths().iter().fold(1, |count: u64, &length| count.saturating_mul(length as u64));
        limits::SCENARIOS.check(count).map(drop)
    }

    /// The scenarios, those of one workload together.
    pub(super) fn cases(&self) -> impl Iterator<Item = Case> + use<> {
        let [sources, seeds, clusters, placements, algorithms, faults] =
            self.lengths().map(|length| 0..length);
        iproduct!(sources, seeds, clusters, placements, algorithms, faults).map(
            |(source, seed, cluster, placement, algorithm, faults)| Case {
                source,
                seed,
                cluster,
                placement,
                algorithm,
                faults,
            },
        )
    }

    /// Scenarios with the same number have the same workload.
    pub(super) fn workload_number(&self, case: Case) -> usize {
        // A SimGrid trace is read with its cluster's speed.
        let has_speeds = self.clusters.iter().flatten().any(|cluster| cluster.value.flops.is_some());
        let variant = match self.sources[case.source] {
            Source::Trace(_) if has_speeds => case.cluster,
            Source::Trace(_) => 0,
            Source::Recipe(_) => case.seed,
        };
        variant * self.sources.len() + case.source
    }

    pub(super) fn workload(&self, case: Case) -> Result<Run> {
        match &self.sources[case.source] {
            Source::Trace(trace) => (trace.value)(&self.scenario(case)),
            Source::Recipe(recipe) => generate(&Recipe { seed: self.seeds[case.seed], ..recipe.clone() }),
        }
    }

    pub(super) fn scenario(&self, case: Case) -> ScenarioRequest {
        let common = self.common.clone();
        let (cluster, placement) = (&self.clusters[case.cluster], &self.placements[case.placement]);
        ScenarioRequest {
            cluster: cluster.as_ref().map(|cluster| cluster.value.clone()).or(common.cluster),
            placement: placement.as_ref().map_or(common.placement, |placement| placement.value.clone()),
            algorithm: self.algorithms[case.algorithm].clone().or(common.algorithm),
            faults: [&common.faults[..], &self.faults[case.faults]].concat(),
            seed: self.seeds[case.seed],
            ..common
        }
    }

    pub(super) fn row(&self, case: Case, outcome: Outcome) -> Row {
        fn label<T>(entry: &Option<Labelled<T>>) -> String {
            entry.as_ref().map_or("default", |entry| &entry.label).to_owned()
        }
        let (workload, recipe) = match &self.sources[case.source] {
            Source::Trace(trace) => (trace.label.clone(), None),
            Source::Recipe(recipe) => (recipe.pattern.to_string(), Some(recipe)),
        };
        Row {
            workload,
            block_bytes: recipe.map(|recipe| recipe.bytes.0),
            arrival: recipe.map(|recipe| recipe.arrival.to_string()),
            skew_s: recipe.map(|recipe| recipe.skew.seconds()),
            cluster: label(&self.clusters[case.cluster]),
            placement: label(&self.placements[case.placement]),
            algorithm: self.algorithms[case.algorithm].clone().or(outcome.ran.clone()).unwrap_or_default(),
            faults: self.faults[case.faults].iter().join(" "),
            seed: self.seeds[case.seed],
            outcome,
        }
    }
}
