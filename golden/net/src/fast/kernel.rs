//! Each operator, prepared for [`Lanes`].

use std::{array::from_fn, slice::ChunksExact};

use super::{
    forest::Forest,
    lanes::{self, Lanes, Product},
};
use crate::{
    Graph, Range, Rounding,
    graph::{
        Binary, Op, Reduction, Scale, Value,
        wiring::{self, Axis},
    },
};

/// Adding this to a small whole number that is not negative leaves that number in the low bits of the sum.
const LOW_BITS: f64 = (1u64 << 52) as f64;
/// A product that `f64` must round is at least 2^53. After a shift up to this it is still beyond a 32-bit clamp.
const SATURATING_SHIFT: u32 = 53 - 32;

#[derive(Clone, Debug)]
pub(super) enum Kernel {
    Constant(Vec<f64>),
    View(Vec<(u32, u32)>),
    /// With the indices that each operand is read at.
    Binary(Binary, [Vec<u32>; 2]),
    Select([Vec<u32>; 3]),
    SquareRoot,
    Reduce(Reduction, Axis),
    Product(Product),
    MatMul([usize; 3]),
    /// Each column's factor and bounds, if `f64` gives the exact result.
    Rescale(Vec<[f64; 3]>, Rounding),
    Requantise(Vec<Scale>, Rounding),
    Table {
        first: f64,
        entries: usize,
        fields: usize,
        values: Vec<i32>,
    },
    Trees(Forest),
}

impl Kernel {
    /// The kernel of the node that gives `value`, which is not the input.
    pub fn new(graph: &Graph, value: Value) -> Self {
        let shape = |value: &Value| &graph.tensor(*value).shape[..];
        let stretched = |operand: &Value| wiring::broadcast(shape(operand), shape(&value));
        let floats = |values: &[i64]| values.iter().map(|&value| value as f64).collect::<Vec<_>>();
        match &graph.nodes()[value.0].op {
            Op::Input(_) => unreachable!("the events are copied in"),
            Op::Constant { values, .. } => Self::Constant(floats(values)),
            Op::View(view, inputs) => Self::View(wiring::view(view, &inputs.iter().map(shape).collect::<Vec<_>>())),
            Op::Binary(kind, a, b) => Self::Binary(*kind, [a, b].map(stretched)),
            Op::Select(condition, a, b) => Self::Select([condition, a, b].map(stretched)),
            Op::SquareRoot(_) => Self::SquareRoot,
            Op::Reduce(kind, input, axis) => {
                // The OR of single bits is the greatest of them, which needs no conversion to integers.
                let are_bits = || graph.tensor(*input).ranges.iter().all(|&range| Range::new(0, 1).covers(range));
                let kind = if *kind == Reduction::Or && are_bits() { Reduction::Max } else { *kind };
                Self::Reduce(kind, Axis::of(shape(input), *axis))
            }
            Op::Linear { weights, biases, .. } => Self::Product(Product::linear(weights, &floats(biases))),
            Op::Convolution { input, windows, groups, weights, biases } => {
                Self::Product(Product::convolution(weights, &floats(biases), windows, *groups, shape(input)))
            }
            Op::MatMul(a, b) => {
                let (a, b) = (shape(a), shape(b));
                Self::MatMul([a[a.len() - 2], a[a.len() - 1], b[b.len() - 1]])
            }
            Op::Requantise { input, scales, rounding } => {
                let columns = graph.tensor(*input).ranges.iter().zip(scales.iter().cycle());
                match columns.map(|(&input, scale)| in_floats(scale, input)).collect() {
                    Some(columns) => Self::Rescale(columns, *rounding),
                    None => Self::Requantise(scales.clone(), *rounding),
                }
            }
            &Op::Table { first, entries, fields, ref values, .. } => {
                Self::Table { first: first as f64, entries, fields, values: values.clone() }
            }
            Op::Trees { trees, .. } => Self::Trees(Forest::new(trees)),
        }
    }

