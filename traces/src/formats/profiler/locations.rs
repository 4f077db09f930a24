//! Locations: each communicator's calls, members and hosts.

use rustc_hash::FxHashMap;

use super::files::{File, Files, Kind};
use super::header::{Key, is_version};
use crate::text::{Lines, after};
use crate::{Error, Ranges, Rank, Result, RunBuilder, limits, number};

/// The communicators that have a locations file.
#[derive(Default)]
pub(super) struct Locations<'a> {
    members: FxHashMap<(Rank, u64), (&'a File, Vec<Rank>)>,
    comm_of: FxHashMap<Key, u64>,
}

impl<'a> Locations<'a> {
    /// Reads the files, and puts their ranks on their hosts.
    pub(super) fn read_all(files: &'a Files, run: &mut RunBuilder) -> Result<Self> {
        let mut locations = Self::default();
        for file in files.of(Kind::Locations) {
            Lines::parse(&file.path, |lines| locations.read(lines, file, run))?;
        }
        Ok(locations)
    }

    fn read(&mut self, lines: &mut Lines, file: &'a File, run: &mut RunBuilder) -> Result<()> {
        let (mut members, mut placed) = (Vec::new(), 0);
        while lines.advance()? {
            let line = lines.text();
            if let Some(calls) = after(line, "Calls:") {
                let calls: Ranges = calls.parse()?;
                limits::CALLS.check(calls.count().saturating_add(self.comm_of.len() as u64))?;
                self.comm_of
                    .extend(calls.iter().map(|number| (Key { lead: file.lead, number }, file.number)));
            } else if let Some(ranks) = after(line, "COMM_WORLD ranks:") {
                let ranks: Ranges = ranks.parse()?;
                limits::RANKS.check(ranks.count())?;
                members = ranks.iter().map(|rank| run.rank(rank)).collect::<Result<_>>()?;
            } else if let Some((member, host)) = after(line, "Rank ").and_then(|rest| rest.split_once(':')) {
                let rank = *members.get(number::whole(member)? as usize).ok_or_else(|| {
                    Error::new(
                        format!("there is no rank {member} in `COMM_WORLD ranks:`"),
                        "check both lists",
                    )
                })?;
                let host = host.trim_matches(|c: char| c.is_whitespace() || c == '\0');
                if !host.is_empty() {
                    run.place(rank, host)?;
                    placed += 1;
                }
            } else {
                is_version(line)?;
            }
        }
        if members.is_empty() {
            run.note(format!(
                "{} is empty, as after a killed run, and gives no members or hosts.",
                file.name
            ));
            return Ok(());
        }
        if placed < members.len() {
            run.note(format!("{} gives hosts for only {placed} of its {} ranks.", file.name, members.len()));
        }
        self.members.insert((file.lead, file.number), (file, members));
        Ok(())
    }

    /// The number of the communicator whose file lists this call.
    pub(super) fn comm_of(&self, key: Key) -> Option<u64> {
        self.comm_of.get(&key).copied()
    }

    /// The members of a lead's communicator: the one with this number, or else its only one of this size.
    pub(super) fn members(&self, lead: Rank, number: Option<u64>, size: usize) -> Result<Option<&[Rank]>> {
        let Some(number) = number else {
            let alike = self.members.iter().filter(|(key, comm)| key.0 == lead && comm.1.len() == size);
            return Ok(
                itertools::Itertools::all_equal_value(&mut alike.map(|(_, comm)| comm.1.as_slice())).ok()
            );
        };
        match self.members.get(&(lead, number)) {
            Some((file, members)) if members.len() != size => Err(Error::new(
                format!("it lists {} members, but the counts of one of its calls are for {size}", members.len()),
                "check that all the files come from one job size; if the application frees communicators, the \
                 profiler confuses them, so remove this file",
            )
            .in_file(&file.path)),
            found => Ok(found.map(|comm| comm.1.as_slice())),
        }
    }
}
