//! A few calls that stand for a whole workload, for studies that replay it many times.

use std::ops::Range;

use alltoallsim_engine::{Workload, message_count};
use alltoallsim_models::Scenario;
use alltoallsim_models::cluster::Sharing;
use alltoallsim_traces::Result;
use itertools::Itertools;

/// A message that moves through queues as packets costs about as much as this many that do not.
const FIFO_COST: u64 = 2;
/// A sample has a round of each kind, if there are no more kinds than this.
const FEW_KINDS: usize = 8;
/// With fewer rounds than this, each is too much of the whole to be left out.
const FEWEST_TO_SPLIT: usize = 8;
const HELD_OUT_EVERY: usize = 4;

/// How long a replay takes, in messages among 16 ranks under fair share. Each costs more among more ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Work(pub u64);

impl Work {
    pub fn of(workload: &Workload, scenario: &Scenario) -> Result<Self> {
        let cost = if scenario.cluster.spec.network.sharing == Some(Sharing::Fifo) { FIFO_COST } else { 1 };
        let fixed = workload.run().rows() + scenario.cluster.channels.len() / 8;
        let doublings = u64::from(workload.run().ranks().ilog2().max(4));
        Ok(Self(message_count(workload, scenario)? * cost * doublings.pow(2) / 16 + fixed as u64))
    }
}

/// Some rounds of a workload, in an order in which those with the same communicators and counts stand together.
pub(crate) struct Rounds<'a> {
    workload: &'a Workload,
    rounds: Vec<Range<usize>>,
    each: Work,
    kinds: usize,
}

impl<'a> Rounds<'a> {
    pub fn of(workload: &'a Workload, scenario: &Scenario) -> Result<Self> {
        let run = workload.run();
        let bounds = run.round_bounds(|call| call.op.is_exchange());
        let kind = |round: &Range<usize>| {
            let calls = run.calls[round.clone()].iter().filter(|call| call.op.is_exchange());
            calls.map(|call| (call.comm, call.matrix)).unzip::<_, _, Vec<_>, Vec<_>>()
        };
        let rounds = bounds.windows(2).map(|pair| pair[0]..pair[1]).sorted_by_cached_key(kind).collect_vec();
        let each = Work(Work::of(workload, scenario)?.0.div_ceil(rounds.len() as u64));
        let kinds = rounds.iter().map(kind).dedup().count();
        Ok(Self { workload, rounds, each, kinds })
    }

    /// Takes out a quarter of each kind, if there are enough.
    pub fn hold_out(&mut self) -> Option<Self> {
        if self.rounds.len() < FEWEST_TO_SPLIT {
            return None;
        }
        let mut at = 0;
        let rounds = self.rounds.extract_if(.., |_| {
            at += 1;
            at % HELD_OUT_EVERY == HELD_OUT_EVERY / 2
        });
        Some(Self { rounds: rounds.collect(), ..*self })
    }

    /// As many as take about `most`, spread evenly over the kinds. Of many kinds there are at least two, since
    /// a program often alternates between two communicators.
    pub fn sample(&self, most: Work) -> Workload {
        let (all, calls) = (self.rounds.len(), &self.workload.run().calls);
        let count = ((most.0 / self.each.0.max(1)) as usize)
            .max(if self.kinds <= FEW_KINDS { self.kinds } else { 2 })
            .min(all);
        let picks = (0..count).map(|pick| self.rounds[(2 * pick + 1) * all / (2 * count)].clone());
        let kept = picks.flatten().map(|at| calls[at].id).sorted().collect_vec();
        self.workload.filter(|call| kept.binary_search(&call.id).is_ok())
    }
}
