//! Slurm's `topology.yaml`.

use alltoallsim_traces::{Error, Result, hostlist, limits};
use itertools::Itertools;
use serde::Deserialize;

use super::Wiring;
use super::slurm::{self, Record};

#[derive(Deserialize)]
struct Entry {
    topology: String,
    #[serde(default)]
    cluster_default: bool,
    #[serde(default)]
    flat: bool,
    tree: Option<Parts>,
    block: Option<Parts>,
    ring: Option<Parts>,
    torus3d: Option<Parts>,
}

#[derive(Deserialize)]
struct Parts {
    #[serde(alias = "switches", alias = "blocks", alias = "rings", alias = "toruses")]
    parts: Vec<Part>,
    #[serde(default)]
    block_sizes: Vec<u64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Part {
    #[serde(alias = "switch", alias = "block", alias = "ring")]
    name: String,
    nodes: Option<String>,
    children: Option<String>,
    dims: Option<Dims>,
    /// The shapes that jobs may take in a torus, which are no part of its wiring.
    #[serde(rename = "placements")]
    _placements: Option<serde::de::IgnoredAny>,
}

#[derive(Clone, Copy, Deserialize)]
struct Dims {
    x: u32,
    y: u32,
    z: u32,
}

impl Part {
    fn record(&self) -> Result<Record> {
        let list = |list: &Option<String>| {
            hostlist::expand(list.as_deref().unwrap_or_default()).map_err(|error| error.about(&self.name))
        };
        Ok(Record {
            name: self.name.clone(),
            nodes: list(&self.nodes)?,
            children: list(&self.children)?,
            line: None,
        })
    }
}

pub(super) fn recognises(text: &str) -> bool {
    text.lines().any(|line| line.trim_start_matches(['-', ' ', '{', '[']).starts_with("topology:"))
}

pub(super) fn read(text: &str) -> Result<Wiring> {
    let entries: Vec<Entry> = serde_yaml_ng::from_str(text).map_err(|error| {
        let cure = "give a list of topologies as Slurm reads it, each with one of `tree`, `block`, `ring`, `torus3d` and `flat`";
        Error::new(error.to_string(), cure).near_line(error.location().map(|place| place.line() as u64))
    })?;
    let entry = entries.iter().find(|entry| entry.cluster_default).or(entries.first());
    let entry = entry.ok_or_else(|| Error::new("it lists no topology", "add one"))?;
    let mut wiring = Wiring::default();
    if entries.len() > 1 {
        let which = if entry.cluster_default { "cluster's default" } else { "first" };
        wiring.notes.push(format!(
            "The file has {} topologies. `{}` is taken, as the {which}.",
            entries.len(),
            entry.topology
        ));
    }
    if entry.flat {
        wiring
            .notes
            .push("The topology is flat, so the trace's hosts are taken to be on one switch.".to_owned());
        return Ok(wiring);
    }
    let mut names = 0;
    let mut record = |part: &Part| {
        let record = part.record()?;
        names += (record.nodes.len() + record.children.len()) as u64;
        limits::CABLES.check(names).map(|_| record)
    };
    for part in entry.ring.iter().chain(&entry.torus3d).flat_map(|all| &all.parts) {
        let hosts = record(part)?.nodes;
        let extents = part
            .dims
            .map_or(vec![hosts.len()], |Dims { x, y, z }| [x, y, z].map(|extent| extent as usize).into());
        if extents.iter().try_fold(1usize, |product, &extent| product.checked_mul(extent))
            != Some(hosts.len())
        {
            let cause = format!(
                "the torus `{}` is {}, and has {} nodes",
                part.name,
                extents.iter().join(" x "),
                hosts.len()
            );
            return Err(Error::new(cause, "list a node for each of its points"));
        }
        slurm::torus(&part.name, &extents, &hosts, &mut wiring);
    }
    let mut records: Vec<Record> =
        entry.tree.iter().flat_map(|tree| &tree.parts).map(&mut record).try_collect()?;
    if let Some(blocks) = &entry.block {
        records.extend(slurm::block_hierarchy(
            blocks.parts.iter().map(record).try_collect()?,
            &blocks.block_sizes,
        ));
    }
    slurm::tree(records, wiring)
}
