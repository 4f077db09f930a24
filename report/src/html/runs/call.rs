//! One call in detail. The page holds as many calls as it has room for, the slowest first.

use alltoallsim_traces::number::rounded;
use alltoallsim_traces::{Call, Rank, Result, Setting, counted, terms};
use itertools::Itertools;
use maud::{Markup, html};
use rustc_hash::FxHashMap;
use serde_json::json;

use super::sheet::{Measure, Sheet};
use crate::html::Document;
use crate::html::parts::definitions;
use crate::html::ranks::{Order, Rows, matrix, sharing, volume};
use crate::html::store::Item;
use crate::plot::{Axis, Bars, Ink, Layer, Mark, Plot, PlotGroup, Unit, View, colours};

/// The page's data ends at this many bytes.
const ROOM: usize = 10_500_000;
/// The most rows in a call's plots.
const ROWS: usize = 160;
/// The most cells in all the calls' matrices.
const CELLS: usize = 800_000;
/// The most rows in the tables of all calls that have more ranks than their plots have rows.
const LONG_TABLES: usize = 140_000;
const TERMS: [terms::Term; 5] =
    [terms::EXECUTION, terms::LATENESS, terms::WAIT, terms::SENT, terms::RECEIVED];

/// What is known of one member. Times count from the call's first enter, and are not numbers where unknown.
#[derive(Clone, Copy)]
struct Member {
    rank: Rank,
    enter: f64,
    wait: f64,
    execution: f64,
    sent: f64,
    received: f64,
}

/// One call of one run.
struct Detail<'a> {
    sheet: &'a Sheet<'a>,
    call: &'a Call,
    /// By ascending rank.
    members: Vec<Member>,
    rows: Rows<'a>,
}

impl<'a> Detail<'a> {
    fn new(sheet: &'a Sheet, call: &'a Call) -> Self {
        let of = |measure| sheet.in_call(measure, call).map(|value| value.unwrap_or(f64::NAN));
        let (ranks, bytes) = (sheet.run.members(call), sheet.traffic.of_members(call));
        let members =
            itertools::izip!(ranks, of(Measure::LATENESS), of(Measure::WAIT), of(Measure::EXECUTION), bytes);
        let members = members.map(|(&rank, enter, wait, execution, bytes)| Member {
            rank,
            enter,
            wait,
            execution,
            sent: bytes.sent.0 as f64,
            received: bytes.received.0 as f64,
        });
        let members = members.sorted_by_key(|member| member.rank).collect();
        Self { sheet, call, members, rows: Rows::of(ranks.to_vec(), &sheet.hosts, Order::Rank, ROWS) }
    }

    fn story(&self) -> String {
        let Self { sheet, call, members, .. } = self;
        let bytes = Unit::Bytes.show(members.iter().map(|member| member.sent).sum());
        let mut story = format!(
            "Call {} is an {} of {} that moves {bytes}.",
            call.id,
            call.op.name(),
            counted(call.size(), "rank")
        );
        let most = |of: fn(&Member) -> f64| {
            let member =
                members.iter().filter(|member| of(member) > 0.0).max_by(|a, b| of(a).total_cmp(&of(b)))?;
            Some((sheet.hosts.describe(&[member.rank]), Unit::Seconds.show(of(member))))
        };
        let [late, long] = [most(|member| member.enter), most(|member| member.execution)];
        story.extend(
            late.iter().map(|(who, time)| format!(" The last to enter is {who}, {time} after the first.")),
        );
        story.extend(
            long.iter().map(|(who, time)| format!(" The longest execution time is {time}, for {who}.")),
        );
        if late.is_some() {
            story += sheet.note_on_enters(long.is_some());
        }
        story + &sharing([self.rows.each].into_iter(), "the last to enter")
    }

