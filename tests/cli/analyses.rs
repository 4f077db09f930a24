//! The tables and efficiencies of runs.

mod samples;

use serde_json::{Value, json};

use crate::support::{Desk, assert_near, number};

/// Writes a run from each call's rows of `rank,host,enter_s,exit_s`, and its rows of `src,dst,bytes`.
fn write(desk: &Desk, name: &str, calls: &[(&[&str], &[&str])]) {
    let (mut times, mut messages) =
        ("call,op,comm,rank,host,enter_s,exit_s\n".to_owned(), "call,src,dst,bytes\n".to_owned());
    for (call, (members, blocks)) in calls.iter().enumerate() {
        times.extend(members.iter().map(|row| format!("{call},alltoallv,world,{row}\n")));
        messages.extend(blocks.iter().map(|row| format!("{call},{row}\n")));
    }
    desk.write(&format!("{name}/calls.csv"), times);
    desk.write(&format!("{name}/messages.csv"), messages);
}

/// Three ranks compute for 1, 2 and 4 s, exchange for 1 s, and compute for 5, 1 and 2 s before `last`.
fn two_calls(desk: &Desk, name: &str, first: &[&str]) {
    write(
        desk,
        name,
        &[(&["0,a,1,5", "1,a,2,5", "2,b,4,5"], first), (&["0,a,10,12", "1,a,6,12", "2,b,7,12"], &ALL)],
    );
}

const ALL: [&str; 6] = ["0,1,100", "0,2,200", "1,0,100", "1,2,5000", "2,0,100", "2,1,100"];

#[test]
fn efficiencies_equal_a_case_worked_by_hand() {
    let desk = Desk::new();
    two_calls(&desk, "dense", &ALL);
    // Compute is 6, 3 and 6 s in 12: its mean is 5, and the hosts' means are 4.5 and 6. On an ideal network the first
    // call ends at 4 s and the second at 9.
    let found = desk.json("inspect dense")["efficiency"].clone();
    for (key, expected) in [
        ("parallel", 5.0 / 12.0),
        ("load_balance", 5.0 / 6.0),
        ("load_balance_in", 1.0),
        ("load_balance_out", 5.0 / 6.0),
        ("communication", 6.0 / 12.0),
        ("serialisation", 6.0 / 9.0),
        ("transfer", 9.0 / 12.0),
    ] {
        assert_near(number(&found, key), expected, 1e-12);
    }
    // If only rank 1 sends to rank 0 in the first call, that one leaves at 2 s and reaches the second at 7.
    two_calls(&desk, "sparse", &["1,0,8"]);
    assert_near(number(&desk.json("inspect sparse"), "efficiency/transfer"), 7.0 / 12.0, 1e-12);
}

#[test]
fn the_factors_of_measured_and_predicted_runs_multiply_out() {
    let desk = Desk::new();
    desk.text("replay testbed/profiler/pencil/pairwise-block --compute 40ms --slow node03:compute=2 --out predicted");
    for run in [
        "testbed/whatif/halo/linear-slow-host",
        "testbed/whatif/lammps/pairwise-cyclic",
        "testbed/whatif/npb-is/linear-block",
        "predicted",
    ] {
        let found = desk.json(&format!("inspect {run}"))["efficiency"].clone();
        let factors = ["load_balance_in", "load_balance_out", "serialisation", "transfer"]
            .map(|key| number(&found, key));
        assert!(factors.iter().all(|factor| (0.0..=1.0).contains(factor)), "{found}");
        assert_near(factors.iter().product(), number(&found, "parallel"), 1e-12);
    }
    assert_eq!(desk.json("inspect testbed/profiler/pencil/pairwise-block")["efficiency"], Value::Null);
}

#[test]
fn the_ideal_network_is_what_the_engine_gives_with_no_costs() {
    let desk = Desk::new();
    let free = "latency = \"0 s\"\noverhead = \"0 s\"\neager_limit = \"1 GB\"\n";
    let rates = "copy_rate = \"1e9 GB/s\"\nmemory_bandwidth = \"1e9 GB/s\"\n";
    desk.write("free.toml", format!("[network]\nbandwidth = \"1e9 GB/s\"\n{free}[node]\n{rates}{free}"));
    for run in ["testbed/whatif/halo/linear-slow-host", "testbed/whatif/pencil/linear-block"] {
        let found = desk.json(&format!("inspect {run}"));
        let replayed = desk.json(&format!("replay {run} --cluster free.toml --algorithm linear-sparse"));
        assert_near(
            number(&found, "efficiency/transfer") * number(&found, "wall_s"),
            number(&replayed, "predicted/makespan_s"),
            1e-6,
        );
    }
}

