//! Packets in first-in, first-out queues that never drop. Copies within a host keep their fair shares.
//!
//! - The messages from one rank to another form a connection and go in order, control messages among them.
//! - A connection keeps only a few packets in its own host's queue, so connections take turns there. Nothing
//!   holds them back beyond it, so a switch's queue grows as deep as it must.
//! - A queue is only the time until which its channel is booked. A packet books each channel as it gets there.
//! - Where a call's blocks are large, packets travel in trains that book together, so the cost of a message
//!   does not grow with its size. A train's head goes on before its tail has arrived, as its packets would.

use std::collections::VecDeque;

use alltoallsim_models::cluster;
use alltoallsim_traces::{Bytes, Rank, Span, Time};
use rustc_hash::FxHashMap;

use super::agenda::Agenda;
use super::polling::Polling;
use super::{Network, Transfer, ticks};
use crate::Observer;
use crate::routes::{RouteId, Routes, Way};
use crate::slab::Slab;

/// At a step of one, a typical block is cut into this many trains.
const TRAINS: f64 = 48.0;
/// The weight of a new round trip in the smoothed one, as in RFC 6298.
const SMOOTHING: f64 = 0.125;

#[derive(Debug, Default)]
struct Connection {
    /// What has not been put in the host's queue, with the bytes that are left of it.
    waiting: VecDeque<Transfer>,
    /// Packets in the host's queue.
    queued: u64,
    /// The earliest that the next packet may go, at the top rate of one message.
    paced: Time,
    /// Its smoothed round trip in ticks, or zero before the first.
    round_trip: f64,
    /// The route of its acknowledgements.
    back: RouteId,
    receiver: Rank,
}

/// Packets of one message that travel together.
#[derive(Clone, Copy, Debug)]
struct Train {
    connection: u32,
    /// When it was put in its host's queue.
    sent: Time,
    route: RouteId,
    /// Its place on that route.
    hop: u32,
    /// The message's token, if this is its end.
    ends: Option<u32>,
    packets: u32,
    payload: u64,
    /// When its first and its last packet reach that hop.
    head: Time,
    tail: Time,
}

#[derive(Clone, Copy, Debug)]
enum Event {
    Posted(Transfer, u32),
    /// So many packets of a connection have left their host.
    Left(u32, u32),
    Reached(Train),
    Arrived(u32),
}

pub(crate) struct Fifo<N> {
    within_hosts: N,
    packet: u64,
    header: u64,
    burst: f64,
    host_queue: u64,
    host_queue_time: f64,
    step: f64,
    /// Packets in a train.
    train: u64,
    events: Agenda<Event>,
    connections: Slab<Connection>,
    by_ends: FxHashMap<[Rank; 2], u32>,
    /// For each channel, when all that has been booked on it would have passed with no burst.
    booked: Vec<Time>,
    polling: Polling,
}

impl<N: Network> Fifo<N> {
    pub fn new(routes: &Routes, figures: &cluster::Network, step: f64, within_hosts: N) -> Self {
        let (events, connections, by_ends) = Default::default();
        Self {
            within_hosts,
            packet: figures.packet.0,
            header: figures.packet_header.0,
            burst: figures.burst.0 as f64,
            host_queue: figures.host_queue.get().into(),
            host_queue_time: figures.host_queue_time.0 as f64,
            step,
            polling: Polling::new(routes.noticing(), routes.ranks()),
            train: 1,
            events,
            connections,
            by_ends,
            booked: vec![Time::START; routes.channels().len()],
        }
    }

    /// Puts as much of a connection in its host's queue as may be there.
    fn feed(&mut self, routes: &Routes, id: u32, now: Time, observer: &mut impl Observer) {
        while self.connections[id].queued < self.allowance(id)
            && let Some(transfer) = self.connections[id].waiting.front_mut()
        {
            let payload = transfer.bytes.0.min(self.train.saturating_mul(self.packet));
            transfer.bytes.0 -= payload;
            let (route, ends) = (transfer.route, Some(transfer.token).filter(|_| transfer.bytes.0 == 0));
            let (connection, packets) =
                (&mut self.connections[id], payload.div_ceil(self.packet).max(1) as u32);
            if ends.is_some() {
                connection.waiting.pop_front();
            }
            connection.queued += u64::from(packets);
            let (start, pacing) = (connection.paced.max(now), ticks(payload as f64, routes.get(route).each));
            connection.paced = start + pacing;
            let train = Train {
                connection: id,
                sent: now,
                route,
                hop: 0,
                ends,
                packets,
                payload,
                head: now,
                tail: connection.paced,
            };
            let left = self.pass(routes, train, observer);
            self.events.push(left, Event::Left(id, packets));
        }
    }

    /// How many packets a connection may have in its host's queue.
    #[inline]
    fn allowance(&self, id: u32) -> u64 {
        let round_trip = self.connections[id].round_trip;
        if round_trip > 0.0 {
            self.host_queue.max((self.host_queue_time / round_trip) as u64)
        } else {
            self.host_queue
        }
    }

