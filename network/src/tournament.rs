//! The earliest of a list of times, any of which may change.

use alltoallsim_base::Time;

/// A tournament tree. A change costs O(log n) with no unpredictable branch, and the answer is at hand.
/// Ties go to the lower place.
#[derive(Debug)]
pub(crate) struct Tournament {
    /// Node 1 is the root, and the second half are the leaves. Each holds a time and its place.
    nodes: Vec<(Time, u32)>,
}

impl Default for Tournament {
    fn default() -> Self {
        Self { nodes: vec![(Time::NEVER, 0); 2] }
    }
}

impl Tournament {
    /// The earliest time and its place. A place that was never set holds [`Time::NEVER`].
    #[inline]
    pub fn first(&self) -> (Time, usize) {
        (self.nodes[1].0, self.nodes[1].1 as usize)
    }

    #[inline]
    pub fn set(&mut self, place: usize, time: Time) {
        if place >= self.nodes.len() / 2 {
            self.grow(place);
        }
        let (mut at, mut winner) = (self.nodes.len() / 2 + place, (time, place as u32));
        while at > 1 {
            self.nodes[at] = winner;
            let other = self.nodes[at ^ 1];
            let other_wins = other.0.0 < winner.0.0.saturating_add(at as u64 & 1);
            (at, winner) = (at / 2, std::hint::select_unpredictable(other_wins, other, winner));
        }
        self.nodes[1] = winner;
    }

    #[cold]
    fn grow(&mut self, place: usize) {
        let mut times: Vec<Time> = self.nodes[self.nodes.len() / 2..].iter().map(|leaf| leaf.0).collect();
        times.resize(place + 1, Time::NEVER);
        self.fill(times.into_iter());
    }

    /// Replaces all the times, in O(n).
    #[inline]
    pub fn fill(&mut self, times: impl ExactSizeIterator<Item = Time>) {
        let leaves = times.len().next_power_of_two();
        self.nodes.resize(leaves, (Time::NEVER, 0));
        self.nodes.extend(times.zip(0..));
        self.nodes.resize(2 * leaves, (Time::NEVER, 0));
        for at in (1..leaves).rev() {
            let (left, right) = (self.nodes[2 * at], self.nodes[2 * at + 1]);
            self.nodes[at] = std::hint::select_unpredictable(right.0 < left.0, right, left);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn it_agrees_with_a_scan(changes in prop::collection::vec((0usize..40, 0u64..9), 1..99)) {
            let (mut tree, mut plain) = (Tournament::default(), [Time::NEVER; 40]);
            for (place, time) in changes {
                tree.set(place, Time(time));
                plain[place] = Time(time);
                prop_assert_eq!(Some(tree.first()), plain.into_iter().zip(0..).min());
            }
        }
    }
}
