//! Puts a register on every bit that a later cycle reads.

use super::Schedule;
use crate::netlist::{Bit, Builder, Netlist, NodeId, Op, Start};

/// The netlist with the registers that `schedule` calls for.
pub fn pipeline(netlist: &Netlist, schedule: &Schedule) -> Netlist {
    let reads_in = |id: NodeId| schedule.times.reads_in(netlist, id);
    let mut last_read: Vec<Vec<usize>> = netlist.nodes.iter().map(|node| vec![0; node.width]).collect();
    let by_nodes = netlist.iter().map(|(id, node)| (node.op.drivers(), reads_in(id)));
    let by_outputs = netlist.outputs.iter().map(|output| {
        (output.bits.iter().filter_map(|bit| bit.driver()).collect(), schedule.cycle_of(netlist, output.timing))
    });
    for (drivers, cycle) in by_nodes.chain(by_outputs) {
        drivers.into_iter().for_each(|(node, index)| last_read[node.0][index] = last_read[node.0][index].max(cycle));
    }

    let mut builder = Builder::like(netlist);
    // For each old node and bit: the new bit after 0, 1, 2... registers.
    let mut delayed: Vec<Vec<Vec<Bit>>> = Vec::new();
    let at = |delayed: &[Vec<Vec<Bit>>], bit: Bit, cycle: usize| {
        bit.redirect(|node, index| delayed[node.0][index][cycle - schedule.times.cycles[node.0]])
    };
    let mut starts: Vec<Start> = Vec::new();
    for (id, node) in netlist.iter() {
        let start = match node.op {
            Op::Input { valid: true } => Start::Reset,
            _ if node.op.drivers().iter().any(|(driver, _)| starts[driver.0] != Start::Unknown) => Start::Zero,
            _ => Start::Unknown,
        };
        starts.push(start);
        let mut op = node.op.clone();
        op.visit_bits(|bit| *bit = at(&delayed, *bit, reads_in(id)));
        builder.place(node, &node.name);
        let mut chains: Vec<Vec<Bit>> =
            builder.push(op, node.width, node.span).into_iter().map(|bit| vec![bit]).collect();
        for cycle in schedule.times.cycles[id.0] + 1.. {
            let needed: Vec<usize> = (0..node.width).filter(|&index| last_read[id.0][index] >= cycle).collect();
            if needed.is_empty() {
                break;
            }
            let input = needed.iter().map(|&index| chains[index][chains[index].len() - 1]).collect();
            builder.place(node, format_args!("{}_q{cycle}", node.name));
            let register = builder.push(Op::Register { input, start }, needed.len(), None);
            needed.into_iter().zip(register).for_each(|(index, bit)| chains[index].push(bit));
        }
        delayed.push(chains);
    }
    for output in &netlist.outputs {
        let cycle = schedule.cycle_of(netlist, output.timing);
        let bits: Vec<Bit> = output.bits.iter().map(|&bit| at(&delayed, bit, cycle)).collect();
        builder.output(&output.name, &bits, output.timing);
    }
    builder.finish()
}
