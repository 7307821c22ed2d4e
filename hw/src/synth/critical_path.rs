//! Splits a routed path by stage.
//!
//! Yosys names a cell after any neighbour, but remembers the Verilog file of each adder and register.
//! A look-up table has none, and counts for the stage before it.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

/// One stage's share of the critical path.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PathStage {
    /// The stage.
    pub stage: String,
    /// The delay in its cells.
    pub logic_ns: f64,
    /// The delay in its wires.
    pub routing_ns: f64,
}

/// One step of a path in nextpnr's report.
#[derive(Deserialize)]
pub struct Hop {
    delay: f64,
    #[serde(rename = "type")]
    kind: String,
    to: Pin,
}

#[derive(Deserialize)]
struct Pin {
    cell: String,
}

/// Yosys's netlist.
#[derive(Deserialize)]
pub struct Netlist {
    modules: HashMap<String, Module>,
}

#[derive(Deserialize)]
struct Module {
    cells: HashMap<String, Cell>,
}

#[derive(Deserialize)]
struct Cell {
    #[serde(rename = "type")]
    kind: String,
    attributes: Attributes,
}

#[derive(Deserialize)]
struct Attributes {
    src: Option<String>,
}

/// Whether a block RAM of this name holds a table of the early exit, and not the map.
fn is_table(cell: &str) -> bool {
    cell.contains(".u_table")
}

impl Netlist {
    /// Whether the early exit has tables in block RAM.
    pub fn has_tables(&self) -> bool {
        let mut cells = self.modules.values().flat_map(|module| &module.cells);
        cells.any(|(name, cell)| cell.kind == "DP16KD" && is_table(name))
    }

    /// The stages that `path` passes, in a design whose core is the module `{name}_core`.
    pub fn by_stage(&self, name: &str, path: &[Hop]) -> Vec<PathStage> {
        let mut stages: Vec<PathStage> = Vec::new();
        for hop in path {
            let stage = self.stage_of(name, &hop.to.cell).or(stages.last().map(|last| &*last.stage)).unwrap_or("core");
            if stages.last().is_none_or(|last| last.stage != stage) {
                stages.push(PathStage { stage: stage.into(), logic_ns: 0.0, routing_ns: 0.0 });
            }
            let last = stages.last_mut().expect("one was just added");
            *(if hop.kind == "routing" { &mut last.routing_ns } else { &mut last.logic_ns }) += hop.delay;
        }
        stages
    }

    fn stage_of(&self, name: &str, cell: &str) -> Option<&str> {
        let Some((_, inner)) = cell.split_once(".core.") else { return Some("shell") };
        // nextpnr splits each carry cell in two.
        let cell = self.modules.get(&format!("{name}_core"))?.cells.get(inner.split("$CCU2").next()?)?;
        if cell.kind == "DP16KD" {
            return Some(if is_table(inner) { "tables" } else { "map" });
        }
        let sources = cell.attributes.src.as_ref()?.split('|');
        let files = sources.filter_map(|source| source.strip_prefix(name)?.strip_prefix('_')?.split_once(".v:"));
        files.map(|(stage, _)| stage.trim_start_matches("exit_")).find(|&stage| stage != "core")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn cells_count_for_the_file_that_they_came_from_whatever_their_names() {
        let cell = |kind, src: Option<&str>| json!({"type": kind, "attributes": {"src": src}});
        let cells = json!({
            "u_map.a": cell("LUT4", None),
            "u_map.b": cell("CCU2C", Some("t_core.v:1|t_exit_layer2.v:3.1-3.9|t_layer1.v:4|/share/arith.v:7")),
            "bank0": cell("DP16KD", None),
            "u_exit.u_table7.words": cell("DP16KD", None),
        });
        let netlist: Netlist = from_value(json!({"modules": {"t_core": {"cells": cells}}})).unwrap();
        assert!(netlist.has_tables());
        let hops = [
            ("clk-to-q", "unit.event_q"),
            ("routing", "unit.core.u_exit.u_table7.words"),
            ("routing", "unit.core.u_map.b$CCU2_COMB0"),
            ("logic", "unit.core.u_map.b$CCU2_COMB1"),
            ("logic", "unit.core.u_map.a"),
            ("routing", "unit.core.bank0"),
        ];
        let path =
            hops.map(|(kind, cell)| from_value(json!({"delay": 1.0, "type": kind, "to": {"cell": cell}})).unwrap());
        let part =
            |(stage, logic_ns, routing_ns): (&str, f64, f64)| PathStage { stage: stage.into(), logic_ns, routing_ns };
        assert_eq!(
            netlist.by_stage("t", &path),
            [("shell", 1.0, 0.0), ("tables", 0.0, 1.0), ("layer2", 2.0, 1.0), ("map", 0.0, 1.0)].map(part)
        );
    }
}
