//! Kernels on several events at once.
//!
//! A tensor is a slice of [`Lanes`], each of which holds one of its values for [`LANES`] events. So every
//! operator vectorises, whatever its shape. The tensors of further events may follow, one after another.
//! The kernels know nothing of integers, and serve float graphs too.

use std::array::from_fn;

use crate::graph::{
    Window,
    wiring::{self, Axis},
};

/// The events in one [`Lanes`].
pub const LANES: usize = 8;
/// The most output columns that a product sums at once. Their sums just fit the vector registers of AVX2.
const PANEL: usize = 6;

/// One value of a tensor, for [`LANES`] events.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(align(64))]
pub struct Lanes(pub [f64; LANES]);

impl Lanes {
    /// The same value for every event.
    #[inline(always)]
    pub fn splat(value: f64) -> Self {
        Self([value; LANES])
    }

    /// A function of each value.
    #[inline(always)]
    pub fn map(&self, function: impl Fn(f64) -> f64) -> Self {
        Self(from_fn(|lane| function(self.0[lane])))
    }

    /// A function of each value and that of `other`.
    #[inline(always)]
    pub fn zip(&self, other: &Self, function: impl Fn(f64, f64) -> f64) -> Self {
        Self(from_fn(|lane| function(self.0[lane], other.0[lane])))
    }

    /// Adds `a * b`.
    #[inline(always)]
    fn add_product(&mut self, a: &Self, b: &Self) {
        for lane in 0..LANES {
            let (a, b, sum) = (a.0[lane], b.0[lane], self.0[lane]);
            self.0[lane] = if cfg!(any(target_feature = "fma", target_arch = "aarch64")) {
                a.mul_add(b, sum)
            } else {
                a * b + sum
            };
        }
    }
}

