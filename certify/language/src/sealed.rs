//! The prover.

use phaze_hiding::{Constants, Key, Prover};
use phaze_net::Graph;
use phaze_transformer::Outline;

use crate::{Error, Statement};

/// A model whose weights are sealed under a key, ready to prove continuations of one length.
pub struct Sealed {
    outline: Outline,
    prover: Prover,
}

impl Sealed {
    /// Seals the weights of `graph`, which was made from `outline`. The [`Sealed::leaves`] of an earlier call spare
    /// most of the work, and any others are ignored.
    pub fn new(outline: Outline, graph: &Graph, key: &Key, leaves: &[u8]) -> Result<Self, Error> {
        Ok(Self { outline, prover: Prover::with_leaves(graph, Constants::Public, key, leaves)? })
    }

    /// The digests of the sealed weights' columns. They are no secret.
    pub fn leaves(&self) -> Vec<u8> {
        self.prover.leaves()
    }

    /// The proof that every weight is in its range. One serves for all prompts.
    pub fn register(&self) -> Result<Vec<u8>, Error> {
        Ok(self.prover.register()?)
    }

    /// Whether `registration` is one of these weights.
    pub fn has(&self, registration: &[u8]) -> bool {
        self.prover.public().verify_registration(registration).is_ok()
    }

    /// The statement that `tokens` follow `prompt`, and its proof. `sums` has the values of each of the graph's
    /// products with weights, by node. They may come from anywhere, but wrong ones give no proof.
    pub fn prove(&self, prompt: &[u32], tokens: &[u32], sums: &[Vec<i64>]) -> Result<(Statement, Vec<u8>), Error> {
        let (outline, public) = (self.outline.clone(), self.prover.public().clone());
        let statement = Statement { outline, public, prompt: prompt.into(), tokens: tokens.into() };
        let (outputs, proof) = self.prover.prove_public(&statement.commitment(), &statement.event()?, sums)?;
        if outputs == statement.outputs() { Ok((statement, proof)) } else { Err(Error::OtherTokens) }
    }
}
