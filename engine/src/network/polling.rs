//! When a rank notices what has arrived for it, if it looks only now and then.

use alltoallsim_models::scramble;
use alltoallsim_traces::{Rank, Span, Time};

/// Each rank looks at irregular times, as a Poisson process that is the same in every replay. A chain of steps
/// then waits for the unluckiest rank at each, which a constant delay would miss.
#[derive(Debug)]
pub(super) struct Polling {
    pub mean: Span,
    /// For each rank, its next look, and how many it has taken.
    looks: Vec<(Time, u32)>,
}

impl Polling {
    pub fn new(mean: Span, ranks: usize) -> Self {
        Self { mean, looks: vec![(Time::START, 0); if mean > Span::ZERO { ranks } else { 0 }] }
    }

    /// When `rank` notices something that arrives `at`. Its arrivals must be given in order.
    #[inline]
    pub fn notice(&mut self, rank: Rank, at: Time) -> Time {
        let Some((next, taken)) = self.looks.get_mut(rank.index()) else { return at };
        if at > *next {
            *taken = taken.wrapping_add(1);
            let uniform = (f64::from(scramble([rank.0, *taken])) + 0.5) / 2f64.powi(32);
            *next = at + self.mean.scaled(-uniform.ln());
        }
        *next
    }

    pub fn reset(&mut self) {
        self.looks.fill((Time::START, 0));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn delays_are_exponential_and_keep_the_order_of_arrivals() {
        let mut polling = Polling::new(Span(1000), 1);
        let delays: Vec<u64> = (1..=20_000)
            .map(|at| Time(at * 100_000))
            .map(|at| (polling.notice(Rank(0), at) - at).0)
            .collect();
        assert!(delays.iter().sum::<u64>().abs_diff(20_000_000) < 400_000);
        // One in e is above the mean.
        assert!(delays.iter().filter(|&&delay| delay > 1000).count().abs_diff(7358) < 200);
        polling.reset();
        assert!((0..999).map(|at| polling.notice(Rank(0), Time(at * 100))).is_sorted());
    }
}
