//! The times by which scenarios are compared.

use crate::samples::Quantity;
use crate::summary::Summary;

/// One number that sums up a run, in seconds.
#[derive(Clone, Copy)]
pub struct Metric {
    /// Its key under `--json`.
    pub key: &'static str,
    /// Its name in a sentence.
    pub name: &'static str,
    /// Whether it needs a timeline to be a prediction.
    pub needs_timeline: bool,
    /// Its value.
    pub of: fn(&Summary) -> Option<f64>,
}

/// The metrics by which two scenarios are compared.
pub const METRICS: [Metric; 5] = [
    Metric {
        key: "execution_mean",
        name: "mean execution time",
        needs_timeline: false,
        of: |s| Some(s.get(Quantity::Execution)?.mean()),
    },
    Metric {
        key: "execution_p99",
        name: "p99 execution time",
        needs_timeline: false,
        of: |s| Some(s.get(Quantity::Execution)?.quantile(0.99)),
    },
    Metric {
        key: "wait_mean",
        name: "mean wait",
        needs_timeline: true,
        of: |s| Some(s.get(Quantity::Wait)?.mean()),
    },
    Metric {
        key: "wait_p99",
        name: "p99 wait",
        needs_timeline: true,
        of: |s| Some(s.get(Quantity::Wait)?.quantile(0.99)),
    },
    Metric { key: "makespan", name: "makespan", needs_timeline: true, of: |s| s.makespan },
];
