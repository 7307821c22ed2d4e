//! Drives a design under Verilator and compares it with the golden model.
//!
//! [`Design`] compiles any Verilog and loads it into this process. [`compare`] is the test bench of
//! a trigger core; it drives a [`VerilatedCore`] and the netlist interpreter alike.
//!
//! ```
//! use phaze_codegen::{Options, compile, netlist::Interpreter};
//! use phaze_map::{Golden, Layout, Table};
//! use phaze_net::{EarlyExit, random};
//!
//! let mut rng = random::seeded(1);
//! let features = random::features(&mut rng, 3);
//! let early_exit = EarlyExit::exact(random::chain(&mut rng, &features, &[2], 3, false), 0);
//! let table = Table::build(Layout::new(5, 16, 1)?, &Default::default(), None)?;
//! let core = compile(&features, &early_exit, table.layout(), &Options::default())?;
//! let events = random::events(&mut rng, early_exit.graph.inputs(), 20);
//! let mut netlist = Interpreter::new(&core.pipeline.netlist);
//! let seen = phaze_sim::compare(&mut netlist, &Golden::new(&early_exit, &table), core.tag_bits, &events, &|_| ())?;
//! assert!(seen.passed());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bench;
pub mod device;
mod instance;
mod pins;
mod scoreboard;
mod verilator;

pub use bench::{Comparison, compare};
pub use instance::{Instance, Port};
pub use phaze_map::Golden;
pub use pins::{Pin, Pins, VerilatedCore};
pub use scoreboard::{Mismatch, Stage};
pub use verilator::{Design, check_simulator, lint};

/// Verilog models of the ECP5 cells in a synthesised core.
pub const ECP5_CELLS: &str = include_str!("ecp5_cells.v");

/// Why a simulation could not run.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Verilator is not on the PATH.
    #[error("Verilator was not found on the PATH; install it with `make setup` or your package manager")]
    NoVerilator,
    /// Verilator or the C++ compiler refused the design.
    #[error("Verilator failed on {top}:\n{log}")]
    Verilator {
        /// The top module.
        top: String,
        /// The end of what it printed.
        log: String,
    },
    /// There was nothing to compare.
    #[error("there are no events to simulate")]
    NoEvents,
    /// The compiled design could not be loaded.
    #[error("cannot load the compiled design: {0}")]
    Load(#[from] libloading::Error),
    /// A file could not be read or written.
    #[error("cannot use the simulator's files: {0}")]
    Io(#[from] std::io::Error),
}