    fn timeline(&self) -> Option<Plot> {
        let key = |member: &&Member| if member.enter.is_nan() { member.execution } else { member.enter };
        let shown = self
            .members
            .chunks(self.rows.each)
            .filter_map(|row| row.iter().max_by(|a, b| key(a).total_cmp(&key(b))))
            .collect_vec();
        let from = shown.iter().map(|member| rounded(member.enter.max(0.0), 3)).collect_vec();
        let bars = |name: &str, colour, share: f64, of: fn(&Member) -> f64| {
            let lengths = shown.iter().enumerate().map(|(row, member)| (row as f64, rounded(of(member), 3)));
            let bars = Bars { from: from.clone(), ..Bars::of(lengths, share * self.rows.thickness()) };
            bars.length
                .iter()
                .any(|length| length.is_finite())
                .then(|| Layer::new(name, Ink::solid(colour), Mark::Bars(bars)))
        };
        let narrow = if shown.len() > 64 { 1.0 } else { 0.45 };
        let layers = [
            bars("execution time, from enter to exit", colours::INDIGO, 1.0, |member| member.execution),
            bars(terms::WAIT.name, colours::AMBER, narrow, |member| member.wait),
        ];
        let (mut layers, y) = (layers.into_iter().flatten().collect_vec(), self.rows.axis());
        let last = self.members.iter().map(|member| member.enter).fold(f64::NAN, f64::max);
        layers.extend(last.is_finite().then(|| Layer::rule("the last enter", last, &y)));
        let ends = shown.iter().map(|member| member.enter.max(0.0) + member.execution).chain([last]);
        let x = Axis::from_zero(
            if last.is_finite() { "time since the first enter" } else { "time since the rank's own enter" },
            Unit::Seconds,
            ends,
        );
        let source = self.sheet.source(Measure::EXECUTION);
        (!layers.is_empty()).then(|| Plot::new(x, y, layers).titled("Enter, wait and exit", source))
    }

    fn counts(&self) -> Result<Option<Plot>> {
        let Some(id) = self.call.matrix.filter(|&id| self.sheet.run.matrices.blocks(id) > 0) else {
            return Ok(None);
        };
        let (row_of, side, ranks) =
            (self.rows.index(), self.rows.groups().len(), self.sheet.run.members(self.call));
        let mut bytes = vec![0.0; side * side];
        for (src, dst, size) in self.sheet.run.matrices.load(id)?.blocks() {
            bytes[row_of[ranks[src].index()] * side + row_of[ranks[dst].index()]] += size.0 as f64;
        }
        let ramp = volume(
            if self.rows.each > 1 { "sum of blocks" } else { terms::BLOCK.name },
            bytes.iter().copied(),
        );
        let y = self.rows.across("from rank", 8).downwards(self.rows.pixels());
        Ok(Some(
            matrix(&bytes, self.rows.across("to rank", 8), y, ramp)
                .titled("Counts", self.sheet.source(Measure::Sent)),
        ))
    }

    fn table(&self) -> serde_json::Value {
        let column = |name: &str, measure: Measure, of: fn(&Member) -> f64| {
            let values = self.members.iter().map(|member| rounded(of(member), 3)).collect_vec();
            json!({ "name": name, "unit": measure.unit(), "source": self.sheet.source(measure), "values": values })
        };
        let columns = [
            column("enter (lateness)", Measure::LATENESS, |member| member.enter),
            column(terms::WAIT.name, Measure::WAIT, |member| member.wait),
            column(terms::EXECUTION.name, Measure::EXECUTION, |member| member.execution),
            column("exit", Measure::EXECUTION, |member| member.enter + member.execution),
            column(terms::SENT.name, Measure::Sent, |member| member.sent),
            column(terms::RECEIVED.name, Measure::Sent, |member| member.received),
        ];
        json!({ "ranks": self.members.iter().map(|member| member.rank).collect_vec(), "columns": columns })
    }
}

