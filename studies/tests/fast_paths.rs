//! The default replay beside the exact one, on generated workloads of a few hundred ranks.
#![allow(clippy::unwrap_used)]

use std::sync::Arc;

use alltoallsim_base::scramble;
use alltoallsim_engine::{Workload, replay};
use alltoallsim_models::{
    Algorithm, ClusterSpec, Fault, Faults, HostId, Library, Placement, Precision, Scenario,
};
use alltoallsim_studies::generate::{Arrival, Pattern, Recipe, generate};
use alltoallsim_traces::{Bytes, Span};
use rayon::prelude::*;

const RANKS: usize = 256;
const SCHEDULES: [&str; 10] = [
    "linear",
    "linear-sparse",
    "pairwise",
    "xor-pairwise",
    "scattered",
    "scattered:4",
    "window:5",
    "bruck",
    "tuna:4",
    "node-aware",
];

/// The error of the mean execution time, and the Wasserstein distance of its distribution, both over the exact mean.
/// The seed chooses the size of a block, the skew, the ranks on a host, the protocol and a fault.
fn errors(pattern: &str, schedule: &str, seed: u32) -> (f64, f64) {
    let choose = |what: u32, among: usize| scramble([seed, what]) as usize % among;
    let recipe = Recipe {
        pattern: pattern.parse().unwrap(),
        ranks: RANKS.try_into().unwrap(),
        bytes: Bytes([4 << 10, 16 << 10, 64 << 10][choose(0, 3)]),
        calls: 2.try_into().unwrap(),
        compute: Recipe::COMPUTE,
        arrival: Arrival::default(),
        skew: Span::from_seconds([2e-4, 2e-3][choose(1, 2)]),
        ranks_per_host: None,
        shuffle: choose(2, 2) == 1,
        seed: seed.into(),
    };
    let per_host = [32, 64][choose(3, 2)];
    let (hosts, protocol) = (RANKS / per_host, ["get", "put", "simgrid"][choose(4, 3)]);
    let tree = format!(
        "preset = 'hdr'\nhosts = [{{ names = 'n[1-{hosts}]' }}]\nnetwork = {{ protocol = '{protocol}' }}\n\
         topology = {{ kind = 'fat-tree', down = [{}, 2], up = [1] }}",
        hosts / 2
    );
    let cluster = Arc::new(ClusterSpec::parse(&tree).unwrap().build().unwrap());
    let faults = ["n2:link=3", "n3:in=2@1", "n1:compute=1.5", "n4:memory=4", "leaf1-spine1:link=4"];
    let fault: Fault = faults[choose(5, faults.len())].parse().unwrap();
    let faults = Faults::new(&[fault], &cluster, RANKS).unwrap();
    let placement = Placement((0..RANKS).map(|rank| HostId::at(rank / per_host)).collect());
    let healthy = Scenario::new(cluster, placement, Algorithm::named(schedule, Library::default()).unwrap());
    let workload = Workload::new(generate(&recipe).unwrap(), None);
    let [fast, exact] = [Precision::default(), Precision::Exact].map(|precision| {
        let run =
            replay(&workload, &Scenario { precision, faults: faults.clone(), ..healthy.clone() }).unwrap();
        let mut times: Vec<f64> =
            (0..run.rows()).map(|row| run.times.execution.get(row).unwrap().seconds()).collect();
        times.sort_by(f64::total_cmp);
        times
    });
    let total: f64 = exact.iter().sum();
    let apart: f64 = fast.iter().zip(&exact).map(|(a, b)| (a - b).abs()).sum();
    (fast.iter().sum::<f64>() / total - 1.0, apart / total)
}

/// Checks those pairs of a pattern and a schedule whose numbers are chosen.
fn check(is_chosen: impl Fn(usize, usize) -> bool) {
    let pairs = (0..Pattern::names().len())
        .flat_map(|pattern| (0..SCHEDULES.len()).map(move |schedule| (pattern, schedule)));
    let chosen: Vec<_> =
        pairs.zip(0..).filter(|&((pattern, schedule), _)| is_chosen(pattern, schedule)).collect();
    let results = chosen.into_par_iter().map(|((pattern, schedule), seed)| {
        let (pattern, schedule) = (Pattern::names()[pattern], SCHEDULES[schedule]);
        let (mean, distance) = errors(pattern, schedule, seed);
        println!(
            "{pattern:<8} {schedule:<14} mean {:+5.2}%  distribution {:5.2}%",
            100.0 * mean,
            100.0 * distance
        );
        (mean.abs() < 0.03 && distance < 0.05, distance > 0.0)
    });
    let (are_close, differ): (Vec<bool>, Vec<bool>) = results.unzip();
    assert!(!are_close.contains(&false));
    assert!(
        2 * differ.iter().filter(|&&differs| differs).count() > differ.len(),
        "most cases take no fast path"
    );
}

#[test]
fn each_schedule_is_close_to_exact_on_one_pattern() {
    // The first, `linear`, gets the last pattern, which is the most uneven.
    check(|pattern, schedule| pattern == (schedule + 7) % Pattern::names().len());
}

#[test]
#[ignore = "takes half a minute"]
fn every_schedule_is_close_to_exact_on_every_pattern() {
    check(|_, _| true);
}
