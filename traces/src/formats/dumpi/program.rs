//! One rank's file: the steps that a replay needs, and the totals of all its calls.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::datatypes::Datatypes;
use super::groups::{CommRule, GroupRule};
use super::record::{Handle, Nanoseconds, Record};
use crate::formats::profiles::common::rank;
use crate::profile::{Channel, SizeClass, Timers, Volume};
use crate::store::RowId;
use crate::text::Lines;
use crate::{Bytes, Error, MatrixStore, Op, Profile, Rank, Result, Row, limits};

/// What a member sends in a collective.
#[derive(Clone, Copy)]
pub(super) enum Payload {
    None,
    /// The same block to each member.
    Block(Bytes),
    /// A block for each of so many members.
    Row(RowId, usize),
}

/// One member's part in a collective that is replayed.
#[derive(Clone, Copy)]
pub(super) struct RankCall {
    pub op: Op,
    pub payload: Payload,
    pub datatypes: [Option<Bytes>; 2],
    pub enter: Nanoseconds,
    pub exit: Nanoseconds,
    /// The rank's time in MPI since `MPI_Init`.
    pub mpi_before: Nanoseconds,
}

pub(super) enum Action {
    Collective(RankCall),
    NewComm(CommRule, Handle),
    GroupOfComm(Handle),
    NewGroup(GroupRule, Handle),
    /// `MPI_Comm_rank` said so.
    IsMember(i64),
    /// The communicator is freed, or is now one that cannot be followed.
    Forget,
}

pub(super) struct Step {
    pub comm: Handle,
    pub action: Action,
    pub line: u64,
}

#[derive(Default)]
pub(super) struct Program {
    pub path: PathBuf,
    pub rank: Rank,
    pub steps: Vec<Step>,
    /// When its first call began.
    pub first_enter: Nanoseconds,
    /// When `MPI_Init` returned.
    pub init_exit: Nanoseconds,
    pub last_exit: Nanoseconds,
    /// What is added to its times to count them from the start of the trace.
    pub shift: Nanoseconds,
}

struct Reader<'a> {
    program: Program,
    datatypes: Datatypes,
    matrices: &'a mut MatrixStore,
    profile: &'a mut Profile,
    totals: Timers,
    sent: IndexMap<Rank, Volume>,
    world_rank: Option<u64>,
    in_mpi: Nanoseconds,
}

impl Program {
    /// `named` is the rank by the file's name, for a rank that never asked for its own.
    pub fn read(
        path: &Path,
        named: Option<u64>,
        matrices: &mut MatrixStore,
        profile: &mut Profile,
    ) -> Result<Self> {
        let (totals, sent, world_rank, in_mpi) = Default::default();
        let program = Self { path: path.to_owned(), ..Self::default() };
        let datatypes = Datatypes::read(path)?;
        let mut reader = Reader { program, datatypes, matrices, profile, totals, sent, world_rank, in_mpi };
        let mut header = IndexMap::new();
        let mut outside = |line: &str| {
            header.extend(line.split_once('=').map(|(key, value)| (key.to_owned(), value.to_owned())))
        };
        Lines::parse(path, |lines| {
            while let Some(record) = Record::next(lines, &mut outside)? {
                reader.take(&record, lines.number())?;
            }
            Ok(())
        })?;
        let Reader { mut program, totals, sent, world_rank, .. } = reader;
        let unnamed = || Error::new("nothing tells which rank it is of", "name it like prefix-0000.txt");
        program.rank =
            world_rank.or(named).ok_or_else(unnamed).and_then(rank).map_err(|error| error.in_file(path))?;
        if !totals.contains_key("MPI_Finalize") {
            profile.warn(format!("{} is cut off before MPI_Finalize.", path.display()));
        }
        let fact = |key: &str| header.get(key).map_or("", String::as_str);
        profile.place(program.rank, fact("hostname"));
        [("starttime", "start"), ("username", "username")]
            .iter()
            .for_each(|(key, name)| profile.describe(name, fact(key)));
        profile.wall.add(program.rank, Nanoseconds(program.last_exit.0 - program.first_enter.0).seconds());
        profile.mpi.add(program.rank, totals.values().filter_map(|call| call.time.total()).sum());
        for (name, call) in totals {
            let timer = profile.calls.entry(name).or_default();
            for (all, own) in
                [(&mut timer.calls, call.calls), (&mut timer.time, call.time), (&mut timer.bytes, call.bytes)]
            {
                own.total().into_iter().for_each(|total| all.add(program.rank, total));
            }
            timer.one_call.merge(call.one_call);
        }
        sent.into_iter()
            .for_each(|(to, volume)| profile.send(Channel::PointToPoint, [program.rank, to], volume));
        Ok(program)
    }
}

