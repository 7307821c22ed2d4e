//! From a graph to its statements.

mod architecture;
mod description;
mod layers;
mod lowering;
mod operators;
mod prover;
mod public;
mod tally;
mod trees;

pub use architecture::Architecture;
pub use description::Constants;
#[cfg(test)]
pub use description::{Declared, Description, Detail, Part, Step};
pub use prover::{Outputs, Prover};
pub use public::Public;
pub use tally::Tally;
