//! How sure a mean is.

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

/// A mean over replicas, with its 95% confidence interval by Student's t.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Interval {
    /// The mean.
    pub mean: f64,
    /// The lower end.
    pub low: f64,
    /// The upper end.
    pub high: f64,
}

impl Interval {
    /// The interval of the mean of two values or more.
    pub fn of(values: &[f64]) -> Option<Self> {
        let count = values.len() as f64;
        let half =
            StudentsT::new(0.0, 1.0, count - 1.0).ok()?.inverse_cdf(0.975) * values.std_dev() / count.sqrt();
        Some(Self { mean: values.mean(), low: values.mean() - half, high: values.mean() + half })
    }
}
