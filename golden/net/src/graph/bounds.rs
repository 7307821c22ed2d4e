//! The worst-case range of each operator's result, from its operands' ranges alone.

use super::{Binary, Op, Reduction, Scale, Tensor, wiring};
use crate::{Error, Range, require};

/// Every value that a node reads, and every partial sum, stays below this, so that an `f64` holds it exactly.
pub(super) const EXACT: u64 = 1 << 53;
/// Below this, an `f64` quotient or root never rounds up to a whole number.
const ROUNDABLE: u64 = 1 << 52;
/// A scaled value stays below this, which leaves room for rounding in an `i64` and in the proofs' field.
const SCALED: u128 = 1 << 60;
const MAX_SHIFT: u32 = 56;

/// A sum whose terms may be added in any order.
#[derive(Clone, Copy, Default)]
struct Sum {
    lo: i128,
    hi: i128,
    /// The sum of the terms' magnitudes, which bounds every partial sum.
    reach: i128,
}

impl Sum {
    /// Adds `factor` times a value in `range`.
    fn plus(self, factor: i64, range: Range) -> Self {
        let (a, b) = (i128::from(factor) * i128::from(range.lo), i128::from(factor) * i128::from(range.hi));
        Self { lo: self.lo + a.min(b), hi: self.hi + a.max(b), reach: self.reach + a.abs().max(b.abs()) }
    }

    fn of(terms: impl IntoIterator<Item = (i64, Range)>) -> Result<Range, Error> {
        terms.into_iter().fold(Self::default(), |sum, (factor, range)| sum.plus(factor, range)).range()
    }

    fn range(self) -> Result<Range, Error> {
        require!(self.reach < EXACT.into(), "a sum or a product can reach {}; the limit is 2^53", self.reach);
        Ok(Range::new(self.lo as i64, self.hi as i64))
    }
}

/// The range of each column of the result of `op`, which has this `shape`.
pub(super) fn ranges(op: &Op, operands: &[&Tensor], shape: &[usize]) -> Result<Vec<Range>, Error> {
    let columns = shape[shape.len() - 1];
    let each = |range: &dyn Fn(usize) -> Result<Range, Error>| (0..columns).map(range).collect();
    match op {
        Op::Input(ranges) => {
            require!(ranges.iter().all(|range| range.fits_i32()), "its ranges do not fit 32 bits");
            Ok(ranges.clone())
        }
        Op::Constant { values, .. } => Ok(by_column(columns, values.iter().map(|&value| Range::new(value, value)))),
        Op::View(view, _) => {
            let sources = wiring::view(view, &operands.iter().map(|tensor| &tensor.shape[..]).collect::<Vec<_>>());
            let range = |(operand, index): (u32, u32)| operands[operand as usize].range(index as usize);
            Ok(by_column(columns, sources.into_iter().map(range)))
        }
        Op::Binary(kind, ..) => each(&|column| binary(*kind, operands[0].range(column), operands[1].range(column))),
        Op::Select(..) => {
            require!(Range::new(0, 1).covers(operands[0].hull()), "its condition is not zero or one");
            each(&|column| Ok(operands[1].range(column).hull(operands[2].range(column))))
        }
        Op::SquareRoot(_) => each(&|column| {
            let Range { lo, hi } = operands[0].range(column);
            require!(lo >= 0 && hi.unsigned_abs() < ROUNDABLE, "it takes {lo} to {hi}; expected 0 to 2^52");
            Ok(Range::new(lo.isqrt(), hi.isqrt()))
        }),
        Op::Reduce(kind, _, axis) if axis + 1 == shape.len() => each(&|_| reduce(*kind, &operands[0].ranges, 1)),
        Op::Reduce(kind, _, axis) => {
            each(&|column| reduce(*kind, &[operands[0].range(column)], operands[0].shape[*axis]))
        }
        Op::Linear { weights, biases, .. } => products(weights, biases, &operands[0].ranges, 1),
        Op::Convolution { weights, biases, groups, .. } => {
            let padded: Vec<Range> = operands[0].ranges.iter().map(|range| range.hull(Range::new(0, 0))).collect();
            products(weights, biases, &padded, *groups)
        }
        Op::MatMul(..) => {
            let (left, count) = (operands[0].hull(), operands[0].ranges.len() as i64);
            each(&|column| Sum::of([(count, binary(Binary::Multiply, left, operands[1].range(column))?)]))
        }
        Op::Requantise { scales, rounding, .. } => each(&|column| {
            let (scale, input) = (scales[column % scales.len()], operands[0].range(column));
            check_scale(scale, input).map_err(|error| Error(format!("column {column}: {error}")))?;
            Ok(Range::of([input.lo, input.hi].map(|value| scale.apply(value, *rounding))))
        }),
        Op::Table { first, entries, fields, values, .. } => {
            let Range { lo, hi } = operands[0].hull();
            let held = first.unsigned_abs() < ROUNDABLE && lo >= *first && hi.abs_diff(*first) < *entries as u64;
            require!(held, "its addresses are {lo} to {hi}, but it has {entries} entries from {first}");
            let all = values.iter().map(|&value| Range::new(value.into(), value.into()));
            if *fields > 1 {
                return Ok(by_column(*fields, all));
            }
            let tables: Vec<Range> =
                values.chunks(*entries).map(|table| Range::of(table.iter().map(|&value| value.into()))).collect();
            each(&|column| Ok(tables[column % tables.len()]))
        }
        Op::Trees { trees, .. } => {
            let mut sums = vec![Sum::default(); columns];
            for tree in trees {
                for (offset, sum) in sums[tree.first_output..][..tree.width].iter_mut().enumerate() {
                    *sum = sum.plus(1, tree.range(offset));
                }
            }
            sums.into_iter().map(Sum::range).collect()
        }
    }
}

