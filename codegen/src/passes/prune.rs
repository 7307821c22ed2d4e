//! Removes the nodes that no output depends on.

use super::Rewriter;
use crate::netlist::{Netlist, Op};

/// The netlist without its dead nodes. Input ports stay, and so do writes to memories.
pub fn prune(netlist: &Netlist) -> Netlist {
    let mut live = vec![false; netlist.nodes.len()];
    let read = netlist.outputs.iter().flat_map(|output| &output.bits).filter_map(|bit| bit.driver());
    read.for_each(|(node, _)| live[node.0] = true);
    for (id, node) in netlist.iter().rev() {
        live[id.0] |= matches!(node.op, Op::Input { .. } | Op::Memory { write: Some(_), .. });
        if live[id.0] {
            node.op.drivers().into_iter().for_each(|(driver, _)| live[driver.0] = true);
        }
    }
    let mut rewriter = Rewriter::new(netlist);
    for (node, live) in netlist.nodes.iter().zip(live) {
        if live { rewriter.copy(node) } else { rewriter.replacements.push(Vec::new()) }
    }
    rewriter.finish()
}
