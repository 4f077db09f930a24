//! The time of each rank, in parts.

use alltoallsim_traces::terms::Term;
use itertools::Itertools;

use super::{Hosts, Order, Rows, sharing};
use crate::plot::{Axis, Bars, Colour, Ink, Layer, Mark, Plot, PlotGroup, Source, Unit, View};

/// One run or profile.
pub(crate) struct Stack<'a> {
    pub name: &'a str,
    pub source: Source,
    pub hosts: &'a Hosts,
    /// The time of each rank in each part.
    pub ranks: Vec<Vec<f64>>,
}

/// `parts` has the name and the colour of each, with compute first.
pub(crate) fn stacks(
    name: &str,
    shown: &[Stack],
    parts: &[(&str, Colour)],
    (quantity, unit): (&str, Unit),
    note: &str,
    terms: &[Term],
) -> PlotGroup {
    let x = Axis::from_zero(
        quantity,
        unit,
        shown.iter().flat_map(|stack| &stack.ranks).map(|parts| parts.iter().sum()),
    );
    let view = |&order: &Order| {
        let rows = shown.iter().map(|stack| Rows::new(stack.hosts, order, 200)).collect_vec();
        let plots = shown.iter().zip(&rows).map(|(stack, rows)| {
            Plot::new(x.clone(), rows.axis(), layers(stack, rows, parts)).titled(stack.name, stack.source)
        });
        let note = note.to_owned() + &sharing(rows.iter().map(|rows| rows.each), "the busiest");
        View::new(plots.filter(|plot| !plot.layers.is_empty()).collect(), terms)
            .picked(&[order.name()])
            .noted(note)
    };
    let views = Order::of(shown.iter().map(|stack| stack.hosts)).iter().map(view);
    PlotGroup::new(name, "Balance over ranks", views).with_selectors(&["Order by"], &[])
}

fn layers(stack: &Stack, rows: &Rows, parts: &[(&str, Colour)]) -> Vec<Layer> {
    let busier = |a: &&Vec<f64>, b: &&Vec<f64>| {
        a[0].total_cmp(&b[0]).then(a.iter().sum::<f64>().total_cmp(&b.iter().sum()))
    };
    let busiest = rows
        .groups()
        .filter_map(|group| group.iter().map(|rank| &stack.ranks[rank.index()]).max_by(busier))
        .collect_vec();
    let layer = |(part, &(name, colour)): (usize, &(&str, Colour))| {
        let lengths = busiest.iter().enumerate().map(|(row, parts)| (row as f64, parts[part]));
        let from = busiest.iter().map(|parts| parts[..part].iter().sum()).collect();
        Layer::new(name, Ink::solid(colour), Mark::Bars(Bars { from, ..Bars::of(lengths, rows.thickness()) }))
    };
    parts
        .iter()
        .enumerate()
        .filter(|&(part, _)| busiest.iter().any(|parts| parts[part] > 0.0))
        .map(layer)
        .collect()
}
