//! Open MPI's monitoring: a file for each rank, with the bytes that it sent to each other.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::common::rank;
use crate::formats::source::{ReadOptions, Source};
use crate::profile::{Channel, SizeClass, Volume};
use crate::text::{Lines, counted, excerpt};
use crate::{Bytes, Error, Profile, Ranges, Rank, Result, number};

const CHANNELS: [(&str, Channel); 5] = [
    ("E", Channel::PointToPoint),
    ("I", Channel::Internal),
    ("C", Channel::Collective),
    ("S", Channel::Put),
    ("R", Channel::Get),
];
const CLASSES: [(&str, &str); 3] =
    [("O2A", "one to all"), ("A2O", "all to one"), ("A2A", Profile::ALL_TO_ALL)];

/// The prefix and the rank in `prefix.3.prof`.
fn name_parts(name: &str) -> Option<(&str, u64)> {
    let (prefix, rank) = name.rsplit_once(".prof")?.0.rsplit_once('.')?;
    Some((prefix, number::digits(rank)?))
}

pub(super) fn files_read(source: &Source) -> Vec<PathBuf> {
    let prefixes: Vec<&str> =
        source.names.iter().filter_map(|name| Some(name_parts(name)?.0)).unique().collect();
    source.beside(|name| name_parts(name).is_some_and(|(prefix, _)| prefixes.contains(&prefix)))
}

/// The files with the same prefix as this one.
fn family(path: &Path, profile: &mut Profile) -> Result<Vec<PathBuf>> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let Some((prefix, _)) = name_parts(&name) else { return Ok(vec![path.to_owned()]) };
    let folder = Source::folder(path.parent().unwrap_or(path))?;
    let files = folder.names.iter().filter_map(|name| Some((name_parts(name)?, folder.folder.join(name))));
    let (own, others): (Vec<_>, Vec<_>) = files.sorted().partition(|file| file.0.0 == prefix);
    if let Some((_, other)) = others.first().filter(|_| profile.source.is_dir()) {
        let cure = format!("name a file of one of them, such as {} or {}", path.display(), other.display());
        return Err(Error::new("it holds the files of several jobs", cure).in_file(&profile.source));
    }
    Ok(own.into_iter().map(|file| file.1).collect())
}

pub(super) fn read(path: &Path, _: &ReadOptions, profile: &mut Profile) -> Result<()> {
    let mut reader = Reader { ranks: 0, writers: BTreeSet::new(), comm: None };
    let files = family(path, profile)?;
    for file in &files {
        reader.comm = None;
        let mut is_cut = false;
        Lines::parse(file, |lines| {
            while lines.advance()? {
                let row = reader.row(lines.text(), profile);
                if row.is_err() && !lines.is_terminated() {
                    is_cut = true;
                    break;
                }
                row?;
            }
            Ok(())
        })?;
        if is_cut || reader.comm.is_none() {
            profile
                .warn(format!("{} is cut off. Only what comes before the cut is counted.", file.display()));
        }
    }
    profile.ranks = Some(reader.ranks).filter(|&ranks| ranks > 0);
    if reader.writers.len() < reader.ranks {
        let files = counted(reader.writers.len(), "rank");
        profile.warn(format!("It holds what {files} sent, of the job's {}.", reader.ranks));
    }
    profile.collectives.retain(|_, timer| timer.calls.total() > Some(0.0));
    profile.note(
        "Collective traffic is what collectives were asked to move. The messages that moved it are counted again as \
         internal, or as point-to-point with pml_monitoring_enable 1. Barriers count as all to all.",
    );
    Ok(())
}

struct Reader {
    ranks: usize,
    writers: BTreeSet<Rank>,
    /// The name and the members of the communicator that the rows are of.
    comm: Option<(String, String)>,
}

impl Reader {
    fn rank(&mut self, word: &str) -> Result<Rank> {
        let rank = rank(number::whole(word.trim())?)?;
        self.ranks = self.ranks.max(rank.index() + 1);
        Ok(rank)
    }

    fn row(&mut self, line: &str, profile: &mut Profile) -> Result<()> {
        let words = line.split_whitespace().collect_vec();
        let amount = |word| number::whole(word).map(|amount| amount as f64);
        let channel = CHANNELS.iter().find(|known| known.0 == words[0]).map(|known| known.1);
        let class = CLASSES.iter().find(|known| known.0 == words[0]).map(|known| known.1);
        match (&words[..], channel, class.zip(self.comm.clone())) {
            (&[_, own, peer, bytes, "bytes", messages, "msgs", _, ref histogram @ ..], Some(channel), _) => {
                let pair = [self.rank(own)?, self.rank(peer)?];
                self.writers.insert(pair[0]);
                profile.send(channel, pair, Volume { bytes: amount(bytes)?, messages: amount(messages)? });
                histogram.iter().try_for_each(|counts| add_sizes(counts, profile))?;
            }
            (&[_, own, bytes, "bytes", calls, "msgs", _], _, Some((class, (name, members)))) => {
                let own = self.rank(own)?;
                self.writers.insert(own);
                let timer =
                    profile.collectives.entry((class.to_owned(), format!("{name} ({members})"))).or_default();
                timer.calls.add(own, amount(calls)?);
                timer.bytes.add(own, amount(bytes)?);
                timer.place = members;
            }
            (["D", ..], ..) if line.contains("procs:") => {
                let (name, members) = line[1..].rsplit_once("procs:").unwrap_or_default();
                let members = members.split(',').filter(|member| !member.trim().is_empty());
                let members: Ranges =
                    members.map(|member| self.rank(member).map(|rank| u64::from(rank.0))).try_collect()?;
                self.comm = Some((name.trim().to_owned(), members.to_string()));
            }
            _ if channel.is_none() && class.is_none() => {}
            _ => {
                let cause = format!("`{}` is not a row of Open MPI's monitoring", excerpt(&words.join(" ")));
                return Err(Error::new(cause, "give the file as Open MPI wrote it"));
            }
        }
        Ok(())
    }
}

/// Slot 0 counts empty messages, and slot k those from 2^(k-1) up to 2^k bytes.
fn add_sizes(counts: &str, profile: &mut Profile) -> Result<()> {
    for (slot, count) in counts.split(',').filter(|count| !count.is_empty()).enumerate().take(64) {
        let (count, limit) = (number::whole(count)?, 1u64 << slot);
        if count > 0 {
            let class = SizeClass {
                call: "any message".to_owned(),
                bytes: [Bytes(limit / 2), Bytes(limit - 1)],
                members: None,
            };
            profile.sizes.entry(class).or_default().add(count as f64, None);
        }
    }
    Ok(())
}
