//! What each rank sends, receives and computes over a whole workload.

use alltoallsim_engine::Workload;
use alltoallsim_models::{HostId, Scenario};
use alltoallsim_traces::{Rank, Result};
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// A rank keeps its heaviest partners, this many. No placement brings the rest near it anyway.
const PARTNERS: usize = 192;

/// The bytes between a rank and one of its partners.
#[derive(Clone, Copy, Debug)]
pub(super) struct Edge {
    pub peer: Rank,
    /// Sent and received.
    pub bytes: [f64; 2],
}

pub(super) struct Traffic {
    /// Each rank's partners, heaviest first. An edge is listed at both its ends.
    pub edges: Vec<Vec<Edge>>,
    /// What each sends to and receives from all the others.
    pub rest: Vec<[f64; 2]>,
    /// Each rank's seconds of compute on a healthy host, and its number of gaps.
    pub compute: Vec<(f64, f64)>,
}

impl Traffic {
    /// A message counts as its bytes and as those that its link could carry while it is posted.
    pub fn of(workload: &Workload, scenario: &Scenario) -> Result<Self> {
        let (run, cluster) = (workload.run(), &scenario.cluster);
        let posting = (cluster.spec.network.overhead.seconds() * cluster.cables[0].rate.0).min(1e6);
        let mut between = vec![FxHashMap::<Rank, [f32; 2]>::default(); run.ranks()];
        let kinds =
            run.calls.iter().filter_map(|call| Some((call.comm, call.matrix?))).sorted().dedup_with_count();
        for (times, (comm, matrix)) in kinds {
            let members = &run.comms[comm.index()].members;
            for (src, dst, bytes) in run.matrices.load(matrix)?.blocks().filter(|block| block.0 != block.1) {
                let weight = ((bytes.0 as f64 + posting) * times as f64) as f32;
                between[members[src].index()].entry(members[dst]).or_default()[0] += weight;
                between[members[dst].index()].entry(members[src]).or_default()[1] += weight;
            }
        }
        let heavier = |a: &Edge, b: &Edge| {
            (b.bytes[0] + b.bytes[1]).total_cmp(&(a.bytes[0] + a.bytes[1])).then(a.peer.cmp(&b.peer))
        };
        let all = |rank: usize| {
            between[rank].iter().map(|(&peer, bytes)| Edge { peer, bytes: bytes.map(f64::from) })
        };
        let first_dropped = (0..run.ranks())
            .map(|rank| all(rank).k_smallest_by(PARTNERS + 1, heavier).nth(PARTNERS))
            .collect_vec();
        let keeps = |rank: usize, edge: Edge| {
            first_dropped[rank]
                .is_none_or(|last| edge.bytes[0] + edge.bytes[1] > last.bytes[0] + last.bytes[1])
        };
        let (mut edges, mut rest) = (Vec::new(), Vec::new());
        for rank in 0..run.ranks() {
            let (kept, dropped): (Vec<Edge>, Vec<Edge>) = all(rank)
                .sorted_by(heavier)
                .partition(|&edge| keeps(rank, edge) || keeps(edge.peer.index(), edge));
            edges.push(kept);
            rest.push([0, 1].map(|way| dropped.iter().map(|edge| edge.bytes[way]).sum()));
        }
        let mut compute = vec![(0.0, 0.0); run.ranks()];
        for call in run.calls.iter() {
            for (gap, &rank) in workload.gaps()[call.rows()].iter().zip(run.members(call)) {
                // No fault names this host, so only the rank's own count.
                let stretched = scenario.faults.stretch(call.id, rank, HostId(u32::MAX), gap.compute);
                let sums = &mut compute[rank.index()];
                *sums = (sums.0 + (stretched.compute + stretched.delay).seconds(), sums.1 + 1.0);
            }
        }
        Ok(Self { edges, rest, compute })
    }
}
