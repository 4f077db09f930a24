//! The tables of a run's blocks: patterns, sizes, sparsity and datatypes.

use alltoallsim_traces::{Call, Ranges};
use itertools::Itertools;

use super::census::{Bin, Census, Degrees};
use crate::table::{Table, cells, percent};

/// The numbers of these calls.
pub(super) fn numbers(calls: &[&Call]) -> String {
    calls.iter().map(|call| call.id.0).collect::<Ranges>().to_string()
}

/// collective_profiler's classes, for each group of senders with one number of peers. What fits none is N to M.
fn class(senders: &Degrees) -> String {
    const LOPSIDED: usize = 100;
    let label = |&(ranks, peers): &(usize, usize)| {
        let is_even = 9 * peers <= 10 * ranks && 10 * ranks <= 11 * peers;
        let tests =
            [(peers > LOPSIDED * ranks, "1 to N"), (is_even, "N to N"), (ranks > LOPSIDED * peers, "N to 1")];
        tests.into_iter().find(|test| test.0).map(|test| test.1)
    };
    match senders.iter().filter_map(label).unique().join(", ") {
        _ if senders.is_empty() => "empty".to_owned(),
        labels if labels.is_empty() => "N to M".to_owned(),
        labels => labels,
    }
}

pub(super) fn patterns(census: &Census) -> Table {
    let all = census.run.exchanges().count() as f64;
    let list = |degrees: &Degrees, word| {
        degrees.iter().map(|(ranks, peers)| format!("{ranks} {word} {peers}")).join(", ")
    };
    let patterns = census.groups(|_, shape| (&shape.senders, &shape.receivers));
    let rows = patterns.into_iter().enumerate().map(|(number, ((senders, receivers), calls))| {
        let share = percent(Some(calls.len() as f64), Some(all));
        let (sending, receiving) = (list(senders, "to"), list(receivers, "from"));
        cells![number, class(senders), calls.len(), share, sending, receiving, numbers(&calls)]
    });
    Table::new("pattern class calls share_percent senders receivers call_list", rows).keyed_by("calls")
}

pub(super) fn bins(census: &Census) -> Table {
    let sums = |part: fn(&Bin) -> u64| {
        let sum = |bin: usize| census.calls().map(|(_, shape)| part(&shape.bins[bin]) as f64).sum::<f64>();
        (0..census.edges.len()).map(sum).collect_vec()
    };
    let (blocks, bytes) = (sums(|bin| bin.blocks), sums(|bin| bin.bytes));
    let used = blocks.iter().rposition(|&blocks| blocks > 0.0).map_or(0, |last| last + 1);
    let rows = (0..used).map(|at| {
        let share = |sums: &[f64]| percent(Some(sums[at]), Some(sums.iter().sum()));
        let (from, below) = (census.edges[at], census.edges.get(at + 1).copied());
        cells![from, below, blocks[at], share(&blocks), bytes[at], share(&bytes)]
    });
    Table::new("from_bytes below_bytes blocks of_blocks_percent bytes of_bytes_percent", rows)
        .keyed_by("blocks")
}

pub(super) fn sparsity(census: &Census) -> Table {
    let element = |call: &Call| census.run.info.detail.of(call.id)?.send_type.filter(|size| size.0 > 0);
    let groups =
        census.groups(|call, shape| (call.size(), shape.empty_blocks(), shape.extremes, element(call)));
    let rows = groups.into_iter().map(|((members, empty, extremes, element), calls)| {
        let [least, most] = [0, 1].map(|end| extremes.map(|extremes| extremes[end]));
        let [fewest, elements] = [least, most].map(|bytes| Some(bytes? / element?.0));
        let share = percent(Some(empty as f64), Some((members as f64).powi(2)));
        cells![members, calls.len(), empty, share, least, most, fewest, elements, numbers(&calls)]
    });
    let columns = "members calls empty_blocks empty_percent smallest_bytes largest_bytes smallest_count largest_count call_list";
    Table::new(columns, rows).keyed_by("calls")
}

pub(super) fn datatypes(census: &Census) -> Table {
    let groups = census
        .groups(|call, _| census.run.info.detail.of(call.id).map(|call| [call.send_type, call.receive_type]));
    let rows = groups
        .into_iter()
        .filter_map(|(sizes, calls)| Some(cells![sizes?[0], sizes?[1], calls.len(), numbers(&calls)]));
    Table::new("send_type_bytes receive_type_bytes calls call_list", rows).keyed_by("calls")
}
