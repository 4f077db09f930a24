//! The plots of profiles: time by rank, call, region and function, message sizes, and traffic.

use std::collections::BTreeMap;

use alltoallsim_traces::profile::{Spread, Timer, Timers};
use alltoallsim_traces::terms::Term;
use alltoallsim_traces::{Profile, Rank, terms};
use itertools::Itertools;

use super::ProfileSheet;
use crate::html::ranks::{Flows, Sender, Stack, matrices, stacks};
use crate::plot::{
    Axis, Bars, Colour, Dots, Ink, Layer, Mark, Plot, PlotGroup, Shape, Unit, View, clipped, colours,
};

/// The colours of the calls that take longest. The rest are taken together.
const CALLS: [Colour; 5] = [colours::INDIGO, colours::AMBER, colours::SKY, colours::PINK, colours::WINE];
/// The most bars of a plot.
const BARS: usize = 12;

fn quantity(name: &str, unit: Unit) -> String {
    if unit == Unit::Seconds { name.to_owned() } else { format!("{name} (counts)") }
}

/// The profiles that count time as the first does, since they share an axis.
fn alike<'a>(profiles: &'a [ProfileSheet<'a>]) -> (impl Iterator<Item = &'a ProfileSheet<'a>> + Clone, Unit) {
    let unit = profiles.first().map_or(Unit::Seconds, ProfileSheet::unit);
    (profiles.iter().filter(move |sheet| sheet.unit() == unit), unit)
}

/// The names with the greatest sums, so many as there are colours.
fn largest<'a>(values: impl Iterator<Item = (&'a str, f64)>) -> Vec<&'a str> {
    let mut sums = BTreeMap::new();
    values.for_each(|(name, value)| *sums.entry(name).or_insert(0.0) += value);
    sums.into_iter()
        .filter(|sum| sum.1 > 0.0)
        .sorted_by(|a, b| b.1.total_cmp(&a.1))
        .take(CALLS.len())
        .map(|sum| sum.0)
        .collect()
}

pub fn balance(profiles: &[ProfileSheet]) -> PlotGroup {
    let (shown, unit) = alike(profiles);
    let shown = shown.filter(|sheet| {
        !sheet.profile.compute.by_rank().is_empty() || !sheet.profile.mpi.by_rank().is_empty()
    });
    let calls = shown.clone().flat_map(|sheet| &sheet.profile.calls);
    let calls =
        largest(calls.map(|(name, timer)| (&**name, timer.time.by_rank().iter().map(|pair| pair.1).sum())));
    let of_rank = |profile: &Profile, rank: Rank| {
        let times = calls
            .iter()
            .map(|&call| profile.calls.get(call).and_then(|timer| timer.time.of(rank)).unwrap_or(0.0))
            .collect_vec();
        let rest = (profile.mpi.of(rank).unwrap_or(0.0) - times.iter().sum::<f64>()).max(0.0);
        [vec![profile.compute.of(rank).unwrap_or(0.0)], times, vec![rest]].concat()
    };
    let shown = shown.map(|sheet| {
        let ranks =
            (0..sheet.hosts.of_rank.len()).map(|rank| of_rank(&sheet.profile, Rank::at(rank))).collect();
        Stack { name: &sheet.name, source: sheet.source, hosts: &sheet.hosts, ranks }
    });
    let rest = (if calls.is_empty() { "MPI" } else { "other MPI" }, colours::GREEN);
    let parts = [("compute", colours::PALE)]
        .into_iter()
        .chain(calls.iter().copied().zip(CALLS))
        .chain([rest])
        .collect_vec();
    let note = "A rank that computes longer than the rest makes them wait in MPI.";
    let (time, terms) = (quantity("time", unit), [terms::MPI_TIME, terms::COMPUTE]);
    stacks("profile-balance", &shown.collect_vec(), &parts, (&time, unit), note, &terms)
}

