//! TAU: its `profile.*` files, and the text that `pprof` prints of them.

pub(super) mod files;
pub(super) mod pprof;

use itertools::Itertools;

use super::common::rank;
use crate::formats::source::ReadOptions;
use crate::profile::{Channel, PerRank, Volume};
use crate::text::after;
use crate::{Profile, Rank, Result, Setting, number, phrase};

/// The fact of the job that says which unit of time the user gave.
pub(super) const TIME_UNIT: &str = "one count";
const TOP_TIMER: &str = ".TAU application";
/// The barrier that TAU runs before each collective, since 2022.
const SYNC_TIMER: &str = "MPI Collective Sync";
const MICROSECOND: f64 = 1e-6;

/// Whose numbers a block holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Owner {
    Thread { rank: Rank, is_main: bool },
    Total,
    Mean,
}

impl Owner {
    fn add(self, quantity: &mut PerRank, value: f64) {
        match self {
            Self::Thread { rank, .. } => quantity.add(rank, value),
            Self::Total => quantity.add_to_total(value),
            Self::Mean => *quantity.stated.mean.get_or_insert(0.0) += value,
        }
    }
}

/// A row of timers, in counts of the metric.
struct TimerRow {
    name: String,
    calls: f64,
    exclusive: f64,
    inclusive: f64,
}

/// A row of user events.
struct EventRow {
    name: String,
    samples: f64,
    max: f64,
    min: f64,
    mean: f64,
}

fn tidy(name: &str) -> String {
    name.split_whitespace().join(" ")
}

/// The seconds in a count. Where nothing gives that, counts stay as they are.
fn tick(is_time: bool, options: &ReadOptions, profile: &mut Profile) -> f64 {
    if is_time {
        return MICROSECOND;
    }
    if let Some(unit) = options.time_unit {
        profile.describe(TIME_UNIT, &options.wording.word(phrase!("{unit}, as {} says", Setting::TimeUnit)));
        return unit.seconds();
    }
    profile.untimed = true;
    profile.warn(options.wording.word(phrase!(
        "Its figures are counts of a metric that may not be time. If it is, give the length of one count, as in {}.",
        Setting::TimeUnit.set_to("us")
    )));
    1.0
}

/// The inclusive count of the timer that holds all the others.
fn top(rows: &[TimerRow]) -> Option<f64> {
    let named = rows.iter().find(|row| row.name == TOP_TIMER).map(|row| row.inclusive);
    named.or_else(|| {
        rows.iter().filter(|row| !row.name.starts_with('[')).map(|row| row.inclusive).reduce(f64::max)
    })
}

/// `MPI_Bcast` for `MPI_Bcast() C`, if the timer is MPI's.
fn mpi_call(name: &str) -> Option<&str> {
    (name.starts_with("MPI_") || name.starts_with(SYNC_TIMER))
        .then(|| name.split(['(', '[']).next().unwrap_or(name).trim())
}

fn add_timers(owner: Owner, rows: &[TimerRow], tick: f64, profile: &mut Profile) {
    let mut in_mpi = 0.0;
    for row in rows {
        // Paths, sites and rows for one value of a parameter repeat the time of the flat rows.
        let site = after(&row.name, "[CALLSITE]").and_then(|site| site.split_once("[@]"));
        let timers = if row.name.contains(" => ") || row.name.contains("[ <") {
            [Some(profile.paths.entry(row.name.clone()).or_default()), None]
        } else if let Some((call, place)) = site {
            let key = (mpi_call(call).unwrap_or(call.trim()).to_owned(), place.trim().to_owned());
            [Some(profile.sites.entry(key).or_default()), None]
        } else {
            let call = mpi_call(&row.name).map(|call| profile.calls.entry(call.to_owned()).or_default());
            in_mpi += if call.is_some() { row.exclusive } else { 0.0 };
            [Some(profile.functions.entry(row.name.clone()).or_default()), call]
        };
        for timer in timers.into_iter().flatten() {
            owner.add(&mut timer.calls, row.calls);
            owner.add(&mut timer.time, row.exclusive * tick);
            owner.add(&mut timer.inclusive, row.inclusive * tick);
        }
        if row.name.contains("[THROTTLED]") && row.name.starts_with("MPI_") {
            profile.warn(
                "TAU stopped counting some MPI calls ([THROTTLED]), so their counts and times are too low.",
            );
        }
    }
    if matches!(owner, Owner::Thread { is_main: false, .. }) {
        profile.note("Functions and calls are summed over a rank's threads. Its wall and MPI times are those of thread 0.");
    } else if let Some(wall) = top(rows) {
        owner.add(&mut profile.wall, wall * tick);
        owner.add(&mut profile.mpi, in_mpi * tick);
    }
}

fn add_event(owner: Owner, row: &EventRow, profile: &mut Profile) -> Result<()> {
    // These repeat other events, for a call path or a new extreme.
    if row.name.contains(" : ") || row.name.starts_with("[GROUP=") || row.samples <= 0.0 {
        return Ok(());
    }
    let peer = after(&row.name, "Message size sent to node ").and_then(number::digits);
    if let (Some(peer), Owner::Thread { rank: own, .. }) = (peer, owner) {
        let volume = Volume { bytes: row.samples * row.mean, messages: row.samples };
        profile.send(Channel::PointToPoint, [own, rank(peer)?], volume);
        return Ok(());
    }
    let event = profile.events.entry(row.name.clone()).or_default();
    owner.add(&mut event.samples, row.samples);
    owner.add(&mut event.sum, row.samples * row.mean);
    event.one.add(row.min, row.max);
    Ok(())
}

fn explain(profile: &mut Profile) {
    if profile.calls.is_empty() {
        profile.mpi = PerRank::default();
        profile.note("It has no MPI timers: the program made no MPI calls, or TAU did not wrap them.");
        return;
    }
    profile
        .note("TAU's wall and MPI times include MPI_Init, and MPI_Finalize with its wait for the last rank.");
    if profile.calls.contains_key(SYNC_TIMER) {
        profile.note(format!("`{SYNC_TIMER}` is the wait before collectives, and counts as MPI time."));
    }
    if profile.events.contains_key("Message size for all-to-all")
        && profile.call(crate::Op::Alltoallv).is_some()
    {
        profile.note("TAU's all-to-all size pools MPI_Alltoall's block for one peer with MPI_Alltoallv's bytes sent plus received.");
    }
}
