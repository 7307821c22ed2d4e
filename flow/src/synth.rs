//! `synth`: a trigger on a board, through place and route.

use std::{
    fs,
    path::{Path, PathBuf},
    thread,
    time::Duration,
};

use anyhow::Result;
use phaze_codegen::Cells;
pub use phaze_hw::synth::{Implemented, PathStage, Resources};
use phaze_hw::{
    Board,
    synth::{Run, tools},
};
use phaze_report::{Basis, Size};
use phaze_sim::Comparison;
use phaze_trigger::Trigger;
use serde::Serialize;

use crate::{
    certify::{self, HardwareVerdict, Simulation},
    firmware,
    output::{self, Folder, Kind, Readers},
    progress::{Progress, Quiet},
    report, simulate,
};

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
    /// What to do if an earlier generator wrote the hardware.
    pub simulation: Simulation,
}

/// What `synth` found. Counts cover the core and its shell.
#[derive(Clone, Debug, Serialize)]
pub struct Synthesised {
    /// The board.
    pub board: String,
    /// The clock that the trigger was built for, which timing is judged against.
    pub clock_mhz: f64,
    /// The clock that the board's own generator gives it, which may be a little lower.
    pub board_clock_mhz: f64,
    /// The cycles from the input register to the decision register.
    pub latency_cycles: usize,
    /// The same at `clock_mhz`.
    pub latency_ns: f64,
    /// What the tools made of it.
    #[serde(flatten)]
    pub design: Implemented,
    /// The simulation of the synthesised netlist.
    pub netlist: Option<Comparison>,
    /// The check that the Verilog is what the early exit gives.
    pub hardware: HardwareVerdict,
    /// The folder of sources, constraints and logs.
    pub folder: PathBuf,
}

impl Synthesised {
    /// Whether no check failed.
    pub fn passed(&self) -> bool {
        passed(&self.design, self.netlist.as_ref())
    }
}

fn passed(design: &Implemented, netlist: Option<&Comparison>) -> bool {
    design.timing_met != Some(false) && netlist.is_none_or(Comparison::passed)
}

/// Synthesises the Verilog in the trigger's folder, with the board's shell. If a tool fails, the board's last
/// result stays, and the logs go to a folder beside it.
pub fn synthesise(trigger: &Trigger, job: &Job, progress: &dyn Progress) -> Result<Synthesised> {
    let [target, failed] = folders(&fs::canonicalize(trigger.folder()?)?, job.board);
    let (folder, description) = (Folder::new(&target, Kind::Synth)?, firmware::description(trigger));
    let hardware = certify::require_hardware(trigger, job.simulation, progress)?;
    let (work, step) = (folder.scratch()?, |what: &str| progress.step(what));
    let run = Run::new(&description, &trigger.verilog()?, job.board, work.path(), job.limit, &step)?;
    let (mut design, netlist) = match implement(trigger, &run, job, progress) {
        Ok(made) => made,
        Err(error) => {
            keep(trigger, work.path(), Folder::new(&failed, Kind::Synth)?)?;
            return Err(error.context(format!("the scripts and logs are in {}", failed.display())));
        }
    };
    keep(trigger, work.path(), folder)?;
    output::clear(&failed, Kind::Synth)?;
    if !trigger.is_shard()
        && let Err(error) = report::record_size(trigger, size(&design, job.board))
    {
        progress.note(&format!("the trigger's report keeps its estimates: {error:#}"));
    }
    design.bitstream = design.bitstream.map(|name| target.join(name));
    let (clock_mhz, latency_cycles) = (description.clock_mhz, description.latency as usize);
    Ok(Synthesised {
        board: job.board.to_string(),
        clock_mhz,
        board_clock_mhz: run.board_clock_mhz(),
        latency_cycles,
        latency_ns: latency_cycles as f64 * 1000.0 / clock_mhz,
        design,
        netlist,
        hardware,
        folder: target,
    })
}

fn size(design: &Implemented, board: Board) -> Size {
    let Resources { luts, flip_flops, block_rams, .. } = design.resources;
    let cells = Cells { luts: luts as usize, registers: flip_flops as usize, block_rams: block_rams as usize };
    let (board, timing_met) = (board.to_string(), design.timing_met == Some(true));
    let basis = match design.fmax_mhz {
        Some(fmax_mhz) => Basis::Routed { board, fmax_mhz, timing_met },
        None => Basis::Synthesised { board },
    };
    Size { cells, basis }
}

fn implement(
    trigger: &Trigger,
    run: &Run,
    job: &Job,
    progress: &dyn Progress,
) -> Result<(Implemented, Option<Comparison>)> {
    match (job.board.vivado_script(), tools::vivado()) {
        (Some(script), Some(vivado)) => Ok((run.vivado(&vivado, script)?, None)),
        (Some(_), None) => {
            progress.note("Vivado is not on the PATH, so timing was not checked; the counts are Yosys's");
            Ok((run.count_cells()?, None))
        }
        (None, _) => {
            let sources = vec![("cells.v".into(), phaze_sim::ECP5_CELLS.into()), ("netlist.v".into(), run.yosys()?)];
            let check = || simulate::compare(trigger, sources, &simulate::default_events(trigger)?, None, &Quiet);
            let (design, netlist) = thread::scope(|scope| {
                let checking = job.check_netlist.then(|| scope.spawn(check));
                (run.route(job.seed), checking.map(|thread| thread.join().expect("the simulation does not panic")))
            });
            let (design, netlist) = (design?, netlist.transpose()?);
            Ok((Implemented { bitstream: run.pack(passed(&design, netlist.as_ref()))?, ..design }, netlist))
        }
    }
}

/// Where a board's result goes, and where the logs of a run that gave none.
fn folders(trigger: &Path, board: Board) -> [PathBuf; 2] {
    [board.to_string(), format!("{board}-failed")].map(|name| trigger.join(FOLDER).join(name))
}

/// Writes `folder` with the files that lie directly in `work`.
fn keep(trigger: &Trigger, work: &Path, mut folder: Folder) -> Result<()> {
    let readers = Readers::of([trigger.folder()?.join("rtl")]);
    for entry in fs::read_dir(work)? {
        let entry = entry?;
        if entry.file_type()?.is_file() {
            folder.add(entry.file_name(), fs::read(entry.path())?);
            folder.restrict(entry.file_name(), readers);
        }
    }
    folder.commit()
}

/// Deletes what earlier runs made from hardware that the trigger no longer has.
pub(crate) fn clear(trigger: &Trigger) -> Result<()> {
    let home = trigger.folder()?;
    let mut all = Board::ALL.into_iter().flat_map(|board| folders(home, board));
    all.try_for_each(|folder| output::clear(&folder, Kind::Synth))
}
