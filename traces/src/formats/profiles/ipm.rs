//! IPM: its XML log, its banner in a job's output, and its HTML report.

pub(super) mod banner;
pub(super) mod html;
pub(super) mod xml;

use super::common::count;
use super::words::{pattern, required};
use crate::{Error, Op, Profile, Result};

/// IPM 2 keeps this many characters of a host's name.
const HOST_NAME_LENGTH: usize = 15;

/// Takes in one label and value from the top of a banner or a report.
fn summary_item(label: &str, value: &str, profile: &mut Profile) -> Result<()> {
    let number = || required(value.split_whitespace().next().unwrap_or_default().trim_end_matches('%'));
    match label {
        "mpi_tasks" => {
            let parts = pattern(r"(\d+) on (\d+) [nh]o").captures(value).ok_or_else(|| {
                Error::new("`mpi_tasks` does not read `N on M nodes`", "copy the whole report again")
            })?;
            (profile.ranks, profile.stated_hosts) = (Some(count(&parts[1])?), Some(count(&parts[2])?));
        }
        "wallclock" => profile.wall.stated.max = Some(number()?),
        "%comm" => profile.stated_mpi_percent = number().ok(),
        "code" => profile.describe("command", value),
        _ => profile.describe(label, value),
    }
    Ok(())
}

/// Says what IPM's sizes and host names leave out.
fn explain(profile: &mut Profile) {
    if profile.job.get("version").is_some_and(|version| version.starts_with('2'))
        && profile.calls.values().any(|call| call.bytes.total().is_some())
    {
        profile.note("IPM 2 rounds each size down to its top three bits, so bytes can be up to 20% low.");
    }
    if profile.calls.iter().any(|(name, call)| name.starts_with("MPI_Wait") && call.bytes.total() > Some(0.0))
    {
        profile
            .note("IPM books a message's bytes on its send, its receive and its wait, so do not add them.");
    }
    if profile.call(Op::Alltoallv).is_some_and(|call| call.bytes.total().is_some()) {
        profile.note("IPM's bytes for MPI_Alltoallv are only the block that a rank sends to itself.");
    }
    if profile.hosts.values().any(|name| name.len() == HOST_NAME_LENGTH) {
        profile.note(format!(
            "IPM 2 cuts host names to {HOST_NAME_LENGTH} characters, which can give several hosts one name."
        ));
    }
}
