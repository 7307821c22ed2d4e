//! How long each operation takes, routing included.

use itertools::Itertools;
use phaze_settings::Family;

use crate::netlist::{Bit, Memory, Netlist, Node, Op};

/// The share of a level of logic that is spent in its cell, and not in the wire before it.
const CELL_SHARE: f64 = 0.3;

/// How a design will be placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// As the tool likes. Some wires then come out long, so a short cycle keeps a reserve.
    Free,
    /// By phaze's own floorplan, around block RAMs that lie close together. This is how tables with a direct map are placed.
    Pinned,
}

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
    table_inputs: usize,
    /// Through one bit of an adder, with the wire before it.
    adder: f64,
    /// Along an adder's carry chain, per bit.
    carry: f64,
    /// Added each time that the number of a wire's loads doubles.
    fanout: f64,
    /// This many loads lie beside their driver, and add nothing.
    near_loads: usize,
    /// No wire takes longer than this.
    longest_wire: f64,
    /// From the last logic into a block RAM's address, the wire included.
    memory_setup: f64,
    /// Added to that each time that the number of a memory's block RAMs doubles.
    memory_spread: f64,
    /// From the clock to a block RAM's word, the wire after it included.
    memory: f64,
    /// In a shorter cycle than this, one long wire is not made up by the others.
    forgiving_period: f64,
    /// The address bits and the width of each shape that one block RAM can take, the deepest first.
    memory_shapes: &'static [(usize, usize)],
}

impl Delays {
    /// The delay model of a family, and of a way to place.
    pub fn of(family: Family, placement: Placement) -> Self {
        match (family, placement) {
            (Family::Ecp5, Placement::Pinned) => Delays {
                clock_to_output: 0.3,
                adder: 0.92,
                carry: 0.03,
                setup: 0.1,
                logic: 0.55,
                fanout: 0.9,
                near_loads: 6,
                longest_wire: 1.7,
                memory_setup: 1.05,
                memory_spread: 0.3,
                forgiving_period: 0.0,
                ..Self::of(family, Placement::Free)
            },
            (Family::Ecp5, Placement::Free) => Delays {
                clock_to_output: 0.4,
                setup: 0.2,
                logic: 0.65,
                table_inputs: 4,
                adder: 1.1,
                carry: 0.04,
                fanout: 0.25,
                near_loads: 1,
                longest_wire: f64::INFINITY,
                memory_setup: 1.1,
                memory_spread: 0.0,
                memory: 3.0,
                forgiving_period: 12.5,
                memory_shapes: &[(14, 1), (13, 2), (12, 4), (11, 9), (10, 18)],
            },
            (Family::UltraScale, _) => Delays {
                clock_to_output: 0.1,
                setup: 0.1,
                logic: 0.35,
                table_inputs: 6,
                adder: 0.55,
                carry: 0.007,
                fanout: 0.05,
                near_loads: 1,
                longest_wire: f64::INFINITY,
                memory_setup: 0.6,
                memory_spread: 0.0,
                memory: 1.0,
                forgiving_period: 5.0,
                memory_shapes: &[(15, 1), (14, 2), (13, 4), (12, 72)],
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
        (self.fanout * (doublings(loads.max(1)) - doublings(self.near_loads))).clamp(0.0, self.longest_wire)
    }

    /// Each bit that `node` reads, and how many loads that puts on its wire.
    pub fn loads(&self, node: &Node) -> Vec<(Bit, usize)> {
        let once = |bit: &Bit| (*bit, 1);
        match &node.op {
            // The look-up tables of one table lie close together.
            Op::Table { select, .. } => select.iter().map(|&bit| (bit, node.width.div_ceil(4))).collect(),
            Op::Mux { select, high, low } => high.iter().chain(low).map(once).chain([(*select, node.width)]).collect(),
            // So do the cells of an adder that repeat a sign bit.
            Op::Add { left, right, .. } if self.near_loads > 1 => {
                left.iter().dedup().chain(right.iter().dedup()).map(once).collect()
            }
            op => {
                op.drivers().into_iter().map(|(node, index)| (Bit::Wire { node, index, inverted: false }, 1)).collect()
            }
        }
    }

    /// From the last logic into the address of `memory`.
    pub fn memory_setup(&self, memory: &Memory) -> f64 {
        // A table is never written, so both ports of a block can serve one word.
        let blocks = self.blocks(memory).0.div_ceil(if memory.contents.is_some() { 2 } else { 1 });
        self.memory_setup + self.memory_spread * doublings(blocks)
    }

    /// The fewest block RAMs that hold `memory`, and among how many of them a multiplexer then chooses.
    fn blocks(&self, memory: &Memory) -> (usize, usize) {
        let count = |&(address_bits, width): &(usize, usize)| {
            let deep = 1 << memory.address_bits.saturating_sub(address_bits);
            (deep * memory.width.div_ceil(width), deep)
        };
        self.memory_shapes.iter().map(count).min().expect("there is a shape")
    }

    /// When each bit of `node` settles, given when each bit that it reads does. Small gates take
    /// part of a level, since synthesis packs them together.
    pub fn arrivals(&self, netlist: &Netlist, node: &Node, ready: impl Fn(Bit) -> f64) -> Vec<f64> {
        let levels = |inputs: usize| self.logic * doublings(inputs) / doublings(self.table_inputs);
        let latest = |bits: &mut dyn Iterator<Item = Bit>| bits.map(&ready).fold(0.0, f64::max);
        let each_bit = 0..node.width;
        match &node.op {
            Op::Input { .. } | Op::Register { .. } => vec![self.clock_to_output; node.width],
            Op::Alias { input } => input.iter().copied().map(&ready).collect(),
            Op::Memory { memory, .. } => {
                vec![self.memory + levels(self.blocks(&netlist.memories[memory.0]).1); node.width]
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
                let extra = select.len().saturating_sub(self.table_inputs) as f64;
                vec![latest(&mut select.iter().copied()) + self.logic * (1.0 + CELL_SHARE * extra); node.width]
            }
            Op::Sum { .. } => unreachable!("adder sharing comes before timing"),
        }
    }
}

/// The binary logarithm, with the same bits on every platform, so that every platform places the same registers.
fn doublings(count: usize) -> f64 {
    libm::log2(count as f64)
}
