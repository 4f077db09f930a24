//! A torus with routes in dimension order.

use std::num::NonZeroU32;

use alltoallsim_traces::{Rate, Result};
use serde::{Deserialize, Serialize};

use super::{Fabric, NextHop, switch_count};

/// A torus of routers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Torus {
    /// The extent of each dimension. The first changes fastest.
    pub dims: Vec<NonZeroU32>,
    /// Hosts on each router.
    pub hosts_per_router: Option<NonZeroU32>,
    /// The rate of a cable between routers.
    pub bandwidth: Option<Rate>,
}

/// The router that `at` has a cable to along one dimension. A ring of two has one cable, not two.
pub fn next_along(at: usize, extent: usize, stride: usize) -> Option<usize> {
    let place = at / stride % extent;
    (place + 1 < extent || extent > 2).then(|| at - place * stride + (place + 1) % extent * stride)
}

impl Torus {
    /// Each dimension's extent, and the step in router number along it.
    fn axes(&self) -> impl Iterator<Item = (usize, usize)> + '_ {
        self.dims.iter().scan(1, |stride, extent| {
            let extent = extent.get() as usize;
            Some((extent, std::mem::replace(stride, *stride * extent)))
        })
    }

    pub(super) fn fabric(&self, hosts: usize) -> Result<Fabric> {
        let count = switch_count(self.dims.iter().copied())?;
        let names = (1..=count).map(|number| format!("router{number}")).collect();
        let mut fabric =
            Fabric::filled(names, count, self.hosts_per_router.map_or(1, |n| n.get() as usize), hosts)?;
        for (extent, stride) in self.axes() {
            for at in 0..count {
                if let Some(next) = next_along(at, extent, stride) {
                    fabric.join(at, next, 1, self.bandwidth, None)?;
                }
            }
        }
        Ok(Fabric { rule: Some(Box::new(self.clone())), ..fabric })
    }
}

impl NextHop for Torus {
    fn next(&self, at: usize, to: usize) -> usize {
        for (extent, stride) in self.axes() {
            let (here, there) = (at / stride % extent, to / stride % extent);
            if here != there {
                let ahead = (there + extent - here) % extent;
                // Half way round is a tie. It goes upwards except from the middle, as in SimGrid.
                let up = 2 * ahead < extent || (2 * ahead == extent && here != ahead);
                return at - here * stride + (here + if up { 1 } else { extent - 1 }) % extent * stride;
            }
        }
        to
    }
}
