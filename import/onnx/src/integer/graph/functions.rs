//! Functions of one value, and the softmax. Most are a table on the interval where they bend.

use std::f64::consts::{LN_2, TAU};

use itertools::Itertools;
use phaze_net::graph::{Binary, Op, Reduction, Scale, Value, View};
use phaze_net::{Range, Rounding};

use super::{
    convert::{Conversion, WIDE_HEADROOM, coarse},
    fixed::{Cell, Fixed},
    grid::{Grid, Lattice, Share, WIDE_BITS, power_of_two},
    lowering::Lowering,
    products::table_step,
};
use crate::Result;
use crate::float::{Function, Levels, Piece};
use crate::integer::units::peak;

/// The exponentials of a softmax have this many bits, and are zero for a gap as wide as this.
const EXP_BITS: u32 = 22;
const WIDEST_GAP: f64 = 16.0;
/// A table begins and ends on a multiple of about one in so many parts of its length.
const TABLE_PARTS: f64 = 16.0;
/// Each stage of a logarithm reads this many further bits of its argument.
const STAGE_BITS: u32 = 3;
/// What stands for the logarithm of the integer zero.
const LOG_OF_ZERO: f64 = -30.0;

/// A tensor as a table's addresses.
struct Addresses {
    value: Value,
    range: Range,
    /// The function's value at each.
    entries: Vec<f64>,
}

impl Lowering {
    /// `function` of `x`. On the calibration events, the result reaches `peak`.
    pub fn function(&mut self, x: &Fixed, function: Function, peak: f64) -> Result<Fixed> {
        let (every, positive) = (Range::of_bits(WIDE_BITS, true), Range::of_bits(WIDE_BITS - 1, false));
        let levels = |rounding, pieces: &[(f64, Range)]| {
            Levels::of(pieces.iter().map(|&(sign, range)| Piece { sign, shift: 0.0, range }).collect(), rounding)
        };
        match function {
            Function::Sigmoid => self.saturating(x, function, 16.0),
            Function::Tanh => self.saturating(x, function, 8.0),
            Function::Erf => self.saturating(x, function, 4.0),
            Function::Asin | Function::AtanOfSoftsign => self.saturating(x, function, 1.0),
            Function::Gelu | Function::GeluTanh => self.rectifying(x, function, (-6.0, 6.0)),
            Function::Elu(_) => self.rectifying(x, function, (-12.0, 0.0)),
            Function::Softplus | Function::Mish => self.rectifying(x, function, (-16.0, 16.0)),
            Function::Sin => self.sine(x),
            Function::Exp => self.exponential(x, peak),
            Function::Log => self.logarithm(x),
            Function::Sqrt => self.square_root(x),
            Function::Floor => self.quantise(x, &levels(Rounding::Floor, &[(1.0, every)])),
            Function::Round => self.quantise(x, &Levels::nearest(every)),
            Function::Truncate => self.quantise(x, &levels(Rounding::Floor, &[(1.0, positive), (-1.0, positive)])),
            // An integer is neither. Where the float model meets one, the judgement shows it.
            Function::IsNan | Function::IsInfinite => self.constant(&x.shape, x.cells.iter().map(|_| 0.0)),
        }
    }

    /// `x` as addresses of so many `bits`, on the part of the `domain` that it can reach.
    fn addresses(
        &mut self,
        x: &Fixed,
        domain: (f64, f64),
        bits: u32,
        function: impl Fn(f64) -> f64,
    ) -> Result<Addresses> {
        let reached = |cell: &Cell| {
            let ((lo, hi), reach) = (cell.bounds(), cell.reach(self.precision.headroom));
            [lo.max(-reach), hi.min(reach)].map(|end| end.clamp(domain.0, domain.1))
        };
        let (lo, hi) = x.cells.iter().flat_map(reached).minmax().into_option().expect("no tensor is empty");
        let step =
            Lattice::of(x.cells.iter().copied(), &[]).step((hi - lo).max(hi.abs() / 1e6) / f64::from(1 << bits), true);
        // The table is public, so its ends are round.
        let part = power_of_two(((hi - lo) / step / TABLE_PARTS).max(1.0));
        let range = Range::of([(lo / step / part).floor(), (hi / step / part).ceil()].map(|end| (end * part) as i64));
        let value = self.convert(x, Conversion::NEAREST, |_| (step, range))?.value;
        let entries =
            (range.lo..=range.hi).map(|address| function((address as f64 * step).clamp(domain.0, domain.1))).collect();
        Ok(Addresses { value, range, entries })
    }

    fn table(&mut self, Addresses { value, range, entries }: Addresses, step: f64) -> Result<Fixed> {
        let values = entries.iter().map(|entry| (entry / step).round_ties_even() as i32).collect();
        self.emit(Op::Table { input: value, first: range.lo, entries: entries.len(), fields: 1, values }, |_| {
            (step, 0.0)
        })
    }

    /// A function that is constant beyond `edge` on both sides.
    fn saturating(&mut self, x: &Fixed, function: Function, edge: f64) -> Result<Fixed> {
        let addresses = self.addresses(x, (-edge, edge), self.precision.address_bits, |x| function.apply(x))?;
        let step = table_step(peak(&addresses.entries));
        self.table(addresses, step)
    }

    /// A function that differs from a ReLU only by a constant outside `domain`. The ReLU keeps its tail.
    fn rectifying(&mut self, x: &Fixed, function: Function, domain: (f64, f64)) -> Result<Fixed> {
        let addresses = self.addresses(x, domain, self.precision.address_bits, |x| function.apply(x) - x.max(0.0))?;
        let (reach, positive) = (
            x.cells.iter().map(|cell| cell.reach(WIDE_HEADROOM)).fold(0.0, f64::max),
            Range::of_bits(WIDE_BITS, false),
        );
        let step = table_step(peak(&addresses.entries)).max(power_of_two(reach.max(1e-150) / positive.hi as f64));
        let (bend, ramp) = (self.table(addresses, step)?, self.convert(x, Conversion::FINE, |_| (step, positive))?);
        self.emit(Op::Binary(Binary::Add, ramp.value, bend.value), |_| (step, 0.0))
    }

