//! The time, the memory and the error of whole processes at scale: `cargo bench --bench scale`.

mod support;

use std::path::Path;

use support::{CASE_FILES, Cost, PROGRAM, Result, measure, median, number_after, write_case};

/// What `generate` is given, and the command that is timed on its run.
const WORKLOADS: [(&str, &str); 10] = [
    ("moe --ranks 512 --calls 1", "replay --algorithm linear"),
    ("moe --ranks 4096 --calls 1", "replay --algorithm linear"),
    ("skewed --ranks 512 --calls 1", "replay --algorithm pairwise"),
    ("skewed --ranks 4096 --calls 1", "replay --algorithm pairwise"),
    ("halo:3 --ranks 65536 --calls 10", "replay --algorithm linear-sparse"),
    ("uniform --ranks 16384 --calls 1", "replay --algorithm linear"),
    ("halo:3 --ranks 1048576 --calls 1", "replay --algorithm linear-sparse"),
    ("moe --ranks 512 --bytes 4KiB --calls 2", "algorithms"),
    ("moe --ranks 1024 --calls 4", "algorithms"),
    ("moe --ranks 1024 --calls 4", "place --out best.hosts"),
];
/// Workloads and algorithms that are replayed with `--exact` too.
const CHECKED: [(&str, &str); 4] = [
    ("moe --ranks 1024 --calls 4", "linear"),
    ("skewed --ranks 1024 --calls 1", "pairwise"),
    ("uniform --ranks 1280 --calls 1", "scattered"),
    ("halo:3 --ranks 2048 --calls 4", "linear-sparse"),
];
const RANKS_PER_HOST: usize = 64;

const TURNS: usize = 15;

fn main() -> Result<()> {
    growth()?;
    large_runs()?;
    beside_exact()
}

/// The cases take turns, so that a slow spell of the machine falls on all of them.
fn growth() -> Result<()> {
    let mut cases = Vec::new();
    for size in ["24 16 1", "76 16 1", "24 16 10"] {
        let folder = tempfile::tempdir()?;
        write_case(folder.path(), &format!("pairwise {size}"))?;
        cases.push((folder, Vec::new()));
    }
    for _ in 0..TURNS {
        for (folder, costs) in &mut cases {
            costs.push(measure(folder.path(), PROGRAM, &format!("{CASE_FILES} --algorithm pairwise"), 1)?);
        }
    }
    let medians: Vec<Cost> = cases.into_iter().map(|(_, costs)| median(costs)).collect();
    for (name, more) in ["messages", "calls"].iter().zip(&medians[1..]) {
        println!(
            "ten times the {name}: {:.1} times the time, {:.1} times the memory",
            more.seconds / medians[0].seconds,
            more.megabytes / medians[0].megabytes
        );
    }
    Ok(())
}

/// Writes a workload as `run`, and its hosts on a fat tree that is tapered 2:1 as `cluster.toml`.
fn write_workload(folder: &Path, recipe: &str) -> Result<()> {
    let flags = format!("--skew 200us --ranks-per-host {RANKS_PER_HOST} --parquet --out run --json");
    let written = measure(folder, PROGRAM, &format!("generate {recipe} {flags}"), 1)?;
    let hosts = number_after(&written.text, "\"ranks\":")? as usize / RANKS_PER_HOST;
    let width = hosts.to_string().len().max(2);
    let cluster = format!(
        "preset = 'hdr'\nhosts = [{{ names = 'node[{:0width$}-{hosts:0width$}]', slots = {RANKS_PER_HOST} }}]\n\
         topology = {{ kind = 'fat-tree', down = [16, {}], up = [8] }}",
        1,
        hosts.div_ceil(16).max(64)
    );
    Ok(std::fs::write(folder.join("cluster.toml"), cluster)?)
}

/// Each command, beside `inspect`, which only reads the run and counts what is in it.
fn large_runs() -> Result<()> {
    for (recipe, command) in WORKLOADS {
        let folder = tempfile::tempdir()?;
        write_workload(folder.path(), recipe)?;
        let reading = measure(folder.path(), PROGRAM, "inspect run --table efficiency", 1)?.seconds;
        let Cost { seconds, megabytes, .. } =
            measure(folder.path(), PROGRAM, &format!("{command} run --cluster cluster.toml"), 1)?;
        println!("{recipe}, {command}: {seconds:.2} s, {megabytes:.0} MB; reading takes {reading:.2} s");
    }
    Ok(())
}

fn beside_exact() -> Result<()> {
    for (recipe, algorithm) in CHECKED {
        let folder = tempfile::tempdir()?;
        write_workload(folder.path(), recipe)?;
        let mean_execution = |flags: &str| -> Result<f64> {
            let command = format!(
                "replay run --cluster cluster.toml --algorithm {algorithm} --slow node02:link=2 --json {flags}"
            );
            number_after(&measure(folder.path(), PROGRAM, &command, 1)?.text, "\"mean\":")
        };
        let error = mean_execution("")? / mean_execution("--exact")? - 1.0;
        println!("{recipe}, {algorithm}: the mean execution time is {:+.2}% from --exact", 100.0 * error);
    }
    Ok(())
}
