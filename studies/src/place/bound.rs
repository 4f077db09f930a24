//! A time that no placement on a pool can beat.
//!
//! Each bound lets every rank have the best host to itself and its heaviest senders beside it, which no one
//! placement can do for all.
//!
//! - A block past the eager limit moves only while its receiver is in the call. So a rank needs its gaps, and in
//!   each call the time for those blocks through one link and one core.
//! - All that ranks receive from other hosts must pass through the links of the hosts.

use alltoallsim_engine::Workload;
use alltoallsim_models::faults::Stretched;
use alltoallsim_results::placement::Objective;
use alltoallsim_traces::{Bytes, Matrix, Result};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::judge::Judge;
use super::pool::Pool;

/// The best figures of any host, in bytes per second.
struct Best {
    link: f64,
    copy: f64,
    mates: usize,
    eager: Bytes,
    burst: f64,
}

impl Best {
    /// For each member, the least seconds that it spends in the call, and the least bytes that reach it by network.
    fn of_call(&self, matrix: &Matrix, relayed: bool) -> Vec<(f64, f64)> {
        let mut columns = vec![Vec::new(); matrix.size()];
        matrix
            .blocks()
            .filter(|block| block.0 != block.1)
            .for_each(|(_, dst, bytes)| columns[dst].push(bytes));
        let of_member = |column: Vec<Bytes>| {
            let column = column.into_iter().sorted().rev().collect_vec();
            let sum = |skipped: usize, least: Bytes| {
                column
                    .iter()
                    .skip(skipped)
                    .filter(|&&bytes| bytes > least)
                    .map(|bytes| bytes.0 as f64)
                    .sum::<f64>()
            };
            let [remote, all] =
                [self.mates, 0].map(|skipped| (sum(skipped, self.eager) - self.burst).max(0.0));
            let seconds = (remote / self.link).max(all / (self.link + self.copy));
            (if relayed { 0.0 } else { seconds }, sum(self.mates, Bytes(0)))
        };
        columns.into_iter().map(of_member).collect()
    }
}

pub(super) fn lower_bound(workload: &Workload, pool: &Pool, judge: &Judge) -> Result<f64> {
    let (run, cluster) = (workload.run(), &judge.scenario.cluster);
    let (network, node) = (&cluster.spec.network, &cluster.spec.node);
    // A fault may pass, so the links are taken as healthy.
    let hosts = || pool.sites.iter().map(|site| &cluster.hosts[site.host.index()]);
    let links = hosts()
        .map(|host| cluster.cables[host.cable.index()].rate.0)
        .sorted_by(|a, b| b.total_cmp(a))
        .collect_vec();
    let best = Best {
        link: links[0],
        copy: hosts()
            .flat_map(|host| &host.endpoints)
            .map(|endpoint| cluster.resources[endpoint.core.index()].capacity.0)
            .map(|rate| if node.parallel_copies { f64::INFINITY } else { rate })
            .fold(0.0, f64::max),
        mates: pool.sites.iter().map(|site| site.room - 1).max().unwrap_or(0),
        eager: network.eager_limit.max(node.eager_limit),
        burst: network.burst.0 as f64,
    };
    let relayed = judge.algorithms.iter().any(|algorithm| algorithm.relays_in(run));
    let fastest = pool.sites.iter().map(|site| site.stretch.0).fold(1.0, f64::min);
    let (mut known, mut chains) = (FxHashMap::default(), vec![0.0; run.ranks()]);
    let (mut crossing, mut in_exchanges, mut rows) = (0.0, 0.0, 0.0);
    for call in run.calls.iter() {
        if let Some(id) = call.matrix.filter(|id| !known.contains_key(id)) {
            known.insert(id, best.of_call(&*run.matrices.load(id)?, relayed));
        }
        for (member, (gap, &rank)) in workload.gaps()[call.rows()].iter().zip(run.members(call)).enumerate() {
            let (seconds, bytes) = call.matrix.map_or((0.0, 0.0), |id| known[&id][member]);
            let Stretched { compute, .. } = judge.scenario.faults.stretch(
                call.id,
                rank,
                alltoallsim_models::HostId(u32::MAX),
                gap.compute,
            );
            chains[rank.index()] += fastest * compute.seconds() + gap.other_mpi.seconds() + seconds;
            crossing += bytes;
            if call.op.is_exchange() {
                (in_exchanges, rows) = (in_exchanges + seconds, rows + 1.0);
            }
        }
    }
    let through_links = crossing / links.iter().take(pool.max_hosts.min(pool.ranks)).sum::<f64>();
    Ok(match judge.objective {
        Objective::Makespan => chains.into_iter().fold(through_links - best.burst / best.link, f64::max),
        Objective::ExecutionMean => in_exchanges / rows,
    })
}
