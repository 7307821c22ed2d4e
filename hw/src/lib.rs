//! Everything around a trigger's core: its registers, its shells and its boards.
//!
//! A [`Description`] gives the core's shape. [`Shell::project`] wraps it for a user's own design, and
//! [`Board::project`] for a device. Neither holds the core's Verilog, which is `<name>_core`. [`synth`] runs the
//! tools on a board's project.
//!
//! ```
//! use phaze_hw::{Board, Description};
//! use phaze_map::Layout;
//! use phaze_net::Digest;
//!
//! let description = Description::new("jets", 256, Layout::new(5, 4096, 2)?, 5, Digest([7; 32]));
//! let project = "ecp5-5g-evn".parse::<Board>()?.project(&description)?;
//! assert_eq!((project.top.as_str(), project.clock_mhz), ("jets_ecp5", 80.0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod blocks;
mod board;
mod description;
mod shell;
pub mod synth;
mod template;

pub use board::{Board, ECP5_INPUT_HZ};
pub use description::Description;
pub use shell::{MERGE_LATENCY, Shell, ipbus_constants, merge};

/// A top module with the files that it needs, apart from the core's.
#[derive(Clone, Debug, PartialEq)]
pub struct Project {
    /// The top module.
    pub top: String,
    /// Each Verilog file's name and text.
    pub sources: Vec<(String, String)>,
    /// Each other file's name and text: constraints, scripts and address tables.
    pub support: Vec<(String, String)>,
    /// The clock that the core really gets, in MHz.
    pub clock_mhz: f64,
}

/// A description or a board name that no hardware can be made from.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);
