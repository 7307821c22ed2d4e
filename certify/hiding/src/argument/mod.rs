//! The proof that a circuit's relations hold.

mod claims;
mod fractions;
mod lookups;
mod protocol;
mod reduction;
mod seals;
mod sumcheck;

pub use protocol::{prove, verify};
