//! Schedules: what each member of a call sends, receives and copies, and when it waits.

mod bruck;
mod linear;
mod pairwise;
mod scattered;

use std::fmt;

use alltoallsim_traces::{Bytes, Matrix};

pub use bruck::Bruck;
pub use linear::{Linear, RotatedLinear};
pub use pairwise::{Pairwise, XorPairwise};
pub use scattered::Scattered;

/// One thing that a member posts. Peers are members. A send meets the receive with the same ends and tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// A send.
    Send {
        /// The receiver.
        to: usize,
        /// Its size.
        bytes: Bytes,
        /// What tells it from other messages of the call between the same two.
        tag: u8,
    },
    /// A receive.
    Receive {
        /// The sender.
        from: usize,
        /// The tag of its send.
        tag: u8,
    },
    /// A copy within the member's own memory.
    Copy(Bytes),
}

/// How many messages a call has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Load {
    /// In all.
    pub messages: u64,
    /// On their way at once, at most.
    pub at_once: u64,
}

/// A program for each member of a call, in phases. A member posts a phase's steps in order, then waits for all.
pub trait Schedule: fmt::Debug + Send + Sync {
    /// Appends the steps of one phase, and gives the number of the next. The first is 0.
    fn phase(&self, matrix: &Matrix, member: usize, phase: usize, steps: &mut Vec<Step>) -> Option<usize>;

    /// Bounds for a call with so many members and non-empty blocks.
    fn load(&self, members: u64, blocks: u64) -> Load;

    /// The blocks, as origin and destination, that a member's send of this phase carries.
    fn carried(&self, _matrix: &Matrix, member: usize, _phase: usize, to: usize) -> Vec<(usize, usize)> {
        vec![(member, to)]
    }
}

/// What a schedule does with an empty block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Empties {
    /// It sends an empty message, so nobody leaves before everybody has arrived.
    Sent,
    /// It sends nothing.
    Skipped,
}

impl Empties {
    fn messages(self, members: u64, blocks: u64) -> u64 {
        if self == Self::Sent { members * members } else { blocks }
    }
}

#[inline]
fn send(matrix: &Matrix, from: usize, to: usize) -> Step {
    Step::Send { to, bytes: matrix.get(from, to), tag: 0 }
}

#[inline]
fn receive(from: usize) -> Step {
    Step::Receive { from, tag: 0 }
}

fn own_copy(matrix: &Matrix, member: usize) -> Step {
    Step::Copy(matrix.get(member, member))
}

/// The members `offset` after and before `member`, round the ring.
#[inline]
fn ring(size: usize, member: usize, offset: usize) -> (usize, usize) {
    let wrap = |at: usize| if at >= size { at - size } else { at };
    (wrap(member + offset), wrap(member + size - offset))
}

/// The least offset from `least` on at which one of `peers` stands after `member`, round the ring.
fn next_after(size: usize, member: usize, least: usize, peers: &[u32]) -> Option<usize> {
    let start = ring(size, member, least).0;
    let peer = peers.get(peers.partition_point(|&peer| (peer as usize) < start)).or(peers.first())?;
    Some(least + (*peer as usize + size - start) % size).filter(|&offset| offset < size)
}

/// The least offset from `least` on at which one of `peers` stands before `member`, round the ring.
fn next_before(size: usize, member: usize, least: usize, peers: &[u32]) -> Option<usize> {
    let start = ring(size, member, least).1;
    let peer = peers[..peers.partition_point(|&peer| peer as usize <= start)].last().or(peers.last())?;
    Some(least + (start + size - *peer as usize) % size).filter(|&offset| offset < size)
}
