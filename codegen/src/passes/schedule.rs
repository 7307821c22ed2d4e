//! Chooses the cycle of each node.
//!
//! Each node runs as early as the time budget of a cycle allows. That gives the fewest cycles. Four steps then
//! use up the freedom that is left, and none of them adds a cycle:
//!
//! 1. Logic that reads the adders before a table waits for the next cycle.
//! 2. The budgets shrink, which spreads the slack evenly.
//! 3. In a design with tables, each stage that is not on the critical path gets a budget well below the cycle's.
//! 4. Blocks of one kind get their registers in the same places, so that they can share a module.

use std::{collections::HashMap, ops::Range};

use itertools::Itertools;

use super::scheduler::{Limits, Scheduler, Times};
use crate::{
    Error,
    delay::Delays,
    netlist::{Netlist, Op, StageId, Timing},
};

/// Budgets are searched to this many nanoseconds.
const RESOLUTION: f64 = 0.02;
/// The shares of a cycle that are tried as the budget of a stage beside the critical path.
const SIDE_SHARES: [f64; 2] = [0.8, 0.9];

/// The cycle of every node, counted from the inputs.
#[derive(Clone, Debug)]
pub struct Schedule {
    pub(super) times: Times,
    /// The cycles from the inputs to the results' registers.
    pub latency: usize,
}

impl Schedule {
    /// The shortest schedule at `period` nanoseconds or, with a `slot`, one of exactly that many cycles.
    pub fn new(netlist: &Netlist, delays: &Delays, period: f64, slot: Option<usize>) -> Result<Self, Error> {
        let scheduler = Scheduler::new(netlist, delays);
        let (stages, floors) = (vec![f64::INFINITY; netlist.stages.len()], vec![0; netlist.nodes.len()]);
        let mut limits = Limits { cycles: vec![delays.usable(period)], stages, floors };
        // A step that cannot be cut may use the cycle's reserve.
        let times = loop {
            match scheduler.run(&limits) {
                Ok(times) => break times,
                Err((_, needs)) if needs <= period => limits.cycles[0] = needs,
                Err((node, needs)) => return Err(Error::ClockTooFast { node, needs, period }),
            }
        };
        let needs = times.last_cycle(netlist, Timing::Result) + 1;
        let latency = slot.unwrap_or(needs);
        if needs > latency {
            return Err(Error::SlotTooShort { needs, slot: latency, period });
        }
        limits.cycles.resize(latency, limits.cycles[0]);
        let mut search = Search { netlist, scheduler, latency, limits, times };
        search.spare_ridges();
        search.spread_slack();
        if netlist.nodes.iter().any(|node| netlist.reads_table(node)) {
            search.relieve_side_stages();
        }
        search.align_blocks();
        Ok(Self { times: search.times, latency })
    }

    /// The longest path of each cycle that has logic, in nanoseconds.
    pub fn paths(&self) -> &[f64] {
        &self.times.paths
    }

    /// The cycle in which an output with this `timing` is read.
    pub fn cycle_of(&self, netlist: &Netlist, timing: Timing) -> usize {
        match timing {
            Timing::Result => self.latency,
            Timing::After(cycles) => cycles,
            Timing::Tap(_) => self.times.last_cycle(netlist, timing),
        }
    }

    /// The cycle in which `stage` finishes, and the nanoseconds into it.
    pub fn end_of(&self, netlist: &Netlist, stage: StageId) -> Option<(usize, f64)> {
        let nodes = netlist.iter().filter(|(_, node)| node.stage == stage);
        nodes
            .map(|(id, _)| (self.times.cycles[id.0], self.times.settled[id.0]))
            .max_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)))
    }
}

/// The tightest limits so far, and the times that they give.
struct Search<'a> {
    netlist: &'a Netlist,
    scheduler: Scheduler<'a>,
    latency: usize,
    limits: Limits,
    times: Times,
}