/// The time by MPI call, by region, by call site and by function.
pub fn timers(profiles: &[ProfileSheet]) -> [PlotGroup; 4] {
    fn named(timers: &Timers) -> Vec<(String, &Timer)> {
        timers.iter().map(|(name, timer)| (name.clone(), timer)).collect()
    }
    fn sites(profile: &Profile) -> Vec<(String, &Timer)> {
        profile.sites.iter().map(|((call, site), timer)| (format!("{call} at {site}"), timer)).collect()
    }
    let group =
        |name: &str, noun: &str, note: &str, terms: &[Term], of: fn(&Profile) -> Vec<(String, &Timer)>| {
            let plots = profiles.iter().filter_map(|sheet| {
                let title = if profiles.len() > 1 { &*sheet.name } else { "" };
                Some(longest(sheet, noun, of(&sheet.profile))?.titled(title, sheet.source))
            });
            let view = View::new(plots.collect(), terms).noted(note);
            PlotGroup::new(&format!("time-by-{name}"), &format!("Time by {noun}"), [view])
        };
    let (mpi, nested) = (&[terms::MPI_TIME], "Regions may lie within one another.");
    let exclusive = "A function's time is without the functions that it calls.";
    [
        group("call", "MPI call", "", mpi, |profile| named(&profile.calls)),
        group("region", "region", nested, mpi, |profile| named(&profile.regions)),
        group("site", "call site", "", mpi, sites),
        group("function", "function", exclusive, &[], |profile| named(&profile.functions)),
    ]
}

/// One timer in a plot.
struct TimerBar {
    name: String,
    /// The mean over ranks, or else the longest.
    length: f64,
    time: Spread,
    in_mpi: Option<f64>,
}

/// A bar for each of the longest timers, with the range over ranks and the part in MPI where those are known.
fn longest(sheet: &ProfileSheet, noun: &str, timers: Vec<(String, &Timer)>) -> Option<Plot> {
    let (profile, unit) = (&sheet.profile, sheet.unit());
    let rows = timers.into_iter().filter_map(|(name, timer)| {
        let time = profile.spread(&timer.time);
        let length = time.mean.or(time.max).filter(|&time| time > 0.0)?;
        Some(TimerBar { name, length, time, in_mpi: profile.spread(&timer.mpi).mean })
    });
    let mut rows = rows.sorted_by(|a, b| b.length.total_cmp(&a.length)).collect_vec();
    let title =
        if rows.len() > BARS { format!("the longest {BARS} of {}", rows.len()) } else { noun.to_owned() };
    rows.truncate(BARS);
    let ends = rows.iter().map(|row| row.time.max.unwrap_or(row.length));
    let x = Axis::from_zero(&quantity("time of a rank", unit), unit, ends);
    let names = rows.iter().map(|row| format!("{}  {}", clipped(&row.name, 30), unit.show(row.length)));
    let y = Axis::rows(&title, names.collect(), 24);
    let bars = |name: &str, ink, lengths: Vec<Option<f64>>, thickness| {
        let known = lengths.into_iter().enumerate().filter_map(|(row, length)| Some((row as f64, length?)));
        let bars = Bars::of(known, thickness);
        (!bars.at.is_empty()).then(|| Layer::new(name, ink, Mark::Bars(bars)))
    };
    let ranges = rows
        .iter()
        .enumerate()
        .filter_map(|(at, row)| Some((at as f64, row.time.min?, row.time.max?)))
        .filter(|range| range.1 < range.2);
    let ranges = ranges.flat_map(|(y, low, high)| [(low, y), (high, y), (f64::NAN, f64::NAN)]).collect_vec();
    let ink = Ink::of(sheet.source, 1);
    let usual = if rows.first()?.time.mean.is_some() { "mean over ranks" } else { "the longest of any rank" };
    let layers = [
        bars(usual, ink, rows.iter().map(|row| Some(row.length)).collect(), 0.7),
        bars(
            "of that, in MPI",
            Ink::solid(colours::INDIGO),
            rows.iter().map(|row| row.in_mpi).collect(),
            0.7,
        ),
        (!ranges.is_empty())
            .then(|| Layer::line("from the least to the most of a rank", Ink::solid(colours::BLACK), ranges)),
    ];
    Some(Plot::new(x, y, layers.into_iter().flatten().collect()))
}

