//! Chooses the step that a tensor is brought to.

use itertools::Itertools;
use phaze_net::Range;

use super::{
    convert::{Conversion, Offsets, WIDE_HEADROOM},
    fixed::{Cell, Fixed},
    lowering::Lowering,
};
use crate::Result;

/// The bits of a sum's operands. Two of them add up to less than 2^53.
pub const WIDE_BITS: u32 = 50;
/// A grid of so many bits is fine enough to round down.
const FINE_BITS: u32 = 22;

/// Which values have the same step.
#[derive(Clone, Copy, PartialEq)]
pub enum Share {
    Column,
    All,
}

impl Share {
    /// That which a reduction of `x` along `axis` needs.
    pub fn along(x: &Fixed, axis: usize) -> Self {
        if axis + 1 == x.shape.len() { Self::All } else { Self::Column }
    }
}

/// What a node asks of its operands.
#[derive(Clone, Copy)]
pub struct Grid {
    pub share: Share,
    pub offsets: Offsets,
    /// With the sign. They hold `headroom` times the typical values.
    pub bits: u32,
    pub headroom: f64,
    /// Whether values fill these bits, even where fewer would be exact.
    pub fill: bool,
}

impl Grid {
    /// Loses as little as the arithmetic allows.
    pub fn wide(share: Share) -> Self {
        Self { share, offsets: Offsets::Apply, bits: WIDE_BITS, headroom: WIDE_HEADROOM, fill: false }
    }

    pub fn clamp(&self) -> Range {
        let limit = Range::of_bits(self.bits, true).hi;
        Range::new(-limit, limit)
    }

    /// The step for each column of `parts`, or one for all. The `marks` are further values that should lie on it.
    pub fn steps(&self, parts: &[&Fixed], marks: &[f64]) -> Vec<f64> {
        let columns = parts.iter().map(|part| part.columns()).all_equal_value().ok();
        let groups = columns.filter(|_| self.share == Share::Column).unwrap_or(1);
        let step = |group: usize| {
            let cells = parts.iter().flat_map(|part| part.cells[group..].iter().step_by(groups));
            let cells = cells.map(|cell| if self.offsets == Offsets::Keep { cell.centred() } else { *cell });
            let reach =
                |cell: Cell| if self.fill { self.headroom * cell.reach(1.0) } else { cell.reach(self.headroom) };
            let least = cells.clone().map(reach).fold(0.0, f64::max) / self.clamp().hi as f64;
            let lattice = Lattice::of(cells, marks);
            lattice.step(least, !self.fill || least == 0.0)
        };
        (0..groups).map(step).collect()
    }
}

/// The steps to which some cells convert by a shift: `base` times a power of two.
pub struct Lattice {
    base: f64,
    /// The greatest of them at which no cell is rounded.
    exact: f64,
    /// The least at which every offset still fits the arithmetic.
    least: f64,
}

impl Lattice {
    pub fn of(cells: impl Iterator<Item = Cell> + Clone, marks: &[f64]) -> Self {
        let gains = cells.clone().map(|cell| cell.gain.abs()).filter(|&gain| gain > 0.0);
        // A clamp at a mark would show the step, and so the gain.
        let gains = gains.chain(marks.iter().map(|mark| mark.abs()).filter(|mark| mark.is_normal()));
        let base = gains.dedup().map(|gain| 2.0 * libm::frexp(gain).0).all_equal_value().unwrap_or(1.0);
        let pairs = cells.map(|cell| [cell.gain, cell.offset]).dedup();
        let numbers = pairs.clone().flatten().chain(marks.iter().copied());
        let exact = numbers
            .filter(|number| number.is_normal())
            .map(|number| lowest_bit(number / base))
            .fold(f64::INFINITY, f64::min);
        let least = pairs.map(|[gain, offset]| if gain == 0.0 { 0.0 } else { offset.abs() }).fold(0.0, f64::max);
        Self {
            base,
            exact: base * if exact.is_finite() { exact } else { 1.0 },
            least: least / (1u64 << WIDE_BITS) as f64,
        }
    }

    /// The finest step of at least `least`. If `sparing`, it is no finer than the exact one.
    pub fn step(&self, least: f64, sparing: bool) -> f64 {
        let step = self.base * power_of_two(least.max(self.least).max(1e-150) / self.base);
        if sparing { step.max(self.exact) } else { step }
    }
}

/// The least power of two that is at least `number`, which is positive.
pub fn power_of_two(number: f64) -> f64 {
    let (fraction, exponent) = libm::frexp(number);
    if fraction == 0.5 { number } else { libm::ldexp(1.0, exponent) }
}

/// The greatest power of two of which `number` is a whole multiple.
fn lowest_bit(number: f64) -> f64 {
    libm::ldexp(1.0, libm::frexp(number).1 - 53 + number.to_bits().trailing_zeros().min(52) as i32)
}

impl Lowering {
    /// `parts` on the same steps.
    pub fn align<const N: usize>(&mut self, parts: [&Fixed; N], grid: Grid) -> Result<[Fixed; N]> {
        let steps = grid.steps(&parts, &[]);
        let usual = if grid.bits >= FINE_BITS { Conversion::FINE } else { Conversion::NEAREST };
        let how = Conversion { offsets: grid.offsets, ..usual };
        let convert = |part| self.convert(part, how, |index| (steps[index % steps.len()], grid.clamp()));
        let aligned: Vec<Fixed> = parts.into_iter().map(convert).try_collect()?;
        Ok(aligned.try_into().expect("there is one for each part"))
    }

    /// The grid of a product's operand, of at most `bits`.
    pub fn narrow(&self, share: Share, bits: u32) -> Grid {
        Grid { bits: bits.min(self.precision.bits), headroom: self.precision.headroom, ..Grid::wide(share) }
    }
}
