//! Drives a design under Verilator and compares it with the golden model.

pub mod device;
mod instance;
mod verilator;

pub use instance::{Instance, Port};
pub use verilator::{Design, lint};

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
    /// The compiled design could not be loaded.
    #[error("cannot load the compiled design: {0}")]
    Load(#[from] libloading::Error),
    /// A file could not be read or written.
    #[error("cannot use the simulator's files: {0}")]
    Io(#[from] std::io::Error),
}
