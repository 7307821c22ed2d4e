//! `synth`: a trigger on a board, through place and route.

mod critical_path;
mod ecp5;
mod nextpnr;
pub(crate) mod tools;
mod ultrascale;

use std::{fs, path::PathBuf, time::Duration};

use anyhow::Result;
use itertools::Itertools;
use phaze_hw::{Board, Project};
use phaze_sim::Comparison;
use serde::{Serialize, Serializer};

use crate::{Progress, Trigger, output};
pub use critical_path::PathStage;
use tools::Runner;

/// The folder, in a trigger's, with a subfolder for each board.
const FOLDER: &str = "synth";

/// What to synthesise for.
#[derive(Clone, Copy, Debug)]
pub struct Job {
    /// The board.
    pub board: Board,
    /// The first seed of the placer.
    pub seed: u32,
    /// How long each tool may run.
    pub limit: Duration,
    /// Whether to simulate the ECP5 netlist against the golden model.
    pub check_netlist: bool,
}

/// What `synth` found. Counts cover the core and its shell.
#[derive(Clone, Debug, Serialize)]
pub struct Synthesised {
    /// The board.
    #[serde(serialize_with = "as_text")]
    pub board: Board,
    /// The clock that the core gets on it.
    pub clock_mhz: f64,
    /// The highest clock that the routed design meets; none if it was not routed.
    pub fmax_mhz: Option<f64>,
    /// Whether it meets its clock; none if that was not checked.
    pub timing_met: Option<bool>,
    /// The placer's seed that gave this timing, on the ECP5.
    pub seed: Option<u32>,
    /// The router that did.
    pub router: Option<&'static str>,
    /// The cycles from the input register to the decision register.
    pub latency_cycles: usize,
    /// The same at `clock_mhz`.
    pub latency_ns: f64,
    /// LUT sites; on the ECP5, carry cells included.
    pub luts: u64,
    /// Flip-flops.
    pub flip_flops: u64,
    /// Block RAMs.
    pub block_rams: u64,
    /// UltraRAMs.
    pub ultra_rams: u64,
    /// Multipliers.
    pub dsps: u64,
    /// The routed critical path.
    pub critical_path: Vec<PathStage>,
    /// The simulation of the synthesised netlist.
    pub netlist: Option<Comparison>,
    /// The bitstream's full path, if one was written.
    pub bitstream: Option<PathBuf>,
    /// The folder of sources, constraints and logs.
    pub folder: PathBuf,
}

fn as_text<S: Serializer>(board: &Board, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(board)
}

impl Synthesised {
    /// Whether no check failed.
    pub fn passed(&self) -> bool {
        self.timing_met != Some(false) && self.netlist.as_ref().is_none_or(Comparison::passed)
    }
}

/// Synthesises the Verilog in the trigger's folder, with the board's shell.
pub fn synthesise(trigger: &Trigger, job: &Job, progress: &dyn Progress) -> Result<Synthesised> {
    let mut folder = output::Folder::new(
        &fs::canonicalize(trigger.folder()?)?.join(FOLDER).join(job.board.to_string()),
        output::Kind::Synth,
    )?;
    let project = job.board.project(&crate::firmware::description(trigger))?;
    let latency_cycles = trigger.manifest.hardware.latency_cycles;
    let mut result = Synthesised {
        board: job.board,
        clock_mhz: project.clock_mhz,
        fmax_mhz: None,
        timing_met: None,
        seed: None,
        router: None,
        latency_cycles,
        latency_ns: latency_cycles as f64 * 1000.0 / project.clock_mhz,
        luts: 0,
        flip_flops: 0,
        block_rams: 0,
        ultra_rams: 0,
        dsps: 0,
        critical_path: Vec::new(),
        netlist: None,
        bitstream: None,
        folder: folder.target().into(),
    };
    let work = folder.scratch()?;
    for (name, text) in trigger.verilog()?.iter().chain(&project.sources).chain(&project.support) {
        fs::write(work.path().join(name), text)?;
    }
    let runner = Runner { folder: work.path(), limit: job.limit };
    match job.board.vivado_script() {
        None => ecp5::run(trigger, &project, job, &runner, &mut result, progress)?,
        Some(script) => ultrascale::run(trigger, &project, script, &runner, &mut result, progress)?,
    }
    result.bitstream = result.bitstream.map(|name| folder.target().join(name));
    let readers = output::Readers::of([trigger.folder()?.join("rtl")]);
    for entry in fs::read_dir(work.path())? {
        let entry = entry?;
        if entry.file_type()?.is_file() {
            folder.add(entry.file_name(), fs::read(entry.path())?);
            folder.restrict(entry.file_name(), readers);
        }
    }
    drop(work);
    folder.commit()?;
    Ok(result)
}

/// The Yosys command that reads the core and its shell. Their file names are plain identifiers.
fn read_verilog(trigger: &Trigger, project: &Project) -> Result<String> {
    Ok(format!("read_verilog {}", trigger.verilog()?.iter().chain(&project.sources).map(|(name, _)| name).join(" ")))
}

/// Deletes what earlier runs made from hardware that the trigger no longer has.
pub(crate) fn clear(trigger: &Trigger) -> Result<()> {
    Board::ALL.iter().try_for_each(|board| {
        output::clear(&trigger.folder()?.join(FOLDER).join(board.to_string()), output::Kind::Synth)
    })
}
