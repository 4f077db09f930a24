//! Our tables against those that collective_profiler's own tools wrote, in `../shared`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::samples::desk;
use crate::support::{Desk, number};

const WRF: [&str; 2] = ["ustc160_wrf_run1", "ustc160_wrf_run2"];
/// Each has one lead rank. With several, the profiler gives the second the first one's ranks.
const SMALL: [&str; 3] = ["alltoallv_c", "alltoallv_dt_c", "alltoallv_f"];
const SIDES: [(&str, &str); 2] = [("send", "sent_bytes"), ("recv", "received_bytes")];

fn table(desk: &Desk, case: &str, name: &str) -> Vec<Value> {
    desk.json(&format!("inspect captures/{case} --table {name}"))["tables"][name].as_array().unwrap().clone()
}

fn numbers(line: &str) -> Vec<u64> {
    line.split([' ', ':', '/']).filter_map(|word| word.parse().ok()).collect()
}

#[test]
#[ignore = "needs ../shared"]
fn patterns_are_the_profilers() {
    let desk = desk();
    for case in WRF.iter().chain(&SMALL).chain(&["alltoallv_bigcounts_c", "alltoallv_multicomms_c"]) {
        let (text, ours) =
            (desk.read(&format!("captures/{case}/patterns-job0-rank0.md")), table(&desk, case, "patterns"));
        let theirs: Vec<&str> = text.split("## Pattern").skip(1).collect();
        assert_eq!(ours.len(), theirs.len(), "{case}");
        for (ours, theirs) in ours.iter().zip(theirs) {
            for (key, phrase) in [("senders", "sent to"), ("receivers", "recv'd from")] {
                let degrees: BTreeSet<_> =
                    theirs.lines().filter(|line| line.contains(phrase)).map(numbers).collect();
                assert_eq!(
                    ours[key].as_str().unwrap().split(", ").map(numbers).collect::<BTreeSet<_>>(),
                    degrees,
                    "{case}"
                );
            }
            // Its file for one lead lacks the calls of the others.
            if !case.contains("multicomms") {
                assert!(
                    theirs.contains(&format!("calls: {}\n", ours["call_list"].as_str().unwrap())),
                    "{case}"
                );
            }
            let summary = desk.read(&format!("captures/{case}/patterns-summary-job0-rank0.md"));
            assert_eq!(ours["class"] == "N to M", summary.contains("Nothing special"), "{case}");
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn heat_maps_by_call_are_the_profilers() {
    let desk = desk();
    for case in SMALL.iter().chain(&WRF[..1]) {
        let ours = table(&desk, case, "members");
        for (side, key) in SIDES {
            let text = desk.read(&format!("captures/{case}/alltoallv_heat-map.rank0-{side}.md"));
            let calls = text.split("# Call").skip(1).flat_map(|call| {
                let mut lines = call.lines().map(numbers).filter(|line| !line.is_empty());
                let number = lines.next().unwrap()[0];
                lines.map(move |line| [number, line[0], line[1]])
            });
            let ours = ours.iter().map(|row| ["call", "rank", key].map(|key| number(row, key) as u64));
            assert!(ours.collect::<BTreeSet<_>>() == calls.collect(), "{case} {side}");
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn totals_by_rank_and_host_are_the_profilers() {
    let desk = desk();
    for (case, (side, key)) in WRF.into_iter().flat_map(|case| SIDES.map(|side| (case, side))) {
        for (name, label, file) in
            [("ranks", "rank", "heat-map"), ("hosts", "host", "alltoallv_hosts-heat-map.rank0")]
        {
            let text = desk.read(&format!("captures/{case}/{file}-{side}.md"));
            // The file is appended to, so the last entry wins.
            let entries = text
                .lines()
                .filter_map(|line| line.strip_suffix(" bytes")?.split_once(' ')?.1.split_once(": "));
            let theirs: BTreeMap<_, _> =
                entries.map(|(name, bytes)| (name.to_owned(), bytes.to_owned())).collect();
            let ours = table(&desk, case, name)
                .into_iter()
                .map(|row| (row[label].to_string().replace('"', ""), row[key].to_string()));
            assert_eq!(ours.collect::<BTreeMap<_, _>>(), theirs, "{case} {side}");
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn statistics_are_the_profilers() {
    let desk = desk();
    for case in WRF.iter().chain(&SMALL) {
        let theirs = desk.read(&format!("captures/{case}/stats-job0-rank0.md"));
        for (name, key, phrase) in [
            ("sparsity", "empty_blocks", "send counts equals to zero"),
            ("sparsity", "largest_count", "send count max of"),
            ("datatypes", "send_type_bytes", "while sending"),
            ("datatypes", "receive_type_bytes", "while receiving"),
            ("communicators", "members", "communicator size of"),
        ] {
            let lines = theirs.lines().filter(|line| line.contains(phrase)).map(numbers);
            let mut ours = BTreeMap::new();
            table(&desk, case, name).iter().for_each(|row| {
                *ours.entry(number(row, key) as u64).or_default() += number(row, "calls") as u64
            });
            assert_eq!(ours, lines.map(|line| (line[2], line[0])).collect(), "{case}: {phrase}");
        }
    }
}
