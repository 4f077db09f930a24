//! TAU's `profile.<node>.<context>.<thread>` files, in one folder or in one for each metric.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::{EventRow, Owner, TimerRow, tidy};
use crate::formats::profiles::common::rank;
use crate::formats::profiles::markup::unescape;
use crate::formats::profiles::words::{plain, required};
use crate::formats::source::{ReadOptions, Source};
use crate::text::{Lines, after, excerpt};
use crate::{Error, Profile, Result, number};

const METRIC_FOLDER: &str = "MULTI__";
/// The metrics that are time in microseconds, the nearest to wall time first.
const CLOCKS: [&str; 5] = ["TIME", "GET_TIME_OF_DAY", "CLOCK_GET_TIME", "LINUX_TIMERS", "P_WALL_CLOCK_TIME"];
const FACTS: [(&str, &str); 5] = [
    ("Command Line", "command"),
    ("TAU Version", "version"),
    ("Local Time", "start"),
    ("username", "username"),
    ("CPU Type", "processor"),
];

/// One file.
#[derive(Default)]
struct Thread {
    metric: String,
    metadata: String,
    timers: Vec<TimerRow>,
    events: Vec<EventRow>,
    is_whole: bool,
}

fn is_time(metric: &str) -> bool {
    metric.to_uppercase().contains("TIME")
}

/// The node, context and thread in a file's name.
fn numbers(name: &str) -> Option<[u64; 3]> {
    let mut parts = after(name, "profile.")?.split('.').map(number::digits);
    Some([parts.next()??, parts.next()??, parts.next()??])
}

/// The folder of each metric, the best clock first.
fn metric_folders(source: &Source) -> Vec<PathBuf> {
    let metrics =
        source.names.iter().filter_map(|name| Some((after(name, METRIC_FOLDER)?, source.folder.join(name))));
    let order = |metric: &str| {
        (
            CLOCKS.iter().position(|clock| metric.eq_ignore_ascii_case(clock)).unwrap_or(CLOCKS.len()),
            !is_time(metric),
        )
    };
    metrics
        .filter(|metric| metric.1.is_dir())
        .sorted_by_key(|metric| order(metric.0))
        .map(|metric| metric.1)
        .collect()
}

/// The folder, if it holds TAU's files or its folders of them.
pub(crate) fn timed_folder(source: &Source) -> Option<PathBuf> {
    let holds_files =
        source.names.iter().any(|name| numbers(name).is_some()) || !metric_folders(source).is_empty();
    (source.path.is_dir() && holds_files).then(|| source.path.clone())
}

fn threads(folder: &Path) -> Result<Vec<(Owner, PathBuf)>> {
    let names = Source::folder(folder)?.names;
    let files = names.iter().filter_map(|name| Some((numbers(name)?, folder.join(name)))).sorted();
    let owner = |[node, context, thread]: [u64; 3]| {
        Ok(Owner::Thread { rank: rank(node)?, is_main: context == 0 && thread == 0 })
    };
    files.dedup_by(|a, b| a.0 == b.0).map(|(numbers, path)| Ok((owner(numbers)?, path))).collect()
}

/// The files of all threads and metrics, if this is one of them or their folder.
pub(crate) fn family(source: &Source) -> Vec<PathBuf> {
    let has_threads = source.names.iter().any(|name| numbers(name).is_some());
    let folders = metric_folders(source).into_iter().chain(has_threads.then(|| source.folder.clone()));
    folders.flat_map(|folder| threads(&folder).unwrap_or_default()).map(|(_, path)| path).collect()
}

/// `path` is a folder, or one file that stands for its folder.
pub(crate) fn read(path: &Path, options: &ReadOptions, profile: &mut Profile) -> Result<()> {
    let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
    let (mut files, mut other_metrics) = (threads(folder)?, Vec::new());
    if path.is_file() && !files.iter().any(|file| file.1 == path) {
        files = vec![(Owner::Thread { rank: rank(0)?, is_main: true }, path.to_owned())];
        profile.note("The file is not named profile.N.C.T, so it is taken to be rank 0 alone.");
    } else if files.is_empty() {
        other_metrics = metric_folders(&Source::folder(folder)?);
        files = other_metrics
            .drain(..other_metrics.len().min(1))
            .map(|first| threads(&first))
            .flatten_ok()
            .try_collect()?;
    }
    let mut tick = None;
    profile.lists_all_calls = true;
    for (owner, path) in files {
        let thread = Lines::parse(&path, parse)?;
        if !thread.is_whole {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            profile.warn(format!("{name} is cut off. Only what comes before the cut is counted."));
            profile.lists_all_calls = false;
        }
        if thread.timers.is_empty() {
            continue;
        }
        profile.describe("metric", &thread.metric);
        let tick = *tick.get_or_insert_with(|| super::tick(is_time(&thread.metric), options, profile));
        super::add_timers(owner, &thread.timers, tick, profile);
        thread.events.iter().try_for_each(|event| super::add_event(owner, event, profile))?;
        describe(owner, &thread.metadata, profile);
    }
    other_metrics.iter().try_for_each(|folder| add_counter(folder, profile))?;
    super::explain(profile);
    Ok(())
}

