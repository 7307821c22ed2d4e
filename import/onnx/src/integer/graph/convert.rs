//! Brings a tensor to other steps and ranges. All rounding between nodes happens here.

use itertools::Itertools;
use phaze_net::graph::{Binary, Op, Scale, Value};
use phaze_net::{Range, Rounding};

use super::{
    fixed::{Cell, Fixed},
    lowering::Lowering,
};
use crate::Result;

/// A tensor that no product or table reads saturates at this many times its typical value, or later.
pub const WIDE_HEADROOM: f64 = 4096.0;
/// A product with a multiplier has at most this many bits, so that the fast evaluator can take it in an `f64`.
const PRODUCT_BITS: i32 = 53;
/// Of these, the value keeps at most so many, if the multiplier needs the rest.
const VALUE_BITS: i32 = 33;
const MAX_SHIFT: i32 = 56;
const ROUNDING: Rounding = Rounding::HalfEven;

#[derive(Clone, Copy, PartialEq)]
pub enum Offsets {
    /// The new integers stand for the old ones. The cells keep their offsets.
    Keep,
    /// The new integers stand for the values, and no offset remains.
    Apply,
}

/// The steps by which one value is converted.
#[derive(Clone, Copy, PartialEq)]
struct Plan {
    /// Makes room for the multiplier, if that needs it.
    first: Option<Scale>,
    scale: Scale,
    constant: i64,
}

fn bits(range: Range) -> i32 {
    64 - range.magnitude().leading_zeros() as i32
}

impl Plan {
    /// For `cell`, whose integer the graph believes to lie in `held`.
    fn new(cell: &Cell, held: Range, step: f64, constant: i64, clamp: Range) -> Self {
        let mut ratio = if cell.range.magnitude() == 0 { 1.0 } else { cell.gain / step };
        let window = Range::new(clamp.lo - constant, clamp.hi - constant);
        let length = 53 - ratio.to_bits().trailing_zeros().min(52) as i32;
        let fits = |range: Range| {
            (length + bits(range) <= PRODUCT_BITS || bits(range) <= VALUE_BITS)
                && ratio.abs() * (range.magnitude() as f64) < 2f64.powi(59)
        };
        let (mut first, mut own, mut held) = (None, cell.range, held);
        if !fits(held) {
            // Values beyond the window saturate anyway.
            let reach = (cell.centred().reach(WIDE_HEADROOM) / cell.gain.abs()).max(1.0);
            let limit =
                (window.magnitude() as f64 / ratio.abs()).min(if length > 1 { reach } else { f64::INFINITY }) + 1.0;
            let kept = Range::of([own.lo, own.hi].map(|end| end.clamp(-(limit as i64), limit as i64)));
            let shift = if fits(kept) { 0 } else { (bits(kept) - VALUE_BITS).max(0) as u32 };
            own = Range::of([kept.lo, kept.hi].map(|end| ROUNDING.shift_right(end, shift)));
            (first, held, ratio) =
                (Some(Scale { multiplier: 1, shift, clamp: own }), own, ratio * f64::from(1u32 << shift));
        }
        let shift = (PRODUCT_BITS - bits(held) - libm::frexp(ratio).1).clamp(0, MAX_SHIFT);
        let greatest = (1i64 << 59) / held.magnitude().max(1) as i64;
        let multiplier = (libm::ldexp(ratio, shift).round() as i64).clamp(-greatest, greatest);
        let spare = multiplier.trailing_zeros().min(shift as u32);
        let scale = Scale { multiplier: multiplier >> spare, shift: shift as u32 - spare, clamp: window };
        let clamp = Range::of([own.lo, own.hi].map(|end| scale.apply(end, ROUNDING)));
        Self { first, scale: Scale { clamp, ..scale }, constant }
    }

    fn range(&self) -> Range {
        Range::new(self.scale.clamp.lo + self.constant, self.scale.clamp.hi + self.constant)
    }

    fn only_clamps(&self) -> bool {
        (self.first, self.scale.multiplier, self.scale.shift, self.constant) == (None, 1, 0, 0)
    }
}

