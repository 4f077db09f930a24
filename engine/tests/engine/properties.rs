//! What holds for any workload on any cluster, on both solvers.

use std::collections::BTreeMap;

use alltoallsim_engine::{Workload, replay, replay_metered};
use alltoallsim_models::cluster::Sharing;
use alltoallsim_models::{Precision, Scenario};
use alltoallsim_network::{Meter, ResourceId};
use alltoallsim_traces::{Op, Run, Time};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use crate::support::{Step, run, scenario};

const RANKS: usize = 9;

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let step =
        subsequence((0..RANKS as u32).collect::<Vec<_>>(), 1..=RANKS).prop_shuffle().prop_flat_map(
            |members| {
                let size = members.len();
                let blocks =
                    prop::collection::vec((0..size, 0..size, prop_oneof![1..9000u64, 1..300_000u64]), 0..60);
                let op = prop_oneof![6 => Just(Op::Alltoallv), 1 => Just(Op::Barrier)];
                (op, prop::collection::vec(0..200u64, size), blocks).prop_map(move |(op, gaps_us, blocks)| {
                    Step { op, members: members.clone(), gaps_us, blocks }
                })
            },
        );
    prop::collection::vec(step, 1..5)
}

fn scenarios() -> impl Strategy<Value = Scenario> {
    prop_oneof![2 => scenarios_with(""), 1 => scenarios_with("sharing = 'fifo'\nsend_buffer = '50 kB'\nhost_queue_time = '1 ms'\npolling = '1 us'")]
}

fn scenarios_with(sharing: &'static str) -> impl Strategy<Value = Scenario> {
    let topology = select(vec![
        "kind = 'single'",
        "kind = 'fat-tree'\ndown = [2, 3]\nup = [2]\nbandwidth = '400 MB/s'",
        "kind = 'torus'\ndims = [3, 2]",
        "kind = 'dragonfly'\ngroups = 3\nrouters = 2\nhosts_per_router = 1",
    ]);
    let network = (
        select(vec!["d-mod-k", "hashed", "pooled"]),
        select(vec!["get", "put", "simgrid"]),
        select(vec!["", "duplex = 0.7", "favour_near = true", "stream_bandwidth = '300 MB/s'"]),
    );
    let algorithm = select(vec![
        "linear",
        "linear-sparse",
        "pairwise",
        "pairwise-sparse",
        "xor-pairwise",
        "scattered:3",
        "window:2",
        "bruck",
        "tuna:3",
        "node-aware",
    ]);
    (topology, network, algorithm, prop::collection::vec(0..6u32, RANKS)).prop_map(move |(topology, (routing, protocol, more), algorithm, hosts)| {
        let cluster = format!(
            "hosts = [{{ names = 'h[0-5]' }}]\n[topology]\n{topology}\n[node]\nmemory_bandwidth = '7 GB/s'\n\
             [network]\nbandwidth = '1 GB/s'\nrouting = '{routing}'\nprotocol = '{protocol}'\n{more}\n{sharing}"
        );
        scenario(&cluster, &hosts, algorithm, &[])
    })
}

fn both(scenario: &Scenario) -> [Scenario; 3] {
    // The last is so coarse that even these small cases are approximated.
    [Precision::Exact, Precision::default(), Precision::Approximate(200.0)]
        .map(|precision| Scenario { precision, ..scenario.clone() })
}

/// For each resource, the bytes that it carried, and each change of its rate.
#[derive(Default)]
struct Loads(BTreeMap<ResourceId, (f64, BTreeMap<Time, f64>)>);

impl Meter for Loads {
    fn carried(&mut self, resources: &[ResourceId], from: Time, to: Time, bytes: f64) {
        for &resource in resources {
            let (total, changes) = self.0.entry(resource).or_default();
            *total += bytes;
            *changes.entry(from).or_default() += bytes / (to - from).seconds();
            *changes.entry(to).or_default() -= bytes / (to - from).seconds();
        }
    }
}

