//! A table whose free places are used again.

use std::ops::{Index, IndexMut};

/// Values by number. A freed value stays in place, so that its allocations serve the next one.
#[derive(Debug)]
pub struct Slab<T> {
    values: Vec<T>,
    free: Vec<u32>,
}

impl<T> Default for Slab<T> {
    fn default() -> Self {
        Self { values: Vec::new(), free: Vec::new() }
    }
}

impl<T> Slab<T> {
    /// The number of a free place, which holds an old value or else what `new` makes.
    #[inline]
    pub fn claim(&mut self, new: impl FnOnce() -> T) -> u32 {
        self.free.pop().unwrap_or_else(|| {
            self.values.push(new());
            self.values.len() as u32 - 1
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

    /// Frees every place. They are then given out from 0 up, as in a new slab.
    pub fn reset(&mut self) {
        self.free.clear();
        self.free.extend((0..self.values.len() as u32).rev());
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
