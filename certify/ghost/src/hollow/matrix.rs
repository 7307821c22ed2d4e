//! The steps of the constructions, on single matrices. A matrix has a row per output.

use ndarray::{Array, Array1, Array2, Axis, NdFloat, RemoveAxis, s};
use rand::{Rng, seq::SliceRandom};

use crate::linalg::{cast, columns, hartley};

/// `copies` of `array`, one after another along `axis`.
pub fn repeat<A: Clone, D: RemoveAxis>(array: &Array<A, D>, axis: usize, copies: usize) -> Array<A, D> {
    let joined = ndarray::concatenate(Axis(axis), &vec![array.view(); copies]).expect("the copies have one shape");
    if joined.is_standard_layout() { joined } else { joined.as_standard_layout().into_owned() }
}

/// Maps copies of the input to copies of the output, each copy by itself.
pub fn block_diagonal<A: NdFloat>(weights: &Array2<A>, copies: usize) -> Array2<A> {
    let (rows, columns) = weights.dim();
    let mut outer = Array2::zeros((copies * rows, copies * columns));
    for copy in 0..copies {
        outer.slice_mut(s![copy * rows..(copy + 1) * rows, copy * columns..(copy + 1) * columns]).assign(weights);
    }
    outer
}

/// Maps copies of the input to one output, through their mean.
pub fn averaging<A: NdFloat>(weights: &Array2<A>, copies: usize) -> Array2<A> {
    repeat(weights, 1, copies) / cast::<A>(copies as f64)
}

/// Like [`averaging`], plus random weights that add up to zero over the copies.
pub fn cancelling<A: NdFloat>(weights: &Array2<A>, copies: usize, rng: &mut impl Rng) -> Array2<A> {
    let (peak, width, mut outer) = (peaks(weights), weights.ncols(), averaging(weights, copies));
    for (row, mut outer) in outer.outer_iter_mut().enumerate() {
        for index in width..copies * width {
            let amount = peak(row, index % width) * signed::<A>(rng) / cast(2.0 * copies as f64);
            outer[index] += amount;
            outer[index - width] -= amount;
        }
    }
    outer
}

/// Maps copies of the input to one output. Each copy's share of a weight is random, about `size` times as large as a
/// typical weight, and the shares add up to the weight.
pub fn sharing<A: NdFloat>(weights: &Array2<A>, copies: usize, size: f64, rng: &mut impl Rng) -> Array2<A> {
    let typical = (weights.fold(A::zero(), |sum, &weight| sum + weight * weight) / cast(weights.len() as f64)).sqrt();
    // A uniform draw has a variance of a third, and taking out the mean leaves all but one copy's part of it.
    let reach = typical * cast(size * (3.0 * copies as f64 / (copies - 1) as f64).sqrt());
    let (width, mut outer, mut draws) = (weights.ncols(), averaging(weights, copies), vec![A::zero(); copies]);
    for mut row in outer.outer_iter_mut() {
        for input in 0..width {
            draws.fill_with(|| reach * signed(rng));
            let mean = draws.iter().fold(A::zero(), |sum, &draw| sum + draw) / cast(copies as f64);
            draws.iter().enumerate().for_each(|(copy, &draw)| row[copy * width + input] += draw - mean);
        }
    }
    outer
}

/// Adds to each weight less than half the step of a `bits`-bit word that holds its row and its column.
pub fn add_noise<A: NdFloat>(weights: &mut Array2<A>, bits: i32, rng: &mut impl Rng) {
    let (peak, step) = (peaks(weights), cast::<A>(2f64.powi(-bits)));
    for (row, mut weights) in weights.outer_iter_mut().enumerate() {
        weights.iter_mut().enumerate().for_each(|(column, weight)| *weight += peak(row, column) * step * signed(rng));
    }
}

fn signed<A: NdFloat>(rng: &mut impl Rng) -> A {
    cast(f64::from(rng.random::<i32>()) / f64::from(i32::MIN))
}

/// For each place, the lesser of the greatest weights in its row and in its column. A line of zeros
/// takes the least peak of the others.
fn peaks<A: NdFloat>(weights: &Array2<A>) -> impl Fn(usize, usize) -> A + use<A> {
    let fill = |peaks: Array1<A>| {
        let least = peaks.iter().copied().filter(|&peak| peak > A::zero()).reduce(A::min).unwrap_or(cast(0.1));
        peaks.mapv(|peak| peak.max(least))
    };
    let rows = fill(weights.map_axis(Axis(1), |row| row.fold(A::zero(), |peak, weight| peak.max(weight.abs()))));
    let columns = fill(weights.fold_axis(Axis(0), A::zero(), |peak, weight| peak.max(weight.abs())));
    move |row, column| rows[row].min(columns[column])
}

