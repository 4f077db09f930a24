//! Calls whose like messages are merged, against the same calls message by message.

use std::sync::atomic::{AtomicU64, Ordering};

use alltoallsim_base::scramble;
use alltoallsim_engine::{Workload, message_count, replay, replay_metered, replay_with_progress};
use alltoallsim_models::{Precision, Scenario};
use alltoallsim_network::{Meter, ResourceId};
use alltoallsim_traces::{Run, Time};
use proptest::prelude::*;
use proptest::sample::select;

use crate::closed_form::cluster;
use crate::support::{Step, assert_exits, run, scenario};

const RANKS: u32 = 48;

/// Counts how often it hears, which grows with the number of flows, and the bytes on the first host's cable.
#[derive(Default)]
struct Tally {
    reports: u64,
    bytes_from_first_host: f64,
}

impl Meter for Tally {
    fn carried(&mut self, resources: &[ResourceId], _: Time, _: Time, bytes: f64) {
        self.reports += 1;
        self.bytes_from_first_host += if resources.contains(&ResourceId(0)) { bytes } else { 0.0 };
    }
}

/// Every member sends most others up to 40 kB, after a gap of up to `skew_us`.
fn uneven(members: Vec<u32>, skew_us: u32, seed: u32) -> Step {
    let size = members.len();
    let pairs = (0..size * size).map(|pair| (pair / size, pair % size)).filter(|(src, dst)| src != dst);
    let block = |(src, dst)| {
        (src, dst, u64::from(scramble([seed, src as u32, dst as u32]) % 50_000).saturating_sub(10_000))
    };
    let gaps_us = members.iter().map(|&rank| u64::from(scramble([seed, rank]) % skew_us)).collect();
    Step { members, gaps_us, ..Step::world(RANKS, &pairs.map(block).collect::<Vec<_>>()) }
}

fn four_hosts() -> Vec<u32> {
    (0..RANKS).map(|rank| [0, 1, 4, 5][rank as usize / 12]).collect()
}

#[test]
fn equal_messages_between_two_hosts_move_as_one_flow_and_take_the_time_of_their_bytes() {
    // 16 ranks each send 100 kB to 16 on another host: 25.6 MB over one link. Ready-to-send, clear-to-send and the
    // data take 10 us each, and the senders hear 10 us later.
    let blocks: Vec<_> = (0..256).map(|pair| (pair / 16, 16 + pair % 16, 100_000)).collect();
    let (steps, hosts) = ([Step::world(32, &blocks)], [[0; 16], [1; 16]].concat());
    let scenario = scenario(&cluster("latency = '5us'", ""), &hosts, "linear-sparse", &[]);
    assert_exits(&steps, &scenario, &[[25_640.0; 16], [25_630.0; 16]].concat());
    let mut tally = Tally::default();
    replay_metered(&Workload::new(run(32, &steps), None), &scenario, &mut tally).unwrap();
    assert_eq!((tally.reports, tally.bytes_from_first_host.round()), (1, 25.6e6));
}

#[test]
fn progress_adds_up_to_the_count_of_messages() {
    let workload = Workload::new(
        run(48, &[uneven((0..RANKS).collect(), 100, 0), uneven((0..20).collect(), 100, 1)]),
        None,
    );
    for algorithm in ["linear", "pairwise-sparse", "node-aware"] {
        let (scenario, heard) =
            (scenario(&cluster("", ""), &four_hosts(), algorithm, &[]), AtomicU64::new(0));
        replay_with_progress(&workload, &scenario, &|messages| {
            _ = heard.fetch_add(messages, Ordering::Relaxed)
        })
        .unwrap();
        assert_eq!(heard.into_inner(), message_count(&workload, &scenario).unwrap(), "{algorithm}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: prop::test_runner::RngSeed::Fixed(6), ..Default::default() })]

    /// The two halves of the ranks make calls of their own side by side, between two calls of all.
    #[test]
    fn each_rank_leaves_about_when_it_would_unmerged(
        seed: u32,
        skew_us in select(vec![1, 3000, 100_000]),
        protocol in select(vec!["get", "put", "simgrid"]),
        algorithm in select(vec!["linear", "linear-sparse", "scattered:0", "window:48"]),
        fault in select(vec!["h1:link=3", "a-b:latency=200us", "h4:link=2@1-2", "h0:pause=1ms/10ms"]),
    ) {
        let members = [(0..RANKS).collect(), (0..RANKS).step_by(2).collect(), (1..RANKS).step_by(2).collect(), (0..RANKS).rev().collect()];
        let steps: Vec<_> = members.into_iter().zip(0..).map(|(members, call)| uneven(members, skew_us, seed ^ call)).collect();
        let figures = format!("latency = '2us'\noverhead = '1us'\nprotocol = '{protocol}'");
        let (workload, scenario) = (Workload::new(run(48, &steps), None), scenario(&cluster(&figures, ""), &four_hosts(), algorithm, &[fault]));
        let (mut merged_tally, mut exact_tally) = (Tally::default(), Tally::default());
        let merged = replay_metered(&workload, &scenario, &mut merged_tally).unwrap();
        let exact = replay_metered(&workload, &Scenario { precision: Precision::Exact, ..scenario.clone() }, &mut exact_tally).unwrap();
        prop_assert!((merged_tally.bytes_from_first_host / exact_tally.bytes_from_first_host - 1.0).abs() < 1e-4);
        let time = |run: &Run, row| run.times.execution.get(row).unwrap().seconds();
        let apart: f64 = (0..exact.rows()).map(|row| (time(&merged, row) - time(&exact, row)).abs()).sum();
        let total: f64 = (0..exact.rows()).map(|row| time(&exact, row)).sum();
        prop_assert!(apart < 0.03 * total, "{}", apart / total);
        prop_assert_eq!(merged.times, replay(&workload, &scenario).unwrap().times);
    }
}
