//! The life of a message: matching, and the eager and rendezvous protocols.

use std::collections::hash_map::Entry;

use alltoallsim_models::cluster::Protocol;
use alltoallsim_models::schedule::{Step, Tag};
use alltoallsim_traces::{Bytes, Error, Rank, Result, Span, Time};
use rustc_hash::FxHashMap;

use super::Simulation;
use super::window::Side;
use crate::Observer;
use crate::network::{Network, Transfer};
use crate::routes::RouteId;

/// What a send and its receive have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Envelope(u64);

impl Envelope {
    #[inline]
    fn new(src: Rank, dst: Rank, tag: Tag) -> Self {
        Self(u64::from(src.0) << 40 | u64::from(dst.0) << 16 | u64::from(tag))
    }

    pub fn ends(self) -> (Rank, Rank) {
        (Rank((self.0 >> 40) as u32), Rank((self.0 >> 16) as u32 & 0xff_ffff))
    }
}

/// The side of a message that was posted first.
#[derive(Clone, Copy, Debug)]
pub(super) enum Half {
    /// A receive, which can be served from then on.
    Receive(Time),
    /// An eager send that arrives then.
    Delivered(Time),
    /// Any other send.
    Send(u32),
}

pub(super) type Unmatched = FxHashMap<Envelope, Half>;

/// What of a message is on its way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    /// A copy within one rank.
    Copy,
    /// Data that was sent without asking.
    Eager,
    /// Nothing, until the receive is posted.
    Held,
    /// The sender's notice that it has data.
    Notice,
    /// The receiver's request for it.
    Request,
    /// The part of the data that must go before the rest fits the sender's buffer.
    Overflow,
    /// The data, or the rest of it.
    Data,
    /// The receiver's word that it has all.
    Receipt,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Message {
    bytes: Bytes,
    /// When the receive was posted, if `matched`. Otherwise when the stage arrived, if `stalled`.
    time: Time,
    src: Rank,
    dst: Rank,
    route: RouteId,
    stage: Stage,
    matched: bool,
    stalled: bool,
    /// Whether the sender is done with it.
    sent: bool,
}

impl Message {
    pub fn holds_its_sender(&self) -> bool {
        !self.sent
    }
}

