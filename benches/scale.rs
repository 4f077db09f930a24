//! How the time and the memory of whole processes grow: `cargo bench --bench scale`.

mod support;

use support::{CASE_FILES, Cost, PROGRAM, Result, measure, median, number_after, write_case};

/// What `generate` is given, the algorithm, and the number of messages.
const LARGE: [(&str, &str, f64); 3] = [
    ("skewed --ranks 4096 --calls 1 --bytes 128KiB", "pairwise", 4096.0 * 4095.0),
    ("skewed --ranks 4096 --calls 1 --bytes 128KiB", "linear", 4096.0 * 4095.0),
    ("halo:3 --ranks 65536 --calls 100", "linear-sparse", 65_536.0 * 600.0),
];

const TURNS: usize = 15;

fn main() -> Result<()> {
    growth()?;
    large_runs()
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

fn large_runs() -> Result<()> {
    let folder = tempfile::tempdir()?;
    for (recipe, algorithm, messages) in LARGE {
        measure(
            folder.path(),
            PROGRAM,
            &format!("generate {recipe} --skew 200us --ranks-per-host 64 --parquet --out run"),
            1,
        )?;
        let Cost { seconds, megabytes, text } =
            measure(folder.path(), PROGRAM, &format!("replay run --algorithm {algorithm} --json"), 1)?;
        println!(
            "{recipe}, {algorithm}: {seconds:.1} s, {megabytes:.0} MB, {:.2} million messages a second; makespan {:.3} s",
            messages / seconds / 1e6,
            number_after(&text, "\"makespan_s\":")?
        );
    }
    Ok(())
}
