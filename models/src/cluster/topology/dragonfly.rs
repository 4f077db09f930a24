//! A dragonfly with minimal routes.

use std::num::NonZeroU32;

use alltoallsim_traces::{Rate, Result};
use itertools::{Itertools, iproduct};
use serde::{Deserialize, Serialize};

use super::{Fabric, NextHop, switch_count};

fn one() -> NonZeroU32 {
    NonZeroU32::MIN
}

/// A dragonfly. Routers are joined to all others of their chassis and to their like in each other chassis of
/// their group. Groups are joined pair by pair.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dragonfly {
    /// The number of groups.
    pub groups: NonZeroU32,
    /// Chassis in each group.
    #[serde(default = "one")]
    pub chassis: NonZeroU32,
    /// Routers in each chassis.
    pub routers: NonZeroU32,
    /// Hosts on each router.
    pub hosts_per_router: NonZeroU32,
    /// Cables between two routers of a chassis.
    #[serde(default = "one")]
    pub router_cables: NonZeroU32,
    /// Cables between like routers of two chassis.
    #[serde(default = "one")]
    pub chassis_cables: NonZeroU32,
    /// Cables between two groups.
    #[serde(default = "one")]
    pub group_cables: NonZeroU32,
    /// The rate of a cable between routers.
    pub bandwidth: Option<Rate>,
}

impl Dragonfly {
    fn per_chassis(&self) -> usize {
        self.routers.get() as usize
    }

    fn per_group(&self) -> usize {
        self.per_chassis() * self.chassis.get() as usize
    }

    /// The router of group `from` that has the cables to group `to`.
    fn gateway(&self, from: usize, to: usize) -> usize {
        from * self.per_group() + to % self.per_group()
    }

    pub(super) fn fabric(&self, hosts: usize) -> Result<Fabric> {
        let count = switch_count([self.groups, self.chassis, self.routers])?;
        let (row, group) = (self.per_chassis(), self.per_group());
        let names = (0..count).map(|at| format!("g{}r{}", at / group + 1, at % group + 1)).collect();
        let mut fabric = Fabric::filled(names, count, self.hosts_per_router.get() as usize, hosts)?;
        let mut join = |a, b, cables: NonZeroU32| fabric.join(a, b, cables.get(), self.bandwidth, None);
        for (first, (a, b)) in iproduct!((0..count).step_by(row), (0..row).tuple_combinations()) {
            join(first + a, first + b, self.router_cables)?;
        }
        let chassis_pairs = (0..group).step_by(row).tuple_combinations();
        for (first, (a, b), place) in iproduct!((0..count).step_by(group), chassis_pairs, 0..row) {
            join(first + a + place, first + b + place, self.chassis_cables)?;
        }
        for (a, b) in (0..count / group).tuple_combinations() {
            join(self.gateway(a, b), self.gateway(b, a), self.group_cables)?;
        }
        Ok(Fabric { rule: Some(Box::new(self.clone())), ..fabric })
    }
}

impl NextHop for Dragonfly {
    fn next(&self, at: usize, to: usize) -> usize {
        let (row, group) = (self.per_chassis(), self.per_group());
        let (here, there) = (at / group, to / group);
        let aim = if here == there { to } else { self.gateway(here, there) };
        if at == aim {
            self.gateway(there, here)
        } else if at % row != aim % row {
            at - at % row + aim % row
        } else {
            aim
        }
    }
}
