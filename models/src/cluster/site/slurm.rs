//! Slurm's `topology.conf`, and what `scontrol show topology` prints.

use alltoallsim_traces::{Error, Result, hostlist, limits, number, suggestion, text};
use itertools::Itertools;
use petgraph::algo::toposort;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Attachment, Cables, Trunk, Wiring, no_hosts, some_of};
use crate::cluster::topology::next_along;

const RECORDS: [&str; 5] = ["SwitchName", "BlockName", "RingName", "BlockSizes", "AggregatedBlock"];
const KEYS: [&str; 7] = ["Nodes", "Switches", "Children", "LinkSpeed", "Level", "BlockIndex", "BlockSize"];

/// A switch or a block, with the hosts or the switches below it.
#[derive(Clone, Debug, Default)]
pub(super) struct Record {
    pub name: String,
    pub nodes: Vec<String>,
    pub children: Vec<String>,
    pub line: Option<u64>,
}

fn uncommented(line: &str) -> &str {
    line.split('#').next().unwrap_or_default().trim()
}

fn starts_record(word: &str) -> bool {
    word.split_once('=').is_some_and(|(key, _)| RECORDS.iter().any(|known| known.eq_ignore_ascii_case(key)))
}

pub(super) fn recognises(text: &str) -> bool {
    text.lines().any(|line| compacted(uncommented(line)).split_whitespace().any(starts_record))
}

/// A line with no blanks round its equals signs or after its commas, and no quotes.
fn compacted(line: &str) -> String {
    let around = |text: &str, sign: &str| text.split(sign).map(str::trim).join(sign);
    around(&around(line, "="), ",").replace('"', "")
}

pub(super) fn read(text: &str) -> Result<Wiring> {
    let (mut switches, mut blocks, mut sizes, mut wiring) =
        (Vec::new(), Vec::new(), Vec::new(), Wiring::default());
    let (mut pending, mut names) = (String::new(), 0);
    for (line, at) in text.lines().map(uncommented).zip(1..) {
        if let Some(start) = line.strip_suffix('\\') {
            pending += start;
            continue;
        }
        let line = compacted(&(std::mem::take(&mut pending) + line));
        // A title, or the prompt above pasted output.
        if !line.contains('=') && switches.is_empty() && blocks.is_empty() && wiring.hosts.is_empty() {
            continue;
        }
        let (mut kind, mut record) = (None, Record { line: Some(at), ..Record::default() });
        let mut take = |word: &str| {
            let unknown = |key: &str| {
                Error::new(
                    format!("`{}` is not understood", text::excerpt(word)),
                    suggestion(key, RECORDS.iter().chain(&KEYS)),
                )
            };
            let (key, value) = word.split_once('=').ok_or_else(|| unknown(word))?;
            if value.contains('=') {
                let cause = format!("`{}` has no value", text::excerpt(key));
                return Err(Error::new(cause, "give it one, and put a blank before the next key"));
            }
            match *RECORDS
                .iter()
                .chain(&KEYS)
                .find(|known| known.eq_ignore_ascii_case(key))
                .ok_or_else(|| unknown(key))?
            {
                "Nodes" if value != "(null)" => record.nodes = hostlist::expand(value)?,
                "Switches" | "Children" if value != "(null)" => record.children = hostlist::expand(value)?,
                "BlockSizes" => {
                    (kind, sizes) = (Some("BlockSizes"), value.split(',').map(number::whole).try_collect()?)
                }
                "BlockSize" => sizes.push(number::whole(value)?),
                key if RECORDS.contains(&key) => (kind, record.name) = (Some(key), value.to_owned()),
                _ => {}
            }
            Ok(())
        };
        line.split_whitespace().try_for_each(&mut take).map_err(|error: Error| error.on_line(at))?;
        names += record.nodes.len() + record.children.len();
        limits::CABLES.check(names as u64).map_err(|error| error.on_line(at))?;
        match kind {
            Some("SwitchName") => switches.push(record),
            Some("BlockName") => blocks.push(record),
            Some("RingName") => torus(&record.name, &[record.nodes.len()], &record.nodes, &mut wiring),
            None if !line.is_empty() => {
                return Err(Error::new(
                    "this line names no switch or block",
                    "start it with SwitchName= or BlockName=",
                )
                .on_line(at));
            }
            _ => {}
        }
    }
    switches.extend(block_hierarchy(blocks, &sizes));
    tree(switches, wiring)
}

