//! Chooses the cycle of each node.
//!
//! Each node runs as early as the time budget of a cycle allows. That gives the fewest cycles; the
//! budgets then shrink as far as those cycles permit, which spreads the slack evenly. A block RAM
//! always ends a cycle, so the logic before and after it have a budget each.

use crate::{
    Error,
    delay::Delays,
    netlist::{Bit, Netlist, Op, StageId, Timing},
};

/// Budgets are searched to this many nanoseconds.
const RESOLUTION: f64 = 0.02;

/// The cycle of every node, counted from the inputs.
#[derive(Clone, Debug)]
pub struct Schedule {
    /// The cycle in which each node's output is first there.
    pub(super) cycles: Vec<usize>,
    /// When in that cycle it settles, in nanoseconds.
    settled: Vec<f64>,
    /// The cycles from the inputs to the results' registers.
    pub latency: usize,
    /// The longest path of each cycle that has logic, in nanoseconds.
    pub paths: Vec<f64>,
}

impl Schedule {
    /// The shortest schedule at `period` nanoseconds or, with a `slot`, one of exactly that many cycles.
    pub fn new(netlist: &Netlist, delays: &Delays, period: f64, slot: Option<usize>) -> Result<Self, Error> {
        let (scheduler, usable) = (Scheduler::new(netlist, delays), delays.usable(period));
        let shortest = scheduler.run([usable; 2]).map_err(|(node, needs)| Error::ClockTooFast {
            node,
            needs: needs + period - usable,
            period,
        })?;
        let latency = slot.unwrap_or(shortest.latency);
        if shortest.latency > latency {
            return Err(Error::SlotTooShort { needs: shortest.latency, slot: latency, period });
        }
        let (mut budgets, mut best) = ([usable; 2], shortest);
        for shrinking in [0..2, 0..1, 1..2] {
            let mut too_small = 0.0;
            while budgets[shrinking.start] - too_small > RESOLUTION {
                let mut trial = budgets;
                trial[shrinking.clone()].fill(budgets[shrinking.start].midpoint(too_small));
                match scheduler.run(trial) {
                    Ok(schedule) if schedule.latency <= latency => (budgets, best) = (trial, schedule),
                    _ => too_small = trial[shrinking.start],
                }
            }
        }
        Ok(Self { latency, ..best })
    }

    /// The cycle in which an output with this `timing` is read.
    pub fn cycle_of(&self, netlist: &Netlist, timing: Timing) -> usize {
        match timing {
            Timing::Result => self.latency,
            Timing::After(cycles) => cycles,
            Timing::Tap(_) => self.last_cycle(netlist, timing),
        }
    }

    /// The cycle in which `stage` finishes, and the nanoseconds into it.
    pub fn end_of(&self, netlist: &Netlist, stage: StageId) -> Option<(usize, f64)> {
        let nodes = netlist.iter().filter(|(_, node)| node.stage == stage);
        nodes
            .map(|(id, _)| (self.cycles[id.0], self.settled[id.0]))
            .max_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)))
    }

    fn last_cycle(&self, netlist: &Netlist, timing: Timing) -> usize {
        let bits = netlist.outputs.iter().filter(|output| output.timing == timing).flat_map(|output| &output.bits);
        bits.filter_map(|bit| Some(self.cycles[bit.driver()?.0.0])).max().unwrap_or(0)
    }
}

struct Scheduler<'a> {
    netlist: &'a Netlist,
    delays: &'a Delays,
    /// The nodes that each node reads.
    operands: Vec<Vec<usize>>,
    /// The delay of each bit's wire.
    wires: Vec<Vec<f64>>,
    /// Whether each node depends on a block RAM.
    after_memory: Vec<bool>,
}

impl<'a> Scheduler<'a> {
    fn new(netlist: &'a Netlist, delays: &'a Delays) -> Self {
        let mut loads: Vec<Vec<usize>> = netlist.nodes.iter().map(|node| vec![0; node.width]).collect();
        let (mut operands, mut after_memory) = (Vec::new(), Vec::<bool>::new());
        for node in &netlist.nodes {
            let readers = match node.op {
                Op::Table { .. } => node.width,
                _ => 1,
            };
            let drivers = node.op.drivers();
            drivers.iter().for_each(|&(driver, index)| loads[driver.0][index] += readers);
            if let Op::Mux { select, .. } = node.op {
                select.driver().into_iter().for_each(|(driver, index)| loads[driver.0][index] += node.width - 1);
            }
            let mut read: Vec<usize> = drivers.iter().map(|(driver, _)| driver.0).collect();
            read.dedup();
            after_memory.push(matches!(node.op, Op::Memory { .. }) || read.iter().any(|&driver| after_memory[driver]));
            operands.push(read);
        }
        let wires = loads.iter().map(|bits| bits.iter().map(|&loads| delays.wire(loads)).collect()).collect();
        Self { netlist, delays, operands, wires, after_memory }
    }

    /// Schedules within `budgets`, or names a node that no cycle can hold and the time that it needs.
    fn run(&self, budgets: [f64; 2]) -> Result<Schedule, (String, f64)> {
        let mut schedule = Schedule { cycles: Vec::new(), settled: Vec::new(), latency: 0, paths: Vec::new() };
        let mut arrivals: Vec<Vec<f64>> = Vec::new();
        for (id, node) in self.netlist.iter() {
            let is_memory = matches!(node.op, Op::Memory { .. });
            let budget = budgets[usize::from(self.after_memory[id.0] && !is_memory)];
            let attempt = |cycle: usize| {
                let ready = |bit: Bit| {
                    bit.driver().map_or(0.0, |(driver, index)| {
                        let fresh = schedule.cycles[driver.0] == cycle;
                        self.wires[driver.0][index]
                            + if fresh { arrivals[driver.0][index] } else { self.delays.clock_to_output }
                    })
                };
                let times = self.delays.arrivals(self.netlist, node, ready);
                let path = match &node.op {
                    Op::Memory { address, write, .. } => {
                        let pins = address.iter().chain(write.iter().map(|(enable, _)| enable));
                        pins.map(|&bit| ready(bit)).fold(0.0, f64::max) + self.delays.memory_setup
                    }
                    _ => times.iter().copied().fold(0.0, f64::max) + self.delays.setup,
                };
                (cycle, times, path)
            };
            let earliest = self.operands[id.0].iter().map(|&operand| schedule.cycles[operand]).max().unwrap_or(0);
            let (cycle, times, path) =
                Some(attempt(earliest)).filter(|first| first.2 <= budget).unwrap_or_else(|| attempt(earliest + 1));
            let settled = times.iter().copied().fold(0.0, f64::max);
            if path > budget || (is_memory && settled + self.delays.setup > budgets[1]) {
                return Err((node.name.clone(), path.max(settled + self.delays.setup)));
            }
            schedule.cycles.push(cycle + usize::from(is_memory));
            schedule.settled.push(settled);
            schedule.paths.resize(schedule.paths.len().max(cycle + 1), 0.0);
            schedule.paths[cycle] = schedule.paths[cycle].max(path);
            arrivals.push(times);
        }
        schedule.latency = schedule.last_cycle(self.netlist, Timing::Result) + 1;
        let late = self.netlist.outputs.iter().find(|output| {
            matches!(output.timing, Timing::After(cycles) if schedule.last_cycle(self.netlist, output.timing) >= cycles)
        });
        late.map_or(Ok(schedule), |output| Err((output.name.clone(), budgets[1] + self.delays.clock_to_output)))
    }
}
