//! The event loop: ranks compute, enter calls, follow their schedules and leave.

mod deadlock;
mod messages;
mod window;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use alltoallsim_models::Scenario;
use alltoallsim_models::schedule::{Exchange, Schedule, Steps};
use alltoallsim_traces::{Bytes, Call, CallId, Error, Rank, Result, Span, Time};
use rustc_hash::FxHashMap;

use self::messages::{Message, Unmatched};
use self::window::{Backlog, Side};
use crate::network::Network;
use crate::routes::Routes;
use crate::slab::Slab;
use crate::{Observer, Workload};

/// A rank's place in a call.
#[derive(Clone, Copy, Debug, Default)]
struct Seat {
    call: u32,
    member: u32,
}

/// When a member entered and left.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Visit {
    pub enter: Time,
    pub exit: Time,
}

#[derive(Clone, Copy, Debug, Default)]
struct RankState {
    /// The call that it is in or heading for.
    seat: Option<Seat>,
    /// That call among the open ones.
    open: u32,
    /// The phase that it posts next, or none if it is to leave.
    phase: Option<u32>,
    /// Its requests whose ends are not known yet.
    pending: u32,
    /// When it had posted its last request.
    posted: Time,
    /// The latest known end of its requests, and the peer of that request.
    ready: Time,
    peer: Rank,
    /// When it last waited for a peer. Only a waiting rank reads what has come for it.
    listened: Time,
    /// Whether its phase has steps that wait for room in a window.
    backlogged: bool,
}

/// Why a rank acts at a time of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Alarm {
    /// Its gap ends.
    Enter,
    /// A request with this peer ends, which makes room in a window.
    Admit(Side, Rank),
}

/// A call that some members have entered and not all have left.
#[derive(Default)]
struct OpenCall<'a> {
    work: Option<(Exchange, &'a dyn Schedule)>,
    unmatched: Unmatched,
    to_enter: usize,
    to_leave: usize,
}

/// The state of a replay. It can run one stretch of calls after another, each from the start of time.
pub(crate) struct Simulation<'a, N, O> {
    workload: &'a Workload,
    scenario: &'a Scenario,
    network: N,
    observer: O,
    routes: Routes<'a>,
    ranks: Vec<RankState>,
    /// Ranks that can go on.
    runnable: Vec<Rank>,
    alarms: BinaryHeap<Reverse<(Time, Rank, Alarm)>>,
    backlogs: FxHashMap<Rank, Backlog>,
    open: Slab<OpenCall<'a>>,
    open_by_call: FxHashMap<u32, u32>,
    messages: Slab<Message>,
    /// Transfers that the network holds.
    in_flight: usize,
    steps: Steps,
    /// For each row of the stretch, the same rank's next seat, and the result.
    next_seat: Vec<Option<Seat>>,
    visits: Vec<Visit>,
    first_row: usize,
    latest_call: CallId,
    pauses: bool,
}

impl<'a, N: Network, O: Observer> Simulation<'a, N, O> {
    pub fn new(
        workload: &'a Workload,
        scenario: &'a Scenario,
        network: impl FnOnce(&Routes) -> N,
        observer: O,
    ) -> Self {
        let routes = Routes::new(scenario);
        let (runnable, alarms, backlogs, open, open_by_call, messages, steps, next_seat, visits) =
            Default::default();
        Self {
            workload,
            scenario,
            network: network(&routes),
            observer,
            routes,
            ranks: vec![RankState::default(); workload.run().ranks()],
            runnable,
            alarms,
            backlogs,
            open,
            open_by_call,
            messages,
            in_flight: 0,
            steps,
            next_seat,
            visits,
            first_row: 0,
            latest_call: CallId(0),
            pauses: scenario.faults.has_pauses(),
        }
    }

    /// Runs a stretch of calls, and gives the visit of each of its rows. It calls `done` after each call.
    pub fn run(&mut self, calls: Range<usize>, done: &dyn Fn()) -> Result<Vec<Visit>> {
        self.begin(calls);
        loop {
            while let Some(rank) = self.runnable.pop() {
                self.go_on(rank, done)?;
            }
            let alarm = self.alarms.peek().map_or(Time::NEVER, |first| first.0.0);
            let event = self.network.next_event(&self.routes);
            if alarm.min(event).elapsed() > Span::LONGEST {
                break;
            }
            if event < alarm {
                if let Some(token) = self.network.advance(&self.routes, event, &mut self.observer) {
                    self.in_flight -= 1;
                    self.arrive(token, event);
                }
            } else if let Some(Reverse((now, rank, alarm))) = self.alarms.pop() {
                match alarm {
                    Alarm::Enter => self.enter(rank, now)?,
                    Alarm::Admit(side, peer) => self.admit(rank, side, peer, now)?,
                }
            }
        }
        let too_long = self.visits.iter().any(|visit| visit.exit.elapsed() > Span::LONGEST);
        if too_long || self.in_flight > 0 || !self.alarms.is_empty() {
            let cure = "check the units of the cluster's rates, the faults and the gap";
            return Err(Error::new("the replay would last more than 100 days", cure));
        }
        if !self.open_by_call.is_empty() {
            return Err(self.deadlock());
        }
        Ok(std::mem::take(&mut self.visits))
    }

