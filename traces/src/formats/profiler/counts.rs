//! Compact and per-call counts. Send counts make the matrices, and receive counts check them.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::files::{File, Files, Kind};
use super::header::{Key, collective};
use crate::matrix::Checksum;
use crate::store::RowId;
use crate::text::{Lines, after, counted, excerpt};
use crate::{Bytes, Error, MatrixId, Op, Ranges, Result, Row, RunBuilder, limits, number};

/// Every call that has counts, by ascending key.
pub(super) struct Counts {
    pub op: Op,
    pub calls: Vec<(Key, MatrixId)>,
    /// The sizes of each call's send and receive datatypes.
    pub datatypes: Vec<Datatypes>,
}

type Datatypes = [Option<Bytes>; 2];

const CUT_OFF: &str = "if the file was cut off, copy or capture it again";

struct Reader<'a> {
    run: &'a mut RunBuilder,
    op: Option<Op>,
    calls: BTreeMap<Key, (MatrixId, Datatypes)>,
    checksums: FxHashMap<MatrixId, Checksum>,
    /// The calls whose receive counts are not the transpose of their send counts.
    disagreeing: Vec<u64>,
    /// Calls times members so far, in the file being read.
    rows: u64,
}

pub(super) fn read_all(files: &Files, run: &mut RunBuilder) -> Result<Counts> {
    let (calls, checksums, disagreeing) = Default::default();
    let mut reader = Reader { run, op: None, calls, checksums, disagreeing, rows: 0 };
    for file in files.of(Kind::SendCounts) {
        Lines::parse(&file.path, |lines| reader.compact(lines, file))?;
        if !files.of(Kind::ReceiveCounts).any(|other| other.lead == file.lead) {
            reader.run.note(format!("{} has no recv-counters file to check it against.", file.name));
        }
    }
    for file in files.of(Kind::ReceiveCounts) {
        Lines::parse(&file.path, |lines| reader.compact(lines, file))?;
    }
    for file in files.of(Kind::CallCounts) {
        if reader.op.is_none() {
            // These files do not name their collective, and allgatherv's look like alltoallv's.
            files.named_collective().map(collective).transpose()?;
        }
        let key = Key { lead: file.lead, number: file.number };
        if !reader.calls.contains_key(&key) {
            Lines::parse(&file.path, |lines| reader.per_call(lines, key))?;
        }
    }
    let Reader { run, op, calls, mut disagreeing, .. } = reader;
    if !disagreeing.is_empty() {
        disagreeing.sort_unstable();
        let count = counted(disagreeing.len(), "call");
        disagreeing.dedup();
        let list = Ranges::from_iter(disagreeing).brief();
        run.note(format!("Send and receive counts disagree in {count} ({list}). The send counts are used."));
    }
    let (calls, datatypes) = calls.into_iter().map(|(key, (id, datatypes))| ((key, id), datatypes)).unzip();
    Ok(Counts { op: op.unwrap_or(Op::Alltoallv), calls, datatypes })
}

/// Moves to the next line, which must exist.
fn next<'a>(lines: &'a mut Lines, expected: &str) -> Result<&'a str> {
    if !lines.advance()? {
        return Err(Error::new(format!("the file ends where {expected} should follow"), CUT_OFF));
    }
    Ok(lines.text())
}

/// What follows `label` on the next line.
fn labelled<'a>(lines: &'a mut Lines, label: &str) -> Result<&'a str> {
    let line = next(lines, &format!("`{label}`"))?;
    after(line, label).ok_or_else(|| {
        Error::new(
            format!("`{label}` was expected, not `{}`", excerpt(line)),
            "check the file; those from before collective_profiler's format version 1 (July 2020) are not read",
        )
    })
}

fn comm_size(text: &str) -> Result<usize> {
    match limits::RANKS.check(number::whole(text)?)? {
        0 => Err(Error::new("a communicator has no ranks", "check the number")),
        size => Ok(size),
    }
}

/// One rank's counts. An alltoall has one count, which goes for every peer.
fn row(text: &str, op: Op, size: usize, type_size: u64) -> Result<Row> {
    let mut row = Row::default();
    let mut values = 0;
    for count in text.split_ascii_whitespace() {
        let bytes = limits::BLOCK_BYTES.check(number::whole(count)?.saturating_mul(type_size))?;
        row.push(values, Bytes(bytes as u64));
        values += 1;
    }
    let expected = if op == Op::Alltoall { 1 } else { size };
    if values != expected {
        return Err(Error::new(
            format!("this row has {}, not {expected}", counted(values, "count")),
            CUT_OFF,
        ));
    }
    Ok(if op == Op::Alltoall { Row::dense(std::iter::repeat_n(row.get(0), size)) } else { row })
}

