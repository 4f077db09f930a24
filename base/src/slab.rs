//! A table whose free places are used again.

use std::ops::{Index, IndexMut};

/// Values by number. A freed value stays in place, so that its allocations serve the next one.
#[derive(Debug)]
pub struct Slab<T> {
    values: Vec<T>,
    /// The places below `reach` that are free. All from there on are too.
    free: Vec<u32>,
    reach: u32,
}

impl<T> Default for Slab<T> {
    fn default() -> Self {
        Self { values: Vec::new(), free: Vec::new(), reach: 0 }
    }
}

impl<T> Slab<T> {
    /// The number of a free place, which holds an old value or else what `new` makes.
    #[inline]
    pub fn claim(&mut self, new: impl FnOnce() -> T) -> u32 {
        self.free.pop().unwrap_or_else(|| {
            if self.reach as usize == self.values.len() {
                self.values.push(new());
            }
            self.reach += 1;
            self.reach - 1
        })
    }

    /// Puts a value in a free place, and gives its number.
    #[inline]
    pub fn insert(&mut self, value: T) -> u32
    where
        T: Copy,
    {
        let id = self.claim(|| value);
        self[id] = value;
        id
    }

    /// Frees a place.
    #[inline]
    pub fn release(&mut self, id: u32) {
        self.free.push(id);
    }

    /// Whether every place is free.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.free.len() == self.reach as usize
    }

    /// One more than the highest number that has been given out since the last reset.
    #[inline]
    pub fn reach(&self) -> u32 {
        self.reach
    }

    /// Frees every place. They are then given out from 0 up, as in a new slab.
    #[inline]
    pub fn reset(&mut self) {
        self.free.clear();
        self.reach = 0;
    }
}

impl<T> Index<u32> for Slab<T> {
    type Output = T;

    #[inline]
    fn index(&self, id: u32) -> &T {
        &self.values[id as usize]
    }
}

impl<T> IndexMut<u32> for Slab<T> {
    #[inline]
    fn index_mut(&mut self, id: u32) -> &mut T {
        &mut self.values[id as usize]
    }
}
