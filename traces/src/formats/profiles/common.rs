//! The checks and the warnings that the readers of all profiles share.

use crate::text::counted;
use crate::{Profile, Rank, Result, limits, number};

/// Works out what follows from the numbers, and warns of what contradicts them.
pub(crate) fn finish(profile: &mut Profile) {
    if profile.compute.by_rank().is_empty() {
        for &(rank, wall) in profile.wall.by_rank() {
            profile.mpi.of(rank).into_iter().for_each(|mpi| profile.compute.add(rank, (wall - mpi).max(0.0)));
        }
    }
    let (wall, mpi) = (profile.spread(&profile.wall), profile.spread(&profile.mpi));
    if profile.compute.by_rank().is_empty() {
        let of_means = wall.mean.zip(mpi.mean).map(|(wall, mpi)| (wall - mpi).max(0.0));
        profile.compute.stated.mean = of_means.or(profile.compute.stated.mean);
    }
    // Tools round, and start their clocks at slightly different moments.
    const SLACK: f64 = 1.02;
    let overruns = |&(rank, mpi): &(Rank, f64)| profile.wall.of(rank).is_some_and(|wall| mpi > SLACK * wall);
    if profile.mpi.by_rank().iter().any(overruns) || profile.mpi_percent() > Some(100.0 * SLACK) {
        profile.warn("Its figures contradict each other: some rank has more MPI time than wall time.");
    }
    let last =
        profile.wall.by_rank().last().map(|entry| entry.0).max(profile.hosts.keys().next_back().copied());
    profile.ranks = profile.ranks.max(last.map(|last| last.index() + 1));
    let (ranks, held) = (profile.ranks.unwrap_or(0), profile.ranks_held().unwrap_or(0));
    if held < ranks {
        profile.warn(format!(
            "It holds the times of {held} of the job's {ranks} ranks. Sums and shares cover those alone."
        ));
    }
    let (named, placed) = (profile.host_names(), profile.hosts.len());
    if let Some(stated) = profile.stated_hosts.filter(|&stated| placed > 0 && stated != named.len()) {
        profile.warn(format!("It states {}, but names {}.", counted(stated, "host"), named.len()));
    }
    if placed > 0 && placed < held {
        profile.warn(format!(
            "It names the host of only {placed} of its {held} ranks, so there may be more hosts."
        ));
    }
}

/// The rank with this number, if that is within the limit.
pub(crate) fn rank(number: u64) -> Result<Rank> {
    Ok(Rank::at(limits::RANKS.check(number.saturating_add(1))? - 1))
}

/// A number of ranks or hosts, if it is within the limit.
pub(super) fn count(text: &str) -> Result<usize> {
    limits::RANKS.check(number::whole(text.trim())?)
}

pub(super) const CUT_OFF: &str = "The file is cut off. Only what comes before the cut is shown.";
