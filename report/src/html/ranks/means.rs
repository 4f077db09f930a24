//! The plot beside the answer: which hosts and ranks stand out.

use std::collections::BTreeMap;

use alltoallsim_results::{Mean, Samples};
use alltoallsim_traces::hostlist;
use alltoallsim_traces::terms::Term;
use itertools::Itertools;

use super::{Hosts, Order};
use crate::plot::{
    Axis, Bars, Dots, Ink, Layer, Mark, Plot, PlotGroup, Shape, Stroke, Unit, View, round_numbers,
};

/// So many hosts are shown, the worst.
const HOSTS: usize = 10;
/// So many ranks of a run are shown, each the worst of its neighbours.
const RANKS: usize = 400;

/// One run or profile.
pub(crate) struct Series<'a> {
    pub label: String,
    pub ink: Ink,
    pub hosts: &'a Hosts,
    pub by_rank: Vec<Mean>,
}

impl Series<'_> {
    fn shape(&self) -> Shape {
        if self.ink.stroke == Stroke::Solid { Shape::Circle } else { Shape::Ring }
    }
}

/// The means of a quantity in the first few of `all`.
pub(crate) fn means<'a>(
    title: &str,
    all: impl Iterator<Item = Series<'a>>,
    (term, unit): (Term, Unit),
    first: Order,
) -> PlotGroup {
    let (shown, name) = (all.take(4).collect_vec(), format!("mean {}", term.name));
    let views = [(Order::Host, by_host(&shown, &name, unit)), (Order::Rank, by_rank(&shown, &name, unit))];
    let views = views.map(|(order, plot)| View::new(Vec::from_iter(plot), &[term]).picked(&[order.name()]));
    PlotGroup::new("means", title, views).with_selectors(&["By"], &[first.name()])
}

/// One host, with its mean in each series.
struct HostRow<'a> {
    label: &'a String,
    flagged: bool,
    means: Vec<Mean>,
}

fn by_host(shown: &[Series], name: &str, unit: Unit) -> Option<Plot> {
    let mut hosts = BTreeMap::new();
    for (at, series) in shown.iter().enumerate() {
        for (&mean, host) in series.by_rank.iter().zip(&series.hosts.of_rank) {
            let Some(host) = *host else { continue };
            let label = &series.hosts.labels[host];
            let new = || HostRow { label, flagged: false, means: vec![Mean::default(); shown.len()] };
            let row = hosts.entry(hostlist::natural_key(label)).or_insert_with(new);
            row.flagged |= series.hosts.flagged[host];
            row.means[at].merge(mean);
        }
    }
    let all = hosts.len();
    let worst = |means: &[Mean]| means.iter().filter_map(|mean| mean.get()).fold(0.0, f64::max);
    let mut hosts = hosts.into_values().collect_vec();
    let typical = Samples::new(hosts.iter().map(|host| worst(&host.means)))?.median();
    if all > HOSTS {
        hosts.sort_by(|a, b| b.flagged.cmp(&a.flagged).then(worst(&b.means).total_cmp(&worst(&a.means))));
        hosts.truncate(HOSTS);
    }
    let title = if all > HOSTS { format!("the worst {HOSTS} of {all} hosts") } else { "host".to_owned() };
    let mut y = Axis::rows(&title, hosts.iter().map(|host| host.label.clone()).collect(), 0)
        .downwards((40 * hosts.len() as u32).clamp(120, 230))
        .striped();
    for (band, host) in y.bands.iter_mut().zip(&hosts) {
        (band.flagged, band.framed, band.shaded) =
            (host.flagged, host.flagged, band.shaded && shown.len() > 2);
    }
    let layers = shown.iter().enumerate().map(|(at, series)| {
        let means = hosts.iter().enumerate().filter_map(|(row, host)| Some((row, host.means[at].get()?)));
        let thickness = 0.72 / shown.len() as f64;
        let beside = |row: usize| {
            let known = |means: &[Mean]| means.iter().filter_map(|mean| mean.get()).count() as f64;
            row as f64 + (known(&hosts[row].means[..at]) + 0.5 - known(&hosts[row].means) / 2.0) * thickness
        };
        let mark = if shown.len() > 2 {
            Mark::Dots(Dots::at(means.map(|(row, mean)| (mean, beside(row))), series.shape(), 8.0))
        } else {
            Mark::Bars(Bars::of(means.map(|(row, mean)| (beside(row), mean)), thickness))
        };
        Layer::new(&*series.label, series.ink, mark)
    });
    let layers = layers.chain((all > HOSTS).then(|| Layer::rule("the median host", typical, &y))).collect();
    Some(Plot::new(Axis::from_zero(name, unit, hosts.iter().map(|host| worst(&host.means))), y, layers))
}

fn by_rank(shown: &[Series], name: &str, unit: Unit) -> Option<Plot> {
    let ranks = shown.iter().map(|series| series.by_rank.len()).max()?;
    let mut highest = 0.0f64;
    let layers = shown.iter().map(|series| {
        let means = series
            .by_rank
            .iter()
            .enumerate()
            .filter_map(|(rank, mean)| Some((rank as f64, mean.get()?)))
            .collect_vec();
        let points = means
            .chunks(ranks.div_ceil(RANKS))
            .filter_map(|near| near.iter().copied().max_by(|a, b| a.1.total_cmp(&b.1)));
        let dots = Dots::at(
            points.inspect(|point| highest = highest.max(point.1)),
            series.shape(),
            if ranks > 64 { 5.0 } else { 8.0 },
        );
        Layer::new(&*series.label, series.ink, Mark::Dots(dots))
    });
    let layers = layers.collect();
    let (last, margin) = (ranks as f64 - 1.0, 0.5 + 0.015 * ranks as f64);
    let ticks = round_numbers(0.0, last, 8, 1.0).into_iter().map(|rank| (rank, rank.to_string())).collect();
    let x = Axis { ticks, ..Axis::linear("rank", Unit::Count, -margin, last + margin) };
    Some(Plot::new(x, Axis { pixels: Some(230), ..Axis::from_zero(name, unit, [highest]) }, layers))
}
