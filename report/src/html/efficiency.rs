//! The POP table in colour: a row for each factor, and a column for each run or region.

use std::ops::RangeInclusive;

use alltoallsim_results::pop;
use alltoallsim_results::scaling::{ScaledRun, Scaling};
use alltoallsim_traces::profile::Efficiency;
use alltoallsim_traces::{Command, Setting, Wording, phrase, terms};
use itertools::Itertools;
use maud::{Markup, html};

use super::parts::{self, Value, card, or_dash};
use crate::page::capital;
use crate::plot::{Source, clipped};

/// The least efficiency that is good, and the least that is fair.
const GOOD: f64 = 0.8;
const FAIR: f64 = 0.6;
/// The most columns.
const COLUMNS: usize = 12;
/// How far each of [`terms::POP`] is indented.
const DEPTHS: [usize; 13] = [0, 0, 1, 1, 2, 2, 1, 2, 2, 0, 1, 1, 1];
/// The rows that are a run's own. The others are relative to a reference run, and may pass 1.
const OWN: RangeInclusive<usize> = 1..=8;
/// The rows of serialisation and transfer, which need a replay on an ideal network.
const REPLAYED: RangeInclusive<usize> = 7..=8;

pub(super) struct Column {
    pub name: String,
    pub source: Source,
    pub elapsed_s: Option<f64>,
    /// In the order of [`terms::POP`]. Those at the end may be missing.
    pub factors: Vec<Option<f64>>,
    pub is_contradicted: bool,
}

impl Column {
    pub fn of(name: &str, source: Source, it: &Efficiency) -> Self {
        Self {
            name: name.to_owned(),
            source,
            elapsed_s: it.elapsed_s,
            factors: [None].into_iter().chain(pop::factors(it)).collect(),
            is_contradicted: !it.contradictions.is_empty(),
        }
    }

    fn cell(&self, row: usize) -> Option<Markup> {
        // It is graded as it is shown.
        let value = (100.0 * (*self.factors.get(row)?)?).round() / 100.0;
        let grade = match value {
            _ if self.is_contradicted || (value > 1.0 && OWN.contains(&row)) => "impossible",
            _ if value >= GOOD => "good",
            _ if value >= FAIR => "fair",
            _ => "poor",
        };
        let source = if REPLAYED.contains(&row) { Source::Predicted } else { self.source };
        Some(html! { span.grade.(grade) { (Value::text(source, format!("{value:.2}"))) } })
    }
}

pub(super) fn table(title: &str, all: &[Column], notes: &[String]) -> Markup {
    let columns = &all[..all.len().min(COLUMNS)];
    let is_known = |row: &usize| columns.iter().any(|column| column.cell(*row).is_some());
    if !(0..DEPTHS.len()).any(|row| is_known(&row)) {
        return Markup::default();
    }
    let elapsed =
        columns.iter().map(|column| or_dash(column.elapsed_s.map(|time| Value::time(column.source, time))));
    let elapsed = [html! { "Elapsed time" }].into_iter().chain(elapsed).chain([html! {}]).collect();
    let rows = (0..DEPTHS.len()).filter(is_known).map(|row| {
        let term = terms::POP[row];
        let name = html! { b.factor.{ "depth-" (DEPTHS[row]) } { (capital(term.name)) } };
        let values = columns.iter().map(|column| or_dash(column.cell(row)));
        [name].into_iter().chain(values).chain([html! { small { (term.definition) } }]).collect()
    });
    let names = columns.iter().map(|column| format!(">{}", clipped(&column.name, 36)));
    let headings = [String::new()].into_iter().chain(names).chain(["definition".to_owned()]).collect_vec();
    let body = html! {
        div.pop { (parts::table(&headings, [elapsed].into_iter().chain(rows))) }
        p.note {
            span.grade.good { (GOOD) " or more" } " "
            span.grade.fair { (FAIR) " or more" } " "
            span.grade.poor { "less" } " "
            @if columns.iter().any(|column| column.is_contradicted) { span.grade.impossible { "contradictory" } " " }
            }
        p.note {
            "Each factor is the product of those indented under it. "
            @if all.len() > COLUMNS { "These are the first " (COLUMNS) " of " (all.len()) ". " }
            (notes.iter().unique().join(" "))
        }
    };
    card(title, body, &[terms::COMPUTE])
}

pub(super) fn scaling(scaling: &Scaling, column: impl Fn(&ScaledRun) -> Column, wording: Wording) -> Markup {
    let columns = scaling.scaled.iter().map(column).collect_vec();
    let taken = "They are taken to be runs of one application, and the first is the reference.".to_owned();
    // The command that makes this page has no such setting, so the advice names the one that has.
    let advice = phrase!("Say otherwise with {} of {}.", Setting::Scaling, Command::Inspect.in_full());
    let notes = scaling.notes.iter().map(|note| wording.word(phrase!("{} {}", note.explain().fact, &advice)));
    table(scaling.runs.title, &columns, &[taken].into_iter().chain(notes).collect_vec())
}