fn describe(owner: Owner, metadata: &str, profile: &mut Profile) {
    let get = |name: &str| {
        let (_, rest) = metadata.split_once(&format!("<name>{name}</name><value>"))?;
        Some(unescape(rest.split_once("</value>")?.0))
    };
    FACTS.iter().for_each(|(key, name)| profile.describe(name, &get(key).unwrap_or_default()));
    if let Owner::Thread { rank, .. } = owner {
        let host = ["Hostname", "Node Name", "MPI Processor Name"].into_iter().find_map(get);
        profile.place(rank, &host.unwrap_or_default());
    }
}

/// Another metric, as each rank's count in its top timer.
fn add_counter(folder: &Path, profile: &mut Profile) -> Result<()> {
    for (owner, path) in threads(folder)? {
        let thread = Lines::parse(&path, parse)?;
        let adds_up = !is_time(&thread.metric) || matches!(owner, Owner::Thread { is_main: true, .. });
        if let Some(count) = super::top(&thread.timers).filter(|_| adds_up) {
            owner.add(profile.counters.entry(thread.metric).or_default(), count);
        }
    }
    profile.note(format!("For a counter by function, inspect its own {METRIC_FOLDER} folder."));
    Ok(())
}

fn parse(lines: &mut Lines) -> Result<Thread> {
    let mut thread = Thread::default();
    // The rows that the current table has yet to give.
    let (mut owed, mut in_events) = (0, false);
    while lines.advance()? {
        let line = &*plain(lines.text());
        let counted =
            line.split_once(' ').and_then(|(count, what)| Some((number::digits(count)?, what.trim())));
        let is_heading = |what: &str| {
            ["templated_functions", "aggregates", "userevents"].iter().any(|name| what.starts_with(name))
        };
        if let Some((count, what)) = counted.filter(|counted| is_heading(counted.1)) {
            if owed > 0 {
                return Err(Error::new(
                    format!("the table before this line lacks {owed} of its rows"),
                    "copy the file again",
                ));
            }
            if let Some(metric) = after(what, "templated_functions") {
                let metric = after(metric, "_MULTI_").unwrap_or(metric.trim_start_matches('_'));
                (owed, thread.metric) =
                    (count, if metric.is_empty() { CLOCKS[0] } else { metric }.to_owned());
            } else {
                (in_events, thread.is_whole) = (what == "userevents", true);
                owed = if in_events { count } else { 0 };
            }
        } else if line.starts_with('#') || !line.starts_with('"') && thread.timers.is_empty() {
            thread.metadata += line;
        } else if owed > 0 {
            let row = if in_events {
                event(line).map(|row| thread.events.push(row))
            } else {
                timer(line).map(|row| thread.timers.push(row))
            };
            if row.is_err() && !lines.is_terminated() {
                break;
            }
            row?;
            owed -= 1;
        }
    }
    thread.is_whole &= owed == 0;
    Ok(thread)
}

/// A quoted name, which may hold anything, and the five numbers after it.
fn columns(row: &str) -> Result<(String, [f64; 5])> {
    let parts = row.strip_prefix('"').and_then(|row| row.rsplit_once('"'));
    let values: Vec<f64> =
        parts.iter().flat_map(|parts| parts.1.split_whitespace()).map(required).try_collect()?;
    parts.map(|parts| tidy(parts.0)).zip(values.try_into().ok()).ok_or_else(|| {
        Error::new(
            format!("`{}` is not a quoted name and five numbers", excerpt(row)),
            "give the file as TAU wrote it",
        )
    })
}

fn timer(line: &str) -> Result<TimerRow> {
    let (name, [calls, _, exclusive, inclusive, _]) =
        columns(line.rsplit_once(" GROUP=\"").map_or(line, |parts| parts.0))?;
    Ok(TimerRow { name, calls, exclusive, inclusive })
}

fn event(line: &str) -> Result<EventRow> {
    // An event with no samples can have `nan` for its mean.
    let (name, [samples, max, min, mean, _]) = columns(
        &line.replace(" -nan", " 0").replace(" nan", " 0").replace(" -NAN", " 0").replace(" NAN", " 0"),
    )?;
    Ok(EventRow { name, samples, max, min, mean })
}
