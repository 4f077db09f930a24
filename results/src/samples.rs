//! The values of one quantity over ranks and calls, and distances between two such sets.

use alltoallsim_traces::terms::{self, Term};
use alltoallsim_traces::{Call, Rank, Run, Span};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::Serialize;

/// A quantity that each member of each all-to-all has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantity {
    /// See [`terms::EXECUTION`].
    Execution,
    /// See [`terms::LATENESS`].
    Lateness,
    /// See [`terms::WAIT`].
    Wait,
}

impl Quantity {
    /// All of them.
    pub const ALL: [Self; 3] = [Self::Execution, Self::Lateness, Self::Wait];

    /// Its name and definition.
    pub fn term(self) -> Term {
        match self {
            Self::Execution => terms::EXECUTION,
            Self::Lateness => terms::LATENESS,
            Self::Wait => terms::WAIT,
        }
    }

    /// Its key in JSON.
    pub fn key(self) -> &'static str {
        ["execution_s", "lateness_s", "wait_s"][self as usize]
    }

    /// Whether it is among the `inputs` of a prediction, which its run keeps by name.
    pub fn is_among(self, inputs: &[String]) -> bool {
        inputs.iter().any(|input| input == self.term().name)
    }

    /// Its value for each member of a call that has one.
    pub fn in_call<'a>(self, run: &'a Run, call: &Call) -> impl Iterator<Item = (Rank, Span)> + use<'a> {
        let arrivals = if self == Self::Execution { None } else { run.times.arrivals(call) };
        call.rows().zip(run.members(call)).filter_map(move |(row, &rank)| {
            let value = match self {
                Self::Execution => run.times.execution.get(row)?,
                Self::Lateness => run.times.entered(row)? - arrivals?.0,
                Self::Wait => arrivals?.1 - run.times.entered(row)?,
            };
            Some((rank, value))
        })
    }

    /// Its value for each member of each all-to-all that has one.
    pub fn in_run(self, run: &Run) -> impl Iterator<Item = (Rank, Span)> {
        run.exchanges().flat_map(move |call| self.in_call(run, call))
    }

    /// Its mean over a run, in seconds.
    pub fn mean(self, run: &Run) -> Option<f64> {
        self.mean_over(run, run.exchanges())
    }

    /// Its mean over a call, in seconds.
    pub fn call_mean(self, run: &Run, call: &Call) -> Option<f64> {
        self.mean_over(run, [call])
    }

    /// Its mean over the members of some calls, in seconds.
    pub(crate) fn mean_over<'a>(self, run: &Run, calls: impl IntoIterator<Item = &'a Call>) -> Option<f64> {
        let values = calls.into_iter().flat_map(|call| self.in_call(run, call));
        values.map(|(_, value)| value.seconds()).collect::<Mean>().get()
    }

    /// Its mean for each world rank.
    pub fn by_rank(self, run: &Run) -> Vec<Mean> {
        let mut means = vec![Mean::default(); run.ranks()];
        self.in_run(run).for_each(|(rank, value)| means[rank.index()].add(value.seconds()));
        means
    }
}

/// A running mean.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Mean {
    sum: f64,
    count: u64,
}

impl Mean {
    /// Takes in a value.
    pub fn add(&mut self, value: f64) {
        self.merge(Self { sum: value, count: 1 });
    }

    /// Takes in all the values of another.
    pub fn merge(&mut self, other: Self) {
        (self.sum, self.count) = (self.sum + other.sum, self.count + other.count);
    }

    /// The sum of the values.
    pub fn sum(self) -> f64 {
        self.sum
    }

    /// The mean, if there are values.
    pub fn get(self) -> Option<f64> {
        (self.count > 0).then(|| self.sum / self.count as f64)
    }
}

impl FromIterator<f64> for Mean {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut mean = Self::default();
        values.into_iter().for_each(|value| mean.add(value));
        mean
    }
}

/// The usual statistics of a quantity, in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Distribution {
    /// The mean.
    pub mean: f64,
    /// The least.
    pub min: f64,
    /// The median.
    pub p50: f64,
    /// The 90th percentile.
    pub p90: f64,
    /// The 99th percentile.
    pub p99: f64,
    /// The greatest.
    pub max: f64,
}

/// At least one value, in ascending order.
#[derive(Clone, Debug, PartialEq)]
pub struct Samples(Vec<f64>);

impl Samples {
    /// The values, if there are any.
    pub fn new(values: impl IntoIterator<Item = f64>) -> Option<Self> {
        let mut values: Vec<f64> = values.into_iter().collect();
        values.sort_unstable_by(f64::total_cmp);
        (!values.is_empty()).then_some(Self(values))
    }

