//! What passes between the prover and the verifier: a transcript, and values that it holds under one-time pads.

mod hidden;
mod transcript;

pub use hidden::{Channel, Hidden};
pub use transcript::{Role, Transcript};