/// Blocks, with a switch above each run of neighbours that one of the larger `sizes` covers. Each size doubles the
/// last if none is given.
pub(super) fn block_hierarchy(blocks: Vec<Record>, sizes: &[u64]) -> Vec<Record> {
    let sizes = sizes.iter().copied().filter(|&size| size > 0).sorted().dedup().collect_vec();
    let factors =
        sizes.iter().tuple_windows().map(|(small, large)| (large / small).max(2) as usize).collect_vec();
    let factors =
        factors.iter().copied().chain(std::iter::repeat(if sizes.is_empty() { 2 } else { usize::MAX }));
    let (mut level, mut all) = (blocks.iter().map(|block| block.name.clone()).collect_vec(), blocks);
    for (factor, height) in factors.zip(1..) {
        if level.len() < 2 {
            break;
        }
        let groups = level.chunks(factor).zip(1..);
        let above = groups
            .map(|(below, at)| Record {
                name: format!("level{height}_{at}"),
                children: below.to_vec(),
                ..Record::default()
            })
            .collect_vec();
        level = above.iter().map(|record| record.name.clone()).collect();
        all.extend(above);
    }
    all
}

/// Adds a router for each host, joined to its neighbours along each dimension. The first changes fastest.
pub(super) fn torus(name: &str, extents: &[usize], hosts: &[String], wiring: &mut Wiring) {
    let router = |at: usize| format!("{name}_{at}");
    for (at, host) in hosts.iter().enumerate() {
        wiring.hosts.push(Attachment { host: host.clone(), switch: router(at), adapters: 1, rate: None });
        let mut stride = 1;
        for &extent in extents {
            if let Some(next) = next_along(at, extent, stride) {
                let ends = [router(at), router(next)];
                wiring.trunks.push(Trunk { ends, cables: Cables::Known(1), rate: None });
            }
            stride *= extent;
        }
    }
}

/// Adds a tree of switches to a wiring.
pub(super) fn tree(records: Vec<Record>, mut wiring: Wiring) -> Result<Wiring> {
    let mut numbers = FxHashMap::default();
    for (at, record) in records.iter().enumerate() {
        if numbers.insert(record.name.to_lowercase(), at).is_some() {
            return Err(Error::new(
                format!("`{}` is defined twice", record.name),
                "give each switch one line",
            )
            .near_line(record.line));
        }
    }
    let (mut graph, mut below) = (DiGraphMap::<usize, ()>::new(), vec![0; records.len()]);
    let (mut seen, mut twice) = (FxHashSet::default(), Vec::new());
    for (at, record) in records.iter().enumerate() {
        graph.add_node(at);
        for child in &record.children {
            let unknown = || {
                Error::new(
                    format!("no line defines the switch `{child}`"),
                    suggestion(child, records.iter().map(|other| &other.name)),
                )
            };
            graph.add_edge(
                *numbers.get(&child.to_lowercase()).ok_or_else(|| unknown().near_line(record.line))?,
                at,
                (),
            );
        }
        // `scontrol` lists the hosts of the upper switches too.
        for host in record.nodes.iter().filter(|_| record.children.is_empty()) {
            if seen.insert(host.to_lowercase()) {
                below[at] += 1;
                wiring.hosts.push(Attachment {
                    host: host.clone(),
                    switch: record.name.clone(),
                    adapters: 1,
                    rate: None,
                });
            } else {
                twice.push(&host[..]);
            }
        }
    }
    let upwards = toposort(&graph, None).map_err(|cycle| {
        let record = &records[cycle.node_id()];
        Error::new(
            format!("the switch `{}` is below itself", record.name),
            "list under each switch only those below it",
        )
        .near_line(record.line)
    })?;
    for child in upwards {
        let parents = graph.neighbors(child).collect_vec();
        let share = usize::div_ceil(below[child], parents.len().max(1));
        for parent in parents.into_iter().filter(|_| share > 0) {
            below[parent] += share;
            let ends = [child, parent].map(|at| records[at].name.clone());
            wiring.trunks.push(Trunk { ends, cables: Cables::ForHosts(share), rate: None });
        }
    }
    if !twice.is_empty() {
        wiring.notes.push(format!(
            "The file lists {} under more than one switch. The first is taken.",
            some_of(twice.into_iter().unique())
        ));
    }
    if wiring.hosts.is_empty() { Err(no_hosts("give each leaf switch `Nodes=`")) } else { Ok(wiring) }
}
