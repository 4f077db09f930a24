//! One pass over each distinct matrix of a run, for all the tables that need its blocks.

use std::collections::BTreeMap;

use alltoallsim_traces::{Bytes, Call, Matrix, MatrixId, Result, Row, Run};
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// How many members have each number of peers, themselves included. Those with none are left out.
pub(super) type Degrees = Vec<(usize, usize)>;

/// What is kept of a matrix.
pub(super) struct Shape {
    /// What each member sends, and what it receives.
    pub volumes: Vec<[u64; 2]>,
    /// For sending and for receiving.
    pub pattern: [Degrees; 2],
    /// The smallest and the largest block that is not empty.
    pub extremes: Option<[u64; 2]>,
    /// The blocks and the bytes in each bin.
    pub bins: Vec<[u64; 2]>,
}

pub(super) struct Census<'a> {
    pub run: &'a Run,
    /// Where each bin starts. The first holds the empty blocks.
    pub edges: Vec<Bytes>,
    shapes: FxHashMap<MatrixId, Shape>,
}

/// The rows of a matrix that are separate allocations, each with the members that share it.
pub(super) fn distinct_rows(matrix: &Matrix) -> Vec<(&Row, Vec<usize>)> {
    let mut rows = BTreeMap::<_, Vec<usize>>::new();
    (0..matrix.size())
        .for_each(|member| rows.entry(std::ptr::from_ref(matrix.row(member))).or_default().push(member));
    rows.into_values().map(|members| (matrix.row(members[0]), members)).collect()
}

impl Shape {
    fn of(matrix: &Matrix, edges: &[Bytes]) -> Self {
        let size = matrix.size();
        let (mut volumes, mut peers, mut bins) =
            (vec![[0; 2]; size], vec![[0; 2]; size], vec![[0; 2]; edges.len()]);
        let (mut least, mut most) = (u64::MAX, 0);
        for (row, members) in distinct_rows(matrix) {
            let (copies, sent) = (members.len() as u64, row.total().0);
            for &member in &members {
                (volumes[member][0], peers[member][0]) = (sent, row.peers().len());
            }
            for (peer, bytes) in row.blocks() {
                let bin = &mut bins[edges.partition_point(|&edge| edge <= bytes) - 1];
                *bin = [bin[0] + copies, bin[1] + copies * bytes.0];
                volumes[peer][1] += copies * bytes.0;
                peers[peer][1] += members.len();
                (least, most) = (least.min(bytes.0), most.max(bytes.0));
            }
            bins[0][0] += copies * (size - row.peers().len()) as u64;
        }
        let degrees = |side: usize| {
            peers
                .iter()
                .map(|peers| peers[side])
                .filter(|&peers| peers > 0)
                .sorted_unstable()
                .dedup_with_count()
                .collect()
        };
        Self { pattern: [0, 1].map(degrees), volumes, extremes: (most > 0).then_some([least, most]), bins }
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
    pub fn groups<'s, K: Eq + std::hash::Hash + Clone>(
        &'s self,
        key: impl Fn(&Call, &'s Shape) -> K,
    ) -> Vec<(K, Vec<&'a Call>)> {
        let (mut groups, mut places) = (Vec::<(K, Vec<&Call>)>::new(), FxHashMap::default());
        for (call, shape) in self.calls() {
            let place = *places.entry(key(call, shape)).or_insert_with_key(|key: &K| {
                groups.push((key.clone(), Vec::new()));
                groups.len() - 1
            });
            groups[place].1.push(call);
        }
        groups
    }
}
