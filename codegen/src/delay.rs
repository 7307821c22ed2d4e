//! How long each operation takes, routing included.

use phaze_settings::Family;

use crate::netlist::{Bit, Netlist, Node, Op};

/// The share of a level of logic that is spent in its cell, and not in the wire before it.
const CELL_SHARE: f64 = 0.3;

/// Delays in nanoseconds.
#[derive(Clone, Copy, Debug)]
pub struct Delays {
    /// From the clock to a register's output.
    pub clock_to_output: f64,
    /// From the last logic into a register.
    pub setup: f64,
    /// One level of look-up tables, with the wire before it.
    logic: f64,
    /// The inputs of one look-up table.
    table_inputs: f64,
    /// Through one bit of an adder, with the wire before it.
    adder: f64,
    /// Along an adder's carry chain, per bit.
    carry: f64,
    /// Added each time that the number of a wire's loads doubles.
    fanout: f64,
    /// From the last logic into a block RAM's address, the wire included.
    pub memory_setup: f64,
    /// From the clock to a block RAM's word.
    memory: f64,
    /// In a shorter cycle than this, one long wire is not made up by the others.
    forgiving_period: f64,
    /// The address bits of one block RAM; deeper memories need multiplexers.
    memory_address_bits: usize,
}

impl Delays {
    /// The family's delay model.
    pub fn of(family: Family) -> Self {
        match family {
            Family::Ecp5 => Delays {
                clock_to_output: 0.4,
                setup: 0.2,
                logic: 0.65,
                table_inputs: 4.0,
                adder: 1.1,
                carry: 0.04,
                fanout: 0.25,
                memory_setup: 1.1,
                memory: 3.0,
                forgiving_period: 12.5,
                memory_address_bits: 10,
            },
            Family::UltraScale => Delays {
                clock_to_output: 0.1,
                setup: 0.1,
                logic: 0.35,
                table_inputs: 6.0,
                adder: 0.55,
                carry: 0.007,
                fanout: 0.05,
                memory_setup: 0.6,
                memory: 1.0,
                forgiving_period: 5.0,
                memory_address_bits: 12,
            },
        }
    }
}

impl Delays {
    /// How much of a cycle of `period` may be planned for. Short cycles keep more in reserve.
    pub fn usable(&self, period: f64) -> f64 {
        period - (0.2 * (self.forgiving_period - period)).clamp(0.0, 0.1 * period)
    }

    /// The widest adder that fits a cycle of `period`, behind a wire with many loads; at least 8 bits.
    pub fn widest_adder(&self, period: f64) -> usize {
        let left = self.usable(period) - self.clock_to_output - self.wire(64) - self.adder - self.setup;
        ((left / self.carry) as usize).max(8)
    }

    /// The time that a wire with `loads` readers adds.
    pub fn wire(&self, loads: usize) -> f64 {
        self.fanout * (loads.max(1) as f64).log2()
    }

    /// When each bit of `node` settles, given when each bit that it reads does. Small gates take
    /// part of a level, since synthesis packs them together.
    pub fn arrivals(&self, netlist: &Netlist, node: &Node, ready: impl Fn(Bit) -> f64) -> Vec<f64> {
        let levels = |inputs: usize| self.logic * (inputs as f64).log(self.table_inputs);
        let latest = |bits: &mut dyn Iterator<Item = Bit>| bits.map(&ready).fold(0.0, f64::max);
        let each_bit = 0..node.width;
        match &node.op {
            Op::Input { .. } | Op::Register { .. } => vec![self.clock_to_output; node.width],
            Op::Memory { memory, .. } => {
                let blocks = 1 << netlist.memories[memory.0].address_bits.saturating_sub(self.memory_address_bits);
                vec![self.memory + levels(blocks); node.width]
            }
            Op::Add { left, right, .. } => {
                let ripple = |carry: &mut f64, (&left, &right): (&Bit, &Bit)| {
                    *carry = (*carry + self.carry).max(ready(left).max(ready(right)));
                    Some(*carry + self.adder)
                };
                left.iter().zip(right).scan(0.0, ripple).collect()
            }
            Op::Gate { operands, .. } => each_bit
                .map(|bit| latest(&mut operands.iter().map(|bits| bits[bit])) + levels(operands.len()))
                .collect(),
            Op::Mux { select, high, low } => {
                // The select's load has paid for its wire already.
                let selected = ready(*select) + self.logic * CELL_SHARE;
                let data = |bit: usize| [high[bit], low[bit]].into_iter().filter(|bit| bit.driver().is_some());
                each_bit.map(|bit| selected.max(latest(&mut data(bit)) + levels(data(bit).count() + 1))).collect()
            }
            Op::Table { select, .. } => {
                // Each input beyond a look-up table's own adds one of the slice's multiplexers, with no wire.
                let extra = (select.len() as f64 - self.table_inputs).max(0.0);
                vec![latest(&mut select.iter().copied()) + self.logic * (1.0 + CELL_SHARE * extra); node.width]
            }
            Op::Sum { .. } => unreachable!("adder sharing comes before timing"),
        }
    }
}