impl Reader<'_> {
    fn take(&mut self, record: &Record, line: u64) -> Result<()> {
        let (took, program) = (Nanoseconds(record.exit.0 - record.enter.0), &mut self.program);
        if self.totals.is_empty() {
            [program.first_enter, program.init_exit, program.last_exit] = [record.enter; 3];
        }
        program.last_exit = program.last_exit.max(record.exit);
        let (mpi_before, mut bytes) = (self.in_mpi, self.point_to_point(record, took)?);
        self.in_mpi.0 += took.0;
        let part = |op, payload, datatypes| {
            let Record { enter, exit, .. } = *record;
            Action::Collective(RankCall { op, payload, datatypes, enter, exit, mpi_before })
        };
        let mut step = |comm, action| self.program.steps.push(Step { comm, action, line });
        match record.name.as_str() {
            "MPI_Init" | "MPI_Init_thread" => {
                (self.program.init_exit, self.in_mpi) = (record.exit, Nanoseconds(0))
            }
            "MPI_Barrier" | "MPI_Allreduce" => {
                step(record.handle("comm")?, part(record.name.parse()?, Payload::None, [None; 2]))
            }
            "MPI_Alltoall" | "MPI_Alltoallv" => {
                let (op, sizes) = (
                    record.name.parse()?,
                    ["sendtype", "recvtype"].map(|side| self.datatypes.size(record, side)),
                );
                let row = blocks(record, op, &self.datatypes)?;
                bytes = Some(row.0.total().0 as f64);
                let payload = if op == Op::Alltoall {
                    Payload::Block(row.0.get(0))
                } else {
                    Payload::Row(self.matrices.add_row(row.0)?, row.1)
                };
                step(record.handle("comm")?, part(op, payload, sizes.map(|size| size.map(Bytes))));
            }
            "MPI_Comm_rank" if record.handle("comm")? == Handle::World => {
                self.world_rank = record.counts("rank")?.first().copied()
            }
            "MPI_Comm_rank" => step(record.handle("comm")?, Action::IsMember(record.number("rank")?)),
            "MPI_Comm_size" if record.handle("comm")? == Handle::World => {
                self.profile.ranks = Some(limits::RANKS.check(record.number("size")?.unsigned_abs())?);
            }
            "MPI_Comm_group" => step(record.handle("comm")?, Action::GroupOfComm(record.handle("group")?)),
            "MPI_Comm_free" => step(record.handle("comm")?, Action::Forget),
            name if name.starts_with("MPI_Type_") => self.datatypes.follow(record),
            _ => {
                if let Some((rule, old)) = CommRule::of(record)? {
                    step(old, Action::NewComm(rule, record.handle("newcomm")?));
                } else if let Some(rule) = GroupRule::of(record)? {
                    step(Handle::Null, Action::NewGroup(rule, record.handle("newgroup")?));
                } else if let Ok(new) = record.handle("newcomm") {
                    step(new, Action::Forget);
                }
            }
        }
        let totals = self.totals.entry(record.name.clone()).or_default();
        totals.calls.add_to_total(1.0);
        totals.time.add_to_total(took.seconds());
        bytes.into_iter().for_each(|bytes| totals.bytes.add_to_total(bytes));
        totals.one_call.add(took.seconds(), took.seconds());
        Ok(())
    }

    /// Books a send, and gives its bytes.
    fn point_to_point(&mut self, record: &Record, took: Nanoseconds) -> Result<Option<f64>> {
        let side =
            if record.get("sendcount").is_some() { ["sendcount", "sendtype"] } else { ["count", "datatype"] };
        let is_send = record.get("dest").is_some() && !record.name.ends_with("_init");
        let Some(size) = self.datatypes.size(record, side[1]).filter(|_| is_send) else { return Ok(None) };
        let Ok(to) = u64::try_from(record.number("dest")?) else { return Ok(None) };
        let bytes = record.number(side[0])?.unsigned_abs().saturating_mul(size);
        let sizes = self.profile.sizes.entry(SizeClass::exact(&record.name, Bytes(bytes))).or_default();
        sizes.add(1.0, Some(took.seconds()));
        sizes.one_call.add(took.seconds(), took.seconds());
        if record.handle("comm")? == Handle::World {
            let volume = self.sent.entry(rank(to)?).or_default();
            *volume = Volume { bytes: volume.bytes + bytes as f64, messages: volume.messages + 1.0 };
        } else {
            self.profile.note("Point-to-point traffic by pair covers only the sends on MPI_COMM_WORLD.");
        }
        Ok(Some(bytes as f64))
    }
}

/// What a member sends, and to how many. With `MPI_IN_PLACE` only the receive side is given, and the two are equal.
fn blocks(record: &Record, op: Op, datatypes: &Datatypes) -> Result<(Row, usize)> {
    let ending = if op == Op::Alltoall { "count" } else { "counts" };
    let has_type = record.handle("sendtype").is_ok_and(|handle| handle != Handle::Null);
    let side = if has_type && record.get(&format!("send{ending}")).is_some() { "send" } else { "recv" };
    let (counts, size) =
        (record.counts(&format!("{side}{ending}"))?, datatypes.required(record, &format!("{side}type"))?);
    let block =
        |count: &u64| limits::BLOCK_BYTES.check(count.saturating_mul(size)).map(|bytes| Bytes(bytes as u64));
    Ok((Row::dense(counts.iter().map(block).collect::<Result<Vec<_>>>()?), counts.len()))
}
