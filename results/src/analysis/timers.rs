//! The tables of a profile's totals.

use alltoallsim_traces::Profile;
use alltoallsim_traces::profile::{PerRank, Spread, Timer, Timers};

use crate::table::{Cell, Table, cells, listed, percent};

/// What a timer's row says of its calls. `mean`, `min` and `max` are over ranks.
const CALL_COLUMNS: &str =
    "calls time_s of_mpi_percent of_wall_percent mean_s min_s max_s max_rank bytes shortest_s longest_s";

/// The wall and the MPI time of a mean rank, or else of what the profile says.
struct JobTime<'a> {
    profile: &'a Profile,
    wall: Option<f64>,
    mpi: Option<f64>,
}

impl<'a> JobTime<'a> {
    fn of(profile: &'a Profile) -> Self {
        let wall = profile.spread(&profile.wall);
        let wall = wall.mean.or(wall.max);
        let mpi =
            profile.spread(&profile.mpi).mean.or_else(|| Some(wall? * profile.stated_mpi_percent? / 100.0));
        Self { profile, wall, mpi }
    }

    fn total(&self, quantity: &PerRank) -> Option<f64> {
        self.profile.spread(quantity).total
    }

    fn call_cells(&self, timer: &Timer) -> Vec<Cell> {
        let time = self.profile.spread(&timer.time);
        let [of_mpi, of_wall] = [self.mpi, self.wall].map(|whole| percent(time.mean, whole));
        let (calls, bytes, one) = (self.total(&timer.calls), self.total(&timer.bytes), timer.one_call);
        let Spread { total, mean, min, max, max_rank, .. } = time;
        cells![calls, total, of_mpi, of_wall, mean, min, max, max_rank, bytes, one.min, one.max]
    }
}

fn spread_cells(profile: &Profile, name: &str, quantity: &PerRank) -> Option<Vec<Cell>> {
    let it = Some(profile.spread(quantity)).filter(|spread| *spread != Default::default())?;
    Some(cells![name, it.total, it.mean, it.min, it.min_rank, it.max, it.max_rank])
}

pub(super) fn balance(profile: &Profile) -> Table {
    let quantities = [("wall", &profile.wall), ("compute", &profile.compute), ("MPI", &profile.mpi)];
    let rows = quantities.into_iter().filter_map(|(name, quantity)| spread_cells(profile, name, quantity));
    Table::new("time total_s mean_s min_s min_rank max_s max_rank", rows)
}

pub(super) fn counters(profile: &Profile) -> Table {
    let rows = profile.counters.iter().filter_map(|(name, quantity)| spread_cells(profile, name, quantity));
    Table::new("counter total mean min min_rank max max_rank", rows)
}

pub(super) fn calls(profile: &Profile) -> Table {
    let whole = JobTime::of(profile);
    // A profile of means alone has no totals, so its calls for each rank are given too.
    let rows = profile.calls.iter().map(|(name, timer)| {
        [cells![&**name, profile.spread(&timer.calls).mean], whole.call_cells(timer)].concat()
    });
    Table::new(&format!("call calls_each {CALL_COLUMNS}"), rows).sorted_by("time_s mean_s")
}

/// The MPI call that takes longest, and its share of the time in MPI.
pub fn longest_call(profile: &Profile) -> Option<(&str, f64)> {
    let calls = profile.calls.iter().map(|(name, timer)| (name, profile.spread(&timer.time)));
    let length = |time: Spread| (listed(time.total), listed(time.mean));
    let (name, time) =
        calls.reduce(|first, next| if length(next.1) > length(first.1) { next } else { first })?;
    Some((name, listed(percent(time.mean, JobTime::of(profile).mpi))? / 100.0))
}

pub(super) fn sites(profile: &Profile) -> Table {
    let whole = JobTime::of(profile);
    let rows = profile.sites.iter();
    let rows = rows.map(|((call, site), timer)| {
        [cells![&**call, &**site], whole.call_cells(timer), cells![&*timer.place]].concat()
    });
    Table::new(&format!("call site {CALL_COLUMNS} source"), rows).sorted_by("time_s mean_s")
}

pub(super) fn region_calls(profile: &Profile) -> Table {
    let whole = JobTime::of(profile);
    let rows = profile.region_calls.iter();
    let rows =
        rows.map(|((call, region), timer)| [cells![&**region, &**call], whole.call_cells(timer)].concat());
    Table::new(&format!("region call {CALL_COLUMNS}"), rows).sorted_by("time_s")
}

