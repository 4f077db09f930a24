//! Who sends how much to whom, and in blocks of which size.

use std::collections::BTreeMap;

use alltoallsim_studies::samples::Samples;
use alltoallsim_traces::number::rounded;
use alltoallsim_traces::{Bytes, Call, MatrixId, Result, Run, terms};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::rows::{Hosts, Order, Rows};
use super::sheet::{Measure, Sheet};
use crate::plot::{Axis, Bars, Figure, Grid, Layer, Mark, Plot, Ramp, Source, Unit, View, clipped};

/// The most rows of a matrix.
const SIDE: usize = 200;
/// Class `n` of sizes ends at 2^n bytes.
const CLASSES: usize = 41;

/// The all-to-alls of a run, summed.
pub struct Traffic {
    /// What each member sends and receives.
    members: FxHashMap<MatrixId, Vec<[Bytes; 2]>>,
    /// From each row of ranks to each.
    ranks: Vec<f64>,
    /// From each host to each, by their places.
    pub hosts: BTreeMap<(usize, usize), f64>,
    /// The blocks and the bytes in each class of size.
    sizes: [[f64; 2]; CLASSES],
}

impl Traffic {
    /// It reads each different matrix of each communicator once.
    pub fn of(run: &Run, hosts: &Hosts) -> Result<Self> {
        let rows = Rows::new(hosts, Order::Rank, SIDE);
        let (row_of, side) = (rows.index(), rows.groups().len());
        let mut traffic = Self {
            members: FxHashMap::default(),
            ranks: vec![0.0; side * side],
            hosts: BTreeMap::new(),
            sizes: [[0.0; 2]; CLASSES],
        };
        let mut pairs = FxHashMap::default();
        let uses =
            run.exchanges().filter_map(|call| Some((call.matrix?, call.comm))).sorted().dedup_with_count();
        for (times, (id, comm)) in uses {
            let (matrix, ranks, times) =
                (run.matrices.load(id)?, &run.comms[comm.index()].members, times as f64);
            let mut members = vec![[Bytes(0); 2]; ranks.len()];
            for (src, dst, size) in matrix.blocks() {
                let (from, to, bytes) = (ranks[src].index(), ranks[dst].index(), times * size.0 as f64);
                (members[src][0], members[dst][1]) = (members[src][0] + size, members[dst][1] + size);
                traffic.ranks[row_of[from] * side + row_of[to]] += bytes;
                if let Some(pair) = hosts.of_rank[from].zip(hosts.of_rank[to]) {
                    *pairs.entry(pair).or_default() += bytes;
                }
                let class =
                    &mut traffic.sizes[(size.0.next_power_of_two().ilog2() as usize).min(CLASSES - 1)];
                *class = [class[0] + times, class[1] + bytes];
            }
            traffic.members.insert(id, members);
        }
        traffic.hosts = pairs.into_iter().collect();
        Ok(traffic)
    }

    /// What each member of an all-to-all sends and receives.
    pub fn of_members(&self, call: &Call) -> &[[Bytes; 2]] {
        call.matrix.and_then(|id| self.members.get(&id)).map_or(&[], Vec::as_slice)
    }
}

/// The colours for some numbers of bytes.
pub(crate) fn volume(name: &str, bytes: impl Iterator<Item = f64>) -> Ramp {
    let sizes = Samples::new(bytes.filter(|&bytes| bytes > 0.0));
    let [least, small, most] =
        [0.0, 0.25, 1.0].map(|share| sizes.as_ref().map_or(0.0, |sizes| sizes.quantile(share)));
    Ramp::volume(if most > 20.0 * small {
        Axis::log(name, Unit::Bytes, least, most)
    } else {
        Axis::linear(name, Unit::Bytes, 0.0, most)
    })
}

/// Bytes from each row to each column. A pair with none is blank.
pub(crate) fn matrix(bytes: &[f64], x: Axis, y: Axis, ramp: Ramp) -> Plot {
    let values = bytes.iter().map(|&bytes| if bytes > 0.0 { rounded(bytes, 3) } else { f64::NAN }).collect();
    let grid = Grid { columns: x.names.len(), values, ..Grid::default() };
    Plot::new(x, y, vec![Layer::grid(grid)]).with_ramp(ramp)
}

/// One run for each different `key`, the measured one if there is one, with the names of all that share it.
fn distinct<'a, K: PartialEq>(
    sheets: &'a [Sheet<'a>],
    key: impl Fn(&'a Sheet) -> K,
) -> Vec<(&'a Sheet<'a>, String)> {
    let mut groups: Vec<Vec<&Sheet>> = Vec::new();
    for sheet in sheets.iter().filter(|sheet| !sheet.rounds.is_empty()) {
        match groups.iter_mut().find(|group| key(group[0]) == key(sheet)) {
            Some(group) => group.push(sheet),
            None => groups.push(vec![sheet]),
        }
    }
    let named = |group: Vec<&'a Sheet>| {
        let sheet =
            *group.iter().find(|sheet| sheet.source(Measure::Sent) == Source::Measured).unwrap_or(&group[0]);
        let is_all = group.len() > 1 && group.len() == sheets.len();
        (
            sheet,
            if is_all { "every run".to_owned() } else { group.iter().map(|sheet| &sheet.name).join(" and ") },
        )
    };
    groups.into_iter().map(named).collect()
}