#[test]
fn blocks_and_bandwidth_are_counted_by_bin_rank_and_host() {
    let desk = Desk::new();
    two_calls(&desk, "run", &["1,0,8"]);
    let bins = "from_bytes,below_bytes,blocks,of_blocks_percent,bytes,of_bytes_percent 0,1,11,";
    assert!(desk.text("inspect run --csv bins --bins 200").starts_with(bins));
    let tables =
        desk.json("inspect run --bins 200 --table bins,hosts,members,patterns,sparsity")["tables"].clone();
    // A block of exactly 200 bytes is in the bin that starts there.
    assert_eq!([1, 2].map(|bin| number(&tables["bins"][bin], "bytes")), [408.0, 5200.0]);
    assert_eq!(["sent_bytes", "received_bytes"].map(|key| number(&tables["hosts"][0], key)), [5408.0, 408.0]);
    // The ranks on that host spend 4 + 3 + 2 + 6 s in calls.
    assert_near(number(&tables["hosts"][0], "send_bytes_per_s"), 5408.0 / 15.0, 1e-9);
    assert_eq!(tables["members"][5]["receive_bytes_per_s"], 1040);
    assert_eq!(
        ["class", "senders", "receivers"].map(|key| &tables["patterns"][1][key]),
        ["N to M", "3 to 2", "3 from 2"]
    );
    assert_eq!([0, 1].map(|at| number(&tables["sparsity"][at], "empty_blocks")), [8.0, 3.0]);
}

#[test]
fn lopsided_patterns_get_their_classes() {
    let desk = Desk::new();
    let each = |row: fn(usize) -> String| (0..110).map(row).collect::<Vec<_>>();
    let [members, gather, scatter] = [
        each(|rank| format!("{rank},,,")),
        each(|rank| format!("{rank},0,8")),
        each(|rank| format!("0,{rank},8")),
    ];
    let [members, gather, scatter] =
        [&members, &gather, &scatter].map(|rows| rows.iter().map(String::as_str).collect::<Vec<_>>());
    write(
        &desk,
        "run",
        &[
            (&members, &gather),
            (&members, &scatter),
            (&members, &["0,0,1", "0,1,1", "1,0,1", "1,1,1"]),
            (&members, &[]),
        ],
    );
    let patterns = desk.json("inspect run")["tables"]["patterns"].clone();
    assert_eq!([0, 1, 2, 3].map(|at| &patterns[at]["class"]), ["N to 1", "1 to N", "N to N", "empty"]);
}

#[test]
fn calls_are_grouped_by_the_stack_that_made_them() {
    let desk = Desk::new();
    desk.copy("testbed/profiler/skewed/pairwise-block", "run", "", str::to_owned);
    for (trace, (function, calls)) in [("forward", "0, 2-5"), ("back", "1")].into_iter().enumerate() {
        desk.write(
            &format!("run/alltoallv_backtrace_rank0_trace{trace}.md"),
            format!(
                "FORMAT_VERSION: 9\n\n# Trace\n/x/liballtoallv_backtrace.so(MPI_Alltoallv+0x1) [0x7f01]\n./app({function}+0x2a) [0x4001]\n\
                 ./app() [0x4002]\n\n# Context 0\nCalls: {calls}\n\n# Context 1\nCalls: 7\n"
            ),
        );
    }
    let sites = desk.json("inspect run")["tables"]["sites"].clone();
    assert_eq!([0, 1, 2].map(|at| &sites[at]["call_list"]), ["0,2-5", "1", "6-11"]);
    assert_eq!(sites[0]["stack"], "app(forward+0x2a) < app(0x4002)");
}

#[test]
fn the_scaling_table_equals_a_case_worked_by_hand() {
    let desk = Desk::new();
    write(&desk, "two", &[(&["0,a,8,10", "1,a,8,10"], &[])]);
    write(&desk, "four", &[(&["0,a,5,8", "1,a,5,8", "2,b,5,8", "3,b,5,8"], &[])]);
    // Compute grows from 16 s to 20 s in all, and a rank's share falls from 8 s to 5 s.
    let found = desk.json("inspect four two");
    let figures = |found: &Value| {
        ["speedup", "parallel", "computation_scaling", "global"].map(|key| number(&found["runs"][1], key))
    };
    assert_eq!((&found["scaling"], figures(&found)), (&json!("strong"), [1.25, 0.625, 0.8, 0.5]));
    assert_eq!(figures(&desk.json("inspect two four --scaling weak")), [2.5, 0.625, 1.6, 1.0]);
    assert!(desk.text("inspect two four").contains("global 0.80 0.50"));
}
