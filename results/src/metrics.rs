//! The times by which scenarios are compared.

use alltoallsim_traces::terms::{self, Term};

use crate::samples::Quantity;
use crate::summary::Summary;

/// One number that sums up a run, in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    /// The mean execution time.
    ExecutionMean,
    /// Its 99th percentile.
    ExecutionP99,
    /// The mean wait.
    WaitMean,
    /// Its 99th percentile.
    WaitP99,
    /// The makespan.
    Makespan,
}

impl Metric {
    /// All of them.
    pub const ALL: [Self; 5] =
        [Self::ExecutionMean, Self::ExecutionP99, Self::WaitMean, Self::WaitP99, Self::Makespan];

    /// Its key in JSON.
    pub fn key(self) -> &'static str {
        ["execution_mean", "execution_p99", "wait_mean", "wait_p99", "makespan"][self as usize]
    }

    /// Its name in a sentence.
    pub fn name(self) -> &'static str {
        ["mean execution time", "p99 execution time", "mean wait", "p99 wait", "makespan"][self as usize]
    }

    /// The quantity that it sums up.
    pub fn term(self) -> Term {
        [terms::EXECUTION, terms::EXECUTION, terms::WAIT, terms::WAIT, terms::MAKESPAN][self as usize]
    }

    /// Whether a replay with these `inputs` predicts it. Where the waits are an input, there is no makespan either.
    pub fn is_predicted(self, inputs: &[String]) -> bool {
        matches!(self, Self::ExecutionMean | Self::ExecutionP99) || !Quantity::Wait.is_among(inputs)
    }

    /// Its value in a run.
    pub fn of(self, summary: &Summary) -> Option<f64> {
        Some(match self {
            Self::ExecutionMean => summary.get(Quantity::Execution)?.mean(),
            Self::ExecutionP99 => summary.get(Quantity::Execution)?.quantile(0.99),
            Self::WaitMean => summary.get(Quantity::Wait)?.mean(),
            Self::WaitP99 => summary.get(Quantity::Wait)?.quantile(0.99),
            Self::Makespan => summary.makespan?,
        })
    }
}