impl<N: Network, O: Observer> Simulation<'_, N, O> {
    #[inline]
    fn is_local(&self, a: Rank, b: Rank) -> bool {
        let placement = &self.scenario.placement;
        placement.host(a) == placement.host(b) && self.scenario.cluster.spec.node.shared_memory
    }

    #[inline]
    pub(super) fn overhead(&self, a: Rank, b: Rank) -> Span {
        let spec = &self.scenario.cluster.spec;
        if self.is_local(a, b) { spec.node.overhead } else { spec.network.overhead }
    }

    /// Posts the steps of a phase from `clock` on, and gives the time at which the rank starts to wait.
    #[inline]
    pub(super) fn post_all(
        &mut self,
        rank: Rank,
        open: u32,
        members: &[Rank],
        steps: &[Step],
        mut clock: Time,
    ) -> Result<Time> {
        let mut waits = clock;
        for step in steps {
            if let Step::Send { to: peer, .. } | Step::Receive { from: peer, .. } = *step {
                waits +=
                    self.overhead(rank, *members.get(peer).ok_or_else(|| bad_schedule("names no member"))?);
            }
        }
        for &step in steps {
            clock = self.post(rank, open, members, step, [clock, waits])?;
        }
        Ok(waits)
    }

    /// Posts a step at `clock`, and gives the time at which the rank can post the next.
    #[inline]
    fn post(
        &mut self,
        rank: Rank,
        open: u32,
        members: &[Rank],
        step: Step,
        [clock, waits]: [Time; 2],
    ) -> Result<Time> {
        match step {
            Step::Send { to, bytes, tag } => {
                let at = clock + self.overhead(rank, members[to]);
                self.post_send(open, Envelope::new(rank, members[to], tag), bytes, at).map(|()| at)
            }
            Step::Receive { from, tag } => {
                let at = clock + self.overhead(members[from], rank);
                self.post_receive(open, Envelope::new(members[from], rank, tag), at, waits).map(|()| at)
            }
            Step::Copy(Bytes(0)) => Ok(clock),
            Step::Copy(bytes) => {
                let route = self.routes.copy(rank);
                let (src, dst, stage) = (rank, rank, Stage::Copy);
                let copy = Message {
                    bytes,
                    time: clock,
                    src,
                    dst,
                    route,
                    stage,
                    matched: true,
                    stalled: false,
                    sent: true,
                };
                let id = self.messages.insert(copy);
                self.ranks[rank.index()].pending += 1;
                self.dispatch(id, stage, clock);
                Ok(clock)
            }
        }
    }

    #[inline]
    fn post_send(&mut self, open: u32, envelope: Envelope, bytes: Bytes, at: Time) -> Result<()> {
        let ((src, dst), spec) = (envelope.ends(), &self.scenario.cluster.spec);
        let route = self.routes.between(src, dst);
        let eager =
            bytes <= if self.is_local(src, dst) { spec.node.eager_limit } else { spec.network.eager_limit };
        if eager && self.ranks[src.index()].backlogged {
            self.ranks[src.index()].pending += 1;
            self.end_request(src, Side::Send, at, src);
        }
        let stage = match spec.network.protocol {
            Protocol::Simgrid => Stage::Held,
            _ if eager => Stage::Eager,
            _ => Stage::Notice,
        };
        let foreseen =
            if stage == Stage::Eager { self.network.foresee(&self.routes, route, bytes, at) } else { None };
        let mut message =
            Message { bytes, time: at, src, dst, route, stage, matched: false, stalled: false, sent: eager };
        let id = match (self.open[open].unmatched.entry(envelope), foreseen) {
            (Entry::Vacant(entry), Some(arrival)) => {
                entry.insert(Half::Delivered(arrival));
                return Ok(());
            }
            (Entry::Vacant(entry), None) => {
                let id = self.messages.insert(message);
                entry.insert(Half::Send(id));
                id
            }
            (Entry::Occupied(entry), _) => {
                let Half::Receive(posted) = entry.remove() else {
                    return Err(bad_schedule("sends twice with one tag"));
                };
                if let Some(arrival) = foreseen {
                    self.end_request(dst, Side::Receive, arrival.max(posted), src);
                    return Ok(());
                }
                (message.time, message.matched) = (posted, true);
                self.messages.insert(message)
            }
        };
        self.ranks[src.index()].pending += u32::from(!eager);
        if stage == Stage::Held {
            self.arrive(id, at)
        } else {
            self.dispatch(id, stage, at)
        }
        Ok(())
    }

    /// A notice that the rank has read already is answered `at` once. Any other is answered when the rank `waits`,
    /// and so after all its own notices have gone.
    #[inline]
    fn post_receive(&mut self, open: u32, envelope: Envelope, at: Time, waits: Time) -> Result<()> {
        let (src, dst) = envelope.ends();
        let later = waits + Span(u64::from(self.scenario.cluster.spec.network.protocol == Protocol::Put));
        self.ranks[dst.index()].pending += 1;
        match self.open[open].unmatched.entry(envelope) {
            Entry::Vacant(entry) => _ = entry.insert(Half::Receive(later)),
            Entry::Occupied(entry) => match entry.remove() {
                Half::Receive(_) => return Err(bad_schedule("receives twice with one tag")),
                Half::Delivered(arrival) => self.end_request(dst, Side::Receive, arrival.max(at), src),
                Half::Send(id) => {
                    let message = &mut self.messages[id];
                    let read = message.stalled && message.time <= self.ranks[dst.index()].listened;
                    let arrival = std::mem::replace(&mut message.time, if read { at } else { later });
                    message.matched = true;
                    if message.stalled {
                        self.arrive(id, arrival);
                    }
                }
            },
        }
        Ok(())
    }

    /// Sends a stage of a message.
    #[inline]
    fn dispatch(&mut self, id: u32, stage: Stage, at: Time) {
        let message = &mut self.messages[id];
        message.stage = stage;
        let (forth, back) = ([message.src, message.dst], [message.dst, message.src]);
        let (route, bytes, ends) = match stage {
            Stage::Copy | Stage::Eager | Stage::Data => (message.route, message.bytes, forth),
            Stage::Overflow => {
                let buffer = self.scenario.cluster.spec.network.send_buffer;
                (message.route, Bytes(std::mem::replace(&mut message.bytes, buffer).0 - buffer.0), forth)
            }
            Stage::Held | Stage::Notice => (message.route, Bytes(0), forth),
            Stage::Request | Stage::Receipt => {
                (self.routes.between(message.dst, message.src), Bytes(0), back)
            }
        };
        match self.network.foresee(&self.routes, route, bytes, at) {
            Some(arrival) => self.arrive(id, arrival),
            None => {
                self.in_flight += 1;
                self.network.send(&mut self.routes, Transfer { token: id, route, bytes }, ends, at);
            }
        }
    }

    /// Goes on with a message whose stage arrives at `at`.
    pub(super) fn arrive(&mut self, id: u32, at: Time) {
        let Message { src, dst, stage, matched, time, sent, bytes, .. } = self.messages[id];
        if !matched {
            (self.messages[id].time, self.messages[id].stalled) = (at, true);
            return;
        }
        let at = at.max(time);
        let (protocol, local) = (self.scenario.cluster.spec.network.protocol, self.is_local(src, dst));
        let buffer = self.scenario.cluster.spec.network.send_buffer;
        let buffered = protocol == Protocol::Put && buffer.0 > 0;
        match stage {
            Stage::Request if buffered && bytes > buffer => return self.dispatch(id, Stage::Overflow, at),
            Stage::Request | Stage::Overflow if buffered => {
                self.messages[id].sent = true;
                self.end_request(src, Side::Send, at, dst);
                return self.dispatch(id, Stage::Data, at);
            }
            // Within a host the receiver copies the data itself, so it has nobody to ask.
            Stage::Notice if !local => return self.dispatch(id, Stage::Request, at),
            Stage::Held | Stage::Notice | Stage::Request | Stage::Overflow => {
                return self.dispatch(id, Stage::Data, at);
            }
            Stage::Copy => self.complete(dst, at, src),
            Stage::Eager | Stage::Data => self.end_request(dst, Side::Receive, at, src),
            Stage::Receipt => {}
        }
        if stage == Stage::Data && (protocol == Protocol::Get || (protocol == Protocol::Put && local)) {
            return self.dispatch(id, Stage::Receipt, at);
        }
        if !sent {
            self.end_request(src, Side::Send, at, dst);
        }
        self.messages.release(id);
    }
}

#[cold]
fn bad_schedule(what: &str) -> Error {
    Error::new(format!("the algorithm's schedule {what}"), "mend the schedule")
}
