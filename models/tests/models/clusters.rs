//! Cluster files and routes.

use alltoallsim_models::cluster::preset_names;
use alltoallsim_models::{Cluster, ClusterSpec, Faults, HostId};
use alltoallsim_network::ResourceId;
use alltoallsim_traces::CallId;
use itertools::Itertools;

fn generated(hosts: u32, routing: &str, topology: &str) -> Cluster {
    let text = format!(
        "hosts = [{{ names = 'h[1-{hosts}]' }}]\nnetwork = {{ bandwidth = '1 GB/s', routing = '{routing}' }}\n[topology]\n{topology}"
    );
    ClusterSpec::parse(&text).unwrap().build().unwrap()
}

fn route(cluster: &Cluster, src: u32, dst: u32, lane: u32) -> Vec<ResourceId> {
    let mut path = Vec::new();
    cluster.route(HostId(src), HostId(dst), lane, &mut path);
    path
}

/// The ends that a route passes.
fn stops(cluster: &Cluster, src: u32, dst: u32) -> String {
    let far_end = |resource| {
        cluster
            .cables
            .iter()
            .find_map(|cable| Some(cable.ends[1 - cable.resources.iter().position(|&c| c == resource)?]))
    };
    route(cluster, src, dst, 0)
        .into_iter()
        .map(|resource| cluster.end_name(far_end(resource).unwrap()))
        .join(" ")
}

const TREE: &str = "kind = 'fat-tree'\ndown = [4, 4, 3]\nup = [4, 4]";

#[test]
fn every_shift_crosses_a_full_fat_tree_with_no_conflict() {
    let tree = generated(48, "d-mod-k", TREE);
    for shift in 1..48 {
        assert!(
            (0..48).flat_map(|src| route(&tree, src, (src + shift) % 48, 0)).all_unique(),
            "shift {shift}"
        );
    }
    assert_eq!([1, 5, 47].map(|dst| route(&tree, 0, dst, 0).len()), [2, 4, 6]);
}

#[test]
fn hashing_uses_every_uplink_and_pooling_makes_them_one() {
    let (hashed, pooled) = (generated(48, "ecmp", TREE), generated(48, "pooled", TREE));
    assert_eq!((0..64).map(|lane| route(&hashed, 0, 47, lane)[1]).unique().count(), 4);
    let path = route(&pooled, 0, 47, 0);
    assert_eq!(
        path.iter().map(|id| pooled.resources[id.index()].capacity.0 / 1e9).collect_vec(),
        [1.0, 4.0, 16.0, 16.0, 4.0, 1.0]
    );
    let faults = Faults::new(&["leaf1-spine2:link=2".parse().unwrap()], &pooled, 1).unwrap();
    assert_eq!(faults.resources(&pooled, CallId(0))[path[1].index()].capacity.0, 3.5e9);
}

#[test]
fn torus_and_dragonfly_routes_are_minimal() {
    let torus = generated(20, "d-mod-k", "kind = 'torus'\ndims = [5, 4]");
    assert_eq!(stops(&torus, 0, 13), "router1 router5 router4 router9 router14 h14");
    let dragonfly =
        generated(18, "d-mod-k", "kind = 'dragonfly'\ngroups = 3\nrouters = 3\nhosts_per_router = 2");
    assert_eq!(stops(&dragonfly, 0, 14), "g1r1 g1r3 g3r1 g3r2 h15");
}

#[test]
fn a_preset_fills_in_what_a_file_leaves_out() {
    let spec = ClusterSpec::parse("preset = 'HDR'\n[network]\nlatency = '2 us'").unwrap();
    assert_eq!((spec.network.bandwidth.unwrap().0, spec.network.latency.seconds()), (25e9, 2e-6));
    for name in preset_names() {
        assert_eq!(ClusterSpec::preset(name).unwrap().or_hosts(["a", "b"]).build().unwrap().hosts.len(), 2);
    }
}

#[test]
fn short_and_qualified_names_match_unless_they_are_ambiguous() {
    let cluster = ClusterSpec::preset("edr")
        .unwrap()
        .or_hosts(["a1.x.org", "b1", "c1.x.org", "c1.y.org"])
        .build()
        .unwrap();
    let found =
        ["A1", "b1.x.org", "c1.y.org", "c1", "a1.y.org"].map(|name| cluster.find(name).map(|host| host.0));
    assert_eq!(found, [Some(0), Some(1), Some(3), None, None]);
}

#[test]
fn each_broken_rule_has_its_own_message() {
    for (text, expected) in [
        ("[[hosts]]\nnames = 'a'\nslot = 2", "line 4: unknown key `slot`\n  help: did you mean `slots`?"),
        ("[network]\nlatency = '5'", "line 3: `5` has no unit"),
        ("[network]\nefficiency = 70", "70 is not a share"),
        ("[topology]\nkind = 'fattree'", "did you mean `fat-tree`?"),
        ("[topology]\nkind = 'torus'\ndim = [2]", "did you mean `dims`?"),
        ("[[hosts]]\nnames = 'a[1-2]'\n[[hosts]]\nnames = 'A2'", "line 4: the host `A2` is listed twice"),
        (
            "hosts = [{ names = 'a', switch = 's' }, { names = 'b', switch = 't' }]",
            "no links lead from `a` on `s` to `b` on `t`",
        ),
        (
            "hosts = [{ names = 'a', switch = 's' }]\nlinks = [{ between = ['a', 's'] }]",
            "`a` is both a host and a switch",
        ),
        (
            "hosts = [{ names = 'a[1-9]' }]\ntopology = { kind = 'torus', dims = [2, 4] }",
            "9 hosts, and the topology has room for 8",
        ),
        (
            "hosts = [{ names = 'a' }]\ntopology = { kind = 'torus', dims = [99999, 99999] }",
            "switches is past the limit",
        ),
        ("hosts = [{ names = 'a[1-99999999999]' }]", "hosts is past the limit"),
        ("format = 99", "install a newer alltoallsim"),
    ] {
        let error = ClusterSpec::parse(&format!("preset = 'edr'\n{text}"))
            .and_then(|spec| spec.build())
            .unwrap_err()
            .to_string();
        assert!(error.contains(expected), "{error}");
    }
}