    fn begin(&mut self, calls: Range<usize>) {
        let run = self.workload.run();
        self.first_row = run.calls[calls.start].rows().start;
        let rows = run.calls[calls.end - 1].rows().end - self.first_row;
        self.visits = vec![Visit::default(); rows];
        self.next_seat.resize(rows, None);
        self.messages.reset();
        self.network.reset();
        self.put_in_force(run.calls[calls.start].id, Time::START);
        let mut taking_part = Vec::new();
        for at in calls.rev() {
            let call = &run.calls[at];
            for (member, (row, &rank)) in call.rows().zip(run.members(call)).enumerate() {
                let later =
                    self.ranks[rank.index()].seat.replace(Seat { call: at as u32, member: member as u32 });
                self.next_seat[row - self.first_row] = later;
                taking_part.extend(later.is_none().then_some(rank));
            }
        }
        for rank in taking_part {
            self.ranks[rank.index()].listened = Time::START;
            self.compute(rank, Time::START);
        }
    }

    /// Links and memory have the faults of the latest call that any rank has entered.
    fn put_in_force(&mut self, call: CallId, now: Time) {
        self.latest_call = call;
        if self.routes.enter(call) {
            self.network.retune(&self.routes, now, &mut self.observer);
        }
    }

    fn call(&self, seat: Seat) -> &'a Call {
        &self.workload.run().calls[seat.call as usize]
    }

    fn visit(&mut self, seat: Seat) -> &mut Visit {
        let row = self.call(seat).rows().start + seat.member as usize;
        &mut self.visits[row - self.first_row]
    }

    /// Spends the gap before a rank's next call, if it has one.
    fn compute(&mut self, rank: Rank, start: Time) {
        let Some(seat) = self.ranks[rank.index()].seat else { return };
        let (call, Scenario { faults, noise, placement, draws, .. }) = (self.call(seat), self.scenario);
        let (gap, host) =
            (self.workload.gaps()[call.rows().start + seat.member as usize], placement.host(rank));
        let (mut compute, delay) = faults.stretch(call.id, rank, host, gap.compute);
        if let Some(noise) = noise {
            // An arrival offset counts from no real zero, so noise may make it earlier than that.
            let room = if self.workload.has_timeline() { 0.0 } else { 1.0 };
            compute =
                Span::from_seconds(room + compute.seconds() + noise.draw(*draws, rank, call.id, compute));
        }
        let enter = faults.after_pauses(call.id, rank, host, start, compute + delay + gap.other_mpi);
        self.alarms.push(Reverse((enter, rank, Alarm::Enter)));
    }

    fn enter(&mut self, rank: Rank, now: Time) -> Result<()> {
        let Some(seat) = self.ranks[rank.index()].seat else { return Ok(()) };
        let (call, open) = (self.call(seat), self.open_call(seat)?);
        if call.id > self.latest_call {
            self.put_in_force(call.id, now);
        }
        self.visit(seat).enter = now;
        let state = RankState {
            seat: Some(seat),
            open,
            phase: None,
            pending: 0,
            posted: now,
            ready: now,
            peer: rank,
            ..self.ranks[rank.index()]
        };
        self.open[open].to_enter -= 1;
        if self.open[open].work.is_some() {
            self.ranks[rank.index()] = RankState { phase: Some(0), ..state };
            self.runnable.push(rank);
            return Ok(());
        }
        self.ranks[rank.index()] = RankState { pending: 1, ..state };
        if self.open[open].to_enter == 0 {
            let members = self.workload.run().members(call);
            let exit = now + self.rendezvous_cost(members);
            members.iter().for_each(|&member| self.complete(member, exit, rank));
        }
        Ok(())
    }

    fn open_call(&mut self, seat: Seat) -> Result<u32> {
        if let Some(&open) = self.open_by_call.get(&seat.call) {
            return Ok(open);
        }
        let (call, matrices) = (self.call(seat), &self.workload.run().matrices);
        let work = call.matrix.map(|id| {
            let hosts =
                self.workload.run().members(call).iter().map(|&rank| self.scenario.placement.host(rank));
            Ok((
                Exchange::new(matrices.load(id)?, hosts.collect()),
                self.scenario.algorithm.schedule(call.op, call.size(), matrices.total(id)),
            ))
        });
        if let Some(id) = call.matrix {
            self.network.expect(Bytes(matrices.total(id).0 / matrices.blocks(id).max(1)));
        }
        let id = self.open.claim(OpenCall::default);
        let open = &mut self.open[id];
        (open.work, open.to_enter, open.to_leave) = (work.transpose()?, call.size(), call.size());
        self.open_by_call.insert(seat.call, id);
        Ok(id)
    }

    /// The cost of a barrier or an allreduce: an exchange of empty messages for each doubling of the members.
    fn rendezvous_cost(&mut self, members: &[Rank]) -> Span {
        let host = |rank: Rank| self.scenario.placement.host(rank);
        let far = members.iter().rfind(|&&rank| host(rank) != host(members[0])).unwrap_or(&members[0]);
        let route = self.routes.between(members[0], *far);
        let round = self.routes.get(route).latency + self.overhead(members[0], *far).scaled(2.0);
        round.scaled(members.len().next_power_of_two().ilog2().into())
    }

    /// Notes the end of one of a rank's requests.
    #[inline]
    fn complete(&mut self, rank: Rank, at: Time, peer: Rank) {
        let state = &mut self.ranks[rank.index()];
        if at > state.ready {
            (state.ready, state.peer) = (at, peer);
        }
        state.pending -= 1;
        if state.pending == 0 {
            self.runnable.push(rank);
        }
    }

    /// Ends the wait for `peer` of a rank that had `posted` all by then, and gives the time at which it goes on.
    #[inline]
    fn wake(&mut self, rank: Rank, call: CallId, peer: Rank, posted: Time, ready: Time) -> Time {
        if ready > posted {
            self.observer.waited(call, rank, peer, posted, ready);
        }
        if ready > posted && peer != rank {
            self.ranks[rank.index()].listened = ready;
        }
        let (clock, Scenario { faults, placement, .. }) = (ready.max(posted), self.scenario);
        if self.pauses {
            faults.after_pauses(call, rank, placement.host(rank), clock, Span::ZERO)
        } else {
            clock
        }
    }

    /// Posts the phases of a rank whose requests have all ended, until it must wait for an event or leaves.
    fn go_on(&mut self, rank: Rank, done: &dyn Fn()) -> Result<()> {
        let Some(seat) = self.ranks[rank.index()].seat else { return Ok(()) };
        let (call, member) = (self.call(seat), seat.member as usize);
        let members = self.workload.run().members(call);
        loop {
            let RankState { open, phase, posted, ready, peer, .. } = self.ranks[rank.index()];
            let clock = self.wake(rank, call.id, peer, posted, ready);
            let (Some(phase), Some((exchange, schedule))) = (phase, &self.open[open].work) else {
                self.leave(rank, seat, clock, done);
                return Ok(());
            };
            let mut steps = std::mem::take(&mut self.steps);
            let next = schedule.phase(exchange, member, phase as usize, &mut steps);
            // One request more than there are keeps the rank from being woken while it posts.
            self.ranks[rank.index()].pending = 1;
            if let Some(width) = steps.window {
                self.hold_back(rank, width, &mut steps.list);
            }
            let posted = self.post_all(rank, open, members, &steps.list, clock)?;
            steps.clear();
            self.steps = steps;
            let state = &mut self.ranks[rank.index()];
            (state.phase, state.posted, state.pending) =
                (next.map(|next| next as u32), posted, state.pending - 1);
            if state.pending > 0 {
                return Ok(());
            }
        }
    }

    fn leave(&mut self, rank: Rank, seat: Seat, now: Time, done: &dyn Fn()) {
        let (call, open) = (self.call(seat), self.ranks[rank.index()].open);
        self.visit(seat).exit = now;
        let rows = call.rows().start - self.first_row..call.rows().end - self.first_row;
        self.ranks[rank.index()].seat = self.next_seat[rows.start + seat.member as usize];
        if !self.workload.realigns() {
            self.compute(rank, now);
        }
        self.open[open].to_leave -= 1;
        if self.open[open].to_leave > 0 {
            return;
        }
        if self.workload.realigns() {
            let last = self.visits[rows].iter().map(|visit| visit.exit).fold(now, Time::max);
            self.workload.run().members(call).iter().for_each(|&member| self.compute(member, last));
        }
        self.open[open].work = None;
        self.open[open].unmatched.clear();
        self.open.release(open);
        self.open_by_call.remove(&seat.call);
        done();
    }
}
