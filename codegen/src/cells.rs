//! The cells that a netlist takes, estimated without running a tool.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::{
    Family,
    netlist::{Memory, MemoryId, Netlist, Op},
};

/// Counts of an FPGA's cells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cells {
    /// Look-up tables, with those of carry chains.
    pub luts: usize,
    /// Flip-flops.
    pub registers: usize,
    /// Block RAMs: of 18 kbit on the ECP5, and of 36 on an UltraScale+.
    pub block_rams: usize,
}

impl Cells {
    /// Counts each node of `netlist` on its own. Synthesis merges some, and drops constant bits.
    pub fn estimate(netlist: &Netlist, family: Family) -> Self {
        // A LUT's inputs, the LUTs that open and close a carry chain, and a block RAM's address bits at one bit a word.
        let (inputs, chain_ends, ram_bits) = match family {
            Family::Ecp5 => (4, 2, 14),
            Family::UltraScale => (6, 0, 15),
        };
        let (mut cells, mut ports) = (Self::default(), HashMap::new());
        for node in &netlist.nodes {
            match &node.op {
                Op::Input { .. } | Op::Alias { .. } => {}
                Op::Memory { memory, .. } => *ports.entry(*memory).or_insert(0) += 1,
                Op::Sum { terms, .. } => cells.luts += terms.len() * node.width,
                Op::Add { .. } => cells.luts += node.width + chain_ends,
                Op::Gate { operands, .. } => {
                    cells.luts += node.width * operands.len().saturating_sub(1).div_ceil(inputs - 1)
                }
                Op::Mux { .. } => cells.luts += node.width,
                Op::Table { select, .. } => cells.luts += node.width << select.len().saturating_sub(inputs),
                Op::Register { .. } => cells.registers += node.width,
            }
        }
        // Each width of a block RAM has half the words of the one before. The last takes the wires of both ports.
        let rams = |(memory, ports): (MemoryId, usize)| {
            let Memory { width, address_bits, .. } = netlist.memories[memory.0];
            let shapes = [1, 2, 4, 9, 18, 36, 72].into_iter().zip((if ports > 1 { 10 } else { 9 }..=ram_bits).rev());
            shapes.map(|(word, bits)| width.div_ceil(word) << address_bits.saturating_sub(bits)).min()
        };
        Self { block_rams: ports.into_iter().filter_map(rams).sum(), ..cells }
    }
}
