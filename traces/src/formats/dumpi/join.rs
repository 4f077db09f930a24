//! Runs the ranks' steps side by side, to learn each communicator's members and to join their rank-calls into calls.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::groups::Groups;
use super::program::{Action, Payload, Program, RankCall, Step};
use super::record::{Handle, Nanoseconds};
use crate::store::RowId;
use crate::text::counted;
use crate::{CallDetail, CallId, Detail, Error, Rank, Result, Row, RunBuilder, Span, Time, Timing};

const WORLD: usize = 0;

#[derive(Default)]
struct Comm {
    members: Arc<[Rank]>,
    grid: Vec<u64>,
    /// How many members wait at their next step on it.
    arrived: usize,
}

#[derive(Default)]
struct Cursor {
    next: usize,
    /// Its communicators, each with its own place in it.
    comms: FxHashMap<Handle, (usize, usize)>,
    groups: Groups,
    /// Its time in MPI up to the end of its last call that is replayed, once there is one.
    mpi_until: Option<Nanoseconds>,
}

struct Join<'a> {
    programs: &'a [Program],
    run: &'a mut RunBuilder,
    cursors: Vec<Cursor>,
    comms: Vec<Comm>,
    /// The communicators whose members have all arrived, by when the last did.
    ready: BinaryHeap<Reverse<(i128, usize)>>,
    /// Rank-calls on communicators whose members are unknown.
    unplaced: usize,
    detail: Detail,
}

pub(super) fn add_calls(programs: &[Program], run: &mut RunBuilder) -> Result<Detail> {
    run.reserve_ranks(programs.len() as u64)?;
    let world = Comm { members: programs.iter().map(|program| program.rank).collect(), ..Comm::default() };
    let (cursors, ready, unplaced, detail) = Default::default();
    let mut join = Join { programs, run, cursors, comms: vec![world], ready, unplaced, detail };
    for (at, program) in programs.iter().enumerate() {
        let comms = [(Handle::World, (WORLD, at)), (Handle::OwnRank, (join.comms.len(), 0))];
        join.comms.push(Comm { members: [program.rank].into(), ..Comm::default() });
        join.cursors.push(Cursor { comms: comms.into_iter().collect(), ..Cursor::default() });
    }
    programs.iter().try_for_each(|program| join.advance(program.rank))?;
    while let Some(Reverse((_, comm))) = join.ready.pop() {
        join.meet(comm)?;
    }
    if join.unplaced > 0 {
        join.run.note(format!(
            "The trace does not tell the members of some communicators. The {} on them count as other MPI.",
            counted(join.unplaced, "rank-call")
        ));
    }
    if let Some((program, step)) =
        programs.iter().find_map(|program| Some((program, join.step(program.rank)?)))
    {
        let (path, line) = (program.path.display(), step.line);
        join.run.note(format!(
            "Not every member reaches the call at {path}:{line}, so it and what follows are left out."
        ));
    }
    Ok(join.detail)
}