impl Lowering {
    /// `x` with the step and the clamp that `target` gives for each index.
    pub fn convert(&mut self, x: &Fixed, offsets: Offsets, target: impl Fn(usize) -> (f64, Range)) -> Result<Fixed> {
        let source = x.unclamped.unwrap_or(x.value);
        let (held, clamped) = (self.builder.tensor(source), self.builder.tensor(x.value));
        let (mut plans, mut cells, mut idle) = (Vec::<Plan>::new(), Vec::new(), true);
        for (index, cell) in x.cells.iter().enumerate() {
            let ((step, clamp), offset) = (target(index), if offsets == Offsets::Keep { cell.offset } else { 0.0 });
            let constant = (((cell.offset - offset) / step).round() as i64).clamp(-1 << 51, 1 << 51);
            // Most cells are like the one in the row above.
            let plan = match index.checked_sub(x.columns()) {
                Some(above) if x.cells[above] == *cell && target(above) == (step, clamp) => plans[above],
                _ => Plan::new(cell, held.range(index), step, constant, clamp),
            };
            idle &= plan.only_clamps() && clamp.covers(clamped.range(index));
            cells.push(Cell { gain: step, offset, range: plan.range(), ..*cell });
            plans.push(plan);
        }
        let shape = x.shape.clone();
        if idle {
            return Ok(Fixed { shape, cells, ..*x });
        }
        if cells.iter().all(|cell| cell.range.span() == 0) {
            let value = self.push(Op::Constant {
                shape: shape.clone(),
                values: cells.iter().map(|cell| cell.range.lo).collect(),
            })?;
            return Ok(Fixed { value, unclamped: None, shape, cells });
        }
        let unclamped = plans.iter().all(Plan::only_clamps).then_some(source);
        Ok(Fixed { value: self.follow(source, &shape, &plans)?, unclamped, shape, cells })
    }

    /// Adds the nodes of `plans`. A node has a scale for each column, so the axes along which plans differ are joined.
    fn follow(&mut self, source: Value, shape: &[usize], plans: &[Plan]) -> Result<Value> {
        let period = |axis: usize| shape[axis..].iter().product::<usize>();
        let repeats = |&axis: &usize| plans.iter().zip(&plans[period(axis)..]).all(|(a, b)| a == b);
        let axis = (0..shape.len()).rev().find(repeats).expect("the whole tensor is a period");
        let plans = &plans[..period(axis)];
        let mut value = self.reshaped(source, &[&shape[..axis], &[plans.len()]].concat())?;
        if plans.iter().any(|plan| plan.first.is_some()) {
            value = self.requantise(value, plans.iter().map(|plan| plan.first.unwrap_or(Scale::IDENTITY)).collect())?;
        }
        let held = &self.builder.tensor(value).ranges;
        let idle = |(Plan { scale, .. }, &held): (&Plan, _)| {
            (scale.multiplier, scale.shift) == (1, 0) && scale.clamp.covers(held)
        };
        if !plans.iter().zip(held).all(idle) {
            value = self.requantise(value, plans.iter().map(|plan| plan.scale).collect())?;
        }
        if plans.iter().any(|plan| plan.constant != 0) {
            let values = plans.iter().map(|plan| plan.constant).collect();
            let constants = self.push(Op::Constant { shape: vec![plans.len()], values })?;
            value = self.push(Op::Binary(Binary::Add, value, constants))?;
        }
        self.reshaped(value, shape)
    }

    /// `input` under one scale for each column, or one for all.
    pub fn requantise(&mut self, input: Value, mut scales: Vec<Scale>) -> Result<Value> {
        scales.truncate(if scales.iter().all_equal() { 1 } else { scales.len() });
        self.push(Op::Requantise { input, scales, rounding: ROUNDING })
    }

    /// `x` as whole numbers within `clamp`.
    pub fn whole(&mut self, x: &Fixed, clamp: Range) -> Result<Fixed> {
        self.convert(x, Offsets::Apply, |_| (1.0, clamp))
    }
}
