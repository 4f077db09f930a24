//! Backtraces: the stack from which each call was made.

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::files::{Files, Kind};
use super::header::Key;
use crate::text::{Lines, after};
use crate::{Ranges, Result, RunBuilder, limits};

/// The distinct stacks, and the stack of each call. A replay needs none, so a bad file only gets a note.
pub(super) fn read_all(files: &Files, run: &mut RunBuilder) -> (Vec<String>, FxHashMap<Key, usize>) {
    let (mut stacks, mut site_of) = (IndexSet::new(), FxHashMap::default());
    for file in files.of(Kind::Backtrace) {
        match Lines::parse(&file.path, |lines| read(lines, site_of.len())) {
            Ok(Some((stack, calls))) => {
                let site = stacks.insert_full(stack).0;
                site_of.extend(calls.iter().map(|number| (Key { lead: file.lead, number }, site)));
            }
            Ok(None) => {}
            Err(_) => run.note(format!("{} cannot be read, so its calls have no call site.", file.name)),
        }
    }
    (stacks.into_iter().collect(), site_of)
}

/// The stack and the calls of its first context. The profiler writes later contexts from the wrong memory.
fn read(lines: &mut Lines, calls_so_far: usize) -> Result<Option<(String, Ranges)>> {
    let mut frames = Vec::new();
    while lines.advance()? {
        if let Some(calls) = after(lines.text(), "Calls:") {
            let calls: Ranges = calls.parse()?;
            limits::CALLS.check(calls.count().saturating_add(calls_so_far as u64))?;
            let of_profiler =
                |frame: &&String| frame.starts_with("liballtoall") || frame.starts_with("libc.so");
            return Ok(Some((frames.iter().filter(|frame| !of_profiler(frame)).join(" < "), calls)));
        }
        frames.extend(frame(lines.text()));
    }
    Ok(None)
}

/// `object(symbol+0x1f)`, or `object(0x4dd157)` if it has no symbol. An offset is the same in every process.
fn frame(line: &str) -> Option<String> {
    let (place, address) = line.strip_suffix(']')?.rsplit_once('[')?;
    let (object, symbol) = place.trim().trim_end_matches(')').rsplit_once('(').unwrap_or((place.trim(), ""));
    Some(format!("{}({})", object.rsplit('/').next()?, if symbol.is_empty() { address } else { symbol }))
}
