//! Comparisons, and the choices that follow from them.

use itertools::Itertools;

use crate::netlist::{Bit, Builder, Gate, Signal, Span};

/// A comparison of at most this many bits with a constant is two levels of look-up tables, and no carry chain.
pub const COMPARED_BITS: usize = 9;
/// One of at most this many is a single table.
const TABLE_BITS: usize = 5;
/// Among at most this many values, an arg-max compares every pair at once.
const ALL_PAIRS: usize = 32;
/// Otherwise, and for a maximum, this many values meet in each match of a tournament.
const MATCH: usize = 4;
/// The maximum of values that lie at most this far apart is found level by level.
const LEVELS: i128 = 4;

/// Whether `value < bound`. Only the bits from the bound's lowest set one up matter.
pub fn less_than(builder: &mut Builder, value: &Signal, bound: i128) -> Bit {
    let span = value.span();
    if span.hi < bound || span.lo >= bound {
        return Bit::Const(span.hi < bound);
    }
    if bound == 0 {
        return value.sign();
    }
    let shift = bound.trailing_zeros() as usize;
    let (top, bound) = (value.shift_right(shift), bound >> shift);
    let magnitude = top.bits()[..top.bits().len() - usize::from(top.span().signed())].iter().copied();
    match bound {
        1 => {
            let large = builder.gate(Gate::Or, magnitude);
            builder.gate(Gate::Or, [top.sign(), !large])
        }
        -1 => {
            let small = builder.gate(Gate::And, magnitude);
            builder.gate(Gate::And, [top.sign(), !small])
        }
        _ if top.bits().len() <= TABLE_BITS => {
            let places = top.places().map(|(_, place)| place).collect_vec();
            let value =
                |row: usize| places.iter().zip(0..).map(|(place, bit)| place * (row >> bit & 1) as i128).sum::<i128>();
            builder.predicate(top.bits(), |row| value(row) < bound)
        }
        _ if top.bits().len() <= COMPARED_BITS => {
            let half = top.bits().len() / 2;
            let (high, low) = (top.shift_right(half), Signal::unsigned(&top.bits()[..half]));
            let [below, at_most] = [0, 1].map(|step| less_than(builder, &high, (bound >> half) + step));
            let low_below = less_than(builder, &low, bound.rem_euclid(1 << half));
            let tie_below = builder.gate(Gate::And, [at_most, low_below]);
            builder.gate(Gate::Or, [below, tie_below])
        }
        _ => builder.sum([(&top, 1)], -bound).sign(),
    }
}

/// Whether `a >= b`.
pub fn at_least(builder: &mut Builder, a: &Signal, b: &Signal) -> Bit {
    match (a.known(), b.known()) {
        (_, Some(b)) => !less_than(builder, a, b),
        (Some(a), _) => less_than(builder, b, a + 1),
        _ => {
            let difference = builder.sum([(a, 1), (b, -1)], 0);
            !less_than(builder, &difference, 0)
        }
    }
}

/// `a` if `condition` is set, and else `b`.
pub fn select(builder: &mut Builder, condition: Bit, a: &Signal, b: &Signal) -> Signal {
    let span = a.span().hull(b.span());
    Signal::new(&builder.mux(condition, a.low_bits(span.width()), b.low_bits(span.width())), span)
}

/// The bitwise OR of `values`, which are not negative.
pub fn or(builder: &mut Builder, values: &[Signal]) -> Signal {
    let any = |bit: usize| builder.gate_by_arrival(Gate::Or, values.iter().map(|value| value.bit(bit)));
    Signal::unsigned(&(0..hull(values).width()).map(any).collect_vec())
}

/// The greatest of `values`.
pub fn max(builder: &mut Builder, values: &[Signal]) -> Signal {
    let Span { lo, hi } = hull(values);
    if hi - lo > LEVELS {
        return tournament(builder, values, MATCH).0;
    }
    let reached = |level: i128| {
        let each = values.iter().map(|value| !less_than(builder, value, level)).collect_vec();
        builder.gate_by_arrival(Gate::Or, each)
    };
    let reached = (lo + 1..=hi).map(reached).collect_vec();
    builder.table(&reached, |levels| lo + i128::from(usize::BITS - levels.leading_zeros()))
}

/// The position of the first greatest of `values`.
pub fn arg_max(builder: &mut Builder, values: &[Signal]) -> Signal {
    tournament(builder, values, if values.len() <= ALL_PAIRS { ALL_PAIRS } else { MATCH }).1
}

fn hull(values: &[Signal]) -> Span {
    values.iter().map(Signal::span).reduce(Span::hull).expect("no axis is empty")
}

/// The first greatest of `values` and its position, from matches of `size` values each.
fn tournament(builder: &mut Builder, values: &[Signal], size: usize) -> (Signal, Signal) {
    let (mut values, mut positions) = (values.to_vec(), (0..values.len() as i128).map(Signal::constant).collect_vec());
    while values.len() > 1 {
        let play = |(values, positions): (&[Signal], &[Signal])| {
            let wins = winners(builder, values);
            (chosen(builder, &wins, values), chosen(builder, &wins, positions))
        };
        (values, positions) = values.chunks(size).zip(positions.chunks(size)).map(play).unzip();
    }
    (values.swap_remove(0), positions.swap_remove(0))
}

/// For each of `values`, whether it is the first greatest.
fn winners(builder: &mut Builder, values: &[Signal]) -> Vec<Bit> {
    let mut conditions = vec![Vec::new(); values.len()];
    for (first, second) in (0..values.len()).tuple_combinations() {
        let ahead = at_least(builder, &values[first], &values[second]);
        conditions[first].push(ahead);
        conditions[second].push(!ahead);
    }
    conditions.into_iter().map(|all| builder.gate(Gate::And, all)).collect()
}

/// The one of `values` whose bit of `wins` is set.
fn chosen(builder: &mut Builder, wins: &[Bit], values: &[Signal]) -> Signal {
    let span = hull(values);
    let bit = |index: usize| {
        let offers = wins.iter().zip(values).map(|(&wins, value)| builder.gate(Gate::And, [wins, value.bit(index)]));
        let offers = offers.collect_vec();
        builder.gate(Gate::Or, offers)
    };
    Signal::new(&(0..span.width()).map(bit).collect_vec(), span)
}