/// The time, or else the number, of the main calls against their size.
pub fn sizes(profiles: &[ProfileSheet]) -> PlotGroup {
    const DOTS: usize = 400;
    let view = |pick: &'static str, name: &str, unit: Unit| {
        let points = |profile: &'_ Profile| {
            let values = profile.sizes.iter().filter_map(|(class, it)| {
                let value =
                    if unit == Unit::Seconds { it.time } else { it.calls }.filter(|&value| value > 0.0)?;
                Some((class.call.clone(), class.bytes[0].0 as f64, value))
            });
            values.sorted_by(|a, b| b.2.total_cmp(&a.2)).collect_vec()
        };
        let all = profiles.iter().map(|sheet| points(&sheet.profile)).collect_vec();
        let calls = largest(all.iter().flatten().map(|point| (&*point.0, point.2)));
        let of_call = |points: &'_ [(String, f64, f64)], call: &str| {
            let own = points.iter().filter(|(name, ..)| name == call);
            own.take(DOTS).map(|&(_, size, value)| (size, value)).collect_vec()
        };
        let drawn = all
            .iter()
            .cartesian_product(&calls)
            .flat_map(|(points, call)| of_call(points, call))
            .collect_vec();
        let x = Axis::around("size", Unit::Bytes, drawn.iter().map(|point| point.0));
        let y = Axis::around(name, unit, drawn.iter().map(|point| point.1));
        let plots = profiles.iter().zip(&all).filter_map(|(sheet, points)| {
            let layers = calls.iter().zip(CALLS).filter_map(|(call, colour)| {
                let points = of_call(points, call).into_iter().map(|(size, value)| (x.place(size), value));
                let dots = Dots::at(points, Shape::Circle, 7.0);
                (!dots.x.is_empty()).then(|| Layer::new(*call, Ink::solid(colour), Mark::Dots(dots)))
            });
            let layers = Some(layers.collect_vec()).filter(|layers| !layers.is_empty())?;
            Some(Plot::new(x.clone(), y.clone(), layers).titled(&*sheet.name, sheet.source))
        });
        let note = format!(
            "A dot is one call at one size, as the tool counts it. Up to {} calls are shown, the largest.",
            CALLS.len()
        );
        View::new(plots.collect(), &[terms::MPI_TIME]).picked(&[pick]).noted(note)
    };
    let views = [
        view("time", "time over all ranks", Unit::Seconds),
        view("calls", "calls over all ranks", Unit::Count),
    ];
    PlotGroup::new("profile-sizes", "Message sizes", views).with_selectors(&["Show"], &[])
}

pub fn traffic(profiles: &[ProfileSheet]) -> PlotGroup {
    let mut kinds = BTreeMap::new();
    for (at, sheet) in profiles.iter().enumerate() {
        for (&(kind, from, to), volume) in sheet.profile.traffic.iter().filter(|pair| pair.1.bytes > 0.0) {
            let flows = kinds.entry((at, kind)).or_insert_with(|| Flows::new(&sheet.hosts));
            flows.add(&sheet.hosts, [from, to], volume.bytes);
        }
    }
    let senders = kinds.iter().map(|(&(at, kind), flows)| {
        let ProfileSheet { name, source, hosts, .. } = &profiles[at];
        let name =
            if profiles.len() > 1 { format!("{name}, {}", kind.name()) } else { kind.name().to_owned() };
        Sender { name, source: *source, hosts, flows }
    });
    matrices("profile-traffic", &senders.collect_vec())
}
