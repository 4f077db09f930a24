//! `report`, and the pages, plots and timelines of every command.

mod browser;

use std::fmt::Write;

use serde_json::Value;

use crate::support::{Desk, number};

const CASE09: &str = "testbed/diagnosis/case09/csv/a testbed/diagnosis/case09/csv/b";
const CLUSTER: &str = "--cluster testbed/cluster.toml";
const HOSTILE: &str = "</script><b>x";

/// Two ranks on two hosts, in one call: rank 0 sends 3 MB and is in it from 1 s to 5 s, and rank 1 sends 1 MB and is
/// in it from 2 s to 4 s.
fn pair(desk: &Desk, folder: &str, host: &str) {
    let calls = format!(
        "call,op,comm,rank,host,enter_s,exit_s\n7,alltoallv,w,0,{host},1,5\n7,alltoallv,w,1,n2,2,4\n"
    );
    desk.write(&format!("{folder}/calls.csv"), calls);
    desk.write(&format!("{folder}/messages.csv"), "call,src,dst,bytes\n7,0,1,3000000\n7,1,0,1000000\n");
}

/// A ring with 32 ranks on a host. Each rank takes 10 to 11 ms in a call, but for `freak`, a rank in a call, at 90.
fn ring(desk: &Desk, folder: &str, ranks: u64, calls: u64, freak: (u64, u64)) {
    let (mut times, mut blocks) =
        ("call,op,comm,rank,host,enter_s,exit_s\n".to_owned(), "call,src,dst,bytes\n".to_owned());
    for (call, rank) in (0..calls).flat_map(|call| (0..ranks).map(move |rank| (call, rank))) {
        let draw = |salt: u64| {
            (call * ranks + rank + salt).wrapping_pow(3).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 54
        };
        let enter = call as f64 * 0.1 + draw(1) as f64 * 1e-6;
        let exit = enter + if (rank, call) == freak { 0.09 } else { 0.01 + draw(77) as f64 * 1e-6 };
        writeln!(times, "{call},alltoallv,w,{rank},n{:03},{enter:.6},{exit:.6}", rank / 32).unwrap();
        writeln!(blocks, "{call},{rank},{},{}", (rank + 1) % ranks, 1000 + 50 * draw(5)).unwrap();
    }
    desk.write(&format!("{folder}/calls.csv"), times);
    desk.write(&format!("{folder}/messages.csv"), blocks);
}

/// The words of a page's body or of an SVG, with no tags.
fn words(desk: &Desk, file: &str) -> String {
    let whole = desk.read(file);
    let body = whole
        .split_once("<main>")
        .and_then(|rest| rest.1.split_once("</main>"))
        .map_or(&*whole, |body| body.0);
    let text: String = body.split('<').filter_map(|piece| Some(piece.split_once('>')?.1)).collect();
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no `{part}` in: {text}"));
}

#[test]
fn a_report_opens_with_the_slow_host_and_is_the_same_each_time() {
    let (desk, command) = (Desk::new(), format!("report {CASE09} --out page.html"));
    assert_says(&desk.text(&command), &["Slow host node04: 1.50 times as slow"]);
    let (first, text) = (desk.read("page.html"), words(&desk, "page.html"));
    let order =
        ["Slow host node04", "Assumptions", &format!("alltoallsim {command}"), "All calls on one plot"];
    assert!(order.map(|part| text.find(part).unwrap()).is_sorted());
    alltoallsim_traces::terms::ALL.iter().filter(|term| term.name != "load").for_each(|term| {
        assert_says(&text.replace("&quot;", "\""), &[&format!("{} {}", term.name, term.definition)]);
    });
    assert!(desk.command(&command).env("RAYON_NUM_THREADS", "1").output().unwrap().status.success());
    assert!(first == desk.read("page.html"));
}

#[test]
fn the_manual_defines_what_pages_define() {
    use alltoallsim_traces::terms::{OF_FINDINGS, OF_PROFILES, POP, SOURCES};
    let manual = std::fs::read_to_string(format!("{}/docs/terms.md", crate::support::ROOT)).unwrap();
    for term in [&SOURCES[..], &OF_FINDINGS, &OF_PROFILES, &POP].concat() {
        assert_says(&manual, &[&format!("| {} | {} |", term.name, term.definition)]);
    }
}

