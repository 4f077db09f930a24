//! Whole processes, timed and weighed. It needs `python3` and GNU `time`.

use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

pub type Result<T> = std::result::Result<T, Box<dyn Error>>;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_alltoallsim");
/// The arguments that replay what [`write_case`] writes.
pub const CASE_FILES: &str = "replay trace.txt --cluster platform.xml --placement hosts.txt --json";

/// What a command took, and all that it printed.
pub struct Cost {
    pub seconds: f64,
    pub megabytes: f64,
    pub text: String,
}

pub fn number_after(text: &str, label: &str) -> Result<f64> {
    let rest = text.split(label).nth(1).ok_or_else(|| format!("no `{label}` in {text}"))?;
    Ok(rest.split([',', '\n']).next().unwrap_or_default().trim().parse()?)
}

/// The median time and the peak memory of a program, whose arguments are split at blanks.
pub fn measure(folder: &Path, program: &str, arguments: &str, repeats: usize) -> Result<Cost> {
    let once = || {
        let start = Instant::now();
        let output = Command::new("time")
            .args(["-f", "peak kB %M", program])
            .args(arguments.split_whitespace())
            .current_dir(folder)
            .output()?;
        let (seconds, text) =
            (start.elapsed().as_secs_f64(), String::from_utf8([output.stdout, output.stderr].concat())?);
        if output.status.success() {
            Ok(Cost { seconds, megabytes: number_after(&text, "peak kB")? / 1e3, text })
        } else {
            Err(text.into())
        }
    };
    Ok(median((0..repeats).map(|_| once()).collect::<Result<_>>()?))
}

/// The one of middle time.
pub fn median(mut costs: Vec<Cost>) -> Cost {
    costs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    costs.swap_remove(costs.len() / 2)
}

/// Writes a case of `simgrid_case.py`, and gives the arguments of `smpirun` for it.
pub fn write_case(folder: &Path, case: &str) -> Result<String> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/simgrid_case.py");
    let said = Command::new("python3")
        .args([script, "."])
        .args(case.split(' '))
        .current_dir(folder)
        .output()?
        .stdout;
    Ok(String::from_utf8(said)?.split_once("smpirun").ok_or("the case was not written")?.1.to_owned())
}
