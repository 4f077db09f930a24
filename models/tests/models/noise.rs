//! Noise against the moments of its distributions.

use alltoallsim_models::{Draws, Noise};
use alltoallsim_traces::{CallId, Rank, Span};
use statrs::statistics::Statistics;

fn draws(name: &str, draws: Draws) -> Vec<f64> {
    let noise = Noise::named(name).unwrap();
    (0..40_000)
        .map(|at| noise.draw(draws, Rank(at % 200), CallId((at / 200).into()), Span::from_seconds(10.0)))
        .collect()
}

#[test]
fn each_distribution_has_its_mean_and_deviation() {
    let lognormal = (std::f64::consts::E - 1.0).sqrt();
    for (name, mean, deviation) in [
        ("normal:10%", 0.0, 1.0),
        ("uniform:1s", 0.0, 3f64.powf(-0.5)),
        ("exponential:1s", 1.0, 1.0),
        ("lognormal:1s", 1.0, lognormal),
    ] {
        let values = draws(name, Draws::default());
        assert!(
            ((&values).mean() - mean).abs() < 0.02 && ((&values).std_dev() / deviation - 1.0).abs() < 0.05,
            "{name}"
        );
    }
    assert!((draws("pareto:1s", Draws::default()).mean() - 1.0).abs() < 0.05);
}

#[test]
fn seeds_and_replicas_draw_independently() {
    let [first, seed, replica] =
        [(0, 0), (1, 0), (0, 1)].map(|(seed, replica)| draws("normal:1s", Draws { seed, replica }));
    assert!([seed, replica].iter().all(|other| (&first).covariance(other).abs() < 0.02));
}
