//! Comparisons, choices, rounding and trees: the nodes whose output jumps.

use phaze_net::Range;
use phaze_net::graph::{Binary, Op, Scale, TreeNode};

use super::{
    convert::{Conversion, WIDE_HEADROOM, coarse, within},
    fixed::{Cell, Fixed},
    grid::{Grid, Share, WIDE_BITS},
    lowering::{Lowering, meeting},
};
use crate::Result;
use crate::float::{Cut, Forest, Levels};

/// Numbers that differ by less than this share are the same float32.
const FLOAT_RESOLUTION: f64 = 5e-8;
/// A value is rounded to so many bits of a fraction first, so that a third of three is not below one.
const FRACTION_BITS: u32 = 22;

/// The least integer of `cell`, whose gain is not negative, that passes `cut`.
///
/// A threshold is often a value that events really have. So the integer which an input at the threshold is rounded to
/// goes the way of that value, unless it is that of zero, which is more common still.
fn first_passing(cell: &Cell, Cut { value, strict }: Cut) -> i64 {
    let (distance, never) = (value - cell.offset, cell.range.hi + 1);
    let slack =
        (FLOAT_RESOLUTION * value.abs().min(f64::MAX)).max(if distance.abs() > cell.blur { cell.blur } else { 0.0 });
    match (cell.gain == 0.0, strict) {
        (true, true) if distance + slack < 0.0 => cell.range.lo,
        (true, false) if distance - slack <= 0.0 => cell.range.lo,
        (true, _) => never,
        (false, true) => ((((distance + slack) / cell.gain).floor() + 1.0) as i64).clamp(cell.range.lo, never),
        (false, false) => (((distance - slack) / cell.gain).ceil() as i64).clamp(cell.range.lo, never),
    }
}

impl Lowering {
    /// One where `x` is at least the bound of its value, and else zero.
    pub fn at_least(&mut self, x: &Fixed, bounds: &[f64]) -> Result<Fixed> {
        // With a negative gain, the integers that pass are those before the first that fails.
        let threshold = |(cell, &value): (&Cell, &f64)| match cell.gain < 0.0 {
            true => first_passing(&cell.affine(-1.0, 0.0), Cut { value: -value, strict: true }),
            false => first_passing(cell, Cut { value, strict: false }),
        };
        let thresholds = self.push(Op::Constant {
            shape: x.shape.clone(),
            values: x.cells.iter().zip(bounds).map(threshold).collect(),
        })?;
        let meaning = |index: usize| if x.cells[index].gain < 0.0 { (-1.0, 1.0) } else { (1.0, 0.0) };
        self.emit(Op::Binary(Binary::AtLeast, x.value, thresholds), meaning)
    }

    pub fn select(&mut self, condition: &Fixed, yes: &Fixed, no: &Fixed) -> Result<Fixed> {
        let is_constant = |x: &Fixed| x.cells.iter().all(|cell| cell.gain == 0.0);
        let shape = phaze_net::graph::broadcast(&[&condition.shape, &yes.shape, &no.shape])?;
        if is_constant(condition) && condition.cells.iter().all(|cell| cell.offset == 0.0) {
            return self.expand(no, &shape);
        }
        let condition = self.whole(condition, Range::new(0, 1))?;
        if is_constant(yes) && is_constant(no) {
            let cells = meeting([&condition, yes, no])?;
            let scaled = |index: usize, cell: Cell| {
                cell.affine(cells[index][1].offset - cells[index][2].offset, cells[index][2].offset)
            };
            return Ok(self.expand(&condition, &shape)?.map(scaled));
        }
        let [yes, no] = self.align([yes, no], Grid::wide(Share::Column))?;
        let cells = meeting([&condition, &yes, &no])?;
        let chosen =
            self.emit(Op::Select(condition.value, yes.value, no.value), |index| (cells[index][1].gain, 0.0))?;
        Ok(chosen.map(|index, cell| Cell { blur: cells[index][1].blur.max(cells[index][2].blur), ..cell }))
    }

    pub fn quantise(&mut self, x: &Fixed, levels: &Levels) -> Result<Fixed> {
        let mut sum: Option<Fixed> = None;
        for piece in &levels.pieces {
            let x = x.affine(piece.sign, piece.shift);
            let reach =
                x.cells.iter().map(|cell| cell.reach(WIDE_HEADROOM)).fold(0.0, f64::max).min(2f64.powi(48)) as i64 + 1;
            let clamp = within(coarse(Range::new(-reach, reach)), piece.range);
            let shift = (WIDE_BITS.saturating_sub(clamp.bits())).min(FRACTION_BITS);
            let target = (f64::from(1u32 << shift).recip(), Range::new(clamp.lo << shift, clamp.hi << shift));
            let (input, scales) =
                (self.convert(&x, Conversion::NEAREST, |_| target)?.value, vec![Scale { multiplier: 1, shift, clamp }]);
            let level =
                self.emit(Op::Requantise { input, scales, rounding: levels.rounding }, |_| (piece.sign, 0.0))?;
            sum = Some(if let Some(sum) = sum { self.sum(Binary::Add, &sum, &level)? } else { level });
        }
        Ok(sum.expect("a quantiser has a piece").affine(levels.gain, levels.offset))
    }

    pub fn trees(&mut self, x: &Fixed, forest: &Forest) -> Result<Fixed> {
        let rising = x.cells.iter().all(|cell| cell.gain >= 0.0);
        let [x] = if rising { [x.clone()] } else { self.align([x], Grid::wide(Share::Column))? };
        let mut trees = forest.trees.clone();
        for node in trees.iter_mut().flat_map(|tree| &mut tree.nodes) {
            if let TreeNode::Split { feature, threshold, .. } = node {
                *threshold = first_passing(&x.cells[*feature as usize], forest.cuts[*threshold as usize]);
            }
        }
        self.emit(Op::Trees { input: x.value, outputs: forest.outputs, trees }, |_| (forest.step, 0.0))
    }
}
