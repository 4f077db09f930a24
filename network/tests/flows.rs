//! The networks against closed forms and against one another. Resources carry 1 GB/s, so 1 MB takes 1,000 us.

mod support;

use alltoallsim_base::{Bytes, Rate, Span, Time};
use alltoallsim_network::{Fifo, MaxMin, Packets, Resource, Scope};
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
    flows
        .iter()
        .map(|&(route, bytes)| Transfer { route, bytes: Bytes(bytes), start: Time::START, copies: 1 })
        .collect()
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
    assert_ends(&fabric.fill_progressively(transfers), expected_us);
    assert_ends(&fabric.run(MaxMin::new(&fabric.routes, 0.0), transfers), expected_us);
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
fn each_copy_of_a_flow_has_a_share() {
    // Three copies and one flow have a quarter each until the copies end at 4 ms.
    let mut transfers = at_once(&[(0, MB), (1, 3 * MB)]);
    transfers[0].copies = 3;
    assert_fair_ends(Fabric::new(vec![LINK], &[(&[0], 1.0), (&[0], 1.0)]), &transfers, &[4000.0, 6000.0]);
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
    let queues = Fifo::new(&fabric.routes, 0, PACKETS, 0.0, MaxMin::new(&fabric.routes, 0.0));
    assert_ends(&fabric.run(queues, &at_once(&[(0, 10_000), (0, 0)])), &[12.0, 12.0]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, rng_seed: prop::test_runner::RngSeed::Fixed(5), ..Default::default() })]

    /// The flows come in a burst, at about the rate that the links can take, or one by one.
    #[test]
    fn max_min_agrees_with_progressive_filling(seed: u32, spread_ms in prop::sample::select(vec![1, 40, 400])) {
        let (mut fabric, mut transfers) = Fabric::tapered_tree(16, 400, Span(spread_ms * 1_000_000_000), seed);
        transfers.iter_mut().step_by(7).for_each(|transfer| transfer.copies = 3);
        let plain = fabric.fill_progressively(&transfers);
        let exact = fabric.run(MaxMin::new(&fabric.routes, 0.0), &transfers);
        prop_assert!(plain.iter().zip(&exact).all(|(a, b)| a.0.abs_diff(b.0) < 1000));
        let stale = fabric.run(MaxMin::new(&fabric.routes, 0.005), &transfers);
        let lifetimes = |ends: &[Time]| {
            let mut lifetimes: Vec<f64> = ends.iter().zip(&transfers).map(|(&end, transfer)| (end - transfer.start).seconds()).collect();
            lifetimes.sort_by(f64::total_cmp);
            lifetimes
        };
        let (expected, found) = (lifetimes(&plain), lifetimes(&stale));
        let total: f64 = expected.iter().sum();
        let mean_error = found.iter().sum::<f64>() / total - 1.0;
        let distance = found.iter().zip(&expected).map(|(a, b)| (a - b).abs()).sum::<f64>() / total;
        prop_assert!(mean_error.abs() < 0.03 && distance < 0.05, "{mean_error}, {distance}");
        prop_assert!(stale != exact || spread_ms == 400);
    }
}
