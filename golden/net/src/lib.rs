//! Integer events and networks: the arithmetic that every back end shares.
//!
//! A [`Format`] turns a feature into an integer, once. A [`Network`] of [`Layer`]s maps those
//! integers to logits or to a code. The Verilog, the C++ emulator and the proofs all reproduce
//! [`Neuron::activate`] bit for bit.
//!
//! ```
//! use phaze_net::{Format, Layer, Network, Neuron, Range, Rounding};
//!
//! let format = Format::fixed(8, 4, true)?;
//! let relu = Neuron { shift: 1, clamp: Range::new(0, 15), ..Neuron::IDENTITY };
//! let layer = Layer { weights: vec![3, -1], neurons: vec![relu], rounding: Rounding::Floor };
//! let network = Network::new(vec![format.range; 2], vec![layer])?;
//! let event = [format.quantise(0.5).raw, format.quantise(0.25).raw];
//! assert_eq!(network.evaluate(&event), [10]);
//! # Ok::<(), phaze_net::Error>(())
//! ```

mod batch;
mod digest;
mod digits;
mod events;
mod format;
mod layer;
mod model;
mod network;
pub mod packing;
pub mod random;
mod range;

pub use batch::Evaluator;
pub use digest::Digest;
pub use digits::signed_digits;
pub use events::Events;
pub use format::{Feature, Format, Quantised};
pub use layer::{Layer, Neuron, Rounding};
pub use model::{EarlyExit, Model};
pub use network::{MAX_FAN_IN, Network};
pub use range::{Range, is_saturated};

/// A format, network or event set that breaks a rule of the integer arithmetic.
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
