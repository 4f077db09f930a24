//! Which file of a collective_profiler folder is which, by name.

use std::path::PathBuf;
use std::sync::LazyLock;

use itertools::Itertools;
use regex_lite::Regex;

use crate::formats::source::Source;
use crate::text::{self, Lines};
use crate::{Error, Op, Rank, Result, RunBuilder, limits, number};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    SendCounts,
    ReceiveCounts,
    CallCounts,
    Execution,
    LateArrival,
    Locations,
    Summary,
    Backtrace,
    /// Written in format version 6 or earlier.
    Old,
}

/// `c` is the collective, `l` the lead rank, and `n` the number of a communicator, call or stack.
const NAMES: [(Kind, &str); 9] = [
    (Kind::SendCounts, r"send-counters\.job\d+\.rank(?<l>\d+)\.txt"),
    (Kind::ReceiveCounts, r"recv-counters\.job\d+\.rank(?<l>\d+)\.txt"),
    (Kind::CallCounts, r"counts\.rank(?<l>\d+)_call(?<n>\d+)\.md"),
    (Kind::Execution, r"(?<c>\w+)_execution_times\.rank(?<l>\d+)_comm(?<n>\d+)(_job\d+)?\.md"),
    (Kind::LateArrival, r"(?<c>\w+)_late_arrival_times\.rank(?<l>\d+)_comm(?<n>\d+)(_job\d+)?\.md"),
    (Kind::Locations, r"(?<c>\w+)_locations_comm(?<n>\d+)_rank(?<l>\d+)\.md"),
    (Kind::Summary, r"profile_(?<c>[a-z]+)_job\d+\.rank(?<l>\d+)\.md"),
    (Kind::Backtrace, r"(?<c>\w+)_backtrace_rank(?<l>\d+)_trace(?<n>\d+)\.md"),
    (
        Kind::Old,
        r"(send|recv)-counters\..*txt|(a2a-|late-arrivals-)?timings\..*md|\w+(_times\.|locations_)rank\d+_call\d+\.md",
    ),
];

static PATTERNS: LazyLock<Vec<(Kind, Regex)>> = LazyLock::new(|| {
    let compile =
        |(kind, name)| (kind, Regex::new(&format!("(?i)^(?:{name})$")).expect("the pattern is valid"));
    NAMES.into_iter().map(compile).collect()
});

pub(super) fn is_known(name: &str) -> bool {
    // Most names are ruled out here, which spares other formats the cost of compiling the patterns.
    let lower = name.to_ascii_lowercase();
    (lower.ends_with(".md") || lower.contains("-counters."))
        && PATTERNS.iter().any(|known| known.1.is_match(name))
}

#[derive(Debug)]
pub(super) struct File {
    pub kind: Kind,
    pub lead: Rank,
    /// The communicator's number, or for per-call counts the call's.
    pub number: u64,
    pub collective: Option<String>,
    pub path: PathBuf,
    pub name: String,
}

pub(super) struct Files(Vec<File>);

impl Files {
    pub(super) fn list(source: &Source, run: &mut RunBuilder) -> Result<Self> {
        let mut files = Vec::new();
        for name in &source.names {
            let found = PATTERNS.iter().find_map(|(kind, pattern)| Some((*kind, pattern.captures(name)?)));
            let Some((kind, parts)) = found else { continue };
            let path = source.folder.join(name);
            let part = |group: &str| parts.name(group).map_or(Ok(0), |digits| number::whole(digits.as_str()));
            let lead = part("l").and_then(|lead| limits::RANKS.check(lead.saturating_add(1)));
            let lead = Rank::at(lead.map_err(|error| error.in_file(&path))? - 1);
            let collective = parts.name("c").map(|name| name.as_str().to_lowercase());
            files.push(File { kind, lead, number: part("n")?, collective, path, name: name.clone() });
        }
        files.sort_by(|a, b| a.identity().cmp(&b.identity()));
        for (a, b) in files
            .iter()
            .tuple_windows()
            .filter(|(a, b)| a.kind < Kind::Summary && a.identity() == b.identity())
        {
            if text::read(&a.path)? != text::read(&b.path)? {
                let cause = format!("{} holds the same calls from another job", b.name);
                return Err(
                    Error::new(cause, "keep one job's file of each kind in the folder").in_file(&a.path)
                );
            }
        }
        files.dedup_by(|b, a| a.identity() == b.identity());
        let files = Self(files);
        files.check_counts(run)?;
        Ok(files)
    }

    fn check_counts(&self, run: &mut RunBuilder) -> Result<()> {
        let has_counts = self.of(Kind::SendCounts).chain(self.of(Kind::CallCounts)).next().is_some();
        let old = "collective_profiler's format version 6 or earlier, which is not read";
        match (self.of(Kind::Old).next(), has_counts) {
            (Some(file), true) => {
                run.note(format!("{} and any like it are in {old}. They are left out.", file.name))
            }
            (Some(file), false) => {
                return Err(Error::new(format!("it is in {old}"), "capture again with a newer one")
                    .in_file(&file.path));
            }
            (None, true) => {}
            (None, false) => {
                self.0
                    .iter()
                    .filter_map(|file| file.collective.as_deref())
                    .try_for_each(|name| super::header::collective(name).map(drop))?;
                return Err(Error::new(
                    "it has collective_profiler files, but no send counts",
                    "add send-counters.job*.rank*.txt or counts.rank*_call*.md from a run with the counts library",
                ));
            }
        }
        Ok(())
    }

    pub(super) fn of(&self, kind: Kind) -> impl Iterator<Item = &File> {
        self.0.iter().filter(move |file| file.kind == kind)
    }

    /// The collective that the files' names give, if they all give the same.
    pub(super) fn named_collective(&self) -> Option<&str> {
        self.0.iter().filter_map(|file| file.collective.as_deref()).all_equal_value().ok()
    }

    /// Drops the files of other collectives than the one that has counts.
    pub(super) fn keep_collective(&mut self, op: Op, run: &mut RunBuilder) {
        self.0.retain(|file| match file.collective.as_deref().filter(|&name| name != op.name()) {
            Some(other) => {
                run.note(format!("The counts are of {}, so the {other} files are left out.", op.name()));
                false
            }
            None => true,
        });
    }

    /// The size of `MPI_COMM_WORLD`, if a summary gives it.
    pub(super) fn world_size(&self) -> Result<Option<u64>> {
        let Some(file) = self.of(Kind::Summary).next() else { return Ok(None) };
        Lines::parse(&file.path, |lines| {
            while lines.advance()? {
                if let Some(size) = text::after(lines.text(), "COMM_WORLD size:") {
                    return Ok(Some(limits::RANKS.check(number::whole(size)?)? as u64));
                }
            }
            Ok(None)
        })
    }
}

impl File {
    fn identity(&self) -> (Kind, Rank, u64, Option<&str>) {
        (self.kind, self.lead, self.number, self.collective.as_deref())
    }
}
