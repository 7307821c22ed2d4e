//! A transformer as an integer graph.
//!
//! Every tensor and every matrix has one step, a power of two, so each change of step is a shift. The steps follow from
//! the weights alone. With the sizes they make the model's public [`Outline`], from which anyone can build the graph
//! for a prompt of any length, all but its weights.

mod calibration;
mod generate;
mod lowering;
mod nodes;
mod outline;
mod weights;

pub use generate::Generated;
pub use lowering::Lowered;
pub use outline::{Outline, Span};
