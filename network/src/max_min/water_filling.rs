//! Solves all the levels afresh.
//!
//! The resource that offers its unsettled flows the lowest level is their bottleneck, and settles them at that level.
//! That only raises the offers of the others, so old offers serve as lower bounds.

use std::ops::Range;

use super::Load;
use super::bottleneck::Limit;
use crate::routes::Stretch;
use crate::tournament::{NONE, Tournament};
use crate::{ResourceId, Routes};

const NOWHERE: u32 = u32::MAX;

/// What a bundle asks for, and what it gets.
#[derive(Clone, Debug)]
pub(super) struct Demand {
    pub bundle: u32,
    pub path: Stretch,
    pub weights: f64,
    /// Until it is settled, the limit is the lowest that it has to itself, and the level is what that allows.
    pub limit: Limit,
    pub level: f64,
    is_settled: bool,
    /// Its entries in `WaterFilling::crossings`.
    crossings: Range<u32>,
}

impl Demand {
    #[inline]
    pub fn new(bundle: u32, path: Stretch, weights: f64, wanted: f64) -> Self {
        Self {
            bundle,
            path,
            weights,
            limit: Limit::Cap,
            level: wanted / weights,
            is_settled: false,
            crossings: 0..0,
        }
    }
}

/// A resource that several demands share.
#[derive(Clone, Copy, Debug)]
struct Shared {
    resource: ResourceId,
    /// The last entry of its list of demands.
    last: u32,
    /// The capacity that the settled flows leave, and the weights of the others.
    spare: f64,
    unsettled: f64,
    /// The lowest level at which one of its demands reaches a limit of its own.
    lowest_own_limit: f64,
}

/// One demand on one shared resource, in a linked list for that resource.
#[derive(Clone, Copy, Debug)]
struct Crossing {
    demand: u32,
    shared: u32,
    previous: u32,
}

/// Room to work in, which is kept from solve to solve.
#[derive(Debug)]
pub(super) struct WaterFilling {
    /// The place of each resource among the shared ones.
    place: Vec<u32>,
    shared: Vec<Shared>,
    crossings: Vec<Crossing>,
    /// What each shared resource offered when last asked, as bits, which order as the numbers do.
    offers: Tournament,
}

impl WaterFilling {
    pub fn new(resources: usize) -> Self {
        Self {
            place: vec![NOWHERE; resources],
            shared: Vec::new(),
            crossings: Vec::new(),
            offers: Tournament::default(),
        }
    }

    /// Sets each demand's level and limit. Of `loads` it reads the capacities and weights, and clears the bookings.
    pub fn solve(&mut self, routes: &Routes, demands: &mut [Demand], loads: &mut [Load]) {
        let mut unsettled = self.list_crossings(routes, demands, loads);
        self.offers.clear();
        self.shared.iter().for_each(|shared| self.offers.append((shared.spare / shared.unsettled).to_bits()));
        self.offers.play();
        while unsettled > 0 && self.offers.least() != NONE {
            let place = self.offers.place_of_least();
            let shared = self.shared[place as usize];
            let level = shared.spare.max(0.0) / shared.unsettled;
            if shared.unsettled == 0.0 {
                self.offers.set(place, NONE);
            } else if level.to_bits() > self.offers.least() {
                self.offers.set(place, level.to_bits());
            } else {
                // Those that want less leave more for the rest, so they are settled alone.
                let modest = if shared.lowest_own_limit < level {
                    self.settle(demands, shared, level, true)
                } else {
                    0
                };
                unsettled -= if modest > 0 { modest } else { self.settle(demands, shared, level, false) };
            }
        }
        self.shared.drain(..).for_each(|shared| self.place[shared.resource.index()] = NOWHERE);
    }

    /// Gives the number of demands that share a resource. The others are settled as they are.
    fn list_crossings(&mut self, routes: &Routes, demands: &mut [Demand], loads: &mut [Load]) -> usize {
        self.crossings.clear();
        let mut sharing = 0;
        for (number, demand) in demands.iter_mut().enumerate() {
            let first = self.crossings.len();
            for &resource in routes.along(demand.path) {
                let load = &mut loads[resource.index()];
                (load.limited, load.booked) = (0.0, 0.0);
                if load.weights == demand.weights {
                    if load.capacity < demand.level * demand.weights {
                        (demand.limit, demand.level) =
                            (Limit::Resource(resource), load.capacity / demand.weights);
                    }
                    continue;
                }
                let place = &mut self.place[resource.index()];
                if *place == NOWHERE {
                    *place = self.shared.len() as u32;
                    let (spare, unsettled) = (load.capacity, load.weights);
                    self.shared.push(Shared {
                        resource,
                        last: NOWHERE,
                        spare,
                        unsettled,
                        lowest_own_limit: f64::INFINITY,
                    });
                }
                let previous =
                    std::mem::replace(&mut self.shared[*place as usize].last, self.crossings.len() as u32);
                self.crossings.push(Crossing { demand: number as u32, shared: *place, previous });
            }
            for crossing in &self.crossings[first..] {
                let lowest = &mut self.shared[crossing.shared as usize].lowest_own_limit;
                *lowest = if demand.level < *lowest { demand.level } else { *lowest };
            }
            demand.crossings = first as u32..self.crossings.len() as u32;
            sharing += usize::from(self.crossings.len() > first);
        }
        sharing
    }

    /// Settles the demands on a resource that offers `level`, or only those that want less. Gives their number.
    #[inline]
    fn settle(&mut self, demands: &mut [Demand], on: Shared, level: f64, only_modest: bool) -> usize {
        let (mut count, mut next) = (0, on.last);
        while let Some(crossing) = self.crossings.get(next as usize) {
            next = crossing.previous;
            let demand = &mut demands[crossing.demand as usize];
            if demand.is_settled || (only_modest && demand.level >= level) {
                continue;
            }
            if !only_modest {
                (demand.limit, demand.level) = (Limit::Resource(on.resource), level);
            }
            (demand.is_settled, count) = (true, count + 1);
            for crossing in &self.crossings[demand.crossings.start as usize..demand.crossings.end as usize] {
                let shared = &mut self.shared[crossing.shared as usize];
                shared.spare -= demand.level * demand.weights;
                shared.unsettled -= demand.weights;
            }
        }
        count
    }
}
