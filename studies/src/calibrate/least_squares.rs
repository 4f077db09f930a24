//! Least squares with a loss that outliers do not move, for a few unknowns and costly, rough residuals.
//!
//! The optimisers in `levenberg-marquardt` and `argmin` assume smooth residuals and cannot say which unknowns the
//! data leave free. Orthogonalising the columns in order does both jobs here.

/// Residuals beyond this size are large. It is about what a real call varies by.
const SCALE: f64 = 0.04;

/// Residuals, each with the share of the whole that it stands for.
#[derive(Clone, Debug, Default)]
pub(super) struct Residuals {
    pub values: Vec<f64>,
    pub shares: Vec<f64>,
}

impl Residuals {
    fn mean(&self, of: impl Fn(f64) -> f64) -> f64 {
        let sum =
            self.values.iter().zip(&self.shares).map(|(value, share)| share * of((value / SCALE).powi(2)));
        sum.sum::<f64>() / self.shares.iter().sum::<f64>()
    }

    /// What is made least: the square of a small residual, and the size of a large one. Like a median, that
    /// lets no outlier pull harder than any other residual.
    pub fn cost(&self) -> f64 {
        SCALE * self.mean(|square| (1.0 + square).sqrt() - 1.0)
    }

    /// The typical residual, to which outliers add next to nothing.
    pub fn typical(&self) -> f64 {
        SCALE * self.mean(f64::ln_1p).exp_m1().sqrt()
    }

    /// Whether these are better than `other` by more than this share of what its typical residuals cost.
    pub fn beat(&self, other: &Self, share: f64) -> bool {
        self.cost() < other.cost() - share * (other.typical().hypot(SCALE) - SCALE)
    }

    /// The square roots of the weights under which least squares goes down the cost. Their squares sum to one.
    pub fn weights(&self) -> Vec<f64> {
        let weights: Vec<f64> =
            self.values.iter().zip(&self.shares).map(|(value, share)| share / value.hypot(SCALE)).collect();
        let total: f64 = weights.iter().sum();
        weights.iter().map(|weight| (weight / total).sqrt()).collect()
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Takes from `column` its part along each of `basis`, and gives those parts.
fn reduce(column: &mut [f64], basis: &[Vec<f64>]) -> Vec<f64> {
    let along = |unit: &Vec<f64>| {
        let part = dot(column, unit);
        column.iter_mut().zip(unit).for_each(|(value, unit)| *value -= part * unit);
        part
    };
    basis.iter().map(along).collect()
}

/// The x that makes |Σ x·column + residuals|² + |damping·x|² least. `damping` must be above zero.
pub(super) fn step(columns: &[Vec<f64>], residuals: &[f64], damping: f64) -> Vec<f64> {
    let extended = |values: &[f64], own: usize| {
        values
            .iter()
            .copied()
            .chain((0..columns.len()).map(|at| if at == own { damping } else { 0.0 }))
            .collect::<Vec<_>>()
    };
    let (mut basis, mut triangle) = (Vec::new(), Vec::new());
    for (own, column) in columns.iter().enumerate() {
        let mut column = extended(column, own);
        let mut parts = reduce(&mut column, &basis);
        let length = dot(&column, &column).sqrt();
        parts.push(length);
        basis.push(column.iter().map(|value| value / length).collect());
        triangle.push(parts);
    }
    let mut x = reduce(&mut extended(residuals, usize::MAX), &basis);
    for own in (0..columns.len()).rev() {
        let later: f64 = (own + 1..columns.len()).map(|other| triangle[other][own] * x[other]).sum();
        x[own] = -(x[own] + later) / triangle[own][own];
    }
    x
}

/// For each column, the length of what the earlier accepted ones cannot explain of it, if that is at least `least`.
pub(super) fn independent_lengths(columns: &[Vec<f64>], least: f64) -> Vec<Option<f64>> {
    let mut basis = Vec::new();
    let own_length = |column: &Vec<f64>| {
        let mut column = column.clone();
        reduce(&mut column, &basis);
        let length = Some(dot(&column, &column).sqrt()).filter(|&length| length >= least)?;
        basis.push(column.iter().map(|value| value / length).collect());
        Some(length)
    };
    columns.iter().map(own_length).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_fits_a_line_and_a_repeated_column_is_not_independent() {
        // The least-squares line through (0, 1), (1, 2) and (2, 6) is 0.5 + 2.5 t.
        let (ones, times) = (vec![1.0; 3], vec![0.0, 1.0, 2.0]);
        let x = step(&[ones.clone(), times.clone()], &[-1.0, -2.0, -6.0], 1e-9);
        assert!((x[0] - 0.5).abs() < 1e-9 && (x[1] - 2.5).abs() < 1e-9, "{x:?}");
        let lengths = independent_lengths(&[ones, vec![2.0; 3], times], 1e-6);
        assert_eq!(
            lengths.iter().map(|length| length.map(|length| (length * length).round())).collect::<Vec<_>>(),
            [Some(3.0), None, Some(2.0)]
        );
    }
}
