//! Goldilocks arithmetic without multipliers: a product by a constant is a sum of table rows.

use std::ops::Range;

use itertools::Itertools;
use phaze_map::{Field, MODULUS, canonical};

use crate::netlist::{Bit, Builder, Signal};

const P: i128 = MODULUS as i128;
/// The inputs of the cheapest table.
const SMALL_TABLE: usize = 4;
/// The inputs of the largest table that is still faster than another level of 64-bit adders.
const LARGE_TABLE: usize = 6;
/// A sum below this many times p is reduced by trying every multiple of p at once.
const CANDIDATES: usize = 4;
/// With at most this many bits, every value of a form is tried, to find where its carry chains can be cut.
const ENUMERATED_BITS: usize = 16;
/// Where they are cut. Each upper part also adds about as many bits below its own as the form reads.
const PARTS: [Range<usize>; 3] = [0..32, 32..48, 48..64];

/// The bits that one table reads, each with its weight.
type Group = Vec<(Bit, Field)>;

/// `constant + sum(weight * bit) + sum(addend)`, modulo p.
#[derive(Default)]
pub struct LinearForm {
    /// The bits of each value that was added.
    values: Vec<Group>,
    constant: Field,
    addends: Vec<Signal>,
}

impl LinearForm {
    /// The form that is `constant`.
    pub fn new(constant: Field) -> Self {
        Self { constant, ..Self::default() }
    }

    /// Adds `value`, which is not negative.
    pub fn add(&mut self, value: Signal) {
        self.addends.push(value);
    }

    /// Adds `factor * value`.
    pub fn add_product(&mut self, value: &Signal, factor: Field) {
        let mut bits = Group::new();
        for (bit, place) in value.places() {
            let weight = factor * Field::from(place);
            match bit {
                Bit::Const(set) => self.constant += weight * Field::from(set),
                Bit::Wire { .. } => bits.push((bit, weight)),
            }
        }
        self.values.push(bits);
    }

    /// A number, not negative, that equals the form modulo p. Skips the reduction.
    pub fn unreduced(self, builder: &mut Builder) -> Signal {
        let groups = self.even_groups(SMALL_TABLE);
        let operands = self.operands(builder, &groups);
        builder.sum(operands.iter().map(|operand| (operand, 1)), 0)
    }

    /// The form's value, below p, in 64 bits.
    pub fn reduced(self, builder: &mut Builder) -> Vec<Bit> {
        let groupings =
            [self.whole_groups()].into_iter().chain((SMALL_TABLE..=LARGE_TABLE).map(|size| self.even_groups(size)));
        if let Some(groups) = groupings.filter(|_| self.addends.is_empty()).find(|groups| groups.len() <= CANDIDATES) {
            return self.select_candidate(builder, groups);
        }
        // Folding the bits above the 64th back in leaves a sum below 2p.
        let sum = self.unreduced(builder);
        let mut folded = Self::default();
        folded.add(Signal::unsigned(&sum.low_bits(64)));
        folded.add_product(&sum.shift_right(64), Field::from(1u128 << 64));
        folded.select_candidate(builder, folded.even_groups(SMALL_TABLE))
    }

    /// The bits in groups of `size`; one empty group if there are none.
    fn even_groups(&self, size: usize) -> Vec<Group> {
        let bits = self.values.concat();
        (0..bits.len().div_ceil(size).max(1))
            .map(|index| bits.iter().skip(index * size).take(size).copied().collect())
            .collect()
    }

    /// Groups that keep each value's bits together, so that a late value delays only its own table.
    fn whole_groups(&self) -> Vec<Group> {
        let mut groups = vec![Group::new()];
        for part in self.values.iter().flat_map(|bits| bits.chunks(LARGE_TABLE)) {
            match groups.iter_mut().find(|group| group.is_empty() || group.len() + part.len() <= SMALL_TABLE) {
                Some(group) => group.extend(part),
                None => groups.push(part.to_vec()),
            }
        }
        groups
    }

