//! A profile: the totals that a tool kept of a job, in terms that are the same for every tool.
//!
//! Times are seconds in `f64`, since a sum over the ranks of a large job is too long for a [`Span`](crate::Span).
//! What a format lacks is `None` or empty, and never zero.

mod efficiency;
mod per_rank;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

pub use efficiency::Efficiency;
pub use per_rank::{Extremes, PerRank, Spread};

use crate::{Bytes, HostName, Op, Rank, hostlist};

/// What wrote a profile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tool {
    /// IPM.
    Ipm,
    /// mpiP.
    Mpip,
    /// TAU.
    Tau,
    /// DLB's TALP.
    Talp,
    /// Open MPI's monitoring components.
    OmpiMonitoring,
    /// SST DUMPI.
    Dumpi,
    /// This program, by adding up a run.
    #[default]
    Alltoallsim,
}

/// The totals of an MPI call, a call site, a region or a function.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Timer {
    /// How often it was entered.
    pub calls: PerRank,
    /// The time in it. For a function, that is without the functions that it calls.
    pub time: PerRank,
    /// The time with them, where the tool tells the two apart.
    pub inclusive: PerRank,
    /// For a region, the time in MPI.
    pub mpi: PerRank,
    /// The bytes that the tool books on it.
    pub bytes: PerRank,
    /// The time of one call.
    pub one_call: Extremes,
    /// For a call site, its source line and callers. For a communicator, its members.
    pub place: String,
}

/// Timers by name, in the order in which they were met.
pub type Timers<Name = String> = IndexMap<Name, Timer>;

/// A kind of call with one size, or one range of sizes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SizeClass {
    /// The call.
    pub call: String,
    /// The least and the greatest size.
    pub bytes: [Bytes; 2],
    /// The same for the members of the communicator.
    pub members: Option<[u64; 2]>,
}

impl SizeClass {
    /// Calls of exactly this size.
    pub fn exact(call: &str, bytes: Bytes) -> Self {
        Self { call: call.to_owned(), bytes: [bytes; 2], members: None }
    }
}

/// The totals of a [`SizeClass`] over all ranks.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct SizeTotals {
    /// How many calls.
    pub calls: Option<f64>,
    /// The time in them.
    pub time: Option<f64>,
    /// The time of one.
    pub one_call: Extremes,
    /// Their share of all the bytes sent, in percent.
    pub sent_percent: Option<f64>,
}

impl SizeTotals {
    /// Adds calls, and the time in them if it is known.
    pub fn add(&mut self, calls: f64, time: Option<f64>) {
        *self.calls.get_or_insert(0.0) += calls;
        self.time = time.map(|time| time + self.time.unwrap_or(0.0));
    }
}

/// A value that was sampled many times, such as the size of a message.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Event {
    /// How many samples.
    pub samples: PerRank,
    /// Their sum.
    pub sum: PerRank,
    /// The least and the greatest of them.
    pub one: Extremes,
}

/// A kind of traffic. Kinds can describe the same bytes, so they are never added.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Channel {
    /// The application's sends.
    PointToPoint,
    /// The library's own sends, such as those inside collectives.
    Internal,
    /// What collectives are asked to move.
    Collective,
    /// One-sided, to the peer.
    Put,
    /// One-sided, from the peer.
    Get,
}

impl Channel {
    /// Its name in tables.
    pub fn name(self) -> &'static str {
        ["point-to-point", "internal", "collective", "one-sided put", "one-sided get"][self as usize]
    }
}

/// What one rank sent to another.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Volume {
    /// In bytes.
    pub bytes: f64,
    /// In messages.
    pub messages: f64,
}

/// A profile.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    /// The file or folder that it was read from, for messages.
    pub source: PathBuf,
    /// What wrote it.
    pub tool: Tool,
    /// The name of its format.
    pub format: &'static str,
    /// The command, the dates and the like, as the tool gives them.
    pub job: IndexMap<String, String>,
    /// The ranks of the job. The profile may hold values for fewer.
    pub ranks: Option<usize>,
    /// Its CPUs, where ranks may have several.
    pub cpus: Option<usize>,
    /// The number of hosts that it states.
    pub stated_hosts: Option<usize>,
    /// The hosts that it names.
    pub hosts: BTreeMap<Rank, HostName>,
    /// Whether its "times" are counts of a metric that is not known to be time.
    pub untimed: bool,
    /// Wall time.
    pub wall: PerRank,
    /// Time in MPI, waiting included.
    pub mpi: PerRank,
    /// Time outside MPI.
    pub compute: PerRank,
    /// MPI's share of the time, as the tool defines it.
    pub stated_mpi_percent: Option<f64>,
    /// Hardware counters, memory, and other quantities of each rank.
    pub counters: IndexMap<String, PerRank>,
    /// The MPI calls, named as in `MPI_Alltoallv`.
    pub calls: Timers,
    /// Whether a call that is not among them was never made.
    pub lists_all_calls: bool,
    /// The call sites, by call and the tool's label.
    pub sites: Timers<(String, String)>,
    /// The regions.
    pub regions: Timers,
    /// The calls within each region, by call and region.
    pub region_calls: Timers<(String, String)>,
    /// The functions, MPI's among them.
    pub functions: Timers,
    /// The call paths, as in `main => solve => MPI_Bcast()`.
    pub paths: Timers,
    /// The collectives on each communicator, by class and communicator.
    pub collectives: Timers<(String, String)>,
    /// The calls by size.
    pub sizes: IndexMap<SizeClass, SizeTotals>,
    /// The sampled values, by name.
    pub events: IndexMap<String, Event>,
    /// The traffic, by kind, sender and receiver.
    pub traffic: BTreeMap<(Channel, Rank, Rank), Volume>,
    /// The efficiencies that the tool printed, those of the whole job first.
    pub efficiencies: Vec<Efficiency>,
    /// What is missing or inconsistent.
    pub warnings: Vec<String>,
    /// What its numbers mean, where that is not plain.
    pub notes: Vec<String>,
}

