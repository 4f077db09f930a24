//! A run, measured or predicted: calls, their matrices, and each member's times.

mod builder;
mod detail;
mod select;
mod times;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

pub use builder::RunBuilder;
pub use detail::{CallDetail, Detail};
pub use times::{Column, Gap, Times, Timing};

use crate::{Bytes, CallId, CommId, Error, HostName, MatrixId, MatrixStore, Rank, Span, hostlist};

/// The kind of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Op {
    /// `MPI_Alltoallv`.
    Alltoallv,
    /// `MPI_Alltoall`.
    Alltoall,
    /// `MPI_Allreduce`, or another collective that no member leaves before all have entered.
    Allreduce,
    /// `MPI_Barrier`.
    Barrier,
    /// A blocking send and its receive.
    Send,
}

impl Op {
    const ALL: [Self; 5] = [Self::Alltoallv, Self::Alltoall, Self::Allreduce, Self::Barrier, Self::Send];

    /// Its name in `calls.csv`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Alltoallv => "alltoallv",
            Self::Alltoall => "alltoall",
            Self::Allreduce => "allreduce",
            Self::Barrier => "barrier",
            Self::Send => "send",
        }
    }

    /// Whether it is an all-to-all, the kind of call that statistics cover.
    pub fn is_exchange(self) -> bool {
        matches!(self, Self::Alltoallv | Self::Alltoall)
    }

    /// Whether it has a matrix.
    pub fn has_messages(self) -> bool {
        self.is_exchange() || self == Self::Send
    }
}

impl std::str::FromStr for Op {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let name = crate::text::after(text, "MPI_").unwrap_or(text);
        Self::ALL.into_iter().find(|op| op.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            let known = Self::ALL.map(Self::name).join(", ");
            Error::new(
                format!("`{}` is not a call that can be replayed", crate::text::excerpt(text)),
                format!("use one of {known}"),
            )
        })
    }
}

/// A communicator.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Comm {
    /// Its label. Two communicators may share one.
    pub label: String,
    /// The world rank of each member, in communicator order.
    pub members: Vec<Rank>,
}

/// One call of a collective, by all the members of a communicator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    /// Its number.
    pub id: CallId,
    /// Its kind.
    pub op: Op,
    /// Its communicator.
    pub comm: CommId,
    /// Its blocks, if its kind has any.
    pub matrix: Option<MatrixId>,
    first_row: u32,
    size: u32,
}

impl Call {
    /// The number of members.
    #[inline]
    pub fn size(&self) -> usize {
        self.size as usize
    }

    /// Where its members' times stand in the run's columns, in communicator order.
    #[inline]
    pub fn rows(&self) -> Range<usize> {
        self.first_row as usize..(self.first_row + self.size) as usize
    }
}

/// Where a run's times come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// A real application, by way of any trace format.
    #[default]
    Measured,
    /// A replay.
    Predicted,
}

/// What is known of a run besides its calls. The run layout keeps it in `run.toml`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Info {
    /// Measured or predicted.
    pub origin: Origin,
    /// Whether all calls are on one clock. If not, times count from each call's first enter.
    pub timeline: bool,
    /// The MPI library and its version.
    pub mpi: Option<String>,
    /// The alltoallv algorithm, as `--algorithm` takes it.
    pub algorithm: Option<String>,
    /// The alltoall algorithm, if one was forced: `linear`, `pairwise`, `bruck` or `scattered`.
    pub alltoall_algorithm: Option<String>,
    /// The most by which the difference of two ranks' times may be wrong.
    pub clock_uncertainty_s: Option<f64>,
    /// The quantities of a prediction that were taken from the trace.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<String>,
    /// What was missing or inconsistent in the trace, and what was done about it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The scenario of a prediction, by flag.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub scenario: BTreeMap<String, String>,
    /// Whether its calls were made up from a profile's totals, under the assumptions in its notes.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub estimate: bool,
    /// What only some formats tell. The run layout does not keep it.
    #[serde(skip)]
    pub detail: Arc<Detail>,
}

impl Default for Info {
    fn default() -> Self {
        let (mpi, algorithm, alltoall_algorithm, clock_uncertainty_s, inputs, notes, scenario) =
            Default::default();
        Self {
            origin: Origin::Measured,
            timeline: true,
            mpi,
            algorithm,
            alltoall_algorithm,
            clock_uncertainty_s,
            inputs,
            notes,
            scenario,
            estimate: false,
            detail: Arc::default(),
        }
    }
}

