//! The tables of `inspect` and `compare` in a page.

use alltoallsim_results::table::{self, Cell, Table};
use alltoallsim_traces::{Command, Setting, Wording, phrase};
use itertools::Itertools;
use maud::{Markup, Render, html};

use super::parts::{DASH, Value, or_dash, table};
use crate::analysis::{heading, shown};
use crate::plot::{Source, clipped};

/// The most rows of a table.
const ROWS: usize = 200;
/// Longer text in a table is folded.
const LONG: usize = 72;

/// The rows of a table that matter most. `source` is given a column's name.
pub(super) fn excerpt(it: &Table, source: impl Fn(&str) -> Source, wording: Wording) -> Markup {
    let align = |at: usize| if it.has_text(at) { "" } else { ">" };
    let headings = it.columns.iter().enumerate().map(|(at, name)| format!("{}{}", align(at), heading(name)));
    let cell = |(name, cell): (&String, &Cell)| match table::Unit::of(name).0 {
        _ if *cell == Cell::Absent => DASH.render(),
        table::Unit::Plain => match shown(name, cell) {
            long if long.chars().count() > LONG => {
                html! { details.long { summary { (clipped(&long, LONG / 2)) } (cell.to_string()) } }
            }
            text => text.render(),
        },
        table::Unit::Seconds => or_dash(cell.number().map(|seconds| Value::time(source(name), seconds))),
        _ => Value::text(source(name), shown(name, cell)).render(),
    };
    let rows = it.excerpt(ROWS).into_iter().map(|row| it.columns.iter().zip(row).map(cell).collect());
    let export = wording.word(phrase!("{} {}", Command::Inspect.in_full(), Setting::Export));
    let cut = html! {
        "These are " (ROWS) " of " (it.rows.len()) " rows. " code { (export) } " writes all."
    };
    html! { (table(&headings.collect_vec(), rows)) @if it.rows.len() > ROWS { p.note { (cut) } } }
}
