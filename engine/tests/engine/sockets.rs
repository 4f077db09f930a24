//! A host with two sockets, which neither the engine nor the network has heard of.

use std::sync::Arc;

use alltoallsim_models::cluster::{Bridge, Endpoint, EndpointId};
use alltoallsim_models::{ClusterSpec, Scenario};
use alltoallsim_network::{Resource, Scope};
use alltoallsim_traces::{Rate, Span};

use crate::closed_form::cluster;
use crate::support::{Step, assert_exits, scenario};

const MB: u64 = 1_000_000;
const NEAR: EndpointId = EndpointId(0);
const FAR: EndpointId = EndpointId(1);

/// Ranks 0 and 1 are on the near socket of the first host, 2 and 3 on its far one, and 4 is on another host. A core
/// copies 2 GB/s. The link from the far socket carries 500 MB/s and the one to it 8 GB/s. The adapter is on the near.
fn two_sockets(faults: &[&str]) -> Scenario {
    let text = cluster("", "copy_rate = '2 GB/s'");
    let mut cluster = ClusterSpec::parse(&text).unwrap().build().unwrap();
    let [from_far, to_far, memory] = [5e8, 8e9, 6e10].map(|rate| {
        cluster.add_resource(Resource { capacity: Rate(rate), latency: Span::ZERO, scope: Scope::Shared })
    });
    let host = &mut cluster.hosts[0];
    let core = host.endpoints[0].core;
    host.endpoints.push(Endpoint { core, memory, to_cable: vec![from_far], from_cable: vec![to_far] });
    host.bridges = vec![
        Bridge { from: FAR, to: NEAR, resource: from_far },
        Bridge { from: NEAR, to: FAR, resource: to_far },
    ];
    let one_socket = scenario(&text, &[0, 0, 0, 0, 1], "linear-sparse", faults);
    Scenario { cluster: Arc::new(cluster), binding: vec![NEAR, NEAR, FAR, FAR], ..one_socket }
}

#[test]
fn only_messages_between_sockets_cross_their_link() {
    let within = [Step::world(5, &[(0, 1, MB), (2, 3, MB)])];
    assert_exits(&within, &two_sockets(&[]), &[500.0, 500.0, 500.0, 500.0, 0.0]);
    let across = [Step::world(5, &[(2, 0, MB), (3, 1, MB)])];
    assert_exits(&across, &two_sockets(&[]), &[4000.0, 4000.0, 4000.0, 4000.0, 0.0]);
}

#[test]
fn the_far_socket_reaches_the_adapter_over_that_link() {
    // 2's and 3's messages get 250 MB/s each, which leaves the rest of the cable, 750 MB/s, to 0's.
    let mixed = [Step::world(5, &[(0, 4, 3 * MB), (2, 4, MB), (3, 1, MB)])];
    assert_exits(&mixed, &two_sockets(&[]), &[4000.0; 5]);
}

#[test]
fn one_core_copies_from_both_sockets_and_a_fault_slows_it() {
    let from_both = [Step::world(5, &[(0, 3, MB), (2, 3, MB)])];
    assert_exits(&from_both, &two_sockets(&[]), &[1000.0, 0.0, 1000.0, 1000.0, 0.0]);
    assert_exits(&from_both, &two_sockets(&["h0:memory=3"]), &[3000.0, 0.0, 3000.0, 3000.0, 0.0]);
}
