//! The constants on the block RAMs' unconnected inputs.
//!
//! nextpnr holds such an input at its constant in the configuration, without a wire. But it forgets unconnected ports
//! when it reads a packed netlist back, so their lines are missing from the configuration that it then writes.

use std::collections::BTreeMap;

use super::{
    chip::Chip,
    pins::{Sink, wire_at},
};
use crate::{
    Error,
    device::{Kind, Site},
    netlist::Cell,
};

/// The lines that each tile's configuration lacks, by the tile's heading. No bitstream works without them.
#[derive(Debug, Default)]
pub struct Ties(BTreeMap<String, String>);

impl Ties {
    pub(crate) fn new(chip: &Chip, cells: &[(&Cell, Kind)], sites: &[Site]) -> Result<Self, Error> {
        let mut ties = Self::default();
        for (&(cell, kind), &site) in cells.iter().zip(sites).filter(|((_, kind), _)| *kind == Kind::Ram) {
            // With words of 36 bits, a block has no use for these.
            let is_wide = u32::from_str_radix(cell.parameter("DATA_WIDTH_A"), 2) == Ok(36);
            for port in cell.unconnected_inputs().filter(|port| !(is_wide && ["WEA", "WEB", "ADA4"].contains(port))) {
                let door = Sink::new(chip, wire_at(chip, kind, site, port)?, false).door;
                let (wire, heading) = (chip.text(door), format!(".tile CIB_R{}C{}:CIB_EBR", door.tile.1, door.tile.0));
                // The wires for enables, clocks and resets have one constant each, and the packer has set the block's own
                // inverters to suit. It leaves the constant of any other input in a parameter.
                let is_high = wire.starts_with("JCE") || cell.parameter(&format!("{port}MUX")) == "1";
                *ties.0.entry(heading).or_default() += &format!("enum: CIB.{wire}MUX {}\n", u8::from(is_high));
            }
        }
        Ok(ties)
    }

    /// The `configuration` that nextpnr wrote with `--textcfg`, with the missing lines.
    pub fn complete(mut self, configuration: &str) -> String {
        let with_ties = |line: &str| format!("{line}\n{}", self.0.remove(line).unwrap_or_default());
        let known: String = configuration.lines().map(with_ties).collect();
        self.0.iter().fold(known, |text, (heading, lines)| text + "\n" + heading + "\n" + lines)
    }
}

#[cfg(test)]
mod tests {
    use super::Ties;

    #[test]
    fn each_tile_has_one_section_with_all_its_lines() {
        let ties =
            Ties([(".tile A:T", "enum: a\n"), (".tile B:T", "enum: b\n")].map(|(a, b)| (a.into(), b.into())).into());
        assert_eq!(
            ties.complete(".device D\n\n.tile B:T\narc: x y\n\n.tile C:T\narc: z y\n"),
            ".device D\n\n.tile B:T\nenum: b\narc: x y\n\n.tile C:T\narc: z y\n\n.tile A:T\nenum: a\n"
        );
    }
}
