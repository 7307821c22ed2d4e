//! A folder with one design's sources.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use itertools::Itertools;

use super::{
    error::Error,
    tools::{self, Runner},
};
use crate::{Board, Description, Project};

/// A folder with the sources of a core and a board's shell, in which the tools leave their scripts and logs.
pub struct Run<'a> {
    pub(super) description: &'a Description,
    pub(super) board: Board,
    pub(super) project: Project,
    pub(super) runner: Runner<'a>,
    pub(super) step: &'a (dyn Fn(&str) + Sync),
    /// The Yosys command that reads the Verilog. The files' names are plain identifiers.
    read_verilog: String,
}

impl<'a> Run<'a> {
    /// Writes `core`, each a file's name and text, and the board's files to `folder`. Each tool may run for `limit`,
    /// and `step` hears what begins.
    pub fn new(
        description: &'a Description,
        core: &[(String, String)],
        board: Board,
        folder: &'a Path,
        limit: Duration,
        step: &'a (dyn Fn(&str) + Sync),
    ) -> Result<Self, Error> {
        let project = board.project(description)?;
        let read_verilog =
            format!("read_verilog {}", core.iter().chain(&project.sources).map(|file| &file.0).join(" "));
        let run = Self { description, board, project, runner: Runner { folder, limit }, step, read_verilog };
        let mut files = core.iter().chain(&run.project.sources).chain(&run.project.support);
        files.try_for_each(|(name, text)| run.write(name, text))?;
        Ok(run)
    }

    /// The clock that the board's own generator gives, in MHz.
    pub fn board_clock_mhz(&self) -> f64 {
        self.project.clock_mhz
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.runner.folder.join(name)
    }

    pub(super) fn write(&self, name: &str, text: &str) -> Result<(), Error> {
        fs::write(self.path(name), text).map_err(Error::at(&self.path(name)))
    }

    pub(super) fn remove(&self, name: &str) -> Result<(), Error> {
        fs::remove_file(self.path(name)).map_err(Error::at(&self.path(name)))
    }

    /// Has Yosys read the Verilog, and then run `commands`.
    pub(super) fn run_yosys(&self, commands: &str) -> Result<(), Error> {
        let yosys = tools::require("yosys", self.step)?;
        (self.step)("Synthesising with Yosys");
        self.write("synth.ys", &format!("{}\n{commands}\n", self.read_verilog))?;
        self.runner.run(&yosys, &["-s", "synth.ys"], "yosys.log")
    }
}
