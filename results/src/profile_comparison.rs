//! How one profile differs from another, which is the reference.

use std::collections::BTreeMap;

use alltoallsim_traces::profile::{PerRank, Timers};
use alltoallsim_traces::{Error, Profile, Result};
use itertools::{Itertools, izip};
use serde::Serialize;

use crate::caveats::{Caveat, StatisticsCaveat};
use crate::overview::ProfileOverview;
use crate::pop;
use crate::samples::{Mean, relative};
use crate::table::{Cell, Table, by_name, cells, listed};
use crate::totals::check_timed;

/// The result of `compare` on profiles.
#[derive(Clone, Debug, Serialize)]
pub struct ProfileComparison {
    /// The profile that is compared.
    pub first: ProfileOverview,
    /// The reference.
    pub second: ProfileOverview,
    /// The relative difference of the wall time.
    pub wall_error: Option<f64>,
    /// The two side by side. Times and calls are those of a mean rank.
    #[serde(serialize_with = "by_name")]
    pub tables: Vec<Table>,
    /// What is missing from either.
    pub warnings: Vec<String>,
    /// What makes them hard to compare.
    pub notes: Vec<Caveat>,
}

/// Two values, their difference, and that in percent of the second.
fn side_by_side([first, second]: [Option<f64>; 2]) -> Vec<Cell> {
    let both = first.zip(second);
    cells![
        first,
        second,
        both.map(|(a, b)| a - b),
        both.and_then(|(a, b)| relative(a, b)).map(|change| 100.0 * change)
    ]
}

const TIMES: &str = "first_s second_s difference_s change_percent";
const VALUES: &str = "first second difference change_percent";

fn mean(profile: &Profile, quantity: &PerRank) -> Option<f64> {
    profile.spread(quantity).mean
}

/// The timers of one kind, if both have any. One that a whole list lacks took no time.
fn timers(profiles: [&Profile; 2], kind: &str, of: fn(&Profile) -> &Timers) -> Table {
    let names = profiles.iter().flat_map(|profile| of(profile).keys()).unique();
    let rows = names.filter(|_| profiles.iter().all(|profile| !of(profile).is_empty())).map(|name| {
        let absent = |profile: &Profile| (kind == "call" && profile.lists_all_calls).then_some(0.0);
        let time = |profile: &Profile| match of(profile).get(name) {
            Some(timer) => mean(profile, &timer.time).or(timer.time.stated.max),
            None => absent(profile),
        };
        let calls = profiles.map(|profile| {
            of(profile).get(name).map_or(absent(profile), |timer| mean(profile, &timer.calls))
        });
        [side_by_side(profiles.map(time)), cells![calls[0], calls[1], &**name]].concat()
    });
    Table::new(&format!("{TIMES} first_calls second_calls {kind}"), rows).sorted_by("difference_s")
}

fn times(profiles: [&Profile; 2]) -> Table {
    type Time = fn(&Profile) -> Option<f64>;
    let times: [(&str, Time); 4] = [
        ("wall", Profile::wall_s),
        ("compute, mean", |it| mean(it, &it.compute)),
        ("compute, longest", |it| it.spread(&it.compute).max),
        ("MPI, mean", |it| mean(it, &it.mpi)),
    ];
    let rows = times.map(|(name, of)| [cells![name], side_by_side(profiles.map(of))].concat());
    Table::new(&format!("time {TIMES}"), rows)
}

fn efficiencies_and_counters(profiles: [&Profile; 2]) -> Table {
    let efficiencies =
        profiles.map(|profile| pop::of_profile(profile).0.into_iter().next().unwrap_or_default());
    let [first, second] = efficiencies.each_ref().map(|it| pop::factors(it).map(listed));
    let factors =
        izip!(pop::FACTORS.split(' '), first, second).map(|(name, a, b)| (name.replace('_', " "), [a, b]));
    let counters = profiles[0]
        .counters
        .keys()
        .map(|name| (name.clone(), profiles.map(|it| mean(it, it.counters.get(name)?))));
    let mpi = ("MPI percent".to_owned(), profiles.map(Profile::mpi_percent));
    let rows =
        std::iter::once(mpi).chain(factors).chain(counters).filter(|row| row.1.iter().all(Option::is_some));
    Table::new(
        &format!("figure {VALUES}"),
        rows.map(|(name, values)| [cells![name], side_by_side(values)].concat()),
    )
}

