//! A queue of future events.

use std::collections::VecDeque;

use alltoallsim_base::Time;

/// The bits of a time that one level of buckets tells apart.
const BITS: u32 = 6;
const BUCKETS: usize = 1 << BITS;
const LEVELS: usize = u64::BITS.div_ceil(BITS) as usize;

/// So many events are quicker to keep sorted, as most come nearly in order.
const FEW: usize = 32;

#[derive(Debug)]
struct Bucket<T> {
    earliest: Time,
    events: Vec<(Time, T)>,
}

/// Events by time, and then by the order in which they were put in. None may be earlier than the last one taken out.
///
/// A few are kept in a sorted list. More go into a radix heap. There an event lies in the bucket of the highest digit in which its time differs from that of the last
/// one taken out. Taking out the earliest spreads its bucket over the lower levels. So an event is moved a few times,
/// in passes through memory, and its cost hardly grows with the number of events.
#[derive(Debug)]
pub(crate) struct EventQueue<T> {
    /// It is used only while the heap is empty.
    sorted: VecDeque<(Time, T)>,
    heap: RadixHeap<T>,
}

#[derive(Debug)]
struct RadixHeap<T> {
    /// The time of the last event taken out, and those that remain at that time.
    now: Time,
    due: VecDeque<T>,
    /// The earliest time in the buckets.
    earliest: Time,
    buckets: Vec<Bucket<T>>,
    /// A bit for each bucket of each level that holds events, and one for each such level.
    full_buckets: [u64; LEVELS],
    full_levels: u32,
}

impl<T> Default for EventQueue<T> {
    fn default() -> Self {
        let heap = RadixHeap {
            now: Time::START,
            due: VecDeque::new(),
            earliest: Time::NEVER,
            buckets: (0..LEVELS * BUCKETS)
                .map(|_| Bucket { earliest: Time::NEVER, events: Vec::new() })
                .collect(),
            full_buckets: [0; LEVELS],
            full_levels: 0,
        };
        Self { sorted: VecDeque::new(), heap }
    }
}

impl<T: Copy> EventQueue<T> {
    #[inline]
    pub fn push(&mut self, at: Time, event: T) {
        if self.sorted.len() >= FEW || !self.heap.is_empty() {
            return self.push_to_heap(at, event);
        }
        let later = self.sorted.iter().rev().take_while(|&&(time, _)| time > at).count();
        if later == 0 {
            self.sorted.push_back((at, event))
        } else {
            self.sorted.insert(self.sorted.len() - later, (at, event))
        }
    }

    fn push_to_heap(&mut self, at: Time, event: T) {
        while let Some((time, earlier)) = self.sorted.pop_front() {
            self.heap.push(time, earlier);
        }
        self.heap.push(at, event);
    }

    #[inline]
    pub fn next_time(&self) -> Time {
        self.sorted.front().map_or_else(|| self.heap.next_time(), |&(time, _)| time)
    }

    #[inline]
    pub fn pop_due(&mut self, now: Time) -> Option<T> {
        if self.next_time() > now {
            return None;
        }
        self.sorted.pop_front().map(|(_, event)| event).or_else(|| self.heap.pop())
    }

    /// Takes an empty queue back to the start of time.
    pub fn reset(&mut self) {
        self.heap.now = Time::START;
    }
}

impl<T: Copy> RadixHeap<T> {
    #[inline]
    fn is_empty(&self) -> bool {
        self.full_levels == 0 && self.due.is_empty()
    }

    #[inline]
    fn push(&mut self, at: Time, event: T) {
        debug_assert!(at >= self.now);
        if at <= self.now {
            return self.due.push_back(event);
        }
        let level = (at.0 ^ self.now.0).ilog2() / BITS;
        let digit = (at.0 >> (level * BITS)) as usize % BUCKETS;
        let bucket = &mut self.buckets[level as usize * BUCKETS + digit];
        bucket.events.push((at, event));
        (bucket.earliest, self.earliest) = (bucket.earliest.min(at), self.earliest.min(at));
        self.full_buckets[level as usize] |= 1 << digit;
        self.full_levels |= 1 << level;
    }

    #[inline]
    fn next_time(&self) -> Time {
        if self.due.is_empty() { self.earliest } else { self.now }
    }

    fn pop(&mut self) -> Option<T> {
        self.due.pop_front().or_else(|| self.open_first_bucket())
    }

    #[inline]
    fn first_bucket(&self) -> Option<usize> {
        let level = self.full_levels.trailing_zeros() as usize;
        Some(level * BUCKETS + self.full_buckets.get(level)?.trailing_zeros() as usize)
    }

    #[inline]
    fn open_first_bucket(&mut self) -> Option<T> {
        let first = self.first_bucket()?;
        let level = first / BUCKETS;
        self.full_buckets[level] &= self.full_buckets[level] - 1;
        self.full_levels &= !(u32::from(self.full_buckets[level] == 0) << level);
        self.now = std::mem::replace(&mut self.buckets[first].earliest, Time::NEVER);
        self.earliest = self.first_bucket().map_or(Time::NEVER, |next| self.buckets[next].earliest);
        if let [(_, only)] = self.buckets[first].events[..] {
            self.buckets[first].events.clear();
            return Some(only);
        }
        let mut events = std::mem::take(&mut self.buckets[first].events);
        events.drain(..).for_each(|(at, event)| self.push(at, event));
        // A small list is kept for its next use. Large ones would add up to many times the size of the queue.
        if events.capacity() <= BUCKETS * BUCKETS {
            self.buckets[first].events = events;
        }
        self.due.pop_front()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn it_agrees_with_an_ordered_set(turns in prop::collection::vec((0u64..4, 0u32..54, 0usize..3), 1..300), spell in 1usize..200) {
            let (mut queue, mut plain, mut now) = (EventQueue::default(), BTreeSet::new(), Time::START);
            // The queue fills for a spell and drains for a spell, so that both its parts are used.
            for (number, (digits, shift, pops)) in turns.into_iter().enumerate() {
                queue.push(Time(now.0 + (digits << shift)), number);
                plain.insert((Time(now.0 + (digits << shift)), number));
                for (time, number) in std::iter::from_fn(|| plain.pop_first()).take(pops * (number / spell % 2) * 2) {
                    prop_assert_eq!((queue.next_time(), queue.pop_due(time)), (time, Some(number)));
                    now = time;
                }
            }
        }
    }
}
