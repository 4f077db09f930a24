//! A call of a collective, and its communicator.

use std::ops::Range;

use crate::{CallId, CommId, MatrixId, Op, Rank};

/// A communicator.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Comm {
    /// Its label. Two communicators may share one.
    pub label: String,
    /// The world rank of each member, in communicator order.
    pub members: Vec<Rank>,
}

/// One call of a collective, by all the members of a communicator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    /// Its number.
    pub id: CallId,
    /// Its kind.
    pub op: Op,
    /// Its communicator.
    pub comm: CommId,
    /// Its blocks, if its kind has any.
    pub matrix: Option<MatrixId>,
    pub(super) first_row: u32,
    pub(super) size: u32,
}

impl Call {
    /// The number of members.
    #[inline]
    pub fn size(&self) -> usize {
        self.size as usize
    }

    /// Where its members' times stand in the run's columns, in communicator order.
    #[inline]
    pub fn rows(&self) -> Range<usize> {
        self.first_row as usize..(self.first_row + self.size) as usize
    }
}
