//! Search by replay: of every placement where they are few, and else by annealing.

use std::time::Instant;

use alltoallsim_engine::Workload;
use alltoallsim_models::{Noise, Placement};
use alltoallsim_traces::{Error, Result};
use itertools::Itertools;
use rand::{RngCore, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::bisect::below;
use super::estimate::Estimate;
use super::judge::{Candidate, Judge};
use super::layout::Layout;
use super::pool::Pool;
use super::request::Request;
use super::starts::starts;
use super::traffic::Traffic;
use crate::Progress;
use crate::simulate::subset::Work;

/// The default budget is as many evaluations as take this long, within these bounds.
const BUDGET: Work = Work(40_000_000);
const FEWEST_EVALUATIONS: usize = 16;
const MOST_EVALUATIONS: usize = 20_000;
/// Chains run side by side. Their number does not follow the machine, so that the answer does not.
const CHAINS: usize = 8;
/// Each stage has its own draw of noise, so that a gain which hangs on one timing does not last. After it, the
/// worse half of the chains take up where the better half stand.
const STAGES: usize = 24;
const LEAST_STEPS_IN_STAGE: usize = 12;
/// The share by which a score may typically rise in one step, at first. It falls to zero.
const HEAT: f64 = 0.004;
/// The estimate picks the move to replay from among at most this many.
const MOST_PROPOSALS: usize = 12;
/// The share that is added to a score for each doubling of the hosts, so that none is taken for nothing.
const COST_OF_HOSTS: f64 = 0.0025;
/// The best are compared under this many draws of noise, so that the winner is not one that timing favoured.
const FINAL_DRAWS: usize = 4;

fn budget(workload: &Workload, judge: &Judge, request: &Request) -> Result<usize> {
    let usual = (BUDGET.0 / Work::of(workload, judge.scenario)?.0) as usize;
    Ok(request.evaluations.map_or(usual.clamp(FEWEST_EVALUATIONS, MOST_EVALUATIONS), usize::from))
}

fn host_cost(pool: &Pool, used: usize) -> f64 {
    1.0 + COST_OF_HOSTS * (used as f64 / pool.present.len() as f64).log2().max(0.0)
}

fn nothing_allowed() -> Error {
    Error::new(
        "no placement keeps to all the limits",
        "allow more hosts, or choose another format than `cray`",
    )
}

/// Every candidate, if the budget covers them all on the whole workload.
pub(super) fn enumerate(
    pool: &Pool,
    judge: &Judge,
    whole: &Workload,
    request: &Request,
) -> Result<Option<Vec<Candidate>>> {
    const MOST_RANKS: usize = 32;
    let most = budget(whole, judge, request)?.min(MOST_EVALUATIONS) / judge.algorithms.len();
    if pool.ranks > MOST_RANKS {
        return Ok(None);
    }
    let mut placements = vec![Vec::new()];
    for _ in 0..pool.ranks {
        let longer = placements.iter().cartesian_product(&pool.sites).filter_map(|(start, site)| {
            let has_room = start.iter().filter(|&&host| host == site.host).count() < site.room;
            has_room.then(|| [&start[..], &[site.host]].concat())
        });
        placements =
            longer.filter(|hosts| hosts.iter().unique().count() <= pool.max_hosts).take(most + 1).collect();
        if placements.len() > most {
            return Ok(None);
        }
    }
    let allowed = placements.into_iter().map(Placement).filter(|placement| pool.allows(placement));
    Ok(Some(
        allowed
            .cartesian_product(0..judge.algorithms.len())
            .map(|(placement, algorithm)| Candidate { placement, algorithm })
            .collect(),
    ))
}

/// The best of some candidates, and their number.
pub(super) fn try_all(
    pool: &Pool,
    judge: &Judge,
    workload: &Workload,
    mut all: Vec<Candidate>,
    progress: &dyn Progress,
) -> Result<(Candidate, usize)> {
    progress.begin("trying every placement", all.len() as u64);
    let times = all.par_iter().map(|candidate| {
        progress.step();
        Ok(judge.time(workload, candidate)? * host_cost(pool, candidate.placement.shares().len()))
    });
    let times = times.collect::<Result<Vec<f64>>>()?;
    let best = times.iter().position_min_by(|a, b| a.total_cmp(b)).ok_or_else(nothing_allowed)?;
    Ok((all.swap_remove(best), times.len()))
}

/// One walk through the candidates.
#[derive(Clone)]
struct Chain<'a> {
    estimate: Estimate<'a>,
    algorithm: usize,
    score: f64,
    best: (f64, Candidate),
}

