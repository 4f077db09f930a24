//! The plot beside the answer: which hosts and ranks stand out.

use std::collections::BTreeMap;

use alltoallsim_studies::samples::{Mean, Samples};
use alltoallsim_traces::hostlist;
use itertools::Itertools;

use super::FEW;
use super::rows::Order;
use super::sheet::{Measure, Sheet};
use crate::plot::{Axis, Bars, Dots, Figure, Layer, Mark, Plot, Shape, Source, Unit, View, round_numbers};

/// So many hosts are shown, the worst.
const HOSTS: usize = 10;
/// So many ranks of a run are shown, each the worst of its neighbours.
const RANKS: usize = 400;

/// The mean of `wanted`, or of the first measure that the runs have.
pub(crate) fn glance(sheets: &[Sheet], wanted: Measure, by_rank_first: bool) -> Figure {
    let measure = if sheets.iter().any(|sheet| sheet.has(wanted)) { wanted } else { Measure::of(sheets)[0] };
    let shown = sheets.iter().filter(|sheet| sheet.has(measure)).take(FEW + 1).collect_vec();
    let name = format!("mean {}", measure.term().name);
    let title = match measure {
        Measure::LATENESS => "Who arrives late",
        Measure::Sent => "Who sends most in a call",
        _ => "Who spends longest in a call",
    };
    let views =
        [(Order::Host, by_host(&shown, measure, &name)), (Order::Rank, by_rank(&shown, measure, &name))];
    let views = views.map(|(order, plot)| {
        View::new(plot.into_iter().collect(), &[measure.term()]).picked(&[order.name()])
    });
    Figure::new("means", title, views).with_selectors(&["By"], if by_rank_first { &["rank"] } else { &[] })
}

fn shape(sheet: &Sheet, measure: Measure) -> Shape {
    if sheet.source(measure) == Source::Measured { Shape::Circle } else { Shape::Ring }
}

fn by_host(sheets: &[&Sheet], measure: Measure, name: &str) -> Option<Plot> {
    let mut hosts = BTreeMap::new();
    for (at, sheet) in sheets.iter().enumerate() {
        for (mean, host) in sheet.by_rank(measure).into_iter().zip(&sheet.hosts.of_rank) {
            let Some(host) = *host else { continue };
            let label = &sheet.hosts.labels[host];
            let entry = hosts.entry(hostlist::natural_key(label)).or_insert((
                label,
                false,
                vec![Mean::default(); sheets.len()],
            ));
            entry.1 |= sheet.hosts.flagged[host];
            entry.2[at].merge(mean);
        }
    }
    let all = hosts.len();
    let worst = |means: &[Mean]| means.iter().filter_map(|mean| mean.get()).fold(0.0, f64::max);
    let mut hosts = hosts.into_values().collect_vec();
    let typical = Samples::new(hosts.iter().map(|host| worst(&host.2)))?.median();
    if all > HOSTS {
        hosts.sort_by(|a, b| b.1.cmp(&a.1).then(worst(&b.2).total_cmp(&worst(&a.2))));
        hosts.truncate(HOSTS);
    }
    let title = if all > HOSTS { format!("the worst {HOSTS} of {all} hosts") } else { "host".to_owned() };
    let mut y = Axis::rows(&title, hosts.iter().map(|host| host.0.clone()).collect(), 0)
        .downwards((40 * hosts.len() as u32).clamp(120, 230))
        .striped();
    for (band, host) in y.bands.iter_mut().zip(&hosts) {
        (band.flagged, band.framed, band.shaded) = (host.1, host.1, band.shaded && sheets.len() > 2);
    }
    let layers = sheets.iter().enumerate().map(|(at, sheet)| {
        let means = hosts.iter().enumerate().filter_map(|(row, host)| Some((row, host.2[at].get()?)));
        let thickness = 0.72 / sheets.len() as f64;
        let beside = |row: usize| {
            let known = |means: &[Mean]| means.iter().filter_map(|mean| mean.get()).count() as f64;
            row as f64 + (known(&hosts[row].2[..at]) + 0.5 - known(&hosts[row].2) / 2.0) * thickness
        };
        let mark = if sheets.len() > 2 {
            Mark::Dots(Dots::at(means.map(|(row, mean)| (mean, beside(row))), shape(sheet, measure), 8.0))
        } else {
            Mark::Bars(Bars::of(means.map(|(row, mean)| (beside(row), mean)), thickness))
        };
        Layer::new(sheet.label(measure), sheet.ink(measure), mark)
    });
    let layers = layers.chain((all > HOSTS).then(|| Layer::rule("the median host", typical, &y))).collect();
    Some(Plot::new(Axis::from_zero(name, measure.unit(), hosts.iter().map(|host| worst(&host.2))), y, layers))
}

fn by_rank(sheets: &[&Sheet], measure: Measure, name: &str) -> Option<Plot> {
    let ranks = sheets.iter().map(|sheet| sheet.run.ranks()).max()?;
    let mut highest = 0.0f64;
    let layers = sheets.iter().map(|sheet| {
        let means = sheet
            .by_rank(measure)
            .into_iter()
            .enumerate()
            .filter_map(|(rank, mean)| Some((rank as f64, mean.get()?)))
            .collect_vec();
        let points = means
            .chunks(ranks.div_ceil(RANKS))
            .filter_map(|near| near.iter().copied().max_by(|a, b| a.1.total_cmp(&b.1)));
        let shape = shape(sheet, measure);
        let dots = Dots::at(
            points.inspect(|point| highest = highest.max(point.1)),
            shape,
            if ranks > 64 { 5.0 } else { 8.0 },
        );
        Layer::new(sheet.label(measure), sheet.ink(measure), Mark::Dots(dots))
    });
    let layers = layers.collect();
    let (last, margin) = (ranks as f64 - 1.0, 0.5 + 0.015 * ranks as f64);
    let ticks = round_numbers(0.0, last, 8, 1.0).into_iter().map(|rank| (rank, rank.to_string())).collect();
    let x = Axis { ticks, ..Axis::linear("rank", Unit::Count, -margin, last + margin) };
    Some(Plot::new(x, Axis { pixels: Some(230), ..Axis::from_zero(name, measure.unit(), [highest]) }, layers))
}
