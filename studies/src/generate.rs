//! `generate`: workloads with no capture.

mod arrival;
mod pattern;

use std::num::NonZeroUsize;
use std::path::Path;

use alltoallsim_models::placement::shuffle;
use alltoallsim_traces::formats::layout;
use alltoallsim_traces::{Bytes, CallId, Op, Rank, Result, Run, RunBuilder, Span, Timing, limits};
use itertools::Itertools;

pub use self::arrival::Arrival;
pub use self::pattern::Pattern;

/// What to make.
#[derive(Clone, Debug, PartialEq)]
pub struct Recipe {
    /// Who sends to whom.
    pub pattern: Pattern,
    /// How many ranks.
    pub ranks: NonZeroUsize,
    /// The size of a typical block.
    pub bytes: Bytes,
    /// How many calls each rank makes.
    pub calls: NonZeroUsize,
    /// The gap before each.
    pub compute: Span,
    /// Who is late.
    pub arrival: Arrival,
    /// By how much.
    pub skew: Span,
    /// Ranks on each host. With none, the run names no hosts.
    pub ranks_per_host: Option<NonZeroUsize>,
    /// Whether the ranks are numbered at random, so that a block placement is a bad one.
    pub shuffle: bool,
    /// The seed of everything random.
    pub seed: u64,
}

impl Recipe {
    /// A block of 64 KiB.
    pub const BYTES: Bytes = Bytes(64 << 10);
    /// Four calls.
    pub const CALLS: NonZeroUsize = NonZeroUsize::new(4).unwrap();
    /// A gap of 1 ms.
    pub const COMPUTE: Span = Span(1_000_000_000);

    /// Refuses a recipe that is past a limit.
    pub fn check(&self) -> Result<()> {
        let ranks = limits::RANKS.check(self.ranks.get() as u64)? as u64;
        limits::RANK_CALLS.check(ranks.saturating_mul(self.calls.get() as u64))?;
        limits::BLOCK_BYTES.check(self.bytes.0.saturating_mul(self.pattern.largest(self.ranks.get())))?;
        let drawn = self.pattern.drawn_blocks(self.ranks.get(), self.calls.get());
        limits::GENERATED_BLOCKS.check(drawn)?;

        Ok(())
    }
}

/// Makes the run, which has gaps but no times.
pub fn generate(recipe: &Recipe) -> Result<Run> {
    recipe.check()?;
    let ranks = recipe.ranks.get();
    let mut run = RunBuilder::new(Path::new(&recipe.pattern.to_string()), "generated");
    run.reserve_ranks(ranks as u64)?;
    run.note(format!("The workload is generated, not measured: {recipe}."));
    run.info.scenario.insert(layout::GENERATED.to_owned(), recipe.to_string());
    if let Some(per_host) = recipe.ranks_per_host {
        let width = ranks.div_ceil(per_host.get()).to_string().len().max(2);
        (0..ranks).try_for_each(|rank| {
            run.place(Rank::at(rank), &format!("node{:0width$}", rank / per_host + 1))
        })?;
    }
    let mut labels = (0..ranks).map(Rank::at).collect_vec();
    if recipe.shuffle {
        // Another stream than that of a random placement with the same seed.
        shuffle(&mut labels, !recipe.seed);
    }
    let mut kinds = Vec::new();
    let mut next = 0;
    for round in 0..recipe.calls.get() {
        if round < recipe.pattern.distinct_rounds() {
            kinds.push(recipe.pattern.round(recipe.bytes, recipe.seed, round, &labels, &mut run)?);
        }
        for &(comm, matrix) in &kinds[round % kinds.len()] {
            let call = run.call(CallId(next), Op::Alltoallv, comm, Some(matrix))?;
            let gap = |rank: &Rank| {
                recipe.compute + recipe.skew.scaled(recipe.arrival.share(*rank, ranks, round, recipe.seed))
            };
            let timings =
                run.members(comm).iter().map(|rank| Timing { gap: Some(gap(rank)), ..Timing::default() });
            run.time(&call, timings.collect_vec());
            next += 1;
        }
    }
    run.finish()
}

impl std::fmt::Display for Recipe {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { pattern, ranks, bytes, compute, arrival, skew, seed, .. } = self;
        write!(f, "{pattern} on {ranks} ranks, blocks of {bytes}, gaps of {compute}")?;
        if *skew > Span::ZERO {
            write!(f, ", {arrival} skew of {skew}")?;
        }
        write!(f, "{}, seed {seed}", if self.shuffle { ", shuffled" } else { "" })
    }
}

/// A number in [0, 1) that depends on the seed and the keys alone.
fn draw(seed: u64, [purpose, a, b, c]: [usize; 4]) -> f64 {
    let words = [(seed >> 32) as usize, seed as usize, purpose, a, b, c].map(|word| word as u32);
    f64::from(alltoallsim_base::scramble(words)) / (f64::from(u32::MAX) + 1.0)
}
