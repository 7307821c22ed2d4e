//! One integer layer as sums, shifts and clamps.

use phaze_net::{Layer, Neuron, Range, Rounding};

use crate::netlist::{Bit, Builder, Gate, Signal, Span};

/// A neuron that reads at most this many bits is one look-up table.
const TABLE_BITS: usize = 5;

/// The layer's outputs, which lie in `ranges`.
pub fn layer(builder: &mut Builder, layer: &Layer, inputs: &[Signal], ranges: &[Range]) -> Vec<Signal> {
    // All sums come first: adder sharing works on neighbouring sums.
    let mut sums = Vec::new();
    for (index, (neuron, row)) in layer.rows().enumerate() {
        builder.label(format_args!("n{index}_sum"));
        let half = if layer.rounding == Rounding::HalfEven { (1 << neuron.shift) / 2 } else { 0 };
        let scale = i128::from(neuron.multiplier);
        let terms = inputs.iter().zip(row).map(|(input, &weight)| (input, scale * i128::from(weight)));
        let few_bits = used(inputs, row).map(|(input, _)| input.bits().len()).sum::<usize>() <= TABLE_BITS;
        sums.push((!few_bits).then(|| builder.sum(terms, scale * i128::from(neuron.bias) + half)));
    }
    let outputs = layer.rows().zip(sums).zip(ranges).enumerate().map(|(index, (((neuron, row), sum), &range))| {
        builder.label(format_args!("n{index}"));
        let output = match sum {
            Some(sum) => {
                let rounded = round(builder, &sum, neuron.shift as usize, layer.rounding);
                clamp(builder, &rounded, neuron.clamp)
            }
            None => tabulate(builder, neuron, layer.rounding, inputs, row),
        };
        output.narrowed(range.into())
    });
    outputs.collect()
}

fn used<'a>(inputs: &'a [Signal], row: &'a [i16]) -> impl Iterator<Item = (&'a Signal, i64)> {
    inputs.iter().zip(row).filter(|&(_, &weight)| weight != 0).map(|(input, &weight)| (input, weight.into()))
}

fn tabulate(builder: &mut Builder, neuron: &Neuron, rounding: Rounding, inputs: &[Signal], row: &[i16]) -> Signal {
    let select: Vec<Bit> = used(inputs, row).flat_map(|(input, _)| input.bits()).copied().collect();
    builder.table(&select, |mut pattern| {
        let products = used(inputs, row).map(|(input, weight)| {
            let (width, span) = (input.bits().len(), input.span());
            let unsigned = (pattern & ((1 << width) - 1)) as i128;
            pattern >>= width;
            let value = if span.signed() { unsigned - ((unsigned >> (width - 1)) << width) } else { unsigned };
            weight * value.clamp(span.lo, span.hi) as i64
        });
        neuron.activate(products.sum(), rounding).into()
    })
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
    let below = less_than(builder, value, lo);
    let above = !less_than(builder, value, hi + 1);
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
