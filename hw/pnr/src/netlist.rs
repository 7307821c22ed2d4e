//! The packed netlist, as nextpnr writes and reads it.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{Error, device::Kind};

/// A net's number.
pub type Net = u32;

/// The output of `nextpnr-ecp5 --pack-only --write`.
#[derive(Clone, Deserialize, Serialize)]
pub struct Packed {
    pub(crate) modules: Modules,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Modules {
    pub top: Module,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Module {
    pub settings: Map<String, Value>,
    attributes: Value,
    ports: Value,
    pub cells: BTreeMap<String, Cell>,
    netnames: BTreeMap<String, NamedNet>,
}

#[derive(Clone, Deserialize, Serialize)]
struct NamedNet {
    bits: Vec<Value>,
    attributes: BTreeMap<String, String>,
}

#[derive(Clone, Deserialize, Serialize)]
pub struct Cell {
    #[serde(rename = "type")]
    kind: String,
    parameters: BTreeMap<String, String>,
    pub attributes: BTreeMap<String, String>,
    port_directions: BTreeMap<String, Direction>,
    connections: BTreeMap<String, Vec<Net>>,
}

#[derive(Clone, Copy, Deserialize, Serialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Input,
    Output,
    Inout,
}

impl Packed {
    /// The cells that have no site yet, and what kind each needs.
    pub(crate) fn free_cells(&self) -> Result<Vec<(&Cell, Kind)>, Error> {
        let free = self.modules.top.cells.values().filter(|cell| !cell.is_fixed());
        free.map(|cell| Ok((cell, cell.kind().ok_or_else(|| Error::Cell(cell.kind.clone()))?))).collect()
    }

    /// Gives those cells their `sites`, and the nets their wires.
    pub(crate) fn fix(&mut self, sites: Vec<String>, mut routings: HashMap<Net, String>) {
        let module = &mut self.modules.top;
        for (cell, site) in module.cells.values_mut().filter(|cell| !cell.is_fixed()).zip(sites) {
            // With this attribute, and not NEXTPNR_BEL, nextpnr checks that the site suits the cell.
            cell.attributes.insert("BEL".into(), site);
        }
        for named in module.netnames.values_mut() {
            if let [bit] = &named.bits[..]
                && let Some(routing) = bit.as_u64().and_then(|net| routings.remove(&(net as Net)))
            {
                named.attributes.insert("ROUTING".into(), routing);
            }
        }
        // The rest would override the next run's command line.
        module.settings.retain(|name, _| name.starts_with("arch.") || ["synth", "pack"].contains(&&**name));
    }
}

impl Cell {
    /// The kind of site that the cell needs, if it is one of those that are placed here.
    pub fn kind(&self) -> Option<Kind> {
        match &*self.kind {
            "TRELLIS_COMB" => Some(Kind::Lut),
            "TRELLIS_FF" => Some(Kind::FlipFlop),
            "DP16KD" => Some(Kind::Ram),
            _ => None,
        }
    }

    /// Whether the packer has given it a site, as it does pins, the PLL and clock buffers.
    pub fn is_fixed(&self) -> bool {
        ["BEL", "NEXTPNR_BEL"].iter().any(|&name| self.attributes.contains_key(name))
    }

    pub fn parameter(&self, name: &str) -> &str {
        self.parameters.get(name).map_or("", |value| value.trim_end())
    }

    pub fn is_carry(&self) -> bool {
        self.parameter("MODE") == "CCU2"
    }

    pub fn net(&self, port: &str) -> Option<Net> {
        self.connections.get(port)?.first().copied()
    }

    /// The ports in that direction that are connected, and their nets.
    pub fn pins(&self, direction: Direction) -> impl Iterator<Item = (&str, Net)> {
        let ports = self.port_directions.iter().filter(move |port| *port.1 == direction);
        ports.filter_map(|(port, _)| Some((&**port, self.net(port)?)))
    }

    pub fn unconnected_inputs(&self) -> impl Iterator<Item = &str> {
        let inputs = self.port_directions.iter().filter(|port| *port.1 == Direction::Input);
        inputs.map(|(port, _)| &**port).filter(|port| self.net(port).is_none())
    }

    /// The nets on the clock pins of a register or a block RAM.
    pub fn clocks(&self) -> impl Iterator<Item = Net> {
        ["CLK", "CLKA", "CLKB"].into_iter().filter_map(|port| self.net(port))
    }
}
