//! `replay`, `compare` and `diagnose` on profiles.

use serde_json::json;

use super::job::{self, desk};
use crate::support::{Desk, assert_near, number};

#[test]
fn a_slow_host_costs_what_it_adds_beyond_its_slack() {
    let (desk, _) = desk();
    for name in
        ["ipm.xml", "tau", "app.mpiP --block-size 1KiB", "talp.json --exchanges 100 --block-size 1KiB"]
    {
        // The network takes microseconds, so the job is as long as its busiest rank: 9 s on beta, and 6 s on alpha.
        for (fault, makespan) in
            [("beta:compute=1.2", 10.8), ("alpha:compute=1.2", 9.0), ("alpha:compute=2", 12.0)]
        {
            let it = desk.json(&format!("replay {name} --slow {fault}"));
            assert_near(number(&it, "change/makespan/predicted_s"), makespan, 1e-3);
            assert!(
                it["estimate"] == true && it["warnings"].to_string().contains("an estimate from a profile")
            );
        }
    }
}

#[test]
fn waiting_in_other_mpi_is_predicted_and_its_least_is_kept() {
    let (desk, _) = desk();
    desk.write("ipm.xml", job::ipm_xml().replace("MPI_Alltoallv", "MPI_Allgather"));
    // The busiest rank spends 1 s in MPI, which nobody waits for.
    let it = desk.json("replay ipm.xml --slow alpha:compute=2");
    assert_near(number(&it, "change/makespan/traced_s"), 10.0, 1e-3);
    assert_near(number(&it, "change/makespan/predicted_s"), 13.0, 1e-3);
    assert!(it["warnings"].to_string().contains("shows no all-to-all"));
}

#[test]
fn each_tools_sizes_give_the_same_bytes_under_any_pattern() {
    let (desk, _) = desk();
    for (at, name) in ["ipm.xml", "tau", "pprof.txt", "tau --pattern neighbours:2", "tau --pattern sparse:1"]
        .iter()
        .enumerate()
    {
        desk.text(&format!("convert {name} --out run{at}"));
        let it = desk.json(&format!("inspect run{at}"));
        assert_eq!(
            [&it["bytes"], &it["calls"], &it["estimate"]],
            [&json!(100 * 16 * 1024), &json!(100), &json!(true)],
            "{name}"
        );
    }
    assert!(desk.read("run3/messages.csv").contains("0,0,1,2048\n0,0,3,2048\n0,1,0,2048\n"));
    desk.write("flags.toml", "comm_size = 2\ncomm_stride = 2\nblock_size = \"1 MB\"\n");
    desk.text("replay tau --scenario flags.toml --out pairs");
    let pairs = desk.json("inspect pairs");
    assert_eq!(
        (&pairs["bytes"], &pairs["tables"]["communicators"][1]["rank_list"]),
        (&json!(800_000_000), &json!("1,3"))
    );
}

#[test]
fn what_a_profile_lacks_is_asked_for_by_flag() {
    let (desk, _) = desk();
    desk.refuses("replay app.mpiP", 1, &["size of MPI_Alltoallv", "--block-size"]);
    desk.refuses("replay tau --comm-size 3", 1, &["4 ranks do not divide"]);
    desk.refuses("replay tau --pattern hallo", 2, &["not a pattern"]);
    let block = "NODE 0;CONTEXT 0;THREAD 0:\n%Time Exclusive Inclusive #Call #Subrs Count/Call Name\ncounts total counts\n\
                 100.0 6E+06 8E+06 1 10 8000000 main\n25.0 2E+06 2E+06 10 0 200000 MPI_Barrier()\n";
    desk.write("counts.txt", block);
    let it = desk.json("inspect counts.txt");
    assert!(it["wall_s"].is_null() && it["tables"]["ranks"][0]["wall_counts"] == 8_000_000);
    desk.refuses("replay counts.txt", 1, &["--time-unit"]);
    assert_near(number(&desk.json("replay counts.txt --time-unit 0.5us"), "predicted/makespan_s"), 4.0, 1e-6);
}

