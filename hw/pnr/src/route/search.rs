//! Finds the cheapest way from a net's tree to one more sink, by A*.

use std::{
    cmp::Reverse,
    collections::{BinaryHeap, HashMap},
};

use super::{
    chip::{Chip, Name, Switch, Wire},
    pins::Sink,
    signposts::Signposts,
};

/// The delay that lies ahead counts this much more than the one behind, and this much even without urgency. The search
/// then wanders less.
const GREED: f32 = 1.05;
const LURE: f32 = 0.1;
/// The worth of each picosecond beyond a connection's allowance.
const LATE: f32 = 6.0;

/// The wires that a net holds. The first is its source, and each other comes after the one that drives it.
pub struct Tree {
    pub source: Wire,
    /// For each further wire, the index of its driver, and the switch between them.
    branches: Vec<(usize, Switch)>,
    /// For each wire, how many others it drives.
    loads: Vec<u16>,
    indices: HashMap<Wire, usize>,
}

impl Tree {
    pub fn new(source: Wire) -> Self {
        Self { source, branches: Vec::new(), loads: vec![0], indices: HashMap::from([(source, 0)]) }
    }

    /// Adds the part of `path`, which begins at the source, that the tree lacks.
    pub fn graft(&mut self, path: &[Switch]) {
        let mut driver = 0;
        for switch in path {
            driver = *self.indices.entry(switch.to).or_insert_with(|| {
                self.loads[driver] += 1;
                self.loads.push(0);
                self.branches.push((driver, *switch));
                self.branches.len()
            });
        }
    }

    pub fn switches(&self) -> impl Iterator<Item = Switch> {
        self.branches.iter().map(|&(_, switch)| switch)
    }

    /// The picoseconds from the source to each wire.
    fn delays(&self) -> Vec<f32> {
        let mut delays = vec![0.0];
        for &(driver, switch) in &self.branches {
            delays.push(delays[driver] + f32::from(switch.delay[0] + switch.delay[1] * self.loads[driver]));
        }
        delays
    }

    /// The same to the end of each of `paths`.
    pub fn delays_of<'a>(&self, paths: impl Iterator<Item = &'a [Switch]>) -> impl Iterator<Item = f32> {
        let delays = self.delays();
        paths.map(move |path| path.last().map_or(0.0, |last| delays[self.indices[&last.to]]))
    }
}

/// What a connection's delay is worth, in tolls.
#[derive(Clone, Copy)]
pub struct Haste {
    /// The worth of each picosecond. An urgent connection takes the fast wires, which others then avoid.
    pub urgency: f32,
    /// The picoseconds that it can afford. Each beyond them is dear, so that no detour makes it the slowest.
    pub allowance: f32,
}

/// A wire that the search has reached.
struct Visit {
    wire: Wire,
    /// The visit before it, and the switch from there.
    way: Option<(usize, Switch)>,
    /// The picoseconds and the tolls so far.
    delay: f32,
    tolls: f32,
    /// What the whole way through it is expected to cost.
    cost: f32,
    /// Whether the signposts know it. Those near a source may not.
    on_course: bool,
}

/// The memory that one search after another uses.
pub struct Search<'a> {
    chip: &'a Chip,
    signposts: HashMap<(Name, bool), Signposts>,
    /// For each wire, the number of the last search that reached it, and at what least cost.
    reached: Vec<(u32, f32)>,
    number: u32,
    visits: Vec<Visit>,
}

impl<'a> Search<'a> {
    pub fn new(chip: &'a Chip) -> Self {
        let reached = vec![(0, 0.0); chip.wires()];
        Self { chip, signposts: HashMap::new(), reached, number: 0, visits: Vec::new() }
    }

    /// The cheapest switches from the source of `tree` to `sink`, given each wire's `toll`.
    pub fn run(&mut self, tree: &Tree, sink: &Sink, haste: Haste, toll: impl Fn(usize) -> f32) -> Option<Vec<Switch>> {
        let Self { chip, reached, number, visits, .. } = self;
        let signposts = self.signposts.entry((chip.name(sink.door), sink.is_carry));
        let signposts = &*signposts.or_insert_with(|| Signposts::survey(chip, sink, |_| 0));
        let ahead = |wire| signposts.delay(chip, wire, sink.door.tile);
        let cost = |delay: f32, tolls: f32, ahead: Option<f32>| {
            let ahead = ahead.unwrap_or(0.0);
            let excess = (delay + ahead - haste.allowance).max(0.0);
            tolls + haste.urgency * (delay + GREED * ahead) + LURE * ahead + LATE * excess
        };
        let mut queue = BinaryHeap::new();
        *number += 1;
        visits.clear();
        for (way, delay) in [None].into_iter().chain(tree.branches.iter().copied().map(Some)).zip(tree.delays()) {
            let wire = way.map_or(tree.source, |(_, switch)| switch.to);
            let (ahead, was_on_course) = (ahead(wire), way.is_some_and(|(driver, _)| visits[driver].on_course));
            let cost = cost(delay, 0.0, ahead);
            // No second switch may drive it.
            reached[chip.number(wire)] = (*number, f32::NEG_INFINITY);
            if ahead.is_some() || !was_on_course {
                queue.push(Reverse((cost.to_bits(), visits.len())));
            }
            visits.push(Visit { wire, way, delay, tolls: 0.0, cost, on_course: ahead.is_some() || was_on_course });
        }
        let mut last = loop {
            let Reverse((_, index)) = queue.pop()?;
            let Visit { wire, delay, tolls, on_course, .. } = visits[index];
            if wire == sink.door {
                break index;
            }
            let loads = tree.loads.get(index);
            if loads.is_none() && visits[index].cost > reached[chip.number(wire)].1 {
                continue;
            }
            for switch in chip.switches_from(wire) {
                let ahead = ahead(switch.to);
                if (on_course && ahead.is_none()) || (switch.to == sink.door && !sink.allows(chip, switch)) {
                    continue;
                }
                let (wire, next) = (switch.to, chip.number(switch.to));
                let delay = delay + f32::from(switch.delay[0] + switch.delay[1] * (1 + loads.unwrap_or(&0)));
                let tolls = tolls + toll(next);
                let cost = cost(delay, tolls, ahead);
                if reached[next].0 != *number || cost < reached[next].1 {
                    reached[next] = (*number, cost);
                    queue.push(Reverse((cost.to_bits(), visits.len())));
                    let way = Some((index, switch));
                    visits.push(Visit { wire, way, delay, tolls, cost, on_course: ahead.is_some() });
                }
            }
        };
        let mut path = Vec::new();
        while let Some((before, switch)) = visits[last].way {
            path.push(switch);
            last = before;
        }
        Some(path.into_iter().rev().chain(sink.hall.iter().copied()).collect())
    }
}