impl Profile {
    /// The class of [`collectives`](Self::collectives) in which every member sends.
    pub const ALL_TO_ALL: &str = "all to all";

    /// An empty profile.
    pub fn new(source: &Path, tool: Tool, format: &'static str) -> Self {
        Self { source: source.to_owned(), tool, format, ..Self::default() }
    }

    /// Says what is missing or inconsistent.
    pub fn warn(&mut self, warning: impl Into<String>) {
        let warning = warning.into();
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// Says what a number means.
    pub fn note(&mut self, note: impl Into<String>) {
        let note = note.into();
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// Records a fact of the job, unless it is blank or known already.
    pub(crate) fn describe(&mut self, name: &str, value: &str) {
        let value = value.split_whitespace().join(" ");
        if !["", "unknown", "N/A", "[null]"].contains(&&*value) {
            self.job.entry(name.to_owned()).or_insert(value);
        }
    }

    /// Puts a rank on a host, unless the name is blank.
    pub(crate) fn place(&mut self, rank: Rank, host: &str) {
        if !host.trim().is_empty() {
            self.hosts.insert(rank, host.trim().into());
        }
    }

    /// Adds to the traffic from one rank to another.
    pub fn send(&mut self, channel: Channel, [from, to]: [Rank; 2], more: Volume) {
        let volume = self.traffic.entry((channel, from, to)).or_default();
        *volume = Volume { bytes: volume.bytes + more.bytes, messages: volume.messages + more.messages };
    }

    /// The number of ranks that its sums cover.
    pub fn ranks_held(&self) -> Option<usize> {
        Some(self.wall.by_rank().len()).filter(|&held| held > 0).or(self.ranks)
    }

    /// The spread of one of its quantities.
    pub fn spread(&self, quantity: &PerRank) -> Spread {
        quantity.spread(self.ranks_held())
    }

    /// The hosts that it names, each once, in natural order.
    pub fn host_names(&self) -> Vec<HostName> {
        hostlist::distinct(self.hosts.values())
    }

    /// The number of hosts that it names, or else the number that it states.
    pub fn host_count(&self) -> Option<usize> {
        Some(self.hosts.values().unique().count()).filter(|&named| named > 0).or(self.stated_hosts)
    }

    /// The host of every rank, if it names them all and the names tell the hosts apart.
    pub fn placement(&self) -> Option<Vec<HostName>> {
        let ranks = self.ranks.filter(|&ranks| ranks > 0 && self.stated_hosts <= self.host_count())?;
        (0..ranks).map(|rank| self.hosts.get(&Rank::at(rank)).cloned()).collect()
    }

    /// The longest wall time of a rank.
    pub fn wall_s(&self) -> Option<f64> {
        self.spread(&self.wall).max.filter(|_| !self.untimed)
    }

    /// MPI's share of the time: as the tool gives it, or else summed MPI time over summed wall time.
    pub fn mpi_percent(&self) -> Option<f64> {
        let of_sums = || Some(100.0 * self.spread(&self.mpi).mean? / self.spread(&self.wall).mean?);
        self.stated_mpi_percent.or_else(of_sums).filter(|percent| percent.is_finite() && !self.untimed)
    }

    /// The totals of a kind of call.
    pub fn call(&self, op: Op) -> Option<&Timer> {
        self.calls.get(&Self::call_name(op))
    }

    /// What [`calls`](Self::calls) names a kind of call.
    pub fn call_name(op: Op) -> String {
        format!("MPI_{}{}", op.name()[..1].to_uppercase(), &op.name()[1..])
    }

    /// How many calls of a kind all the ranks made together, if the profile can tell.
    pub fn call_count(&self, op: Op) -> Option<u64> {
        let count =
            self.call(op).map_or(self.lists_all_calls.then_some(0.0), |call| self.spread(&call.calls).total);
        count.map(|count| count.round() as u64)
    }
}