    /// Computes `output` from `operands`. Each holds `tiles` tensors.
    pub fn apply(&self, operands: &[&[Lanes]], tiles: usize, output: &mut [Lanes]) {
        let (input, size) = (operands.first().copied().unwrap_or_default(), output.len() / tiles);
        let tile = |operand: usize, tile: usize| {
            let size = operands[operand].len() / tiles;
            &operands[operand][tile * size..][..size]
        };
        match self {
            Self::Constant(values) => fill(output, values.iter().cycle().map(|&value| Lanes::splat(value))),
            Self::View(sources) => {
                for (index, output) in output.chunks_exact_mut(size).enumerate() {
                    let parts: Vec<&[Lanes]> = (0..operands.len()).map(|operand| tile(operand, index)).collect();
                    // Through `fill`, each value would pass the stack unaligned, which is several times slower.
                    for (output, &(operand, at)) in output.iter_mut().zip(sources) {
                        *output = parts[operand as usize][at as usize];
                    }
                }
            }
            Self::Binary(kind, [left, right]) => {
                for (index, output) in output.chunks_exact_mut(size).enumerate() {
                    let (a, b) = (tile(0, index), tile(1, index));
                    binary(*kind, left.iter().zip(right).map(|(&i, &j)| (&a[i as usize], &b[j as usize])), output);
                }
            }
            Self::Select(indices) => {
                for (index, output) in output.chunks_exact_mut(size).enumerate() {
                    let parts: [&[Lanes]; 3] = from_fn(|operand| tile(operand, index));
                    let choose = |at: usize| {
                        let [condition, a, b] = from_fn(|operand| &parts[operand][indices[operand][at] as usize].0);
                        Lanes(from_fn(|lane| if condition[lane] != 0.0 { a[lane] } else { b[lane] }))
                    };
                    fill(output, (0..size).map(choose));
                }
            }
            Self::SquareRoot => fill(output, input.iter().map(|value| value.map(|value| value.sqrt().floor()))),
            Self::Reduce(kind, axis) => reduce(*kind, input, Axis { outer: axis.outer * tiles, ..*axis }, output),
            Self::Product(product) => product.apply(input, output),
            Self::MatMul(lengths) => lanes::matmul(input, operands[1], *lengths, output),
            Self::Rescale(columns, Rounding::Floor) => rescale(input, columns, output, f64::floor),
            Self::Rescale(columns, Rounding::HalfEven) => rescale(input, columns, output, f64::round_ties_even),
            Self::Requantise(scales, rounding) => {
                let pairs = input.iter().zip(scales.iter().cycle());
                fill(
                    output,
                    pairs.map(|(value, scale)| value.map(|value| scale.apply(value as i64, *rounding) as f64)),
                );
            }
            Self::Table { first, entries, fields, values } => {
                look_up(input, *first, values.chunks_exact(entries * fields), *fields, output);
            }
            Self::Trees(forest) => forest.apply(input, tiles, output),
        }
    }
}

#[inline(always)]
fn fill(output: &mut [Lanes], values: impl Iterator<Item = Lanes>) {
    for (output, value) in output.iter_mut().zip(values) {
        *output = value;
        lanes::one_at_a_time();
    }
}

/// Reads one of the `tables` after another, each of which begins at the address `first`.
#[inline(never)]
fn look_up(input: &[Lanes], first: f64, tables: ChunksExact<i32>, fields: usize, output: &mut [Lanes]) {
    let entry = |table: &[i32], row: f64, field: usize| table[row.to_bits() as u32 as usize * fields + field];
    if let (1, 1, Some(table)) = (fields, tables.len(), tables.clone().next()) {
        // The usual case needs no bounds check, which leaves the loads free to overlap.
        let Some(last) = table.len().checked_sub(1) else { return };
        let found = |address: f64| table[((address - first + LOW_BITS).to_bits() as u32 as usize).min(last)].into();
        return fill(output, input.iter().map(|addresses| addresses.map(found)));
    }
    for ((addresses, table), output) in input.iter().zip(tables.cycle()).zip(output.chunks_exact_mut(fields)) {
        let rows = addresses.map(|address| address - first + LOW_BITS);
        fill(output, (0..).map(|field| rows.map(|row| entry(table, row, field).into())));
    }
}

/// The factor and the bounds of `scale`, if `f64` applies them exactly to every value of `input`.
fn in_floats(&Scale { multiplier, shift, clamp }: &Scale, input: Range) -> Option<[f64; 3]> {
    let odd = multiplier.unsigned_abs() >> multiplier.trailing_zeros().min(63);
    let exact = u128::from(odd) * u128::from(input.magnitude().max(1)) < 1 << 53;
    let saturates = shift <= SATURATING_SHIFT && clamp.fits_i32() && odd < 1 << 53;
    (exact || saturates).then(|| [multiplier as f64 / (1u64 << shift) as f64, clamp.lo as f64, clamp.hi as f64])
}

#[inline(never)]
fn rescale(input: &[Lanes], columns: &[[f64; 3]], output: &mut [Lanes], round: impl Fn(f64) -> f64) {
    for (input, output) in input.chunks_exact(columns.len()).zip(output.chunks_exact_mut(columns.len())) {
        let scaled = |(value, &[factor, lo, hi]): (&Lanes, &[f64; 3])| {
            value.map(|value| lanes::min(lanes::max(round(value * factor), lo), hi))
        };
        fill(output, input.iter().zip(columns).map(scaled));
    }
}

fn binary<'a>(kind: Binary, pairs: impl Iterator<Item = (&'a Lanes, &'a Lanes)>, output: &mut [Lanes]) {
    match kind {
        Binary::Add => fill(output, pairs.map(|(a, b)| a.zip(b, |a, b| a + b))),
        Binary::Subtract => fill(output, pairs.map(|(a, b)| a.zip(b, |a, b| a - b))),
        Binary::Multiply => fill(output, pairs.map(|(a, b)| a.zip(b, |a, b| a * b))),
        Binary::Divide => fill(output, pairs.map(|(a, b)| a.zip(b, |a, b| (a / b).floor()))),
        Binary::AtLeast => fill(output, pairs.map(|(a, b)| a.zip(b, |a, b| if a >= b { 1.0 } else { 0.0 }))),
    }
}

fn reduce(kind: Reduction, input: &[Lanes], axis: Axis, output: &mut [Lanes]) {
    match kind {
        Reduction::Sum => lanes::reduce(input, axis, output, |a, b| a + b),
        Reduction::Max => lanes::reduce(input, axis, output, lanes::max),
        Reduction::Or => lanes::reduce(input, axis, output, |a, b| (a as u64 | b as u64) as f64),
        Reduction::ArgMax => lanes::arg_max(input, axis, output),
    }
}
