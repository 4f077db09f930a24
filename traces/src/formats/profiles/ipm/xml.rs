//! IPM's XML log, of versions 0.9 and 2.

use std::path::Path;

use indexmap::IndexMap;

use crate::formats::profiles::common::{CUT_OFF, count, rank};
use crate::formats::profiles::markup::{Tag, for_each_tag, unescape};
use crate::formats::profiles::words::{required, value};
use crate::formats::source::ReadOptions;
use crate::profile::{Channel, PerRank, SizeClass, Volume};
use crate::{Bytes, Error, Profile, Rank, Result, number};

/// What lies outside the application's regions.
const OUTSIDE: &str = "ipm_noregion";
const RANK_COUNTERS: [(&str, &str); 6] = [
    ("utime", "user time (s)"),
    ("stime", "system time (s)"),
    ("gflop", "Gflop"),
    ("gbyte", "memory (GB)"),
    ("bytes_tx", "switch bytes sent"),
    ("bytes_rx", "switch bytes received"),
];

struct Reader<'a> {
    profile: &'a mut Profile,
    rank: Option<Rank>,
    /// The regions that are open, outermost first.
    regions: Vec<String>,
    /// The command so far, while inside its element.
    command: Option<String>,
    /// The bytes of each call by the hash table, for logs whose `func` elements have none.
    hashed_bytes: IndexMap<String, PerRank>,
    ended: bool,
}

pub(crate) fn read(path: &Path, _: &ReadOptions, profile: &mut Profile) -> Result<()> {
    let (rank, regions, command, hashed_bytes, ended) = Default::default();
    let mut reader = Reader { profile, rank, regions, command, hashed_bytes, ended };
    for_each_tag(path, |tag| reader.take(tag))?;
    let Reader { hashed_bytes, ended, .. } = reader;
    if !ended {
        profile.warn(CUT_OFF);
    }
    for (name, bytes) in hashed_bytes {
        if let Some(call) = profile.calls.get_mut(&name).filter(|call| call.bytes.total().is_none()) {
            call.bytes = bytes;
        }
    }
    // IPM writes zero for what it did not measure.
    profile.counters.retain(|_, quantity| quantity.by_rank().iter().any(|entry| entry.1 != 0.0));
    profile.lists_all_calls = !profile.calls.is_empty();
    if profile.regions.keys().all(|name| name == OUTSIDE) {
        profile.regions.clear();
        profile.region_calls.clear();
    }
    let negative = profile.regions.iter_mut().filter(|(_, region)| region.time.total() < Some(0.0));
    if negative.map(|(_, region)| *region = Default::default()).count() > 0 {
        profile.note(format!(
            "IPM wrote negative times for {OUTSIDE}. They are left out; the job's totals are sound."
        ));
    }
    super::explain(profile);
    Ok(())
}

fn attribute<'a>(tag: &Tag<'a>, name: &str) -> Result<&'a str> {
    tag.get(name).ok_or_else(|| {
        Error::new(format!("this `{}` element has no `{name}`", tag.name), "give the log as IPM wrote it")
    })
}

fn required_number(tag: &Tag, name: &str) -> Result<f64> {
    required(attribute(tag, name)?).map_err(|error| error.about(name))
}

/// Whether `orank` is the receiver. Receives and waits would count the same bytes again.
fn is_send(call: &str) -> bool {
    call.ends_with("send") || call.starts_with("MPI_Send") && !call.ends_with("_init")
}

