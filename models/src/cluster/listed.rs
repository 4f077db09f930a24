//! The switches and cables that a cluster file lists one by one.

use alltoallsim_traces::{Error, Result, hostlist, limits};
use itertools::iproduct;
use rustc_hash::FxHashMap;

use super::topology::{Fabric, ONLY_SWITCH};
use super::{HostGroup, LinkSpec, SwitchId};

/// The fabric of `links`, with the switch that each host's group names.
pub(super) fn fabric<'a>(hosts: impl Iterator<Item = &'a HostGroup>, links: &[LinkSpec]) -> Result<Fabric> {
    let mut fabric = Fabric::default();
    let mut ids = FxHashMap::default();
    let mut switch = |fabric: &mut Fabric, name: &str| {
        let id = *ids.entry(name.to_lowercase()).or_insert_with(|| {
            fabric.switches.push(name.to_owned());
            fabric.switches.len() - 1
        });
        limits::SWITCHES.check(id as u64)
    };
    for group in hosts {
        let leaf = switch(&mut fabric, group.switch.as_deref().unwrap_or(ONLY_SWITCH))?;
        fabric.leaves.push(SwitchId::at(leaf));
    }
    for link in links {
        let mut add = || {
            let (left, right) = (hostlist::expand(&link.between[0])?, hostlist::expand(&link.between[1])?);
            limits::CABLES.check(left.len() as u64 * right.len() as u64)?;
            for (a, b) in iproduct!(&left, &right) {
                let (from, to) = (switch(&mut fabric, a)?, switch(&mut fabric, b)?);
                if from == to {
                    return Err(Error::new(format!("the link joins `{a}` to itself"), "name two switches"));
                }
                fabric.join(from, to, link.count.map_or(1, Into::into), link.bandwidth, link.latency)?;
            }
            Ok(())
        };
        add().map_err(|error: Error| error.near_line(link.line))?;
    }
    Ok(fabric)
}
