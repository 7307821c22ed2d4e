//! Runs the synthesis tools on a core in a board's shell.
//!
//! A [`Run`] is one folder of sources. For the ECP5, [`Run::yosys`], [`Run::route`] and [`Run::pack`] follow each
//! other, so that a caller can simulate the netlist while it is routed. For UltraScale+, there is [`Run::vivado`],
//! or else [`Run::count_cells`].

mod attempts;
mod cautious;
mod critical_path;
mod ecp5;
mod error;
mod floorplan;
mod implemented;
mod nextpnr;
mod run;
mod stall;
pub mod tools;
mod ultrascale;

pub use critical_path::PathStage;
pub use error::Error;
pub use implemented::{Implemented, Resources, Router};
pub use run::Run;
