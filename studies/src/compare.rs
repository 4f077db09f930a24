//! `compare`: how one run or profile differs from another.

use alltoallsim_results::comparison::{self, Comparison};
use alltoallsim_results::profile_comparison::{self, ProfileComparison};
use alltoallsim_results::totals::totals;
use alltoallsim_traces::formats::Input;
use alltoallsim_traces::{Result, Run};

/// Compares two runs call by call. `second` is the reference.
pub fn runs(first: &Run, second: &Run) -> Result<Comparison> {
    comparison::compare(first, second)
}

/// Compares the totals of two inputs, which is all that can be compared if either is a profile.
pub fn profiles(first: &Input, second: &Input) -> Result<ProfileComparison> {
    profile_comparison::compare(&totals(first), &totals(second))
}
