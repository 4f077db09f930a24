//! The tables by rank, by host and by pair of ranks.

use std::collections::BTreeMap;

use alltoallsim_traces::profile::Channel;
use alltoallsim_traces::{Ranges, Rank, Result, hostlist};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Subject;
use super::census::Census;
use crate::samples::{Mean, Quantity};
use crate::table::{Cell, Table, cells, percent};

const COLUMNS: &str = "wall_s compute_s mpi_s mpi_percent sent_bytes received_bytes execution_s lateness_s wait_s \
                       send_bytes_per_s receive_bytes_per_s";
const KEYS: &str = "compute_s lateness_s sent_bytes";

/// The totals of a rank, or of several together.
#[derive(Clone, Copy, Default)]
struct RankTotals {
    wall: Mean,
    compute: Mean,
    mpi: Mean,
    /// Sent and received.
    volumes: Option<[u64; 2]>,
    /// Each [`Quantity`].
    in_calls: [Mean; 3],
    /// The bytes sent and received in the calls that were timed.
    timed_volumes: [f64; 2],
    /// The time in those calls.
    timed_seconds: f64,
}

impl RankTotals {
    fn add_volumes(&mut self, more: [u64; 2]) {
        let volumes = self.volumes.get_or_insert_default();
        *volumes = [0, 1].map(|side| volumes[side].saturating_add(more[side]));
    }

    fn add_timed(&mut self, volumes: [f64; 2], seconds: f64) {
        self.timed_volumes = [0, 1].map(|side| self.timed_volumes[side] + volumes[side]);
        self.timed_seconds += seconds;
    }

    fn merged(mut self, other: &Self) -> Self {
        self.wall.merge(other.wall);
        self.compute.merge(other.compute);
        self.mpi.merge(other.mpi);
        self.in_calls.iter_mut().zip(other.in_calls).for_each(|(own, other)| own.merge(other));
        other.volumes.into_iter().for_each(|more| self.add_volumes(more));
        self.add_timed(other.timed_volumes, other.timed_seconds);
        self
    }

    fn cells(&self) -> Vec<Cell> {
        let [wall, compute, mpi] = [self.wall, self.compute, self.mpi].map(Mean::get);
        let [execution, lateness, wait] = self.in_calls.map(Mean::get);
        let [sent, received] = [0, 1].map(|side| self.volumes.map(|volumes| volumes[side]));
        let [sending, receiving] = self.timed_volumes.map(|bytes| bytes / self.timed_seconds);
        let in_mpi = percent(mpi, wall);
        cells![wall, compute, mpi, in_mpi, sent, received, execution, lateness, wait, sending, receiving]
    }
}

/// Each rank of which anything is known. A run's bytes are those of its all-to-alls, and a profile's those of its
/// point-to-point traffic.
fn by_rank(subject: &Subject) -> BTreeMap<Rank, RankTotals> {
    let (profile, mut ranks) = (subject.profile, BTreeMap::<Rank, RankTotals>::new());
    if let Some(census) = &subject.census {
        ranks.extend((0..).map(Rank::at).zip(of_calls(census)));
    } else {
        for (&(_, from, to), volume) in
            profile.traffic.iter().filter(|pair| pair.0.0 == Channel::PointToPoint)
        {
            ranks.entry(from).or_default().add_volumes([volume.bytes as u64, 0]);
            ranks.entry(to).or_default().add_volumes([0, volume.bytes as u64]);
        }
        ranks.retain(|&rank, _| profile.wall.by_rank().is_empty() || profile.wall.of(rank).is_some());
    }
    profile.wall.by_rank().iter().for_each(|&(rank, time)| ranks.entry(rank).or_default().wall.add(time));
    profile
        .compute
        .by_rank()
        .iter()
        .for_each(|&(rank, time)| ranks.entry(rank).or_default().compute.add(time));
    profile.mpi.by_rank().iter().for_each(|&(rank, time)| ranks.entry(rank).or_default().mpi.add(time));
    ranks
}

fn of_calls(census: &Census) -> Vec<RankTotals> {
    let run = census.run;
    let mut ranks = vec![RankTotals { volumes: Some([0; 2]), ..RankTotals::default() }; run.ranks()];
    for (call, shape) in census.calls() {
        for ((row, rank), &volumes) in call.rows().zip(run.members(call)).zip(&shape.volumes) {
            let totals = &mut ranks[rank.index()];
            totals.add_volumes(volumes);
            if let Some(time) = run.times.execution.get(row) {
                totals.add_timed(volumes.map(|bytes| bytes as f64), time.seconds());
            }
        }
    }
    for quantity in Quantity::ALL {
        ranks
            .iter_mut()
            .zip(quantity.by_rank(run))
            .for_each(|(rank, mean)| rank.in_calls[quantity as usize] = mean);
    }
    ranks
}

pub(super) fn ranks(subject: &Subject) -> Table {
    let host = |rank| subject.profile.hosts.get(&rank).map(|host| &**host);
    let rows = by_rank(subject)
        .into_iter()
        .map(|(rank, totals)| [cells![rank, host(rank)], totals.cells()].concat());
    Table::new(&format!("rank host {COLUMNS}"), rows).keyed_by(KEYS)
}

pub(super) fn hosts(subject: &Subject) -> Table {
    let totals = by_rank(subject);
    let hosts = subject.profile.hosts.iter().map(|(&rank, host)| (&**host, rank)).into_group_map();
    let rows =
        hosts.into_iter().sorted_by_cached_key(|host| hostlist::natural_key(host.0)).map(|(host, ranks)| {
            let all = ranks
                .iter()
                .filter_map(|rank| totals.get(rank))
                .fold(RankTotals::default(), RankTotals::merged);
            let list: Ranges = ranks.iter().map(|rank| u64::from(rank.0)).collect();
            [cells![host, ranks.len()], all.cells(), cells![list.to_string()]].concat()
        });
    Table::new(&format!("host ranks {COLUMNS} rank_list"), rows).keyed_by(KEYS)
}

pub(super) fn traffic(subject: &Subject) -> Result<Table> {
    let mut pairs = FxHashMap::<_, [u64; 2]>::default();
    if let Some(run) = subject.census.as_ref().map(|census| census.run) {
        for ((id, comm), calls) in run.exchanges().filter_map(|call| Some((call.matrix?, call.comm))).counts()
        {
            let members = &run.comms[comm.index()].members;
            for (from, to, bytes) in run.matrices.load(id)?.blocks() {
                let pair = pairs.entry((members[from], members[to])).or_default();
                *pair = [pair[0] + calls as u64 * bytes.0, pair[1] + calls as u64];
            }
        }
    }
    let exchanged = pairs
        .into_iter()
        .sorted()
        .map(|((from, to), [bytes, blocks])| cells!["all-to-all", from, to, bytes, blocks]);
    let sent = subject.profile.traffic.iter();
    let sent = sent.map(|(&(channel, from, to), volume)| {
        cells![channel.name(), from, to, volume.bytes.round(), volume.messages]
    });
    Ok(Table::new("kind src dst bytes messages", exchanged.chain(sent)).keyed_by("bytes"))
}
