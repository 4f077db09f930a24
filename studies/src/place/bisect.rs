//! Multilevel bisection of a graph into parts of exact sizes.
//!
//! Heavy edges are contracted until the graph is small. A part is grown there, and refined by Fiduccia and
//! Mattheyses' moves at each level on the way back. METIS works the same way, but meets sizes only roughly, and a
//! host has an exact number of slots.

use std::collections::BinaryHeap;

use itertools::Itertools;
use rand::RngCore;
use rand_chacha::ChaCha8Rng;

/// A graph this small is not contracted further.
const COARSEST: usize = 24;
/// How many parts are grown on the coarsest graph, each from a random vertex.
const SEEDS: usize = 8;
const MOST_PASSES: usize = 8;
/// A pass gives up after this many moves with no better cut.
const PATIENCE: usize = 100;

/// An undirected graph with weights on its vertices and edges.
#[derive(Clone, Debug, Default)]
pub(super) struct Graph {
    pub weights: Vec<i64>,
    pub edges: Vec<Vec<Neighbour>>,
}

/// The far end of an edge, and the edge's weight.
#[derive(Clone, Copy, Debug)]
pub(super) struct Neighbour {
    pub vertex: usize,
    pub weight: i64,
}

/// A number below `bound`.
pub(super) fn random_below(random: &mut ChaCha8Rng, bound: usize) -> usize {
    (random.next_u64() % bound as u64) as usize
}

impl Graph {
    fn len(&self) -> usize {
        self.weights.len()
    }

    /// The graph in which `image` gives the new number of each vertex that is kept. Those with one number merge.
    pub fn mapped(&self, image: &[Option<usize>]) -> Self {
        let count = image.iter().flatten().max().map_or(0, |last| last + 1);
        let mut graph = Self { weights: vec![0; count], edges: vec![Vec::new(); count] };
        for (vertex, new) in image.iter().enumerate().filter_map(|(vertex, new)| Some((vertex, (*new)?))) {
            graph.weights[new] += self.weights[vertex];
            let edges = self.edges[vertex]
                .iter()
                .filter_map(|&old| Some(Neighbour { vertex: image[old.vertex]?, ..old }));
            graph.edges[new].extend(edges.filter(|edge| edge.vertex != new));
        }
        for edges in &mut graph.edges {
            edges.sort_unstable_by_key(|edge| edge.vertex);
            edges.dedup_by(|next, kept| {
                kept.weight += if next.vertex == kept.vertex { next.weight } else { 0 };
                next.vertex == kept.vertex
            });
        }
        graph
    }

    /// Which vertices form a part of weight `size` with a light cut. It is the best of so many tries.
    pub fn bisect(&self, size: i64, tries: usize, random: &mut ChaCha8Rng) -> Vec<bool> {
        let all = (0..tries).map(|_| self.bisect_once(size, random));
        all.min_by_key(|inside| self.cut(inside)).unwrap_or_default()
    }

    fn cut(&self, inside: &[bool]) -> i64 {
        let leaving = (0..self.len()).filter(|&vertex| inside[vertex]).flat_map(|vertex| &self.edges[vertex]);
        leaving.filter(|edge| !inside[edge.vertex]).map(|edge| edge.weight).sum()
    }

    fn bisect_once(&self, size: i64, random: &mut ChaCha8Rng) -> Vec<bool> {
        let image = (self.len() > COARSEST).then(|| self.matching(random));
        let coarse = image.as_ref().map(|image| (image, self.mapped(image)));
        if let Some((image, coarse)) = coarse.filter(|(_, coarse)| coarse.len() * 10 < self.len() * 9) {
            let inside = coarse.bisect_once(size, random);
            return self.refine(image.iter().map(|new| new.is_some_and(|new| inside[new])).collect(), size);
        }
        // Refining one vertex on its own grows a part round it.
        let grown = (0..SEEDS).map(|_| {
            let first = random_below(random, self.len());
            self.refine((0..self.len()).map(|vertex| vertex == first).collect(), size)
        });
        grown.min_by_key(|inside| self.cut(inside)).unwrap_or_default()
    }

    /// Pairs each vertex, in a random order, with the free neighbour that it is most tied to for their weights.
    fn matching(&self, random: &mut ChaCha8Rng) -> Vec<Option<usize>> {
        let heaviest = 2 * self.weights.iter().sum::<i64>() / COARSEST as i64 + 1;
        let keys = (0..self.len()).map(|_| random.next_u32()).collect_vec();
        let (mut image, mut count) = (vec![None; self.len()], 0);
        for vertex in (0..self.len()).sorted_by_key(|&vertex| keys[vertex]) {
            if image[vertex].is_some() {
                continue;
            }
            // A much lighter edge than its best is more likely to cross the cut that is sought.
            let strongest = self.edges[vertex].iter().map(|edge| edge.weight).max().unwrap_or(0);
            let free = self.edges[vertex].iter().filter(|&&Neighbour { vertex: peer, weight }| {
                image[peer].is_none()
                    && self.weights[peer] + self.weights[vertex] <= heaviest
                    && weight >= strongest / 4
            });
            let mate = free.max_by_key(|edge| (edge.weight / self.weights[edge.vertex], keys[edge.vertex]));
            image[vertex] = Some(count);
            mate.into_iter().for_each(|mate| image[mate.vertex] = Some(count));
            count += 1;
        }
        image
    }

