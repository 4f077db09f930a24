//! The switches of a cluster and the cables between them, and the generators of those.

mod dragonfly;
mod fat_tree;
mod torus;

use std::fmt;

use alltoallsim_traces::{Error, Rate, Result, Span, limits};
use serde::{Deserialize, Serialize};

pub(super) use dragonfly::Dragonfly;
pub(super) use fat_tree::FatTree;
pub(super) use torus::{Torus, next_along};

use super::SwitchId;

/// The switch of hosts that name none.
pub(super) const ONLY_SWITCH: &str = "switch";

/// A generator of switches and cables. Hosts fill it in the order in which they are listed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Topology {
    /// One switch.
    Single {},
    /// A fat tree.
    FatTree(FatTree),
    /// A dragonfly.
    Dragonfly(Dragonfly),
    /// A torus.
    Torus(Torus),
}

impl Topology {
    pub(super) fn fabric(&self, hosts: usize) -> Result<Fabric> {
        match self {
            Self::Single {} => Fabric::filled(vec![ONLY_SWITCH.to_owned()], 1, hosts, hosts),
            Self::FatTree(tree) => tree.fabric(hosts),
            Self::Dragonfly(dragonfly) => dragonfly.fabric(hosts),
            Self::Torus(torus) => torus.fabric(hosts),
        }
    }
}

/// Parallel cables between two switches.
#[derive(Clone, Debug)]
pub(super) struct Trunk {
    pub ends: [SwitchId; 2],
    pub count: u32,
    pub bandwidth: Option<Rate>,
    pub latency: Option<Span>,
}

/// A topology's own rule for its routes.
pub(super) trait NextHop: fmt::Debug + Send + Sync {
    /// The neighbour of `at` on the way to `to`.
    fn next(&self, at: usize, to: usize) -> usize;
}

/// Switches and trunks, with the switch of each host.
#[derive(Debug, Default)]
pub(super) struct Fabric {
    pub switches: Vec<String>,
    pub trunks: Vec<Trunk>,
    pub leaves: Vec<SwitchId>,
    /// With none, routes are shortest paths.
    pub rule: Option<Box<dyn NextHop>>,
    /// Whether the source's number, and not the destination's, chooses among parallel cables on the way down.
    pub down_by_source: bool,
    cables: u64,
}

impl Fabric {
    /// Switches of which the first `leaves` each take `per_leaf` hosts in turn.
    fn filled(switches: Vec<String>, leaves: usize, per_leaf: usize, hosts: usize) -> Result<Self> {
        let room = leaves.saturating_mul(per_leaf);
        if hosts > room {
            let cause = format!("there are {hosts} hosts, and the topology has room for {room}");
            return Err(Error::new(cause, "enlarge [topology], or list fewer hosts"));
        }
        let leaves = (0..hosts).map(|host| SwitchId::at(host / per_leaf)).collect();
        Ok(Self { switches, leaves, ..Self::default() })
    }

    pub fn join(
        &mut self,
        a: usize,
        b: usize,
        count: u32,
        bandwidth: Option<Rate>,
        latency: Option<Span>,
    ) -> Result<()> {
        self.cables += u64::from(count);
        limits::CABLES.check(self.cables)?;
        self.trunks.push(Trunk { ends: [SwitchId::at(a), SwitchId::at(b)], count, bandwidth, latency });
        Ok(())
    }
}

/// The product of a topology's extents, as a number of switches.
fn switch_count(extents: impl IntoIterator<Item = std::num::NonZeroU32>) -> Result<usize> {
    limits::SWITCHES
        .check(extents.into_iter().fold(1, |product: u64, n| product.saturating_mul(n.get().into())))
}
