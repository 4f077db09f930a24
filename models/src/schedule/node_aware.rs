//! One message for each pair of a rank and a host, in place of one for each pair of ranks.

use alltoallsim_traces::Bytes;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{COUNT_BYTES, Exchange, Load, Schedule, Shape, Steps, Tag, ring};

const COUNTS: Tag = 0;
const BUNDLE: Tag = 1;
const LOCAL: Tag = 2;

/// MPI Advance's node-aware exchange. A member bundles all its blocks for another host, and sends their sizes and
/// then the bundle to its agent there: the member with its own local index. Each host then shares out what came.
#[derive(Clone, Copy, Debug)]
pub struct NodeAware;

struct Plan {
    /// The members on each host.
    nodes: Vec<Vec<usize>>,
    /// The node of each member, and its place among that node's members.
    seats: Vec<(usize, usize)>,
    /// For each member, the node and size of each bundle that it sends, and the sender of each that it gets.
    bundles: Vec<Vec<(usize, Bytes)>>,
    clients: Vec<Vec<usize>>,
    /// What each member then holds for each member of its node, its own block apart.
    held: Vec<Vec<Bytes>>,
}

impl Plan {
    fn new(call: &Exchange) -> Self {
        let (mut nodes, mut numbers) = (Vec::<Vec<usize>>::new(), FxHashMap::default());
        let seat = |(member, host)| {
            let node = *numbers.entry(host).or_insert(nodes.len());
            nodes.resize(nodes.len().max(node + 1), Vec::new());
            nodes[node].push(member);
            (node, nodes[node].len() - 1)
        };
        let seats = call.hosts().iter().enumerate().map(seat).collect_vec();
        let held = seats.iter().map(|seat| vec![Bytes(0); nodes[seat.0].len()]).collect();
        let mut plan =
            Self { nodes, seats, bundles: Vec::new(), clients: vec![Vec::new(); call.size()], held };
        for member in 0..call.size() {
            let (home, mut sums) = (plan.seats[member].0, FxHashMap::<usize, Bytes>::default());
            for (to, bytes) in call.row(member).blocks().filter(|block| plan.seats[block.0].0 != home) {
                let (node, place) = plan.seats[to];
                let agent = plan.agent(member, node);
                for sum in [sums.entry(node).or_default(), &mut plan.held[agent][place]] {
                    *sum = *sum + bytes;
                }
            }
            let count = plan.nodes.len();
            let bundles =
                sums.into_iter().sorted_by_key(|bundle| (bundle.0 + count - home) % count).collect_vec();
            for &(node, _) in &bundles {
                let agent = plan.agent(member, node);
                plan.clients[agent].push(member);
            }
            plan.bundles.push(bundles);
        }
        plan
    }

    /// Who takes a member's blocks on a node.
    fn agent(&self, member: usize, node: usize) -> usize {
        self.nodes[node][self.seats[member].1 % self.nodes[node].len()]
    }
}

impl Schedule for NodeAware {
    fn phase(&self, call: &Exchange, member: usize, phase: usize, steps: &mut Steps) -> Option<usize> {
        let plan = call.prepared(|| Plan::new(call));
        let (home, place) = plan.seats[member];
        let mates = &plan.nodes[home];
        let others = (1..plan.nodes.len()).map(|offset| ring(plan.nodes.len(), home, offset));
        let passed = |from: usize, to: usize| plan.held[from][plan.seats[to].1] + call.get(from, to);
        match phase {
            0 => {
                for (_, node) in others.clone() {
                    let clients = plan.nodes[node].iter().skip(place).step_by(mates.len());
                    clients.for_each(|&client| steps.receive(client, COUNTS));
                }
                for (node, _) in others {
                    let counts = Bytes(COUNT_BYTES * plan.nodes[node].len() as u64);
                    steps.send(plan.agent(member, node), COUNTS, counts, || []);
                }
                steps.copy(plan.bundles[member].iter().map(|bundle| bundle.1).sum());
            }
            1 => {
                plan.clients[member].iter().for_each(|&client| steps.receive(client, BUNDLE));
                for &(node, bytes) in &plan.bundles[member] {
                    let blocks = || plan.nodes[node].iter().map(|&to| (member, to));
                    steps.send(plan.agent(member, node), BUNDLE, bytes, blocks);
                }
            }
            2 => steps.copy(mates.iter().map(|&to| passed(member, to)).sum()),
            3 => {
                let peers = (1..mates.len()).map(|offset| ring(mates.len(), place, offset));
                let senders =
                    peers.clone().map(|pair| mates[pair.1]).filter(|&from| passed(from, member).0 > 0);
                senders.for_each(|from| steps.receive(from, LOCAL));
                for to in peers.map(|pair| mates[pair.0]).filter(|&to| passed(member, to).0 > 0) {
                    let blocks = || plan.clients[member].iter().chain([&member]).map(move |&from| (from, to));
                    steps.send(to, LOCAL, passed(member, to), blocks);
                }
            }
            _ => {
                let from_mates = mates.iter().filter(|&&from| from != member);
                steps.copy(from_mates.map(|&from| passed(from, member)).sum());
                return None;
            }
        }
        Some(phase + 1)
    }

    fn load(&self, Shape { members, hosts, blocks }: Shape) -> Load {
        let counts = members * (hosts - 1);
        let messages = counts + counts.min(blocks) + blocks.min(members * (members - hosts));
        Load { messages, at_once: counts + blocks.min(members * members.div_ceil(hosts)) }
    }

    fn relays(&self) -> bool {
        true
    }
}
