//! Sums, products and quotients of tensors.

use itertools::Itertools;
use phaze_net::Range;
use phaze_net::graph::{Binary, Op, Reduction, Scale, wiring::Axis};

use super::{
    convert::{Conversion, Offsets},
    fixed::{Cell, Fixed},
    grid::{Grid, Share, WIDE_BITS},
    lowering::{Lowering, meeting},
};
use crate::Result;

/// The bits of a dividend and of a divisor. The quotient of typical values has their difference.
const DIVIDEND_BITS: u32 = 52;
const DIVISOR_BITS: u32 = 30;

impl Lowering {
    /// `a + b` or `a - b`.
    pub fn sum(&mut self, kind: Binary, a: &Fixed, b: &Fixed) -> Result<Fixed> {
        let sign = if kind == Binary::Add { 1.0 } else { -1.0 };
        let [a, b] = self.align([a, b], Grid { offsets: Offsets::Keep, ..Grid::wide(Share::Column) })?;
        let pairs = meeting([&a, &b])?;
        let meaning = |index: usize| (pairs[index][0].gain, pairs[index][0].offset + sign * pairs[index][1].offset);
        let sum = self.emit(Op::Binary(kind, a.value, b.value), meaning)?;
        Ok(sum.map(|index, cell| Cell { typical: pairs[index][0].typical + pairs[index][1].typical, ..cell }))
    }

    pub fn multiply(&mut self, a: &Fixed, b: &Fixed) -> Result<Fixed> {
        let (a, b) = if a.hull().bits() <= b.hull().bits() { (a, b) } else { (b, a) };
        let grid = self.narrow(Share::Column, WIDE_BITS);
        let [narrow] = self.align([a], grid)?;
        // What a mask does not need of its bits, the other factor may have.
        let bits = (2 * grid.bits - self.builder.tensor(narrow.value).hull().bits()).min(WIDE_BITS);
        let [other] = if std::ptr::eq(a, b) { [narrow.clone()] } else { self.align([b], Grid { bits, ..grid })? };
        let pairs = meeting([&narrow, &other])?;
        self.emit(Op::Binary(Binary::Multiply, narrow.value, other.value), |index| {
            (pairs[index][0].gain * pairs[index][1].gain, 0.0)
        })
    }

    /// A divisor of zero counts as the least positive one. On the calibration events, the quotient reaches `peak`.
    pub fn divide(&mut self, a: &Fixed, b: &Fixed, peak: f64) -> Result<Fixed> {
        let typical = |x: &Fixed| x.cells.iter().map(|cell| cell.reach(1.0)).fold(0.0, f64::max);
        // The greatest quotient lies this many bits above that of the greatest operands.
        let span = libm::log2(peak * typical(b) / typical(a)) as u32;
        let further =
            if self.precision.fine_divisors { span.saturating_sub(2).min(WIDE_BITS - DIVISOR_BITS) } else { 0 };
        let filled = |bits| Grid { bits, fill: true, ..self.narrow(Share::Column, bits) };
        let (dividend, divisor) = (filled(DIVIDEND_BITS), filled(DIVISOR_BITS + further));
        let ([a], [b]) = (self.align([a], dividend)?, self.align([b], divisor)?);
        let (mut top, mut bottom) = (a.value, b.value);
        if b.hull().signed() {
            let zero = self.push(Op::Constant { shape: vec![1], values: vec![0] })?;
            let positive = self.push(Op::Binary(Binary::AtLeast, bottom, zero))?;
            for value in [&mut top, &mut bottom] {
                let negated = self.push(Op::Binary(Binary::Subtract, zero, *value))?;
                *value = self.push(Op::Select(positive, *value, negated))?;
            }
        }
        let bottom =
            self.requantise(bottom, vec![Scale { clamp: Range::new(1, divisor.clamp().hi), ..Scale::IDENTITY }])?;
        let pairs = meeting([&a, &b])?;
        self.emit(Op::Binary(Binary::Divide, top, bottom), |index| (pairs[index][0].gain / pairs[index][1].gain, 0.0))
    }