    /// Takes in the round trip of a train that is delivered then. Its acknowledgement waits in the queues back.
    #[inline]
    fn time_round_trip(&mut self, routes: &Routes, train: &Train, delivered: Time) {
        let connection = &mut self.connections[train.connection];
        let back =
            routes.path(connection.back).iter().map(|id| self.booked[id.index()]).fold(delivered, Time::max);
        let sample = (back + routes.get(connection.back).latency - train.sent).0 as f64;
        let gain = if connection.round_trip > 0.0 {
            1.0 - (1.0 - SMOOTHING).powi(train.packets as i32)
        } else {
            1.0
        };
        connection.round_trip += gain * (sample - connection.round_trip);
    }

    /// Books a train's next channel and sends it on. Gives the time at which its tail leaves that channel.
    #[inline]
    fn pass(&mut self, routes: &Routes, train: Train, observer: &mut impl Observer) -> Time {
        let path = routes.path(train.route);
        let (mut head, mut tail, mut latency) = (train.head, train.tail, Span::ZERO);
        if let Some(&id) = path.get(train.hop as usize) {
            let (channel, booked) = (routes.channels()[id.index()], &mut self.booked[id.index()]);
            let (rate, wire) = (
                channel.capacity.per_tick(),
                (train.payload + u64::from(train.packets) * self.header) as f64,
            );
            let (whole, credit) = (Span((wire / rate).ceil() as u64), ticks(self.burst, rate));
            let (start, one) = (head.max(*booked), Span(whole.0 / u64::from(train.packets)));
            *booked = start + whole;
            if whole > Span::ZERO {
                observer.carried(&[id], start, *booked, train.payload as f64);
            }
            (head, tail) = (head.max(start + one - credit), tail.max((*booked).max(tail + one) - credit));
            latency = channel.latency;
        }
        if train.hop as usize + 1 < path.len() {
            let next = Train {
                hop: train.hop + 1,
                head: if train.packets == 1 { tail } else { head } + latency,
                tail: tail + latency,
                ..train
            };
            self.events.push(next.head, Event::Reached(next));
            return tail;
        }
        if self.host_queue_time > 0.0 {
            self.time_round_trip(routes, &train, tail + latency);
        }
        if let Some(token) = train.ends {
            // The last latency, and that of any channel with no limit.
            let crossed: Span =
                path.iter().take(train.hop as usize).map(|id| routes.channels()[id.index()].latency).sum();
            let arrival = tail + (routes.get(train.route).latency - crossed - self.polling.mean);
            let noticed = self.polling.notice(self.connections[train.connection].receiver, arrival);
            self.events.push(noticed, Event::Arrived(token));
        }
        tail
    }
}

fn is_local(routes: &Routes, route: RouteId) -> bool {
    !matches!(routes.get(route).way, Way::Network(..))
}

impl<N: Network> Network for Fifo<N> {
    fn foresee(&self, routes: &Routes, route: RouteId, bytes: Bytes, at: Time) -> Option<Time> {
        if is_local(routes, route) { self.within_hosts.foresee(routes, route, bytes, at) } else { None }
    }

    fn send(&mut self, routes: &mut Routes, transfer: Transfer, ends: [Rank; 2], at: Time) {
        if is_local(routes, transfer.route) {
            self.within_hosts.send(routes, transfer, ends, at);
        } else {
            let id = *self.by_ends.entry(ends).or_insert_with(|| {
                let id = self.connections.claim(Connection::default);
                let connection = &mut self.connections[id];
                connection.receiver = ends[1];
                (connection.paced, connection.round_trip, connection.back) =
                    (Time::START, 0.0, routes.between(ends[1], ends[0]));
                id
            });
            self.events.push(at, Event::Posted(transfer, id));
        }
    }

    fn expect(&mut self, block: Bytes) {
        self.train =
            ((self.step * block.0 as f64 / (TRAINS * self.packet as f64)) as u64).clamp(1, u32::MAX.into());
    }

    fn next_event(&mut self, routes: &Routes) -> Time {
        self.events.next().min(self.within_hosts.next_event(routes))
    }

    fn advance(&mut self, routes: &Routes, now: Time, observer: &mut impl Observer) -> Option<u32> {
        // Until a message arrives, no rank can act, so the events of this instant need no turn of the outer loop.
        let Some(mut event) = self.events.pop_due(now) else {
            return self.within_hosts.advance(routes, now, observer);
        };
        loop {
            match event {
                Event::Arrived(token) => return Some(token),
                Event::Reached(train) => _ = self.pass(routes, train, observer),
                Event::Left(id, packets) => {
                    self.connections[id].queued -= u64::from(packets);
                    self.feed(routes, id, now, observer);
                }
                Event::Posted(transfer, id) => {
                    self.connections[id].waiting.push_back(transfer);
                    self.feed(routes, id, now, observer);
                }
            }
            event = self.events.pop_due(now)?;
        }
    }

    fn retune(&mut self, routes: &Routes, now: Time, observer: &mut impl Observer) {
        self.within_hosts.retune(routes, now, observer);
    }

    fn reset(&mut self) {
        self.within_hosts.reset();
        self.by_ends.clear();
        self.connections.reset();
        self.polling.reset();
        self.booked.fill(Time::START);
    }
}
