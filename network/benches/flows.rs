//! Each network on the same random flows over a tapered tree: `cargo bench -p alltoallsim-network`.
#![allow(missing_docs)]

#[path = "../tests/support/mod.rs"]
mod support;

use alltoallsim_base::{Bytes, Span};
use alltoallsim_network::{Fifo, MaxMin, Network, Outlook, Packets};
use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};

use self::support::Fabric;

const ETHERNET: Packets = Packets {
    payload: Bytes(1448),
    header: Bytes(66),
    burst: Bytes(0),
    sender_queue: 2,
    sender_queue_time: Span::ZERO,
    polling_delay: Span::ZERO,
};

fn networks(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("flows");
    group.sample_size(10);
    for flows in [1000, 100_000] {
        let (mut fabric, transfers) = Fabric::tapered_tree(64, flows, Span::from_seconds(1e-3), 0);
        group.throughput(Throughput::Elements(flows.into()));
        if flows <= 1000 {
            group.bench_function(BenchmarkId::new("plain", flows), |bench| {
                bench.iter(|| fabric.fill_progressively(&transfers))
            });
            group.bench_function(BenchmarkId::new("exact", flows), |bench| {
                bench.iter(|| fabric.run(MaxMin::new(&fabric.routes, 0.0), &transfers))
            });
        }
        group.bench_function(BenchmarkId::new("approximate", flows), |bench| {
            bench.iter(|| fabric.run(MaxMin::new(&fabric.routes, 0.005), &transfers))
        });
        group.bench_function(BenchmarkId::new("fifo", flows), |bench| {
            bench.iter(|| {
                let mut queues =
                    Fifo::new(&fabric.routes, 0, ETHERNET, 1.0, MaxMin::new(&fabric.routes, 0.0));
                queues.expect(Outlook { bytes: Bytes(500_000), leeway: 1.0 });
                fabric.run(queues, &transfers)
            })
        });
    }
}

criterion_group!(benches, networks);
criterion_main!(benches);