impl Reader<'_> {
    fn set_op(&mut self, op: Op) -> Result<Op> {
        if *self.op.get_or_insert(op) != op {
            return Err(Error::new(
                "the counts mix alltoallv and alltoall",
                "keep each in a folder of its own",
            ));
        }
        Ok(op)
    }

    fn add_matrix(&mut self, rows: Vec<RowId>, checksum: Checksum) -> MatrixId {
        let id = self.run.matrices.add_matrix(rows);
        self.checksums.insert(id, checksum);
        id
    }

    fn check_received(&mut self, key: Key, checksum: Checksum, type_size: u64) {
        let call = self.calls.get_mut(&key);
        if call.as_ref().is_none_or(|(id, _)| self.checksums[id] != checksum) {
            self.disagreeing.push(key.number);
        }
        if let Some((_, [_, received])) = call {
            *received = Some(Bytes(type_size));
        }
    }

    /// Reads a `send-counters` or `recv-counters` file.
    fn compact(&mut self, lines: &mut Lines, file: &File) -> Result<()> {
        let (mut listed, mut tally) = (0u64, 0);
        self.rows = 0;
        while lines.advance()? {
            if lines.text().starts_with('#') {
                continue;
            }
            let size = after(lines.text(), "Number of ranks:").ok_or_else(|| {
                Error::new(
                    format!("`Number of ranks:` was expected, not `{}`", excerpt(lines.text())),
                    "check the file",
                )
            });
            let size = comm_size(size?)?;
            let type_size = number::whole(labelled(lines, "Datatype size:")?)?;
            let (name, range) = next(lines, "the collective")?.split_once(" calls").unwrap_or_default();
            let op = self.set_op(collective(name)?)?;
            tally = range.parse::<Ranges>().map_or(0, |range| range.count());
            let list = labelled(lines, "Count:")?.split_once(" - ").unwrap_or_default().1;
            let calls: Ranges = list.split('(').next().unwrap_or(list).parse()?;
            listed = limits::CALLS.check(listed.saturating_add(calls.count()))? as u64;
            self.rows = limits::RANK_CALLS.check(self.rows + calls.count() * size as u64)? as u64;
            labelled(lines, "BEGINNING DATA")?;
            let keys = calls.iter().map(|number| Key { lead: file.lead, number });
            let (rows, checksum) = self.block(lines, file.kind, op, size, type_size)?;
            if file.kind == Kind::SendCounts {
                let id = self.add_matrix(rows, checksum);
                self.calls.extend(keys.map(|key| (key, (id, [Some(Bytes(type_size)), None]))));
            } else {
                keys.for_each(|key| self.check_received(key, checksum, type_size));
            }
        }
        if listed == 0 {
            return Err(Error::new("it holds no counts", CUT_OFF));
        }
        if listed < tally {
            self.run.note(format!(
                "{} lists {listed} of the {tally} calls that it states. It may be cut off.",
                file.name
            ));
        }
        Ok(())
    }

    /// Reads the `Rank(s)` lines of one block. Rows are stored only if they are send counts.
    fn block(
        &mut self,
        lines: &mut Lines,
        kind: Kind,
        op: Op,
        size: usize,
        type_size: u64,
    ) -> Result<(Vec<RowId>, Checksum)> {
        let mut rows: Vec<Option<RowId>> = vec![None; size];
        let mut checksum = Checksum::default();
        while after(next(lines, "`END DATA`")?, "END DATA").is_none() {
            let (members, counts) =
                after(lines.text(), "Rank(s)").and_then(|rest| rest.split_once(':')).ok_or_else(|| {
                    Error::new(
                        format!("`Rank(s) LIST: COUNTS` was expected, not `{}`", excerpt(lines.text())),
                        CUT_OFF,
                    )
                })?;
            let members: Ranges = members.parse()?;
            if let Some(beyond) = members.max().filter(|&last| last >= size as u64) {
                return Err(Error::new(
                    format!("there is no rank {beyond} among {size}"),
                    "check the list of ranks",
                ));
            }
            let members = || members.iter().map(|member| member as usize);
            let row = row(counts, op, size, type_size)?;
            let id = if kind == Kind::SendCounts {
                checksum.add(Checksum::sent(members(), &row));
                self.run.matrices.add_row(row)?
            } else {
                checksum.add(Checksum::received(members(), &row));
                RowId::default()
            };
            if let Some(member) = members().find(|&member| rows[member].replace(id).is_some()) {
                return Err(Error::new(
                    format!("rank {member} has a second row"),
                    "give each rank one row in a block",
                ));
            }
        }
        if let Some(member) = rows.iter().position(Option::is_none) {
            return Err(Error::new(
                format!("this block has no row for rank {member}"),
                "give each rank a row",
            ));
        }
        Ok((rows.into_iter().flatten().collect(), checksum))
    }

    /// Reads a `counts.rank*_call*.md` file.
    fn per_call(&mut self, lines: &mut Lines, key: Key) -> Result<()> {
        let send_type = number::whole(labelled(lines, "Send datatype size:")?)?;
        let receive_type = number::whole(labelled(lines, "Recv datatype size:")?)?;
        let size = comm_size(labelled(lines, "Comm size:")?)?;
        labelled(lines, "Send counts")?;
        let (mut rows, mut sent, mut received) = (Vec::new(), Checksum::default(), Checksum::default());
        let mut op = self.op;
        for member in 0..size {
            next(lines, "a row of send counts")?;
            let single = size > 1 && lines.is_terminated() && number::digits(lines.text()).is_some();
            let row = row(
                lines.text(),
                *op.get_or_insert(if single { Op::Alltoall } else { Op::Alltoallv }),
                size,
                send_type,
            )?;
            sent.add(Checksum::sent(std::iter::once(member), &row));
            rows.push(self.run.matrices.add_row(row)?);
        }
        let op = self.set_op(op.unwrap_or(Op::Alltoallv))?;
        labelled(lines, "Recv counts")?;
        for member in 0..size {
            let row = row(next(lines, "a row of receive counts")?, op, size, receive_type)?;
            received.add(Checksum::received(std::iter::once(member), &row));
        }
        let id = self.add_matrix(rows, sent);
        self.calls.insert(key, (id, [Some(Bytes(send_type)), None]));
        self.check_received(key, received, receive_type);
        Ok(())
    }
}
