//! Identifiers.

use std::sync::Arc;

/// Defines a 32-bit index into one kind of table.
#[macro_export]
macro_rules! index_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            /// The id of the entry at `index`. The stated limits keep every table within 32 bits.
            #[inline]
            pub fn at(index: usize) -> Self {
                Self(index as u32)
            }

            /// The position in its table.
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

index_type!(
    /// A rank of `MPI_COMM_WORLD`. A rank within a communicator is a plain index, called a member.
    Rank
);
index_type!(
    /// A communicator of a run.
    CommId
);
index_type!(
    /// A matrix in a run's [`MatrixStore`](crate::MatrixStore).
    MatrixId
);

impl serde::Serialize for Rank {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

/// The number of a call, unique in its run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
pub struct CallId(pub u64);

impl std::fmt::Display for CallId {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

/// A host's name, cheap to copy for each of its ranks.
pub type HostName = Arc<str>;
