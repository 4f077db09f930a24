//! Random disturbance of gaps.

use std::fmt;
use std::sync::Arc;

use alltoallsim_traces::{CallId, Error, Rank, Result, Run, Span, number, suggestion};
use itertools::Itertools;
use rand::{RngCore, SeedableRng};
use rand_chacha::ChaCha8Rng;
use statrs::function::erf::erfc_inv;

/// Which random numbers a replay uses. Scenarios with equal draws see the same noise, rank by rank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Draws {
    /// The user's seed.
    pub seed: u64,
    /// The number of the replica.
    pub replica: u64,
}

impl Draws {
    /// A number in (0, 1): the first word of ChaCha8, keyed by the seed, the replica, the rank and the call.
    fn uniform(self, rank: Rank, call: CallId) -> f64 {
        let mut key = [0; 32];
        let words = [self.seed, self.replica, rank.0.into(), call.0];
        key.chunks_mut(8).zip(words).for_each(|(bytes, word)| bytes.copy_from_slice(&word.to_le_bytes()));
        ((ChaCha8Rng::from_seed(key).next_u64() >> 12) as f64 + 0.5) / (1u64 << 52) as f64
    }
}

/// A quantile function of a probability and a size, which is the standard deviation, the half width, or the mean.
type Quantile = fn(f64, f64) -> f64;

fn normal(u: f64) -> f64 {
    -std::f64::consts::SQRT_2 * erfc_inv(2.0 * u)
}

const DISTRIBUTIONS: [(&str, Quantile); 5] = [
    ("normal", |u, deviation| deviation * normal(u)),
    ("uniform", |u, half_width| half_width * (2.0 * u - 1.0)),
    ("exponential", |u, mean| -mean * (1.0 - u).ln()),
    ("lognormal", |u, mean| mean * (normal(u) - 0.5).exp()),
    // Lomax's form with a tail index of 2.5.
    ("pareto", |u, mean| 1.5 * mean * ((1.0 - u).powf(-0.4) - 1.0)),
];

#[derive(Clone, Debug)]
enum Source {
    /// Of a size that is a share of the gap's compute.
    Relative(Quantile, f64),
    Absolute(Quantile, Span),
    /// Deviations in seconds, ascending.
    Sample(Arc<[f64]>),
}

/// A distribution of the time that is added to each gap.
#[derive(Clone, Debug)]
pub struct Noise {
    name: String,
    source: Source,
}

impl Noise {
    /// Reads `normal:3%` or `exponential:200us`.
    pub fn named(text: &str) -> Result<Self> {
        let (name, size) = text.split_once(':').ok_or_else(|| {
            let cure = "write it as in normal:3% or exponential:200us, or give a measured run's folder";
            Error::new(format!("`{text}` is neither a distribution nor a run"), cure)
        })?;
        let known = DISTRIBUTIONS.map(|(known, _)| known);
        let unknown = || Error::new(format!("there is no distribution `{name}`"), suggestion(name, known));
        let found = DISTRIBUTIONS.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim()));
        let (_, quantile) = found.ok_or_else(unknown)?;
        let source = match size.trim().strip_suffix('%') {
            Some(percent) => Source::Relative(quantile, number::real(percent.trim())? / 100.0),
            None => Source::Absolute(
                quantile,
                size.parse().map_err(|error: Error| error.or_else("give a share, as in 3%"))?,
            ),
        };
        Ok(Self { name: text.to_owned(), source })
    }

    /// The noise of a measured run: how each gap, or with no timeline each arrival, differs from what is usual
    /// for its call and for its rank.
    pub fn resampled(run: &Run) -> Result<Self> {
        let gaps = run.gaps();
        let value = |row: usize| {
            Some(gaps.as_ref().map_or(run.times.enter.get(row)?, |gaps| gaps[row].compute).seconds())
        };
        let median = |values: &[f64]| {
            values.iter().copied().sorted_by(f64::total_cmp).nth(values.len() / 2).unwrap_or(0.0)
        };
        let mut by_rank = vec![Vec::new(); run.ranks()];
        // The first call holds the start of the job.
        for call in run.exchanges().skip(1) {
            let Some(values) = call.rows().map(value).collect::<Option<Vec<f64>>>() else { continue };
            let usual = median(&values);
            run.members(call)
                .iter()
                .zip(values)
                .for_each(|(rank, value)| by_rank[rank.index()].push(value - usual));
        }
        let deviations = by_rank.iter().filter(|values| values.len() > 1).flat_map(|values| {
            let usual = median(values);
            values.iter().map(move |value| value - usual)
        });
        let sample: Arc<[f64]> = deviations.sorted_by(f64::total_cmp).collect();
        if sample.is_empty() {
            let cure = "give a run with the arrival times of three calls or more, or name a distribution";
            return Err(Error::new("it has too few times to take noise from", cure).in_file(&run.source));
        }
        Ok(Self { name: run.source.display().to_string(), source: Source::Sample(sample) })
    }

    /// Whether its size is a share of the compute, so that it needs gaps.
    pub fn needs_gaps(&self) -> bool {
        matches!(self.source, Source::Relative(..))
    }

    /// The seconds, of either sign, that it adds to `compute` before this call of this rank.
    pub fn draw(&self, draws: Draws, rank: Rank, call: CallId, compute: Span) -> f64 {
        let u = draws.uniform(rank, call);
        match &self.source {
            Source::Relative(quantile, share) => quantile(u, share * compute.seconds()),
            Source::Absolute(quantile, size) => quantile(u, size.seconds()),
            Source::Sample(sample) => sample[(u * sample.len() as f64) as usize],
        }
    }
}

impl fmt::Display for Noise {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
