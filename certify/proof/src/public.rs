//! The public scheme: STARKs of a dense chain, with the logits in the clear.

use std::{path::Path, sync::LazyLock};

use phaze_net::{Chain, Digest, EarlyExit, Events, Model};
use serde_bytes::ByteBuf;

use crate::{
    Checked, Error, Security, Sums,
    architecture::Architecture,
    batch::{Batch, Opening},
    bounds::Bounds,
    circuit::Circuit,
    scheme::{Proven, Verifier},
    segment::Place,
    stark::{self, Committed},
    store, weighted_sums, weights,
    witness::Witness,
};

/// What a verifier knows of a model.
pub struct Exposed {
    pub circuit: Circuit,
    /// The Merkle root of the weight trace.
    pub root: Digest,
}

impl Exposed {
    fn registered(&self) -> stark::Claim {
        weights::registration(&self.circuit.weights, self.circuit.architecture.commitment(self.root))
    }
}

impl Verifier for Exposed {
    type Outputs = Vec<i64>;

    fn registration(&self, path: &Path) -> Result<Security, Error> {
        let checked =
            stark::verify(&store::read::<ByteBuf>(path, Bounds::Registration)?, &self.registered(), self.root);
        checked.map_err(|flaw| Error::invalid(path)(format!("the proof of the weights' ranges fails: {flaw}")))
    }

    fn batch(&self, path: &Path, place: Place) -> Result<Proven<Vec<i64>>, Error> {
        let batch = read_batch(&self.circuit.architecture, path, place)?;
        let receipt = batch.verify(&self.circuit, self.root, place).map_err(Error::invalid(path))?;
        let Opening { events, logits, .. } = batch.opening;
        Ok(Proven { events, outputs: logits, receipt })
    }
}

pub fn read_batch(architecture: &Architecture, path: &Path, place: Place) -> Result<Batch, Error> {
    store::read(path, Bounds::Batch { architecture, events: place.events })
}

/// A model with its committed weights.
pub struct PublicProver {
    pub exposed: Exposed,
    chain: Chain,
    weights: Committed,
}

impl PublicProver {
    pub fn new(model: &Model, early_exit: &EarlyExit) -> Checked<Self> {
        let chain = Chain::of(&model.graph)
            .map_err(|error| format!("public proofs cover only a dense chain of layers, and {error}"))?;
        let circuit = Architecture::of(model, &chain, early_exit).and_then(Circuit::new)?;
        circuit.architecture.check_stored()?;
        let layers = &chain.layers()[early_exit.trunk..];
        let weights = weights::trace(&circuit.weights, &circuit.architecture.layers, layers).commit();
        Ok(Self { exposed: Exposed { circuit, root: weights.root() }, chain, weights })
    }

    pub fn register(&self) -> ByteBuf {
        stark::prove(&self.weights, &self.exposed.registered()).into()
    }

    /// Any `sums` stand in for running the model.
    pub fn prove(&self, place: Place, events: &Events, sums: Option<&Sums>) -> Checked<Batch> {
        let model = LazyLock::new(|| weighted_sums(&self.chain));
        let own = |events: &Events| model(events);
        let witness = Witness::new(&self.exposed.circuit, self.chain.layers(), events, sums.unwrap_or(&own))?;
        Batch::prove(&self.exposed.circuit, &self.weights, place, events, witness)
    }
}
