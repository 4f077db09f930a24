//! Arrival patterns.

use std::fmt;
use std::str::FromStr;

use alltoallsim_traces::{Error, Rank, Result, suggestion};
use serde_with::DeserializeFromStr;

use super::draw;

const PURPOSE: usize = 1;

/// Which ranks are late, and by what share of the skew.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, DeserializeFromStr)]
pub enum Arrival {
    /// Each by its own draw, up to the skew.
    #[default]
    Uniform,
    /// Each by its own draw, with the skew as the mean.
    Exponential,
    /// One rank, the same in every call, by the skew.
    Straggler,
    /// In proportion to its rank, the last by the skew.
    Ramp,
}

impl Arrival {
    /// Their names.
    pub const NAMES: [&str; 4] = ["uniform", "exponential", "straggler", "ramp"];
    const ALL: [Self; 4] = [Self::Uniform, Self::Exponential, Self::Straggler, Self::Ramp];

    pub(super) fn share(self, rank: Rank, ranks: usize, round: usize, seed: u64) -> f64 {
        let own = draw(seed, [PURPOSE, rank.index(), round, 0]);
        match self {
            Self::Uniform => own,
            Self::Exponential => -(1.0 - own).ln(),
            Self::Straggler => {
                f64::from(rank.index() == (draw(seed, [PURPOSE, 0, 0, 1]) * ranks as f64) as usize)
            }
            Self::Ramp => f64::from(rank.0) / (ranks - 1).max(1) as f64,
        }
    }
}

impl FromStr for Arrival {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let unknown =
            || Error::new(format!("there is no arrival pattern `{text}`"), suggestion(text, Self::NAMES));
        Self::NAMES
            .iter()
            .position(|name| name.eq_ignore_ascii_case(text))
            .map(|at| Self::ALL[at])
            .ok_or_else(unknown)
    }
}

impl fmt::Display for Arrival {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::NAMES[*self as usize])
    }
}
