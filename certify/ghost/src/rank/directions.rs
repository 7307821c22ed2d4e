//! The prover's advice for the rank relation: directions in which a layer's values are large.

use itertools::Itertools;
use ndarray::{Array2, ArrayView2, Axis, s};

use super::relation::threshold;

/// A direction counts from this many times τ, which leaves room for rounding it.
const MARGIN: f64 = 1.01;
/// Rounding V disturbs the image by about this many of its steps, times the greatest singular value.
const ROUNDING: f64 = 2.0;
const MAX_SWEEPS: usize = 30;

/// V for `values`, in units of 2^-`bits`: a row for each of their columns, and a column for each direction.
pub fn directions(values: ArrayView2<f64>, bits: u32) -> Array2<i32> {
    let (least, unit) = (threshold(values.nrows()) as f64, f64::from(1 << bits));
    let (squares, vectors) = eigenvectors(values.t().dot(&values));
    let large = squares.into_iter().map(f64::sqrt).enumerate().filter(|&(_, size)| size >= MARGIN * least);
    let mut large = large.sorted_by(|a, b| a.1.total_cmp(&b.1)).collect_vec();
    // The very largest would need more bits than V has.
    while large.last().is_some_and(|&(_, size)| ROUNDING * size / unit > least / (2 * large.len()) as f64) {
        large.pop();
    }
    Array2::from_shape_fn((values.ncols(), large.len()), |(column, direction)| {
        let (index, size) = large[direction];
        (vectors[[index, column]] * least / size * unit).round() as i32
    })
}

/// The eigenvalues of a Gram `matrix`, and its eigenvectors as rows. Jacobi's method turns pairs of its rows until all
/// are orthogonal, when each is an eigenvector times its eigenvalue.
fn eigenvectors(matrix: Array2<f64>) -> (Vec<f64>, Array2<f64>) {
    let mut rows = matrix.as_standard_layout().into_owned();
    let negligible = rows.pow2().sum() * f64::EPSILON.powi(2);
    for _ in 0..MAX_SWEEPS {
        let mut turned = false;
        for (i, j) in (0..rows.nrows()).tuple_combinations() {
            let (mut a, mut b) = rows.multi_slice_mut((s![i, ..], s![j, ..]));
            let (left, right, both) = (a.dot(&a), b.dot(&b), a.dot(&b));
            if left.min(right) > negligible && both * both > 1e-22 * left * right {
                let (sin, cos) = (0.5 * (2.0 * both).atan2(left - right)).sin_cos();
                ndarray::azip!((x in &mut a, y in &mut b) (*x, *y) = (cos * *x + sin * *y, cos * *y - sin * *x));
                turned = true;
            }
        }
        if !turned {
            break;
        }
    }
    let sizes = rows.map_axis(Axis(1), |row| row.dot(&row).sqrt());
    (sizes.to_vec(), rows / (sizes + f64::MIN_POSITIVE).insert_axis(Axis(1)))
}
