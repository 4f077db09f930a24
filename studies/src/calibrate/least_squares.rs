//! Robust least squares, for a few parameters and residuals that are costly and not smooth.
//!
//! The loss is pseudo-Huber, and it is minimised by iteratively reweighted Levenberg-Marquardt steps. The loop is not
//! that of the `levenberg-marquardt` crate, which has a fixed sum of squares and no bounds, and tries one step at a
//! time. Here each residual costs replays, so several dampings are tried in parallel.

use nalgebra::{DMatrix, DVector};

/// The residual at which the loss turns from quadratic to linear. It is about what a real call varies by.
const LOSS_SCALE: f64 = 0.04;

/// Residuals, each with the share of the whole that it stands for.
#[derive(Clone, Debug, Default)]
pub(super) struct Residuals {
    pub values: Vec<f64>,
    pub shares: Vec<f64>,
}

impl Residuals {
    /// The mean of a loss, which is given the square of a scaled residual.
    fn mean_loss(&self, loss: impl Fn(f64) -> f64) -> f64 {
        let losses = self.values.iter().map(|value| loss((value / LOSS_SCALE).powi(2)));
        let total: f64 = losses.zip(&self.shares).map(|(loss, share)| share * loss).sum();
        total / self.shares.iter().sum::<f64>()
    }

    /// The pseudo-Huber cost that is minimised: the square of a small residual, and the size of a large one. Like a
    /// median, it lets no outlier pull harder than any other residual.
    pub fn cost(&self) -> f64 {
        LOSS_SCALE * self.mean_loss(|square| (1.0 + square).sqrt() - 1.0)
    }

    /// The size of a typical residual, by the Cauchy loss, to which outliers add next to nothing.
    pub fn typical(&self) -> f64 {
        LOSS_SCALE * self.mean_loss(f64::ln_1p).exp_m1().sqrt()
    }

    /// Whether these cost less than `other`, by more than `margin` times the cost of its typical residual.
    pub fn beat(&self, other: &Self, margin: f64) -> bool {
        let typical_cost = other.typical().hypot(LOSS_SCALE) - LOSS_SCALE;
        self.cost() < other.cost() - margin * typical_cost
    }

    /// The square roots of the weights under which a least-squares step lowers the cost. Their squares sum to one.
    pub fn root_weights(&self) -> DVector<f64> {
        let weights: Vec<f64> = self
            .values
            .iter()
            .zip(&self.shares)
            .map(|(value, share)| share / value.hypot(LOSS_SCALE))
            .collect();
        let total: f64 = weights.iter().sum();
        DVector::from_vec(weights).map(|weight| (weight / total).sqrt())
    }

    /// Each residual times the root of its weight.
    pub fn weighted(&self) -> DVector<f64> {
        self.root_weights().component_mul(&DVector::from_column_slice(&self.values))
    }
}

/// The step x that minimises |J x + r|² + |damping x|². There is none only if J is singular and `damping` is zero.
pub(super) fn damped_step(
    jacobian: &DMatrix<f64>,
    residuals: &DVector<f64>,
    damping: f64,
) -> Option<DVector<f64>> {
    // This solves [damping I; J] x = [0; -r] by QR. With the damping on top, a parameter that has no effect gets a
    // step of exactly zero, and so keeps the value that the user gave it.
    let parameters = jacobian.ncols();
    let mut system = jacobian.clone().insert_rows(0, parameters, 0.0);
    system.fill_diagonal(damping);
    let mut target = (-residuals).insert_rows(0, parameters, 0.0);
    let qr = system.qr();
    qr.q_tr_mul(&mut target);
    qr.r().solve_upper_triangular(&target.rows(0, parameters))
}

/// For each column in turn, the norm of its part that is orthogonal to the columns accepted before it. That is the
/// effect of a parameter which no earlier one can have. A column whose part is below `least` is not accepted.
pub(super) fn independent_effects(jacobian: &DMatrix<f64>, least: f64) -> Vec<Option<f64>> {
    let mut accepted = Vec::new();
    let effect = |column: usize| {
        let last = accepted.len();
        let triangle = jacobian.select_columns(&[&accepted[..], &[column]].concat()).qr().r();
        // With more columns than residuals, nothing is left for the last one to explain.
        let norm = triangle.get((last, last)).map_or(0.0, |diagonal| diagonal.abs());
        (norm >= least).then(|| {
            accepted.push(column);
            norm
        })
    };
    (0..jacobian.ncols()).map(effect).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const ONES: [f64; 3] = [1.0; 3];
    const TIMES: [f64; 3] = [0.0, 1.0, 2.0];

    fn with_columns(columns: &[[f64; 3]]) -> DMatrix<f64> {
        DMatrix::from_column_slice(3, columns.len(), columns.as_flattened())
    }

    fn step(columns: &[[f64; 3]], damping: f64) -> DVector<f64> {
        let residuals = DVector::from_vec(vec![-1.0, -2.0, -6.0]);
        damped_step(&with_columns(columns), &residuals, damping).expect("the damping is above zero")
    }

    #[test]
    fn a_step_fits_a_line_and_leaves_a_parameter_with_no_effect_alone() {
        // The least-squares line through (0, 1), (1, 2) and (2, 6) is 0.5 + 2.5 t.
        let x = step(&[[0.0; 3], ONES, [0.0; 3], TIMES], 1e-9);
        assert!((x[1] - 0.5).abs() < 1e-9 && (x[3] - 2.5).abs() < 1e-9, "{x}");
        assert_eq!([x[0], x[2]], [0.0; 2]);
        assert!(step(&[], 1e-9).is_empty());
    }

    #[test]
    fn damping_shortens_a_step() {
        // For a constant, x = (1 + 2 + 6) / (3 + damping²).
        assert!((step(&[ONES], 3.0)[0] - 0.75).abs() < 1e-12);
    }

    #[test]
    fn a_column_that_earlier_ones_span_has_no_independent_effect() {
        // Less their mean, the times are (-1, 0, 1). What a line leaves of (0, 0, 6) is (1, -2, 1).
        let jacobian = with_columns(&[ONES, [2.0; 3], TIMES, [0.0, 0.0, 6.0], [5.0, 1.0, 7.0]]);
        let effects = independent_effects(&jacobian, 1e-6);
        let squares: Vec<_> = effects.iter().map(|effect| effect.map(|norm| (norm * norm).round())).collect();
        assert_eq!(squares, [Some(3.0), None, Some(2.0), Some(6.0), None]);
    }
}
