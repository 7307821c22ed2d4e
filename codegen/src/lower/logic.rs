//! Neurons that are plain logic: they read few bits, or are an AND or an OR of many.

use std::collections::BTreeMap;

use phaze_net::{Neuron, Rounding};

use crate::netlist::{Bit, Builder, Gate, Signal};

/// A neuron that depends on at most this many bits is one look-up table.
const TABLE_BITS: usize = 5;

/// A neuron as a function of single bits. A bit that several inputs share counts once, or cancels.
pub struct Logic {
    /// How the bits are joined before the table, if they are.
    gate: Option<Gate>,
    bits: Vec<Bit>,
    /// The output for each value of the bits, or of their gate.
    rows: Vec<i64>,
}

impl Logic {
    /// The neuron with the weights `row` on `inputs`, unless it needs adders.
    pub fn of(neuron: &Neuron, rounding: Rounding, inputs: &[Signal], row: &[i16]) -> Option<Self> {
        let mut weights: BTreeMap<Bit, i64> = BTreeMap::new();
        for (input, &weight) in inputs.iter().zip(row).filter(|&(_, &weight)| weight != 0) {
            input
                .places()
                .for_each(|(bit, place)| *weights.entry(bit).or_default() += i64::from(weight) * place as i64);
        }
        // With -b = !b - 1, every weight is positive, and the sum runs from `least` to `most`.
        let (mut least, mut bits, mut steps) = (0, Vec::new(), Vec::new());
        for (bit, weight) in weights.into_iter().filter(|&(_, weight)| weight != 0) {
            if let Bit::Const(set) = bit {
                least += weight * i64::from(set);
            } else {
                least += weight.min(0);
                bits.push(bit.invert_if(weight < 0));
                steps.push(weight.abs());
            }
        }
        let (most, step) = (least + steps.iter().sum::<i64>(), steps.iter().copied().min().unwrap_or(0));
        // The output is monotonic in the sum, so these two tests cover every pattern.
        let output = |sum: i64| neuron.activate(sum, rounding);
        let gates = [(Gate::Or, least + step, most), (Gate::And, least, most - step)];
        if let Some((gate, ..)) = gates.into_iter().find(|&(_, low, high)| output(low) == output(high)) {
            return Some(Self { gate: Some(gate), bits, rows: vec![output(least), output(most)] });
        }
        let sum =
            |set: usize| least + steps.iter().enumerate().map(|(i, step)| step * (set >> i & 1) as i64).sum::<i64>();
        (bits.len() <= TABLE_BITS).then(|| Self {
            gate: None,
            rows: (0..1 << bits.len()).map(|set| output(sum(set))).collect(),
            bits,
        })
    }

    /// The neuron's output.
    pub fn build(self, builder: &mut Builder) -> Signal {
        let select = self.gate.map_or_else(|| self.bits.clone(), |gate| vec![builder.gate(gate, self.bits.clone())]);
        builder.table(&select, |row| self.rows[row].into())
    }
}
