//! Whole processes side by side with SimGrid, on the same files: `cargo bench --bench simgrid`.
//!
//! It needs `smpirun`, `python3` and GNU `time`.

use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

const CASES: [&str; 2] = ["pairwise 24 16 1", "linear 12 8 1"];
const REPEATS: usize = 21;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Runs a command, and gives its seconds and all that it printed.
fn timed(folder: &Path, words: &[&str]) -> Result<(f64, String)> {
    let start = Instant::now();
    let output = Command::new(words[0]).args(&words[1..]).current_dir(folder).output()?;
    let seconds = start.elapsed().as_secs_f64();
    let text = String::from_utf8([output.stdout, output.stderr].concat())?;
    if output.status.success() { Ok((seconds, text)) } else { Err(text.into()) }
}

fn number_after(text: &str, label: &str) -> Result<f64> {
    let rest = text.split(label).nth(1).ok_or_else(|| format!("no `{label}` in {text}"))?;
    Ok(rest.split([',', '\n']).next().unwrap_or_default().trim().parse()?)
}

fn main() -> Result<()> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/simgrid_case.py");
    let with_memory = ["time", "-f", "peak kB %M"];
    println!("case              SimGrid         alltoallsim      speed  memory  makespan  --exact");
    for case in CASES {
        let (folder, words): (_, Vec<&str>) = (tempfile::tempdir()?, case.split(' ').collect());
        let run = |parts: &[&[&str]]| timed(folder.path(), &parts.concat());
        let (_, line) = run(&[&["python3", script, "."], &words])?;
        let (their_time, log) = run(&[&with_memory, &line.split_whitespace().skip(3).collect::<Vec<_>>()])?;
        let (their_memory, makespan) =
            (number_after(&log, "peak kB")?, number_after(&log, "Simulation time")?);

        let files = ["replay", "trace.txt", "--cluster", "platform.xml", "--placement", "hosts.txt"];
        let ours =
            [&[env!("CARGO_BIN_EXE_alltoallsim")], &files[..], &["--json", "--algorithm", words[0]]].concat();
        let mut times = (0..REPEATS).map(|_| Ok(run(&[&ours])?.0)).collect::<Result<Vec<f64>>>()?;
        times.sort_by(f64::total_cmp);
        let (time, (_, output)) = (times[REPEATS / 2], run(&[&with_memory, &ours])?);
        let memory = number_after(&output, "peak kB")?;
        let error = |output: &str| {
            number_after(output, "\"makespan_s\":").map(|ours| 100.0 * (ours / makespan - 1.0))
        };
        println!(
            "{case:<17} {their_time:4.1} s {:4.0} MB  {:5.1} ms {:4.1} MB  {:4.0}x  1/{:<4.0}  {:+7.2}%  {:+6.2}%",
            their_memory / 1e3,
            time * 1e3,
            memory / 1e3,
            their_time / time,
            their_memory / memory,
            error(&output)?,
            error(&run(&[&ours, &["--exact"]])?.1)?,
        );
    }
    Ok(())
}
