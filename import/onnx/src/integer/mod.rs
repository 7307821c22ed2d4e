//! From a float model to the integer full model, by calibration on typical events.

pub mod graph;
mod judge;
pub mod layers;
mod ports;
mod task;
pub mod units;

pub use task::{Quantised, Task};
