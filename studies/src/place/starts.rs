//! Layouts to start a search from: partitions of the traffic over several choices of hosts.

use alltoallsim_traces::Rank;
use itertools::Itertools;
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;

use super::bisect::Graph;
use super::estimate::Estimate;
use super::layout::Layout;
use super::pool::{Pool, Site, SiteId};
use super::traffic::Traffic;

/// About how many edges the tries of one partition, and one descent, may look at.
const EDGES: usize = 2_000_000;
const MOST_TRIES: usize = 24;
/// How many partitions there are for each choice of hosts.
const PARTITIONS: usize = 2;

/// Sites in the pool's order, each with its number of ranks.
type Shares = Vec<(SiteId, usize)>;

pub(super) fn starts(pool: &Pool, traffic: &Traffic, seed: u64) -> Vec<Layout> {
    let graph = graph(traffic);
    let size = pool.ranks + traffic.edges.iter().map(Vec::len).sum::<usize>();
    let tries = (EDGES / size / 4).clamp(2, MOST_TRIES);
    let choices = choices(pool);
    let jobs = choices.iter().cartesian_product(0..PARTITIONS).enumerate().collect_vec();
    let layouts = jobs.into_par_iter().flat_map_iter(|(number, (shares, turn))| {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        random.set_stream(number as u64);
        let mut site_of = vec![None; pool.ranks];
        let shares =
            if turn == 0 { shares.clone() } else { spare_the_slow(pool, traffic, shares, &mut site_of) };
        let free = (0..pool.ranks).filter(|&rank| site_of[rank].is_none()).map(Rank::at).collect_vec();
        let graph = graph.mapped(&numbered(site_of.iter().map(Option::is_none)));
        partition(pool, &graph, &free, &shares, tries, &mut random, &mut site_of);
        let partitioned = Layout::new(pool, site_of.into_iter().flatten().collect());
        let mut estimate = Estimate::new(pool, traffic, partitioned.clone());
        estimate.descend(EDGES.min(size * 400), &mut random);
        [partitioned, estimate.layout]
    });
    layouts.collect()
}