fn hosts(profiles: [&Profile; 2]) -> Table {
    let [first, second] = profiles.map(|profile| {
        let mut hosts = BTreeMap::<&str, Mean>::new();
        let placed = profile
            .compute
            .by_rank()
            .iter()
            .filter_map(|(rank, time)| Some((profile.hosts.get(rank)?, *time)));
        placed.for_each(|(host, time)| hosts.entry(host).or_default().add(time));
        hosts
    });
    let rows = first.iter().filter_map(|(&host, own)| {
        Some([cells![host], side_by_side([own.get(), second.get(host)?.get()])].concat())
    });
    Table::new(&format!("host {TIMES}"), rows).sorted_by("difference_s")
}

fn ranks(profiles: [&Profile; 2]) -> Table {
    let own = profiles[0].compute.by_rank().iter().filter(|_| profiles[0].ranks == profiles[1].ranks);
    let rows = own.filter_map(|&(rank, time)| {
        Some([cells![rank], side_by_side([Some(time), Some(profiles[1].compute.of(rank)?)])].concat())
    });
    Table::new(&format!("rank {TIMES}"), rows).sorted_by("difference_s")
}

/// Compares `first` with `second`.
pub fn compare(first: &Profile, second: &Profile) -> Result<ProfileComparison> {
    let profiles = [first, second];
    profiles.into_iter().try_for_each(check_timed)?;
    let tables = [
        ("times", "Times", times(profiles)),
        ("figures", "Efficiencies and counters", efficiencies_and_counters(profiles)),
        ("mpi_calls", "MPI calls, for a mean rank", timers(profiles, "call", |it| &it.calls)),
        ("regions", "Regions, for a mean rank", timers(profiles, "region", |it| &it.regions)),
        (
            "functions",
            "Functions without those that they call, for a mean rank",
            timers(profiles, "function", |it| &it.functions),
        ),
        ("hosts", "Mean compute by host", hosts(profiles)),
        ("ranks", "Compute by rank", ranks(profiles)),
        ("traffic", "Traffic", traffic(profiles)),
    ];
    let tables = tables.map(|(name, title, table)| Table { name, title, ..table });
    let differs = |table: &Table| {
        (0..table.columns.len()).any(|at| table.columns[at].starts_with("difference") && table.has_values(at))
    };
    let tables = tables.into_iter().filter(differs).collect_vec();
    if tables.is_empty() {
        let cause = format!("it has no figure in common with {}", second.source.display());
        return Err(Error::new(cause, "compare profiles that both hold times").in_file(&first.source));
    }
    let mut notes = Vec::new();
    if let Some((a, b)) = first.ranks.zip(second.ranks).filter(|(a, b)| a != b) {
        notes.push(StatisticsCaveat::SizesDiffer { ranks: [a, b] }.into());
    }
    if first.tool != second.tool {
        notes.push(StatisticsCaveat::ToolsDiffer.into());
    }
    let named = |(side, profile): (&str, &Profile)| {
        profile.warnings.iter().map(|warning| format!("In the {side}: {warning}")).collect_vec()
    };
    Ok(ProfileComparison {
        first: ProfileOverview::of(first),
        second: ProfileOverview::of(second),
        wall_error: first.wall_s().zip(second.wall_s()).and_then(|(a, b)| relative(a, b)),
        tables,
        warnings: [("first", first), ("second", second)].into_iter().flat_map(named).collect(),
        notes,
    })
}

fn traffic(profiles: [&Profile; 2]) -> Table {
    let sums = profiles.map(|profile| {
        profile.traffic.iter().map(|(pair, volume)| (pair.0, volume.bytes)).into_grouping_map().sum()
    });
    let rows = sums[0].keys().sorted().map(|kind| {
        [cells![kind.name()], side_by_side([0, 1].map(|side| sums[side].get(kind).copied()))].concat()
    });
    Table::new("kind first_bytes second_bytes difference_bytes change_percent", rows)
}
