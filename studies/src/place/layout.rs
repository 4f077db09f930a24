//! Ranks on the sites of a pool, and the moves that a search makes.

use alltoallsim_models::Placement;
use alltoallsim_traces::Rank;
use rand_chacha::ChaCha8Rng;

use super::bisect::below;
use super::pool::{Pool, SiteId};
use super::traffic::Traffic;

/// Some ranks, each with its new site.
pub(super) type Move = Vec<(Rank, SiteId)>;

#[derive(Clone, Debug)]
pub(super) struct Layout {
    site_of: Vec<SiteId>,
    ranks_on: Vec<Vec<Rank>>,
    used: usize,
}

impl Layout {
    pub fn new(pool: &Pool, site_of: Vec<SiteId>) -> Self {
        let mut ranks_on = vec![Vec::new(); pool.sites.len()];
        site_of.iter().enumerate().for_each(|(rank, site)| ranks_on[site.index()].push(Rank::at(rank)));
        Self { site_of, used: ranks_on.iter().filter(|ranks| !ranks.is_empty()).count(), ranks_on }
    }

    /// The layout of a placement that the pool allows.
    pub fn of(pool: &Pool, placement: &Placement) -> Option<Self> {
        let sites = placement.0.iter().map(|&host| pool.site_of(host)).collect::<Option<_>>()?;
        pool.allows(placement).then(|| Self::new(pool, sites))
    }

    pub fn placement(&self, pool: &Pool) -> Placement {
        Placement(self.site_of.iter().map(|&id| pool.site(id).host).collect())
    }

    #[inline]
    pub fn site(&self, rank: Rank) -> SiteId {
        self.site_of[rank.index()]
    }

    /// How many sites have ranks.
    pub fn used(&self) -> usize {
        self.used
    }

    pub fn put(&mut self, rank: Rank, site: SiteId) {
        let old = std::mem::replace(&mut self.site_of[rank.index()], site);
        self.ranks_on[old.index()].retain(|&other| other != rank);
        self.used -= usize::from(self.ranks_on[old.index()].is_empty());
        self.used += usize::from(self.ranks_on[site.index()].is_empty());
        self.ranks_on[site.index()].push(rank);
    }

    /// A random move that the pool allows, if the draw gives one: a rank goes to a free slot or changes places with
    /// another, or two hosts change all their ranks. Half the time it heads for one of the rank's partners.
    pub fn propose(&self, pool: &Pool, traffic: &Traffic, random: &mut ChaCha8Rng) -> Option<Move> {
        let rank = Rank::at(below(random, self.site_of.len()));
        let (from, edges) = (self.site(rank), &traffic.edges[rank.index()]);
        let to = match below(random, 4) {
            0 | 1 if !edges.is_empty() => {
                let among = 1 + below(random, edges.len());
                self.site(edges[below(random, among)].peer)
            }
            2 => SiteId::at(below(random, pool.sites.len())),
            _ => self.site(Rank::at(below(random, self.site_of.len()))),
        };
        let [here, there] = [from, to].map(|site| &self.ranks_on[site.index()]);
        if from == to {
            return None;
        }
        if below(random, 4) == 0 {
            let fits = here.len() <= pool.site(to).room && there.len() <= pool.site(from).room;
            let all = here.iter().map(|&rank| (rank, to)).chain(there.iter().map(|&rank| (rank, from)));
            return (fits && (here.len() == there.len() || !pool.even)).then(|| all.collect());
        }
        let free = there.len() < pool.site(to).room && !pool.even;
        match there.get(below(random, there.len() + usize::from(free || there.is_empty()))) {
            Some(&other) => Some(vec![(rank, to), (other, from)]),
            None => (free && (!there.is_empty() || here.len() == 1 || self.used < pool.max_hosts))
                .then(|| vec![(rank, to)]),
        }
    }
}