#[test]
fn the_pop_table_has_the_factors_worked_by_hand() {
    let desk = Desk::new();
    pair(&desk, "run", "n1");
    desk.text("report run --out page.html");
    // The ranks compute for 1 s and 2 s of 5 s, and would end after 2 s on an ideal network.
    let factors = [
        "Parallel efficiency0.30",
        "Load balance0.75",
        "Communication0.40",
        "Serialisation1.00",
        "Transfer0.40",
    ];
    assert_says(&words(&desk, "page.html"), &factors);
    assert_says(
        &desk.read("page.html"),
        &[r#"grade fair"><span class="value measured" title="measured">0.75<"#],
    );
}

#[test]
fn profiles_name_their_slow_host_and_have_no_timeline() {
    let (desk, both) = (Desk::new(), "profiles/case04-a.ipm.xml profiles/case04-b.ipm.xml");
    desk.link("profiles", "examples/profiles");
    for (command, part) in
        [("report", "Slow host node07"), ("diagnose", "Slow host node07"), ("compare", "The wall time is")]
    {
        desk.text(&format!("{command} {both} --html page.html"));
        assert_says(
            &words(&desk, "page.html"),
            &[part, "POP efficiencies", "Balance over ranks", "Time by MPI call"],
        );
    }
    desk.refuses(
        &format!("report {both} --perfetto timeline.json"),
        1,
        &["case04-a.ipm.xml", "has no timeline"],
    );
}

#[test]
fn runs_of_different_workloads_accuse_no_host() {
    let result = Desk::new()
        .json("report testbed/diagnosis/case09/csv/a testbed/diagnosis/case04/csv/b --out page.html");
    assert_eq!((&result["findings"], number(&result, "runs/1/ranks")), (&Value::Null, 16.0));
}

#[test]
fn the_bottleneck_and_its_load_are_those_worked_by_hand() {
    let desk = Desk::new();
    pair(&desk, "run", "n1");
    let cluster = |rate| {
        format!(
            "[[hosts]]\nnames = \"n1\"\nswitch = \"s\"\nbandwidth = \"{rate} MB/s\"\n[[hosts]]\nnames = \
                \"n2\"\nswitch = \"s\"\n[network]\nbandwidth = \"100 MB/s\"\n"
        )
    };
    // 3 MB at 1 MB/s take 3 s of the 4 s that the call lasts.
    for (rate, verdict) in [
        ("1", "The bottleneck is the link n1 → s. It carries 3 MB, a load of 75.0%"),
        ("10", "No link is the bottleneck of the whole run. The busiest, n1 → s, has a load of only 7.5%"),
        ("0.5", "would have a load of 150.0%, so the cluster's rates do not describe this run"),
    ] {
        desk.write("cluster.toml", cluster(rate));
        desk.text("report run --cluster cluster.toml --out page.html");
        assert_says(&words(&desk, "page.html"), &[verdict]);
    }
    assert_says(
        &desk.text(&format!("report run {CLUSTER} --out page.html")),
        &["shown without the cluster", "`n1`"],
    );
}

#[test]
fn a_prediction_names_the_slowed_link_and_marks_waits_that_were_an_input() {
    let desk = Desk::new();
    desk.text(&format!(
        "replay testbed/profiler/skewed/pairwise-block {CLUSTER} --slow node06:link=8 --html page.html"
    ));
    let text = words(&desk, "page.html");
    assert_says(&text, &["With node06:link=8", "not predicted: give --compute or --wall"]);
    let link = text.split_once("ottleneck is the link ").unwrap().1;
    assert!(link[..20].contains("node06"), "{link}");
    let looks = |source, key| format!(r#"class="value {source}" title="{source}" data-json="/{key}/mean""#);
    let sources = [
        ("input", "predicted/wait_s"),
        ("predicted", "predicted/execution_s"),
        ("measured", "measured/wait_s"),
    ];
    assert_says(
        &desk.read("page.html"),
        &sources.map(|(source, key)| looks(source, key)).each_ref().map(String::as_str),
    );
}

#[test]
fn plots_export_with_their_units_and_keep_names_as_text() {
    let desk = Desk::new();
    pair(&desk, "run", HOSTILE);
    let result = desk.json("report run --plots plots --plot heat-map-wait-host,slowest");
    assert_eq!(result["plots"].as_array().unwrap().len(), 4);
    let svg = words(&desk, "plots/heat-map-wait-host.svg");
    assert_says(&svg, &["&lt;/script&gt;&lt;b&gt;x", "wait (ms)", "wait = the call"]);
    assert_says(
        &words(&desk, "plots/slowest-call.svg"),
        &["The last to enter is rank 1 on n2, 1.00 s after the first."],
    );
    let png = std::fs::read(desk.path("plots/slowest-call.png")).unwrap();
    assert_eq!((&png[1..4], &png[16..20]), (&b"PNG"[..], &2240u32.to_be_bytes()[..]));
}

#[test]
fn a_timeline_has_each_call_with_its_wait_inside() {
    let desk = Desk::new();
    pair(&desk, "run", HOSTILE);
    desk.text("report run --perfetto timeline.json");
    let timeline: Value = serde_json::from_str(&desk.read("timeline.json")).unwrap();
    let events = timeline["traceEvents"].as_array().unwrap();
    let slices = events.iter().filter(|event| event["ph"] == "X");
    let slices: Vec<_> = slices
        .map(|event| (event["name"].as_str().unwrap(), number(event, "ts"), number(event, "dur")))
        .collect();
    assert_eq!(slices, [("alltoallv", 1e6, 4e6), ("wait", 1e6, 1e6), ("alltoallv", 2e6, 2e6)]);
    assert_eq!(events[0]["args"]["name"], format!("{HOSTILE} (run, measured)"));
}

#[test]
fn outputs_that_cannot_be_written_are_refused_and_leave_nothing() {
    let desk = Desk::new();
    pair(&desk, "run", "n1");
    desk.refuses("report run", 2, &["--out"]);
    desk.refuses("report run --out run/calls.csv", 1, &["run/calls.csv", "it is an input"]);
    desk.refuses("replay run --perfetto run/messages.csv", 1, &["it is an input"]);
    desk.refuses("report absent --out run/calls.csv/page.html", 1, &["page.html", "cannot write it"]);
    desk.refuses("place run --out best --html best", 1, &["another output"]);
    desk.refuses("report run --out page.png", 1, &["--plots DIR"]);
    desk.refuses(
        "report run --out page.html --plots plots --plot balanse-rank",
        1,
        &["did you mean `balance-rank`"],
    );
    assert!(!desk.path("page.html").exists());
    (0..2).for_each(|_| _ = desk.text("report run --out run/page.html --perfetto run/timeline.json"));
    desk.write("run/index.html", "<html>Another tool's report</html>");
    desk.refuses("report run --out run/index.html", 1, &["it is an input"]);
}
