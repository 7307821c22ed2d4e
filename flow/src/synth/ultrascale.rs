//! UltraScale+: Vivado if it is on the PATH, and otherwise Yosys's resource counts.

use std::{collections::BTreeMap, fs};

use anyhow::{Context, Result};
use phaze_hw::Project;
use serde::Deserialize;

use super::{
    Synthesised,
    tools::{self, Runner},
};
use crate::{Progress, Trigger};

#[derive(Deserialize)]
struct Statistics {
    design: Cells,
}

#[derive(Deserialize)]
struct Cells {
    num_cells_by_type: BTreeMap<String, u64>,
}

/// Runs Vivado's `script` or Yosys on the files that are in the runner's folder.
pub fn run(
    trigger: &Trigger,
    project: &Project,
    script: &str,
    runner: &Runner,
    result: &mut Synthesised,
    progress: &dyn Progress,
) -> Result<()> {
    let Ok(vivado) = which::which("vivado") else {
        progress.note("Vivado is not on the PATH, so timing was not checked; the counts are Yosys's");
        return count_cells(trigger, project, runner, result, progress);
    };
    progress.step("Running Vivado");
    runner.attempt(&vivado, &["-mode", "batch", "-source", script], "run.log", |_| false)?;
    let log = fs::read_to_string(runner.folder.join("run.log"))?;
    let figure = |name: &str| log.lines().find_map(|line| line.strip_prefix(name)?.trim().parse::<f64>().ok());
    let slack = figure("setup_slack_ns").ok_or_else(|| runner.failure(&vivado, "run.log"))?;
    result.fmax_mhz = Some(1000.0 / (1000.0 / project.clock_mhz - slack));
    result.timing_met = Some(slack >= 0.0 && figure("hold_slack_ns").is_none_or(|slack| slack >= 0.0));
    let counts =
        ["luts", "flip_flops", "block_rams", "ultra_rams", "dsps"].map(|name| figure(name).unwrap_or(0.0) as u64);
    [result.luts, result.flip_flops, result.block_rams, result.ultra_rams, result.dsps] = counts;
    let mut files =
        fs::read_dir(runner.folder)?.filter_map(|entry| Some(std::path::PathBuf::from(entry.ok()?.file_name())));
    result.bitstream = files.find(|name| name.extension().is_some_and(|extension| extension == "bit"));
    Ok(())
}

fn count_cells(
    trigger: &Trigger,
    project: &Project,
    runner: &Runner,
    result: &mut Synthesised,
    progress: &dyn Progress,
) -> Result<()> {
    let yosys = tools::require("yosys", progress)?;
    progress.step("Synthesising with Yosys");
    // Yosys has no PCIe core, so the count stops at the shell that would face it.
    let top = match result.board {
        phaze_hw::Board::Vcu118 => phaze_hw::Shell::Dma.project(&crate::firmware::description(trigger))?.top,
        _ => project.top.clone(),
    };
    let script = format!(
        "{}\nsynth_xilinx -family xcup -uram -flatten -noiopad -top {top}\ntee -o cells.json stat -json\n",
        super::read_verilog(trigger, project)?
    );
    fs::write(runner.folder.join("synth.ys"), script)?;
    runner.run(&yosys, &["-s", "synth.ys"], "yosys.log")?;
    let statistics: Statistics =
        serde_json::from_slice(&fs::read(runner.folder.join("cells.json"))?).context("Yosys's cell counts")?;
    let count = |prefix: &str| {
        statistics
            .design
            .num_cells_by_type
            .iter()
            .filter(|(cell, _)| cell.starts_with(prefix))
            .map(|(_, count)| count)
            .sum()
    };
    [result.luts, result.flip_flops, result.block_rams, result.ultra_rams, result.dsps] =
        ["LUT", "FD", "RAMB", "URAM", "DSP"].map(count);
    Ok(())
}
