//! What the all-to-alls of a run move, and in blocks of which size.

use alltoallsim_traces::{Bytes, Call, MatrixId, Result, Run, terms};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::sheet::{Measure, Sheet};
use crate::html::ranks::{Flows, Hosts, Sender, distinct, matrices};
use crate::plot::{Axis, Bars, Layer, Mark, Plot, PlotGroup, Unit, View, clipped};

/// Class `n` of sizes ends at 2^n bytes.
const CLASSES: usize = 41;

/// The all-to-alls of a run, summed.
pub struct Traffic {
    /// What each member sends and receives.
    members: FxHashMap<MatrixId, Vec<[Bytes; 2]>>,
    pub flows: Flows,
    /// The blocks and the bytes in each class of size.
    sizes: [[f64; 2]; CLASSES],
}

impl Traffic {
    /// It reads each different matrix of each communicator once.
    pub fn of(run: &Run, hosts: &Hosts) -> Result<Self> {
        let mut traffic =
            Self { members: FxHashMap::default(), flows: Flows::new(hosts), sizes: [[0.0; 2]; CLASSES] };
        let uses =
            run.exchanges().filter_map(|call| Some((call.matrix?, call.comm))).sorted().dedup_with_count();
        for (times, (id, comm)) in uses {
            let (matrix, ranks, times) =
                (run.matrices.load(id)?, &run.comms[comm.index()].members, times as f64);
            let mut members = vec![[Bytes(0); 2]; ranks.len()];
            for (src, dst, size) in matrix.blocks() {
                let bytes = times * size.0 as f64;
                (members[src][0], members[dst][1]) = (members[src][0] + size, members[dst][1] + size);
                traffic.flows.add(hosts, [ranks[src], ranks[dst]], bytes);
                let class =
                    &mut traffic.sizes[(size.0.next_power_of_two().ilog2() as usize).min(CLASSES - 1)];
                *class = [class[0] + times, class[1] + bytes];
            }
            traffic.members.insert(id, members);
        }
        Ok(traffic)
    }

    /// What each member of an all-to-all sends and receives.
    pub fn of_members(&self, call: &Call) -> &[[Bytes; 2]] {
        call.matrix.and_then(|id| self.members.get(&id)).map_or(&[], Vec::as_slice)
    }
}

/// The matrices, and the sizes of the blocks.
pub fn figures(sheets: &[Sheet]) -> [PlotGroup; 2] {
    let sheets = sheets.iter().filter(|sheet| !sheet.rounds.is_empty()).collect_vec();
    let senders = sheets.iter().map(|sheet| Sender {
        name: sheet.name.clone(),
        source: sheet.source(Measure::Sent),
        hosts: &sheet.hosts,
        flows: &sheet.traffic.flows,
    });
    let senders = senders.collect_vec();
    let sized =
        distinct(&senders, |at| sheets[at].traffic.sizes).into_iter().map(|(at, name)| (sheets[at], name));
    [matrices("traffic", &senders), sizes(&sized.collect_vec())]
}

fn sizes(shown: &[(&Sheet, String)]) -> PlotGroup {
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
    PlotGroup::new("sizes", "Message sizes", [View::new(plots, &[terms::BLOCK]).noted(note)])
}
