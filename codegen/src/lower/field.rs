//! Goldilocks arithmetic without multipliers: a product by a constant is a sum of table rows.

use phaze_map::{Field, MODULUS, canonical};

use crate::netlist::{Bit, Builder, Gate, Signal, Span};

const P: i128 = MODULUS as i128;
/// The inputs of the cheapest table.
const SMALL_TABLE: usize = 4;
/// The inputs of the largest table that is still one level of logic.
const LARGE_TABLE: usize = 6;
/// A sum below this many times p is reduced by trying every multiple of p at once.
const CANDIDATES: usize = 4;

/// `constant + sum(weight * bit) + sum(addend)`, modulo p.
#[derive(Default)]
pub struct LinearForm {
    bits: Vec<(Bit, Field)>,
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
        for (index, &bit) in value.bits().iter().enumerate() {
            let is_sign = value.span().signed() && index + 1 == value.bits().len();
            let weight = factor * Field::from(if is_sign { -1i128 << index } else { 1 << index });
            match bit {
                Bit::Const(set) => self.constant += weight * Field::from(set),
                Bit::Wire { .. } => self.bits.push((bit, weight)),
            }
        }
    }

    /// A number, not negative, that equals the form modulo p. Skips the reduction.
    pub fn unreduced(self, builder: &mut Builder) -> Signal {
        let operands = self.operands(builder, SMALL_TABLE);
        builder.sum(operands.iter().map(|operand| (operand, 1)), 0)
    }

    /// The form's value, below p, in 64 bits.
    pub fn reduced(self, builder: &mut Builder) -> Vec<Bit> {
        if self.addends.is_empty() && self.bits.len() <= CANDIDATES * LARGE_TABLE {
            // Two tables save a level of adders, which pays for making them large.
            let tables = if self.bits.len() <= 2 * LARGE_TABLE { 2 } else { CANDIDATES };
            let table_bits = self.bits.len().div_ceil(tables).max(SMALL_TABLE);
            return self.select_candidate(builder, table_bits);
        }
        // Folding the bits above the 64th back in leaves a sum below 2p.
        let sum = self.unreduced(builder);
        let mut folded = Self::default();
        folded.add(Signal::new(&sum.low_bits(64), Span { lo: 0, hi: u64::MAX.into() }));
        folded.add_product(&sum.shift_right(64), Field::from(1u128 << 64));
        folded.select_candidate(builder, SMALL_TABLE)
    }

    /// Forms `sum - q * p` for every possible q side by side, and keeps the last that is not negative.
    /// The multiple of p hides in the first table's rows, so it costs no adder.
    fn select_candidate(self, builder: &mut Builder, table_bits: usize) -> Vec<Bit> {
        builder.label("table");
        let shared = self.operands(builder, table_bits);
        let largest = shared.iter().map(|operand| operand.span().hi).sum::<i128>() / P;
        let firsts: Vec<Signal> = (1..=largest).map(|q| self.table(builder, table_bits, 0, -q * P)).collect();
        builder.label("candidate");
        let with_first = |first| builder.sum(shared[1..].iter().chain([first]).map(|operand| (operand, 1)), 0);
        let candidates: Vec<Signal> = shared[..1].iter().chain(&firsts).map(with_first).collect();
        builder.label("value");
        let masked = candidates.iter().enumerate().map(|(q, candidate)| {
            let next_negative = candidates.get(q + 1).map_or(Bit::ONE, Signal::sign);
            builder
                .bitwise(Gate::And, vec![candidate.low_bits(64), vec![!candidate.sign(); 64], vec![next_negative; 64]])
        });
        let masked = masked.collect();
        builder.bitwise(Gate::Or, masked)
    }

    /// The tables, at least one, and then the addends.
    fn operands(&self, builder: &mut Builder, table_bits: usize) -> Vec<Signal> {
        let tables = 0..self.bits.len().div_ceil(table_bits).max(1);
        tables.map(|index| self.table(builder, table_bits, index, 0)).chain(self.addends.iter().cloned()).collect()
    }

    /// The share of the form that table `index` holds, plus `offset`. The first holds the constant.
    fn table(&self, builder: &mut Builder, table_bits: usize, index: usize, offset: i128) -> Signal {
        let (select, weights): (Vec<Bit>, Vec<Field>) =
            self.bits.iter().skip(index * table_bits).take(table_bits).copied().unzip();
        let constant = self.constant * Field::from(index == 0);
        builder.table(&select, |row| {
            let set = weights.iter().enumerate().filter(|(bit, _)| (row >> bit) & 1 == 1).map(|(_, weight)| weight);
            i128::from(canonical(constant + set.sum::<Field>())) + offset
        })
    }
}