/// The greater of two numbers, neither of which is NaN. It is one instruction, which `f64::max` is not.
#[inline(always)]
pub fn max(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// The lesser, in the same way.
#[inline(always)]
pub fn min(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

/// Folds the values along `axis` with `function`.
#[inline(always)]
pub fn reduce(input: &[Lanes], axis: Axis, output: &mut [Lanes], function: impl Fn(f64, f64) -> f64 + Copy) {
    for (block, output) in input.chunks_exact(axis.length * axis.inner).zip(output.chunks_exact_mut(axis.inner)) {
        for (start, output) in output.iter_mut().enumerate() {
            let rest = (1..axis.length).map(|step| &block[start + step * axis.inner]);
            *output = rest.fold(block[start], |result, value| result.zip(value, function));
        }
    }
}

/// The position of the first greatest value along `axis`.
pub fn arg_max(input: &[Lanes], axis: Axis, output: &mut [Lanes]) {
    for (run, output) in axis.runs().zip(output) {
        let (mut best, mut winner) = ([f64::NEG_INFINITY; LANES], [0.0; LANES]);
        for (position, index) in run.enumerate() {
            let value = &input[index].0;
            winner = from_fn(|lane| if value[lane] > best[lane] { position as f64 } else { winner[lane] });
            best = from_fn(|lane| max(value[lane], best[lane]));
        }
        *output = Lanes(winner);
    }
}

/// The products of matrices of `rows` by `inner` in `a` with matrices of `inner` by `columns` in `b`.
pub fn matmul(a: &[Lanes], b: &[Lanes], [rows, inner, columns]: [usize; 3], output: &mut [Lanes]) {
    fn part<const N: usize>(row: &[Lanes], b: &[Lanes], columns: usize, output: &mut [Lanes; N]) {
        let mut sums = [Lanes::default(); N];
        for (a, b) in row.iter().zip(b.chunks(columns)) {
            sums.iter_mut().zip(&b[..N]).for_each(|(sum, b)| sum.add_product(a, b));
        }
        *output = sums;
    }
    let pairs = a.chunks_exact(rows * inner).zip(b.chunks_exact(inner * columns));
    for ((a, b), output) in pairs.zip(output.chunks_exact_mut(rows * columns)) {
        for (row, output) in a.chunks_exact(inner).zip(output.chunks_exact_mut(columns)) {
            let (fours, rest) = output.as_chunks_mut::<4>();
            fours.iter_mut().enumerate().for_each(|(index, four)| part(row, &b[4 * index..], columns, four));
            let ones = rest.as_chunks_mut::<1>().0.iter_mut().zip(columns / 4 * 4..);
            ones.for_each(|(one, column)| part(row, &b[column..], columns, one));
        }
    }
}

/// A product with weights: a linear layer or a convolution.
#[derive(Clone, Debug)]
pub struct Product {
    /// The values of one input tensor.
    size: usize,
    /// The input channels that an output reads at each tap.
    seen: usize,
    /// For each output position, the first value at each of its taps that is not padding, and that tap's number.
    taps: Vec<Vec<(u32, u32)>>,
    columns: usize,
    panels: Vec<Panel>,
}

/// Neighbouring output columns that read the same inputs.
#[derive(Clone, Debug)]
struct Panel {
    first_column: usize,
    first_channel: usize,
    biases: Vec<f64>,
    weights: Weights,
}

#[derive(Clone, Debug)]
enum Weights {
    /// For each input, the weight of each column.
    Dense(Vec<f64>),
    /// The weights of one column that are not zero, each with its input.
    Sparse(Vec<(u32, f64)>),
}

impl Product {
    /// A linear layer, with a row of `weights` for each of the `biases`.
    pub fn linear<W: Copy + Into<f64>>(weights: &[W], biases: &[f64]) -> Self {
        let inputs = weights.len() / biases.len();
        if 4 * weights.iter().filter(|&&weight| weight.into() != 0.0).count() > weights.len() {
            return Self::convolution(weights, biases, &[], 1, &[inputs]);
        }
        let panel = |(column, row): (usize, &[W])| {
            let used = (0..).zip(row).map(|(input, &weight)| (input, weight.into())).filter(|term| term.1 != 0.0);
            let weights = Weights::Sparse(used.collect());
            Panel { first_column: column, first_channel: 0, biases: vec![biases[column]], weights }
        };
        let panels = weights.chunks(inputs).enumerate().map(panel).collect();
        Self { size: inputs, seen: inputs, taps: vec![vec![(0, 0)]], columns: biases.len(), panels }
    }

    /// A convolution of a tensor of `shape`, laid out as [`Op::Convolution`](crate::graph::Op::Convolution) is.
    pub fn convolution<W: Copy + Into<f64>>(
        weights: &[W],
        biases: &[f64],
        windows: &[Window],
        groups: usize,
        shape: &[usize],
    ) -> Self {
        let (channels, row, rows) = (shape[shape.len() - 1], weights.len() / biases.len(), biases.len() / groups);
        let seen = channels / groups;
        let inside = |taps: &[Option<u32>]| {
            taps.iter().zip(0..).filter_map(|(position, tap)| Some(((*position)? * channels as u32, tap))).collect()
        };
        let taps = wiring::taps(windows, shape).chunks(row / seen).map(inside).collect();
        let (mut panels, mut first) = (Vec::new(), 0);
        while first < biases.len() {
            // The rest of the group is shared evenly, since a narrow panel cannot keep the multipliers busy.
            let left = rows - first % rows;
            let columns = first..first + left.div_ceil(left.div_ceil(PANEL));
            let mut packed = Vec::with_capacity(row * columns.len());
            (0..row)
                .for_each(|input| packed.extend(columns.clone().map(|column| weights[column * row + input].into())));
            let (biases, weights) = (biases[columns.clone()].to_vec(), Weights::Dense(packed));
            panels.push(Panel { first_column: first, first_channel: first / rows * seen, biases, weights });
            first = columns.end;
        }
        Self { size: shape.iter().product(), seen, taps, columns: biases.len(), panels }
    }

    /// Computes `output` from `input`.
    pub fn apply(&self, input: &[Lanes], output: &mut [Lanes]) {
        for panel in &self.panels {
            match (&panel.weights, panel.biases.len()) {
                (Weights::Sparse(terms), _) => {
                    for (input, output) in input.chunks_exact(self.size).zip(output.chunks_exact_mut(self.columns)) {
                        let mut sum = Lanes::splat(panel.biases[0]);
                        terms
                            .iter()
                            .for_each(|&(at, weight)| sum.add_product(&Lanes::splat(weight), &input[at as usize]));
                        output[panel.first_column] = sum;
                    }
                }
                (Weights::Dense(weights), 1) => self.dense::<1>(panel, weights, input, output),
                (Weights::Dense(weights), 2) => self.dense::<2>(panel, weights, input, output),
                (Weights::Dense(weights), 3) => self.dense::<3>(panel, weights, input, output),
                (Weights::Dense(weights), 4) => self.dense::<4>(panel, weights, input, output),
                (Weights::Dense(weights), 5) => self.dense::<5>(panel, weights, input, output),
                (Weights::Dense(weights), _) => self.dense::<PANEL>(panel, weights, input, output),
            }
        }
    }

    #[inline(never)]
    fn dense<const N: usize>(&self, panel: &Panel, weights: &[f64], input: &[Lanes], output: &mut [Lanes]) {
        let (weights, mut outputs) = (weights.as_chunks::<N>().0, output.chunks_exact_mut(self.columns));
        for input in input.chunks_exact(self.size) {
            for (taps, output) in self.taps.iter().zip(&mut outputs) {
                let mut sums: [Lanes; N] = from_fn(|column| Lanes::splat(panel.biases[column]));
                for &(start, tap) in taps {
                    let values = &input[start as usize + panel.first_channel..][..self.seen];
                    for (value, weights) in values.iter().zip(&weights[tap as usize * self.seen..]) {
                        (0..N).for_each(|column| sums[column].add_product(&Lanes::splat(weights[column]), value));
                    }
                }
                output[panel.first_column..][..N].copy_from_slice(&sums);
            }
        }
    }
}
