//! The kinds of call.

use crate::Error;
use crate::text::{after, excerpt};

/// The kind of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Op {
    /// `MPI_Alltoallv`.
    Alltoallv,
    /// `MPI_Alltoall`.
    Alltoall,
    /// `MPI_Allreduce`, or another collective that no member leaves before all have entered.
    Allreduce,
    /// `MPI_Barrier`.
    Barrier,
    /// A blocking send and its receive.
    Send,
}

impl Op {
    const ALL: [Self; 5] = [Self::Alltoallv, Self::Alltoall, Self::Allreduce, Self::Barrier, Self::Send];

    /// Its name in `calls.csv`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Alltoallv => "alltoallv",
            Self::Alltoall => "alltoall",
            Self::Allreduce => "allreduce",
            Self::Barrier => "barrier",
            Self::Send => "send",
        }
    }

    /// Whether it is an all-to-all, the kind of call that statistics cover.
    pub fn is_exchange(self) -> bool {
        matches!(self, Self::Alltoallv | Self::Alltoall)
    }

    /// Whether it has a matrix.
    pub fn has_messages(self) -> bool {
        self.is_exchange() || self == Self::Send
    }
}

impl std::str::FromStr for Op {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let name = after(text, "MPI_").unwrap_or(text);
        Self::ALL.into_iter().find(|op| op.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            let known = Self::ALL.map(Self::name).join(", ");
            Error::new(
                format!("`{}` is not a call that can be replayed", excerpt(text)),
                format!("use one of {known}"),
            )
        })
    }
}
