//! Places and routes a packed netlist on the ECP5 85F, for the shortest clock period.
//!
//! A trigger with tables is dozens of block RAMs, each with a few adders before and behind it, and nearly every path
//! is critical. nextpnr's placers leave block RAMs where they first fall, and its routers let any net take the fast
//! wires. Here every cell is placed, and every net routed, against the time that each path takes.
//!
//! nextpnr packs the netlist before, and has the last word after: it checks each site and switch, adds the clocks,
//! times the design and writes its configuration. Nothing here knows a cell's name, or changes a cell or a net.

mod atlas;
mod device;
mod error;
mod grade;
mod netlist;
mod place;
mod route;
#[cfg(test)]
mod sketch;
mod timing;

pub use error::Error;
pub use grade::Grade;
use itertools::Itertools;
pub use netlist::Packed;
pub use route::{Chip, Ties};

use crate::timing::Timing;

/// What is known of a design that is placed and routed, besides its netlist.
pub struct Routed {
    /// The longest path of the clock with the most registers.
    pub longest_ns: f64,
    /// What must be added to nextpnr's configuration of it.
    pub ties: Ties,
}

impl Packed {
    /// Whether the design is of a kind and a size that can be placed.
    pub fn check(&self) -> Result<(), Error> {
        place::radius(&self.free_cells()?).map(drop)
    }

    /// Gives every cell a site and every net its wires, for `nextpnr-ecp5 --no-pack`. The same `seed` gives the same.
    pub fn place_and_route(&mut self, chip: &Chip, seed: u64) -> Result<Routed, Error> {
        let cells = self.free_cells()?;
        let timing = Timing::new(&cells, chip.grade);
        let sites = place::place(&cells, &timing, &route::atlas(chip)?, seed)?;
        let (routings, longest) = route::route(chip, &cells, &sites, &timing)?;
        let ties = Ties::new(chip, &cells, &sites)?;
        let sites = cells.iter().zip(sites).map(|(&(_, kind), site)| site.name(kind)).collect_vec();
        self.fix(sites, routings);
        Ok(Routed { longest_ns: f64::from(longest) / 1e3, ties })
    }
}
