//! Whole processes side by side with SimGrid, on the same files: `cargo bench --bench simgrid`.

mod support;

use support::{CASE_FILES, PROGRAM, Result, measure, number_after, write_case};

const CASES: [(&str, &str); 2] = [("pairwise", "24 16 1"), ("linear", "12 8 1")];
const REPEATS: usize = 21;

fn main() -> Result<()> {
    println!("case              SimGrid         alltoallsim      speed  memory  makespan  --exact");
    for (algorithm, size) in CASES {
        let (folder, case) = (tempfile::tempdir()?, format!("{algorithm} {size}"));
        let theirs = measure(folder.path(), "smpirun", &write_case(folder.path(), &case)?, 1)?;
        let ours = |flags: &str, repeats| {
            measure(folder.path(), PROGRAM, &format!("{CASE_FILES} --algorithm {algorithm} {flags}"), repeats)
        };
        let (fast, exact, makespan) =
            (ours("", REPEATS)?, ours("--exact", 1)?, number_after(&theirs.text, "Simulation time")?);
        let error =
            |text: &str| number_after(text, "\"makespan_s\":").map(|ours| 100.0 * (ours / makespan - 1.0));
        println!(
            "{case:<17} {:4.1} s {:4.0} MB  {:5.1} ms {:4.1} MB  {:4.0}x  1/{:<4.0}  {:+7.2}%  {:+6.2}%",
            theirs.seconds,
            theirs.megabytes,
            fast.seconds * 1e3,
            fast.megabytes,
            theirs.seconds / fast.seconds,
            theirs.megabytes / fast.megabytes,
            error(&fast.text)?,
            error(&exact.text)?,
        );
    }
    Ok(())
}
