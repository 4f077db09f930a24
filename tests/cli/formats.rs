//! Reading and writing runs.

use serde_json::json;

use crate::support::{Desk, assert_near, number};

const RUN: &str = "testbed/whatif/pencil/linear-shuffled";

#[test]
fn a_run_as_spreadsheets_save_it_reads_as_the_clean_one() {
    let desk = Desk::new();
    let edits: [fn(&str) -> String; 7] = [
        |text| text.replace('\n', "\r"),
        |text| format!("{text}#TODO,,,\n# from 3 runs,2\n#0,0,1,5\n"),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")),
        |text| text.replace(',', ";").replace('.', ","),
        |text| {
            format!("My run\n\n{}\n,,,\n", text.replace(',', "\t").replacen("call", "CALL", 1))
                .replace(",,,", "\t\t")
        },
        |text| {
            text.lines()
                .take(1)
                .chain(text.lines().rev().filter(|line| !line.starts_with("call")))
                .map(|line| format!("{line}\n"))
                .collect()
        },
        |text| text.lines().map(|line| format!("x,\"{}\"\n", line.replace(',', "\",\""))).collect(),
    ];
    desk.text(&format!("convert {RUN} --out clean"));
    for edit in edits {
        desk.copy(RUN, "edited", "", edit);
        desk.text("convert edited --out out");
        assert!(
            ["calls.csv", "messages.csv"]
                .iter()
                .all(|file| desk.read(&format!("out/{file}")) == desk.read(&format!("clean/{file}")))
        );
    }
}

#[test]
fn a_failed_formula_is_not_taken_for_a_comment() {
    let desk = Desk::new();
    desk.write(
        "run/calls.csv",
        "call,op,comm,rank,host,enter_s,exit_s\n0,alltoallv,w,0,,1,4\n0,alltoallv,w,1,,3,4\n",
    );
    for cell in ["#N/A", "#DIV/0!", "#WERT!", "####"] {
        desk.write("run/messages.csv", format!("call,src,dst,bytes\n0,0,0,5\n{cell},1,0,7\n"));
        desk.refuses("inspect run", 1, &["messages.csv:3", cell]);
    }
}

#[test]
fn the_profilers_counts_are_the_messages_of_the_same_workload_traced_another_way() {
    let desk = Desk::new();
    // Each rank's blocks in the order of its calls, since a trace with several leads is numbered afresh.
    let blocks = |run: &str| {
        desk.text(&format!("convert {run} --out out"));
        let mut rows: Vec<_> = desk
            .read("out/messages.csv")
            .lines()
            .skip(1)
            .map(|row| row.split_once(',').unwrap().1.to_owned())
            .collect();
        rows.sort_by_key(|row| row.split(',').next().unwrap().to_owned());
        let mut hosts: Vec<_> = desk
            .read("out/calls.csv")
            .lines()
            .map(|row| row.split(',').skip(3).take(2).collect::<String>())
            .collect();
        hosts.sort();
        (rows, hosts)
    };
    for workload in ["skewed", "pencil"] {
        let [profiled, traced] = ["profiler", "whatif"]
            .map(|kind| blocks(&format!("testbed/{kind}/{workload}/pairwise-shuffled")));
        assert_eq!(profiled, traced);
    }
}

#[test]
fn converting_keeps_call_numbers_and_both_measurements() {
    let desk = Desk::new();
    let source = "testbed/profiler/skewed/pairwise-block --calls 3-5";
    desk.text(&format!("convert {source} --out out"));
    assert!(desk.read("out/calls.csv").lines().nth(1).unwrap().starts_with("3,alltoallv,"));
    let (before, after) = (desk.json(&format!("inspect {source}")), desk.json("inspect out"));
    assert!(
        ["ranks", "hosts", "calls", "bytes", "times", "timeline"]
            .iter()
            .all(|&key| before[key] == after[key])
    );
    assert_eq!((&after["calls"], &after["wall_s"]), (&json!(3), &json!(null)));
}

#[test]
fn what_a_profilers_folder_lacks_is_said() {
    let desk = Desk::new();
    for (file, edit, expected) in [
        ("alltoallv_locations", (|_| String::new()) as fn(&str) -> String, "empty"),
        ("recv-counters", |text| text.replacen(": 73 ", ": 74 ", 1), "disagree"),
        ("alltoallv_execution", |text| text.replace("# Call 11", "# Call 40"), "execution times"),
    ] {
        desk.copy("testbed/profiler/skewed/pairwise-block", "run", file, edit);
        let assumptions = desk.json("replay run")["assumptions"].to_string();
        assert!(assumptions.contains(expected), "{assumptions}");
    }
}

#[test]
fn inspect_counts_time_in_mpi_over_all_ranks() {
    let desk = Desk::new();
    desk.write("run/calls.csv", "call,op,comm,rank,host,enter_s,exit_s\n0,alltoallv,w,0,,1,4\n0,alltoallv,w,1,,3,4\n1,barrier,w,0,,9,10\n1,barrier,w,1,,10,10\n");
    desk.write("run/messages.csv", "call,src,dst,bytes\n0,0,0,5\n0,1,0,7\n");
    let result = desk.json("inspect run");
    assert_eq!(
        ["ranks", "hosts", "calls", "bytes", "wall_s"].map(|key| result[key].clone()),
        [json!(2), json!(null), json!(2), json!(12), json!(10.0)]
    );
    assert_near(number(&result, "mpi_percent"), 25.0, 1e-12);
}

#[test]
fn a_hosts_name_stays_text_in_a_spreadsheet_and_a_terminal() {
    let desk = Desk::new();
    desk.copy(RUN, "run", "calls", |text| text.replace("node01", "=1+1").replace("node02", "a\u{1b}b [x"));
    desk.text("convert run --out out");
    assert!(!desk.read("out/calls.csv").contains(",=1+1"));
    let text = desk.text("inspect out") + &desk.text("replay out");
    assert!(text.contains("=1+1") && !text.contains(['\u{1b}']));
}

#[test]
fn a_missing_time_is_a_warning_and_not_a_silent_zero() {
    let desk = Desk::new();
    desk.write(
        "run/calls.csv",
        "call,op,comm,rank,host,enter_s,exit_s\n0,alltoallv,w,0,a,1,4\n0,alltoallv,w,1,b,,4\n",
    );
    desk.write("run/messages.csv", "call,src,dst,bytes\n");
    assert!(desk.json("replay run")["warnings"].to_string().contains("in 1 of its 2 rows"));
}

#[test]
fn messages_in_our_own_order_read_as_they_do_in_any_other() {
    let desk = Desk::new();
    for pattern in ["moe", "sparse:3", "pencil"] {
        let recipe = format!("generate {pattern} --ranks 24 --calls 3 --shuffle");
        desk.text(&format!("{recipe} --out {pattern}-csv"));
        desk.text(&format!("{recipe} --out {pattern}-parquet --parquet"));
        desk.copy(&format!("{pattern}-csv"), &format!("{pattern}-reversed"), "messages.csv", |text| {
            let (header, rows) = text.split_once('\n').unwrap();
            [header].into_iter().chain(rows.lines().rev()).collect::<Vec<_>>().join("\n")
        });
        for form in ["csv", "parquet", "reversed"] {
            desk.text(&format!("convert {pattern}-{form} --out {pattern}-from-{form}"));
            let [read, written] = [format!("from-{form}"), "csv".into()]
                .map(|run| desk.read(&format!("{pattern}-{run}/messages.csv")));
            assert_eq!(read, written, "{pattern} as {form}");
        }
    }
}
