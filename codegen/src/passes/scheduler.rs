//! Runs each node as early as the time budgets allow.

use crate::{
    delay::Delays,
    netlist::{Bit, Netlist, NodeId, Op, Timing},
};

/// How early and how late nodes may run.
#[derive(Clone)]
pub struct Limits {
    /// The nanoseconds of each cycle. The last holds for all later cycles.
    pub cycles: Vec<f64>,
    /// The nanoseconds into any cycle by which each stage's nodes must have settled.
    pub stages: Vec<f64>,
    /// The first cycle in which each node may read its operands.
    pub floors: Vec<usize>,
}

/// When every node runs.
#[derive(Clone, Debug, Default)]
pub struct Times {
    /// The cycle in which each node's output is first there.
    pub cycles: Vec<usize>,
    /// When in that cycle it settles, in nanoseconds.
    pub settled: Vec<f64>,
    /// The longest path of each cycle that has logic, in nanoseconds.
    pub paths: Vec<f64>,
}

impl Times {
    /// The first cycle in which every output with this `timing` is there.
    pub fn last_cycle(&self, netlist: &Netlist, timing: Timing) -> usize {
        let bits = netlist.outputs.iter().filter(|output| output.timing == timing).flat_map(|output| &output.bits);
        bits.filter_map(|bit| Some(self.cycles[bit.driver()?.0.0])).max().unwrap_or(0)
    }

    /// The cycle in which a node reads its operands.
    pub fn reads_in(&self, netlist: &Netlist, id: NodeId) -> usize {
        self.cycles[id.0] - usize::from(netlist.node(id).op.clocked())
    }
}

pub struct Scheduler<'a> {
    netlist: &'a Netlist,
    delays: &'a Delays,
    /// The nodes that each node reads.
    operands: Vec<Vec<usize>>,
    /// The delay of each bit's wire.
    wires: Vec<Vec<f64>>,
}

impl<'a> Scheduler<'a> {
    pub fn new(netlist: &'a Netlist, delays: &'a Delays) -> Self {
        // An alias is the same wire as its input, so it passes its loads back and then takes that wire's delay.
        let mut loads: Vec<Vec<usize>> = netlist.nodes.iter().map(|node| vec![0; node.width]).collect();
        for (id, node) in netlist.iter().rev() {
            let read = match &node.op {
                Op::Alias { input } => input.iter().copied().zip(loads[id.0].iter().copied()).collect(),
                _ => delays.loads(node),
            };
            for (bit, readers) in read {
                bit.driver().into_iter().for_each(|(driver, index)| loads[driver.0][index] += readers);
            }
        }
        let (mut operands, mut wires) = (Vec::new(), Vec::<Vec<f64>>::new());
        for (node, loads) in netlist.nodes.iter().zip(loads) {
            wires.push(match &node.op {
                Op::Alias { input } => input.iter().map(|&bit| of_bit(&wires, bit)).collect(),
                _ => loads.into_iter().map(|loads| delays.wire(loads)).collect(),
            });
            let mut read: Vec<usize> = node.op.drivers().iter().map(|(driver, _)| driver.0).collect();
            read.dedup();
            operands.push(read);
        }
        Self { netlist, delays, operands, wires }
    }

    /// Schedules within `limits`, or names a node that no cycle can hold and the time that it needs.
    pub fn run(&self, limits: &Limits) -> Result<Times, (String, f64)> {
        let (mut times, mut arrivals) = (Times::default(), Vec::<Vec<f64>>::new());
        let period = |cycle: usize| limits.cycles[cycle.min(limits.cycles.len() - 1)];
        for (id, node) in self.netlist.iter() {
            let budget = |cycle: usize| period(cycle).min(limits.stages[node.stage.0]);
            let attempt = |cycle: usize| {
                let driven = |bit: Bit| match bit.driver() {
                    Some((driver, _)) if times.cycles[driver.0] < cycle => self.delays.clock_to_output,
                    _ => of_bit(&arrivals, bit),
                };
                let is_alias = matches!(node.op, Op::Alias { .. });
                let ready = |bit: Bit| driven(bit) + if is_alias { 0.0 } else { of_bit(&self.wires, bit) };
                let bits = self.delays.arrivals(self.netlist, node, ready);
                let path = match &node.op {
                    Op::Memory { memory, address, write } => {
                        let pins = address.iter().chain(write.iter().map(|(enable, _)| enable));
                        let setup = self.delays.memory_setup(&self.netlist.memories[memory.0]);
                        pins.map(|&bit| driven(bit)).fold(0.0, f64::max) + setup
                    }
                    _ => bits.iter().copied().fold(0.0, f64::max) + self.delays.setup,
                };
                (cycle, bits, path)
            };
            let operands = self.operands[id.0].iter().map(|&operand| times.cycles[operand]);
            let earliest = operands.fold(limits.floors[id.0], usize::max);
            let (cycle, bits, path) = Some(attempt(earliest))
                .filter(|first| first.2 <= budget(earliest))
                .unwrap_or_else(|| attempt(earliest + 1));
            let (settled, is_memory) = (bits.iter().copied().fold(0.0, f64::max), node.op.clocked());
            if path > budget(cycle) || (is_memory && settled + self.delays.setup > budget(cycle + 1)) {
                return Err((node.name.clone(), path.max(settled + self.delays.setup)));
            }
            times.cycles.push(cycle + usize::from(is_memory));
            times.settled.push(settled);
            times.paths.resize(times.paths.len().max(cycle + 1), 0.0);
            times.paths[cycle] = times.paths[cycle].max(path);
            arrivals.push(bits);
        }
        let late = self.netlist.outputs.iter().find(|output| {
            matches!(output.timing, Timing::After(cycles) if times.last_cycle(self.netlist, output.timing) >= cycles)
        });
        late.map_or(Ok(times), |output| Err((output.name.clone(), period(usize::MAX) + self.delays.clock_to_output)))
    }
}

/// The time of `bit` in a list for each node; none for a constant.
fn of_bit(times: &[Vec<f64>], bit: Bit) -> f64 {
    bit.driver().map_or(0.0, |(driver, index)| times[driver.0][index])
}