    pub fn reduce(&mut self, kind: Reduction, x: &Fixed, axis: usize) -> Result<Fixed> {
        let (mut grid, axis_of) = (Grid::wide(Share::along(x, axis)), Axis::of(&x.shape, axis));
        if kind == Reduction::Sum {
            (grid.offsets, grid.bits) =
                (Offsets::Keep, WIDE_BITS + 2 - axis_of.length.next_power_of_two().ilog2().max(2));
        }
        let [x] = self.align([x], grid)?;
        let cells = |run: &mut dyn Iterator<Item = usize>| {
            run.fold((0.0, 0.0), |(_, sum), at| (x.cells[at].gain, sum + x.cells[at].offset))
        };
        let meanings = axis_of.runs().map(|mut run| cells(&mut run)).collect_vec();
        self.emit(
            Op::Reduce(kind, x.value, axis),
            |index| if kind == Reduction::ArgMax { (1.0, 0.0) } else { meanings[index] },
        )
    }

    /// `x` between the `lowest` and the `highest` bound of each of its values, which may be infinite.
    pub fn clip(&mut self, x: &Fixed, lowest: &[f64], highest: &[f64]) -> Result<Fixed> {
        if lowest.iter().all_equal() && highest.iter().all_equal() {
            return self.clamp(x, |_| (lowest[0], highest[0]));
        }
        // Bounds that differ may be learned, so they become offsets and stay out of the clamps.
        let raised = self.raise(x, lowest)?.affine(-1.0, 0.0);
        Ok(self.raise(&raised, &highest.iter().map(|bound| -bound).collect_vec())?.affine(-1.0, 0.0))
    }

    /// The greater of each value of `x` and its floor.
    fn raise(&mut self, x: &Fixed, floors: &[f64]) -> Result<Fixed> {
        let floor = |index: usize| Some(floors[index]).filter(|&floor| floor > x.cells[index].bounds().0);
        let lowered = x.map(|index, cell| cell.affine(1.0, -floor(index).unwrap_or(0.0)));
        let rest = self.clamp(&lowered, |index| (floor(index).map_or(f64::NEG_INFINITY, |_| 0.0), f64::INFINITY))?;
        Ok(rest.map(|index, cell| cell.affine(1.0, floor(index).unwrap_or(0.0))))
    }

    fn clamp(&mut self, x: &Fixed, bounds: impl Fn(usize) -> (f64, f64)) -> Result<Fixed> {
        let grid = Grid::wide(Share::Column);
        // The step must suit what comes out, which may lie far within what goes in, or beyond it.
        let outside = |index: usize, cell: Cell| {
            let (lo, hi) = bounds(index);
            Cell { typical: cell.typical.min(lo.abs().max(hi.abs())), ..cell }
        };
        let forced = x.map(|index, _| Cell::constant(0f64.max(bounds(index).0).min(bounds(index).1)));
        let marks = (0..x.cells.len()).map(&bounds).dedup().flat_map(|(lo, hi)| [lo, hi]).collect_vec();
        let steps = grid.steps(&[&x.map(outside), &forced], &marks);
        let mut clipped = self.convert(x, Conversion::FINE, |index| {
            let ((lo, hi), step) = (bounds(index), steps[index % steps.len()]);
            // A positive bound guards a logarithm or a division, so it stays positive.
            let least = if lo > 0.0 { (lo / step).round().max(1.0) } else { (lo / step).round() };
            let [lo, hi] = [least, (hi / step).round()].map(|bound| grid.clamp().clamp_value(bound as i64));
            (step, Range::new(lo.min(hi), hi))
        })?;
        clipped.unclamped.take_if(|_| marks.iter().any(|mark| mark.is_normal()));
        Ok(clipped.map(|index, cell| Cell {
            typical: outside(index, cell).typical.max(forced.cells[index].offset.abs()),
            ..cell
        }))
    }

    /// `x` times the slope of each of its values where it is negative.
    pub fn leaky(&mut self, x: &Fixed, slopes: &[f64]) -> Result<Fixed> {
        let (above, below) = (self.clamp(x, |_| (0.0, f64::INFINITY))?, self.clamp(x, |_| (f64::NEG_INFINITY, 0.0))?);
        self.sum(Binary::Add, &above, &below.map(|index, cell| cell.affine(slopes[index], 0.0)))
    }
}
