//! The tables of a run's calls with their times: by site, by communicator, one by one, and member by member.

use alltoallsim_traces::{Call, Ranges, Run, Span};
use itertools::{Itertools, izip};

use super::blocks::numbers;
use super::census::Census;
use crate::samples::Quantity;
use crate::table::{Cell, Table, cells};

const MEANS: &str = "bytes execution_s lateness_s wait_s";

/// The bytes of these calls, and the mean of each quantity over their members.
fn means(run: &Run, calls: &[&Call]) -> Vec<Cell> {
    let bytes: u64 = calls.iter().filter_map(|call| call.matrix).map(|id| run.matrices.total(id).0).sum();
    let [execution, lateness, wait] =
        Quantity::ALL.map(|quantity| quantity.mean_over(run, calls.iter().copied()));
    cells![bytes, execution, lateness, wait]
}

pub(super) fn sites(census: &Census) -> Table {
    let detail = &census.run.info.detail;
    let groups = census.groups(|call, _| detail.of(call.id).and_then(|call| call.site));
    let rows = groups.iter().filter(|_| !detail.sites.is_empty()).map(|(site, calls)| {
        let stack = site.map_or("unknown", |site| &detail.sites[site]);
        [cells![*site, calls.len()], means(census.run, calls), cells![numbers(calls), stack]].concat()
    });
    Table::new(&format!("site calls {MEANS} call_list stack"), rows).keyed_by("calls")
}

pub(super) fn communicators(census: &Census) -> Table {
    let run = census.run;
    let rows = census.groups(|call, _| call.comm).into_iter().map(|(id, calls)| {
        let comm = &run.comms[id.index()];
        let hosts =
            comm.members.iter().map(|rank| run.hosts[rank.index()].as_ref()).collect::<Option<Vec<_>>>();
        let ranks: Ranges = comm.members.iter().map(|rank| u64::from(rank.0)).collect();
        let about = cells![
            &*comm.label,
            comm.members.len(),
            hosts.map(|hosts| hosts.iter().unique().count()),
            calls.len()
        ];
        [about, means(run, &calls), cells![ranks.to_string()]].concat()
    });
    Table::new(&format!("comm members hosts calls {MEANS} rank_list"), rows).keyed_by("bytes")
}

pub(super) fn exchanges(census: &Census) -> Table {
    let run = census.run;
    let rows = census.calls().map(|(call, shape)| {
        let slowest = Quantity::Execution.in_call(run, call).map(|value| value.1).max();
        let last = Quantity::Lateness
            .in_call(run, call)
            .max_by_key(|value| value.1)
            .filter(|last| last.1 > Span::ZERO);
        let about = cells![
            call.id.0,
            call.op.name(),
            &*run.comms[call.comm.index()].label,
            call.size(),
            shape.empty_blocks()
        ];
        [about, means(run, &[call]), cells![slowest, last.map(|last| last.0)]].concat()
    });
    Table::new(&format!("call op comm members empty_blocks {MEANS} slowest_s last_rank"), rows)
}

pub(super) fn members(census: &Census) -> Table {
    let run = census.run;
    let rows = census.calls().flat_map(|(call, shape)| {
        let arrivals = run.times.arrivals(call);
        izip!(call.rows(), run.members(call), &shape.volumes).map(move |(row, &rank, &[sent, received])| {
            let (execution, enter) = (run.times.execution.get(row), run.times.entered(row).zip(arrivals));
            let (lateness, wait) = enter.map(|(enter, (first, last))| (enter - first, last - enter)).unzip();
            let rate = |bytes: u64| execution.map(|time| bytes as f64 / time.seconds());
            let host = run.hosts[rank.index()].as_deref();
            cells![
                call.id.0,
                rank,
                host,
                sent,
                received,
                execution,
                lateness,
                wait,
                rate(sent),
                rate(received)
            ]
        })
    });
    let columns = "call rank host sent_bytes received_bytes execution_s lateness_s wait_s send_bytes_per_s receive_bytes_per_s";
    Table::new(columns, rows)
}
