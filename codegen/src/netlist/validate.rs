//! The rules that hold before and after every pass:
//!
//! - a node reads only bits that earlier nodes have;
//! - a node has at least one bit, and a number has exactly the bits that its span needs;
//! - operands are as wide as their operation requires;
//! - names are unique.

use std::collections::HashSet;

use super::{Netlist, Node, NodeId, Op};

impl Netlist {
    /// Names the first node that breaks a rule.
    pub fn validate(&self) -> Result<(), String> {
        let exists = |(node, index): (NodeId, usize), before: usize| node.0 < before && index < self.node(node).width;
        let mut names = HashSet::new();
        for (id, node) in self.iter() {
            let rules = [
                (node.op.drivers().into_iter().all(|driver| exists(driver, id.0)), "reads a bit that is not there yet"),
                (node.width > 0 && node.span.is_none_or(|span| span.width() == node.width), "has the wrong width"),
                (self.operands_fit(node), "has an operand of the wrong width"),
                (names.insert(&node.name), "is not the first of its name"),
            ];
            if let Some((_, problem)) = rules.iter().find(|(holds, _)| !holds) {
                return Err(format!("{} {problem}", node.name));
            }
        }
        let driven =
            |bits: &[super::Bit]| bits.iter().filter_map(|bit| bit.driver()).all(|d| exists(d, self.nodes.len()));
        match self.outputs.iter().find(|output| output.bits.is_empty() || !driven(&output.bits)) {
            Some(output) => Err(format!("the output {} is not driven", output.name)),
            None => Ok(()),
        }
    }

    fn operands_fit(&self, node: &Node) -> bool {
        match &node.op {
            Op::Input { valid } => !valid || node.width == 1,
            Op::Sum { terms, .. } => !terms.is_empty(),
            Op::Add { left, right, .. } | Op::Mux { high: left, low: right, .. } => {
                left.len() == node.width && right.len() == node.width
            }
            Op::Gate { operands, .. } => operands.len() > 1 && operands.iter().all(|bits| bits.len() == node.width),
            Op::Table { select, rows } => rows.len() == 1 << select.len(),
            Op::Register { input, .. } => input.len() == node.width,
            Op::Memory { memory, address, write } => {
                let memory = &self.memories[memory.0];
                let written = write.as_ref().map_or(memory.width, |(_, word)| word.len());
                (address.len(), node.width, written) == (memory.address_bits, memory.width, memory.width)
            }
        }
    }
}
