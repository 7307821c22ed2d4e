//! The rules that hold before and after every pass.

use std::collections::{HashMap, HashSet};

use super::{Bit, Gate, Netlist, Node, NodeId, Op};

/// A rule of the netlist, with the words for breaking it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rule {
    /// A node reads only bits that earlier nodes have.
    #[error("reads a bit that is not there yet")]
    Order,
    /// A node has at least one bit, and a number has exactly the bits that its span needs.
    #[error("has the wrong width")]
    Width,
    /// Operands are as many and as wide as their operation requires.
    #[error("has operands that do not fit its operation")]
    Operands,
    /// Names are unique, and in a block they start with the block's name.
    #[error("is not the first of its name, or is not named after its block")]
    Name,
    /// A block's nodes are neighbours in one stage. Its aliases read only from outside it, and are read only
    /// inside it; its other nodes read only inside it.
    #[error("crosses the boundary of a block")]
    Boundary,
    /// A memory is used in one block, which has no other. A table has a word for each address, and is never written.
    #[error("misuses its memory")]
    Memory,
    /// An output has bits, and they exist.
    #[error("is an output that is not driven")]
    Driven,
}

/// The first node or output that breaks a rule.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{name} {rule}")]
pub struct Violation {
    /// Its name.
    pub name: String,
    /// The rule.
    pub rule: Rule,
}

impl Netlist {
    /// Checks every [`Rule`].
    pub fn validate(&self) -> Result<(), Violation> {
        let exists = |(node, index): (NodeId, usize), before: usize| node.0 < before && index < self.node(node).width;
        let (mut names, mut blocks, mut homes) = (HashSet::new(), HashSet::new(), HashMap::new());
        for (id, node) in self.iter() {
            let require =
                |holds: bool, rule| if holds { Ok(()) } else { Err(Violation { name: node.name.clone(), rule }) };
            require(node.op.drivers().into_iter().all(|driver| exists(driver, id.0)), Rule::Order)?;
            require(node.width > 0 && node.span.is_none_or(|span| span.width() == node.width), Rule::Width)?;
            require(self.operands_fit(node), Rule::Operands)?;
            let prefix = node.block.map_or(String::new(), |block| format!("{}_", self.blocks[block.0].name));
            require(names.insert(&node.name) && node.name.starts_with(&prefix), Rule::Name)?;
            let continues =
                self.nodes[..id.0].last().is_some_and(|last| (last.stage, last.block) == (node.stage, node.block));
            let together = node.block.is_none_or(|block| blocks.insert(block) || continues);
            require(together && self.keeps_boundaries(node), Rule::Boundary)?;
            if let Op::Memory { memory, write, .. } = &node.op {
                let at_home = node.block.is_some() && *homes.entry(*memory).or_insert(node.block) == node.block;
                let alone = homes.values().filter(|&&home| home == node.block).count() == 1;
                let memory = &self.memories[memory.0];
                let whole = |words: &Vec<u128>| words.len() == 1 << memory.address_bits && write.is_none();
                require(at_home && alone && memory.contents.as_ref().is_none_or(whole), Rule::Memory)?;
            }
        }
        let driven = |bits: &[Bit]| bits.iter().filter_map(|bit| bit.driver()).all(|bit| exists(bit, self.nodes.len()));
        let undriven = self.outputs.iter().find(|output| output.bits.is_empty() || !driven(&output.bits));
        undriven.map_or(Ok(()), |output| Err(Violation { name: output.name.clone(), rule: Rule::Driven }))
    }

    fn keeps_boundaries(&self, node: &Node) -> bool {
        let is_port = |node: &Node| node.block.is_some() && matches!(node.op, Op::Alias { .. });
        node.op.drivers().into_iter().map(|(driver, _)| self.node(driver)).all(|driver| {
            if node.block.is_some() && !is_port(node) {
                driver.block == node.block
            } else {
                !is_port(driver) && (node.block.is_none() || driver.block != node.block)
            }
        })
    }

    fn operands_fit(&self, node: &Node) -> bool {
        match &node.op {
            Op::Input { valid } => !valid || node.width == 1,
            Op::Sum { terms, .. } => !terms.is_empty(),
            Op::Add { left, right, .. } | Op::Mux { high: left, low: right, .. } => {
                left.len() == node.width && right.len() == node.width
            }
            Op::Gate { gate, operands } => {
                let enough = if *gate == Gate::Majority { operands.len() == 3 } else { operands.len() > 1 };
                enough && operands.iter().all(|bits| bits.len() == node.width)
            }
            Op::Table { select, rows } => rows.len() == 1 << select.len(),
            Op::Alias { input } | Op::Register { input, .. } => input.len() == node.width,
            Op::Memory { memory, address, write } => {
                let memory = &self.memories[memory.0];
                let written = write.as_ref().map_or(memory.width, |(_, word)| word.len());
                (address.len(), node.width, written) == (memory.address_bits, memory.width, memory.width)
            }
        }
    }
}