/// The traffic with whole weights, which keep a cut exact.
fn graph(traffic: &Traffic) -> Graph {
    let heaviest =
        traffic.edges.iter().flatten().map(|edge| edge.bytes[0] + edge.bytes[1]).fold(1.0, f64::max);
    let weigh = |edge: &super::traffic::Edge| {
        (edge.peer.index(), ((edge.bytes[0] + edge.bytes[1]) / heaviest * 1e9) as i64)
    };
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

/// How much slower a site is than the best in what it is worst at, in whole percent.
fn slowness(pool: &Pool) -> impl Fn(&Site) -> u64 {
    let rates =
        |site: &Site| [site.link[0], site.link[1], site.copy / site.room as f64, 1.0 / site.stretch.0];
    let best =
        pool.sites.iter().map(rates).fold([0.0; 4], |a, b| [0, 1, 2, 3].map(|at| f64::max(a[at], b[at])));
    move |site| {
        let worst = best.iter().zip(rates(site)).map(|(best, own)| best / own).fold(1.0, f64::max);
        (100.0 * (worst - 1.0)) as u64 + if site.stretch.1 > 0.0 { 100 } else { 0 }
    }
}

/// The present hosts, and the healthiest in numbers from the fewest that hold the job to the most that it may have.
fn choices(pool: &Pool) -> Vec<Shares> {
    let (slowness, ids) = (slowness(pool), || (0..pool.sites.len()).map(SiteId::at));
    let is_present = |id: SiteId| pool.present.binary_search(&pool.site(id).host).is_ok();
    let first = ids().find(|&id| is_present(id)).map_or(0, |id| pool.site(id).leaf);
    let leaves = pool.uplinks.len();
    let compact = ids()
        .sorted_by_key(|&id| (slowness(pool.site(id)), (pool.site(id).leaf + leaves - first) % leaves))
        .collect_vec();
    let roomy =
        compact.iter().copied().sorted_by_key(|&id| std::cmp::Reverse(pool.site(id).room)).collect_vec();
    let fewest = |order: &[SiteId]| {
        1 + order
            .iter()
            .scan(0, |seats, &id| {
                *seats += pool.site(id).room;
                Some(*seats)
            })
            .take_while(|&seats| seats < pool.ranks)
            .count()
    };
    let healthy = compact.iter().take_while(|&&id| slowness(pool.site(id)) == 0).count();
    let most = pool.max_hosts.min(pool.ranks);
    let counts = [fewest(&compact), pool.present.len(), 2 * pool.present.len(), healthy, most];
    let sets = counts.map(|count| compact[..count.min(most)].to_vec());
    let sets = sets
        .into_iter()
        .chain([ids().filter(|&id| is_present(id)).collect(), roomy[..fewest(&roomy)].to_vec()]);
    let shares = sets
        .filter(|set| set.len() <= most)
        .flat_map(|set| [false, true].map(|packed| deal(pool, &set, packed, &slowness)));
    shares.flatten().unique().collect()
}

/// Deals the ranks to some sites: in turn, or the healthiest first and each to the full.
fn deal(pool: &Pool, set: &[SiteId], packed: bool, slowness: &impl Fn(&Site) -> u64) -> Option<Shares> {
    let set = set.iter().copied().sorted_by_key(|&id| pool.site(id).host).collect_vec();
    let even = pool.ranks.div_ceil(set.len().max(1));
    let seats = set.iter().enumerate().flat_map(|(at, &id)| {
        let site = pool.site(id);
        (0..site.room).filter_map(move |turn| match (pool.even, packed) {
            (true, _) => (turn < even).then_some(((0, at as u64), id)),
            (false, true) => Some(((slowness(site), at as u64), id)),
            (false, false) => Some(((turn as u64, slowness(site)), id)),
        })
    });
    let taken = seats.sorted().take(pool.ranks).map(|seat| seat.1).sorted().collect_vec();
    (taken.len() == pool.ranks)
        .then(|| taken.into_iter().dedup_with_count().map(|(count, id)| (id, count)).collect())
}

/// Gives each site that computes slowly the ranks with least to compute, and gives the shares that are left.
fn spare_the_slow(pool: &Pool, traffic: &Traffic, shares: &Shares, site_of: &mut [Option<SiteId>]) -> Shares {
    let mut lightest =
        (0..pool.ranks).sorted_by(|&a, &b| traffic.compute[a].0.total_cmp(&traffic.compute[b].0));
    let (slow, rest): (Shares, Shares) =
        shares.iter().partition(|share| pool.site(share.0).stretch > (1.0, 0.0));
    for (id, count) in
        slow.into_iter().sorted_by(|a, b| pool.site(b.0).stretch.0.total_cmp(&pool.site(a.0).stretch.0))
    {
        lightest.by_ref().take(count).for_each(|rank| site_of[rank] = Some(id));
    }
    rest
}

/// Splits the sites where they are furthest apart and the ranks where they talk least, and so on down.
fn partition(
    pool: &Pool,
    graph: &Graph,
    ranks: &[Rank],
    shares: &[(SiteId, usize)],
    tries: usize,
    random: &mut ChaCha8Rng,
    site_of: &mut [Option<SiteId>],
) {
    let apart = |at: usize| {
        pool.sites[shares[at - 1].0.index() + 1..=shares[at].0.index()].iter().map(|site| site.step).max()
    };
    let Some(middle) = (1..shares.len()).max_by_key(|&at| (apart(at), at.min(shares.len() - at))) else {
        return ranks.iter().for_each(|rank| site_of[rank.index()] = shares.first().map(|share| share.0));
    };
    let (left, right) = shares.split_at(middle);
    let inside = graph.bisect(left.iter().map(|share| share.1 as i64).sum(), tries, random);
    for (side, shares) in [(true, left), (false, right)] {
        let part = ranks.iter().zip(&inside).filter(|pair| *pair.1 == side).map(|pair| *pair.0).collect_vec();
        let graph = graph.mapped(&numbered(inside.iter().map(|&own| own == side)));
        partition(pool, &graph, &part, shares, tries, random, site_of);
    }
}