    /// The table has one turn.
    fn sine(&mut self, x: &Fixed) -> Result<Fixed> {
        let bits = self.precision.address_bits;
        let (step, range) = (TAU / f64::from(1 << bits), Range::of_bits(bits, false));
        let input = self.convert(x, Conversion::NEAREST, |_| (step, Range::of_bits(WIDE_BITS, true)))?.value;
        let turns = self.push(Op::Requantise {
            input,
            scales: vec![Scale { shift: bits, ..Scale::IDENTITY }],
            rounding: Rounding::Floor,
        })?;
        let turned = self.requantise(turns, vec![Scale { multiplier: 1 << bits, ..Scale::IDENTITY }])?;
        let rest = self.push(Op::Binary(Binary::Subtract, input, turned))?;
        let value = self.requantise(rest, vec![Scale { clamp: range, ..Scale::IDENTITY }])?;
        let entries = (0..=range.hi).map(|address| libm::sin(address as f64 * step)).collect();
        self.table(Addresses { value, range, entries }, table_step(1.0))
    }

    /// The square of a table, which spans twice the decades that a table can.
    fn exponential(&mut self, x: &Fixed, greatest: f64) -> Result<Fixed> {
        let (half, top) = (WIDE_BITS / 2, libm::log(WIDE_HEADROOM * power_of_two(greatest.max(1e-30))));
        let domain = (top - 2.0 * LN_2 * f64::from(half + 2), top);
        let addresses = self.addresses(x, domain, self.precision.address_bits + 2, |x| libm::exp(x / 2.0))?;
        let step = power_of_two(peak(&addresses.entries)) / f64::from(1 << half);
        let root = self.table(addresses, step)?.value;
        self.emit(Op::Binary(Binary::Multiply, root, root), |_| (step * step, 0.0))
    }

    /// The first stage looks up a small argument. Each later one adds the logarithm of a further factor of up to
    /// 2^[`STAGE_BITS`], so the relative precision is the same in every decade.
    fn logarithm(&mut self, x: &Fixed) -> Result<Fixed> {
        let ([x], bits) = (self.align([x], Grid::wide(Share::Column))?, self.precision.address_bits);
        let greatest = coarse(x.hull()).hi.max(1);
        let stages = 1 + Range::new(0, greatest).bits().saturating_sub(bits).div_ceil(STAGE_BITS);
        let (range, floor) = (Range::new(0, greatest.min(1 << bits)), 1 << (bits - STAGE_BITS));
        let stage = |stage: u32| Scale {
            multiplier: 1,
            shift: stage * STAGE_BITS,
            clamp: Range::new(if stage > 0 { floor } else { 0 }, range.hi),
        };
        let column = self.reshaped(x.value, &[x.cells.len(), 1])?;
        let copies = self.push(Op::View(View::Slice { axis: 1, indices: vec![0; stages as usize] }, vec![column]))?;
        let value = self.requantise(copies, (0..stages).map(stage).collect())?;
        let entries = (0..=range.hi).map(|address| libm::log(address as f64).max(LOG_OF_ZERO)).collect();
        let (step, spare) = (table_step(-LOG_OF_ZERO), f64::from(stages - 1) * libm::log(floor as f64));
        let parts = self.table(Addresses { value, range, entries }, step)?.value;
        self.emit(Op::Reduce(Reduction::Sum, parts, 1), |index| (step, libm::log(x.cells[index].gain) - spare))
    }

    fn square_root(&mut self, x: &Fixed) -> Result<Fixed> {
        let grid = Grid { bits: WIDE_BITS + 2, fill: true, ..Grid::wide(Share::Column) };
        let steps = grid.steps(&[x], &[]);
        let x =
            self.convert(x, Conversion::FINE, |index| (steps[index % steps.len()], Range::new(0, grid.clamp().hi)))?;
        self.emit(Op::SquareRoot(x.value), |index| (x.cells[index].gain.sqrt(), 0.0))
    }

    pub fn softmax(&mut self, x: &Fixed, axis: usize) -> Result<Fixed> {
        // A mask must keep its depth, whatever the calibration events show.
        let [x] = self.align([x], Grid { headroom: f64::INFINITY, ..Grid::wide(Share::along(x, axis)) })?;
        let top = self.push(Op::Reduce(Reduction::Max, x.value, axis))?;
        let gaps = self.emit(Op::Binary(Binary::Subtract, x.value, top), |index| (x.cells[index].gain, 0.0))?;
        let addresses = self.addresses(&gaps, (-WIDEST_GAP, 0.0), self.precision.address_bits, libm::exp)?;
        let weights = self.table(addresses, f64::from(1 << EXP_BITS).recip())?.value;
        // The greatest weight alone is one.
        let sums = self.push(Op::Reduce(Reduction::Sum, weights, axis))?;
        let sums =
            self.requantise(sums, vec![Scale { clamp: Range::new(1 << EXP_BITS, i64::MAX), ..Scale::IDENTITY }])?;
        let one = self.push(Op::Constant { shape: vec![1], values: vec![1 << WIDE_BITS] })?;
        let shares = self.push(Op::Binary(Binary::Divide, one, sums))?;
        self.emit(Op::Binary(Binary::Multiply, weights, shares), |_| (((1u64 << WIDE_BITS) as f64).recip(), 0.0))
    }
}
