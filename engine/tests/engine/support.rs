//! Small runs and scenarios.

use std::path::Path;
use std::sync::Arc;

use alltoallsim_engine::{Workload, replay};
use alltoallsim_models::{
    Algorithm, ClusterSpec, Fault, Faults, HostId, Library, Placement, Precision, Scenario,
};
use alltoallsim_traces::{Bytes, CallId, Op, Rank, Row, Run, RunBuilder, Span, Timing};

/// One call: its members, the gap before each in microseconds, and its blocks between members.
#[derive(Clone, Debug)]
pub struct Step {
    pub op: Op,
    pub members: Vec<u32>,
    pub gaps_us: Vec<u64>,
    pub blocks: Vec<(usize, usize, u64)>,
}

impl Step {
    pub fn world(ranks: u32, blocks: &[(usize, usize, u64)]) -> Self {
        Self {
            op: Op::Alltoallv,
            members: (0..ranks).collect(),
            gaps_us: vec![0; ranks as usize],
            blocks: blocks.to_vec(),
        }
    }

    pub fn after(self, gaps_us: &[u64]) -> Self {
        Self { gaps_us: gaps_us.to_vec(), ..self }
    }
}

pub fn run(ranks: usize, steps: &[Step]) -> Run {
    let mut run = RunBuilder::new(Path::new("test"), "test");
    run.reserve_ranks(ranks as u64).unwrap();
    for (id, step) in steps.iter().enumerate() {
        let size = step.members.len();
        let comm = run.comm("c", step.members.iter().copied().map(Rank).collect()).unwrap();
        let block =
            |src, dst| Bytes(step.blocks.iter().find(|b| (b.0, b.1) == (src, dst)).map_or(0, |b| b.2));
        let rows = (0..size).map(|src| Row::dense((0..size).map(|dst| block(src, dst))));
        let matrix = step.op.has_messages().then(|| run.matrices.add(rows).unwrap());
        let call = run.call(CallId(id as u64), step.op, comm, matrix).unwrap();
        run.time(
            &call,
            step.gaps_us.iter().map(|us| Timing { gap: Some(Span(us * 1_000_000)), ..Timing::default() }),
        );
    }
    run.finish().unwrap()
}

pub fn scenario(cluster: &str, hosts: &[u32], algorithm: &str, faults: &[&str]) -> Scenario {
    let cluster = Arc::new(ClusterSpec::parse(cluster).unwrap().build().unwrap());
    let faults: Vec<Fault> = faults.iter().map(|fault| fault.parse().unwrap()).collect();
    let faults = Faults::new(&faults, &cluster, hosts.len()).unwrap();
    let placement = Placement(hosts.iter().copied().map(HostId).collect());
    Scenario {
        faults,
        ..Scenario::new(cluster, placement, Algorithm::named(algorithm, Library::default()).unwrap())
    }
}

/// Checks every exit, in microseconds and in the order of the rows, on both solvers.
#[track_caller]
pub fn assert_exits(steps: &[Step], scenario: &Scenario, expected_us: &[f64]) {
    let workload = Workload::new(run(scenario.placement.0.len(), steps), None);
    for precision in [Precision::Exact, Precision::default()] {
        let predicted = replay(&workload, &Scenario { precision, ..scenario.clone() }).unwrap();
        let exits: Vec<f64> =
            (0..predicted.rows()).map(|row| predicted.times.exit(row).unwrap().0 as f64 / 1e6).collect();
        let close = exits.len() == expected_us.len()
            && exits.iter().zip(expected_us).all(|(a, b)| (a - b).abs() < 1e-4);
        assert!(close, "{precision:?} gives {exits:?}, not {expected_us:?}");
    }
}
