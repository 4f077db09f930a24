//! A hash for choices that look random and never change.

/// A hash that is the same in every version, by the finaliser of SplitMix64.
#[inline]
pub fn scramble<const N: usize>(words: [u32; N]) -> u32 {
    let mixed = words.into_iter().fold(0u64, |state, word| {
        let x = (state ^ u64::from(word)).wrapping_add(0x9e37_79b9_7f4a_7c15);
        let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        x ^ (x >> 31)
    });
    (mixed >> 32) as u32
}
