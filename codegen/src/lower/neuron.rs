//! Sums and products, and the rounding and clamp that narrow them.

use phaze_net::Rounding;

use super::{
    compare::{COMPARED_BITS, less_than},
    logic::{BitSum, Logic},
};
use crate::{
    netlist::{Bit, Builder, Gate, Signal, Span},
    program::Narrowing,
};

/// `constant + sum(weight * value)`.
pub fn sum(builder: &mut Builder, terms: &[(&Signal, i128)], constant: i128) -> Signal {
    let wiring = BitSum::new(terms, constant).wiring();
    wiring.map_or_else(|| builder.sum(terms.iter().copied(), constant), |sum| sum.narrowed(span_of(terms, constant)))
}

fn span_of(terms: &[(&Signal, i128)], constant: i128) -> Span {
    Span::of_sum(terms.iter().map(|(value, weight)| (value.span(), *weight)), constant)
}

/// `a * b`: the wider of the two, added once for each set bit of the other.
pub fn product(builder: &mut Builder, a: &Signal, b: &Signal) -> Signal {
    let (wide, narrow) = if a.bits().len() >= b.bits().len() { (a, b) } else { (b, a) };
    let span = wide.span().hull(Span { lo: 0, hi: 0 });
    let row = |(bit, place): (Bit, i128)| {
        (Signal::new(&builder.mux(bit, wide.bits().to_vec(), vec![Bit::ZERO; span.width()]), span), place)
    };
    let rows: Vec<(Signal, i128)> = narrow.places().map(row).collect();
    builder.sum(rows.iter().map(|(row, place)| (row, *place)), 0)
}

/// A sum that is about to be narrowed.
pub enum Front {
    /// The narrowed sum needs no adder.
    Logic(Logic),
    /// The sum with the half that rounds it, but without this much of its constant.
    Sum(Signal, i128),
}

impl Front {
    /// Builds the sum `name`, whose narrowed value lies in `result`.
    pub fn new(
        builder: &mut Builder,
        name: &str,
        (terms, constant): (&[(&Signal, i128)], i128),
        (narrowing, result): (Narrowing, Span),
    ) -> Self {
        if let Some(logic) = Logic::of(&BitSum::new(terms, constant), narrowing) {
            return Self::Logic(logic);
        }
        let half = if narrowing.rounding == Rounding::HalfEven { (1 << narrowing.shift) / 2 } else { 0 };
        // A constant from the result's top bit up only moves the clamp's bounds, which saves an adder's input.
        let (constant, low_bits) = (constant + half, narrowing.shift as usize + result.width().max(2) - 1);
        let deferred = constant != 0
            && constant.trailing_zeros() as usize >= low_bits
            && span_of(terms, 0).width() <= low_bits + COMPARED_BITS;
        let (suffix, offset) = match (deferred, half) {
            (true, _) => ("_unbiased", constant),
            (false, 0) => ("", 0),
            (false, _) => ("_plus_half", 0),
        };
        Self::Sum(builder.define(&format!("{name}{suffix}"), |builder| sum(builder, terms, constant - offset)), offset)
    }

    /// The narrowed sum, for the same `narrowing` and `result`.
    pub fn narrow(self, builder: &mut Builder, (narrowing, result): (Narrowing, Span)) -> Signal {
        match self {
            Self::Logic(logic) => logic.build(builder),
            Self::Sum(sum, offset) => {
                let (quotient, offset) = (round(builder, &sum, narrowing), offset >> narrowing.shift);
                // Where there is no bound, no event passes the result's end.
                let span = quotient.span();
                let lo = if narrowing.floor.is_some() { span.lo } else { result.lo - offset };
                let hi = if narrowing.ceiling.is_some() { span.hi } else { result.hi - offset };
                clamp(builder, &quotient.narrowed(Span { lo, hi }), offset, result)
            }
        }
    }
}

/// For half to even, `sum` already holds the half. A tie then leaves no remainder, and clearing the
/// lowest bit moves an odd result down to the even one.
fn round(builder: &mut Builder, sum: &Signal, narrowing: Narrowing) -> Signal {
    let shift = narrowing.shift as usize;
    let floor = sum.shift_right(shift);
    if narrowing.rounding == Rounding::Floor || shift == 0 || floor.bits().is_empty() {
        return floor;
    }
    let span = Span { lo: floor.span().lo & !1, ..floor.span() };
    let mut bits = floor.low_bits(span.width());
    let remainder = builder.gate(Gate::Or, sum.low_bits(shift));
    bits[0] = builder.gate(Gate::And, [bits[0], remainder]);
    Signal::new(&bits, span)
}

/// `value + offset`, held within `bounds`. Of the bits that the bounds need, the offset can have only the top one.
fn clamp(builder: &mut Builder, value: &Signal, offset: i128, bounds: Span) -> Signal {
    let (Span { lo, hi }, span) = (bounds, value.span().plus(offset));
    let result = Span { lo: span.lo.clamp(lo, hi), hi: span.hi.clamp(lo, hi) };
    let moved = (0..result.width()).map(|bit| value.bit(bit).invert_if((offset >> bit) & 1 == 1)).collect::<Vec<_>>();
    if result == span || result.lo == result.hi {
        return Signal::new(&moved, result);
    }
    if (result.lo, result.hi) == (-1, 0) {
        return Signal::new(&[less_than(builder, value, -offset)], result);
    }
    let below = less_than(builder, value, lo - offset);
    // `below` has the last word, so where it covers every negative value the upper test need not read the sign.
    let unsigned = value.span().signed() && lo >= offset;
    let tested = if unsigned { Signal::unsigned(&value.bits()[..value.bits().len() - 1]) } else { value.clone() };
    let above = if span.hi > hi { !less_than(builder, &tested, hi + 1 - offset) } else { Bit::ZERO };
    let constant = |bound: i128| Signal::constant(bound).low_bits(result.width());
    let capped = builder.mux(above, constant(hi), moved);
    Signal::new(&builder.mux(below, constant(lo), capped), result)
}
