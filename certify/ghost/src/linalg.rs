//! The little linear algebra that the constructions and the audit need.

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, ArrayViewMut1, Axis, NdFloat, s};

pub fn cast<A: NdFloat>(value: f64) -> A {
    A::from(value).expect("floats convert")
}

/// A vector as a matrix of one column, to combine with each column of another.
pub fn column<A>(vector: &Array1<A>) -> ArrayView2<'_, A> {
    vector.view().insert_axis(Axis(1))
}

/// The length of each row.
pub fn lengths(rows: ArrayView2<f64>) -> Array1<f64> {
    rows.outer_iter().map(|row| row.dot(&row).sqrt()).collect()
}

/// The mean of each row.
pub fn means(rows: ArrayView2<f64>) -> Array1<f64> {
    rows.sum_axis(Axis(1)) / rows.ncols() as f64
}

/// The columns at `indices`, stored row after row.
pub fn columns<A: Copy>(matrix: &Array2<A>, indices: &[usize]) -> Array2<A> {
    Array2::from_shape_fn((matrix.nrows(), indices.len()), |(row, column)| matrix[[row, indices[column]]])
}

/// The transpose, stored row after row.
pub fn transposed<A: Copy + Into<f64>>(matrix: &Array2<A>) -> Array2<f64> {
    Array2::from_shape_fn((matrix.ncols(), matrix.nrows()), |(row, column)| matrix[[column, row]].into())
}

/// The value that has `rank` values below it, or the greatest.
pub fn ranked(values: impl IntoIterator<Item = f64>, rank: usize) -> f64 {
    let mut values = Vec::from_iter(values);
    let rank = rank.min(values.len() - 1);
    *values.select_nth_unstable_by(rank, f64::total_cmp).1
}

/// The Hartley matrix: dense, symmetric and its own inverse. Its first row is constant, so the
/// others have no mean.
pub fn hartley(size: usize) -> Array2<f64> {
    let angle = |step: usize| std::f64::consts::TAU * step as f64 / size as f64;
    let wave: Vec<f64> = (0..size).map(|step| (angle(step).sin() + angle(step).cos()) / (size as f64).sqrt()).collect();
    Array2::from_shape_fn((size, size), |(row, column)| wave[row * column % size])
}

/// Takes from `vector` its part along the unit vector `direction`.
fn reject(mut vector: ArrayViewMut1<f64>, direction: ArrayView1<f64>) {
    let part = vector.dot(&direction);
    vector.scaled_add(-part, &direction);
}

/// A few rows of a matrix whose combinations give all of them: Gram-Schmidt with pivoting.
pub struct Span {
    /// The chosen rows, the most telling first.
    pub pivots: Vec<usize>,
    /// The weighted length of what each added to those before it.
    pub sizes: Vec<f64>,
    /// Orthonormal rows, one per pivot.
    pub basis: Array2<f64>,
    /// The chosen rows in that basis; lower triangular.
    triangle: Array2<f64>,
}

impl Span {
    /// Chooses rows until what is left of each, times its weight, is at most `floor` of the greatest at first.
    pub fn new(rows: ArrayView2<f64>, weights: ArrayView1<f64>, floor: f64) -> Self {
        let mut rest = rows.as_standard_layout().into_owned();
        let mut left = lengths(rest.view()) * weights;
        let floor = floor * left.fold(0.0, |most, &size| size.max(most));
        let (mut pivots, mut sizes, mut basis) = (Vec::new(), Vec::new(), Array2::zeros((0, rows.ncols())));
        while let Some(pivot) =
            (0..left.len()).filter(|&row| left[row] > floor).max_by(|&a, &b| left[a].total_cmp(&left[b]))
        {
            // Rounding has left a little of the earlier directions in the row.
            let mut direction = rest.row(pivot).to_owned();
            basis.outer_iter().for_each(|earlier| reject(direction.view_mut(), earlier));
            direction /= direction.dot(&direction).sqrt();
            pivots.push(pivot);
            sizes.push(std::mem::take(&mut left[pivot]));
            for (index, mut row) in rest.outer_iter_mut().enumerate() {
                if left[index] > floor {
                    reject(row.view_mut(), direction.view());
                    left[index] = row.dot(&row).sqrt() * weights[index];
                }
            }
            basis.push_row(direction.view()).expect("the lengths agree");
        }
        let triangle = rows.select(Axis(0), &pivots).dot(&basis.t());
        Self { pivots, sizes, basis, triangle }
    }

    /// The combination of the chosen rows that is nearest to each of `rows`.
    pub fn express(&self, rows: ArrayView2<f64>) -> Array2<f64> {
        let (mut shares, triangle) = (rows.dot(&self.basis.t()), transposed(&self.triangle));
        for mut shares in shares.outer_iter_mut() {
            for (index, entries) in triangle.outer_iter().enumerate().rev() {
                let later = s![index + 1..];
                shares[index] = (shares[index] - shares.slice(later).dot(&entries.slice(later))) / entries[index];
            }
        }
        shares
    }

    /// The length of what that combination misses of each of `rows`.
    pub fn misses(&self, rows: ArrayView2<f64>) -> Array1<f64> {
        lengths((&rows - rows.dot(&self.basis.t()).dot(&self.basis)).view())
    }
}
