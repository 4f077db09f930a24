//! Keyed random numbers.

/// A number in [0, 1) that depends on the seed and the keys alone.
pub(super) fn draw(seed: u64, [purpose, a, b, c]: [usize; 4]) -> f64 {
    let words = [(seed >> 32) as usize, seed as usize, purpose, a, b, c].map(|word| word as u32);
    f64::from(alltoallsim_base::scramble(words)) / (f64::from(u32::MAX) + 1.0)
}
