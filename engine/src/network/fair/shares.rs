//! The load on each channel, and the max-min shares of bundles.
//!
//! Find the rate r(b) of each flow of each bundle b, of n(b) flows, such that
//!
//! ```text
//! sum of n(b) r(b) over the bundles on a channel <= its capacity      r(b) <= top(b)
//! ```
//!
//! and no rate can rise without lowering one that is no larger for its claim. The channel that offers its unsettled flows the
//! least settles them at that share. That only raises the offers of the others, so old offers serve as lower bounds.

use alltoallsim_models::ChannelId;
use alltoallsim_models::cluster::Channel;
use alltoallsim_traces::Time;

use super::bundle::Bundle;
use crate::network::earliest::Earliest;
use crate::routes::Routes;
use crate::slab::Slab;

/// A channel with less than this share of its capacity to spare is full.
const FULL: f64 = 1e-9;
const UNSETTLED: f64 = -1.0;

#[derive(Clone, Copy, Debug, Default)]
struct Load {
    capacity: f64,
    spare: f64,
    claims: f64,
    /// While solving, the claims of the flows that have no rate yet.
    unsettled: f64,
}

#[derive(Debug)]
pub(super) struct Shares {
    loads: Vec<Load>,
    bundles_on: Vec<Vec<u32>>,
    /// The channels that have bundles, and where each stands among them.
    busy: Vec<ChannelId>,
    place: Vec<u32>,
    granted: Vec<f64>,
    /// No flow has had a lower top rate for its claim, so no bundle wants less than a share below it.
    least_top: f64,
    /// What each busy channel offered when last asked.
    offers: Earliest,
}

impl Shares {
    pub fn new(channels: &[Channel]) -> Self {
        let count = channels.len();
        let (busy, granted, offers) = Default::default();
        let (loads, bundles_on, place) =
            (vec![Load::default(); count], vec![Vec::new(); count], vec![0; count]);
        let mut shares = Self { loads, bundles_on, busy, place, granted, least_top: f64::INFINITY, offers };
        shares.set_capacities(channels);
        shares
    }

    /// Notes that top rates may have fallen.
    pub fn forget_tops(&mut self) {
        self.least_top = 0.0;
    }

    /// Sets the capacities. Busy channels must then be solved.
    pub fn set_capacities(&mut self, channels: &[Channel]) {
        for (load, channel) in self.loads.iter_mut().zip(channels) {
            (load.capacity, load.spare) = (channel.capacity.per_tick(), channel.capacity.per_tick());
        }
    }

    #[inline]
    pub fn add_bundle(&mut self, path: &[ChannelId], bundle: u32) {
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
    pub fn remove_bundle(&mut self, path: &[ChannelId], bundle: u32) {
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

    /// Counts a new flow. Gives the rate that its path has spare, and its least equal share of a channel.
    #[inline]
    pub fn add_flow(&mut self, path: &[ChannelId], claim: f64, top: f64) -> (f64, f64) {
        self.least_top = self.least_top.min(top / claim);
        path.iter().fold((f64::INFINITY, f64::INFINITY), |(spare, share), id| {
            let load = &mut self.loads[id.index()];
            load.claims += claim;
            (spare.min(load.spare.max(0.0)), share.min(load.capacity * claim / load.claims))
        })
    }

    /// Counts a flow out. True if it leaves others on a full channel.
    #[inline]
    pub fn remove_flow(&mut self, path: &[ChannelId], claim: f64) -> bool {
        path.iter().fold(false, |contended, id| {
            let load = &mut self.loads[id.index()];
            load.claims -= claim;
            contended | (load.claims > 0.0 && load.spare < FULL * load.capacity)
        })
    }

    /// Takes a rate from a path, or gives it back if it is negative.
    #[inline]
    pub fn take(&mut self, path: &[ChannelId], rate: f64) {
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
            (load.spare, load.unsettled) = (load.capacity, load.claims);
            key(load.spare / load.unsettled)
        }));
        let mut unsettled = active.len();
        while let (offered, place) = self.offers.first()
            && unsettled > 0
        {
            if offered == Time::NEVER {
                // These have no channel, only their own top rate.
                let rest = active.iter().filter(|&&id| routes.path(bundles[id].route).is_empty());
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

    /// Settles the bundles on a channel that want less than `share` a flow, or all of them if none does, and
    /// counts them.
    fn settle(&mut self, routes: &Routes, bundles: &Slab<Bundle>, channel: ChannelId, share: f64) -> usize {
        let mut count = 0;
        for modest_only in [true, false].into_iter().skip(usize::from(share <= self.least_top)) {
            for &id in &self.bundles_on[channel.index()] {
                if self.granted[id as usize] != UNSETTLED {
                    continue;
                }
                let bundle = &bundles[id];
                let claims = bundle.claim * bundle.count();
                let (wanted, offered) = (bundle.wanted(), share * claims);
                if modest_only && wanted >= offered {
                    continue;
                }
                count += 1;
                let granted = if wanted < offered { wanted } else { offered };
                self.granted[id as usize] = granted;
                for id in routes.path(bundle.route) {
                    let load = &mut self.loads[id.index()];
                    load.spare -= granted;
                    load.unsettled -= claims;
                }
            }
            if count > 0 {
                break;
            }
        }
        count
    }
}
