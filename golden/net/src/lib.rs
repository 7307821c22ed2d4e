//! Integer events and graphs: the arithmetic that every back end shares.
//!
//! A [`Format`] turns a feature into an integer, once. A [`Graph`] maps those integers to logits or to a
//! code. The Verilog, the C++ emulator and the proofs all reproduce [`Graph::evaluate`] bit for bit.
//!
//! ```
//! use phaze_net::{Format, Range, Rounding, graph::{Builder, Op, Scale, Value}};
//!
//! let format = Format::fixed(8, 4, true)?;
//! let mut builder = Builder::new(vec![format.range; 2])?;
//! let input = builder.push("sum", Op::Linear { input: Value::INPUT, weights: vec![3, -1], biases: vec![0] })?;
//! let relu = Scale { multiplier: 1, shift: 1, clamp: Range::new(0, 15) };
//! builder.push("relu", Op::Requantise { input, scales: vec![relu], rounding: Rounding::Floor })?;
//! let event = [format.quantise(0.5).raw, format.quantise(0.25).raw];
//! assert_eq!(builder.finish()?.evaluate(&event), [10]);
//! # Ok::<(), phaze_net::Error>(())
//! ```

mod bins;
mod chain;
mod digest;
mod digits;
mod events;
mod fast;
mod format;
pub mod graph;
mod layer;
mod meaning;
mod model;
pub mod packing;
pub mod random;
mod range;
mod rounding;

pub use bins::Bins;
pub use chain::{Chain, MAX_FAN_IN};
pub use digest::Digest;
pub use digits::signed_digits;
pub use events::Events;
pub use fast::{Evaluator, lanes};
pub use format::{Feature, Format, Quantised};
pub use graph::Graph;
pub use layer::{Layer, Neuron};
pub use meaning::{Link, Meaning, Weight};
pub use model::{EarlyExit, MAX_AXES, MAX_BORROWING_CODES, Model, Role};
pub use range::{Range, is_saturated};
pub use rounding::Rounding;

/// A format, graph or event set that breaks a rule of the integer arithmetic.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// Returns an [`Error`] with a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error(format!($($message)+)));
        }
    };
}
pub(crate) use require;
