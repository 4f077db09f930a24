//! A queue of future events.

use std::cmp::Ordering;
use std::collections::{BinaryHeap, VecDeque};

use alltoallsim_traces::Time;

/// Things that are due, by time and then by the order in which they were put in.
#[derive(Debug)]
pub(super) struct Agenda<T> {
    /// Those that came in order, which most do.
    queue: VecDeque<Due<T>>,
    heap: BinaryHeap<Due<T>>,
    count: u64,
}

/// Ordered by its key alone, with the earliest as the greatest.
#[derive(Debug)]
struct Due<T>(u128, T);

impl<T> Ord for Due<T> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        other.0.cmp(&self.0)
    }
}

impl<T> PartialOrd for Due<T> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> PartialEq for Due<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Due<T> {}

impl<T> Default for Agenda<T> {
    fn default() -> Self {
        Self { queue: VecDeque::new(), heap: BinaryHeap::new(), count: 0 }
    }
}

impl<T> Agenda<T> {
    #[inline]
    pub fn push(&mut self, at: Time, item: T) {
        self.count += 1;
        let due = Due(u128::from(at.0) << 64 | u128::from(self.count), item);
        if self.queue.back().is_none_or(|last| last.0 < due.0) {
            self.queue.push_back(due)
        } else {
            self.heap.push(due)
        }
    }

    #[inline]
    fn heads(&self) -> [u128; 2] {
        [self.queue.front(), self.heap.peek()].map(|first| first.map_or(u128::MAX, |due| due.0))
    }

    #[inline]
    pub fn next(&self) -> Time {
        let [queued, heaped] = self.heads();
        Time((queued.min(heaped) >> 64) as u64)
    }

    #[inline]
    pub fn pop_due(&mut self, now: Time) -> Option<T> {
        if self.next() > now {
            return None;
        }
        let [queued, heaped] = self.heads();
        if queued < heaped { self.queue.pop_front() } else { self.heap.pop() }.map(|due| due.1)
    }
}
