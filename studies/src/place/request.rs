//! What the user asks of a search.

use std::num::NonZeroUsize;
use std::time::Duration;

use alltoallsim_models::placement::launcher::Format;

use crate::setup::ScenarioRequest;

/// What the search may do, and for how long.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The scenario to start from. Its `ranks_per_host` is the most on any host, and its `replicas` check the answer.
    pub scenario: ScenarioRequest,
    /// The names of the only hosts that it may use.
    pub hosts: Option<Vec<String>>,
    /// The names of hosts that it may not use.
    pub exclude: Vec<String>,
    /// The most hosts that it may use.
    pub max_hosts: Option<NonZeroUsize>,
    /// How many hosts the allocation has that the answer will be put onto, if that is known.
    pub allocation_size: Option<NonZeroUsize>,
    /// The kind of file that must be able to hold the answer.
    pub format: Format,
    /// Whether it may change the algorithm too.
    pub algorithms: AlgorithmChoice,
    /// How many replays it may make.
    pub evaluations: Option<NonZeroUsize>,
    /// How long it may take, in place of that.
    pub time: Option<Duration>,
}

/// The algorithms that a search may choose besides the scenario's own.
#[derive(Clone, Debug, Default)]
pub enum AlgorithmChoice {
    /// None.
    #[default]
    Keep,
    /// Those that the MPI library has.
    AnyInLibrary,
    /// Those with these names.
    Among(Vec<String>),
}

impl Request {
    pub(super) fn most_hosts(&self) -> Option<NonZeroUsize> {
        self.max_hosts.into_iter().chain(self.allocation_size).min()
    }

    /// Whether all hosts but the last must have the same number of ranks, since a rank order can say no more.
    pub(super) fn must_be_even(&self) -> bool {
        self.format == Format::Cray
    }
}
