//! The text that `pprof` prints.

use std::path::Path;

use itertools::Itertools;

use super::{EventRow, Owner, TimerRow};
use crate::formats::profiles::common::{CUT_OFF, rank};
use crate::formats::profiles::words::{self, line_of, offset, pattern, rows, value};
use crate::formats::source::ReadOptions;
use crate::{Error, Profile, Result, limits, number};

const HEADING: &str = r"(?<events>USER EVENTS Profile\s*:\s*)?NODE (?<node>\d+)\s*[;,]\s*CONTEXT (?<context>\d+)\s*[;,]\s*THREAD (?<thread>\d+):?|FUNCTION SUMMARY \((?<summary>\w+)\):?";
const MICROSECONDS_IN_ONE_MS: f64 = 1e3;

/// A plain number, or milliseconds as `17,139`, `3:18.427` or `1:02:03.456`.
fn parse_number(word: &str) -> Option<f64> {
    if !word.starts_with(|c: char| c.is_ascii_digit() || c == '-') || word.ends_with([',', ':']) {
        return ["nan", "NAN", "INF"].contains(&word).then_some(0.0);
    }
    if word.contains(':') {
        return word.split(':').try_fold(0.0, |sum, part| Some(60.0 * sum + 1e3 * value(part)?));
    }
    let is_grouped = word.split(',').skip(1).all(|group| group.len() == 3);
    value(&word.replace(',', "")).filter(|_| is_grouped).or(word.eq_ignore_ascii_case("-nan").then_some(0.0))
}

/// The rows of a table, and whether it ends within one.
struct Table<const N: usize> {
    rows: Vec<([f64; N], String)>,
    is_cut: bool,
}

impl<const N: usize> Table<N> {
    /// Each row is `N` numbers and then a name, which can hold numbers too. `text` is the whole file.
    fn parse(text: &str, block: &str) -> Result<Self> {
        let mut table = Self { rows: Vec::new(), is_cut: false };
        let same_line = |a: &str, b: &str| !text[offset(text, a)..offset(text, b)].contains('\n');
        // The numbers of the row being read, and its name so far.
        let (mut numbers, mut name): (Option<[f64; N]>, Vec<&str>) = (None, Vec::new());
        let mut pieces = rows(block, |word| parse_number(word).is_some()).peekable();
        while let Some(piece) = pieces.next() {
            name.extend(&piece.name);
            let own = piece.values.len().checked_sub(N).filter(|_| pieces.peek().is_some());
            let (in_name, next) = piece.values.split_at(own.unwrap_or(piece.values.len()));
            if let Some(stray) =
                in_name.iter().find(|word| !name.last().is_some_and(|last| same_line(last, word)))
            {
                // A wrapped name can end in one number. More than that is a row with too few.
                if pieces.peek().is_none() {
                    table.is_cut = true;
                    break;
                } else if in_name.len() > 1 && numbers.is_some() {
                    let cause = format!("this row does not have {N} numbers and a name");
                    return Err(Error::new(cause, "copy the report again").on_line(line_of(text, stray)));
                }
            }
            name.extend(in_name);
            if let Ok(next) = next.iter().filter_map(|word| parse_number(word)).collect_vec().try_into() {
                table.rows.extend(numbers.replace(next).map(|numbers| (numbers, name.join(" "))));
                name.clear();
            }
        }
        table.rows.extend(numbers.map(|numbers| (numbers, name.join(" "))));
        Ok(table)
    }
}

/// Whether the numbers of a row come within the length of a long name.
fn row_follows(text: &str) -> bool {
    const LONG_NAME: usize = 24;
    let numeric = text.split_whitespace().take(LONG_NAME).map(|word| parse_number(word).is_some());
    numeric.dedup_with_count().any(|(count, is_number)| is_number && count >= 5)
}

/// A block up to the end of its table: a rule, an empty line, or for the last block the last line with a row.
fn table_of(block: &str, is_last: bool) -> &str {
    let start =
        pattern(r"(total (msec|counts)|usec/call|Event Name)(\s|usec/call|Count/Call|-{3,})*").find(block);
    let table = start.map_or(block, |header| block[header.end()..].split("-----").next().unwrap_or_default());
    if !is_last {
        return table;
    }
    let leading_numbers =
        |line: &str| line.split_whitespace().take_while(|word| parse_number(word).is_some()).count();
    let mut lines = table.split_inclusive('\n').filter(|line| !line.trim().is_empty()).peekable();
    let mut end = 0;
    while let Some(line) = lines.next() {
        // A line of words belongs to the table only if it is a name that was wrapped after its numbers.
        let wrapped = leading_numbers(line) == line.split_whitespace().count();
        if leading_numbers(line) == 0
            && lines.peek().is_none_or(|next| leading_numbers(next) == 0)
            && !row_follows(&table[offset(table, line)..])
        {
            break;
        }
        let last = if wrapped { lines.peek().unwrap_or(&line) } else { line };
        end = offset(table, last) + last.len();
    }
    &table[..end]
}

