//! What the user says of a profile's job, where the profile does not.

use std::fmt;
use std::num::{NonZeroU64, NonZeroUsize};

use alltoallsim_traces::{Bytes, Error, Result, suggestion};

/// What the user says of a profile's job, where the profile does not.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Assumed {
    /// The number of ranks.
    pub ranks: Option<NonZeroUsize>,
    /// The members of each all-to-all.
    pub comm_size: Option<NonZeroUsize>,
    /// How far apart their world ranks are.
    pub comm_stride: Option<NonZeroUsize>,
    /// The mean bytes from a rank to one peer in one call.
    pub block_size: Option<Bytes>,
    /// How many all-to-alls each rank makes.
    pub exchanges: Option<NonZeroU64>,
    /// Who sends to whom.
    pub pattern: Option<Pattern>,
}

impl Assumed {
    /// These, with what they leave open taken from `other`.
    #[must_use]
    pub fn or(self, other: Self) -> Self {
        Self {
            ranks: self.ranks.or(other.ranks),
            comm_size: self.comm_size.or(other.comm_size),
            comm_stride: self.comm_stride.or(other.comm_stride),
            block_size: self.block_size.or(other.block_size),
            exchanges: self.exchanges.or(other.exchanges),
            pattern: self.pattern.or(other.pattern),
        }
    }
}

/// How a rank's bytes are spread over the members of its communicator.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(try_from = "String")]
pub enum Pattern {
    /// Over all of them, itself included.
    #[default]
    Uniform,
    /// Over so many of the nearest, on a ring.
    Neighbours(NonZeroUsize),
    /// Over so many others, drawn once.
    Sparse(NonZeroUsize),
    /// As the profile's own collective traffic is.
    Measured,
}

impl std::str::FromStr for Pattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lower = text.trim().to_lowercase();
        let (name, peers) = lower.split_once(':').unwrap_or((&lower, ""));
        match (name, peers.trim().parse()) {
            ("uniform", _) if peers.is_empty() => Ok(Self::Uniform),
            ("measured", _) if peers.is_empty() => Ok(Self::Measured),
            ("neighbours" | "neighbors", Ok(peers)) => Ok(Self::Neighbours(peers)),
            ("sparse", Ok(peers)) => Ok(Self::Sparse(peers)),
            _ => Err(Error::new(
                format!("`{text}` is not a pattern"),
                suggestion(text, ["uniform", "neighbours:2", "sparse:4", "measured"]),
            )),
        }
    }
}

impl TryFrom<String> for Pattern {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Uniform => write!(f, "uniform, over all members"),
            Self::Neighbours(peers) => write!(f, "over each rank's {peers} nearest members"),
            Self::Sparse(peers) => write!(f, "over {peers} random members for each rank"),
            Self::Measured => write!(f, "as in the profile's collective traffic"),
        }
    }
}