pub(super) fn regions(profile: &Profile) -> Table {
    let whole = JobTime::of(profile);
    let rows = profile.regions.iter().map(|(name, region)| {
        let (time, mpi) = (profile.spread(&region.time), profile.spread(&region.mpi).mean);
        let usual = time.mean.or(time.max);
        let entries = whole.total(&region.calls);
        let (of_wall, in_mpi) = (percent(usual, whole.wall), percent(mpi, usual));
        cells![&**name, entries, time.mean, time.min, time.max, of_wall, mpi, in_mpi]
    });
    Table::new("region entries mean_s min_s max_s of_wall_percent mpi_s mpi_percent", rows)
        .sorted_by("of_wall_percent")
}

pub(super) fn functions(profile: &Profile, timers: &Timers, kind: &str) -> Table {
    let whole = JobTime::of(profile);
    let rows = timers.iter().map(|(name, timer)| {
        let (own, inclusive) = (profile.spread(&timer.time), profile.spread(&timer.inclusive).mean);
        let (calls, share) = (profile.spread(&timer.calls), percent(own.mean, whole.wall));
        cells![calls.mean, calls.total, own.mean, share, inclusive, own.min, own.max, own.max_rank, &**name]
    });
    let columns =
        format!("calls_each calls exclusive_s of_wall_percent inclusive_s min_s max_s max_rank {kind}");
    Table::new(&columns, rows).sorted_by("exclusive_s")
}

pub(super) fn sizes(profile: &Profile) -> Table {
    let whole = JobTime::of(profile);
    let of_all = |each: Option<f64>| Some(each? * profile.ranks_held()? as f64);
    let rows = profile.sizes.iter().map(|(class, it)| {
        let members = class.members.map(|[a, b]| if a == b { a.to_string() } else { format!("{a}-{b}") });
        let [of_mpi, of_wall] = [whole.mpi, whole.wall].map(|each| percent(it.time, of_all(each)));
        let ([size, up_to], one) = (class.bytes, it.one_call);
        let up_to = Some(up_to).filter(|&up_to| up_to != size);
        cells![
            &*class.call,
            members,
            size,
            up_to,
            it.calls,
            it.time,
            of_mpi,
            of_wall,
            one.min,
            one.max,
            it.sent_percent
        ]
    });
    let columns = "call members size_bytes up_to_bytes calls time_s of_mpi_percent of_wall_percent shortest_s longest_s of_sent_percent";
    Table::new(columns, rows).sorted_by("time_s calls of_sent_percent")
}

pub(super) fn events(profile: &Profile) -> Table {
    let rows = profile.events.iter().map(|(name, event)| {
        let (samples, sum) = (event.samples.total(), event.sum.total());
        let mean = samples.zip(sum).map(|(samples, sum)| sum / samples);
        cells![&**name, samples, mean, event.one.min, event.one.max, sum]
    });
    Table::new("event samples mean min max sum", rows).sorted_by("sum")
}

pub(super) fn collectives(profile: &Profile) -> Table {
    let rows = profile.collectives.iter();
    let rows = rows
        .map(|((class, comm), timer)| cells![&**class, timer.calls.total(), timer.bytes.total(), &**comm]);
    Table::new("class calls bytes comm", rows).sorted_by("bytes")
}

/// Each timer, with its kind and name.
fn all_timers(profile: &Profile) -> impl Iterator<Item = (&'static str, String, &Timer)> {
    let kinds = [
        ("call", &profile.calls),
        ("region", &profile.regions),
        ("function", &profile.functions),
        ("path", &profile.paths),
    ];
    let named = kinds
        .into_iter()
        .flat_map(|(kind, timers)| timers.iter().map(move |(name, timer)| (kind, name.clone(), timer)));
    named.chain(profile.sites.iter().map(|((call, site), timer)| ("site", format!("{call} {site}"), timer)))
}

pub(super) fn by_rank_rows(profile: &Profile) -> u64 {
    let quantities = all_timers(profile).map(|timer| &timer.2.time).chain(profile.counters.values());
    quantities.map(|quantity| quantity.by_rank().len() as u64).sum()
}

pub(super) fn by_rank(profile: &Profile) -> Table {
    let timers = all_timers(profile).flat_map(|(kind, name, it)| {
        it.time.by_rank().iter().map(move |&(rank, time)| {
            let [calls, inclusive, mpi, bytes] =
                [&it.calls, &it.inclusive, &it.mpi, &it.bytes].map(|quantity| quantity.of(rank));
            cells![kind, rank, calls, time, inclusive, mpi, bytes, Cell::Absent, &*name]
        })
    });
    let counters = profile.counters.iter().flat_map(|(name, quantity)| {
        let row = move |&(rank, count): &(_, f64)| {
            [cells!["counter", rank], vec![Cell::Absent; 5], cells![count, &**name]].concat()
        };
        quantity.by_rank().iter().map(row)
    });
    Table::new("kind rank calls time_s inclusive_s mpi_s bytes value name", timers.chain(counters))
}