/// The hull of each column of a tensor whose values have these `ranges`.
fn by_column(columns: usize, mut ranges: impl Iterator<Item = Range>) -> Vec<Range> {
    let mut hulls: Vec<Range> = ranges.by_ref().take(columns).collect();
    for (column, range) in (0..columns).cycle().zip(ranges) {
        hulls[column] = hulls[column].hull(range);
    }
    hulls
}

fn binary(kind: Binary, a: Range, b: Range) -> Result<Range, Error> {
    match kind {
        Binary::Add => Sum::of([(1, a), (1, b)]),
        Binary::Subtract => Sum::of([(1, a), (-1, b)]),
        Binary::Multiply => Ok(Sum::of([(a.lo, b)])?.hull(Sum::of([(a.hi, b)])?)),
        Binary::Divide => {
            require!(b.lo > 0, "its divisor can be {}; expected a positive one", b.lo);
            require!(a.magnitude() < ROUNDABLE, "its dividend can reach {}; the limit is 2^52", a.magnitude());
            Ok(Range::of([a.lo, a.hi].into_iter().flat_map(|a| [b.lo, b.hi].map(|b| kind.apply(a, b)))))
        }
        Binary::AtLeast => Ok(Range::new(0, 1)),
    }
}

/// A reduction of `copies` values in each of `ranges`.
fn reduce(kind: Reduction, ranges: &[Range], copies: usize) -> Result<Range, Error> {
    let greatest = |bound: fn(&Range) -> i64| ranges.iter().map(bound).max().expect("no axis is empty");
    let (lo, hi) = (greatest(|range| range.lo), greatest(|range| range.hi));
    match kind {
        Reduction::Sum => Sum::of(ranges.iter().map(|&range| (copies as i64, range))),
        Reduction::Max => Ok(Range::new(lo, hi)),
        Reduction::ArgMax => Ok(Range::new(0, (ranges.len() * copies) as i64 - 1)),
        Reduction::Or => {
            require!(!ranges.iter().any(|range| range.signed()), "it takes values that can be negative");
            Ok(Range::new(lo, (hi as u64 + 1).next_power_of_two() as i64 - 1))
        }
    }
}

/// The range of each biased row of `weights` times the `inputs` of its group, which repeat along the row.
fn products(weights: &[i16], biases: &[i64], inputs: &[Range], groups: usize) -> Result<Vec<Range>, Error> {
    let (channels, rows) = (inputs.len() / groups, biases.len() / groups);
    let range = |(index, (row, &bias)): (usize, (&[i16], &i64))| {
        let inputs = inputs[index / rows * channels..][..channels].iter().cycle();
        let terms = row.iter().zip(inputs).map(|(&weight, &input)| (weight.into(), input));
        Sum::of(terms.chain([(bias, Range::new(1, 1))])).map_err(|error| Error(format!("column {index}: {error}")))
    };
    weights.chunks(weights.len() / biases.len()).zip(biases).enumerate().map(range).collect()
}

fn check_scale(Scale { multiplier, shift, clamp }: Scale, input: Range) -> Result<(), Error> {
    require!(shift <= MAX_SHIFT, "the shift is {shift}; expected at most {MAX_SHIFT}");
    let reachable = clamp.lo <= clamp.hi && i128::from(clamp.lo).max(-i128::from(clamp.hi)) < SCALED as i128;
    require!(reachable, "the clamp from {} to {} holds no value below 2^60", clamp.lo, clamp.hi);
    let product = u128::from(input.magnitude()) * u128::from(multiplier.unsigned_abs());
    require!(product < SCALED, "the scaled value can reach {product}; the limit is 2^60");
    Ok(())
}