pub fn matrices(sheets: &[Sheet]) -> Figure {
    /// Past so many different matrices of a kind, the page would be too large.
    const MOST: usize = 4;
    let mut placed = distinct(sheets, |sheet| (&sheet.traffic.hosts, &sheet.hosts.names));
    placed.retain(|(sheet, _)| !sheet.hosts.names.is_empty());
    let ranked = distinct(sheets, |sheet| &sheet.traffic.ranks);
    let mut note =
        "A row sends, and a column receives. The diagonal is what stays in place, and a blank is nothing."
            .to_owned();
    if sheets.iter().any(|sheet| sheet.run.ranks() > SIDE) {
        note += &format!(" Past {SIDE} ranks or hosts, a cell is the sum over some neighbours.");
    }
    if placed.len().max(ranked.len()) > MOST {
        note += &format!(" Only the first {MOST} different matrices of each kind are shown.");
    }
    let plots = |kind: &str, shown: Vec<(&Sheet, String)>, grid: fn(&Sheet) -> (Vec<f64>, Axis, Axis)| {
        let grids = shown.iter().take(MOST).map(|(sheet, _)| grid(sheet)).collect_vec();
        let ramp = volume("sent in all calls", grids.iter().flat_map(|grid| &grid.0).copied());
        let plots = shown.into_iter().zip(grids).map(|((sheet, name), (bytes, x, y))| {
            let title = if sheets.len() > 1 { format!("{kind} in {name}") } else { kind.to_owned() };
            matrix(&bytes, x, y, ramp.clone()).titled(title, sheet.source(Measure::Sent))
        });
        plots.collect_vec()
    };
    let plots = [plots("Ranks", ranked, between_ranks), plots("Hosts", placed, between_hosts)].concat();
    Figure::new("traffic", "Who sends to whom", [View::new(plots, &[terms::SENT]).noted(note)])
}

fn between_ranks(sheet: &Sheet) -> (Vec<f64>, Axis, Axis) {
    let unplaced = Hosts {
        names: Vec::new(),
        labels: Vec::new(),
        of_rank: vec![None; sheet.run.ranks()],
        flagged: Vec::new(),
    };
    let rows = Rows::new(&unplaced, Order::Rank, SIDE);
    (sheet.traffic.ranks.clone(), rows.across("to rank", 8), rows.across("from rank", 8).downwards(280))
}

fn between_hosts(sheet: &Sheet) -> (Vec<f64>, Axis, Axis) {
    let labels = &sheet.hosts.labels;
    let each = labels.len().div_ceil(SIDE);
    let side = labels.len().div_ceil(each);
    let mut bytes = vec![0.0; side * side];
    sheet.traffic.hosts.iter().for_each(|((from, to), sum)| bytes[from / each * side + to / each] += sum);
    let names = labels
        .chunks(each)
        .map(|hosts| alltoallsim_traces::hostlist::compress(hosts.iter().map(String::as_str)))
        .collect_vec();
    let axis = |title, most: usize| {
        let ticks =
            (0..side).step_by(side.div_ceil(most)).map(|at| (at as f64, clipped(&labels[at * each], 14)));
        Axis::list(title, names.clone(), ticks.collect())
    };
    (bytes, axis("to host", side), axis("from host", 20).downwards(280))
}

pub fn sizes(sheets: &[Sheet]) -> Figure {
    let shown = distinct(sheets, |sheet| sheet.traffic.sizes);
    let is_used = |class: &usize| shown.iter().any(|(sheet, _)| sheet.traffic.sizes[*class][0] > 0.0);
    let span = (0..CLASSES).filter(is_used).minmax().into_option();
    let classes = span
        .into_iter()
        .flat_map(|(first, last)| first.saturating_sub(1)..(last + 2).min(CLASSES))
        .collect_vec();
    let end =
        |class: usize| format!("{} {}", 1 << (class % 10), ["B", "KiB", "MiB", "GiB", "TiB"][class / 10]);
    let name = |&class: &usize| {
        class.checked_sub(1).map_or(end(0), |below| format!("over {}, up to {}", end(below), end(class)))
    };
    let ticks = classes.iter().enumerate().map(|(at, &class)| (at as f64, end(class)));
    let x = Axis::list(
        "size of a block, up to (bytes, log scale)",
        classes.iter().map(name).collect(),
        ticks.collect(),
    );
    let plot = |(part, what): (usize, &str)| {
        let (width, mut highest) = (0.8 / shown.len() as f64, 0.0f64);
        let layers = shown.iter().enumerate().map(|(at, (sheet, title))| {
            let sizes = sheet.traffic.sizes.map(|class| class[part]);
            let all = sizes.iter().sum::<f64>().max(1.0);
            let bars = classes
                .iter()
                .enumerate()
                .map(|(place, &class)| (place as f64 - 0.4 + width * (at as f64 + 0.5), sizes[class] / all));
            let bars =
                Bars { upright: true, ..Bars::of(bars.inspect(|bar| highest = highest.max(bar.1)), width) };
            let name = format!("{}, {}", clipped(title, 48), sheet.source(Measure::Sent).name());
            Layer::new(name, sheet.ink(Measure::Sent), Mark::Bars(bars))
        });
        let layers = layers.collect();
        let y = Axis {
            pixels: Some(190),
            ..Axis::from_zero(&format!("share of {what}"), Unit::Share, [highest])
        };
        Plot::new(x.clone(), y, layers).titled(format!("By {what}"), None)
    };
    let plots = ["blocks", "bytes"].into_iter().enumerate().filter(|_| span.is_some()).map(plot).collect();
    let empty = shown.iter().map(|(sheet, _)| {
        let all: f64 = sheet.run.exchanges().map(|call| (call.size() as f64).powi(2)).sum();
        Unit::Share.show(1.0 - sheet.traffic.sizes.iter().map(|class| class[0]).sum::<f64>() / all)
    });
    let note = format!("Empty blocks are left out. They are {} of all.", empty.format(" and "));
    Figure::new("sizes", "Message sizes", [View::new(plots, &[terms::BLOCK]).noted(note)])
}
