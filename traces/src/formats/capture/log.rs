//! One rank's file. `capture/capture.h` lists its records, which are made of 64-bit words.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, ErrorKind, Read};
use std::path::Path;

use rustc_hash::FxHashMap;

use crate::store::RowId;
use crate::{Bytes, Error, Op, Rank, Result, Row, RunBuilder, limits};

const MAGIC: u64 = u64::from_le_bytes(*b"a2a2cap1");
const OPS: [Op; 4] = [Op::Alltoallv, Op::Alltoall, Op::Allreduce, Op::Barrier];
const IN_PLACE: u64 = 1 << 8;
const BYTES_BITS: u32 = 40;

mod record {
    pub const HEADER: u8 = 1;
    pub const TEXT: u8 = 2;
    pub const CLOCK: u8 = 3;
    pub const START: u8 = 4;
    pub const COMM: u8 = 5;
    pub const ROW: u8 = 6;
    pub const CALL: u8 = 7;
    pub const SKIPPED: u8 = 8;
    pub const END: u8 = 9;
}

/// A reading of a rank's own clock, in nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Reading(pub u64);

/// Bounds on what must be added to a rank's clock to get rank 0's, in nanoseconds.
#[derive(Clone, Copy, Debug)]
pub(super) struct Offset {
    pub at: Reading,
    pub low: i64,
    pub high: i64,
}

/// A rank's part in one call.
#[derive(Clone, Copy, Debug)]
pub(super) struct RankCall {
    /// The communicator's place in [`Comms`], and the call's number on it.
    pub call: (usize, u64),
    pub op: Op,
    pub in_place: bool,
    pub row: Option<RowId>,
    pub enter: Reading,
    pub exit: Reading,
    pub other_mpi_ns: u64,
}

#[derive(Debug, Default)]
pub(super) struct Log {
    pub rank: Rank,
    /// The number of the first all-to-all that was asked for.
    pub first: u64,
    pub settings: BTreeMap<String, String>,
    pub offsets: Vec<Offset>,
    pub start: Reading,
    pub rank_calls: Vec<RankCall>,
    pub skipped: BTreeMap<String, u64>,
    pub ended: bool,
}

/// The communicators of a job. One is known by its record, and by how many equal records came before it.
#[derive(Debug, Default)]
pub(super) struct Comms {
    places: FxHashMap<(Vec<u64>, usize), usize>,
    pub members: Vec<Vec<Rank>>,
    /// How many rank-calls have been read on them.
    rank_calls: u64,
}

impl Comms {
    fn place(&mut self, record: &[u64], earlier: usize, world: usize) -> Result<usize> {
        let key = (record.to_vec(), earlier);
        if let Some(&place) = self.places.get(&key) {
            return Ok(place);
        }
        let stretches = record[1..].chunks_exact(3);
        let ranks = stretches.flat_map(|stretch| {
            (0..stretch[2]).map(|at| stretch[0].wrapping_add(at.wrapping_mul(stretch[1])))
        });
        let members = ranks.take(world + 1).map(|rank| (rank < world as u64).then_some(Rank(rank as u32)));
        self.members.push(members.collect::<Option<_>>().ok_or_else(damaged)?);
        self.places.insert(key, self.members.len() - 1);
        Ok(self.members.len() - 1)
    }
}

fn damaged() -> Error {
    Error::new("it is damaged, or not a capture of this version", "record again with this alltoallsim")
}

/// Reads the next record into `words` and gives its kind, or none where the file ends or was cut off.
fn next(file: &mut impl Read, words: &mut Vec<u64>) -> std::io::Result<Option<u8>> {
    let mut read = || {
        let mut head = [0; 8];
        file.read_exact(&mut head)?;
        let head = u64::from_ne_bytes(head);
        words.resize((head >> 8).min(4 * limits::RANKS.most) as usize, 0);
        file.read_exact(bytemuck::cast_slice_mut(words)).map(|()| head as u8)
    };
    match read() {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => Ok(None),
        // A host that dies may leave zeros where its last writes would be.
        other => other.map(|kind| Some(kind).filter(|&kind| kind != 0)),
    }
}

