//! Execution times and late-arrival times.

use std::collections::BTreeMap;
use std::path::Path;

use super::files::{File, Files, Kind};
use super::header::{Key, is_version};
use crate::text::{Lines, after, counted};
use crate::{Error, Ranges, Result, RunBuilder, Span, number};

struct Section<'a> {
    file: &'a File,
    line: u64,
    values: Vec<Span>,
    /// Whether the file ends here, so that a killed run may have left it short.
    last: bool,
}

/// One kind of time, for each member of each call.
pub(super) struct Timings<'a>(BTreeMap<Key, Section<'a>>);

impl<'a> Timings<'a> {
    pub(super) fn read_all(files: &'a Files, kind: Kind, run: &mut RunBuilder) -> Result<Self> {
        let mut timings = Self(BTreeMap::new());
        for file in files.of(kind) {
            if Lines::parse(&file.path, |lines| timings.read(lines, file))? {
                run.note(format!("{} is cut off. Its last call is left out.", file.name));
            }
        }
        Ok(timings)
    }

    /// Reads a file, and says whether it was cut off.
    fn read(&mut self, lines: &mut Lines, file: &'a File) -> Result<bool> {
        /// The profiler writes six decimals, as in `0.000057`.
        const FULL_WIDTH: usize = 8;
        let mut sections: Vec<(u64, Section)> = Vec::new();
        let mut cut = false;
        while lines.advance()? {
            let line = lines.text();
            if !lines.is_terminated() && (line.len() < FULL_WIDTH || line.starts_with('#')) {
                cut = true;
                if !line.starts_with('#') {
                    sections.pop();
                }
            } else if let Some(call) = after(line, "# Call") {
                let section = Section { file, line: lines.number(), values: Vec::new(), last: false };
                sections.push((number::whole(call)?, section));
            } else if !is_version(line)? {
                let stray = || Error::new("a time stands before the first `# Call`", "check the file");
                sections.last_mut().ok_or_else(stray)?.1.values.push(Span::parse_seconds(line)?);
            }
        }
        if let Some((_, section)) = sections.last_mut() {
            section.last = true;
        }
        self.0
            .extend(sections.into_iter().map(|(number, section)| (Key { lead: file.lead, number }, section)));
        Ok(cut)
    }

    /// The number of the communicator whose file holds this call.
    pub(super) fn comm_of(&self, key: Key) -> Option<u64> {
        self.0.get(&key).map(|section| section.file.number)
    }

    /// The times of a call with `size` members. A call that ends its file short of times has none.
    pub(super) fn of(&self, key: Key, size: usize) -> Result<Option<&[Span]>> {
        match self.0.get(&key) {
            Some(section) if section.values.len() == size => Ok(Some(&section.values)),
            Some(section) if !section.last || section.values.len() > size => {
                Err(mismatch(key, section, size, &section.file.path))
            }
            _ => Ok(None),
        }
    }

    /// Says where the times and the counts cover different calls. `keys` ascend, each with its call's size.
    pub(super) fn note_coverage(
        &self,
        keys: &[(Key, usize)],
        what: &str,
        effect: &str,
        run: &mut RunBuilder,
    ) {
        let list = |mut numbers: Vec<u64>| {
            let count = counted(numbers.len(), "call");
            numbers.sort_unstable();
            numbers.dedup();
            format!("{count} ({})", Ranges::from_iter(numbers).brief())
        };
        let untimed = keys.iter().filter(|&&(key, size)| !matches!(self.of(key, size), Ok(Some(_))));
        let untimed: Vec<u64> = untimed.map(|(key, _)| key.number).collect();
        if !untimed.is_empty() {
            run.note(format!("There are no {what} for {}. {effect}", list(untimed)));
        }
        let uncounted = self.0.keys().filter(|key| keys.binary_search_by_key(key, |known| &known.0).is_err());
        let uncounted: Vec<u64> = uncounted.map(|key| key.number).collect();
        if !uncounted.is_empty() {
            run.note(format!("There are {what} but no counts for {}, which are left out.", list(uncounted)));
        }
    }
}

fn mismatch(key: Key, section: &Section, size: usize, path: &Path) -> Error {
    let cause = format!(
        "call {} has {}, but its counts are for {size} ranks",
        key.number,
        counted(section.values.len(), "time")
    );
    Error::new(cause, "check that all the files come from one application and job size")
        .in_file(path)
        .on_line(section.line)
}
