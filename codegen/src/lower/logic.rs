//! Sums that need no adder: they are wiring, or their neuron reads few bits, or is an AND or an OR of many.

use std::collections::BTreeMap;

use crate::{
    netlist::{Bit, Builder, Gate, Signal, Span},
    program::Narrowing,
};

/// A neuron that depends on at most this many bits is one look-up table.
const TABLE_BITS: usize = 5;
/// No event gives a sum beyond this, though some pattern of its bits may.
const REACH: i128 = 1 << 61;

/// A sum as `least` plus a positive step for each bit that is set. A bit that several terms share counts
/// once, or cancels.
pub struct BitSum {
    least: i128,
    steps: Vec<(Bit, i128)>,
}

impl BitSum {
    /// `constant + sum(weight * value)`.
    pub fn new(terms: &[(&Signal, i128)], constant: i128) -> Self {
        let (mut weights, mut least) = (BTreeMap::<Bit, i128>::new(), constant);
        for (bit, weight) in terms.iter().flat_map(|(value, weight)| value.places().map(move |(b, p)| (b, p * weight)))
        {
            match bit {
                Bit::Const(set) => least += weight * i128::from(set),
                Bit::Wire { inverted: false, .. } => *weights.entry(bit).or_default() += weight,
                Bit::Wire { inverted: true, .. } => {
                    least += weight;
                    *weights.entry(!bit).or_default() -= weight;
                }
            }
        }
        // With -b = !b - 1, every step is positive.
        least += weights.values().filter(|&&weight| weight < 0).sum::<i128>();
        let steps = weights.into_iter().filter(|&(_, weight)| weight != 0);
        Self { least, steps: steps.map(|(bit, weight)| (bit.invert_if(weight < 0), weight.abs())).collect() }
    }

    fn span(&self) -> Span {
        Span { lo: self.least, hi: self.least + self.steps.iter().map(|(_, step)| step).sum::<i128>() }
    }

    /// The sum, if no two of its bits ever meet in one place, so that nothing carries.
    pub fn wiring(&self) -> Option<Signal> {
        let Some(&(top, largest)) = self.steps.iter().max_by_key(|(_, step)| step) else {
            return Some(Signal::constant(self.least));
        };
        // The largest step chooses between two constants, so it alone may carry.
        let (low, high) = (self.least, self.least + largest);
        let others = || self.steps.iter().filter(|(bit, _)| *bit != top);
        others().try_fold(low | high, |used, (_, step)| (used & step == 0).then_some(used | step))?;
        let bit = |place: usize| {
            let has = |value: i128| (value >> place) & 1 == 1;
            let chosen = if has(low) == has(high) { Bit::Const(has(low)) } else { top.invert_if(has(low)) };
            others().find(|(_, step)| has(*step)).map_or(chosen, |&(bit, _)| bit)
        };
        Some(Signal::new(&(0..self.span().width()).map(bit).collect::<Vec<_>>(), self.span()))
    }
}

/// A neuron as a function of single bits.
pub struct Logic {
    /// How the bits are joined before the table, if they are.
    gate: Option<Gate>,
    bits: Vec<Bit>,
    /// The output for each value of the bits, or of their gate.
    rows: Vec<i64>,
}

impl Logic {
    /// The neuron that narrows `sum`, unless it needs adders.
    pub fn of(sum: &BitSum, narrowing: Narrowing) -> Option<Self> {
        let (bits, steps): (Vec<Bit>, Vec<i128>) = sum.steps.iter().copied().unzip();
        let (Span { lo: least, hi: most }, step) = (sum.span(), steps.iter().copied().min().unwrap_or(0));
        // The output is monotonic in the sum, so these two tests cover every pattern.
        let output = |sum: i128| narrowing.apply(sum.clamp(-REACH, REACH) as i64);
        let gates = [(Gate::Or, least + step, most), (Gate::And, least, most - step)];
        if let Some((gate, ..)) = gates.into_iter().find(|&(_, low, high)| output(low) == output(high)) {
            return Some(Self { gate: Some(gate), bits, rows: vec![output(least), output(most)] });
        }
        let sum =
            |set: usize| least + steps.iter().enumerate().map(|(i, step)| step * (set >> i & 1) as i128).sum::<i128>();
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
