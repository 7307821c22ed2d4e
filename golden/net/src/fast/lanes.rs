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
/// The numbers of output columns that a product can sum at once. Their sums must fit the vector registers.
const PANELS: &[usize] = if cfg!(target_feature = "avx512f") { &[8, 6, 5, 4, 3, 2, 1] } else { &[6, 5, 4, 3, 2, 1] };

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
        self.zip(self, |value, _| function(value))
    }

    /// A function of each value and that of `other`.
    #[inline(always)]
    pub fn zip(&self, other: &Self, function: impl Fn(f64, f64) -> f64) -> Self {
        let mut result = *self;
        for lane in 0..LANES {
            result.0[lane] = function(self.0[lane], other.0[lane]);
        }
        result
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

/// Stands in a loop over [`Lanes`], so that the compiler vectorises each of them. It would otherwise vectorise across
/// them, with gathers that are several times slower.
#[inline(always)]
pub fn one_at_a_time() {
    std::hint::black_box(());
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
            *output = rest.inspect(|_| one_at_a_time()).fold(block[start], |result, value| result.zip(value, function));
            one_at_a_time();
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
    const RUN: usize = if cfg!(target_feature = "avx512f") { 8 } else { 4 };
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
            let (runs, rest) = output.as_chunks_mut::<RUN>();
            runs.iter_mut().enumerate().for_each(|(index, run)| part(row, &b[RUN * index..], columns, run));
            let ones = rest.as_chunks_mut::<1>().0.iter_mut().zip(columns / RUN * RUN..);
            ones.for_each(|(one, column)| part(row, &b[column..], columns, one));
        }
    }
}

/// A product with weights: a linear layer or a convolution.
#[derive(Clone, Debug)]
pub struct Product {
    /// The values of one input tensor.
    size: usize,
    /// For each output position, the runs of neighbouring values that it reads.
    runs: Vec<Vec<Run>>,
    columns: usize,
    panels: Vec<Panel>,
}

#[derive(Clone, Copy, Debug)]
struct Run {
    first_value: u32,
    first_weight: u32,
    length: u32,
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
        Self { size: inputs, runs: Vec::new(), columns: biases.len(), panels }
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
            let mut runs: Vec<Run> = Vec::new();
            for (tap, position) in (0..).zip(taps).filter_map(|(tap, position)| Some((tap, (*position)?))) {
                let run = Run {
                    first_value: position * channels as u32,
                    first_weight: tap * seen as u32,
                    length: seen as u32,
                };
                match runs.last_mut() {
                    Some(last)
                        if [last.first_value, last.first_weight].map(|first| first + last.length)
                            == [run.first_value, run.first_weight] =>
                    {
                        last.length += run.length;
                    }
                    _ => runs.push(run),
                }
            }
            runs
        };
        let runs = wiring::taps(windows, shape).chunks(row / seen).map(inside).collect();
        let (mut panels, mut first) = (Vec::new(), 0);
        while first < biases.len() {
            // The rest of the group is shared evenly, since a narrow panel cannot keep the multipliers busy.
            let left = rows - first % rows;
            let share = left.div_ceil(left.div_ceil(PANELS[0]));
            let columns =
                first..first + PANELS.iter().find(|&&width| width <= share).expect("a panel can have one column");
            let mut packed = Vec::with_capacity(row * columns.len());
            (0..row)
                .for_each(|input| packed.extend(columns.clone().map(|column| weights[column * row + input].into())));
            let (biases, weights) = (biases[columns.clone()].to_vec(), Weights::Dense(packed));
            panels.push(Panel { first_column: first, first_channel: first / rows * seen, biases, weights });
            first = columns.end;
        }
        Self { size: shape.iter().product(), runs, columns: biases.len(), panels }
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
                (Weights::Dense(weights), 6) => self.dense::<6>(panel, weights, input, output),
                (Weights::Dense(weights), _) => self.dense::<8>(panel, weights, input, output),
            }
        }
    }

    #[inline(never)]
    fn dense<const N: usize>(&self, panel: &Panel, weights: &[f64], input: &[Lanes], output: &mut [Lanes]) {
        let (weights, mut outputs) = (weights.as_chunks::<N>().0, output.chunks_exact_mut(self.columns));
        let biases: [f64; N] = from_fn(|column| panel.biases[column]);
        for input in input.chunks_exact(self.size) {
            for (runs, output) in self.runs.iter().zip(&mut outputs) {
                let mut sums: [Lanes; N] = from_fn(|column| Lanes::splat(biases[column]));
                for &Run { first_value, first_weight, length } in runs {
                    let values = &input[first_value as usize + panel.first_channel..][..length as usize];
                    for (value, weights) in values.iter().zip(&weights[first_weight as usize..]) {
                        (0..N).for_each(|column| sums[column].add_product(&Lanes::splat(weights[column]), value));
                    }
                }
                output[panel.first_column..][..N].copy_from_slice(&sums);
            }
        }
    }
}
