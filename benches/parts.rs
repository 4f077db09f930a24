//! The readers, the solvers and whole replays: `cargo bench --bench parts`.
#![allow(missing_docs, clippy::unwrap_used)]

use std::path::Path;
use std::sync::Arc;

use alltoallsim_engine::{Workload, message_count, replay};
use alltoallsim_models::{Algorithm, ClusterSpec, HostId, Library, Placement, Precision, Scenario};
use alltoallsim_studies::open;
use alltoallsim_studies::setup::ScenarioRequest;
use alltoallsim_traces::{Bytes, CallId, Op, Rank, Row, Run, RunBuilder};
use criterion::{Criterion, Throughput, criterion_group, criterion_main};

const LAYOUT: &str = "examples/testbed/whatif/skewed/linear-block";
const PROFILER: &str = "examples/testbed/profiler/skewed/pairwise-block";

fn readers(criterion: &mut Criterion) {
    let folder = tempfile::tempdir().unwrap();
    let counts =
        |rank: usize| format!("{rank} alltoallv 12800000 {0}12800000 {0}6 6\n", "100000 ".repeat(128));
    std::fs::write(folder.path().join("trace.txt"), (0..128).map(counts).collect::<String>()).unwrap();
    let simgrid = folder.path().join("trace.txt");
    for (name, path) in
        [("layout", Path::new(LAYOUT)), ("profiler", Path::new(PROFILER)), ("simgrid", &simgrid)]
    {
        criterion.bench_function(&format!("read/{name}"), |bench| bench.iter(|| open::run(path).unwrap()));
    }
}

/// One call in which every block has its own size.
fn dense(ranks: usize) -> Run {
    one_call(ranks, |src, dst| 65_536 + (src * ranks + dst) as u64 * 7919 % 131_071)
}

fn one_call(ranks: usize, block: impl Fn(usize, usize) -> u64) -> Run {
    let mut run = RunBuilder::new(Path::new("dense"), "generated");
    let comm = run.comm("world", (0..ranks).map(Rank::at).collect()).unwrap();
    let row = |src| Row::dense((0..ranks).map(|dst| Bytes(block(src, dst))));
    let matrix = run.matrices.add((0..ranks).map(row)).unwrap();
    run.call(CallId(0), Op::Alltoallv, comm, Some(matrix)).unwrap();
    run.finish().unwrap()
}

fn solvers(criterion: &mut Criterion) {
    let tree = "preset = 'edr'\nhosts = [{ names = 'n[1-64]' }]\ntopology = { kind = 'fat-tree', down = [4, 16], up = [2] }";
    let cluster = Arc::new(ClusterSpec::parse(tree).unwrap().build().unwrap());
    let mut group = criterion.benchmark_group("solve");
    group.sample_size(10);
    for (ranks, precision) in
        [(48, Precision::Exact), (48, Precision::default()), (512, Precision::default())]
    {
        for name in ["linear", "pairwise"] {
            let placement = Placement((0..ranks).map(|rank| HostId::at(rank / 8)).collect());
            let base = Scenario::new(
                cluster.clone(),
                placement,
                Algorithm::named(name, Library::default()).unwrap(),
            );
            let (workload, scenario) = (Workload::new(dense(ranks), None), Scenario { precision, ..base });
            group.throughput(Throughput::Elements(message_count(&workload, &scenario).unwrap()));
            group.bench_function(format!("{name}/{ranks}/{precision:?}"), |bench| {
                bench.iter(|| replay(&workload, &scenario).unwrap())
            });
        }
    }
}

/// One message between two hosts, in a hundred times as many packets each time.
fn queues(criterion: &mut Criterion) {
    let cluster = Arc::new(ClusterSpec::preset("tcp").unwrap().or_hosts(["a", "b"]).build().unwrap());
    let scenario = Scenario::new(
        cluster,
        Placement(vec![HostId(0), HostId(1)]),
        Algorithm::named("linear", Library::default()).unwrap(),
    );
    for bytes in [100_000, 10_000_000, 1_000_000_000] {
        let workload = Workload::new(one_call(2, |src, dst| bytes * u64::from(src < dst)), None);
        criterion.bench_function(&format!("queues/{bytes}"), |bench| {
            bench.iter(|| replay(&workload, &scenario).unwrap())
        });
    }
}

fn what_ifs(criterion: &mut Criterion) {
    let cluster = Some(ClusterSpec::open("examples/testbed/cluster.toml".as_ref()).unwrap());
    let request =
        ScenarioRequest { cluster, faults: vec!["node06:link=2".parse().unwrap()], ..Default::default() };
    for (name, path) in [("timeline", LAYOUT), ("independent", PROFILER)] {
        let whole = || alltoallsim_studies::replay::replay(&open::run(Path::new(path))?, &request, &());
        criterion.bench_function(&format!("what-if/{name}"), |bench| bench.iter(|| whole().unwrap()));
    }
}

criterion_group!(benches, readers, solvers, queues, what_ifs);
criterion_main!(benches);
