//! Merges the messages of one host into classes: those with one route, nearly one start and nearly one size.
//!
//! A class moves as copies of its mean message, so its bytes are kept. Two things bound the error:
//!
//! - Sizes in a class differ by at most a sixteenth of the size and a sixty-fourth of the mean size on their route.
//! - Starts in a class differ by at most [`START_SHARE`] of the time that the host's messages must take.

use alltoallsim_models::machine::Way;
use alltoallsim_network::RouteId;
use alltoallsim_traces::{Bytes, Rate, Span, Time};
use rustc_hash::FxHashMap;

const START_SHARE: f64 = 1.0 / 64.0;
/// The bits of a size, after its first, that tell classes apart.
const SIZE_BITS: u32 = 4;
/// Sizes are classed with this share of their mean added, so that tiny ones fall together.
const SIZE_OFFSET: f64 = 0.25;
/// So many messages are held before they are merged, which bounds the memory.
const HELD_AT_MOST: usize = 1 << 20;

/// A message whose start is known. Its ends are members.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Launch {
    pub start: Time,
    pub bytes: Bytes,
    pub src: u32,
    pub dst: u32,
    pub holds_sender: bool,
}

/// A route, with the latency of each control message that its transport sends.
#[derive(Clone, Copy, Debug)]
pub(super) struct Routing {
    pub route: RouteId,
    /// The least capacity that it shares with other routes.
    pub capacity: Rate,
    pub ready_to_send: Span,
    pub clear_to_send: Span,
    pub fin: Span,
}

/// Like messages.
#[derive(Debug, Default)]
pub(super) struct Class {
    pub first: Launch,
    pub copies: u32,
    total_bytes: u64,
    total_start: u128,
    /// The members whose largest message on this route, among those that start about then, is in this class.
    pub receivers: Vec<u32>,
    pub senders: Vec<u32>,
}

impl Class {
    pub fn bytes(&self) -> Bytes {
        Bytes((self.total_bytes + u64::from(self.copies / 2)) / u64::from(self.copies))
    }

    pub fn start(&self) -> Time {
        if self.copies == 1 {
            self.first.start
        } else {
            Time((self.total_start / u128::from(self.copies)) as u64)
        }
    }
}

/// The messages on one route.
struct Batch {
    routing: Routing,
    launches: Vec<Launch>,
    bytes: u64,
}

/// One more than the largest class of a member's messages so far, or zero.
#[derive(Clone, Copy, Default)]
struct Largest {
    received: u16,
    sent: u16,
}

/// Messages that wait to be merged, and room to work in.
#[derive(Default)]
pub(super) struct Classes {
    batches: Vec<Batch>,
    by_way: FxHashMap<u64, usize>,
    /// The way that was last selected, and its batch.
    selected: Option<(u64, usize)>,
    spare_lists: Vec<Vec<Launch>>,
    held: usize,
    longest_posting: Span,
    by_size: Vec<Class>,
    used_sizes: Vec<u16>,
    largest: Vec<Largest>,
}

impl Classes {
    /// Chooses the route that messages are added to. Its control messages are timed as those of its first message.
    #[inline]
    pub fn select(&mut self, way: Way, find: impl FnOnce() -> Routing) -> Routing {
        let batch = match self.selected {
            Some((key, batch)) if key == way.key() => batch,
            _ => *self.by_way.entry(way.key()).or_insert_with(|| {
                self.batches.push(Batch {
                    routing: find(),
                    launches: self.spare_lists.pop().unwrap_or_default(),
                    bytes: 0,
                });
                self.batches.len() - 1
            }),
        };
        self.selected = Some((way.key(), batch));
        self.batches[batch].routing
    }

    #[inline]
    pub fn add(&mut self, launch: Launch) {
        let Some((_, batch)) = self.selected else { return };
        self.batches[batch].launches.push(launch);
        self.batches[batch].bytes += launch.bytes.0;
        self.held += 1;
    }

    /// Notes how long one of the host's members takes to post.
    pub fn note_posting(&mut self, posting: Span) {
        self.longest_posting = self.longest_posting.max(posting);
    }

    pub fn is_full(&self) -> bool {
        self.held >= HELD_AT_MOST
    }

    /// Merges all the messages, of a call with so many members, and gives each class to `send`.
    pub fn drain(&mut self, members: usize, mut send: impl FnMut(&Routing, &Class)) {
        self.largest.resize(members.max(self.largest.len()), Largest::default());
        let moving: Span =
            self.batches.iter().map(|batch| batch.routing.capacity.time_for(Bytes(batch.bytes))).sum();
        let window = moving.max(self.longest_posting).scaled(START_SHARE);
        let mut batches = std::mem::take(&mut self.batches);
        for Batch { routing, mut launches, bytes } in batches.drain(..) {
            let offset = SIZE_OFFSET * bytes as f64 / launches.len() as f64;
            let (earliest, latest) = launches.iter().fold((Time::NEVER, Time::START), |(a, b), launch| {
                (a.min(launch.start), b.max(launch.start))
            });
            if latest - earliest > window {
                launches.sort_unstable_by_key(|launch| launch.start);
            }
            let (mut rest, mut from) = (&launches[..], earliest);
            while !rest.is_empty() {
                let count = if latest - from > window {
                    rest.partition_point(|it| it.start - from <= window)
                } else {
                    rest.len()
                };
                self.merge(&rest[..count], offset, |class| send(&routing, class));
                rest = &rest[count..];
                from = rest.first().map_or(from, |next| next.start);
            }
            launches.clear();
            self.spare_lists.push(launches);
        }
        self.batches = batches;
        self.by_way.clear();
        (self.selected, self.held, self.longest_posting) = (None, 0, Span::ZERO);
    }

    /// Merges messages on one route that start at about the same time.
    fn merge(&mut self, launches: &[Launch], offset: f64, mut send: impl FnMut(&Class)) {
        // The leading bits of a number rise with its logarithm.
        let leading_bits = |value: f64| value.to_bits() >> (f64::MANTISSA_DIGITS - 1 - SIZE_BITS);
        for launch in launches {
            let size = (leading_bits(launch.bytes.0 as i64 as f64 + offset) - leading_bits(offset)) as u16;
            if usize::from(size) >= self.by_size.len() {
                self.by_size.resize_with(usize::from(size) + 1, Class::default);
            }
            let class = &mut self.by_size[usize::from(size)];
            if class.copies == 0 {
                (class.first, class.total_bytes, class.total_start) = (*launch, 0, 0);
                self.used_sizes.push(size);
            }
            class.copies += 1;
            class.total_bytes += launch.bytes.0;
            class.total_start += u128::from(launch.start.0);
            let received = &mut self.largest[launch.dst as usize].received;
            *received = (size + 1).max(*received);
            let sent = &mut self.largest[launch.src as usize].sent;
            *sent = ((size + 1) * u16::from(launch.holds_sender)).max(*sent);
        }
        for launch in launches {
            if let size @ 1.. = std::mem::take(&mut self.largest[launch.dst as usize].received) {
                self.by_size[usize::from(size - 1)].receivers.push(launch.dst);
            }
            if let size @ 1.. = std::mem::take(&mut self.largest[launch.src as usize].sent) {
                self.by_size[usize::from(size - 1)].senders.push(launch.src);
            }
        }
        for size in self.used_sizes.drain(..) {
            let class = &mut self.by_size[usize::from(size)];
            send(class);
            class.copies = 0;
            class.receivers.clear();
            class.senders.clear();
        }
    }
}