/// What all the chains share.
struct Search<'a> {
    pool: &'a Pool,
    traffic: &'a Traffic,
    judge: &'a Judge<'a>,
    sample: &'a Workload,
    noise: Noise,
    draw: u64,
    progress: &'a dyn Progress,
}

impl<'a> Search<'a> {
    fn score(&self, layout: &Layout, candidate: &Candidate) -> Result<f64> {
        self.progress.step();
        Ok(self.judge.score(self.sample, candidate, &self.noise, self.draw)?
            * host_cost(self.pool, layout.used()))
    }

    /// Takes so many steps, or as many as there is time for, and gives the number of replays.
    fn walk(
        &self,
        chain: &mut Chain,
        steps: usize,
        until: Option<Instant>,
        heat: f64,
        random: &mut ChaCha8Rng,
    ) -> Result<usize> {
        let here =
            Candidate { placement: chain.estimate.layout.placement(self.pool), algorithm: chain.algorithm };
        chain.score = self.score(&chain.estimate.layout, &here)?;
        chain.best = (chain.score, here.clone());
        let mut seen = FxHashMap::from_iter([(here, chain.score)]);
        for _ in (1..steps).take_while(|_| until.is_none_or(|until| Instant::now() < until)) {
            let (algorithm, change) = if self.judge.algorithms.len() > 1 && below(random, 16) == 0 {
                (below(random, self.judge.algorithms.len()), Vec::new())
            } else {
                let wanted = 1 + below(random, MOST_PROPOSALS);
                let proposals = (0..8 * wanted)
                    .filter_map(|_| chain.estimate.layout.propose(self.pool, self.traffic, random));
                let proposals = proposals
                    .take(wanted)
                    .collect_vec()
                    .into_iter()
                    .map(|change| (chain.estimate.after(&change), change));
                (
                    chain.algorithm,
                    proposals.min_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1).unwrap_or_default(),
                )
            };
            let undo = chain.estimate.make(&change);
            let candidate = Candidate { placement: chain.estimate.layout.placement(self.pool), algorithm };
            let score = match seen.get(&candidate) {
                Some(&score) => score,
                None => self.score(&chain.estimate.layout, &candidate)?,
            };
            if score < chain.best.0 {
                chain.best = (score, candidate.clone());
            }
            seen.insert(candidate, score);
            let luck = -(1.0 - f64::from(random.next_u32()) / (f64::from(u32::MAX) + 1.0)).ln();
            if score <= chain.score * (1.0 + heat * luck) {
                (chain.score, chain.algorithm) = (score, algorithm);
            } else {
                chain.estimate.make(&undo);
            }
        }
        Ok(seen.len())
    }

    /// Chains at the best of the starts, and the number of replays. At most `most` starts are replayed, those with
    /// the best estimates. An algorithm that is past a limit is left out.
    fn begin(&self, usual: &[(&str, Placement)], most: usize) -> Result<(Vec<Chain<'a>>, usize)> {
        let Self { pool, traffic, judge, .. } = *self;
        let layouts = starts(pool, traffic, judge.scenario.draws.seed)
            .into_iter()
            .filter(|layout| pool.allows(&layout.placement(pool)));
        let layouts = layouts.chain(usual.iter().filter_map(|(_, placement)| Layout::of(pool, placement)));
        let estimates = layouts
            .unique_by(|layout| layout.placement(pool))
            .map(|layout| Estimate::new(pool, traffic, layout));
        let estimates = estimates.sorted_by(|a, b| a.seconds().total_cmp(&b.seconds()));
        let jobs = estimates
            .cartesian_product(0..judge.algorithms.len())
            .take(most.max(judge.algorithms.len()))
            .collect_vec();
        let replays = jobs.len();
        let chains = jobs.into_par_iter().map(|(estimate, algorithm)| {
            let candidate = Candidate { placement: estimate.layout.placement(pool), algorithm };
            let score = self.score(&estimate.layout, &candidate)?;
            Ok(Chain { estimate, algorithm, score, best: (score, candidate) })
        });
        let chains =
            chains.collect::<Result<Vec<_>>>()?.into_iter().sorted_by(|a, b| a.score.total_cmp(&b.score));
        Ok((chains.collect_vec().into_iter().cycle().take(CHAINS).collect(), replays))
    }

    /// The finalist with the least mean time under noise.
    fn choose(&self, mut finalists: Vec<Candidate>) -> Result<Candidate> {
        let means = finalists.par_iter().map(|candidate| {
            let times = (self.draw + 1..).take(FINAL_DRAWS).map(|draw| {
                self.progress.step();
                self.judge.disturbed(self.sample, candidate, &self.noise, draw)
            });
            Ok(times.sum::<Result<f64>>()? * host_cost(self.pool, candidate.placement.shares().len()))
        });
        let means = means.collect::<Result<Vec<f64>>>()?;
        Ok(finalists.swap_remove(means.iter().position_min_by(|a, b| a.total_cmp(b)).unwrap_or(0)))
    }
}

