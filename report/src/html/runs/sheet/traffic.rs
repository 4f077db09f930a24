//! What the all-to-alls of a run move, and in blocks of which size.

use alltoallsim_traces::{Bytes, Call, MatrixId, Result, Run};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::html::ranks::{Flows, Hosts};

/// Class `n` of sizes ends at 2^n bytes.
pub const SIZE_CLASSES: usize = 41;

/// The blocks in one class of size.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct SizeClass {
    pub blocks: f64,
    pub bytes: f64,
}

/// What one member moves in a call.
#[derive(Clone, Copy, Default)]
pub struct Moved {
    pub sent: Bytes,
    pub received: Bytes,
}

/// The all-to-alls of a run, summed.
pub struct Traffic {
    members: FxHashMap<MatrixId, Vec<Moved>>,
    pub flows: Flows,
    pub sizes: [SizeClass; SIZE_CLASSES],
}

impl Traffic {
    /// It reads each different matrix of each communicator once.
    pub fn of(run: &Run, hosts: &Hosts) -> Result<Self> {
        let (mut members, mut flows) = (FxHashMap::default(), Flows::new(hosts));
        let mut sizes = [SizeClass::default(); SIZE_CLASSES];
        let uses = run.exchanges().filter_map(|call| Some((call.matrix?, call.comm)));
        for (calls, (id, comm)) in uses.sorted().dedup_with_count() {
            let ranks = &run.comms[comm.index()].members;
            let mut moved = vec![Moved::default(); ranks.len()];
            for (src, dst, size) in run.matrices.load(id)?.blocks() {
                let bytes = calls as f64 * size.0 as f64;
                moved[src].sent = moved[src].sent + size;
                moved[dst].received = moved[dst].received + size;
                flows.add(hosts, [ranks[src], ranks[dst]], bytes);
                let class = &mut sizes[(size.0.next_power_of_two().ilog2() as usize).min(SIZE_CLASSES - 1)];
                class.blocks += calls as f64;
                class.bytes += bytes;
            }
            members.insert(id, moved);
        }
        Ok(Self { members, flows, sizes })
    }

    /// What each member of an all-to-all moves.
    pub fn of_members(&self, call: &Call) -> &[Moved] {
        call.matrix.and_then(|id| self.members.get(&id)).map_or(&[], Vec::as_slice)
    }
}