/// Each block of a run, with its call's row of the sender and of the receiver, and their hosts.
fn blocks(run: &Run, scenario: &Scenario) -> Vec<([usize; 2], [usize; 2], f64)> {
    let mut blocks = Vec::new();
    for call in run.exchanges() {
        for (src, dst, bytes) in run.matrices.load(call.matrix.unwrap()).unwrap().blocks() {
            let hosts = [src, dst].map(|member| scenario.placement.host(run.members(call)[member]).index());
            blocks.push(([src, dst].map(|member| call.rows().start + member), hosts, bytes.0 as f64));
        }
    }
    blocks
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: prop::test_runner::RngSeed::Fixed(2), ..Default::default() })]

    #[test]
    fn bytes_are_conserved_and_no_resource_is_over_its_capacity(steps in steps(), scenario in scenarios()) {
        let (workload, cluster) = (Workload::new(run(RANKS, &steps), None), &scenario.cluster);
        let mut expected = BTreeMap::<ResourceId, f64>::new();
        for (_, [from, to], bytes) in blocks(workload.run(), &scenario) {
            let link = |host: usize, way: usize| cluster.cables[cluster.hosts[host].cable.index()].resources[way];
            let ends = if from == to { vec![cluster.hosts[from].endpoints[0].memory] } else { vec![link(from, 0), link(to, 1)] };
            ends.into_iter().for_each(|resource| *expected.entry(resource).or_default() += bytes);
        }
        for scenario in both(&scenario) {
            let mut meter = Loads::default();
            replay_metered(&workload, &scenario, &mut meter).unwrap();
            for (resource, bytes) in &expected {
                // A block that is passed on crosses more links than its own two.
                let surplus = meter.0[resource].0 - bytes;
                prop_assert!(surplus > -1.0 && (surplus < 1.0 || scenario.algorithm.relays_in(workload.run())), "{} of {bytes} bytes", meter.0[resource].0);
            }
            for (resource, (bytes, changes)) in &meter.0 {
                let capacity = cluster.resources[resource.index()].capacity.0;
                let rates: Vec<f64> = changes.values().scan(0.0, |rate, change| { *rate += change; Some(*rate) }).collect();
                let is_memory = cluster.hosts.iter().any(|host| host.endpoints[0].memory == *resource);
                let has_queue = cluster.spec.network.sharing == Some(Sharing::Fifo) && !is_memory;
                if scenario.precision == Precision::Exact || has_queue {
                    prop_assert!(rates.iter().all(|&rate| rate <= capacity * (1.0 + 1e-6)));
                } else if scenario.precision == Precision::default() {
                    // Stale shares may overshoot for a moment, but hardly over the time that the resource is busy.
                    let spans = changes.keys().zip(changes.keys().skip(1)).map(|(&from, &to)| (to - from).seconds());
                    let busy: f64 = spans.zip(&rates).filter(|&(_, &rate)| rate > 1.0).map(|(seconds, _)| seconds).sum();
                    prop_assert!(*bytes <= 1.02 * capacity * busy, "{}", bytes / capacity / busy);
                }
            }
        }
    }

    #[test]
    fn nobody_leaves_before_its_data_could_have_come(steps in steps(), scenario in scenarios()) {
        let workload = Workload::new(run(RANKS, &steps), None);
        let blocks = blocks(workload.run(), &scenario);
        for scenario in both(&scenario) {
            let times = replay(&workload, &scenario).unwrap().times;
            for &([from, to], hosts, _) in &blocks {
                // All that is sent to this receiver from this sender's enter on must pass its link, or its core.
                let (start, local) = (times.entered(from).unwrap(), hosts[0] == hosts[1]);
                let alike = blocks.iter().filter(|b| b.0[1] == to && (b.1[0] == b.1[1]) == local && (b.0[0] == to) == (from == to));
                let bytes: f64 = alike.filter(|b| times.entered(b.0[0]).unwrap() >= start).map(|b| b.2).sum();
                let rate = if local { 5e9 } else { 1e9 };
                prop_assert!((times.exit(to).unwrap() - start).seconds() >= bytes / rate - 1e-10);
            }
        }
    }

    #[test]
    fn replaying_a_replay_gives_the_same_run(steps in steps(), scenario in scenarios(), timeline: bool) {
        for scenario in both(&scenario) {
            let mut source = replay(&Workload::new(run(RANKS, &steps), None), &scenario).unwrap();
            source.info.timeline = timeline;
            let first = replay(&Workload::new(source, None), &scenario).unwrap();
            prop_assert_eq!(&replay(&Workload::new(first.clone(), None), &scenario).unwrap().times, &first.times);
        }
    }

    #[test]
    fn a_call_with_no_timeline_does_not_depend_on_its_thread(steps in steps(), scenario in scenarios()) {
        let mut source = replay(&Workload::new(run(RANKS, &steps), None), &scenario).unwrap();
        source.info.timeline = false;
        let workload = Workload::new(source, None);
        for scenario in both(&scenario) {
            prop_assert_eq!(replay(&workload, &scenario).unwrap().times, replay_metered(&workload, &scenario, &mut ()).unwrap().times);
        }
    }

    #[test]
    fn the_approximate_solver_agrees_with_the_exact_one(steps in steps(), scenario in scenarios_with("")) {
        let workload = Workload::new(run(RANKS, &steps), None);
        let with = |precision| replay(&workload, &Scenario { precision, ..scenario.clone() }).unwrap();
        let (plain, never_stale, fast) = (with(Precision::Exact), with(Precision::Approximate(0.0)), with(Precision::default()));
        let makespan = plain.makespan().unwrap().seconds();
        for row in 0..plain.rows() {
            let apart = |other: &Run| (other.times.exit(row).unwrap().elapsed().seconds() - plain.times.exit(row).unwrap().elapsed().seconds()).abs();
            prop_assert!(apart(&never_stale) < 1e-9, "{} s", apart(&never_stale));
            prop_assert!(apart(&fast) < 0.02 * makespan + 1e-9, "{} of {makespan} s", apart(&fast));
        }
    }
}
