//! Compiles a trigger to pipelined Verilog.
//!
//! The early exit's graph is flattened to a program of steps on single integers. The C++ emulator is printed
//! from that program, and so is a [`netlist`] whose every number has a range. [`passes`] turn its sums into
//! adders and place registers for the clock, and one printer writes the Verilog. The crate starts no process.
//!
//! ```
//! use phaze_codegen::{Options, compile};
//! use phaze_net::{EarlyExit, random};
//!
//! let mut rng = random::seeded(1);
//! let features = random::features(&mut rng, 4);
//! let early_exit = EarlyExit::exact(random::chain(&mut rng, &features, &[6, 3], 4, false), 0);
//! let core = compile(&features, &early_exit, phaze_map::Layout::new(5, 4096, 2)?, &Options::default())?;
//! assert!(core.sources().iter().any(|(file, _)| file == "trigger_core.v"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod cells;
mod core;
mod delay;
mod emulator;
mod header;
mod lower;
pub mod netlist;
pub mod passes;
mod program;
mod text;
mod verilog;
mod vhdl;

pub use cells::Cells;
pub use core::{Core, Pipeline, StageEstimate, compile};
pub use delay::{Delays, Placement};
pub use emulator::emulator;
pub use lower::READ_BACK_CYCLES;
pub use phaze_settings::{Engine, Family, Options};
pub use program::{MAX_TABLE_VALUES, MAX_VALUES, MAX_WEIGHTS, check, check_size};
pub use text::comment_text;
pub use vhdl::vhdl;

/// Why a core cannot be generated.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A setting is out of its limits.
    #[error(transparent)]
    Setting(#[from] phaze_settings::Error),
    /// The map cannot hold the early exit's codes.
    #[error(transparent)]
    Map(#[from] phaze_map::Error),
    /// The early exit has an operator that the hardware lacks.
    #[error(
        "the early exit's node {node:?} is a {operator}, for which there is no hardware; an early exit can have sums, products, comparisons, requantisations and tables"
    )]
    Unsupported {
        /// The node's name.
        node: String,
        /// The operator's name.
        operator: String,
    },
    /// One step does not fit a clock cycle.
    #[error(
        "the clock is too fast: {node} alone needs an estimated {needs:.2} ns, and a cycle has {period:.2} ns; lower `clock_mhz`, or set `family` if the FPGA is a faster one"
    )]
    ClockTooFast {
        /// The step.
        node: String,
        /// Its delay in nanoseconds.
        needs: f64,
        /// The clock's period in nanoseconds.
        period: f64,
    },
    /// The design does not fit the latency that it was given.
    #[error(
        "the design needs {needs} cycles of {period:.2} ns, but `max_latency` is {slot}; raise it, or choose a smaller early exit"
    )]
    SlotTooShort {
        /// The fewest cycles that it can take.
        needs: usize,
        /// The cycles that it was given.
        slot: usize,
        /// The clock's period in nanoseconds.
        period: f64,
    },
    /// The early exit cannot fit an FPGA.
    #[error("the early exit has {count} {what}; the limit is {limit}")]
    TooLarge {
        /// How many it has.
        count: usize,
        /// How many it may have.
        limit: usize,
        /// What it has too many of.
        what: &'static str,
    },
    /// A pass broke a rule of the netlist.
    #[error("the code generator has a fault: {0}")]
    Internal(#[from] netlist::Violation),
}
