//! Compiles a trigger to pipelined Verilog.
//!
//! A trigger is lowered to a [`netlist`] whose every number has a range. [`passes`] turn its weights
//! into shared adders and place registers for the clock, and one printer writes the Verilog. The
//! crate starts no process.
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

mod core;
mod delay;
mod emulator;
mod lower;
pub mod netlist;
pub mod passes;
mod verilog;
mod vhdl;

pub use core::{Core, Pipeline, StageEstimate, check_size, compile};
pub use delay::Delays;
pub use emulator::emulator;
pub use lower::READ_BACK_CYCLES;
pub use phaze_settings::{Engine, Family, Options};
pub use vhdl::vhdl;

/// The most non-zero weights that a network may have; the largest FPGAs hold fewer.
pub const MAX_WEIGHTS: usize = 200_000;

/// Why a core cannot be generated.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A setting is out of its limits.
    #[error(transparent)]
    Setting(#[from] phaze_settings::Error),
    /// The early exit has an operator that the hardware lacks.
    #[error(transparent)]
    Graph(#[from] phaze_net::Error),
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
    /// The network cannot fit an FPGA.
    #[error("the early exit has {weights} non-zero weights; the limit is {MAX_WEIGHTS}")]
    TooLarge {
        /// Its non-zero weights.
        weights: usize,
    },
    /// A pass broke a rule of the netlist.
    #[error("the code generator has a fault: {0}")]
    Internal(String),
}

/// A user's text, made safe for a one-line comment in Verilog, VHDL or C++: it cannot end the
/// comment, continue it or hold a tool's directive.
pub fn comment_text(text: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "_.+-=()[]<>,".contains(c);
    text.chars().take(80).map(|c| if plain(c) { c } else { '_' }).collect()
}
