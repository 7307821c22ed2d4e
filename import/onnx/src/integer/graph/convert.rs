//! Brings a tensor to other steps and ranges. All rounding between nodes happens here.
//!
//! A certificate hides constants and multipliers, but shows clamps. So no clamp is moved by an offset, or set to just
//! what the weights can reach.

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
/// With this multiplier, any value but zero saturates.
const GREATEST_MULTIPLIER: i64 = 1 << 52;
/// No constant brings a value back from beyond this range, and none takes one within it past 2^53.
const BEFORE_CONSTANT: Range = Range::new(1 - (1 << 52), (1 << 52) - 1);

#[derive(Clone, Copy, PartialEq)]
pub enum Offsets {
    /// The new integers stand for the old ones. The cells keep their offsets.
    Keep,
    /// The new integers stand for the values, and no offset remains.
    Apply,
}

/// How a tensor is converted.
#[derive(Clone, Copy)]
pub struct Conversion {
    pub offsets: Offsets,
    pub rounding: Rounding,
}

impl Conversion {
    /// For integers that are few, or that must be the right ones, such as addresses and levels.
    pub const NEAREST: Self = Self { offsets: Offsets::Apply, rounding: Rounding::HalfEven };
    /// For steps so fine that half of one is nothing. Rounding down takes a quarter less to prove.
    pub const FINE: Self = Self { offsets: Offsets::Apply, rounding: Rounding::Floor };
}

/// The steps by which one value is converted.
#[derive(Clone, Copy, PartialEq)]
struct Plan {
    /// Makes room for the multiplier, if that needs it.
    first: Option<Scale>,
    scale: Scale,
    constant: i64,
    /// That of the result.
    clamp: Range,
}

fn bits(range: Range) -> i32 {
    64 - range.magnitude().leading_zeros() as i32
}

/// The range around `range` whose ends are zero or, but for their sign, all ones.
pub fn coarse(range: Range) -> Range {
    let ones = |end: i64| i64::MAX >> (end.max(0).leading_zeros() - 1);
    Range::new(-ones(-range.lo), ones(range.hi))
}

/// The ends of `range`, moved into `limits`.
pub fn within(range: Range, limits: Range) -> Range {
    Range::new(limits.clamp_value(range.lo), limits.clamp_value(range.hi))
}

impl Plan {
    /// For `cell`, whose integer the graph believes to lie in `held`. Also gives the range of the result.
    fn new(cell: &Cell, held: Range, step: f64, constant: i64, clamp: Range, rounding: Rounding) -> (Self, Range) {
        let mut ratio = if cell.range.magnitude() == 0 { 1.0 } else { cell.gain / step };
        let window = Range::new(clamp.lo - constant, clamp.hi - constant);
        let length = 53 - ratio.to_bits().trailing_zeros().min(52) as i32;
        let fits = |range: Range| {
            (length + bits(range) <= PRODUCT_BITS || bits(range) <= VALUE_BITS)
                && ratio.abs() * (range.magnitude() as f64) < 2f64.powi(59)
        };
        let mapped = |scale: Scale, range: Range| Range::of([range.lo, range.hi].map(|end| scale.apply(end, rounding)));
        let (mut first, mut own, mut held) = (None, cell.range, held);
        if !fits(held) {
            // Values beyond the window saturate anyway.
            let reach = (cell.centred().reach(WIDE_HEADROOM) / cell.gain.abs()).max(1.0);
            let limit =
                (window.magnitude() as f64 / ratio.abs()).min(if length > 1 { reach } else { f64::INFINITY }) + 1.0;
            let kept = coarse(within(own, Range::new(-(limit as i64), limit as i64)));
            let shift = if fits(kept) { 0 } else { (bits(kept) - VALUE_BITS).max(0) as u32 };
            held = Range::new(-(-kept.lo >> shift), kept.hi >> shift);
            let scale = Scale { multiplier: 1, shift, clamp: held };
            (first, own, ratio) = (Some(scale), mapped(scale, own), ratio * f64::from(1u32 << shift));
        }
        let shift = (PRODUCT_BITS - bits(held) - libm::frexp(ratio).1).clamp(0, MAX_SHIFT);
        let greatest = (1i64 << 59) / held.magnitude().max(1) as i64;
        let exact = libm::ldexp(ratio, shift).round() as i64;
        let multiplier = exact.clamp(-greatest, greatest).clamp(-GREATEST_MULTIPLIER, GREATEST_MULTIPLIER);
        let spare = if length == 1 { multiplier.trailing_zeros().min(shift as u32) } else { 0 };
        let scale = Scale { multiplier: multiplier >> spare, shift: shift as u32 - spare, clamp: BEFORE_CONSTANT };
        let reached = mapped(scale, own);
        let range = within(Range::new(reached.lo + constant, reached.hi + constant), clamp);
        (Self { first, scale: Scale { clamp: coarse(reached), ..scale }, constant, clamp }, range)
    }

