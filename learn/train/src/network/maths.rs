//! The arithmetic that training spends its time in, written so that it vectorises.
//!
//! A batch has a row for each value and a column for each event. Its columns are a multiple of [`RUN`].

use ndarray::{Array2, ArrayView2, Axis};

/// The events whose sums stay in registers.
const RUN: usize = 128;
/// The values in one vector.
pub(crate) const LANES: usize = 16;

/// The values of a matrix that was made row by row.
pub(crate) fn flat(matrix: &Array2<f32>) -> &[f32] {
    matrix.as_slice().expect("the rows are contiguous")
}

/// The same, to be changed.
pub(crate) fn flat_mut(matrix: &mut Array2<f32>) -> &mut [f32] {
    matrix.as_slice_mut().expect("the rows are contiguous")
}

/// Appends `start` plus the weighted sum of the `rows` of `matrix`, which has a multiple of `N` `columns`.
#[inline(always)]
pub(crate) fn combine<const N: usize>(
    rows: impl Iterator<Item = (usize, f32)> + Clone,
    (matrix, columns): (&[f32], usize),
    start: f32,
    sums: &mut Vec<f32>,
) {
    let (runs, stride) = (matrix.as_chunks::<N>().0, columns / N);
    for run in 0..stride {
        let mut sum = [start; N];
        for (row, weight) in rows.clone() {
            let values = &runs[row * stride + run];
            for lane in 0..N {
                sum[lane] = weight.mul_add(values[lane], sum[lane]);
            }
        }
        sums.extend_from_slice(&sum);
    }
}

/// `weights` times `batch`, plus a bias for each row. A weight of zero takes no time.
pub(crate) fn product(weights: ArrayView2<f32>, batch: &Array2<f32>, bias: impl Fn(usize) -> f32) -> Array2<f32> {
    let (mut sums, mut terms) = (Vec::with_capacity(weights.nrows() * batch.ncols()), Vec::new());
    for (index, row) in weights.outer_iter().enumerate() {
        terms.clear();
        terms.extend((0..row.len()).map(|input| (input, row[input])).filter(|term| term.1 != 0.0));
        combine::<RUN>(terms.iter().copied(), (flat(batch), batch.ncols()), bias(index), &mut sums);
    }
    Array2::from_shape_vec((weights.nrows(), batch.ncols()), sums).expect("a batch is made of whole runs")
}

/// The dot product of two rows of a batch.
#[inline]
pub(crate) fn dot(a: &[f32], b: &[f32]) -> f32 {
    let mut sums = [0.0f32; 2 * LANES];
    for (a, b) in a.as_chunks::<{ 2 * LANES }>().0.iter().zip(b.as_chunks::<{ 2 * LANES }>().0) {
        for lane in 0..2 * LANES {
            sums[lane] = a[lane].mul_add(b[lane], sums[lane]);
        }
    }
    // Without the barrier, the compiler narrows the loop above to the width of the last additions.
    let sums = std::hint::black_box(sums);
    let sums: [f32; 8] =
        std::array::from_fn(|lane| (sums[lane] + sums[lane + 8]) + (sums[lane + 16] + sums[lane + 24]));
    ((sums[0] + sums[4]) + (sums[1] + sums[5])) + ((sums[2] + sums[6]) + (sums[3] + sums[7]))
}

/// Adding this to a small number rounds it, and leaves the whole number in the low bits.
pub(crate) const ROUNDER: f32 = 12_582_912.0;

/// The exponential to four digits, for an argument that is first held between -30 and 30.
#[inline]
pub(crate) fn exp(x: f32) -> f32 {
    let power = x.clamp(-30.0, 30.0) * std::f32::consts::LOG2_E;
    let rounded = power + ROUNDER;
    let rest = power - (rounded - ROUNDER);
    let series = [0.055_9, 0.240_2, 0.693_12, 1.0].iter().fold(0.009_67f32, |sum, &term| sum.mul_add(rest, term));
    f32::from_bits(series.to_bits().wrapping_add(rounded.to_bits() << 23))
}

/// The logistic function.
#[inline]
pub(crate) fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + exp(-x))
}

/// Each column's softmax.
pub(crate) fn softmax(mut logits: Array2<f32>) -> Array2<f32> {
    let mut totals = vec![f32::MIN; logits.ncols()];
    let mut with_rows = |totals: &mut [f32], step: &dyn Fn(&mut [f32], &mut [f32])| {
        flat_mut(&mut logits).chunks_exact_mut(totals.len()).for_each(|row| step(row, totals));
    };
    with_rows(&mut totals, &|row, tops| tops.iter_mut().zip(row).for_each(|(top, logit)| *top = top.max(*logit)));
    with_rows(&mut totals, &|row, tops| row.iter_mut().zip(tops).for_each(|(logit, top)| *logit = exp(*logit - *top)));
    totals.fill(0.0);
    with_rows(&mut totals, &|row, sums| sums.iter_mut().zip(row).for_each(|(sum, odds)| *sum += *odds));
    with_rows(&mut totals, &|row, sums| row.iter_mut().zip(sums).for_each(|(odds, sum)| *odds /= *sum));
    logits
}

/// The batch of the `chosen` rows of `values`, which has `width` of them for each event.
pub(crate) fn gather<T: Copy + Into<f32>>(values: &[T], width: usize, chosen: &[usize]) -> Array2<f32> {
    // Copying whole rows first lets their cache misses overlap.
    let mut events = Vec::with_capacity(chosen.len() * width);
    chosen.iter().for_each(|&event| events.extend_from_slice(&values[event * width..][..width]));
    let mut batch = Vec::with_capacity(events.len());
    (0..width).for_each(|input| batch.extend(events.chunks_exact(width).map(|row| row[input].into())));
    Array2::from_shape_vec((width, chosen.len()), batch).expect("the rows are equally long")
}

/// The mean of each row of `batch`, and their covariance, with a weight for each event.
pub(crate) fn moments(batch: &Array2<f32>, weights: &ndarray::Array1<f32>) -> (ndarray::Array1<f32>, Array2<f32>) {
    let weights = weights / weights.sum();
    let mean = batch.dot(&weights);
    let centred = (batch - &mean.view().insert_axis(Axis(1))) * weights.mapv(f32::sqrt);
    (mean, centred.dot(&centred.t()))
}

/// Inverts a positive definite matrix by Gauss-Jordan elimination.
pub(crate) fn invert(mut matrix: Array2<f64>) -> Array2<f64> {
    for pivot in 0..matrix.nrows() {
        let scale = std::mem::replace(&mut matrix[(pivot, pivot)], 1.0).recip();
        let row = matrix.row(pivot).mapv(|value| value * scale);
        for mut other in matrix.outer_iter_mut() {
            let factor = std::mem::take(&mut other[pivot]);
            other.scaled_add(-factor, &row);
        }
        matrix.row_mut(pivot).assign(&row);
    }
    matrix
}

/// The power of two that is nearest to a positive `value`: the boundary between two of them is at 1.5 times the lower.
pub(crate) fn nearest_power(value: f64) -> f64 {
    f64::from_bits((value / 0.75).to_bits() & (0x7ff << 52))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_exponential_is_right_to_four_digits() {
        for x in (-3000..3000).map(|step| step as f32 / 100.0) {
            assert!((super::exp(x) / x.exp() - 1.0).abs() < 2e-4, "at {x}");
        }
    }
}
