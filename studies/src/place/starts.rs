//! Mappings to start a search from: partitions of the traffic over several choices of hosts.

use std::cmp::Reverse;

use alltoallsim_traces::Rank;
use itertools::Itertools;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::bisect::{Graph, Neighbour};
use super::estimate::Estimate;
use super::mapping::Mapping;
use super::space::{HostIndex, SearchSpace, UsableHost};
use super::traffic::{Edge, Traffic};

/// About how many edges the tries of one partition, and one descent, may look at.
const EDGE_BUDGET: usize = 2_000_000;
const MOST_TRIES: usize = 24;
/// How many partitions there are for each choice of hosts.
const PARTITIONS: usize = 2;

/// A host, and how many ranks it is to take.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Quota {
    host: HostIndex,
    ranks: usize,
}

pub(super) fn starts(space: &SearchSpace, traffic: &Traffic, seed: u64) -> Vec<Mapping> {
    let graph = graph(traffic);
    let size = space.ranks + traffic.edges.iter().map(Vec::len).sum::<usize>();
    let tries = (EDGE_BUDGET / size / 4).clamp(2, MOST_TRIES);
    let choices = choices(space);
    let jobs = choices.iter().cartesian_product(0..PARTITIONS).enumerate().collect_vec();
    let mappings = jobs.into_par_iter().flat_map_iter(|(number, (quotas, turn))| {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        random.set_stream(number as u64);
        let mut host_of = vec![None; space.ranks];
        let quotas =
            if turn == 0 { quotas.clone() } else { fill_slow_hosts(space, traffic, quotas, &mut host_of) };
        let free = (0..space.ranks).filter(|&rank| host_of[rank].is_none()).map(Rank::at).collect_vec();
        let graph = graph.mapped(&numbered(host_of.iter().map(Option::is_none)));
        partition(space, &graph, &free, &quotas, tries, &mut random, &mut host_of);
        let partitioned = Mapping::new(space, host_of.into_iter().flatten().collect());
        let mut estimate = Estimate::new(space, traffic, partitioned.clone());
        estimate.descend(EDGE_BUDGET.min(size * 400), &mut random);
        [partitioned, estimate.mapping]
    });
    mappings.collect()
}

/// The traffic with whole weights, which keep a cut exact.
fn graph(traffic: &Traffic) -> Graph {
    let heaviest = traffic.edges.iter().flatten().map(Edge::total).fold(1.0, f64::max);
    let weigh =
        |edge: &Edge| Neighbour { vertex: edge.peer.index(), weight: (edge.total() / heaviest * 1e9) as i64 };
    Graph {
        weights: vec![1; traffic.edges.len()],
        edges: traffic.edges.iter().map(|edges| edges.iter().map(weigh).collect()).collect(),
    }
}

/// Consecutive numbers for those that are kept.
fn numbered(kept: impl Iterator<Item = bool>) -> Vec<Option<usize>> {
    let mut numbers = 0..;
    kept.map(|kept| kept.then(|| numbers.next()).flatten()).collect()
}

/// How much slower a host is than the best in what it is worst at, in whole percent. A delay counts as 100.
fn slowness(space: &SearchSpace) -> impl Fn(HostIndex) -> u64 {
    let rates = |host: &UsableHost| {
        [host.send_rate, host.receive_rate, host.copy_rate / host.slots as f64, 1.0 / host.compute_factor]
    };
    let best = [0, 1, 2, 3].map(|at| space.hosts.iter().map(|host| rates(host)[at]).fold(0.0, f64::max));
    move |index| {
        let host = space.host(index);
        let worst = best.iter().zip(rates(host)).map(|(best, own)| best / own).fold(1.0, f64::max);
        (100.0 * (worst - 1.0)) as u64 + if host.delay > 0.0 { 100 } else { 0 }
    }
}