    /// Forms `sum - q * p` for every possible q side by side, and keeps the last that is not negative.
    /// The multiple of p hides in the rows of the smallest table, so it costs no adder. The largest
    /// table is the slowest, and is added last.
    fn select_candidate(&self, builder: &mut Builder, mut groups: Vec<Group>) -> Vec<Bit> {
        groups.sort_by_key(Vec::len);
        builder.label("table");
        let shared = self.operands(builder, &groups);
        let largest = shared.iter().map(|operand| operand.span().hi).sum::<i128>() / P;
        let lowered = (1..=largest).map(|q| table(builder, &groups[0], self.constant, -q * P));
        let firsts: Vec<Signal> = shared[..1].iter().cloned().chain(lowered).collect();
        builder.label("candidate");
        let mut sums = |cut: &dyn Fn(&Signal) -> Signal| {
            let cut = |operands: &[Signal]| operands.iter().map(cut).collect_vec();
            add_to_each(builder, &cut(&firsts), &cut(&shared[1..]))
        };
        let mut choices: Vec<(Bit, Vec<Bit>)> = match self.every_value() {
            None => sums(&Signal::clone).iter().map(|sum| (!sum.sign(), sum.low_bits(64))).collect(),
            Some(values) => {
                let first_bit = |bit: usize| first_bit_that_matters(&values, shared.len(), bit);
                let low = first_bit(64);
                let tops = sums(&|operand| operand.shift_right(low));
                let mut choices = tops.iter().map(|top| (!top.sign(), Vec::new())).collect_vec();
                for Range { start, end } in PARTS {
                    let low = first_bit(start);
                    let parts = sums(&|operand| Signal::unsigned(&operand.low_bits(end)[low..]));
                    for ((_, bits), part) in choices.iter_mut().zip(parts) {
                        bits.extend(&part.low_bits(end - low)[start - low..]);
                    }
                }
                choices
            }
        };
        builder.label("value");
        while choices.len() > 1 {
            let mut better = |pair: &[(Bit, Vec<Bit>)]| match pair {
                [(fits, low), (higher_fits, high)] => (*fits, builder.mux(*higher_fits, high.clone(), low.clone())),
                _ => pair[0].clone(),
            };
            choices = choices.chunks(2).map(&mut better).collect();
        }
        choices.swap_remove(0).1
    }

    /// Every value that the form can take, if they are few.
    fn every_value(&self) -> Option<Vec<u64>> {
        let bits = self.values.concat();
        (self.addends.is_empty() && bits.len() <= ENUMERATED_BITS).then(|| {
            let with_bit = |values: Vec<Field>, &(_, weight): &(Bit, Field)| {
                values.into_iter().flat_map(|value| [value, value + weight]).collect()
            };
            bits.iter().fold(vec![self.constant], with_bit).into_iter().map(canonical).collect()
        })
    }

    /// A table for each group, of which the first holds the constant, and then the addends.
    fn operands(&self, builder: &mut Builder, groups: &[Group]) -> Vec<Signal> {
        let tables = groups
            .iter()
            .enumerate()
            .map(|(index, group)| table(builder, group, self.constant * Field::from(index == 0), 0));
        tables.chain(self.addends.iter().cloned()).collect()
    }
}

/// The lowest bit of the `operands` of a sum that can change it from `bit` up, if the sum is one of
/// `values`. Dropping the bits below takes less than `operands` units of it from the sum, which every
/// value has to spare below `bit`. At bit 64 that holds for the sign of every candidate, since one that
/// is not negative is a value or more.
fn first_bit_that_matters(values: &[u64], operands: usize, bit: usize) -> usize {
    let spare = values.iter().map(|&value| u128::from(value) % (1 << bit)).min().unwrap_or(0);
    (spare / operands as u128).checked_ilog2().unwrap_or(0) as usize
}

/// Each of `firsts` plus all of `rest`, the last of which passes through only one adder.
fn add_to_each(builder: &mut Builder, firsts: &[Signal], rest: &[Signal]) -> Vec<Signal> {
    let (early, late) = rest.split_at(rest.len().saturating_sub(1));
    [early, late].into_iter().fold(firsts.to_vec(), |sums, addends| {
        sums.iter().map(|sum| builder.sum(addends.iter().chain([sum]).map(|operand| (operand, 1)), 0)).collect()
    })
}

/// `constant` plus the weights of the bits that are set, reduced below p, plus `offset`.
fn table(builder: &mut Builder, group: &Group, constant: Field, offset: i128) -> Signal {
    let select: Vec<Bit> = group.iter().map(|&(bit, _)| bit).collect();
    builder.table(&select, |row| {
        let set = group.iter().enumerate().filter(|(index, _)| (row >> index) & 1 == 1).map(|(_, (_, weight))| weight);
        i128::from(canonical(constant + set.sum::<Field>())) + offset
    })
}
