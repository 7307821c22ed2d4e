//! One integer layer as sums, shifts and clamps.

use phaze_net::{Layer, Range, Rounding};

use super::logic::Logic;
use crate::netlist::{Bit, Builder, Gate, Signal, Span};

/// A neuron before its activation.
enum Front {
    Logic(Logic),
    Sum(Signal),
}

/// The layer's outputs, which lie in `ranges`.
pub fn layer(builder: &mut Builder, layer: &Layer, inputs: &[Signal], ranges: &[Range]) -> Vec<Signal> {
    // All sums come first: adder sharing works on neighbouring sums.
    let mut fronts = Vec::new();
    for (index, (neuron, row)) in layer.rows().enumerate() {
        builder.label(format_args!("n{index}_sum"));
        let half = if layer.rounding == Rounding::HalfEven { (1 << neuron.shift) / 2 } else { 0 };
        let scale = i128::from(neuron.multiplier);
        let terms = inputs.iter().zip(row).map(|(input, &weight)| (input, scale * i128::from(weight)));
        fronts.push(match Logic::of(neuron, layer.rounding, inputs, row) {
            Some(logic) => Front::Logic(logic),
            None => Front::Sum(builder.sum(terms, scale * i128::from(neuron.bias) + half)),
        });
    }
    let outputs = layer.neurons.iter().zip(fronts).zip(ranges).enumerate().map(|(index, ((neuron, front), &range))| {
        builder.label(format_args!("n{index}"));
        let output = match front {
            Front::Logic(logic) => logic.build(builder),
            Front::Sum(sum) => {
                let rounded = round(builder, &sum, neuron.shift as usize, layer.rounding);
                clamp(builder, &rounded, neuron.clamp)
            }
        };
        output.narrowed(range.into())
    });
    outputs.collect()
}

/// For half to even, `sum` already holds the half. A tie then leaves no remainder, and clearing the
/// lowest bit moves an odd result down to the even one.
fn round(builder: &mut Builder, sum: &Signal, shift: usize, rounding: Rounding) -> Signal {
    let floor = sum.shift_right(shift);
    if rounding == Rounding::Floor || shift == 0 || floor.bits().is_empty() {
        return floor;
    }
    let span = Span { lo: floor.span().lo & !1, ..floor.span() };
    let mut bits = floor.low_bits(span.width());
    let remainder = builder.gate(Gate::Or, sum.low_bits(shift));
    bits[0] = builder.gate(Gate::And, [bits[0], remainder]);
    Signal::new(&bits, span)
}

fn clamp(builder: &mut Builder, value: &Signal, bounds: Range) -> Signal {
    let (Span { lo, hi }, span) = (bounds.into(), value.span());
    let result = Span { lo: span.lo.clamp(lo, hi), hi: span.hi.clamp(lo, hi) };
    if result == span || result.lo == result.hi {
        return value.narrowed(result);
    }
    if (result.lo, result.hi) == (-1, 0) {
        return Signal::new(&[value.sign()], result);
    }
    let below = less_than(builder, value, lo);
    // `below` has the last word, so with no negative result the upper test need not read the sign.
    let tested =
        if span.signed() && lo >= 0 { Signal::unsigned(&value.bits()[..span.width() - 1]) } else { value.clone() };
    let above = if span.hi > hi { !less_than(builder, &tested, hi + 1) } else { Bit::ZERO };
    let constant = |bound: i128| Signal::constant(bound).low_bits(result.width());
    let capped = builder.mux(above, constant(hi), value.low_bits(result.width()));
    Signal::new(&builder.mux(below, constant(lo), capped), result)
}

/// Whether `value < bound`. Zero and powers of two need only the top bits, and no adder.
fn less_than(builder: &mut Builder, value: &Signal, bound: i128) -> Bit {
    let span = value.span();
    if span.hi < bound || span.lo >= bound {
        return Bit::Const(span.hi < bound);
    }
    if bound != 0 && !bound.unsigned_abs().is_power_of_two() {
        return builder.sum([(value, 1)], -bound).sign();
    }
    let top =
        value.bits()[..value.bits().len() - usize::from(span.signed())].iter().skip(bound.trailing_zeros() as usize);
    if bound == 0 {
        value.sign()
    } else if bound > 0 {
        let large = builder.gate(Gate::Or, top.copied());
        builder.gate(Gate::Or, [value.sign(), !large])
    } else {
        let small = builder.gate(Gate::And, top.copied());
        builder.gate(Gate::And, [value.sign(), !small])
    }
}
