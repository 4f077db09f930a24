//! What collective_profiler's files say of themselves: their version, their collective and their call.

use crate::text::{after, excerpt};
use crate::{Error, Op, Rank, Result, number};

/// The newest `FORMAT_VERSION`, and the oldest with the same timing and location files.
const VERSIONS: std::ops::RangeInclusive<u64> = 7..=9;

/// A call as the profiler names it: the world rank of its lead, and the lead's own number for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Key {
    pub lead: Rank,
    pub number: u64,
}

/// Checks a `FORMAT_VERSION` line, and says whether `line` is one.
pub(super) fn is_version(line: &str) -> Result<bool> {
    let Some(version) = after(line, "FORMAT_VERSION:") else { return Ok(false) };
    if VERSIONS.contains(&number::whole(version)?) {
        return Ok(true);
    }
    Err(Error::new(
        format!("collective_profiler's format version {version} is not read"),
        format!("capture with a profiler that writes version {} to {}", VERSIONS.start(), VERSIONS.end()),
    ))
}

/// The kind of call that a collective's name stands for.
pub(super) fn collective(name: &str) -> Result<Op> {
    name.parse().ok().filter(|op: &Op| op.is_exchange()).ok_or_else(|| {
        let cause = format!("it holds {} calls, which cannot be replayed", excerpt(name).to_lowercase());
        Error::new(cause, "give a capture of alltoallv or alltoall")
    })
}