/// A run. Cloning it copies the times and shares the rest.
#[derive(Clone, Debug)]
pub struct Run {
    /// The file or folder that it was read from, for messages.
    pub source: PathBuf,
    /// The name of the format that it was read from.
    pub format: &'static str,
    /// Everything but the calls.
    pub info: Info,
    /// The host of each world rank, where known.
    pub hosts: Vec<Option<HostName>>,
    /// The communicators.
    pub comms: Arc<Vec<Comm>>,
    /// The calls by ascending number, which is the order in which each rank makes its own.
    pub calls: Arc<Vec<Call>>,
    /// The matrices.
    pub matrices: Arc<MatrixStore>,
    /// The times of each member of each call.
    pub times: Times,
}

impl Run {
    /// The number of world ranks.
    pub fn ranks(&self) -> usize {
        self.hosts.len()
    }

    /// Members summed over calls.
    pub fn rows(&self) -> usize {
        self.calls.last().map_or(0, |call| call.rows().end)
    }

    /// The world ranks of a call's members.
    #[inline]
    pub fn members(&self, call: &Call) -> &[Rank] {
        &self.comms[call.comm.index()].members
    }

    /// The calls that statistics cover.
    pub fn exchanges(&self) -> impl Iterator<Item = &Call> + Clone {
        self.calls.iter().filter(|call| call.op.is_exchange())
    }

    /// The place of the call that starts each round, and then the number of calls. A round ends before a call that
    /// shares a rank with it, among those that `counts` accepts.
    pub fn round_bounds(&self, counts: impl Fn(&Call) -> bool) -> Vec<usize> {
        let (mut starts, mut round_of) = (vec![0], vec![0; self.ranks()]);
        for (at, call) in self.calls.iter().enumerate().filter(|(_, call)| counts(call)) {
            if self.members(call).iter().any(|rank| round_of[rank.index()] == starts.len()) {
                starts.push(at);
            }
            self.members(call).iter().for_each(|rank| round_of[rank.index()] = starts.len());
        }
        starts.push(self.calls.len());
        starts
    }

    /// The known hosts, each once, in natural order.
    pub fn host_names(&self) -> Vec<HostName> {
        self.hosts
            .iter()
            .flatten()
            .unique()
            .cloned()
            .sorted_by_cached_key(|name| hostlist::natural_key(name))
            .collect()
    }

    /// All the bytes sent, those to self included.
    pub fn bytes(&self) -> Bytes {
        self.calls.iter().filter_map(|call| call.matrix).map(|id| self.matrices.total(id)).sum()
    }

    /// The number of non-empty blocks.
    pub fn blocks(&self) -> u64 {
        self.calls.iter().filter_map(|call| call.matrix).map(|id| self.matrices.blocks(id)).sum()
    }

    /// The last exit, if the run has a timeline and every exit is known.
    pub fn makespan(&self) -> Option<Span> {
        let exits = (0..self.rows()).map(|row| self.times.exit(row).filter(|_| self.info.timeline));
        exits.into_iter().try_fold(Span::ZERO, |last, exit| Some(last.max(exit?.elapsed())))
    }

    /// Whether any all-to-all has an execution time.
    pub fn has_times(&self) -> bool {
        self.exchanges().flat_map(Call::rows).any(|row| self.times.execution.get(row).is_some())
    }

    /// Says so if much of the time between calls was not compute.
    pub fn other_mpi_warning(&self) -> Option<String> {
        const MUCH: f64 = 0.1;
        let gaps = self.gaps().filter(|_| !self.times.other_mpi.is_empty())?;
        let sum = |part: fn(&Gap) -> Span| gaps.iter().map(|gap| part(gap).seconds()).sum::<f64>();
        let share = sum(|gap| gap.other_mpi) / sum(|gap| gap.total());
        (share > MUCH).then(|| {
            format!(
                "{:.0}% of the time between calls was not compute but other MPI or waiting. It is replayed as it was \
                 measured, though a real change of placement, host or link would change it.",
                100.0 * share
            )
        })
    }

    /// The gap before each row, or `None` if the run has no timeline. An unknown gap is zero.
    pub fn gaps(&self) -> Option<Vec<Gap>> {
        self.info.timeline.then(|| times::gaps(self))
    }
}
