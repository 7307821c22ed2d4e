//! The least delay from any wire to a sink, which leads the search straight there.
//!
//! The chip repeats itself, so one survey around its middle serves every sink of the same name.

use std::{cmp::Reverse, collections::BinaryHeap};

use super::{
    chip::{Chip, Tile, Wire},
    pins::Sink,
};
use crate::device::{COLUMNS, LANES, PACE, ROWS, Site};

/// The survey reaches this many tiles each way.
const REACH: i16 = 9;
/// It also looks at ways that leave that square by this much.
const FRINGE: i16 = 3;
const SIDE: usize = 2 * (REACH + FRINGE) as usize + 1;
const NO_WAY: u16 = u16::MAX;

/// For each name of a wire that leads to the sink, the delay from each tile around it.
pub struct Signposts(Vec<Vec<u16>>);

fn place(Tile(column, row): Tile) -> usize {
    (row + REACH + FRINGE) as usize * SIDE + (column + REACH + FRINGE) as usize
}

impl Signposts {
    /// Searches backwards from the twin of `sink` that lies nearest the middle. Each wire adds its `surcharge`.
    pub fn survey(chip: &Chip, sink: &Sink, surcharge: impl Fn(Wire) -> u16) -> Self {
        let middle = Site { lane: COLUMNS / 2 * LANES, row: ROWS / 2 };
        let twin =
            |site: Site| Some((site, chip.find(Tile(site.column() as i16, site.row as i16), chip.text(sink.door))?));
        let near = Site::tiles().filter(|site| site.distance(middle) < REACH.into());
        let door = near.filter_map(twin).min_by_key(|(site, _)| site.distance(middle)).map_or(sink.door, |twin| twin.1);
        let (mut delays, mut wires) = (vec![Vec::new(); chip.names()], Vec::new());
        let mut reach = |wire: Wire, delay: u16| {
            let (step, known) = (wire.tile.from(door.tile), &mut delays[usize::from(chip.name(wire))]);
            known.resize(SIDE * SIDE, NO_WAY);
            let is_better = step.0.abs().max(step.1.abs()) <= REACH + FRINGE && delay < known[place(step)];
            is_better.then(|| known[place(step)] = delay).is_some()
        };
        reach(door, 0);
        wires.push(door);
        let mut queue = BinaryHeap::from([Reverse((0, 0))]);
        while let Some(Reverse((delay, index))) = queue.pop() {
            for switch in chip.switches_into(wires[index]).filter(|&switch| index > 0 || sink.allows(chip, switch)) {
                let delay = delay + switch.delay[0] + switch.delay[1] + surcharge(switch.to);
                if reach(switch.from, delay) {
                    queue.push(Reverse((delay, wires.len())));
                    wires.push(switch.from);
                }
            }
        }
        Self(delays)
    }

    /// The picoseconds from `wire` to the sink in `tile`, if the survey found a way.
    pub fn delay(&self, chip: &Chip, wire: Wire, tile: Tile) -> Option<f32> {
        let step = wire.tile.from(tile);
        let near = Tile(step.0.clamp(-REACH, REACH), step.1.clamp(-REACH, REACH));
        let delay = *self.0[usize::from(chip.name(wire))].get(place(near)).filter(|&&delay| delay != NO_WAY)?;
        let Tile(columns, rows) = step.from(near);
        Some((i32::from(delay) + PACE.0 * i32::from(columns.abs()) + PACE.1 * i32::from(rows.abs())) as f32)
    }
}
