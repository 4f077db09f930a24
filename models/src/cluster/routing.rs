//! The way from one switch to another. Nothing here is kept per pair of hosts.

use std::sync::OnceLock;

use alltoallsim_base::scramble;
use alltoallsim_network::ResourceId;
use itertools::Itertools;
use petgraph::algo::dijkstra;
use petgraph::graph::{DiGraph, EdgeIndex, NodeIndex};
use petgraph::visit::EdgeRef;
use rustc_hash::FxHashMap;

use super::topology::{Fabric, NextHop};
use super::{HostId, Routing, SwitchId};

const UNREACHED: u32 = u32::MAX;

/// What a choice among equal routes may depend on.
#[derive(Clone, Copy, Debug, Hash)]
pub(super) struct RouteKey {
    pub src: HostId,
    pub dst: HostId,
    pub lane: u32,
}

/// The graph of switches, in which switches that are pooled are one node.
#[derive(Debug)]
pub(super) struct Router {
    /// A node holds its backplane, and an edge the resources of its parallel cables.
    graph: DiGraph<Option<ResourceId>, Vec<ResourceId>>,
    node_of: Vec<NodeIndex>,
    /// The graph finds an edge only by going through all those of a node.
    edges: FxHashMap<(NodeIndex, NodeIndex), EdgeIndex>,
    routing: Routing,
    rule: Option<Box<dyn NextHop>>,
    down_by_source: bool,
    /// Hops from each node to the one at this index, found on first use.
    hops_to: Vec<OnceLock<Vec<u32>>>,
}

impl Router {
    /// A router with the fabric's switches, and no cables yet.
    pub fn new(fabric: &mut Fabric, routing: Routing) -> Self {
        let pooled = routing == Routing::Pooled && fabric.rule.is_none();
        let class = if pooled { pooled_switches(fabric) } else { (0..fabric.switches.len()).collect() };
        let mut graph = DiGraph::new();
        let nodes: Vec<NodeIndex> = class.iter().map(|_| graph.add_node(None)).collect();
        Self {
            node_of: class.iter().map(|&first| nodes[first]).collect(),
            hops_to: nodes.iter().map(|_| OnceLock::new()).collect(),
            graph,
            edges: FxHashMap::default(),
            routing,
            rule: fabric.rule.take(),
            down_by_source: fabric.down_by_source,
        }
    }

    /// The place for a switch's backplane.
    pub fn backplane(&mut self, switch: SwitchId) -> &mut Option<ResourceId> {
        &mut self.graph[self.node_of[switch.index()]]
    }

    /// The resources from one switch to another.
    pub fn resources(&mut self, from: SwitchId, to: SwitchId) -> &mut Vec<ResourceId> {
        let (from, to) = (self.node_of[from.index()], self.node_of[to.index()]);
        let edge = *self.edges.entry((from, to)).or_insert_with(|| self.graph.add_edge(from, to, Vec::new()));
        &mut self.graph[edge]
    }

    /// Whether there is a way between two switches.
    pub fn joins(&self, from: SwitchId, to: SwitchId) -> bool {
        self.hops(self.node_of[to.index()])[self.node_of[from.index()].index()] != UNREACHED
    }

    fn hops(&self, to: NodeIndex) -> &[u32] {
        self.hops_to[to.index()].get_or_init(|| {
            let found = dijkstra(&self.graph, to, None, |_| 1u32);
            self.graph.node_indices().map(|node| found.get(&node).copied().unwrap_or(UNREACHED)).collect()
        })
    }

    /// Appends the resources from switch `from` to switch `to`, with the backplanes of both.
    pub fn append_route(&self, from: SwitchId, to: SwitchId, route: RouteKey, path: &mut Vec<ResourceId>) {
        let (mut at, to) = (self.node_of[from.index()], self.node_of[to.index()]);
        let mut key = route.dst.index();
        let mut ways = Vec::new();
        path.extend(self.graph[at]);
        while at != to {
            ways.clear();
            if let Some(rule) = &self.rule {
                let next = rule.next(at.index(), to.index());
                ways.extend(self.graph.edges(at).filter(|edge| edge.target().index() == next));
            } else {
                let hops = self.hops(to);
                ways.extend(
                    self.graph.edges(at).filter(|edge| hops[edge.target().index()] < hops[at.index()]),
                );
                ways.sort_unstable_by_key(EdgeRef::target);
            }
            if self.routing == Routing::Hashed {
                key = scramble([route.src.0, route.dst.0, route.lane, at.index() as u32]) as usize;
            }
            let way = ways[key % ways.len()];
            key /= ways.len();
            let going_down = self.down_by_source && way.target() < at;
            let cable = if going_down { route.src.index() } else { key };
            path.push(way.weight()[cable % way.weight().len()]);
            at = way.target();
            path.extend(self.graph[at]);
        }
    }
}

/// For each switch, the first one that has the same switches below it. Adaptive routing uses those as one.
fn pooled_switches(fabric: &Fabric) -> Vec<usize> {
    let mut neighbours = vec![Vec::new(); fabric.switches.len()];
    for [a, b] in fabric.trunks.iter().map(|trunk| trunk.ends.map(SwitchId::index)) {
        neighbours[a].push(b);
        neighbours[b].push(a);
    }
    let mut class: Vec<usize> = (0..neighbours.len()).collect();
    let mut placed = vec![false; neighbours.len()];
    let mut level: Vec<usize> = fabric.leaves.iter().map(|leaf| leaf.index()).unique().collect();
    while !level.is_empty() {
        level.iter().for_each(|&switch| placed[switch] = true);
        let adjacent = level.iter().flat_map(|&switch| &neighbours[switch]).copied();
        level = adjacent.filter(|&next| !placed[next]).unique().collect();
        let mut first_with = FxHashMap::default();
        for &switch in &level {
            let below = neighbours[switch].iter().filter(|&&next| placed[next]).map(|&next| class[next]);
            class[switch] = *first_with.entry(below.sorted().dedup().collect_vec()).or_insert(switch);
        }
    }
    class
}
