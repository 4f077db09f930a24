//! One quantity over the ranks of a job.

use serde::Serialize;

use crate::Rank;

/// What can be said of a quantity over ranks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Spread {
    /// The sum.
    pub total: Option<f64>,
    /// The mean.
    pub mean: Option<f64>,
    /// The least.
    pub min: Option<f64>,
    /// The greatest.
    pub max: Option<f64>,
    /// The rank that has the least.
    pub min_rank: Option<Rank>,
    /// The rank that has the greatest.
    pub max_rank: Option<Rank>,
}

/// A quantity by rank, or as much of its spread as the tool printed, or nothing.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PerRank {
    by_rank: Vec<(Rank, f64)>,
    /// What the tool printed. It wins over what the ranks' values come to.
    pub stated: Spread,
}

impl PerRank {
    /// Adds to a rank's value.
    pub fn add(&mut self, rank: Rank, value: f64) {
        match self.by_rank.binary_search_by_key(&rank, |entry| entry.0) {
            Ok(at) => self.by_rank[at].1 += value,
            Err(at) => self.by_rank.insert(at, (rank, value)),
        }
    }

    /// Adds to the stated total.
    pub fn add_to_total(&mut self, value: f64) {
        *self.stated.total.get_or_insert(0.0) += value;
    }

    /// The ranks that have a value, ascending, with their values.
    pub fn by_rank(&self) -> &[(Rank, f64)] {
        &self.by_rank
    }

    /// A rank's value.
    pub fn of(&self, rank: Rank) -> Option<f64> {
        self.by_rank.binary_search_by_key(&rank, |entry| entry.0).ok().map(|at| self.by_rank[at].1)
    }

    /// The sum over ranks.
    pub fn total(&self) -> Option<f64> {
        self.stated.total.or_else(|| self.by_rank.iter().map(|entry| entry.1).reduce(|a, b| a + b))
    }

    /// The spread over so many ranks. Where only some have a value, the others count as zero.
    pub fn spread(&self, ranks: Option<usize>) -> Spread {
        let (stated, by_value) = (self.stated, |a: &(Rank, f64), b: &(Rank, f64)| a.1.total_cmp(&b.1));
        let ranks = ranks.max(Some(self.by_rank.len())).filter(|&ranks| ranks > 0);
        let all_have_one = ranks == Some(self.by_rank.len());
        let least = self.by_rank.iter().copied().min_by(by_value);
        let most = self.by_rank.iter().copied().rev().max_by(by_value);
        let ranks = ranks.map(|ranks| ranks as f64);
        Spread {
            total: self.total().or_else(|| Some(stated.mean? * ranks?)),
            mean: stated.mean.or_else(|| Some(self.total()? / ranks?)),
            min: stated.min.or(least.map(|least| if all_have_one { least.1 } else { 0.0 })),
            max: stated.max.or(most.map(|most| most.1)),
            min_rank: stated.min_rank.or(least.filter(|_| all_have_one).map(|least| least.0)),
            max_rank: stated.max_rank.or(most.map(|most| most.0)),
        }
    }
}

/// The least and the greatest of some values.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Extremes {
    /// The least.
    pub min: Option<f64>,
    /// The greatest.
    pub max: Option<f64>,
}

impl Extremes {
    /// Takes in the values of another, if it has any.
    pub fn merge(&mut self, other: Self) {
        if let Some((min, max)) = other.min.zip(other.max) {
            self.add(min, max);
        }
    }

    /// Takes in values from `min` to `max`.
    pub fn add(&mut self, min: f64, max: f64) {
        self.min = Some(self.min.map_or(min, |known| known.min(min)));
        self.max = Some(self.max.map_or(max, |known| known.max(max)));
    }
}
