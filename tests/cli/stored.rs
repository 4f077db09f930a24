//! Files of every stored format, as a release wrote them. Add to `tests/stored`, and never change what is there.

use crate::support::{Desk, assert_near, number};

#[test]
fn format_1_of_runs_clusters_scenarios_and_studies_opens_whole() {
    let desk = Desk::new();
    desk.link("stored", "tests/stored/1");
    for run in ["stored/csv", "stored/parquet"] {
        let overview = desk.json(&format!("inspect {run}"));
        assert_eq!(
            ["ranks", "hosts", "calls", "bytes"].map(|key| number(&overview, key)),
            [2.0, 2.0, 2.0, 3e6]
        );
        assert_eq!(
            (&overview["algorithm"], number(&overview, "times/makespan_s")),
            (&"pairwise".into(), 0.006)
        );
        // Rank 1 computes 3 x 2 ms. Its 2 MB then take 2 ms, and rank 0's other MPI 1 ms.
        let replayed = desk.json(&format!("replay {run} --scenario stored/scenario.toml"));
        assert_near(number(&replayed, "predicted/makespan_s"), 0.009, 1e-9);
    }
    let rows = desk.json("sweep stored/study.toml --out table.csv")["rows"].clone();
    assert_eq!(rows.as_array().unwrap().len(), 4);
    assert_near(number(&rows[1], "makespan_s"), 0.009, 1e-9);
}