/// The numbers below `count` in a random order.
pub fn shuffled(count: usize, rng: &mut impl Rng) -> Vec<usize> {
    let mut order = Vec::from_iter(0..count);
    order.shuffle(rng);
    order
}

/// The units of each of `parts`, which have `width` units each.
pub fn units(parts: impl IntoIterator<Item = usize>, width: usize) -> Vec<usize> {
    parts.into_iter().flat_map(|part| part * width..(part + 1) * width).collect()
}

/// Scales from 1/4 to 4.
pub fn scales<A: NdFloat>(count: usize, rng: &mut impl Rng) -> Array1<A> {
    Array1::from_shape_simple_fn(count, || cast(rng.random_range(-2f64..2.0).exp2()))
}

/// A dense orthogonal matrix that leaves a constant vector as it is, and so commutes with LayerNorm.
pub fn rotation(size: usize, rng: &mut impl Rng) -> Array2<f64> {
    let order: Vec<usize> = [0].into_iter().chain(shuffled(size - 1, rng).into_iter().map(|index| index + 1)).collect();
    let signs: Array1<f64> = (0..size).map(|index| if index == 0 || rng.random() { 1.0 } else { -1.0 }).collect();
    let hartley = hartley(size);
    (columns(&hartley, &order) * signs).dot(&hartley)
}

/// How idle parts come to have no effect.
#[derive(Clone, Copy, PartialEq)]
pub enum Idling {
    /// All their weights are zero.
    Zeros,
    /// They come in pairs that compute the same and write the opposite.
    Pairs,
    /// Each computes something of its own, and writes nothing.
    Unread,
}

/// Idle parts (neurons or heads), modelled on real ones.
pub struct Ghosts {
    /// For each part, the two real parts that it blends, and the one whose output weights it takes.
    parents: Vec<[usize; 3]>,
    /// The units in a part.
    width: usize,
    idling: Idling,
}

impl Ghosts {
    /// `count` parts of `width` units, after `real` ones.
    pub fn new(count: usize, real: usize, width: usize, idling: Idling, rng: &mut impl Rng) -> Self {
        let alike = if idling == Idling::Unread { 1 } else { 2 };
        let parents = (0..count.div_ceil(alike)).flat_map(|_| vec![[(); 3].map(|()| rng.random_range(0..real)); alike]);
        Self { parents: parents.take(count).collect(), width, idling }
    }

    fn parent(&self, which: usize) -> Vec<usize> {
        units(self.parents.iter().map(|parents| parents[which]), self.width)
    }

    /// Their input weights or biases, from the `real` ones.
    pub fn rows<A: NdFloat, D: RemoveAxis>(&self, real: &Array<A, D>) -> Array<A, D> {
        let blend = real.select(Axis(0), &self.parent(0)) + real.select(Axis(0), &self.parent(1));
        blend * cast::<A>(if self.idling == Idling::Zeros { 0.0 } else { 0.5 })
    }

    /// Their output weights. A part without a partner writes nothing.
    pub fn columns<A: NdFloat>(&self, real: &Array2<A>) -> Array2<A> {
        let paired = if self.idling == Idling::Pairs { self.parents.len() / 2 * 2 } else { 0 };
        let sign = |part: usize| cast(if part < paired { [1.0, -1.0][part % 2] } else { 0.0 });
        columns(real, &self.parent(2))
            * Array1::from_shape_fn(self.parents.len() * self.width, |unit| sign(unit / self.width))
    }

    /// Appends [`Ghosts::rows`] to `real`.
    pub fn add_rows<A: NdFloat, D: RemoveAxis>(&self, real: &mut Array<A, D>) {
        real.append(Axis(0), self.rows(real).view()).expect("the shapes agree");
    }

    /// Appends [`Ghosts::columns`] to `real`.
    pub fn add_columns<A: NdFloat>(&self, real: &mut Array2<A>) {
        *real = ndarray::concatenate![Axis(1), *real, self.columns(real)].as_standard_layout().into_owned();
    }
}
