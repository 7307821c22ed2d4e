//! Chooses the cycle of each node.
//!
//! Each node runs as early as the time budget of a cycle allows. That gives the fewest cycles; the
//! budgets then shrink as far as those cycles permit, which spreads the slack evenly. The block RAM
//! starts a cycle, so the cycles before it and those after it then shrink apart. The cycle that forms
//! its address has few good cuts, so those before that one shrink last.

use std::ops::Range;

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
        let (scheduler, mut usable) = (Scheduler::new(netlist, delays), delays.usable(period));
        // A step that cannot be cut may use the cycle's reserve.
        let shortest = loop {
            match scheduler.run(&[usable]) {
                Ok(schedule) => break schedule,
                Err((_, needs)) if needs <= period => usable = needs,
                Err((node, needs)) => return Err(Error::ClockTooFast { node, needs, period }),
            }
        };
        let latency = slot.unwrap_or(shortest.latency);
        if shortest.latency > latency {
            return Err(Error::SlotTooShort { needs: shortest.latency, slot: latency, period });
        }
        let (mut budgets, mut best) = (vec![usable; latency], shortest);
        let mut shrink = |cycles: Range<usize>, best: &mut Self| {
            let mut too_small = 0.0;
            while !cycles.is_empty() && budgets[cycles.start] - too_small > RESOLUTION {
                let mut trial = budgets.clone();
                trial[cycles.clone()].fill(budgets[cycles.start].midpoint(too_small));
                match scheduler.run(&trial) {
                    Ok(schedule) if schedule.latency <= latency => (budgets, *best) = (trial, schedule),
                    _ => too_small = trial[cycles.start],
                }
            }
        };
        shrink(0..latency, &mut best);
        let words = netlist.iter().filter(|(_, node)| matches!(node.op, Op::Memory { .. }));
        if let Some(word) = words.map(|(id, _)| best.cycles[id.0]).max() {
            [0..word, word..latency, 0..word - 1].into_iter().for_each(|cycles| shrink(cycles, &mut best));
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
}

impl<'a> Scheduler<'a> {
    fn new(netlist: &'a Netlist, delays: &'a Delays) -> Self {
        let mut loads: Vec<Vec<usize>> = netlist.nodes.iter().map(|node| vec![0; node.width]).collect();
        let mut operands = Vec::new();
        for node in &netlist.nodes {
            let readers = match node.op {
                // The look-up tables of one table lie close together.
                Op::Table { .. } => node.width.div_ceil(4),
                _ => 1,
            };
            let drivers = node.op.drivers();
            drivers.iter().for_each(|&(driver, index)| loads[driver.0][index] += readers);
            if let Op::Mux { select, .. } = node.op {
                select.driver().into_iter().for_each(|(driver, index)| loads[driver.0][index] += node.width - 1);
            }
            let mut read: Vec<usize> = drivers.iter().map(|(driver, _)| driver.0).collect();
            read.dedup();
            operands.push(read);
        }
        let wires = loads.iter().map(|bits| bits.iter().map(|&loads| delays.wire(loads)).collect()).collect();
        Self { netlist, delays, operands, wires }
    }

    /// Schedules within each cycle's budget, or names a node that no cycle can hold and the time that
    /// it needs. The last budget holds for all later cycles.
    fn run(&self, budgets: &[f64]) -> Result<Schedule, (String, f64)> {
        let budget = |cycle: usize| budgets[cycle.min(budgets.len() - 1)];
        let mut schedule = Schedule { cycles: Vec::new(), settled: Vec::new(), latency: 0, paths: Vec::new() };
        let mut arrivals: Vec<Vec<f64>> = Vec::new();
        for (id, node) in self.netlist.iter() {
            let is_memory = matches!(node.op, Op::Memory { .. });
            let attempt = |cycle: usize| {
                let driven = |bit: Bit| {
                    bit.driver().map_or(0.0, |(driver, index)| {
                        if schedule.cycles[driver.0] == cycle {
                            arrivals[driver.0][index]
                        } else {
                            self.delays.clock_to_output
                        }
                    })
                };
                let ready =
                    |bit: Bit| driven(bit) + bit.driver().map_or(0.0, |(driver, index)| self.wires[driver.0][index]);
                let times = self.delays.arrivals(self.netlist, node, ready);
                let path = match &node.op {
                    Op::Memory { address, write, .. } => {
                        let pins = address.iter().chain(write.iter().map(|(enable, _)| enable));
                        pins.map(|&bit| driven(bit)).fold(0.0, f64::max) + self.delays.memory_setup
                    }
                    _ => times.iter().copied().fold(0.0, f64::max) + self.delays.setup,
                };
                (cycle, times, path)
            };
            let earliest = self.operands[id.0].iter().map(|&operand| schedule.cycles[operand]).max().unwrap_or(0);
            let (cycle, times, path) = Some(attempt(earliest))
                .filter(|first| first.2 <= budget(earliest))
                .unwrap_or_else(|| attempt(earliest + 1));
            let settled = times.iter().copied().fold(0.0, f64::max);
            if path > budget(cycle) || (is_memory && settled + self.delays.setup > budget(cycle + 1)) {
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
        late.map_or(Ok(schedule), |output| Err((output.name.clone(), budget(usize::MAX) + self.delays.clock_to_output)))
    }
}
