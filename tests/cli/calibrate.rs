//! `calibrate` and scenario files.

use alltoallsim_models::ClusterSpec;

use crate::support::{Desk, assert_near, number};

const WIRING: &str = "preset = 'edr'\nhosts = [{ names = 'n[0-1]', switch = 'a', slots = 4 }, { names = 'n[2-3]', switch = 'b', slots = 4 }]\n";

/// Simulates calls of many sizes and patterns on a cluster, as the run `truth`.
fn simulate(desk: &Desk, cluster: &str, algorithm: &str) {
    let (mut calls, mut messages) =
        ("call,op,comm,rank,host,enter_s,exit_s\n".to_owned(), "call,src,dst,bytes\n".to_owned());
    for (call, src) in (0..40).flat_map(|call| (0..16).map(move |src| (call, src))) {
        calls += &format!("{call},alltoallv,w,{src},n{},,\n", src / 4);
        let sends = |dst: &usize| {
            [true, dst / 4 == src / 4, dst / 8 == src / 8, (src, *dst) == (0, 1), src < 4 && dst / 4 == 1]
                [call % 5]
        };
        (0..16).filter(sends).for_each(|dst| {
            messages +=
                &format!("{call},{src},{dst},{}\n", (8 + (src * 7 + dst * 3) % 5) << (call / 5 * 5 / 2))
        });
    }
    desk.write("counts/calls.csv", calls);
    desk.write("counts/messages.csv", messages);
    desk.write("counts/run.toml", "timeline = false");
    desk.write("truth.toml", format!("{WIRING}{cluster}"));
    desk.write("start.toml", format!("{WIRING}links = [{{ between = ['a', 'b'] }}]"));
    desk.text(&format!("replay counts --cluster truth.toml --algorithm {algorithm} --out truth"));
    desk.write("truth/run.toml", "timeline = false");
}

const TRUTH: &str = "links = [{ between = ['a', 'b'], bandwidth = '4 GB/s' }]\n\
    network = { bandwidth = '7 GB/s', latency = '1.1 us', overhead = '0.45 us' }\n\
    node = { copy_rate = '8 GB/s', memory_bandwidth = '21 GB/s' }";

fn assert_recovered(desk: &Desk) {
    let spec = ClusterSpec::open(&desk.path("fitted.toml")).unwrap();
    let rates = [
        spec.links[0].bandwidth.unwrap(),
        spec.network.bandwidth.unwrap(),
        spec.node.copy_rate,
        spec.node.memory_bandwidth,
    ];
    rates.iter().zip([4e9, 7e9, 8e9, 21e9]).for_each(|(rate, truth)| assert_near(rate.0, truth, 0.02));
    assert_near(spec.network.latency.seconds(), 1.1e-6, 0.02);
    assert_near(spec.network.overhead.seconds(), 0.45e-6, 0.02);
}

#[test]
fn the_figures_and_the_algorithm_of_a_simulated_cluster_are_recovered() {
    for algorithm in ["linear", "pairwise"] {
        let desk = Desk::new();
        simulate(&desk, TRUTH, algorithm);
        let fit = desk.json("calibrate truth --cluster start.toml --out fitted.toml");
        assert_eq!([&fit["algorithm"], &fit["sharing"]], [algorithm, "fair"]);
        assert_recovered(&desk);
        assert!(
            desk.text("replay truth --cluster fitted.toml")
                .contains("The cluster file was fitted to within 0.")
        );
    }
}

#[test]
fn warm_up_and_a_few_outliers_do_not_move_the_fit() {
    let desk = Desk::new();
    simulate(&desk, TRUTH, "pairwise");
    desk.copy("truth", "spoilt", "calls", |text| {
        let spoil = |row: &str| {
            if ["0,", "12,", "25,"].iter().any(|call| row.starts_with(call)) {
                format!("{},1.5\n", row.rsplit_once(',').unwrap().0)
            } else {
                format!("{row}\n")
            }
        };
        text.lines().map(spoil).collect()
    });
    desk.text("calibrate spoilt --cluster start.toml --sharing fair --out fitted.toml");
    assert_recovered(&desk);
}

