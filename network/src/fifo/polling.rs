//! When a port notices what has arrived for it, if it looks only now and then.

use alltoallsim_base::{Span, Time, scramble};

use crate::Port;

/// Each port is polled at irregular times, as a Poisson process that is the same in every replay. A chain of steps
/// then waits for the unluckiest port at each, which a constant delay would miss.
#[derive(Debug)]
pub(super) struct Polling {
    pub mean: Span,
    polls: Vec<Polls>,
}

/// The polls of one port.
#[derive(Clone, Copy, Debug, Default)]
struct Polls {
    next: Time,
    count: u32,
}

impl Polling {
    pub fn new(mean: Span, ports: usize) -> Self {
        Self { mean, polls: vec![Polls::default(); if mean > Span::ZERO { ports } else { 0 }] }
    }

    /// When `port` notices something that arrives `at`. Its arrivals must be given in order.
    #[inline]
    pub fn notice(&mut self, port: Port, at: Time) -> Time {
        let Some(Polls { next, count }) = self.polls.get_mut(port.index()) else { return at };
        if at > *next {
            *count = count.wrapping_add(1);
            let uniform = (f64::from(scramble([port.0, *count])) + 0.5) / 2f64.powi(32);
            *next = at + self.mean.scaled(-uniform.ln());
        }
        *next
    }

    pub fn reset(&mut self) {
        self.polls.fill(Polls::default());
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
            .map(|at| (polling.notice(Port(0), at) - at).0)
            .collect();
        assert!(delays.iter().sum::<u64>().abs_diff(20_000_000) < 400_000);
        // One in e is above the mean.
        assert!(delays.iter().filter(|&&delay| delay > 1000).count().abs_diff(7358) < 200);
        polling.reset();
        assert!((0..999).map(|at| polling.notice(Port(0), Time(at * 100))).is_sorted());
    }
}
