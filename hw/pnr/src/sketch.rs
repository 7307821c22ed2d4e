//! Small netlists for tests.

use serde_json::{Map, json};

use crate::{
    device::Kind,
    netlist::{Cell, Net},
};

const CLOCK: Net = 0;

/// Cells on one clock. Each method adds some, and returns their output.
#[derive(Default)]
pub struct Sketch {
    cells: Vec<Cell>,
    nets: Net,
}

impl Sketch {
    pub fn cells(&self) -> Vec<(&Cell, Kind)> {
        self.cells.iter().map(|cell| (cell, cell.kind().unwrap())).collect()
    }

    fn add<const N: usize>(&mut self, kind: &str, mode: &str, inputs: &[(&str, Net)], outputs: [&str; N]) -> [Net; N] {
        let outputs = outputs.map(|port| {
            self.nets += 1;
            (port, self.nets)
        });
        let (mut directions, mut connections) = (Map::new(), Map::new());
        for (direction, pins) in [("input", inputs), ("output", &outputs)] {
            for &(port, net) in pins {
                directions.insert(port.into(), direction.into());
                connections.insert(port.into(), json!([net]));
            }
        }
        let cell = json!({
            "type": kind, "parameters": {"MODE": mode}, "attributes": {},
            "port_directions": directions, "connections": connections,
        });
        self.cells.push(serde_json::from_value(cell).unwrap());
        outputs.map(|(_, net)| net)
    }

    pub fn lut(&mut self, inputs: &[(&str, Net)], output: &str) -> Net {
        self.add("TRELLIS_COMB", "LOGIC", inputs, [output])[0]
    }

    pub fn register(&mut self, inputs: &[(&str, Net)]) -> Net {
        self.add("TRELLIS_FF", "", &[inputs, &[("CLK", CLOCK)]].concat(), ["Q"])[0]
    }

    /// A carry chain with one operand.
    pub fn adder(&mut self, operand: &[Net]) -> Vec<Net> {
        let mut carry = Vec::new();
        let bit = |&bit: &Net| {
            let [sum, next] = self.add("TRELLIS_COMB", "CCU2", &[&carry[..], &[("B", bit)]].concat(), ["F", "FCO"]);
            carry = vec![("FCI", next)];
            sum
        };
        operand.iter().map(bit).collect()
    }

    /// A block RAM whose port B is unused.
    pub fn ram(&mut self, address: &[Net]) -> Net {
        let ports: Vec<String> = (0..address.len()).map(|bit| format!("ADA{bit}")).collect();
        let pins = ports.iter().map(String::as_str).zip(address.iter().copied());
        self.add("DP16KD", "", &pins.chain([("CLKA", CLOCK), ("CLKB", Net::MAX)]).collect::<Vec<_>>(), ["DOA0"])[0]
    }
}
