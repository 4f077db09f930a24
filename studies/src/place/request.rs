//! What the user asks of a search.

use std::num::NonZeroUsize;
use std::time::Duration;

/// What the search may do, and for how long.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The only hosts that it may use, as a host list.
    pub hosts: Option<String>,
    /// Hosts that it may not use, as host lists.
    pub exclude: Vec<String>,
    /// The most hosts that it may use.
    pub max_hosts: Option<NonZeroUsize>,
    /// The most ranks on a host.
    pub ranks_per_host: Option<NonZeroUsize>,
    /// Whether all hosts but the last must have the same number of ranks.
    pub even: bool,
    /// The algorithms to search among. An empty list stands for those that the library has.
    pub algorithms: Option<Vec<String>>,
    /// How many replays it may make.
    pub evaluations: Option<NonZeroUsize>,
    /// How long it may take, in place of that.
    pub time: Option<Duration>,
    /// How many draws of the noise check its answer.
    pub replicas: Option<NonZeroUsize>,
}
