//! Compiles Verilog to a shared library, cached by content.
//!
//! The `verilated` and `verilator` crates link when cargo builds, so they cannot load a user's
//! design; they also stop at 64-bit ports and at Verilator 4.

use std::{
    fs, io,
    path::{Path, PathBuf},
    process::{Command, Output},
};

use phaze_files::{Readers, Scratch};
use phaze_net::Digest;

use crate::{Error, Instance};

const SHIM: &str = include_str!("shim.cpp");
const LIBRARY: &str = "design.so";
/// Light optimisation: most runs are shorter than their compilation. The split is one that is never reached,
/// since at 0, which means none, Verilator still gives each table's constant a file, and each file takes a second.
#[rustfmt::skip]
const COMPILE_FLAGS: &[&str] = &[
    "--cc", "--exe", "--build", "-j", "0", "--prefix", "Vtop", "-o", LIBRARY, "-Wno-fatal", "-Wno-lint", "-Wno-style",
    "--x-assign", "0", "--x-initial", "0", "--output-split", "1000000000", "--output-split-cfuncs", "500",
    "-CFLAGS", "-fPIC -fvisibility=hidden", "-LDFLAGS", "-shared", "-MAKEFLAGS", "OPT_FAST=-O1 OPT_GLOBAL=-O0",
];
/// Up to this many bytes of Verilog compile faster as one C++ file, since each file reads Verilator's headers.
const ONE_FILE_BYTES: usize = 1 << 20;

/// Verilog to simulate.
#[derive(Clone, Debug)]
pub struct Design {
    /// The top module.
    pub top: String,
    /// Each file's name and text, in the order that Verilator reads them.
    pub sources: Vec<(String, String)>,
    /// The ports of the top module that will be driven or read.
    pub ports: Vec<String>,
}

impl Design {
    /// Compiles the design, unless the cache has it, and makes one instance. With `wave`, every
    /// step is recorded in that VCD file.
    pub fn instantiate(&self, wave: Option<&Path>) -> Result<Instance, Error> {
        Instance::load(&self.compile(wave.is_some())?, &self.ports, wave)
    }

    fn compile(&self, trace: bool) -> Result<PathBuf, Error> {
        let version = version()?;
        let content = (&self.top, &self.sources, &self.ports, trace, SHIM, COMPILE_FLAGS, version);
        let cache = phaze_files::cache()?.join("verilator");
        let library = cache.join(format!("{}.so", Digest::of("phaze verilator", &content)));
        if library.exists() {
            return Ok(library);
        }
        let folder = Scratch::new()?;
        fs::write(folder.path().join("shim.cpp"), SHIM)?;
        let ports: String = self.ports.iter().map(|port| format!("PORT({port})\n")).collect();
        fs::write(folder.path().join("ports.inc"), ports)?;
        let small = self.sources.iter().map(|(_, text)| text.len()).sum::<usize>() <= ONE_FILE_BYTES;
        let mut flags = [COMPILE_FLAGS, &["shim.cpp"]].concat();
        flags.extend(trace.then_some("--trace"));
        flags.extend(["-MAKEFLAGS", if small { "VM_PARALLEL_BUILDS=0" } else { "VM_PARALLEL_BUILDS=1" }]);
        verilator(folder.path(), &self.top, &self.sources, &flags)?;
        fs::create_dir_all(&cache)?;
        let compiled = fs::read(folder.path().join("obj_dir").join(LIBRARY))?;
        phaze_files::write(&library, Readers::OWNER, |file| file.write_all(&compiled))?;
        Ok(library)
    }
}

/// Fails unless Verilator can be run, so that a caller can find out before it does long work.
pub fn check_simulator() -> Result<(), Error> {
    version().map(drop)
}

fn version() -> Result<Vec<u8>, Error> {
    Ok(run(Command::new("verilator").arg("--version"))?.stdout)
}

/// Runs `verilator --lint-only -Wall` on `sources`, each a file's name and text. A warning fails.
pub fn lint(top: &str, sources: &[(String, String)]) -> Result<(), Error> {
    verilator(Scratch::new()?.path(), top, sources, &["--lint-only", "-Wall"])
}

fn verilator(folder: &Path, top: &str, sources: &[(String, String)], flags: &[&str]) -> Result<(), Error> {
    sources.iter().try_for_each(|(name, text)| fs::write(folder.join(name), text))?;
    let files = sources.iter().map(|(name, _)| Path::new(".").join(name));
    let output =
        run(Command::new("verilator").current_dir(folder).args(flags).args(["--top-module", top]).args(files))?;
    if output.status.success() {
        return Ok(());
    }
    let log = String::from_utf8_lossy(&output.stderr).lines().take(40).collect::<Vec<_>>().join("\n");
    Err(Error::Verilator { top: top.into(), log })
}

fn run(command: &mut Command) -> Result<Output, Error> {
    command
        .output()
        .map_err(|error| if error.kind() == io::ErrorKind::NotFound { Error::NoVerilator } else { error.into() })
}
