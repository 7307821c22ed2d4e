//! Runs a netlist cycle by cycle. It is the meaning of each operation, and slow.

use super::{Bit, Memory, Netlist, Op, Start};

/// A netlist with its state. Registers start as zeros.
pub struct Interpreter<'a> {
    netlist: &'a Netlist,
    values: Vec<Vec<bool>>,
    memories: Vec<Vec<u128>>,
}

impl<'a> Interpreter<'a> {
    /// The netlist with every input low.
    pub fn new(netlist: &'a Netlist) -> Self {
        let values = netlist.nodes.iter().map(|node| vec![false; node.width]).collect();
        let words = |memory: &Memory| memory.contents.clone().unwrap_or_else(|| vec![0; 1 << memory.address_bits]);
        Self { netlist, values, memories: netlist.memories.iter().map(words).collect() }
    }

    /// Drives the input `name` with little-endian `bytes`; missing bytes are zero.
    ///
    /// # Panics
    /// If there is no such input.
    pub fn set(&mut self, name: &str, bytes: &[u8]) {
        let (id, _) = self.netlist.inputs().find(|(_, node)| node.name == name).expect("the input exists");
        for (index, bit) in self.values[id.0].iter_mut().enumerate() {
            *bit = bytes.get(index / 8).is_some_and(|byte| (byte >> (index % 8)) & 1 == 1);
        }
    }

    /// The output `name` as little-endian bytes, as of the last [`Interpreter::settle`].
    ///
    /// # Panics
    /// If there is no such output.
    pub fn get(&self, name: &str) -> Vec<u8> {
        let output = self.netlist.outputs.iter().find(|output| output.name == name).expect("the output exists");
        output.bits.chunks(8).map(|byte| self.unsigned(byte) as u8).collect()
    }

    /// Computes every unclocked node from the inputs and the state.
    pub fn settle(&mut self) {
        for (id, node) in self.netlist.iter() {
            let value = match &node.op {
                Op::Input { .. } | Op::Register { .. } | Op::Memory { .. } => continue,
                Op::Alias { input } => self.bits(input),
                Op::Sum { terms, constant } => {
                    let value = |signal: &super::Signal| self.unsigned(&signal.low_bits(128)) as i128;
                    word(terms.iter().fold(*constant, |sum, (signal, weight)| sum + weight * value(signal)), node.width)
                }
                Op::Add { left, right, subtract } => {
                    let (left, right) = (self.unsigned(left) as i128, self.unsigned(right) as i128);
                    word(if *subtract { left - right } else { left + right }, node.width)
                }
                Op::Gate { gate, operands } => {
                    (0..node.width).map(|index| gate.apply(operands.iter().map(|bits| self.bit(bits[index])))).collect()
                }
                Op::Mux { select, high, low } => self.bits(if self.bit(*select) { high } else { low }),
                Op::Table { select, rows } => word(rows[self.unsigned(select) as usize], node.width),
            };
            self.values[id.0] = value;
        }
    }

    /// Gives the settled netlist a rising clock edge, with `rst` at the level of `in_reset`.
    pub fn clock(&mut self, in_reset: bool) {
        // Last node first, so that each reads the old state of those before it.
        let mut writes = Vec::new();
        for (id, node) in self.netlist.iter().rev() {
            self.values[id.0] = match &node.op {
                Op::Register { start: Start::Reset, .. } if in_reset => vec![false; node.width],
                Op::Register { input, .. } => self.bits(input),
                Op::Memory { memory, address, write: Some((enable, data)) } if self.bit(*enable) => {
                    writes.push((memory.0, self.unsigned(address) as usize, self.unsigned(data)));
                    continue;
                }
                Op::Memory { memory, address, .. } => {
                    word(self.memories[memory.0][self.unsigned(address) as usize] as i128, node.width)
                }
                _ => continue,
            };
        }
        writes.into_iter().for_each(|(memory, address, data)| self.memories[memory][address] = data);
    }

    fn bit(&self, bit: Bit) -> bool {
        match bit {
            Bit::Const(value) => value,
            Bit::Wire { node, index, inverted } => self.values[node.0][index] ^ inverted,
        }
    }

    fn bits(&self, bits: &[Bit]) -> Vec<bool> {
        bits.iter().map(|&bit| self.bit(bit)).collect()
    }

    fn unsigned(&self, bits: &[Bit]) -> u128 {
        bits.iter().rev().fold(0, |value, &bit| (value << 1) | u128::from(self.bit(bit)))
    }
}

fn word(value: i128, width: usize) -> Vec<bool> {
    (0..width).map(|index| (value >> index) & 1 == 1).collect()
}
