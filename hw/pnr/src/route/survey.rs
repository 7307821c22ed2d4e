//! Draws the placer's atlas from the chip's own wires.

use itertools::iproduct;

use super::{
    chip::{Chip, Tile, Wire},
    pins::{Sink, wire_at},
    signposts::Signposts,
};
use crate::{
    Error,
    atlas::{Atlas, ENTRIES, EXITS, Entry, Exit},
    device::{CENTRE, Kind, LANES},
};

/// A cell's output meets the first wire that leaves its tile after this many switches.
const FIRST_STEPS: usize = 2;
/// A tile starts four long wires each way, too few for the eight lanes of a chain. They lose about this many picoseconds.
const QUEUE: u16 = 60;

/// The delays between the pins of `chip`.
pub fn atlas(chip: &Chip) -> Result<Atlas, Error> {
    let start = |(exit, lane)| {
        let port = if let Exit::FlipFlop = exit { "Q" } else { "F" };
        wire_at(chip, Kind::Lut, CENTRE.along(lane), port)
    };
    let end = |(entry, lane)| {
        let (port, is_carry) = match entry {
            Entry::SlowCarry => ("B", true),
            Entry::FastCarry => ("D", true),
            Entry::Lut => ("D", false),
            Entry::M => ("M", false),
        };
        let sink = Sink::new(chip, wire_at(chip, Kind::Lut, CENTRE.along(lane), port)?, is_carry);
        Ok((
            Signposts::survey(chip, &sink, |wire| surcharge(chip, wire)),
            sink.hall.iter().map(|switch| switch.delay[0]).sum::<u16>(),
        ))
    };
    let starts: Vec<Wire> = iproduct!(EXITS, 0..LANES).map(start).collect::<Result<_, _>>()?;
    let ends: Vec<_> = iproduct!(ENTRIES, 0..LANES).map(end).collect::<Result<_, Error>>()?;
    Ok(Atlas::new(|(exit, from), (entry, to), (columns, rows)| {
        let source = starts[exit as usize * LANES as usize + from as usize];
        let (signposts, hall) = &ends[entry as usize * LANES as usize + to as usize];
        let tile = Tile(source.tile.0 + columns as i16, source.tile.1 + rows as i16);
        let is_far = columns.abs().max(rows.abs()) > 2;
        let queue = if is_far && matches!(exit, Exit::Carry) { QUEUE } else { 0 };
        queue + hall + least(chip, signposts, source, tile, FIRST_STEPS).unwrap_or(0.0) as u16
    }))
}

/// The eight lanes of a tile share two of its shortest wires each way, so not all of them can count on one.
fn surcharge(chip: &Chip, wire: Wire) -> u16 {
    match chip.text(wire).as_bytes() {
        [b'H' | b'V', b'0', b'1', ..] => 150,
        [b'H' | b'V', b'0', b'0', ..] => 40,
        _ => 0,
    }
}

/// The least delay from `wire` to the sink in `tile`. Where the survey met a row without logic, it knows only the
/// wires that lie some `steps` further on.
fn least(chip: &Chip, signposts: &Signposts, wire: Wire, tile: Tile, steps: usize) -> Option<f32> {
    signposts.delay(chip, wire, tile).or_else(|| {
        let steps = steps.checked_sub(1)?;
        let through = chip.switches_from(wire).filter_map(|switch| {
            Some(
                f32::from(switch.delay[0] + switch.delay[1] + surcharge(chip, switch.to))
                    + least(chip, signposts, switch.to, tile, steps)?,
            )
        });
        through.reduce(f32::min)
    })
}
