//! The wires at a placed cell's ports.

use itertools::Itertools;

use super::chip::{Chip, Switch, Tile, Wire};
use crate::{
    Error,
    device::{Kind, LANES, Site},
};

/// The wire at `port` of a cell on `site`.
pub fn wire_at(chip: &Chip, kind: Kind, site: Site, port: &str) -> Result<Wire, Error> {
    let lane = site.lane % LANES;
    let name = match (kind, port) {
        (Kind::Ram, _) => format!("J{port}_EBR"),
        (_, "OFX") => format!("{}{}_SLICE", if lane % 2 == 0 { "F5" } else { "FX" }, site.slice()),
        (_, "CE" | "LSR" | "CLK") => format!("{port}{}_SLICE", lane / 2),
        _ => format!("{port}{lane}_SLICE"),
    };
    chip.find(Tile(site.column() as i16, site.row as i16), &name).ok_or(Error::Database)
}

/// Where a route ends.
pub struct Sink {
    /// The last wire that can be reached in more than one way.
    pub door: Wire,
    /// The switches from there to the port.
    pub hall: Vec<Switch>,
    /// Whether the door is an input of a carry cell.
    pub is_carry: bool,
}

impl Sink {
    /// The way into the wire at a port.
    pub fn new(chip: &Chip, port: Wire, is_carry: bool) -> Self {
        let (mut door, mut hall) = (port, Vec::new());
        while let Ok(only) = chip.switches_into(door).exactly_one() {
            hall.insert(0, only);
            door = only.from;
        }
        Self { door, hall, is_carry }
    }

    /// Whether the door may be entered by `switch`. Any pin can stand for any input of a look-up table, since nextpnr
    /// then reorders the table's rows. But the carry depends on A and B alone, so those two only swap with each other.
    pub fn allows(&self, chip: &Chip, switch: Switch) -> bool {
        !self.is_carry || chip.text(switch.from).starts_with(['A', 'B']) == chip.text(switch.to).starts_with(['A', 'B'])
    }
}
