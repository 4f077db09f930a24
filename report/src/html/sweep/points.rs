//! What varies in a study, what it gives, and its rows as points with intervals.

use alltoallsim_results::interval::Interval;
use alltoallsim_results::sweep::{Outcome, Row};
use alltoallsim_traces::Bytes;
use alltoallsim_traces::terms::{self, Term};
use itertools::Itertools;

use crate::plot::Unit;

type Number = fn(&Row) -> Option<f64>;

/// One of the things that a study may vary.
pub struct Dimension {
    pub name: &'static str,
    pub text: fn(&Row) -> String,
    /// If it can be an axis.
    pub number: Option<(Unit, Number)>,
}

const fn word(name: &'static str, text: fn(&Row) -> String) -> Dimension {
    Dimension { name, text, number: None }
}

impl Dimension {
    pub const RANKS: &str = "ranks";
    pub const SEED: &str = "seed";
    /// The later that one stands, the sooner it tells the lines of a plot apart.
    pub const ALL: &[Self] = &[
        word("workload", |row| row.workload.clone()),
        Self {
            number: Some((Unit::Count, |row| Some(row.outcome.ranks? as f64))),
            ..word(Self::RANKS, |row| row.outcome.ranks.iter().join(""))
        },
        Self {
            number: Some((Unit::Bytes, |row| Some(row.block_bytes? as f64))),
            ..word("block size", |row| row.block_bytes.map(Bytes).iter().join(""))
        },
        Self {
            number: Some((Unit::Seconds, |row| row.skew_s)),
            ..word("skew", |row| row.skew_s.map(|skew| Unit::Seconds.show(skew)).unwrap_or_default())
        },
        word("arrival", |row| row.arrival.clone().unwrap_or_default()),
        word("cluster", |row| row.cluster.clone()),
        word("faults", |row| if row.faults.is_empty() { "no faults".to_owned() } else { row.faults.clone() }),
        word("placement", |row| row.placement.clone()),
        word("algorithm", |row| row.algorithm.clone()),
        word(Self::SEED, |row| row.seed.to_string()),
    ];

    pub fn varying(rows: &[Row]) -> Vec<&'static Self> {
        Self::ALL
            .iter()
            .filter(|one| !rows.iter().map(one.text).filter(|text| !text.is_empty()).all_equal())
            .collect()
    }
}

/// What a row has for some dimensions, as in `ranks 16, pairwise`.
pub fn label(dimensions: &[&Dimension], row: &Row) -> String {
    let said = dimensions.iter().map(|one| (one.name, (one.text)(row))).filter(|said| !said.1.is_empty());
    said.map(|(name, text)| {
        if matches!(name, "workload" | "algorithm" | "faults") { text } else { format!("{name} {text}") }
    })
    .join(", ")
}

/// A metric of each row.
pub struct RowMetric {
    pub name: &'static str,
    /// Its name on a selector.
    pub short: &'static str,
    pub key: &'static str,
    pub term: Term,
    pub of: fn(&Outcome) -> Option<f64>,
}

pub const OUTCOMES: [RowMetric; 4] = [
    RowMetric {
        name: "mean execution time",
        short: "mean",
        key: "execution_mean_s",
        term: terms::EXECUTION,
        of: |it| it.execution_mean_s,
    },
    RowMetric {
        name: "p99 execution time",
        short: "p99",
        key: "execution_p99_s",
        term: terms::EXECUTION,
        of: |it| it.execution_p99_s,
    },
    RowMetric {
        name: "mean wait",
        short: "wait",
        key: "wait_mean_s",
        term: terms::WAIT,
        of: |it| it.wait_mean_s,
    },
    RowMetric {
        name: "makespan",
        short: "makespan",
        key: "makespan_s",
        term: terms::MAKESPAN,
        of: |it| it.makespan_s,
    },
];

/// The rows that differ only in their seed.
pub struct Point<'a> {
    pub row: &'a Row,
    pub value: f64,
    /// Over the seeds, or with one seed over its replicas.
    pub interval: Option<[f64; 2]>,
    pub is_calibrated: bool,
}

/// The points of a metric, in the study's order.
pub fn points<'a>(rows: &'a [Row], metric: &RowMetric) -> Vec<Point<'a>> {
    let key = |row: &Row| {
        Dimension::ALL
            .iter()
            .filter(|one| one.name != Dimension::SEED)
            .map(|one| (one.text)(row))
            .collect_vec()
    };
    let point = |seeds: Vec<&'a Row>| {
        let (row, values) =
            (seeds[0], seeds.iter().filter_map(|row| (metric.of)(&row.outcome)).collect_vec());
        let own = row
            .outcome
            .execution_mean_low_s
            .zip(row.outcome.execution_mean_high_s)
            .filter(|_| metric.key == OUTCOMES[0].key);
        Point {
            row,
            value: values.iter().sum::<f64>() / values.len() as f64,
            interval: Interval::of(&values).map(|it| [it.low, it.high]).or(own.map(Into::into)),
            is_calibrated: row.outcome.calibrated_ranks.is_some() && !row.outcome.is_beyond_calibration(),
        }
    };
    groups(rows.iter().filter(|row| (metric.of)(&row.outcome).is_some()), |row| key(row))
        .into_iter()
        .map(point)
        .collect()
}

/// The items that share a key, in the order in which the keys first come.
pub fn groups<T, K: Eq + std::hash::Hash>(
    items: impl Iterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<Vec<T>> {
    let groups = items
        .enumerate()
        .into_group_map_by(|item| key(&item.1))
        .into_values()
        .sorted_by_key(|group| group[0].0);
    groups.map(|group| group.into_iter().map(|item| item.1).collect()).collect()
}
