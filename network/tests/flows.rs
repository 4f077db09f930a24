//! The networks against closed forms and against one another. Resources carry 1 GB/s, so 1 MB takes 1,000 us.

mod support;

use alltoallsim_base::{Bytes, Rate, Span, Time};
use alltoallsim_network::{ApproximateMaxMin, ExactMaxMin, Fifo, Packets, Resource, Scope};
use proptest::prelude::*;

use self::support::{Fabric, LINK, Transfer};

const MB: u64 = 1_000_000;
const PACKETS: Packets = Packets {
    payload: Bytes(1000),
    header: Bytes(0),
    burst: Bytes(0),
    sender_queue: 2,
    sender_queue_time: Span::ZERO,
    polling_delay: Span::ZERO,
};

fn at_once(flows: &[(usize, u64)]) -> Vec<Transfer> {
    flows.iter().map(|&(route, bytes)| Transfer { route, bytes: Bytes(bytes), start: Time::START }).collect()
}

#[track_caller]
fn assert_ends(ends: &[Time], expected_us: &[f64]) {
    let ends: Vec<f64> = ends.iter().map(|end| end.elapsed().seconds() * 1e6).collect();
    let close =
        ends.len() == expected_us.len() && ends.iter().zip(expected_us).all(|(a, b)| (a - b).abs() < 1e-4);
    assert!(close, "{ends:?} is not {expected_us:?}");
}

#[track_caller]
fn assert_fair_ends(mut fabric: Fabric, transfers: &[Transfer], expected_us: &[f64]) {
    assert_ends(&fabric.run(ExactMaxMin::default(), transfers), expected_us);
    assert_ends(&fabric.run(ApproximateMaxMin::new(&fabric.routes, 0.0), transfers), expected_us);
}

#[test]
fn a_flow_takes_what_the_bottlenecked_ones_leave() {
    // Three share the second resource, a third each. The fourth has the other two thirds of the first.
    let fabric = Fabric::new(vec![LINK; 2], &[(&[0, 1], 1.0), (&[1], 1.0), (&[0], 1.0)]);
    assert_fair_ends(
        fabric,
        &at_once(&[(0, MB), (1, MB), (1, MB), (2, MB)]),
        &[3000.0, 3000.0, 3000.0, 1500.0],
    );
}

#[test]
fn shares_follow_weights() {
    // The heavier has three quarters until it ends at 4 ms. The other has then moved 1 MB of its 3.
    let fabric = Fabric::new(vec![LINK], &[(&[0], 3.0), (&[0], 1.0)]);
    assert_fair_ends(fabric, &at_once(&[(0, 3 * MB), (1, 3 * MB)]), &[4000.0, 6000.0]);
}

#[test]
fn a_scope_says_who_shares_a_capacity() {
    for (scope, expected_us) in [
        (Scope::Shared, [3000.0; 3]),
        (Scope::EachRoute, [2000.0, 2000.0, 1000.0]),
        (Scope::EachFlow, [1000.0; 3]),
    ] {
        let fabric = Fabric::new(vec![Resource { scope, ..LINK }], &[(&[0], 1.0), (&[0], 1.0)]);
        assert_fair_ends(fabric, &at_once(&[(0, MB), (0, MB), (1, MB)]), &expected_us);
    }
}

#[test]
fn latencies_add_and_an_empty_flow_meets_no_traffic() {
    let far = Resource { latency: Span(5_000_000), ..LINK };
    let unlimited = Resource { capacity: Rate::UNLIMITED, ..far };
    let fabric = Fabric::new(vec![far, unlimited], &[(&[0, 1], 1.0)]);
    assert_fair_ends(fabric, &at_once(&[(0, MB), (0, 0)]), &[1010.0, 10.0]);
}

#[test]
fn packets_are_stored_and_forwarded_and_an_empty_flow_queues_behind_them() {
    let mut fabric = Fabric::new(vec![LINK; 3], &[(&[0, 1, 2], 1.0)]);
    let queues = Fifo::new(&fabric.routes, 0, PACKETS, 0.0, ExactMaxMin::default());
    assert_ends(&fabric.run(queues, &at_once(&[(0, 10_000), (0, 0)])), &[12.0, 12.0]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: prop::test_runner::RngSeed::Fixed(5), ..Default::default() })]

    #[test]
    fn stale_rates_keep_the_mean_end_of_hundreds_of_flows(seed: u32) {
        let (mut fabric, transfers) = Fabric::tapered_tree(16, 400, seed);
        let exact = fabric.run(ExactMaxMin::default(), &transfers);
        let never_stale = fabric.run(ApproximateMaxMin::new(&fabric.routes, 0.0), &transfers);
        prop_assert!(exact.iter().zip(never_stale).all(|(a, b)| a.0.abs_diff(b.0) < 1000));
        let stale = fabric.run(ApproximateMaxMin::new(&fabric.routes, 0.1), &transfers);
        let total = |ends: &[Time]| ends.iter().map(|end| end.0 as f64).sum::<f64>();
        prop_assert!(stale != exact && (total(&stale) / total(&exact) - 1.0).abs() < 0.02, "{}", total(&stale) / total(&exact));
    }
}
