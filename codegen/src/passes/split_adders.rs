//! Cuts adders that are too long for one cycle, so that a register can stand in their carry chain.

use super::Rewriter;
use crate::netlist::{Bit, Netlist, Op};

/// The netlist with no adder of more than `widest` bits, which must be at least three.
pub fn split_adders(netlist: &Netlist, widest: usize) -> Netlist {
    let mut rewriter = Rewriter::new(netlist);
    for node in &netlist.nodes {
        let (Op::Add { left, right, subtract }, true) = (rewriter.redirected(node), node.width > widest) else {
            rewriter.copy(node);
            continue;
        };
        rewriter.new.place(node, &node.name);
        // A difference is the sum with the inverse and a carry. Each part takes its carry in an extra
        // low bit, and gives the next one in an extra high bit.
        let (mut carry, mut sum) = (Bit::Const(subtract), Vec::new());
        for (left, right) in left.chunks(widest - 2).zip(right.chunks(widest - 2)) {
            let right: Vec<Bit> = right.iter().map(|bit| bit.invert_if(subtract)).collect();
            let (left, right) =
                ([&[Bit::ONE], left, &[Bit::ZERO]].concat(), [&[carry], &right[..], &[Bit::ZERO]].concat());
            let width = left.len();
            let part = rewriter.new.push(Op::Add { left, right, subtract: false }, width, None);
            sum.extend(&part[1..width - 1]);
            carry = part[width - 1];
        }
        rewriter.replacements.push(sum);
    }
    rewriter.finish()
}
