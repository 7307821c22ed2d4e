//! Turns weighted sums into shift-and-add graphs. Neighbouring sums share their adders.

use super::{Rewriter, adder_graph::AdderGraph};
use crate::netlist::{Netlist, Node, Op, Signal};

/// The netlist with single adders in place of each [`Op::Sum`].
pub fn share_adders(netlist: &Netlist) -> Netlist {
    let mut rewriter = Rewriter::new(netlist);
    // The adders on the longest path to each new node's output.
    let mut levels: Vec<u32> = Vec::new();
    while let Some(first) = netlist.nodes.get(rewriter.replacements.len()) {
        let start = rewriter.replacements.len();
        let joins = |node: &&Node| {
            let independent = || node.op.drivers().iter().all(|(driver, _)| driver.0 < start);
            matches!(node.op, Op::Sum { .. }) && (node.stage, node.block) == (first.stage, first.block) && independent()
        };
        let group: Vec<&Node> = netlist.nodes[start..].iter().take_while(joins).collect();
        if group.is_empty() {
            rewriter.copy(first);
        } else {
            lower_group(&mut rewriter, &group, &levels);
        }
        for node in &rewriter.new.netlist().nodes[levels.len()..] {
            let deepest = node.op.drivers().iter().map(|(driver, _)| levels[driver.0]).max();
            levels.push(deepest.unwrap_or(0) + u32::from(matches!(node.op, Op::Add { .. })));
        }
    }
    rewriter.finish()
}

fn lower_group(rewriter: &mut Rewriter, group: &[&Node], levels: &[u32]) {
    let level =
        |signal: &Signal| signal.bits().iter().filter_map(|bit| Some(levels[bit.driver()?.0.0])).max().unwrap_or(0);
    let sums = group.iter().filter_map(|node| match rewriter.redirected(node) {
        Op::Sum { terms, constant } => Some((terms, constant)),
        _ => None,
    });
    let mut graph = AdderGraph::new(sums.collect(), level);
    rewriter.new.place(group[0], "");
    rewriter.new.label("shared");
    graph.share(&mut rewriter.new);
    for (index, node) in group.iter().enumerate() {
        let sum = rewriter.new.define(&node.name, |builder| graph.finish_sum(builder, index));
        rewriter.replacements.push(sum.low_bits(node.width));
    }
}
