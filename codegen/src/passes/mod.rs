//! Passes, each from a netlist to a netlist. They run in this order:
//!
//! 1. [`prune`], so that no adder is shared with a neuron that nothing reads;
//! 2. [`plant_trees`], which takes the sums around tables out of what follows;
//! 3. [`share_adders`], since only single adders have a delay;
//! 4. [`split_adders`], so that each fits a cycle;
//! 5. [`pipeline`].

mod adder_graph;
mod pipeline;
mod plant_trees;
mod prune;
mod schedule;
mod scheduler;
mod share_adders;
mod split_adders;

pub use pipeline::pipeline;
pub use plant_trees::plant_trees;
pub use prune::prune;
pub use schedule::Schedule;
pub use share_adders::share_adders;
pub use split_adders::split_adders;

use crate::netlist::{Bit, Builder, Netlist, Node, Op};

/// Copies a netlist node by node, keeping track of where each old bit now is.
struct Rewriter<'a> {
    old: &'a Netlist,
    new: Builder,
    /// For each old node so far, the bits that replace it.
    replacements: Vec<Vec<Bit>>,
}

impl<'a> Rewriter<'a> {
    fn new(old: &'a Netlist) -> Self {
        Self { old, new: Builder::like(old), replacements: Vec::new() }
    }

    fn redirect(&self, bit: Bit) -> Bit {
        bit.redirect(|node, index| self.replacements[node.0][index])
    }

    /// The node's operation on the new bits.
    fn redirected(&self, node: &Node) -> Op {
        let mut op = node.op.clone();
        op.visit_bits(|bit| *bit = self.redirect(*bit));
        op
    }

    fn copy(&mut self, node: &Node) {
        self.new.place(node, &node.name);
        let bits = self.new.push(self.redirected(node), node.width, node.span);
        self.replacements.push(bits);
    }

    fn finish(mut self) -> Netlist {
        for output in &self.old.outputs {
            let bits: Vec<Bit> = output.bits.iter().map(|&bit| self.redirect(bit)).collect();
            self.new.output(&output.name, &bits, output.timing);
        }
        self.new.finish()
    }
}
