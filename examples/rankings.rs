//! Prints how well `algorithms` predicts the ratios of measured times, and fails if that is worse than the manual says.
//!
//!     cargo run --release --example rankings
//!
//! Each workload's first run is the only input. Each other run is set beside the one that differs from it only in
//! having the first run's algorithm.

use std::error::Error;
use std::path::Path;

use alltoallsim_models::ClusterSpec;
use alltoallsim_models::placement::PlacementFile;
use alltoallsim_results::samples::{Quantity, Samples};
use alltoallsim_studies::algorithms::{Request, algorithms};
use alltoallsim_studies::open;
use alltoallsim_studies::setup::{PlacementRequest, ScenarioRequest};
use rayon::prelude::*;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const DATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/testbed");
/// A folder, the start of an algorithm's name, and the limits in percent on the median and the 90th percentile of
/// the ratio's error.
const SETS: [(&str, &str, [f64; 2]); 4] = [
    ("whatif", "pairwise", [5.0, 12.0]),
    ("schedules", "scattered", [9.5, 25.0]),
    ("schedules", "alltoall-bruck", [14.5, 18.5]),
    ("schedules", "alltoall-pairwise", [5.0, 12.0]),
];

#[derive(serde::Deserialize)]
struct Case {
    run: String,
    command: String,
    algorithm: String,
    placement: String,
    slow: String,
}

/// The signed errors of the ratio and of the mean execution time itself, unless the case is its own reference.
fn errors(folder: &Path, cases: &[Case], case: &Case) -> Result<Option<[f64; 2]>> {
    let alike = || cases.iter().filter(|other| other.command == case.command);
    let input = alike().next().unwrap_or(case);
    let reference = alike().find(|other| {
        (&other.algorithm, &other.placement, &other.slow) == (&input.algorithm, &case.placement, &case.slow)
    });
    let Some(reference) = reference.filter(|reference| reference.run != case.run) else { return Ok(None) };
    let scenario = ScenarioRequest {
        cluster: Some(ClusterSpec::open(&Path::new(DATA).join("cluster.toml"))?),
        placement: PlacementRequest::Listed(PlacementFile::read(&folder.join(&case.placement))?),
        algorithm: Some(input.algorithm.clone()),
        traced_algorithm: Some(input.algorithm.clone()),
        faults: case.slow.split_whitespace().map(str::parse).collect::<std::result::Result<_, _>>()?,
        ..ScenarioRequest::default()
    };
    let read = |case: &Case| open::run(&folder.join(&case.run));
    let request = Request { scenario, only: vec![case.algorithm.clone()] };
    let ranking = algorithms(&read(input)?, &request, &())?.ranking;
    let both = |case: &Case| -> Result<[f64; 2]> {
        let predicted =
            ranking.iter().find(|ranked| ranked.algorithm == case.algorithm).ok_or("it was not ranked")?;
        Ok([predicted.execution_s.mean, Quantity::Execution.mean(&read(case)?).ok_or("it has no times")?])
    };
    let ([predicted, measured], [predicted_base, measured_base]) = (both(case)?, both(reference)?);
    Ok(Some([predicted / predicted_base / (measured / measured_base) - 1.0, predicted / measured - 1.0]))
}

fn main() -> Result<()> {
    println!(
        "{:24}{:>27}{:>27}\n{:24}{}",
        "",
        "error of the ratio",
        "error of the time",
        "",
        "   median      p90    worst".repeat(2)
    );
    let mut worse = Vec::new();
    for (folder, algorithm, limits) in SETS {
        let folder = Path::new(DATA).join(folder);
        let cases: Vec<Case> =
            csv::Reader::from_path(folder.join("cases.csv"))?.deserialize().collect::<csv::Result<_>>()?;
        // LAMMPS's gaps hold point-to-point messages, which change with the placement.
        let chosen = cases
            .par_iter()
            .filter(|case| case.algorithm.starts_with(algorithm) && !case.run.starts_with("lammps"));
        let all = chosen
            .filter_map(|case| errors(&folder, &cases, case).transpose())
            .collect::<Result<Vec<_>>>()?;
        let [ratio, time] = [0, 1].map(|at| {
            let sizes = Samples::new(all.iter().map(|errors| 100.0 * errors[at].abs()));
            [0.5, 0.9, 1.0].map(|share| sizes.as_ref().map_or(f64::INFINITY, |sizes| sizes.quantile(share)))
        });
        let figures: String = ratio.iter().chain(&time).map(|figure| format!("{figure:8.1}%")).collect();
        println!("{:<24}{figures}", format!("{algorithm} ({})", all.len()));
        worse.extend(ratio.iter().zip(limits).any(|(figure, limit)| *figure > limit).then_some(algorithm));
    }
    if worse.is_empty() {
        Ok(())
    } else {
        Err(format!("accuracy is worse than it was: {}", worse.join(", ")).into())
    }
}