    /// Moves vertices across, always from the side that is too heavy, and keeps the best state that it passes.
    fn refine(&self, mut inside: Vec<bool>, size: i64) -> Vec<bool> {
        let slack = self.weights.iter().copied().max().unwrap_or(1) - 1;
        for _ in 0..MOST_PASSES {
            let gain = |vertex: usize| {
                let sign = |edge: &Neighbour| if inside[edge.vertex] == inside[vertex] { -1 } else { 1 };
                self.edges[vertex].iter().map(|edge| sign(edge) * edge.weight).sum::<i64>()
            };
            let mut gains = (0..self.len()).map(gain).collect_vec();
            let on_side = |side| inside.iter().positions(move |&own| own == side);
            // A heap holds a gain, when it last changed, and its vertex. Among equal gains the latest goes first,
            // which keeps moves together.
            let entry = |vertex: usize| (gains[vertex], 0, vertex);
            let mut heaps = [false, true].map(|side| on_side(side).map(entry).collect::<BinaryHeap<_>>());
            let mut excess = on_side(true).map(|vertex| self.weights[vertex]).sum::<i64>() - size;
            let imbalance = |excess: i64| (excess.abs() - slack).max(0);
            let (mut moves, mut locked, mut cut) = (Vec::new(), vec![false; self.len()], 0);
            let (mut best, mut best_moves) = ((imbalance(excess), cut), 0);
            while moves.len() < best_moves + PATIENCE {
                for heap in &mut heaps {
                    while heap
                        .peek()
                        .is_some_and(|&(gain, _, vertex)| locked[vertex] || gains[vertex] != gain)
                    {
                        heap.pop();
                    }
                }
                let from = if excess == 0 { heaps[1].peek() > heaps[0].peek() } else { excess > 0 };
                let Some((gain, _, vertex)) = heaps[usize::from(from)].pop() else { break };
                (inside[vertex], locked[vertex], cut) = (!from, true, cut - gain);
                excess += if from { -self.weights[vertex] } else { self.weights[vertex] };
                moves.push(vertex);
                for &Neighbour { vertex: peer, weight } in
                    self.edges[vertex].iter().filter(|it| !locked[it.vertex])
                {
                    gains[peer] += if inside[peer] == from { 2 * weight } else { -2 * weight };
                    heaps[usize::from(inside[peer])].push((gains[peer], moves.len(), peer));
                }
                if (imbalance(excess), cut) < best {
                    (best, best_moves) = ((imbalance(excess), cut), moves.len());
                }
            }
            moves[best_moves..].iter().for_each(|&vertex| inside[vertex] ^= true);
            if best_moves == 0 {
                break;
            }
        }
        inside
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    fn graph(count: usize, edges: impl Iterator<Item = (usize, usize, i64)>) -> Graph {
        let mut graph = Graph { weights: vec![1; count], edges: vec![Vec::new(); count] };
        for (a, b, weight) in edges {
            graph.edges[a].push(Neighbour { vertex: b, weight });
            graph.edges[b].push(Neighbour { vertex: a, weight });
        }
        graph
    }

    #[test]
    fn a_grid_is_cut_straight_across_its_narrow_side() {
        let along = (0..200).filter(|at| at % 20 < 19).map(|at| (at, at + 1, 1));
        let grid = graph(200, along.chain((0..180).map(|at| (at, at + 20, 1))));
        let inside = grid.bisect(100, 8, &mut ChaCha8Rng::seed_from_u64(0));
        assert_eq!(grid.cut(&inside), 10);
    }

    #[test]
    fn small_graphs_get_their_exact_size_and_the_cut_that_trying_all_finds() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        for size in (1..10).cycle().take(36) {
            let edges =
                (0..10).tuple_combinations().map(|(a, b)| (a, b, random_below(&mut random, 30) as i64 - 15));
            let small = graph(10, edges.filter(|edge| edge.2 > 0).collect_vec().into_iter());
            let all =
                (0..10).combinations(size).map(|part| (0..10).map(|at| part.contains(&at)).collect_vec());
            let inside = small.bisect(size as i64, 8, &mut random);
            assert_eq!(inside.iter().filter(|&&side| side).count(), size);
            assert_eq!(Some(small.cut(&inside)), all.map(|part| small.cut(&part)).min());
        }
    }
}
