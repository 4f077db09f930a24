//! The report that `ipm_parse -html` writes, as a page or as text copied from one.

use std::path::Path;

use itertools::Itertools;

use crate::formats::profiles::common::{CUT_OFF, rank};
use crate::formats::profiles::markup;
use crate::formats::profiles::words::{self, Row, is_number, line_of, misfit, pattern, rows, value};
use crate::formats::source::ReadOptions;
use crate::profile::{SizeClass, Spread};
use crate::{Bytes, Profile, Ranges, Result, limits, number};

const LABELS: &str = r"\b(command|codename|state|username|group|host|mpi_tasks|start|wallclock|stop|(?:max|total) memory|total gflop/sec|total gflops|switch\(send\)|switch\(recv\)):|(%comm):";
/// What may follow the summary.
const HEADINGS: &str = r" (Regions|Computation|Communication) ";

pub(crate) fn read(path: &Path, _: &ReadOptions, profile: &mut Profile) -> Result<()> {
    let page = words::read(path)?;
    let text = &markup::visible(&page);
    let after = |heading: &str| pattern(heading).find(text).map_or("", |found| &text[found.end()..]);
    summary(text, profile)?;
    regions(after(r"Label Ntasks .{0,80}?%Wall( \[gflop/sec\])?"), profile);
    counters(after("Event Count Pop"), after(r"Ntasks Avg Min\S* Max\S*"), profile)?;
    let events = after("Communication Event Statistics");
    let is_whole =
        event_table(events, profile).map_err(|(error, part)| error.on_line(line_of(text, part)))?;
    if !is_whole || page.contains("<html") && !page.contains("</html>") {
        profile.warn(CUT_OFF);
    }
    host_list(after("Hostlist Ranks"), profile)?;
    profile.note("The report gives no times by rank. IPM's XML log has them.");
    super::explain(profile);
    Ok(())
}

fn summary(text: &str, profile: &mut Profile) -> Result<()> {
    let (labels, headings) = (pattern(LABELS), pattern(HEADINGS));
    let found = labels.find_iter(text).collect_vec();
    let mut seen = Vec::new();
    for (at, label) in found.iter().enumerate() {
        let name = label.as_str().trim_end_matches(':').split_whitespace().join(" ").to_lowercase();
        let rest = &text[label.end()..];
        // The last value has no label to end it.
        let length = found.get(at + 1).map(|next| next.start() - label.end());
        let length = length.or_else(|| headings.find(rest).map(|heading| heading.start()));
        if let Some(length) = length.filter(|_| !seen.contains(&name)) {
            super::summary_item(&name, &rest[..length], profile)
                .map_err(|error| error.on_line(line_of(text, rest)))?;
            seen.push(name);
        }
    }
    Ok(())
}

fn regions(text: &str, profile: &mut Profile) {
    for row in rows(text, is_number).take_while(|row| row.values.len() >= 4 && row.name.len() < 8) {
        let [tasks, mpi, wall] = [0, 1, 2].map(|at| value(row.values[at]));
        let region = profile.regions.entry(row.name.join(" ")).or_default();
        for (quantity, mean) in [(&mut region.time, wall), (&mut region.mpi, mpi)] {
            quantity.stated =
                Spread { mean, total: mean.zip(tasks).map(|(a, b)| a * b), ..Spread::default() };
        }
    }
}

fn counters(totals: &str, statistics: &str, profile: &mut Profile) -> Result<()> {
    let in_brackets = |word: &str| word.strip_prefix('(')?.strip_suffix(')').and_then(number::digits);
    let table = |text| {
        rows(text, |word| word == "*" || is_number(word) || in_brackets(word).is_some())
            .take_while(|row| row.name.len() == 1)
    };
    for row in table(totals).take_while(|row| row.values.len() == 2) {
        profile.counters.entry(row.label().to_owned()).or_default().stated.total = value(row.values[0]);
    }
    for row in table(statistics) {
        let [_, mean, min, min_rank, max, max_rank] = row.values[..] else { break };
        let stated = &mut profile.counters.entry(row.label().to_owned()).or_default().stated;
        [stated.mean, stated.min, stated.max] = [mean, min, max].map(value);
        stated.min_rank = in_brackets(min_rank).map(rank).transpose()?;
        stated.max_rank = in_brackets(max_rank).map(rank).transpose()?;
    }
    Ok(())
}

/// Reads the table of calls by size. False if the text ends before the table does.
fn event_table<'a>(text: &'a str, profile: &mut Profile) -> Result<bool, (crate::Error, &'a str)> {
    let Some(header) = pattern(r"^.{0,200}?Buffer Size.{0,200}?%Wall").find(text) else { return Ok(false) };
    let has = |column| usize::from(pattern(column).is_match(header.as_str()));
    let (members, mean) = (has("Comm Size"), has("Avg Time"));
    let table = rows(&text[header.end()..], is_number).collect_vec();
    let columns = 7 + members + mean;
    // The page's own text may stand between the rows, and follows them.
    let is_call =
        |row: &Row| row.values.len() == columns || row.label().starts_with("MPI_") && !row.values.is_empty();
    let (mut covered, mut is_whole) =
        (0.0, text.ends_with('\n') || table.last().is_some_and(|last| last.name.len() > 1));
    for (at, row) in table.iter().enumerate().filter(|row| is_call(row.1)) {
        if row.values.len() != columns {
            is_whole = false;
            if at + 1 == table.len() {
                break;
            }
            return Err((misfit(row), row.label()));
        }
        let column = |at: usize| value(row.values[members + at]).unwrap_or(0.0);
        let [bytes, calls, time, least, most, share] = [0, 1, 2, 3 + mean, 4 + mean, 5 + mean].map(column);
        let members =
            number::digits(row.values[0]).filter(|&size| members == 1 && size > 0).map(|size| [size; 2]);
        let class = SizeClass { members, ..SizeClass::exact(row.label(), Bytes(bytes as u64)) };
        let size = profile.sizes.entry(class).or_default();
        size.add(calls, Some(time));
        size.one_call.add(least, most);
        let call = profile.calls.entry(row.label().to_owned()).or_default();
        call.calls.add_to_total(calls);
        call.time.add_to_total(time);
        call.bytes.add_to_total(calls * bytes);
        call.one_call.add(least, most);
        covered += share;
    }
    profile.note(format!(
        "Calls and sizes are sums of the rows in the report's event table, which cover {:.0}% of the MPI time.",
        f64::min(covered, 100.0)
    ));
    Ok(is_whole)
}

fn host_list(text: &str, profile: &mut Profile) -> Result<()> {
    let is_ranks = |word: &str| word.bytes().all(|byte| byte.is_ascii_digit() || b",-".contains(&byte));
    let mut placed = 0u64;
    for row in rows(text, is_ranks).take_while(|row| row.name.len() == 1) {
        for item in row.values.iter().flat_map(|word| word.split(',')).filter(|item| !item.is_empty()) {
            let ranks: Ranges = item.parse()?;
            placed = limits::RANKS.check(placed.saturating_add(ranks.count()))? as u64;
            ranks.iter().try_for_each(|number| rank(number).map(|rank| profile.place(rank, row.label())))?;
        }
    }
    Ok(())
}
