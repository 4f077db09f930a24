//! One pass over each distinct matrix of a run, for all the tables that need its blocks.

use std::collections::BTreeMap;
use std::hash::Hash;

use alltoallsim_traces::{Bytes, Call, Matrix, MatrixId, Result, Row, Run};
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::samples::grouped;

/// How many members have each number of peers, themselves included. Those with none are left out.
pub(super) type Degrees = Vec<(usize, usize)>;

/// What is kept of a matrix.
pub(super) struct Shape {
    /// What each member sends, and what it receives.
    pub volumes: Vec<[u64; 2]>,
    pub senders: Degrees,
    pub receivers: Degrees,
    /// The smallest and the largest block that is not empty.
    pub extremes: Option<[u64; 2]>,
    pub bins: Vec<Bin>,
}

/// The blocks in one range of sizes.
#[derive(Clone, Copy, Default)]
pub(super) struct Bin {
    pub blocks: u64,
    pub bytes: u64,
}

/// A run with the shape of each of its matrices.
pub(super) struct Census<'a> {
    pub run: &'a Run,
    /// Where each bin starts. The first holds the empty blocks.
    pub edges: Vec<Bytes>,
    shapes: FxHashMap<MatrixId, Shape>,
}

/// The rows of a matrix that are separate allocations, each with the members that share it.
fn distinct_rows(matrix: &Matrix) -> Vec<(&Row, Vec<usize>)> {
    let mut rows = BTreeMap::<_, Vec<usize>>::new();
    (0..matrix.size())
        .for_each(|member| rows.entry(std::ptr::from_ref(matrix.row(member))).or_default().push(member));
    rows.into_values().map(|members| (matrix.row(members[0]), members)).collect()
}

impl Shape {
    fn of(matrix: &Matrix, edges: &[Bytes]) -> Self {
        let size = matrix.size();
        let (mut volumes, mut bins) = (vec![[0; 2]; size], vec![Bin::default(); edges.len()]);
        let (mut destinations, mut sources) = (vec![0; size], vec![0; size]);
        let (mut least, mut most) = (u64::MAX, 0);
        for (row, members) in distinct_rows(matrix) {
            let (copies, sent) = (members.len() as u64, row.total().0);
            for &member in &members {
                (volumes[member][0], destinations[member]) = (sent, row.peers().len());
            }
            for (peer, bytes) in row.blocks() {
                let bin = &mut bins[edges.partition_point(|&edge| edge <= bytes) - 1];
                bin.blocks += copies;
                bin.bytes += copies * bytes.0;
                volumes[peer][1] += copies * bytes.0;
                sources[peer] += members.len();
                (least, most) = (least.min(bytes.0), most.max(bytes.0));
            }
            bins[0].blocks += copies * (size - row.peers().len()) as u64;
        }
        let degrees = |peers: Vec<usize>| {
            peers.into_iter().filter(|&peers| peers > 0).sorted_unstable().dedup_with_count().collect()
        };
        let (senders, receivers) = (degrees(destinations), degrees(sources));
        Self { senders, receivers, volumes, extremes: (most > 0).then_some([least, most]), bins }
    }

    pub fn empty_blocks(&self) -> u64 {
        self.bins[0].blocks
    }
}

impl<'a> Census<'a> {
    pub fn of(run: &'a Run, edges: &[Bytes]) -> Result<Self> {
        let edges = [Bytes(0), Bytes(1)].iter().chain(edges).copied().sorted().dedup().collect_vec();
        let ids = run.exchanges().filter_map(|call| call.matrix).unique().collect_vec();
        let shapes = ids.into_par_iter().map(|id| Ok((id, Shape::of(&*run.matrices.load(id)?, &edges))));
        Ok(Self { run, shapes: shapes.collect::<Result<_>>()?, edges })
    }

    /// Each all-to-all, with the shape of its matrix.
    pub fn calls(&self) -> impl Iterator<Item = (&'a Call, &Shape)> {
        self.run.exchanges().filter_map(|call| Some((call, self.shapes.get(&call.matrix?)?)))
    }

    /// The calls in groups with equal keys, in the order of their first calls.
    pub fn groups<'s, K: Eq + Hash>(
        &'s self,
        key: impl Fn(&Call, &'s Shape) -> K,
    ) -> Vec<(K, Vec<&'a Call>)> {
        grouped(self.calls().map(|(call, shape)| (key(call, shape), call)))
    }
}
