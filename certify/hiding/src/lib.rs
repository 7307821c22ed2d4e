//! Zero-knowledge proofs of what an integer graph computes. `docs/hiding.md` gives the protocol and its argument,
//! which has had no outside audit.
//!
//! A [`Prover`] seals a graph's weights under a [`Key`]. A verifier knows only its [`Public`] part.
//!
//! ```
//! use phaze_hiding::{Constants, Key, Prover};
//! use phaze_net::{Digest, Events, Range, graph::{Builder, Op, Value}};
//!
//! let mut builder = Builder::new(vec![Range::new(0, 9); 2])?;
//! builder.push("sum", Op::Linear { input: Value::INPUT, weights: vec![3, -1], biases: vec![5] })?;
//! let prover = Prover::new(&builder.finish()?, Constants::Sealed, &Key::generate()?)?;
//! let (context, events) = (Digest::of("an example", &()), Events::new(2, vec![4, 7]));
//! let (outputs, proof) = prover.prove_public(&context, &events, &[])?;
//! assert_eq!(outputs, [10]);
//! prover.public().verify_registration(&prover.register()?)?;
//! prover.public().verify_public(&context, &events, &outputs, &proof)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Each module builds on those before it: `algebra`, `channel`, `commit`, `circuit`, `argument`, `model`. The prover
//! and the verifier run the same code, in which whatever only the prover knows is an `Option`.

mod algebra;
mod argument;
mod channel;
#[cfg(test)]
mod cheat;
mod circuit;
mod commit;
mod error;
mod heap;
mod key;
mod model;
#[cfg(test)]
mod tests;

pub use error::{Error, Result};
pub use key::Key;
pub use model::{Architecture, Constants, Outputs, Prover, Public, Tally};

/// A forger has a chance of at most two to the minus this for each hash that it computes.
pub const SECURITY_BITS: u32 = 100;
/// No proof is longer.
pub const MAX_PROOF_BYTES: usize = 1 << 26;