/// The current hosts, and the healthiest in numbers from the fewest that hold the job to the most that it may have.
fn choices(space: &SearchSpace) -> Vec<Vec<Quota>> {
    let (slowness, all) = (slowness(space), || (0..space.hosts.len()).map(HostIndex::at));
    let current =
        all().filter(|&at| space.current_hosts.binary_search(&space.host(at).id).is_ok()).collect_vec();
    let (home, leaves) = (current.first().map_or(0, |&at| space.host(at).leaf), space.uplinks.len());
    let leaves_from_home = |at| (space.host(at).leaf + leaves - home) % leaves;
    let healthiest = all().sorted_by_key(|&at| (slowness(at), leaves_from_home(at))).collect_vec();
    let largest = healthiest.iter().copied().sorted_by_key(|&at| Reverse(space.host(at).slots)).collect_vec();
    let fewest = |order: &[HostIndex]| {
        let mut slots = 0;
        let last = order.iter().position(|&at| {
            slots += space.host(at).slots;
            slots >= space.ranks
        });
        1 + last.unwrap_or(order.len())
    };
    let healthy = healthiest.iter().take_while(|&&at| slowness(at) == 0).count();
    let (now, most) = (space.current_hosts.len(), space.max_hosts.min(space.ranks));
    let sets = [fewest(&healthiest), now, 2 * now, healthy, most].map(|count| &healthiest[..count.min(most)]);
    let sets =
        sets.into_iter().chain([&current, &largest[..fewest(&largest)]]).filter(|set| set.len() <= most);
    sets.flat_map(|set| [false, true].map(|packed| quotas(space, set, packed, &slowness)))
        .flatten()
        .unique()
        .collect()
}

/// Deals the ranks to some hosts: in turn, or if `packed` the healthiest first and each to the full.
fn quotas(
    space: &SearchSpace,
    set: &[HostIndex],
    packed: bool,
    slowness: &impl Fn(HostIndex) -> u64,
) -> Option<Vec<Quota>> {
    let even_share = space.ranks.div_ceil(set.len().max(1));
    let in_order = set.iter().copied().sorted_by_key(|&host| space.host(host).id).zip(0u64..);
    let slots_by_priority = in_order.flat_map(|(host, place)| {
        (0..space.host(host).slots).filter_map(move |slot| match (space.even, packed) {
            (true, _) => (slot < even_share).then_some(((0, place), host)),
            (false, true) => Some(((slowness(host), place), host)),
            (false, false) => Some(((slot as u64, slowness(host)), host)),
        })
    });
    let taken = slots_by_priority.sorted().take(space.ranks).map(|(_, host)| host).sorted();
    (taken.len() == space.ranks)
        .then(|| taken.dedup_with_count().map(|(ranks, host)| Quota { host, ranks }).collect())
}

/// Gives each host that computes slowly the ranks with least to compute, and returns the other hosts' quotas.
fn fill_slow_hosts(
    space: &SearchSpace,
    traffic: &Traffic,
    quotas: &[Quota],
    host_of: &mut [Option<HostIndex>],
) -> Vec<Quota> {
    let (seconds, factor) =
        (|rank: usize| traffic.compute[rank].seconds, |it: &Quota| space.host(it.host).compute_factor);
    let mut lightest = (0..space.ranks).sorted_by(|&a, &b| seconds(a).total_cmp(&seconds(b)));
    let is_slow = |quota: &Quota| (factor(quota), space.host(quota.host).delay) > (1.0, 0.0);
    let (slow, rest): (Vec<_>, Vec<_>) = quotas.iter().copied().partition(is_slow);
    for quota in slow.iter().sorted_by(|a, b| factor(b).total_cmp(&factor(a))) {
        lightest.by_ref().take(quota.ranks).for_each(|rank| host_of[rank] = Some(quota.host));
    }
    rest
}

/// Recursive bisection: splits the hosts where they are furthest apart, and the ranks where they talk least.
fn partition(
    space: &SearchSpace,
    graph: &Graph,
    ranks: &[Rank],
    quotas: &[Quota],
    tries: usize,
    random: &mut ChaCha8Rng,
    host_of: &mut [Option<HostIndex>],
) {
    let distance_before = |at: usize| {
        let between = &space.hosts[quotas[at - 1].host.index() + 1..=quotas[at].host.index()];
        between.iter().map(|host| host.hops_from_previous).max()
    };
    let Some(middle) = (1..quotas.len()).max_by_key(|&at| (distance_before(at), at.min(quotas.len() - at)))
    else {
        return ranks.iter().for_each(|rank| host_of[rank.index()] = quotas.first().map(|quota| quota.host));
    };
    let (left, right) = quotas.split_at(middle);
    let is_left = graph.bisect(left.iter().map(|quota| quota.ranks as i64).sum(), tries, random);
    for (side, quotas) in [(true, left), (false, right)] {
        let part = is_left.iter().positions(|&own| own == side).map(|at| ranks[at]).collect_vec();
        let graph = graph.mapped(&numbered(is_left.iter().map(|&own| own == side)));
        partition(space, &graph, &part, quotas, tries, random, host_of);
    }
}
