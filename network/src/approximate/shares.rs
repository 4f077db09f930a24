//! The load on each resource, and the max-min shares of bundles.
//!
//! Find the rate r(b) of each flow of each bundle b, of n(b) flows, such that
//!
//! ```text
//! sum of n(b) r(b) over the bundles on a resource <= its capacity      r(b) <= cap(b)
//! ```
//!
//! and no rate can rise without lowering one that is no larger for its weight. The resource that offers its
//! unsettled flows the least is their bottleneck, and settles them at that share. That only raises the offers of the
//! others, so old offers serve as lower bounds.

use alltoallsim_base::{Slab, Time};

use super::bundle::Bundle;
use crate::tournament::Tournament;
use crate::{Resource, ResourceId, Routes};

/// A resource with less than this share of its capacity to spare is full.
const FULL: f64 = 1e-9;
const UNSETTLED: f64 = -1.0;

#[derive(Clone, Copy, Debug, Default)]
struct Load {
    capacity: f64,
    spare: f64,
    weights: f64,
    /// While solving, the weights of the flows that have no rate yet.
    unsettled: f64,
}

/// What a path has for a new flow.
pub(super) struct Room {
    /// The rate that all its resources have spare.
    pub spare: f64,
    /// The least that any of them would give it, if shared by weight.
    pub equal_share: f64,
}

#[derive(Debug)]
pub(super) struct Shares {
    loads: Vec<Load>,
    bundles_on: Vec<Vec<u32>>,
    /// The resources that have bundles, and where each stands among them.
    busy: Vec<ResourceId>,
    place: Vec<u32>,
    granted: Vec<f64>,
    /// No flow has had a lower cap for its weight, so no bundle wants less than a share below it.
    least_cap: f64,
    /// What each busy resource offered when last asked.
    offers: Tournament,
}

impl Shares {
    pub fn new(resources: &[Resource]) -> Self {
        let count = resources.len();
        let (busy, granted, offers) = Default::default();
        let (loads, bundles_on, place) =
            (vec![Load::default(); count], vec![Vec::new(); count], vec![0; count]);
        let mut shares = Self { loads, bundles_on, busy, place, granted, least_cap: f64::INFINITY, offers };
        shares.set_capacities(resources);
        shares
    }

    /// Notes that caps may have fallen.
    pub fn forget_caps(&mut self) {
        self.least_cap = 0.0;
    }

    /// Sets the capacities. Busy resources must then be solved.
    pub fn set_capacities(&mut self, resources: &[Resource]) {
        for (load, resource) in self.loads.iter_mut().zip(resources) {
            (load.capacity, load.spare) =
                (resource.capacity.per_picosecond(), resource.capacity.per_picosecond());
        }
    }

    #[inline]
    pub fn add_bundle(&mut self, path: &[ResourceId], bundle: u32) {
        if bundle as usize >= self.granted.len() {
            self.granted.resize(bundle as usize + 1, 0.0);
        }
        for &id in path {
            if self.bundles_on[id.index()].is_empty() {
                self.place[id.index()] = self.busy.len() as u32;
                self.busy.push(id);
            }
            self.bundles_on[id.index()].push(bundle);
        }
    }

    #[inline]
    pub fn remove_bundle(&mut self, path: &[ResourceId], bundle: u32) {
        for &id in path {
            let bundles = &mut self.bundles_on[id.index()];
            if let Some(at) = bundles.iter().position(|&other| other == bundle) {
                bundles.swap_remove(at);
            }
            if bundles.is_empty() {
                let place = self.place[id.index()];
                self.busy.swap_remove(place as usize);
                if let Some(moved) = self.busy.get(place as usize) {
                    self.place[moved.index()] = place;
                }
                self.loads[id.index()].spare = self.loads[id.index()].capacity;
            }
        }
    }

    /// Counts a new flow.
    #[inline]
    pub fn add_flow(&mut self, path: &[ResourceId], weight: f64, cap: f64) -> Room {
        self.least_cap = self.least_cap.min(cap / weight);
        path.iter().fold(Room { spare: f64::INFINITY, equal_share: f64::INFINITY }, |room, id| {
            let load = &mut self.loads[id.index()];
            load.weights += weight;
            Room {
                spare: room.spare.min(load.spare.max(0.0)),
                equal_share: room.equal_share.min(load.capacity * weight / load.weights),
            }
        })
    }

    /// Counts a flow out. True if it leaves others on a full resource.
    #[inline]
    pub fn remove_flow(&mut self, path: &[ResourceId], weight: f64) -> bool {
        path.iter().fold(false, |contended, id| {
            let load = &mut self.loads[id.index()];
            load.weights -= weight;
            contended | (load.weights > 0.0 && load.spare < FULL * load.capacity)
        })
    }

    /// Takes a rate from a path, or gives it back if it is negative.
    #[inline]
    pub fn take(&mut self, path: &[ResourceId], rate: f64) {
        path.iter().for_each(|id| self.loads[id.index()].spare -= rate);
    }

    /// The rate of all a bundle's flows together, by the last solve.
    #[inline]
    pub fn granted(&self, bundle: u32) -> f64 {
        self.granted[bundle as usize]
    }

    pub fn solve(&mut self, routes: &Routes, active: &[u32], bundles: &Slab<Bundle>) {
        // The bits of positive numbers order as the numbers do.
        let key = |share: f64| Time(share.to_bits());
        active.iter().for_each(|&id| self.granted[id as usize] = UNSETTLED);
        self.offers.fill(self.busy.iter().map(|&id| {
            let load = &mut self.loads[id.index()];
            (load.spare, load.unsettled) = (load.capacity, load.weights);
            key(load.spare / load.unsettled)
        }));
        let mut unsettled = active.len();
        while let (offered, place) = self.offers.first()
            && unsettled > 0
        {
            if offered == Time::NEVER {
                // These have no resource, only their own cap.
                let rest = active.iter().filter(|&&id| routes.contended(bundles[id].route).is_empty());
                return rest.for_each(|&id| self.granted[id as usize] = bundles[id].wanted());
            }
            let load = self.loads[self.busy[place].index()];
            let share = load.spare.max(0.0) / load.unsettled;
            if load.unsettled == 0.0 {
                self.offers.set(place, Time::NEVER);
            } else if key(share) > offered {
                self.offers.set(place, key(share));
            } else {
                unsettled -= self.settle(routes, bundles, self.busy[place], share);
            }
        }
    }

    /// Settles the bundles on a resource that want less than `share` a flow, or all of them if none does, and
    /// counts them.
    fn settle(&mut self, routes: &Routes, bundles: &Slab<Bundle>, resource: ResourceId, share: f64) -> usize {
        let mut count = 0;
        for capped_only in [true, false].into_iter().skip(usize::from(share <= self.least_cap)) {
            for &id in &self.bundles_on[resource.index()] {
                if self.granted[id as usize] != UNSETTLED {
                    continue;
                }
                let bundle = &bundles[id];
                let weights = bundle.weight * bundle.flows();
                let (wanted, offered) = (bundle.wanted(), share * weights);
                if capped_only && wanted >= offered {
                    continue;
                }
                count += 1;
                let granted = if wanted < offered { wanted } else { offered };
                self.granted[id as usize] = granted;
                for id in routes.contended(bundle.route) {
                    let load = &mut self.loads[id.index()];
                    load.spare -= granted;
                    load.unsettled -= weights;
                }
            }
            if count > 0 {
                break;
            }
        }
        count
    }
}
