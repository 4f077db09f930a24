//! The distributions of runs over one another: their bodies, their tails, and their quantiles.

use alltoallsim_results::{Quantity, Samples};
use itertools::Itertools;
use maud::{Markup, Render, html};

use super::sheet::{Measure, Sheet};
use crate::html::parts::{Value, card, cells, table};
use crate::page::capital;
use crate::plot::{Axis, Layer, Plot, PlotGroup, Source, Unit, View};

/// A tail is drawn through so many points, at the least.
const POINTS: usize = 120;

/// One run's values of a quantity.
struct Series<'a> {
    sheet: &'a Sheet<'a>,
    measure: Measure,
    all: &'a Samples,
    replicas: Vec<&'a Samples>,
}

impl Series<'_> {
    /// The curve of all values, after a band from the least to the most that a replica has at each point.
    fn layers(&self, curve: impl Fn(&Samples) -> Vec<(f64, f64)>) -> impl Iterator<Item = Layer> {
        let ink = self.sheet.ink(self.measure);
        let edge = |pick: fn(f64, f64) -> f64| {
            let merge = |a: Vec<(f64, f64)>, b| {
                a.into_iter().zip(b).map(|(a, b): (_, (f64, f64))| (pick(a.0, b.0), pick(a.1, b.1))).collect()
            };
            self.replicas
                .iter()
                .map(|samples| curve(samples))
                .reduce(merge)
                .filter(|_| self.replicas.len() > 1)
        };
        let name = format!("range of the {} replicas", self.replicas.len());
        let band = edge(f64::min).zip(edge(f64::max)).map(|(low, high)| Layer::between(name, ink, low, high));
        [Layer::line(self.sheet.label(self.measure), ink, curve(self.all))].into_iter().chain(band)
    }
}

pub(crate) fn plots(sheets: &[Sheet]) -> PlotGroup {
    let view = |quantity: Quantity| {
        let series = sheets.iter().filter_map(|sheet| {
            let replicas = sheet.replicas.iter().filter_map(|summary| summary.get(quantity)).collect();
            let all = sheet.summary.get(quantity)?;
            Some(Series { sheet, measure: Measure::Time(quantity), all, replicas })
        });
        let series =
            series.sorted_by_key(|one| one.sheet.source(one.measure) != Source::Measured).collect_vec();
        let term = quantity.term();
        let plots = if series.is_empty() {
            Vec::new()
        } else {
            vec![body(&series, term.name), tail(&series, term.name)]
        };
        let note = "Each value is one rank in one call. The tail gives the share of values that are at least so \
                    long: it crosses 1% at the 99th percentile, and ends at the longest.";
        View::new(plots, &[term]).picked(&[term.name]).noted(note)
    };
    PlotGroup::new("distribution", "How the times are distributed", Quantity::ALL.map(view))
        .with_selectors(&["Show"], &[])
}

fn body(series: &[Series], name: &str) -> Plot {
    let ends = series.iter().flat_map(|series| [series.all.quantile(0.0), series.all.quantile(0.99)]);
    let (low, high) = ends.minmax().into_option().unwrap_or_default();
    let x =
        Axis::linear(name, Unit::Seconds, (low - 0.08 * (high - low)).max(0.0), high + 0.12 * (high - low));
    let fewest =
        series.iter().map(|one| one.replicas.first().unwrap_or(&one.all).values().len()).min().unwrap_or(1);
    let ([low, high], bins) = (x.range, (2 * fewest.isqrt()).clamp(15, 60));
    let edge = |bin: usize| low + (high - low) * bin as f64 / bins as f64;
    let steps = |samples: &Samples| {
        // One more bin takes what is past the axis, which the tail shows.
        let counts = samples.histogram(low, edge(bins + 1), bins + 1).into_iter().take(bins).enumerate();
        let tops = counts.flat_map(|(bin, count)| {
            [bin, bin + 1].map(|bin| (edge(bin), count as f64 / samples.values().len() as f64))
        });
        [(low, 0.0)].into_iter().chain(tops).chain([(high, 0.0)]).collect_vec()
    };
    let fills =
        series.iter().filter(|one| one.sheet.source(one.measure) == Source::Measured && series.len() <= 3);
    let fills = fills.map(|one| Layer::between("", one.sheet.ink(one.measure), steps(one.all), Vec::new()));
    let layers = fills.chain(series.iter().flat_map(|one| one.layers(steps))).collect();
    let heights = series
        .iter()
        .flat_map(|one| one.replicas.iter().chain([&one.all]))
        .flat_map(|samples| steps(samples));
    let y = Axis::from_zero("share of values", Unit::Share, heights.map(|point| point.1));
    Plot::new(x, y, layers).titled("The body", None)
}

fn tail(series: &[Series], name: &str) -> Plot {
    let ends = series.iter().flat_map(|one| [0.1, 0.5, 1.0].map(|share| one.all.quantile(share)));
    let mut x = Axis::of_times(name, series.iter().map(|one| one.all.median()).fold(0.0, f64::max), ends);
    if !x.log {
        x.range[0] = 0.95 * series.iter().map(|one| one.all.quantile(0.0)).fold(x.range[1], f64::min);
    }
    let curve = |samples: &Samples| {
        let (values, count) = (samples.values(), samples.values().len());
        let step = |at: usize| at as f64 / POINTS as f64;
        let above = (0..=POINTS).flat_map(|at| [(count as f64).powf(step(at)), count as f64 * step(at)]);
        let above = above.map(|above| (above.round() as usize).clamp(1, count)).sorted().rev().dedup();
        let points = above.map(|above| (values[count - above].max(x.range[0]), above as f64 / count as f64));
        [(x.range[0], 1.0)].into_iter().chain(points).collect_vec()
    };
    let most = series.iter().map(|one| one.all.values().len()).max().unwrap_or(1);
    let y = Axis::log("share at least this long", Unit::Share, (0.7 / most as f64).min(0.09), 1.3);
    let layers = series.iter().flat_map(|one| one.layers(curve)).collect();
    Plot::new(x, y, layers).titled("The tail", None)
}

pub fn quantiles(sheets: &[Sheet]) -> Markup {
    const KEYS: [&str; 6] = ["mean", "min", "p50", "p90", "p99", "max"];
    let rows = Quantity::ALL.into_iter().flat_map(|quantity| {
        let runs =
            sheets.iter().filter_map(move |sheet| Some((sheet, sheet.summary.get(quantity)?.distribution())));
        runs.enumerate().map(move |(at, (sheet, d))| {
            let source = sheet.source(Measure::Time(quantity));
            let times = KEYS.into_iter().zip([d.mean, d.min, d.p50, d.p90, d.p99, d.max]);
            let times = times.map(|(name, seconds)| {
                Value::time(source, seconds).at(sheet.pointer(&format!("{}/{name}", quantity.key()))).render()
            });
            let name = html! { @if at == 0 { b { (capital(quantity.term().name)) } } };
            cells![name, sheet.name, source].into_iter().chain(times).collect()
        })
    });
    let headings =
        ["", "run", ""].map(String::from).into_iter().chain(KEYS.map(|key| format!(">{key}"))).collect_vec();
    card("Quantiles over all ranks and calls", table(&headings, rows), &Quantity::ALL.map(Quantity::term))
}