impl<'a> Join<'a> {
    fn step(&self, rank: Rank) -> Option<&'a Step> {
        self.programs[rank.index()].steps.get(self.cursors[rank.index()].next)
    }

    fn fault(&self, rank: Rank, cause: String, cure: &str) -> Error {
        Error::new(cause, cure)
            .in_file(&self.programs[rank.index()].path)
            .near_line(self.step(rank).map(|step| step.line))
    }

    /// Takes a rank through its own steps, up to the next that needs the other members.
    fn advance(&mut self, rank: Rank) -> Result<()> {
        while let Some(step) = self.step(rank) {
            let cursor = &mut self.cursors[rank.index()];
            match (&step.action, cursor.comms.get(&step.comm).copied()) {
                (Action::Collective(_) | Action::NewComm(..), Some((at, _))) => {
                    let comm = &mut self.comms[at];
                    comm.arrived += 1;
                    if comm.arrived == comm.members.len() {
                        let shift = self.programs[rank.index()].shift.0;
                        let when = if let Action::Collective(part) = &step.action {
                            part.enter.0 + shift
                        } else {
                            i128::MIN
                        };
                        self.ready.push(Reverse((when, at)));
                    }
                    return Ok(());
                }
                (Action::Collective(_), None) => self.unplaced += 1,
                (Action::NewComm(_, new), None) => _ = cursor.comms.remove(new),
                (Action::Forget, _) => _ = cursor.comms.remove(&step.comm),
                (Action::GroupOfComm(group), Some((at, _))) => {
                    _ = cursor.groups.insert(*group, self.comms[at].members.clone())
                }
                (Action::GroupOfComm(group), None) => _ = cursor.groups.remove(group),
                (Action::NewGroup(rule, new), _) => match rule.members(&cursor.groups) {
                    Some(members) => _ = cursor.groups.insert(*new, members.into()),
                    None => _ = cursor.groups.remove(new),
                },
                (&Action::IsMember(said), Some((_, member))) if said != member as i64 => {
                    let cause = format!(
                        "rank {rank} is number {said} here, but {member} by the call that made the communicator"
                    );
                    return Err(self.fault(
                        rank,
                        cause,
                        "trace a run in which MPI does not reorder the ranks",
                    ));
                }
                (Action::IsMember(_), _) => {}
            }
            self.cursors[rank.index()].next += 1;
        }
        Ok(())
    }

    /// Carries out the step at which all the members of a communicator wait.
    fn meet(&mut self, comm: usize) -> Result<()> {
        self.comms[comm].arrived = 0;
        let members = self.comms[comm].members.clone();
        let steps = members.iter().filter_map(|&rank| self.step(rank)).collect_vec();
        let part = |step: &&Step| if let Action::Collective(part) = step.action { Some(part) } else { None };
        if let Some(odd) =
            steps.iter().position(|step| part(step).map(|own| own.op) != part(&steps[0]).map(|own| own.op))
        {
            let cause =
                format!("rank {} makes another collective here than rank {} does", members[odd], members[0]);
            return Err(self.fault(members[odd], cause, "check that all the files come from one job"));
        }
        match steps.iter().map(part).collect::<Option<Vec<_>>>() {
            Some(rank_calls) => self.call(comm, &members, &rank_calls)?,
            None => self.divide(comm, &members, &steps),
        }
        members.iter().for_each(|rank| self.cursors[rank.index()].next += 1);
        members.iter().try_for_each(|&rank| self.advance(rank))
    }

    fn divide(&mut self, old: usize, members: &[Rank], steps: &[&Step]) {
        let mut parts = BTreeMap::<i64, Vec<_>>::new();
        for (member, (&rank, step)) in members.iter().zip(steps).enumerate() {
            let Action::NewComm(rule, new) = &step.action else { continue };
            let cursor = &mut self.cursors[rank.index()];
            cursor.comms.remove(new);
            if let Some((colour, key)) = rule
                .place(member, rank, &self.comms[old].grid, &cursor.groups)
                .filter(|_| *new != Handle::Null)
            {
                parts.entry(colour).or_default().push((key, rank, *new, rule));
            }
        }
        for mut part in parts.into_values() {
            part.sort_by_key(|entry| entry.0);
            for (member, &(_, rank, new, _)) in part.iter().enumerate() {
                self.cursors[rank.index()].comms.insert(new, (self.comms.len(), member));
            }
            let grid = part[0].3.grid(&self.comms[old].grid);
            self.comms.push(Comm { members: part.iter().map(|entry| entry.1).collect(), grid, arrived: 0 });
        }
    }

    fn row(&mut self, rank: Rank, payload: Payload, size: usize) -> Result<Option<RowId>> {
        match payload {
            Payload::None => Ok(None),
            Payload::Block(bytes) => {
                self.run.matrices.add_row(Row::dense(std::iter::repeat_n(bytes, size))).map(Some)
            }
            Payload::Row(row, counts) if counts == size => Ok(Some(row)),
            Payload::Row(_, counts) => {
                let cause = format!(
                    "this call has {}, and its communicator {size} members",
                    counted(counts, "count")
                );
                Err(self.fault(rank, cause, "check that all the files come from one job"))
            }
        }
    }

    fn call(&mut self, comm: usize, members: &[Rank], rank_calls: &[RankCall]) -> Result<()> {
        let rows =
            members.iter().zip(rank_calls).map(|(&rank, part)| self.row(rank, part.payload, members.len()));
        let rows: Option<Vec<RowId>> = rows.collect::<Result<_>>()?;
        let matrix = rows.map(|rows| self.run.matrices.add_matrix(rows));
        let label = if comm == WORLD {
            "world".to_owned()
        } else {
            format!("comm{}", comm.saturating_sub(self.programs.len()))
        };
        let (id, comm) = (CallId(self.detail.calls.len() as u64), self.run.comm(&label, members.to_vec())?);
        let call = self.run.call(id, rank_calls[0].op, comm, matrix)?;
        let span = |nanoseconds: i128| Span(u64::try_from(nanoseconds.max(0) * 1000).unwrap_or(u64::MAX));
        let mut timings = Vec::with_capacity(members.len());
        for (&rank, part) in members.iter().zip(rank_calls) {
            let (program, took) = (&self.programs[rank.index()], part.exit.0 - part.enter.0);
            if span(part.exit.0 + program.shift.0) > Span::LONGEST {
                return Err(self.fault(
                    rank,
                    "this call ends over 100 days after the start".to_owned(),
                    "check its times",
                ));
            }
            // Before its first call, a rank may have been in `MPI_Init` for longer than others.
            let until = self.cursors[rank.index()].mpi_until.replace(Nanoseconds(part.mpi_before.0 + took));
            let until = until.map_or(-(program.init_exit.0 + program.shift.0), |until| until.0);
            timings.push(Timing {
                enter: Some(Time::START + span(part.enter.0 + program.shift.0)),
                execution: Some(span(took)),
                gap: None,
                other_mpi: Some(span(part.mpi_before.0 - until)),
            });
        }
        self.run.time(&call, timings);
        let [send_type, receive_type] = rank_calls[0].datatypes;
        self.detail.calls.push(CallDetail { id, send_type, receive_type, site: None });
        Ok(())
    }
}
