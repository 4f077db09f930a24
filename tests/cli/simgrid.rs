//! Makespans against SimGrid's, on the same files.

use crate::support::{Desk, ROOT, assert_near, number, succeeded};

/// Writes a case, edits its platform, and checks both solvers.
fn agrees(case: &str, edit: impl Fn(&str) -> String) {
    let desk = Desk::new();
    let script = format!("{ROOT}/benches/simgrid_case.py");
    let smpirun = succeeded(desk.program("python3").args([&script, "."]).args(case.split(' ')));
    desk.write("platform.xml", edit(&desk.read("platform.xml")));
    let log = succeeded(desk.program("sh").args(["-c", &format!("{} 2>&1", smpirun.trim())]));
    let expected: f64 = log
        .split("Simulation time ")
        .nth(1)
        .and_then(|rest| rest.split_whitespace().next())
        .unwrap()
        .parse()
        .unwrap();
    let algorithm = case.split(' ').next().unwrap();
    for (flag, tolerance) in [("", 0.02), ("--exact", 0.005)] {
        let result = desk.json(&format!(
            "replay trace.txt --cluster platform.xml --placement hosts.txt --algorithm {algorithm} {flag}"
        ));
        assert_near(number(&result, "predicted/makespan_s"), expected, tolerance);
    }
}

#[test]
#[ignore = "needs SimGrid"]
fn both_algorithms_agree_for_several_seeds() {
    for seed in 1..4 {
        agrees(&format!("pairwise 12 8 2 {seed}"), str::to_owned);
        agrees(&format!("linear 8 4 2 {seed}"), str::to_owned);
    }
}

#[test]
#[ignore = "needs SimGrid"]
fn every_topology_agrees() {
    for topology in [
        r#"bb_bw="300Gbps" bb_lat="1us""#,
        r#"limiter_link="130Gbps""#,
        r#"sharing_policy="SHARED""#,
        r#"topology="FAT_TREE" topo_parameters="3;3,2,2;1,2,1;1,1,1""#,
        r#"topology="FAT_TREE" topo_parameters="2;6,2;1,1;1,2""#,
        r#"topology="FAT_TREE" topo_parameters="2;4,3;1,2;1,1" limiter_link="120Gbps""#,
        r#"topology="TORUS" topo_parameters="4,3" limiter_link="120Gbps""#,
        r#"topology="DRAGONFLY" topo_parameters="2,2;1,1;3,1;2" limiter_link="120Gbps""#,
        r#"topology="TORUS" topo_parameters="4,3""#,
        r#"topology="TORUS" topo_parameters="3,2,2""#,
        r#"topology="DRAGONFLY" topo_parameters="2,2;1,1;3,1;2""#,
        r#"topology="DRAGONFLY" topo_parameters="2,3;2,2;3,1;1""#,
    ] {
        println!("{topology}");
        agrees("linear 12 2 1", |platform| {
            platform.replace(r#"topology="FAT_TREE" topo_parameters="2;4,3;1,2;1,1""#, topology)
        });
    }
}

#[test]
#[ignore = "needs SimGrid"]
fn with_no_loopback_local_messages_use_the_hosts_link() {
    agrees("linear 4 6 1", |platform| platform.replace(r#"loopback_bw="50GBps" loopback_lat="200ns""#, ""));
}
