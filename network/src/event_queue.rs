//! A queue of future events.

use std::cmp::Ordering;
use std::collections::{BinaryHeap, VecDeque};

use alltoallsim_base::Time;

/// Events by time and then by the order in which they were put in.
#[derive(Debug)]
pub(crate) struct EventQueue<T> {
    /// Those that came in order, which most do.
    queue: VecDeque<Entry<T>>,
    heap: BinaryHeap<Entry<T>>,
    pushed: u64,
}

/// Ordered by its key alone, with the earliest as the greatest.
#[derive(Debug)]
struct Entry<T> {
    /// The time in the high half, and the number of the push in the low half.
    key: u128,
    event: T,
}

impl<T> Ord for Entry<T> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        other.key.cmp(&self.key)
    }
}

impl<T> PartialOrd for Entry<T> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> PartialEq for Entry<T> {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl<T> Eq for Entry<T> {}

impl<T> Default for EventQueue<T> {
    fn default() -> Self {
        Self { queue: VecDeque::new(), heap: BinaryHeap::new(), pushed: 0 }
    }
}

impl<T> EventQueue<T> {
    #[inline]
    pub fn push(&mut self, at: Time, event: T) {
        self.pushed += 1;
        let entry = Entry { key: u128::from(at.0) << 64 | u128::from(self.pushed), event };
        if self.queue.back().is_none_or(|last| last.key < entry.key) {
            self.queue.push_back(entry)
        } else {
            self.heap.push(entry)
        }
    }

    #[inline]
    fn heads(&self) -> [u128; 2] {
        [self.queue.front(), self.heap.peek()].map(|first| first.map_or(u128::MAX, |entry| entry.key))
    }

    #[inline]
    pub fn next_time(&self) -> Time {
        let [queued, heaped] = self.heads();
        Time((queued.min(heaped) >> 64) as u64)
    }

    #[inline]
    pub fn pop_due(&mut self, now: Time) -> Option<T> {
        if self.next_time() > now {
            return None;
        }
        let [queued, heaped] = self.heads();
        if queued < heaped { self.queue.pop_front() } else { self.heap.pop() }.map(|entry| entry.event)
    }
}
