//! What a placement costs: each connection's delay, weighted by its blame for the longest path.

use itertools::{Itertools, izip};

use super::{
    groups::{self, Group, Home},
    rents::Rents,
};
use crate::{
    atlas::{Atlas, End, Entry, Exit},
    device::{Kind, Site},
    netlist::{Cell, Direction},
    timing::{Connection, Timing},
};

/// The weight of the whole blame, and the most of it that one connection bears.
const BLAME: f32 = 3000.0;
const MOST_BLAME: f32 = 0.1;
/// The weight of a connection that has time to spare.
const IDLE: f32 = 0.05;
/// The share of the way to its due that a weight goes in one round.
const MEMORY: f32 = 0.02;
/// In one round a connection may take this share of its path's slack, and this share of the margin besides.
const SPEND: f32 = 0.25;
const GIVE: f32 = 0.3;
/// The weight of each picosecond beyond that, once they are as many as the margin.
const LATE: f32 = 15.0;
/// The picoseconds by which the record is forgotten in each round.
const CREEP: f32 = 2.0;

/// A connection that needs general wires.
#[derive(Clone, Copy)]
struct Spring {
    /// Its index among the connections.
    connection: u32,
    /// The driver and the reader.
    cells: [Home; 2],
    ends: (End, End),
    /// Its blame of late, and a little for the wires that it takes from others.
    weight: f32,
    /// The delay that it can afford. Without this, a spring that has no blame now could be stretched to any length.
    allowance: f32,
}

/// The pull on each group.
pub struct Springs<'a> {
    timing: &'a Timing<'a>,
    atlas: &'a Atlas,
    springs: Vec<Spring>,
    rents: Rents,
    /// For each group, the springs that join it to others.
    pulls: Vec<Vec<u32>>,
    /// For each connection, the picoseconds that the atlas does not count.
    extras: Vec<f32>,
    /// The least that the longest path has lately been.
    record: f32,
    margin: f32,
}

/// The pins of a connection in the atlas, if it needs general wires, and the picoseconds to add to their delay.
fn pins(cells: &[(&Cell, Kind)], connection: &Connection) -> (Option<(End, End)>, f32) {
    let ((driver, exit), (reader, entry)) = (cells[connection.from.0], cells[connection.to.0]);
    let is_constant = driver.pins(Direction::Input).next().is_none();
    let (entry, exact, into) = match (entry, connection.to.1) {
        _ if connection.is_hard_wired() || is_constant => return (None, 0.0),
        (Kind::FlipFlop, "DI") => return (None, 106.0),
        (Kind::Ram, _) => (Entry::FastCarry, false, 90.0),
        (_, "M") => (Entry::M, true, 0.0),
        (Kind::FlipFlop, _) => (Entry::M, false, 0.0),
        (Kind::Lut, "A" | "B") if reader.is_carry() => (Entry::SlowCarry, true, 0.0),
        (Kind::Lut, _) if reader.is_carry() => (Entry::FastCarry, true, 0.0),
        // Only one input gets the fastest pin.
        (Kind::Lut, _) => (Entry::Lut, true, 40.0),
    };
    let (exit, out) = match exit {
        Kind::Lut if driver.is_carry() => (End::new(Exit::Carry as usize, true), 0.0),
        Kind::Lut => (End::new(Exit::Lut as usize, true), 0.0),
        Kind::FlipFlop => (End::new(Exit::FlipFlop as usize, true), 0.0),
        Kind::Ram => (End::new(Exit::Lut as usize, false), 130.0),
    };
    (Some((exit, End::new(entry as usize, exact))), out + into + 20.0 * libm::log2f(connection.loads as f32))
}

impl Spring {
    fn delay(&self, atlas: &Atlas, starts: &[Site]) -> f32 {
        let [from, to] = self.cells.map(|cell| cell.site(starts));
        atlas.delay(self.ends, from, to)
    }
}

impl<'a> Springs<'a> {
    /// Springs without any weight yet.
    pub fn new(cells: &[(&Cell, Kind)], groups: &[Group], timing: &'a Timing, atlas: &'a Atlas) -> Self {
        let homes = groups::homes(groups);
        let (mut springs, mut pulls, mut extras) = (Vec::new(), vec![Vec::new(); groups.len()], Vec::new());
        for (joined, connection) in timing.connections.iter().zip(0..) {
            let ((ends, extra), cells) = (pins(cells, joined), [homes[joined.from.0], homes[joined.to.0]]);
            extras.push(extra);
            let Some(ends) = ends else { continue };
            if cells[0].group != cells[1].group {
                cells.iter().for_each(|cell| pulls[cell.group as usize].push(springs.len() as u32));
            }
            springs.push(Spring { connection, cells, ends, weight: 0.0, allowance: 0.0 });
        }
        let rents = Rents::new(springs.iter().map(|spring| &timing.connections[spring.connection as usize]), &homes);
        Self { rents, timing, atlas, springs, pulls, extras, record: f32::INFINITY, margin: 1.0 }
    }

    /// Weighs the springs anew for groups that begin at `starts`, and gives the longest path. Paths that are about
    /// `margin` shorter share its blame.
    pub fn weigh(&mut self, starts: &[Site], margin: f32) -> f32 {
        self.margin = margin;
        self.rents.review(starts);
        let lengths = self.springs.iter().map(|spring| spring.delay(self.atlas, starts)).collect_vec();
        let mut delays = self.extras.clone();
        izip!(&self.springs, &lengths).for_each(|(spring, length)| delays[spring.connection as usize] += length);
        let ((longest, paths), shares) = (self.timing.paths(&delays), self.timing.blame(&delays, margin));
        self.record = longest.min(self.record + CREEP);
        for (spring, length) in self.springs.iter_mut().zip(lengths) {
            let index = spring.connection as usize;
            // A net's loads share their wires.
            let due =
                BLAME * shares[index].min(MOST_BLAME) + IDLE / (self.timing.connections[index].loads as f32).sqrt();
            spring.weight += MEMORY * (due - spring.weight);
            spring.allowance = length + SPEND * (self.record - paths[index]).max(0.0) + GIVE * margin;
        }
        longest
    }

    fn on(&self, group: usize) -> impl Iterator<Item = &Spring> {
        self.pulls[group].iter().map(|&spring| &self.springs[spring as usize])
    }

    /// The weight of all the springs on `group`.
    pub fn stiffness(&self, group: usize) -> f32 {
        self.on(group).map(|spring| spring.weight).sum()
    }

    /// A group that pulls on `group`. An even `draw` between 0 and 1 picks each by its weight.
    pub fn neighbour(&self, group: usize, draw: f32) -> usize {
        let mut left = draw * self.stiffness(group);
        let drawn = self.on(group).find(|spring| {
            left -= spring.weight;
            left <= 0.0
        });
        drawn.map_or(group, |spring| (spring.cells[0].group + spring.cells[1].group) as usize - group)
    }

    /// What the springs on `group` cost, if the groups begin at `starts`.
    pub fn cost(&self, group: usize, starts: &[Site]) -> f32 {
        let cost = |spring: &Spring| {
            let delay = spring.delay(self.atlas, starts);
            let own = spring.cells[usize::from(spring.cells[1].group as usize == group)];
            let excess = (delay - spring.allowance).max(0.0);
            self.rents.at(own.site(starts)) + spring.weight * delay + LATE * (excess * excess) / self.margin
        };
        self.on(group).map(cost).sum()
    }
}