/// The best that annealing finds within the budget, and the number of replays.
pub(super) fn anneal(
    pool: &Pool,
    judge: &Judge,
    sample: &Workload,
    usual: &[(&str, Placement)],
    request: &Request,
    progress: &dyn Progress,
) -> Result<(Candidate, usize)> {
    let (began, budget) = (Instant::now(), budget(sample, judge, request)?);
    progress.begin("searching", budget as u64);
    let traffic = Traffic::of(sample, judge.scenario)?;
    let mut search =
        Search { pool, traffic: &traffic, judge, sample, noise: judge.noise(sample)?, draw: 0, progress };
    let (mut chains, mut spent) = search.begin(usual, budget / 2)?;
    let Some(start) = chains.first().map(|chain| chain.best.1.clone()) else { return Err(nothing_allowed()) };
    let finalists = (budget / 10 / FINAL_DRAWS).min(3 * CHAINS);
    let on_clock = request.evaluations.is_none() && request.time.is_some();
    let steps =
        if on_clock { usize::MAX } else { budget.saturating_sub(spent + finalists * FINAL_DRAWS) / CHAINS };
    let stages = (steps / LEAST_STEPS_IN_STAGE).min(STAGES);
    let mut found = Vec::new();
    for stage in 0..stages {
        let until = request.time.map(|time| began + time.mul_f64((stage + 1) as f64 / stages as f64));
        if until.is_some_and(|until| until < Instant::now()) {
            continue;
        }
        search.draw += 1;
        let heat = HEAT * (stages - 1 - stage) as f64 / stages as f64;
        let walks = chains.par_iter_mut().enumerate().map(|(number, chain)| {
            let mut random = ChaCha8Rng::seed_from_u64(!judge.scenario.draws.seed);
            random.set_stream((stage * CHAINS + number) as u64);
            // On a clock, the chains that share a thread share its time.
            let turns = (stages * CHAINS.div_ceil(rayon::current_num_threads())) as u32;
            let until = until.zip(request.time).map(|(until, time)| until.min(Instant::now() + time / turns));
            search.walk(chain, steps / stages, until, heat, &mut random)
        });
        spent += walks.sum::<Result<usize>>()?;
        chains.sort_by(|a, b| a.best.0.total_cmp(&b.best.0));
        chains.truncate(CHAINS / 2);
        found.extend(chains.iter().rev().map(|chain| chain.best.1.clone()));
        chains.extend_from_within(..);
    }
    let best =
        [start].into_iter().chain(found.into_iter().rev()).unique().take(finalists.max(2)).collect_vec();
    match best.len() {
        1 => Ok((best[0].clone(), spent)),
        count => Ok((search.choose(best)?, spent + count * FINAL_DRAWS)),
    }
}
