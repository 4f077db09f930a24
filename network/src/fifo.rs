//! Packets in first-in, first-out queues that never drop. Routes through memory keep their fair shares.
//!
//! A packet of w bytes that reaches a resource of rate r at time t, which is booked until b, books it until
//!
//! ```text
//! b' = max(t, b) + w / r        and leaves it at        max(t, b' - burst / r)
//! ```
//!
//! - The flows from one port to another form a connection and go in order, empty ones among them.
//! - A connection keeps only a few packets in the queue of its first resource, so connections take turns there.
//!   Nothing holds them back beyond it, so a switch's queue grows as deep as it must.
//! - Where flows are large, packets travel in trains that book together, so the cost of a flow does not grow with
//!   its size. A train's head goes on before its tail has arrived, as its packets would.

mod polling;

use std::collections::VecDeque;

use alltoallsim_base::{Bytes, Slab, Span, Time};
use rustc_hash::FxHashMap;

use self::polling::Polling;
use crate::event_queue::EventQueue;
use crate::{Flow, FlowId, Medium, Meter, Network, Outlook, Port, RouteId, Router, Routes, duration};

/// At a coarseness of one, a flow of the expected size is cut into this many trains.
const TRAINS: f64 = 48.0;
/// The weight of a new round trip in the smoothed one, as in RFC 6298.
const SMOOTHING: f64 = 0.125;

#[derive(Debug, Default)]
struct Connection {
    /// What has not been put in the sender's queue, with the bytes that are left of it.
    waiting: VecDeque<Flow>,
    /// Packets in the sender's queue.
    queued: u64,
    /// The earliest that the next packet may go, at the cap of one flow.
    paced: Time,
    /// Its smoothed round trip in picoseconds, or zero before the first.
    round_trip: f64,
    /// The route of its acknowledgements.
    back: RouteId,
    receiver: Port,
}

/// Packets of one flow that travel together.
#[derive(Clone, Copy, Debug)]
struct Train {
    connection: u32,
    /// When it was put in the sender's queue.
    sent: Time,
    route: RouteId,
    /// Its place on that route.
    hop: u32,
    /// The flow, if this is its end.
    ends: Option<FlowId>,
    packets: u32,
    payload: u64,
    /// When its first and its last packet reach that hop.
    head: Time,
    tail: Time,
}

#[derive(Clone, Copy, Debug)]
enum Event {
    Sent {
        flow: Flow,
        connection: u32,
    },
    /// So many packets of a connection have left the sender's queue.
    Left {
        connection: u32,
        packets: u32,
    },
    /// A train's head has reached its next resource.
    Reached(Train),
    Arrived(FlowId),
}

/// How flows are cut into packets, and how those queue.
#[derive(Clone, Copy, Debug)]
pub struct Packets {
    /// The payload of a full packet.
    pub payload: Bytes,
    /// What each packet takes on the wire besides its payload.
    pub header: Bytes,
    /// What a resource that has been idle lets through at once.
    pub burst: Bytes,
    /// How many packets a connection may have in the sender's queue.
    pub sender_queue: u64,
    /// It may have more if its round trips are short: this time over its usual round trip.
    pub sender_queue_time: Span,
    /// The mean time until a port notices a flow that has arrived. Each route's latency includes it.
    pub polling_delay: Span,
}

/// First-in, first-out queues, with another network `N` for the routes through memory.
#[derive(Debug)]
pub struct Fifo<N> {
    in_memory: N,
    packets: Packets,
    coarseness: f64,
    /// Packets in a train.
    train_length: u64,
    events: EventQueue<Event>,
    connections: Slab<Connection>,
    by_ports: FxHashMap<(Port, Port), u32>,
    /// For each resource, when all that has been booked on it would have passed with no burst.
    booked: Vec<Time>,
    polling: Polling,
}

impl<N: Network> Fifo<N> {
    /// An idle network among so many ports. Trains grow with `coarseness`, and at zero every packet moves alone.
    pub fn new(routes: &Routes, ports: usize, packets: Packets, coarseness: f64, in_memory: N) -> Self {
        Self {
            in_memory,
            packets,
            coarseness,
            train_length: 1,
            events: EventQueue::default(),
            connections: Slab::default(),
            by_ports: FxHashMap::default(),
            booked: vec![Time::START; routes.resources().len()],
            polling: Polling::new(packets.polling_delay, ports),
        }
    }

    /// Puts as much of a connection in the sender's queue as may be there.
    fn feed(&mut self, routes: &Routes, id: u32, now: Time, meter: &mut impl Meter) {
        while self.connections[id].queued < self.allowance(id)
            && let Some(flow) = self.connections[id].waiting.front_mut()
        {
            let payload = flow.bytes.0.min(self.train_length.saturating_mul(self.packets.payload.0));
            flow.bytes.0 -= payload;
            let (route, ends) = (flow.route, Some(flow.id).filter(|_| flow.bytes.0 == 0));
            let (connection, packets) =
                (&mut self.connections[id], payload.div_ceil(self.packets.payload.0).max(1) as u32);
            if ends.is_some() {
                connection.waiting.pop_front();
            }
            connection.queued += u64::from(packets);
            let (start, pacing) =
                (connection.paced.max(now), duration(payload as f64, routes.get(route).flow_cap));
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
            let left = self.pass(routes, train, meter);
            self.events.push(left, Event::Left { connection: id, packets });
        }
    }