#[test]
fn the_testbed_is_found_to_have_queues_and_keeps_its_hosts() {
    let desk = Desk::new();
    let fit = desk.json("calibrate testbed/whatif/skewed/linear-block --out fitted.toml");
    assert_eq!([&fit["algorithm"], &fit["sharing"]], ["linear", "fifo"]);
    assert!(
        number(&fit, "held_out_error") < 0.1
            && fit["undetermined"].to_string().contains("node.memory_bandwidth")
    );
    assert!(desk.read("fitted.toml").contains("names = \"node[01-08]\"\nslots = 2"));
}

#[test]
fn a_ping_pong_gives_its_link_however_the_file_was_saved() {
    let desk = Desk::new();
    let clean = desk.read("testbed/osu/osu_latency.same-leaf.txt");
    desk.write(
        "saved.txt",
        format!("\u{feff}Job 17 starts\n{}\n4 tasks ended\n", clean.to_uppercase().replace("   ", "\t"))
            .replace('\n', "\r\n"),
    );
    for (file, out) in
        [("testbed/osu/osu_latency.same-leaf.txt:hosts=2", "a.toml"), ("saved.txt --hosts 2", "b.toml")]
    {
        desk.text(&format!("calibrate --benchmark {file} --cluster tcp --out {out}"));
    }
    assert_eq!(desk.read("a.toml"), desk.read("b.toml"));
    // Its two largest rows differ by 2 MiB and 169 ms.
    let network = ClusterSpec::open(&desk.path("a.toml")).unwrap().network;
    let payload = network.packet.0 as f64 / (network.packet + network.packet_header).0 as f64;
    assert_near(network.bandwidth.unwrap().0 * payload, 12.4e6, 0.02);
}

#[test]
fn what_a_benchmark_lacks_is_asked_for() {
    let desk = Desk::new();
    let file = "testbed/osu/osu_alltoallv.linear.txt";
    desk.refuses(&format!("calibrate --benchmark {file} --out c.toml"), 1, &[file, ":ranks=64:hosts=2"]);
    desk.write("cut.txt", &desk.read(file)[..desk.read(file).find("75135.66").unwrap() + 3]);
    desk.refuses(
        "calibrate --benchmark cut.txt:ranks=16:hosts=8 --out c.toml",
        1,
        &["cut.txt:19: this row is cut off"],
    );
    desk.refuses("calibrate --benchmark testbed/wiring.toml --out c.toml", 1, &["no benchmark results"]);
    desk.refuses("calibrate --benchmark cut.txt --out cut.txt", 1, &["it is an input"]);
    assert!(!desk.path("c.toml").exists());
}

#[test]
fn a_scenario_file_stands_for_its_flags() {
    let desk = Desk::new();
    desk.write("study/hosts", desk.read("testbed/whatif/cyclic.hosts"));
    desk.write("study/s.toml", "cluster = '../testbed/cluster.toml'\nplacement = 'hosts'\nalgorithm = 'linear'\nslow = ['node[01-02]:link=2@3-5']");
    let replay = |flags| {
        desk.json(&format!(
            "replay testbed/whatif/halo/linear-block --algorithm pairwise --slow 3:rank=2 {flags}"
        ))["predicted"]
            .clone()
    };
    assert_eq!(
        replay("--scenario study/s.toml"),
        replay("--cluster testbed/cluster.toml --placement cyclic --slow node[01-02]:link=2@3-5")
    );
    desk.write("bad.toml", "\nslow = ['node01:lnik=2']");
    desk.refuses(
        "replay testbed/whatif/halo/linear-block --scenario bad.toml",
        1,
        &["bad.toml:2:", "did you mean `link`?"],
    );
}

#[test]
fn noise_taken_from_a_run_has_the_spread_of_its_gaps() {
    // The testbed's application sleeps for 40 ms, give or take up to 3% evenly. Of 16 such draws, the last is
    // 2.4 ms x (16/17 - 1/2) after the mean.
    let desk = Desk::new();
    simulate(&desk, TRUTH, "linear");
    let noisy = desk.json("replay counts --noise testbed/whatif/uniform/linear-block --replicas 4");
    assert_near(number(&noisy, "predicted/wait_s/p50"), 2.4e-3 * (16.0 / 17.0 - 0.5), 0.25);
}