/// The all-to-alls of a run: by turns the slowest that is left, and one of an even sample.
fn by_interest<'a>(sheet: &Sheet<'a>) -> Vec<&'a Call> {
    let calls = sheet.rounds.concat();
    let slowest = calls
        .iter()
        .map(|call| (sheet.longest(call).unwrap_or_default(), *call))
        .sorted_by(|a, b| b.0.total_cmp(&a.0));
    let even = (0..calls.len()).sorted_by_key(|at| at.reverse_bits()).map(|at| calls[at]);
    slowest.map(|call| call.1).interleave(even).unique_by(|call| call.id).collect()
}

impl Document {
    pub(super) fn calls(&mut self, sheets: &[Sheet]) -> Result<Markup> {
        let orders = sheets.iter().map(by_interest).collect_vec();
        let Some(first) = orders.iter().position(|calls| !calls.is_empty()) else {
            return Ok(Markup::default());
        };
        let mut kept = vec![Vec::new(); sheets.len()];
        let mut matrices: FxHashMap<_, Option<Item>> = FxHashMap::default();
        let (mut cells, mut long_rows) = (0, 0);
        let turns = (0..orders.iter().map(Vec::len).max().unwrap_or(0)).cartesian_product(sheets);
        for (turn, sheet, call) in
            turns.filter_map(|(turn, sheet)| Some((turn, sheet, *orders[sheet.place].get(turn)?)))
        {
            if self.store.size() > ROOM && (turn, sheet.place) != (0, first) {
                break;
            }
            let (detail, key) = (Detail::new(sheet, call), (sheet.place, call.matrix, call.comm));
            if cells < CELLS && !matrices.contains_key(&key) {
                cells += detail.rows.groups().len().pow(2);
                matrices.insert(key, detail.counts()?.map(|plot| self.store.add(&plot)));
            }
            long_rows += if detail.rows.each > 1 { call.size() } else { 0 };
            let table = (detail.rows.each == 1 || long_rows <= LONG_TABLES).then(|| detail.table());
            let (story, timeline) = (detail.story(), detail.timeline());
            if (turn, sheet.place) == (0, first) {
                let view = View::new(timeline.iter().cloned().chain(detail.counts()?).collect(), &TERMS[..3])
                    .noted(&*story);
                self.plot_groups.push(PlotGroup::new(
                    "slowest-call",
                    &format!("Call {} of {}", call.id, sheet.name),
                    [view],
                ));
            }
            let counts = matrices.get(&key);
            let is_whole = counts.is_some() && table.is_some();
            let item = json!({ "story": story, "timeline": timeline, "counts": counts, "table": table, "whole": is_whole });
            kept[sheet.place].push((call.id, self.store.add(&item)));
        }
        let index = sheets.iter().zip(&kept).map(|(sheet, kept)| {
            let hosts = &sheet.hosts;
            json!({ "calls": kept, "all": orders[sheet.place].len(), "hosts": hosts.labels, "hostOf": hosts.of_rank })
        });
        let index = self.store.add(&index.collect_vec());
        let [held, all] = [kept.iter().map(Vec::len).sum::<usize>(), orders.iter().map(Vec::len).sum()];
        Ok(html! {
            figure.card #call data-index=(index) {
                header {
                    h3 { "Click a call in any plot above, or choose one" }
                    div.chooser {
                        select aria-label="Run" autocomplete="off" hidden[sheets.len() == 1] {
                            @for sheet in sheets.iter().filter(|sheet| !sheet.rounds.is_empty()) {
                                option value=(sheet.place) { (sheet.name) }
                            }
                        }
                        button data-step="-1" aria-label="Previous call" { "←" }
                        label { "call " input type="number" min="0" autocomplete="off"; }
                        button data-step="1" aria-label="Next call" { "→" }
                        button data-step="0" { "slowest" }
                    }
                }
                p.story aria-live="polite" {}
                div.plots {}
                div.scroll.members {}
                @if held < all {
                    p.note {
                        "To stay small, this page holds " (held) " of the " (all) " calls in detail: the \
                            slowest, and an even sample. Choose others with " (self.wording.word(Setting::Calls)) "."
                    }
                }
                (definitions(&TERMS))
            }
        })
    }
}