fn timer(
    [_, exclusive, inclusive, calls, callees, per_call]: [f64; 6],
    name: String,
    is_time: bool,
) -> TimerRow {
    // Times of 1 ms and more are cut to whole milliseconds, and counts to four digits. For few calls, the whole
    // counts per call are finer.
    let unit = if is_time { MICROSECONDS_IN_ONE_MS } else { 1.0 };
    let (exclusive, printed) = (exclusive * unit, inclusive * unit);
    let step = if is_time && printed >= unit { unit } else { printed * 1e-3 };
    let is_finer = calls < step && (calls * per_call - printed).abs() <= step + calls;
    let inclusive = if is_finer { calls * per_call } else { printed };
    TimerRow { name, calls, exclusive: if callees == 0.0 { inclusive } else { exclusive }, inclusive }
}

/// Whether the exclusive times fall short of the top timer's, by more than their rounding.
fn lacks_rows(rows: &[TimerRow], is_time: bool) -> bool {
    let rounding = if is_time { rows.len() as f64 * MICROSECONDS_IN_ONE_MS } else { 0.0 };
    let all: f64 = rows.iter().filter(|row| !row.name.contains(" => ")).map(|row| row.exclusive).sum();
    super::top(rows).is_some_and(|top| all + rounding < 0.999 * top)
}

pub(crate) fn read(path: &Path, options: &ReadOptions, profile: &mut Profile) -> Result<()> {
    let text = &words::read(path)?;
    let is_time = text.contains("usec/call");
    let tick = super::tick(is_time, options, profile);
    let headings = pattern(HEADING).captures_iter(text).collect_vec();
    let spans = headings.iter().filter_map(|heading| heading.get(0)).collect_vec();
    let (mut seen, mut summaries, mut is_cut) = (std::collections::BTreeSet::new(), Vec::new(), false);
    for (at, heading) in headings.iter().enumerate() {
        let end = spans.get(at + 1).map(|next| next.start());
        let block = table_of(&text[spans[at].end()..end.unwrap_or(text.len())], end.is_none());
        let part = |name| heading.name(name).map_or(Ok(0), |digits| number::whole(digits.as_str()));
        let (node, context, thread) = (part("node")?, part("context")?, part("thread")?);
        let owner = match heading.name("summary").map(|kind| kind.as_str().to_lowercase()).as_deref() {
            Some("total") => Owner::Total,
            Some("mean") => Owner::Mean,
            Some(_) => continue,
            None => Owner::Thread { rank: rank(node)?, is_main: context == 0 && thread == 0 },
        };
        let is_events = heading.name("events").is_some();
        if !seen.insert((heading.name("summary").map(|kind| kind.as_str()), is_events, node, context, thread))
        {
            profile.warn("The file holds several reports, and only the first is read.");
            break;
        }
        if is_events {
            for ([samples, max, min, mean, _], name) in Table::parse(text, block)?.rows {
                super::add_event(owner, &EventRow { name, samples, max, min, mean }, profile)?;
            }
            continue;
        }
        let table = Table::parse(text, block)?;
        is_cut |= table.is_cut || table.rows.is_empty();
        let rows = table.rows.into_iter().map(|(numbers, name)| timer(numbers, name, is_time)).collect_vec();
        is_cut |= end.is_none() && lacks_rows(&rows, is_time);
        match owner {
            Owner::Thread { .. } => super::add_timers(owner, &rows, tick, profile),
            summary => summaries.push((summary, rows)),
        }
    }
    let held = profile.wall.by_rank().len();
    // The total over the mean is the number of threads. They are ranks if each called MPI_Init.
    let inits = |owner| {
        summaries
            .iter()
            .filter(|summary| summary.0 == owner)
            .flat_map(|summary| &summary.1)
            .find(|row| row.name.starts_with("MPI_Init"))
    };
    profile.ranks = inits(Owner::Total).map(|row| limits::RANKS.check(row.calls as u64)).transpose()?;
    if held == 0 {
        summaries.iter().for_each(|(owner, rows)| super::add_timers(*owner, rows, tick, profile));
        profile.note("It holds only pprof's summary, with no figures by rank.");
    }
    if is_cut || held > 1 && summaries.is_empty() {
        profile.warn(format!("{CUT_OFF} The job may have had more ranks or timers."));
    }
    profile.lists_all_calls = !is_cut;
    super::explain(profile);
    Ok(())
}
