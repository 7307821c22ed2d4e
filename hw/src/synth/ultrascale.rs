//! UltraScale+: Vivado, or without it Yosys's resource counts.

use std::{collections::BTreeMap, path::Path};

use serde::Deserialize;

use super::{
    error::{Error, read_json, read_text},
    implemented::Implemented,
    run::Run,
    tools::Ending,
};
use crate::{Board, Shell};

const LOG: &str = "run.log";

#[derive(Deserialize)]
struct Statistics {
    design: Cells,
}

#[derive(Deserialize)]
struct Cells {
    num_cells_by_type: BTreeMap<String, u64>,
}

impl Run<'_> {
    /// Has the program `vivado` run the board's `script`. It may fail only where it says that timing did.
    pub fn vivado(&self, vivado: &Path, script: &str) -> Result<Implemented, Error> {
        (self.step)("Running Vivado");
        let ending = self.runner.attempt(vivado, &["-mode", "batch", "-source", script], LOG, None)?;
        let log = read_text(&self.path(LOG))?;
        let figure = |name: &str| {
            log.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok().filter(|x: &f64| x.is_finite()))
        };
        // The first is that of the trigger's clock alone, and the others are over all clocks.
        let slacks = ["setup_slack_ns", "worst_setup_slack_ns", "hold_slack_ns"].map(figure);
        let timing_met = slacks.iter().flatten().all(|&slack| slack >= 0.0);
        let name = format!("{}.bit", self.project.top);
        let (written, due) = (self.path(&name).exists(), timing_met && self.board == Board::Vcu118);
        let complete = !timing_met || (ending == Ending::Succeeded && (written || !due));
        let slack = slacks[0].filter(|_| complete).ok_or_else(|| self.runner.failure(vivado, LOG))?;
        if written && !due {
            self.remove(&name)?;
        }
        let counts = ["luts", "flip_flops", "block_rams", "ultra_rams", "dsps"];
        Ok(Implemented {
            fmax_mhz: Some(1000.0 / (1000.0 / self.description.clock_mhz - slack)),
            timing_met: Some(timing_met),
            resources: counts.map(|name| figure(name).unwrap_or(0.0) as u64).into(),
            bitstream: due.then(|| name.into()),
            ..Implemented::default()
        })
    }

    /// Counts the cells that Yosys maps the design to on UltraScale+.
    pub fn count_cells(&self) -> Result<Implemented, Error> {
        // Yosys has no PCIe core, so the count stops at the shell that would face it.
        let top = match self.board {
            Board::Vcu118 => Shell::Dma.project(self.description)?.top,
            _ => self.project.top.clone(),
        };
        self.run_yosys(&format!(
            "synth_xilinx -family xcup -uram -flatten -noiopad -top {top}\ntee -o cells.json stat -json"
        ))?;
        let cells = read_json::<Statistics>(&self.path("cells.json"))?.design.num_cells_by_type;
        let count = |prefix| cells.iter().filter(|(cell, _)| cell.starts_with(prefix)).map(|(_, count)| count).sum();
        Ok(Implemented { resources: ["LUT", "FD", "RAMB", "URAM", "DSP"].map(count).into(), ..Implemented::default() })
    }
}
