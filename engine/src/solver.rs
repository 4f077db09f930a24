//! Which network a scenario runs on.

use alltoallsim_models::cluster::Sharing;
use alltoallsim_models::{Precision, Scenario};
use alltoallsim_network::{ApproximateMaxMin, ExactMaxMin, Fifo, Network, Packets};
use alltoallsim_traces::Run;

use crate::router::MachineRouter;

/// The errors of this many messages from one rank in one call cancel well enough for the whole staleness.
const MANY_BLOCKS: f64 = 384.0;
/// The share of the staleness that is allowed however few they are.
const LEAST_SHARE: f64 = 1.0 / 12.0;

/// Work that can be done on any network. It is a closure that is generic over the network's type.
pub(crate) trait OnNetwork {
    type Output;

    fn run<N: Network>(self, new_network: impl Fn(&MachineRouter) -> N + Sync) -> Self::Output;
}

/// Does `work` on the network that the scenario's cluster and precision call for.
pub(crate) fn on_network<W: OnNetwork>(run: &Run, scenario: &Scenario, work: W) -> W::Output {
    let blocks_per_member = run.blocks() as f64 / run.rows().max(1) as f64;
    let share = (blocks_per_member / MANY_BLOCKS).clamp(LEAST_SHARE, 1.0);
    match (scenario.cluster.spec.network.sharing.unwrap_or_default(), scenario.precision) {
        (Sharing::Fair, Precision::Exact) => work.run(|_| ExactMaxMin::default()),
        (Sharing::Fair, Precision::Approximate(coarseness)) => {
            work.run(|router| ApproximateMaxMin::new(&router.routes, coarseness * share))
        }
        (Sharing::Fifo, Precision::Exact) => {
            work.run(|router| fifo(router, scenario, 0.0, ExactMaxMin::default()))
        }
        (Sharing::Fifo, Precision::Approximate(coarseness)) => work.run(|router| {
            fifo(router, scenario, coarseness, ApproximateMaxMin::new(&router.routes, coarseness * share))
        }),
    }
}

fn fifo<N: Network>(router: &MachineRouter, scenario: &Scenario, coarseness: f64, in_memory: N) -> Fifo<N> {
    let network = &scenario.cluster.spec.network;
    let packets = Packets {
        payload: network.packet,
        header: network.packet_header,
        burst: network.burst,
        sender_queue: network.host_queue.get().into(),
        sender_queue_time: network.host_queue_time,
        polling_delay: router.machine.polling_delay(),
    };
    Fifo::new(&router.routes, router.machine.ranks(), packets, coarseness, in_memory)
}
