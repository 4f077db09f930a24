//! `compare`: how one run or profile differs from another.

use alltoallsim_results::comparison::{self, Comparison};
use alltoallsim_results::profile_comparison::{self, ProfileComparison};
use alltoallsim_results::totals;
use alltoallsim_traces::{Input, Result, Run};

/// The result of `compare`.
#[derive(Clone, Debug)]
pub enum Compared<'a> {
    /// Two runs, call by call.
    Runs {
        /// How they differ.
        comparison: Box<Comparison>,
        /// The runs themselves, for a page.
        runs: [&'a Run; 2],
    },
    /// Their totals, which is all that can be compared if either is a profile.
    Totals(Box<ProfileComparison>),
}

/// Compares `first` with `second`, which is the reference.
pub fn compare<'a>(first: &'a Input, second: &'a Input) -> Result<Compared<'a>> {
    Ok(match first.run().zip(second.run()) {
        Some((first, second)) => {
            Compared::Runs { comparison: comparison::compare(first, second)?.into(), runs: [first, second] }
        }
        None => Compared::Totals(profile_comparison::compare(&totals(first), &totals(second))?.into()),
    })
}