    /// How many packets a connection may have in the sender's queue.
    #[inline]
    fn allowance(&self, id: u32) -> u64 {
        let round_trip = self.connections[id].round_trip;
        let Packets { sender_queue, sender_queue_time, .. } = self.packets;
        if round_trip > 0.0 {
            sender_queue.max((sender_queue_time.0 as f64 / round_trip) as u64)
        } else {
            sender_queue
        }
    }

    /// Takes in the round trip of a train that is delivered then. Its acknowledgement waits in the queues back.
    #[inline]
    fn time_round_trip(&mut self, routes: &Routes, train: &Train, delivered: Time) {
        let connection = &mut self.connections[train.connection];
        let back = routes
            .contended(connection.back)
            .iter()
            .map(|id| self.booked[id.index()])
            .fold(delivered, Time::max);
        let sample = (back + routes.get(connection.back).latency - train.sent).0 as f64;
        let gain = if connection.round_trip > 0.0 {
            1.0 - (1.0 - SMOOTHING).powi(train.packets as i32)
        } else {
            1.0
        };
        connection.round_trip += gain * (sample - connection.round_trip);
    }

    /// Books a train's next resource and sends it on. Gives the time at which its tail leaves that resource.
    #[inline]
    fn pass(&mut self, routes: &Routes, train: Train, meter: &mut impl Meter) -> Time {
        let path = routes.contended(train.route);
        let (mut head, mut tail, mut latency) = (train.head, train.tail, Span::ZERO);
        if let Some(&id) = path.get(train.hop as usize) {
            let (resource, booked) = (routes.resources()[id.index()], &mut self.booked[id.index()]);
            let rate = resource.capacity.per_picosecond();
            let wire_bytes = train.payload + u64::from(train.packets) * self.packets.header.0;
            let train_time = Span((wire_bytes as f64 / rate).ceil() as u64);
            let packet_time = Span(train_time.0 / u64::from(train.packets));
            let burst_time = duration(self.packets.burst.0 as f64, rate);
            let start = head.max(*booked);
            *booked = start + train_time;
            if train_time > Span::ZERO {
                meter.carried(&[id], start, *booked, train.payload as f64);
            }
            head = head.max(start + packet_time - burst_time);
            tail = tail.max((*booked).max(tail + packet_time) - burst_time);
            latency = resource.latency;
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
        if self.packets.sender_queue_time > Span::ZERO {
            self.time_round_trip(routes, &train, tail + latency);
        }
        if let Some(flow) = train.ends {
            // The last latency, and that of any resource with no limit.
            let crossed: Span =
                path.iter().take(train.hop as usize).map(|id| routes.resources()[id.index()].latency).sum();
            let arrival = tail + (routes.get(train.route).latency - crossed - self.polling.mean);
            let noticed = self.polling.notice(self.connections[train.connection].receiver, arrival);
            self.events.push(noticed, Event::Arrived(flow));
        }
        tail
    }
}

fn is_in_memory(routes: &Routes, route: RouteId) -> bool {
    routes.get(route).medium == Medium::Memory
}

impl<N: Network> Network for Fifo<N> {
    fn uncontended_arrival(&self, routes: &Routes, route: RouteId, bytes: Bytes, at: Time) -> Option<Time> {
        if is_in_memory(routes, route) {
            self.in_memory.uncontended_arrival(routes, route, bytes, at)
        } else {
            None
        }
    }

    fn send(&mut self, router: &mut impl Router, flow: Flow, from: Port, to: Port, at: Time) {
        if is_in_memory(router.routes(), flow.route) {
            return self.in_memory.send(router, flow, from, to, at);
        }
        let connection = *self.by_ports.entry((from, to)).or_insert_with(|| {
            let id = self.connections.claim(Connection::default);
            let connection = &mut self.connections[id];
            (connection.receiver, connection.back) = (to, router.between(to, from));
            (connection.paced, connection.round_trip) = (Time::START, 0.0);
            id
        });
        self.events.push(at, Event::Sent { flow, connection });
    }

    fn expect(&mut self, outlook: Outlook) {
        self.in_memory.expect(outlook);
        let packets = self.coarseness * outlook.bytes.0 as f64 / (TRAINS * self.packets.payload.0 as f64);
        self.train_length = (packets as u64).clamp(1, u32::MAX.into());
    }

    fn next_event(&self) -> Time {
        self.events.next_time().min(self.in_memory.next_event())
    }

    fn advance(&mut self, routes: &Routes, now: Time, meter: &mut impl Meter) -> Option<FlowId> {
        // Until a flow arrives the caller has nothing to do, so the events of this instant are handled together.
        let Some(mut event) = self.events.pop_due(now) else {
            return self.in_memory.advance(routes, now, meter);
        };
        loop {
            match event {
                Event::Arrived(flow) => return Some(flow),
                Event::Reached(train) => _ = self.pass(routes, train, meter),
                Event::Left { connection: id, packets } => {
                    self.connections[id].queued -= u64::from(packets);
                    self.feed(routes, id, now, meter);
                }
                Event::Sent { flow, connection: id } => {
                    self.connections[id].waiting.push_back(flow);
                    self.feed(routes, id, now, meter);
                }
            }
            event = self.events.pop_due(now)?;
        }
    }

    fn resources_changed(&mut self, routes: &Routes, now: Time, meter: &mut impl Meter) {
        self.in_memory.resources_changed(routes, now, meter);
    }

    fn reset(&mut self) {
        self.in_memory.reset();
        self.events.reset();
        self.by_ports.clear();
        self.connections.reset();
        self.polling.reset();
        self.booked.fill(Time::START);
    }
}
