//! A fat tree of any number of levels and any taper.

use std::num::NonZeroU32;

use alltoallsim_traces::{Error, Rate, Result, limits};
use itertools::iproduct;
use serde::{Deserialize, Serialize};

use super::{Fabric, switch_count};

/// A fat tree. Its lists run from the bottom up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FatTree {
    /// Hosts on each leaf, leaves under each spine, and so on.
    pub down: Vec<NonZeroU32>,
    /// Spines above each leaf, and so on: one number fewer.
    pub up: Vec<NonZeroU32>,
    /// Parallel cables to each of those.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cables: Vec<NonZeroU32>,
    /// The rate of a cable between switches.
    pub bandwidth: Option<Rate>,
    /// Whether the source chooses among parallel cables on the way down, as in SimGrid.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub down_by_source: bool,
}

/// A level is made of pods of switches that reach the same hosts. Switches are numbered pod by pod.
struct Level {
    first_switch: usize,
    pods: usize,
    per_pod: usize,
}

impl Level {
    fn switch(&self, pod: usize, place: usize) -> usize {
        self.first_switch + pod * self.per_pod + place
    }
}

impl FatTree {
    pub(super) fn fabric(&self, hosts: usize) -> Result<Fabric> {
        let Self { down, up, cables, .. } = self;
        if down.len() != up.len() + 1 || !(cables.is_empty() || cables.len() == up.len()) {
            return Err(Error::new(
                "the lists of the fat tree do not fit together",
                "give `down` one number more than `up` and `cables`: down = [16, 8] and up = [4] is 8 leaves \
                 of 16 hosts under 4 spines",
            ));
        }
        let (mut switches, mut levels) = (Vec::new(), Vec::new());
        for level in 0..down.len() {
            let per_pod = switch_count(up[..level].iter().copied())?;
            let count = switch_count(down[level + 1..].iter().chain(&up[..level]).copied())?;
            limits::SWITCHES.check((switches.len() + count) as u64)?;
            let kind = ["leaf", "spine", "core"]
                .get(level)
                .map_or(format!("level{}_", level + 1), |&kind| kind.into());
            levels.push(Level { first_switch: switches.len(), pods: count / per_pod, per_pod });
            switches.extend((1..=count).map(|number| format!("{kind}{number}")));
        }
        let mut fabric = Fabric::filled(switches, levels[0].pods, down[0].get() as usize, hosts)?;
        for (level, (lower, upper)) in levels.iter().zip(&levels[1..]).enumerate() {
            let count = cables.get(level).map_or(1, |count| count.get());
            for (pod, place, parent) in
                iproduct!(0..lower.pods, 0..lower.per_pod, 0..up[level].get() as usize)
            {
                let above =
                    upper.switch(pod / down[level + 1].get() as usize, parent * lower.per_pod + place);
                fabric.join(lower.switch(pod, place), above, count, self.bandwidth, None)?;
            }
        }
        Ok(Fabric { down_by_source: self.down_by_source, ..fabric })
    }
}