    /// A quantity over a run, in seconds.
    pub fn of(quantity: Quantity, run: &Run) -> Option<Self> {
        Self::new(quantity.in_run(run).map(|(_, value)| value.seconds()))
    }

    /// The values.
    pub fn values(&self) -> &[f64] {
        &self.0
    }

    /// The mean.
    pub fn mean(&self) -> f64 {
        self.0.iter().sum::<f64>() / self.0.len() as f64
    }

    /// The quantile, interpolated between ranks as NumPy, pandas and R do by default. `statrs` has another rule.
    pub fn quantile(&self, share: f64) -> f64 {
        let place = share * (self.0.len() - 1) as f64;
        let (below, above) = (self.0[place.floor() as usize], self.0[place.ceil() as usize]);
        below + (above - below) * place.fract()
    }

    /// The median.
    pub fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    /// The usual statistics.
    pub fn distribution(&self) -> Distribution {
        let [min, p50, p90, p99, max] = [0.0, 0.5, 0.9, 0.99, 1.0].map(|share| self.quantile(share));
        Distribution { mean: self.mean(), min, p50, p90, p99, max }
    }

    /// Counts in equal bins from `low` to `high`. The end bins take what lies beyond them.
    pub fn histogram(&self, low: f64, high: f64, bins: usize) -> Vec<usize> {
        let mut counts = vec![0; bins];
        for value in &self.0 {
            counts[(((value - low) / (high - low) * bins as f64) as usize).min(bins - 1)] += 1;
        }
        counts
    }

    /// The Wasserstein-1 distance, which is the area between the two cumulative distributions, and the
    /// Kolmogorov-Smirnov distance, which is the greatest height between them.
    pub fn distances(&self, other: &Self) -> (f64, f64) {
        let (mut below, mut last) = ([0usize; 2], f64::NAN);
        let (mut area, mut height) = (0.0, 0.0f64);
        let [own, others] = [self, other].map(|side| side.0.iter());
        for (value, side) in itertools::merge(own.map(|&value| (value, 0)), others.map(|&value| (value, 1))) {
            if value > last {
                let apart =
                    (below[0] as f64 / self.0.len() as f64 - below[1] as f64 / other.0.len() as f64).abs();
                (area, height) = (area + apart * (value - last), height.max(apart));
            }
            (below[side], last) = (below[side] + 1, value);
        }
        (area, height)
    }
}

/// The items that share each key, in the order in which the keys first come.
pub fn grouped<K: Eq + std::hash::Hash, T>(items: impl Iterator<Item = (K, T)>) -> Vec<(K, Vec<T>)> {
    let mut groups = FxHashMap::default();
    for (at, (key, item)) in items.enumerate() {
        groups.entry(key).or_insert((at, Vec::new())).1.push(item);
    }
    let in_order = groups.into_iter().sorted_by_key(|(_, (first, _))| *first);
    in_order.map(|(key, (_, items))| (key, items)).collect()
}

/// `value / reference - 1`, which is absent where the reference is zero and the value is not.
pub fn relative(value: f64, reference: f64) -> Option<f64> {
    if value == reference {
        Some(0.0)
    } else {
        Some(value / reference - 1.0).filter(|change| change.is_finite())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn statistics_equal_those_worked_by_hand() {
        let samples = Samples::new([7.0, 1.0, 3.0, 1.0, 13.0]).unwrap();
        // The 90th percentile stands at place 3.6 of 1, 1, 3, 7, 13.
        assert_eq!((samples.mean(), samples.median()), (5.0, 3.0));
        assert!((samples.quantile(0.9) - 10.6).abs() < 1e-12);
        assert_eq!(samples.histogram(1.0, 9.0, 4), [2, 1, 0, 2]);
    }

    #[test]
    fn distances_equal_those_in_scipys_manual() {
        let [a, b] = [[0.0, 1.0, 3.0], [5.0, 6.0, 8.0]].map(|values| Samples::new(values).unwrap());
        let (area, height) = a.distances(&b);
        assert!((area - 5.0).abs() < 1e-12 && height == 1.0);
        // Ties: the two differ only between 0 and 1, where one has reached 3/4 and the other 1/2.
        let (a, b) = (Samples::new([0.0, 0.0, 0.0, 1.0]).unwrap(), Samples::new([0.0, 1.0]).unwrap());
        assert_eq!(a.distances(&b), (0.25, 0.25));
    }
}
