//! The page of `report`: runs as they are.

use alltoallsim_studies::diagnose::Diagnosis;
use alltoallsim_studies::samples::Quantity;
use alltoallsim_studies::setup::Caveats;
use alltoallsim_traces::text::counted;
use alltoallsim_traces::{Result, Run};
use itertools::Itertools;
use maud::{Markup, html};

use super::parts::Value;
use super::runs::{FEW, Measure, Sheet, Wiring, glance, names};
use super::{Document, diagnosis};
use crate::plot::{Source, Unit};

/// Runs side by side. `screened` is what the measured ones show of slow hosts and heavy ranks.
pub fn report(runs: &[Run], screened: Option<&Diagnosis>, wiring: &Wiring) -> Result<Document> {
    let mut sheets = Sheet::all(names(runs.iter().map(|run| &*run.source)).into_iter().zip(runs))?;
    sheets.iter_mut().for_each(|sheet| sheet.key = Some(format!("runs/{}/times", sheet.place)));
    let found = screened.filter(|found| !found.findings.is_empty() || !found.undecided.is_empty());
    let headline = found.map_or_else(|| headline(&sheets), diagnosis::headline);
    let mut page = Document::new("Report", headline, &Caveats::default());
    wiring.lay(&mut sheets, &[], &mut page.caveats.warnings);
    page.caveats.assumptions.extend(sheets.iter().flat_map(notes));
    if let Some(screened) = screened {
        let doubts = if found.is_some() { &mut page.caveats.warnings } else { &mut page.caveats.assumptions };
        doubts.extend(screened.caveats.warnings.iter().cloned());
    }
    page.caveats.assumptions.push(match screened.and_then(|screened| screened.sensitivity.delay_s) {
        Some(_) => "Slow hosts and heavy ranks were looked for in the measured times, as those of one application. Links \
                    were not tested: `alltoallsim diagnose` does that.",
        None => "No host, rank or link was tested for a fault: `alltoallsim diagnose` does that.",
    }.to_owned());
    if let Some(found) = found {
        page.findings(found, &mut sheets);
    }
    page.answer.extend(
        sheets
            .iter()
            .take(if found.is_some() { 2 } else { FEW })
            .map(|sheet| describe(sheet, sheets.len() > 1)),
    );
    page.answer.extend(sheets.first().and_then(Sheet::bottleneck).filter(|_| sheets.len() == 1));
    let colour = telling(&sheets, found.is_some());
    page.lead = page.figure(glance(&sheets, colour, found.is_some_and(diagnosis::is_of_ranks)));
    page.tiles(&sheets, |_| String::new());
    page.runs(&sheets, colour)?;
    Ok(page)
}

/// Lateness if ranks wait for much of their time in calls, or something was found. Else execution time.
fn telling(sheets: &[Sheet], found: bool) -> Measure {
    const MUCH: f64 = 0.3;
    let mean = |sheet: &Sheet, quantity| sheet.summary.get(quantity).map_or(0.0, |values| values.mean());
    let waits =
        sheets.iter().any(|sheet| mean(sheet, Quantity::Wait) > MUCH * mean(sheet, Quantity::Execution));
    if found || waits { Measure::LATENESS } else { Measure::EXECUTION }
}

fn headline(sheets: &[Sheet]) -> String {
    let means = sheets.iter().filter_map(|sheet| Some(sheet.summary.get(Quantity::Execution)?.mean()));
    let is_predicted = sheets.iter().all(|sheet| sheet.source(Measure::EXECUTION) == Source::Predicted);
    let spends = if is_predicted { "is predicted to spend" } else { "spends" };
    match (
        means.minmax().into_option().map(|(low, high)| [low, high].map(|mean| Unit::Seconds.show(mean))),
        sheets,
    ) {
        (Some([low, high]), _) if low == high => format!("A rank {spends} {low} in a call, on average"),
        (Some([low, high]), _) => {
            format!("A rank {spends} from {low} to {high} in a call, on average, over {} runs", sheets.len())
        }
        (None, [only]) => format!(
            "{} send {}",
            counted(only.run.ranks(), "rank"),
            Unit::Bytes.show(only.run.bytes().0 as f64)
        ),
        (None, _) => format!("The traffic of {} runs", sheets.len()),
    }
}

/// What a run is, and how long its calls take.
pub(super) fn describe(sheet: &Sheet, named: bool) -> Markup {
    let (run, hosts) = (sheet.run, sheet.hosts.names.len());
    let time = |quantity, share: Option<f64>| {
        let values = sheet.summary.get(quantity)?;
        Some(Value::time(
            sheet.source(Measure::Time(quantity)),
            share.map_or(values.mean(), |share| values.quantile(share)),
        ))
    };
    let origin = Source::from(run.info.origin).name();
    html! {
        @if named { b { (sheet.name) } " is a " } @else { "This is a " }
        (origin) " run of " (counted(run.ranks(), "rank")) " on " @if hosts > 0 { (counted(hosts, "host")) } @else { "unknown hosts" }
        ", with " (counted(run.exchanges().count(), "all-to-all")) " and "
        (Value::new(sheet.source(Measure::Sent), Unit::Bytes, run.bytes().0 as f64)) " sent. "
        @if let Some((mean, p99)) = time(Quantity::Execution, None).zip(time(Quantity::Execution, Some(0.99))) {
            "Its execution time is " (mean) " on average, and " (p99) " at the 99th percentile. "
        } @else { "It has no execution times: " code { "alltoallsim replay" } " predicts them. " }
        @if let Some(wait) = time(Quantity::Wait, None) { "A rank waits " (wait) " for the last to arrive, on average." }
    }
}

/// What the reader must know of how a run was made.
pub(super) fn notes(sheet: &Sheet) -> Vec<String> {
    let (info, name) = (&sheet.run.info, &sheet.name);
    let mut notes = info
        .notes
        .iter()
        .cloned()
        .chain(sheet.run.other_mpi_warning())
        .map(|note| format!("{name}: {note}"))
        .collect_vec();
    if !info.scenario.is_empty() {
        let flags = info.scenario.iter().map(|(flag, value)| format!("{flag} {value}"));
        let flags = flags.chain(info.algorithm.iter().map(|name| format!("algorithm {name}"))).join(", ");
        notes
            .push(format!("{name} was predicted with {flags}. Its inputs were: {}.", info.inputs.join(", ")));
    }
    if !info.timeline && sheet.has(Measure::EXECUTION) {
        notes.push(
            "A run with no timeline has no makespan, and its times count from each call's first enter."
                .to_owned(),
        );
    }
    notes.extend(
        info.clock_uncertainty_s
            .map(|time| format!("The clocks of {name} are aligned to {}.", Unit::Seconds.show(time))),
    );
    notes
}