fn text(words: &[u64]) -> String {
    String::from_utf8_lossy(bytemuck::cast_slice(words)).trim_end_matches('\0').to_owned()
}

/// Reads a rank's file, and puts its host and its rows in `run`. None if the rank never got as far as a call.
pub(super) fn read(path: &Path, comms: &mut Comms, run: &mut RunBuilder) -> Result<Option<Log>> {
    let mut file = BufReader::new(File::open(path).map_err(|error| Error::reading(path, error))?);
    let (mut log, mut words) = (Log::default(), Vec::new());
    let (mut own_comms, mut seen) = (Vec::new(), FxHashMap::<Vec<u64>, usize>::default());
    // Each row with its width, by checksum, and the rows of alltoall by size and block.
    let (mut rows, mut even_rows) = (FxHashMap::<u64, (RowId, usize)>::default(), FxHashMap::default());
    while let Some(kind) = next(&mut file, &mut words).map_err(|error| Error::reading(path, error))? {
        match (kind, &words[..]) {
            (record::HEADER, &[MAGIC, rank, size, first]) => {
                run.reserve_ranks(size)?;
                (log.rank, log.first) = (run.rank(rank)?, first);
            }
            (record::TEXT, _) => log
                .settings
                .extend(text(&words).split_once('=').map(|(key, value)| (key.into(), value.into()))),
            (record::CLOCK, &[at, low, high]) => {
                log.offsets.push(Offset { at: Reading(at), low: low as i64, high: high as i64 })
            }
            (record::START, &[at]) => log.start = Reading(at),
            (record::COMM, [_, _, ..]) => {
                let earlier = seen.entry(words.clone()).and_modify(|count| *count += 1).or_default();
                own_comms.push(comms.place(&words, *earlier, run.ranks())?);
            }
            (record::ROW, [checksum, blocks @ ..])
                if blocks.is_sorted_by(|a, b| a >> BYTES_BITS < b >> BYTES_BITS) =>
            {
                let mut row = Row::with_capacity(blocks.len());
                blocks.iter().for_each(|block| {
                    row.push((block >> BYTES_BITS) as usize, Bytes(block % (1 << BYTES_BITS)))
                });
                let width = row.peers().last().map_or(0, |&peer| peer as usize + 1);
                rows.insert(*checksum, (run.matrices.add_row(row)?, width));
            }
            (record::CALL, &[kind, comm, number, counts, enter, exit, other_mpi_ns]) => {
                let op = *OPS.get((kind & !IN_PLACE) as usize).ok_or_else(damaged)?;
                let comm = *own_comms.get((comm as usize).wrapping_sub(1)).ok_or_else(damaged)?;
                let size = comms.members[comm].len();
                let row = match op {
                    Op::Alltoallv => {
                        Some(rows.get(&counts).filter(|row| row.1 <= size).ok_or_else(damaged)?.0)
                    }
                    Op::Alltoall if !even_rows.contains_key(&(size, counts)) => {
                        limits::BLOCK_BYTES.check(counts)?;
                        let row =
                            run.matrices.add_row(Row::dense(std::iter::repeat_n(Bytes(counts), size)))?;
                        Some(*even_rows.entry((size, counts)).or_insert(row))
                    }
                    Op::Alltoall => even_rows.get(&(size, counts)).copied(),
                    _ => None,
                };
                let (enter, exit, in_place) = (Reading(enter), Reading(exit), kind & IN_PLACE != 0);
                log.rank_calls.push(RankCall {
                    call: (comm, number),
                    op,
                    in_place,
                    row,
                    enter,
                    exit,
                    other_mpi_ns,
                });
                comms.rank_calls += 1;
                limits::RANK_CALLS.check(comms.rank_calls)?;
            }
            (record::SKIPPED, _) => *log.skipped.entry(text(&words)).or_default() += 1,
            (record::END, []) => log.ended = true,
            _ => return Err(damaged()),
        }
    }
    if log.offsets.is_empty() {
        return Ok(None);
    }
    log.settings.get("host").iter().try_for_each(|host| run.place(log.rank, host))?;
    log.rank_calls.sort_by_key(|part| part.enter);
    Ok(Some(log))
}
