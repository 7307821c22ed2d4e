//! Adds arithmetic and gates to a netlist, folding constants and reusing equal logic on the way.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{Bit, Builder, Gate, Op, Signal, Span};

/// The inputs of a gate that fits one look-up table of the smallest FPGA.
const GATE_INPUTS: usize = 4;

impl Builder {
    /// `constant + sum(weight * value)`.
    pub fn sum<'a>(&mut self, terms: impl IntoIterator<Item = (&'a Signal, i128)>, mut constant: i128) -> Signal {
        let mut varying = Vec::new();
        for (signal, weight) in terms {
            if weight == 0 || signal.known().is_some() {
                constant += weight * signal.span().lo;
            } else {
                varying.push((signal.clone(), weight));
            }
        }
        match varying.as_slice() {
            [] => Signal::constant(constant),
            [(signal, 1)] if constant == 0 => signal.clone(),
            _ => {
                let span = Span::of_sum(varying.iter().map(|(signal, weight)| (signal.span(), *weight)), constant);
                Signal::new(&self.push(Op::Sum { terms: varying, constant }, span.width(), Some(span)), span)
            }
        }
    }

    /// One adder whose result the caller knows to lie in `span`. Low bits that meet only zeros
    /// pass by it.
    pub fn add(&mut self, left: &Signal, right: &Signal, subtract: bool, span: Span) -> Signal {
        let (left, right) = (left.low_bits(span.width()), right.low_bits(span.width()));
        let passes = |(&left, &right): (&Bit, &Bit)| match (left, right) {
            (bit, Bit::ZERO) => Some(bit),
            (Bit::ZERO, bit) if !subtract => Some(bit),
            _ => None,
        };
        let mut bits: Vec<Bit> = left.iter().zip(&right).map_while(passes).collect();
        let low = bits.len();
        if low < span.width() && span.lo < span.hi {
            let op = Op::Add { left: left[low..].to_vec(), right: right[low..].to_vec(), subtract };
            bits.extend(self.push(op, span.width() - low, Some(span.shift_right(low))));
        }
        Signal::new(&bits, span)
    }

    /// Two values with the sum of these three, after one level of logic and no carry chain.
    pub fn compress(&mut self, values: [&Signal; 3]) -> [Signal; 2] {
        let hull = values[0].span().hull(values[1].span()).hull(values[2].span());
        let (width, least) = (hull.width(), -(i128::from(hull.signed()) << hull.width() >> 1));
        let span = Span { lo: least, hi: least + (1 << width) - 1 };
        let operands: Vec<Vec<Bit>> = values.map(|value| value.low_bits(width)).into();
        let [sum, carry] = [Gate::Xor, Gate::Majority].map(|gate| self.bitwise(gate, operands.clone()));
        [Signal::new(&sum, span), Signal::new(&carry, span).shift_left(1)]
    }

    /// `gate` over any number of bits, as a tree of small gates.
    pub fn gate(&mut self, gate: Gate, bits: impl IntoIterator<Item = Bit>) -> Bit {
        let (constants, wires): (Vec<Bit>, Vec<Bit>) = bits.into_iter().partition(|bit| bit.driver().is_none());
        let constant = gate.apply(constants.into_iter().map(|bit| bit == Bit::ONE));
        if wires.is_empty() || (gate, constant) == (Gate::And, false) || (gate, constant) == (Gate::Or, true) {
            return Bit::Const(constant);
        }
        let operands = wires.into_iter().map(|bit| vec![bit]).collect();
        self.bitwise(gate, operands)[0].invert_if(gate == Gate::Xor && constant)
    }

    /// The AND or the OR of bits that arrive at different times, as a tree in which the late ones pass the fewest gates.
    pub fn gate_by_arrival(&mut self, gate: Gate, bits: impl IntoIterator<Item = Bit>) -> Bit {
        let mut waiting: BTreeSet<(u32, Bit)> = bits.into_iter().map(|bit| (self.depth(bit), bit)).collect();
        while waiting.len() > GATE_INPUTS {
            // Only the first gate has inputs to spare.
            let count = (waiting.len() - 2) % (GATE_INPUTS - 1) + 2;
            let joined = self.gate(gate, std::iter::from_fn(|| waiting.pop_first()).take(count).map(|(_, bit)| bit));
            waiting.insert((self.depth(joined), joined));
        }
        self.gate(gate, waiting.into_iter().map(|(_, bit)| bit))
    }

    /// Roughly the levels of logic before `bit`. An adder counts as two, and a block RAM as a short cycle.
    fn depth(&mut self, bit: Bit) -> u32 {
        let Some((driver, _)) = bit.driver() else { return 0 };
        for index in self.depths.len()..=driver.0 {
            let op = &self.netlist().nodes[index].op;
            let own = match op {
                Op::Input { .. } | Op::Alias { .. } => 0,
                Op::Gate { .. } | Op::Mux { .. } | Op::Table { .. } => 1,
                Op::Add { .. } => 2,
                Op::Sum { terms, .. } => 2 * (terms.len() + 1).next_power_of_two().ilog2(),
                Op::Register { .. } | Op::Memory { .. } => 8,
            };
            let deepest = op.drivers().iter().map(|(operand, _)| self.depths[operand.0]).max();
            self.depths.push(own + deepest.unwrap_or(0));
        }
        self.depths[driver.0]
    }

    /// `gate` over the bits of one word, which all arrive together. It takes one node for each level of the tree.
    pub fn fold(&mut self, gate: Gate, mut bits: Vec<Bit>) -> Bit {
        while bits.len() > GATE_INPUTS {
            let lanes = bits.len().div_ceil(GATE_INPUTS);
            bits.resize(bits.len().next_multiple_of(lanes), Bit::Const(gate == Gate::And));
            bits = self.bitwise(gate, bits.chunks(lanes).map(<[Bit]>::to_vec).collect());
        }
        self.gate(gate, bits)
    }

    /// Whether `bits` are the low bits of `value`.
    pub fn equals(&mut self, bits: &[Bit], value: i128) -> Bit {
        self.gate(Gate::And, bits.iter().enumerate().map(|(index, bit)| bit.invert_if((value >> index) & 1 == 0)))
    }

    /// `gate`, bit by bit, over one or more words of equal width.
    pub fn bitwise(&mut self, gate: Gate, mut operands: Vec<Vec<Bit>>) -> Vec<Bit> {
        while operands.len() > 1 {
            let size = operands.len().div_ceil(operands.len().div_ceil(GATE_INPUTS));
            let join = |group: &[Vec<Bit>]| match group {
                [only] => only.clone(),
                _ => {
                    let op = Op::Gate { gate, operands: group.to_vec() };
                    let known = self.gates.get(&op).cloned();
                    let bits = known.unwrap_or_else(|| self.push(op.clone(), group[0].len(), None));
                    self.gates.insert(op, bits.clone());
                    bits
                }
            };
            operands = operands.chunks(size).map(join).collect();
        }
        operands.swap_remove(0)
    }

    /// `high` if `select` is set, else `low`.
    pub fn mux(&mut self, select: Bit, high: Vec<Bit>, low: Vec<Bit>) -> Vec<Bit> {
        match select {
            Bit::ONE => high,
            _ if select == Bit::ZERO || high == low => low,
            _ => {
                let inputs: Vec<[Bit; 3]> = high.iter().zip(&low).map(|(&high, &low)| [select, high, low]).collect();
                let known: Option<Vec<Bit>> = inputs.iter().map(|inputs| self.choices.get(inputs).copied()).collect();
                let bits = known.unwrap_or_else(|| self.push(Op::Mux { select, high, low }, inputs.len(), None));
                self.choices.extend(inputs.into_iter().zip(bits.iter().copied()));
                bits
            }
        }
    }

    /// The constant `row(i)`, where `i` is the unsigned value of the few bits in `select`.
    pub fn table(&mut self, select: &[Bit], row: impl FnMut(usize) -> i128) -> Signal {
        let rows: Vec<i128> = (0..1 << select.len()).map(row).collect();
        let span = rows.iter().map(|&row| Span { lo: row, hi: row }).reduce(Span::hull).expect("there is a row");
        // A table whose every column is a constant or one of its inputs is only wiring.
        let wire = |column: usize| {
            let inputs = select.iter().copied().enumerate().map(|(index, bit)| (bit, 1 << index));
            inputs.chain([(Bit::ZERO, 0)]).find_map(|(bit, mask)| {
                let differs = |(index, row): (usize, &i128)| (index & mask != 0) != ((row >> column) & 1 == 1);
                Some(bit.invert_if(rows.iter().enumerate().map(differs).all_equal_value().ok()?))
            })
        };
        let wires: Option<Vec<Bit>> = (0..span.width()).map(wire).collect();
        let table = || self.push(Op::Table { select: select.to_vec(), rows }, span.width(), Some(span));
        Signal::new(&wires.unwrap_or_else(table), span)
    }

    /// Any yes-or-no function of a few bits.
    pub fn predicate(&mut self, select: &[Bit], holds: impl Fn(usize) -> bool) -> Bit {
        self.table(select, |row| holds(row).into()).bit(0)
    }
}