impl Search<'_> {
    /// Keeps a `change` of the limits if the latency holds, and the new times are as `good` as the old ones.
    fn tighten(&mut self, change: impl FnOnce(&mut Limits), good: impl FnOnce(&Times, &Times) -> bool) -> bool {
        let mut limits = self.limits.clone();
        change(&mut limits);
        match self.scheduler.run(&limits) {
            Ok(times) if times.last_cycle(self.netlist, Timing::Result) < self.latency && good(&times, &self.times) => {
                (self.limits, self.times) = (limits, times);
                true
            }
            _ => false,
        }
    }

    fn shrink(&mut self, cycles: Range<usize>) {
        let mut too_small = 0.0;
        let widest = |search: &Self| search.limits.cycles[cycles.clone()].iter().copied().fold(0.0, f64::max);
        while widest(self) - too_small > RESOLUTION {
            let trial = widest(self).midpoint(too_small);
            if !self.tighten(|limits| limits.cycles[cycles.clone()].fill(trial), |_, _| true) {
                too_small = trial;
            }
        }
    }

    /// The adders before a table fill their cycle, and their top bits come last. Logic that tests those bits would be
    /// the critical path, so it gets them from registers.
    fn spare_ridges(&mut self) {
        let (netlist, mut floors) = (self.netlist, self.limits.floors.clone());
        let mut tables = netlist.iter().filter(|(_, node)| netlist.reads_table(node));
        let Some(cycle) = tables.next().map(|(id, _)| self.times.reads_in(netlist, id)) else { return };
        let mut is_sum = vec![false; netlist.nodes.len()];
        for (id, node) in netlist.iter().filter(|(id, _)| self.times.cycles[id.0] == cycle) {
            let reads_sum = node.op.drivers().iter().any(|(driver, _)| is_sum[driver.0]);
            match node.op {
                Op::Add { .. } => is_sum[id.0] = true,
                Op::Alias { .. } => is_sum[id.0] = reads_sum,
                _ if reads_sum => floors[id.0] = cycle + 1,
                _ => {}
            }
        }
        self.tighten(|limits| limits.floors = floors, |_, _| true);
    }

    /// The map's block RAM starts a cycle, so the cycles before it and those after it shrink apart. The cycle
    /// that forms its address has few good cuts, so those before that one shrink last.
    fn spread_slack(&mut self) {
        self.shrink(0..self.latency);
        let words = self.netlist.iter().filter(|(_, node)| matches!(node.op, Op::Memory { .. }));
        if let Some(word) = words.map(|(id, _)| self.times.cycles[id.0]).max() {
            [0..word, word..self.latency, 0..word - 1].into_iter().for_each(|cycles| self.shrink(cycles));
        }
    }

    /// Such a design has no slack to spread, and every further path that fills its cycle can be the one that fails.
    fn relieve_side_stages(&mut self) {
        let longest = self.times.paths.iter().copied().fold(0.0, f64::max);
        let no_longer = |new: &Times, old: &Times| new.paths.iter().zip(&old.paths).all(|(new, old)| new <= old);
        for stage in self.netlist.nodes.iter().map(|node| node.stage.0).unique() {
            SIDE_SHARES.iter().any(|share| self.tighten(|limits| limits.stages[stage] = share * longest, no_longer));
        }
    }

    fn align_blocks(&mut self) {
        let netlist = self.netlist;
        let mut twins: HashMap<(&str, &str), Vec<_>> = HashMap::new();
        for (id, node) in netlist.iter() {
            if let Some(block) = node.block.map(|block| &netlist.blocks[block.0]) {
                twins.entry((&block.kind, &node.name[block.name.len()..])).or_default().push(id);
            }
        }
        loop {
            let mut floors = self.limits.floors.clone();
            for twins in twins.values() {
                let latest = twins.iter().map(|&id| self.times.reads_in(netlist, id)).max().unwrap_or(0);
                twins.iter().for_each(|id| floors[id.0] = latest);
            }
            if floors == self.limits.floors || !self.tighten(|limits| limits.floors = floors, |_, _| true) {
                return;
            }
        }
    }
}