    fn only_clamps(&self) -> bool {
        (self.first, self.scale.multiplier, self.scale.shift, self.constant) == (None, 1, 0, 0)
    }
}

impl Lowering {
    /// `x` with the step and the clamp that `target` gives for each index.
    pub fn convert(&mut self, x: &Fixed, how: Conversion, target: impl Fn(usize) -> (f64, Range)) -> Result<Fixed> {
        let Conversion { offsets, rounding } = how;
        let applied = |cell: &Cell| if offsets == Offsets::Keep { 0.0 } else { cell.offset };
        let unclamped = x.unclamped.filter(|_| x.cells.iter().all(|cell| cell.gain > 0.0 && applied(cell) == 0.0));
        let source = unclamped.unwrap_or(x.value);
        let (held, clamped) = (self.builder.tensor(source), self.builder.tensor(x.value));
        let (mut plans, mut cells, mut idle) = (Vec::<Plan>::new(), Vec::<Cell>::new(), true);
        for (index, cell) in x.cells.iter().enumerate() {
            let (step, clamp) = target(index);
            let constant = ((applied(cell) / step).round() as i64).clamp(-1 << 51, 1 << 51);
            // Most cells are like the one in the row above.
            let (plan, range) = match index.checked_sub(x.columns()) {
                Some(above) if x.cells[above] == *cell && target(above) == (step, clamp) => {
                    (plans[above], cells[above].range)
                }
                _ => Plan::new(cell, held.range(index), step, constant, clamp, rounding),
            };
            idle &= plan.only_clamps() && clamp.covers(clamped.range(index));
            cells.push(Cell { gain: step, offset: cell.offset - applied(cell), range, ..*cell });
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
        Ok(Fixed { value: self.follow(source, &shape, &plans, rounding)?, unclamped, shape, cells })
    }

    /// Adds the nodes of `plans`. A node has a scale for each column, so the axes along which plans differ are joined.
    fn follow(&mut self, source: Value, shape: &[usize], plans: &[Plan], rounding: Rounding) -> Result<Value> {
        let period = |axis: usize| shape[axis..].iter().product::<usize>();
        let repeats = |&axis: &usize| plans.iter().zip(&plans[period(axis)..]).all(|(a, b)| a == b);
        let axis = (0..shape.len()).rev().find(repeats).expect("the whole tensor is a period");
        let plans = &plans[..period(axis)];
        let value = self.reshaped(source, &[&shape[..axis], &[plans.len()]].concat())?;
        let mut value = self.scaled(value, plans.iter().map(|plan| plan.first.unwrap_or(Scale::IDENTITY)), rounding)?;
        if plans.iter().all(|plan| plan.constant == 0) {
            let both = |plan: &Plan| Scale { clamp: within(plan.scale.clamp, plan.clamp), ..plan.scale };
            value = self.scaled(value, plans.iter().map(both), rounding)?;
        } else {
            value = self.scaled(value, plans.iter().map(|plan| plan.scale), rounding)?;
            let values = plans.iter().map(|plan| plan.constant).collect();
            let constants = self.push(Op::Constant { shape: vec![plans.len()], values })?;
            value = self.push(Op::Binary(Binary::Add, value, constants))?;
            let clamps = plans.iter().map(|plan| Scale { clamp: plan.clamp, ..Scale::IDENTITY });
            value = self.scaled(value, clamps, rounding)?;
        }
        self.reshaped(value, shape)
    }

    /// `input` under a scale for each column, with no node if they change nothing.
    fn scaled(&mut self, input: Value, scales: impl Iterator<Item = Scale>, rounding: Rounding) -> Result<Value> {
        let mut scales = scales.collect_vec();
        let idle = |(scale, &held): (&Scale, _)| (scale.multiplier, scale.shift) == (1, 0) && scale.clamp.covers(held);
        if scales.iter().zip(&self.builder.tensor(input).ranges).all(idle) {
            return Ok(input);
        }
        scales.truncate(if scales.iter().all_equal() { 1 } else { scales.len() });
        self.push(Op::Requantise { input, scales, rounding })
    }

    /// `input` under one scale for each column, or one for all.
    pub fn requantise(&mut self, input: Value, scales: Vec<Scale>) -> Result<Value> {
        self.push(Op::Requantise { input, scales, rounding: Rounding::HalfEven })
    }

    /// `x` as whole numbers within `clamp`.
    pub fn whole(&mut self, x: &Fixed, clamp: Range) -> Result<Fixed> {
        self.convert(x, Conversion::NEAREST, |_| (1.0, clamp))
    }
}