impl Reader<'_> {
    fn take(&mut self, tag: &Tag) -> Result<()> {
        if let Some(command) = &mut self.command {
            if tag.name != "/cmdline" {
                command.extend(["<", tag.raw]);
                return Ok(());
            }
            self.profile.describe("command", &unescape(command));
            self.command = None;
        }
        match (tag.name, self.rank) {
            ("task", _) => self.task(tag)?,
            ("/ipm_job_profile", _) => self.ended = true,
            ("job", _) => {
                self.profile.stated_hosts =
                    tag.get("nhosts").map(count).transpose()?.filter(|&hosts| hosts > 0);
                self.profile.describe("job", tag.text);
            }
            ("cmdline", _) if !tag.raw.trim_end().ends_with("/>") => self.command = Some(tag.text.to_owned()),
            ("host", Some(rank)) => self.profile.place(rank, &unescape(tag.text)),
            ("perf", Some(rank)) => {
                self.profile.wall.add(rank, required_number(tag, "wtime")?);
                self.profile.mpi.add(rank, required_number(tag, "mtime")?);
                self.rank_counters(tag, rank);
            }
            ("switch", Some(rank)) => self.rank_counters(tag, rank),
            ("region", Some(rank)) => self.region(tag, rank)?,
            ("/region", _) => _ = self.regions.pop(),
            ("counter", Some(rank)) => self.count(attribute(tag, "name")?, rank, value(tag.text)),
            ("func", Some(rank)) => self.function(tag, rank)?,
            ("hent", Some(rank)) => self.hash_entry(tag, rank)?,
            _ => {}
        }
        Ok(())
    }

    fn task(&mut self, tag: &Tag) -> Result<()> {
        let rank = rank(number::whole(attribute(tag, "mpi_rank")?)?)?;
        if self.profile.wall.of(rank).is_some() {
            return Err(Error::new(format!("rank {rank} has a second task"), "keep one job's log in a file"));
        }
        (self.rank, self.ended) = (Some(rank), false);
        self.regions.clear();
        self.profile.ranks = Some(count(attribute(tag, "mpi_size")?)?);
        for (key, name) in
            [("ipm_version", "version"), ("username", "username"), ("stamp_init", "start (Unix time)")]
        {
            self.profile.describe(name, tag.get(key).unwrap_or_default());
        }
        Ok(())
    }

    fn rank_counters(&mut self, tag: &Tag, rank: Rank) {
        RANK_COUNTERS.iter().for_each(|(key, name)| self.count(name, rank, tag.get(key).and_then(value)));
    }

    fn count(&mut self, name: &str, rank: Rank, value: Option<f64>) {
        if let Some(value) = value {
            self.profile.counters.entry(name.to_owned()).or_default().add(rank, value);
        }
    }

    fn region(&mut self, tag: &Tag, rank: Rank) -> Result<()> {
        self.regions.push(unescape(attribute(tag, "label")?));
        let region = self.profile.regions.entry(self.regions.join("/")).or_default();
        region.time.add(rank, required_number(tag, "wtime")?);
        for (key, quantity) in [("mtime", &mut region.mpi), ("nexits", &mut region.calls)] {
            tag.get(key).and_then(value).into_iter().for_each(|value| quantity.add(rank, value));
        }
        if tag.raw.trim_end().ends_with("/>") {
            self.regions.pop();
        }
        Ok(())
    }

    fn function(&mut self, tag: &Tag, rank: Rank) -> Result<()> {
        let (name, calls, time) =
            (attribute(tag, "name")?, required_number(tag, "count")?, required(tag.text)?);
        let all =
            if name.starts_with("MPI_") { &mut self.profile.calls } else { &mut self.profile.functions };
        let within = self.profile.region_calls.entry((name.to_owned(), self.regions.join("/")));
        for timer in [all.entry(name.to_owned()).or_default(), within.or_default()] {
            timer.calls.add(rank, calls);
            timer.time.add(rank, time);
            tag.get("bytes").and_then(value).into_iter().for_each(|bytes| timer.bytes.add(rank, bytes));
        }
        Ok(())
    }

    fn hash_entry(&mut self, tag: &Tag, own: Rank) -> Result<()> {
        let (call, calls, bytes) = (
            attribute(tag, "call")?,
            required_number(tag, "count")?,
            required_number(tag, "bytes")?.max(0.0),
        );
        let mut times = tag.text.split_whitespace().map(value);
        let [total, least, most] = std::array::from_fn(|_| times.next().flatten());
        let size = self.profile.sizes.entry(SizeClass::exact(call, Bytes(bytes as u64))).or_default();
        size.add(calls, total);
        if let Some((least, most)) = least.zip(most) {
            size.one_call.add(least, most);
            self.profile.calls.get_mut(call).into_iter().for_each(|call| call.one_call.add(least, most));
        }
        self.hashed_bytes.entry(call.to_owned()).or_default().add(own, calls * bytes);
        let peer = tag
            .get("orank")
            .and_then(number::digits)
            .filter(|&peer| Some(peer as usize) < self.profile.ranks);
        if let Some(peer) = peer.filter(|_| is_send(call)) {
            let volume = Volume { bytes: calls * bytes, messages: calls };
            self.profile.send(Channel::PointToPoint, [own, rank(peer)?], volume);
        }
        Ok(())
    }
}
