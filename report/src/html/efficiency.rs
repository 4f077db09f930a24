//! The POP table in colour: a row for each factor, and a column for each run or region.

use alltoallsim_results::scaling::Scaling;
use alltoallsim_traces::profile::Efficiency;
use alltoallsim_traces::terms;
use itertools::Itertools;
use maud::{Markup, html};

use super::parts::{self, Value, capital, card, or_dash};
use super::shown::Shown;
use crate::plot::{Source, clipped};

/// An efficiency under the first needs attention, and one under the second is poor.
const GRADES: [f64; 2] = [0.8, 0.6];
/// The most columns.
const COLUMNS: usize = 12;
/// The column of the scaling table and the depth of each of [`terms::POP`].
const FACTORS: [(&str, usize); 13] = [
    ("global", 0),
    ("parallel", 0),
    ("mpi_parallel", 1),
    ("load_balance", 1),
    ("within_hosts", 2),
    ("between_hosts", 2),
    ("communication", 1),
    ("serialisation", 2),
    ("transfer", 2),
    ("computation_scaling", 0),
    ("instruction_scaling", 1),
    ("ipc_scaling", 1),
    ("frequency_scaling", 1),
];

pub(super) struct Column {
    name: String,
    source: Source,
    elapsed_s: Option<f64>,
    /// In the order of [`FACTORS`]. Those at the end may be missing.
    factors: Vec<Option<f64>>,
    is_contradicted: bool,
}

impl Column {
    pub fn of(name: &str, source: Source, it: &Efficiency) -> Self {
        let balance = [it.load_balance, it.load_balance_in, it.load_balance_out];
        let factors = [
            [None, it.parallel, it.mpi_parallel],
            balance,
            [it.communication, it.serialisation, it.transfer],
        ]
        .concat();
        Self {
            name: name.to_owned(),
            source,
            elapsed_s: it.elapsed_s,
            factors,
            is_contradicted: !it.contradictions.is_empty(),
        }
    }

    fn cell(&self, row: usize) -> Option<Markup> {
        // It is graded as it is shown.
        let (value, key) = ((100.0 * (*self.factors.get(row)?)?).round() / 100.0, FACTORS[row].0);
        let may_pass_one = key == "global" || key.ends_with("_scaling");
        let grade = match value {
            _ if self.is_contradicted || (value > 1.0 && !may_pass_one) => "impossible",
            _ if value >= GRADES[0] => "good",
            _ if value >= GRADES[1] => "fair",
            _ => "poor",
        };
        let source =
            if matches!(key, "serialisation" | "transfer") { Source::Predicted } else { self.source };
        Some(html! { span.grade.(grade) { (Value::text(source, format!("{value:.2}"))) } })
    }
}

pub(super) fn table(title: &str, all: &[Column], notes: &[String]) -> Markup {
    let columns = &all[..all.len().min(COLUMNS)];
    let is_known = |row: &usize| columns.iter().any(|column| column.cell(*row).is_some());
    if !(0..FACTORS.len()).any(|row| is_known(&row)) {
        return Markup::default();
    }
    let elapsed =
        columns.iter().map(|column| or_dash(column.elapsed_s.map(|time| Value::time(column.source, time))));
    let elapsed = [html! { "Elapsed time" }].into_iter().chain(elapsed).chain([html! {}]).collect();
    let rows = (0..FACTORS.len()).filter(is_known).map(|row| {
        let term = terms::POP[row];
        let name = html! { b.factor.{ "depth-" (FACTORS[row].1) } { (capital(term.name)) } };
        let values = columns.iter().map(|column| or_dash(column.cell(row)));
        [name].into_iter().chain(values).chain([html! { small { (term.definition) } }]).collect()
    });
    let names = columns.iter().map(|column| format!(">{}", clipped(&column.name, 36)));
    let headings = [String::new()].into_iter().chain(names).chain(["definition".to_owned()]).collect_vec();
    let body = html! {
        div.pop { (parts::table(&headings, [elapsed].into_iter().chain(rows))) }
        p.note {
            span.grade.good { (GRADES[0]) " or more" } " "
            span.grade.fair { (GRADES[1]) " or more" } " "
            span.grade.poor { "less" } " "
            @if columns.iter().any(|column| column.is_contradicted) { span.grade.impossible { "contradictory" } " " }
            }
        p.note {
            "Each factor is the product of those indented under it. "
            @if all.len() > COLUMNS { "These are the first " (COLUMNS) " of " (all.len()) ". " }
            (notes.iter().unique().join(" "))
        }
    };
    card(title, body, &terms::OF_PROFILES[2..])
}

pub(super) fn scaling(scaling: &Scaling, shown: &Shown) -> Markup {
    let runs = &scaling.runs;
    let columns = runs.rows.iter().filter_map(|row| {
        let ((name, source), number) =
            (shown.find(&row[0].to_string())?, |key| row[runs.column(key)?].number());
        Some(Column {
            name: format!("{}, {} CPUs", clipped(name, 24), number("cpus")?),
            source,
            elapsed_s: number("elapsed_s"),
            factors: FACTORS.iter().map(|factor| number(factor.0)).collect(),
            is_contradicted: shown
                .profiles
                .iter()
                .any(|totals| totals.name == name && totals.is_contradicted()),
        })
    });
    let taken = "They are taken to be runs of one application, and the first is the reference.".to_owned();
    let notes = scaling
        .notes
        .iter()
        .map(|note| note.replace("with --scaling", "with --scaling of alltoallsim inspect"));
    table(runs.title, &columns.collect_vec(), &[taken].into_iter().chain(notes).collect_vec())
}
