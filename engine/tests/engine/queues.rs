//! First-in, first-out queues, worked out by hand. Links carry 1 GB/s, so a packet of 1 kB takes 1 us.

use alltoallsim_engine::{Workload, replay};
use alltoallsim_models::{Precision, Scenario};
use proptest::prelude::*;

use crate::closed_form::cluster;
use crate::support::{Step, assert_exits, run, scenario};

fn queues(more: &str, hosts: &[u32]) -> Scenario {
    let figures = format!("sharing = 'fifo'\nprotocol = 'put'\npacket = '1 kB'\n{more}");
    scenario(&cluster(&figures, ""), hosts, "linear-sparse", &[])
}

#[test]
fn each_further_link_adds_a_packet_unless_a_burst_covers_it() {
    let one = [Step::world(2, &[(0, 1, 10_000)])];
    assert_exits(&one, &queues("", &[0, 1]), &[0.0, 11.0]);
    assert_exits(&one, &queues("latency = '5us'", &[0, 4]), &[0.0, 27.0]);
    assert_exits(&one, &queues("packet_header = '100 B'", &[0, 4]), &[0.0, 13.2]);
    assert_exits(&one, &queues("burst = '3 kB'", &[0, 4]), &[0.0, 7.0]);
}

#[test]
fn a_large_message_takes_as_long_in_trains_as_in_packets() {
    assert_exits(&[Step::world(2, &[(0, 1, 4_800_000)])], &queues("", &[0, 4]), &[4802.0; 2]);
}

#[test]
fn a_small_message_waits_behind_all_that_a_switch_has_queued() {
    // Two hosts send 12 packets each to one. By 12 us all are at the switch, and they leave it by 25 us.
    let steps = [Step::world(5, &[(0, 3, 12_000), (1, 3, 12_000), (2, 4, 1000)]).after(&[0, 0, 12, 0, 0])];
    assert_exits(&steps, &queues("", &[0, 1, 2, 3, 3]), &[0.0, 0.0, 12.0, 25.0, 26.0]);
}

#[test]
fn a_small_message_waits_behind_only_two_packets_in_its_own_host() {
    let steps = [Step::world(4, &[(0, 2, 12_000), (1, 3, 1000)])];
    let behind = |scenario: Scenario| {
        replay(&Workload::new(run(4, &steps), None), &scenario).unwrap().times.exit(3).unwrap().0
    };
    assert_eq!(["", "host_queue = 7"].map(|more| behind(queues(more, &[0, 0, 1, 2])) / 1_000_000), [4, 9]);
}

#[test]
fn a_send_is_done_when_the_rest_fits_its_buffer() {
    let one = [Step::world(2, &[(0, 1, 30_000)])];
    assert_exits(&one, &queues("send_buffer = '1 MB'", &[0, 1]), &[0.0, 31.0]);
    assert_exits(&one, &queues("send_buffer = '20 kB'", &[0, 1]), &[11.0, 32.0]);
}

#[test]
fn a_late_rank_announces_its_data_before_it_asks_for_its_peers() {
    // If it asked first, its peer's consent would queue behind 30 packets, and the two would go one after the other.
    let both_ways = [Step::world(2, &[(0, 1, 30_000), (1, 0, 30_000)]).after(&[0, 100])];
    assert_exits(&both_ways, &queues("latency = '1us'", &[0, 1]), &[137.0; 2]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: prop::test_runner::RngSeed::Fixed(4), ..Default::default() })]

    #[test]
    fn trains_agree_with_single_packets(blocks in prop::collection::vec((0..8usize, 0..8usize, 200_000..900_000u64), 1..30)) {
        let workload = Workload::new(run(8, &[Step::world(8, &blocks)]), None);
        let makespan = |precision| {
            let scenario = Scenario { precision, ..queues("", &[0, 1, 2, 3, 4, 5, 6, 7]) };
            replay(&workload, &scenario).unwrap().makespan().unwrap().seconds()
        };
        let ratio = makespan(Precision::default()) / makespan(Precision::Exact);
        prop_assert!((ratio - 1.0).abs() < 0.03, "{ratio}");
    }
}
