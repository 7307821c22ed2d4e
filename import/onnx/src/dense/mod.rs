//! Dense networks: the models that are only layers, one after another.
//!
//! They have an integer form of their own, which is the cheapest to prove.

mod chain;
mod export;
mod fold;
mod linear;
mod network;

pub use export::is_own;
pub use fold::fold;
pub use network::{Activation, BLOCK, Dense, FloatNetwork, Quantiser};