#[test]
fn a_long_job_is_cut_short_with_a_warning() {
    let (desk, _) = desk();
    desk.write("long.out", job::IPM_BANNER.replace("4 on 2", "2048 on 16"));
    desk.text(
        "convert long.out --block-size 8 --exchanges 1000000000 --comm-size 2 --calls 0-1023 --out one",
    );
    assert_eq!(desk.json("inspect one")["calls"], 1024);
    let it = desk.json("replay long.out --block-size 0 --exchanges 1000 --algorithm linear-sparse");
    assert!(number(&it, "calls") < 10.0 && it["warnings"].to_string().contains("of the job's 1000 calls"));
}

#[test]
fn a_profile_supplies_the_gaps_that_a_trace_lacks() {
    let desk = Desk::new();
    desk.link("profiles", "examples/profiles");
    let flags = "--cluster testbed/cluster.toml --algorithm pairwise --slow node03:compute=2";
    let predicted = desk.json(&format!(
        "replay testbed/profiler/skewed/pairwise-block {flags} --profile profiles/skewed.ipm.xml"
    ));
    let measured = desk.json("inspect testbed/whatif/skewed/pairwise-slow-host");
    assert_near(number(&predicted, "predicted/makespan_s"), number(&measured, "wall_s"), 0.1);
    desk.write("other.xml", job::ipm_xml());
    desk.refuses(
        "replay testbed/profiler/skewed/pairwise-block --profile other.xml",
        1,
        &["4 ranks, and the trace has 16"],
    );
}

#[test]
fn profiles_of_different_tools_compare() {
    let (desk, _) = desk();
    desk.write("longer.xml", job::ipm_xml().replace("wtime=\"1.00000e+01\"", "wtime=\"12.5\""));
    let it = desk.json("compare longer.xml app.mpiP");
    assert_near(number(&it, "wall_error"), 0.25, 1e-9);
    assert_eq!(
        it["tables"]["hosts"][0],
        json!({"host": "alpha", "first_s": 7.5, "second_s": 5, "difference_s": 2.5, "change_percent": 50})
    );
    assert!(desk.text("compare longer.xml app.mpiP").contains("different tools"));
}

#[test]
fn a_measured_slow_host_is_found_from_two_profiles_and_left_open_by_one() {
    let (desk, _) = desk();
    desk.link("profiles", "examples/profiles");
    let both = desk.json("diagnose profiles/case04-a.ipm.xml profiles/case04-b.ipm.xml");
    // The case has node07 1.25 times as slow, and rank 0 1.4 times as heavy.
    for (at, (subject, factor)) in [("node07", 1.25), ("0", 1.4)].into_iter().enumerate() {
        assert_eq!(both["findings"][at]["subject"], subject);
        assert_near(number(&both["findings"][at], "factor"), factor, 0.03);
    }
    assert_eq!((&both["suspect_hosts"], both["findings"].as_array().unwrap().len()), (&json!("node07"), 2));
    let one = desk.json("diagnose profiles/case04-a.ipm.xml");
    assert!(one["suspect_hosts"] == "" && one["undecided"][0]["suspects"][0]["subject"] == "node07");
    assert_eq!(desk.json("diagnose profiles/skewed.ipm.xml")["findings"], json!([]));
    desk.refuses("diagnose job.out", 1, &["each rank's time"]);
    desk.refuses("diagnose pprof.txt", 1, &["every rank's host"]);
}

#[test]
fn a_profile_that_names_its_hosts_serves_as_a_placement() {
    let (desk, _) = desk();
    desk.text("convert ipm.xml --format hosts --out job.hosts");
    assert_eq!(desk.read("job.hosts"), "alpha\nalpha\nbeta\nbeta\n");
    desk.text("generate uniform --ranks 4 --out run");
    desk.text("replay run --placement app.mpiP --out placed");
    desk.text("convert placed --format hosts --out placed.hosts");
    assert_eq!(desk.read("placed.hosts"), desk.read("job.hosts"));
}
