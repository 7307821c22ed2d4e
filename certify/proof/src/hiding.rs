//! The hiding scheme: zero-knowledge proofs of any graph, whose weights and outputs stay sealed.

use std::path::Path;

use phaze_hiding::{Architecture, Constants, Key, Outputs, Public, SECURITY_BITS};
use phaze_net::{Digest, EarlyExit, Events, Graph, Model};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::{
    Checked, Error, Security,
    bounds::Bounds,
    ensure,
    frame::Frame,
    limits,
    scheme::{Proven, Receipt, Verifier},
    segment::Place,
    store, trunk,
};

/// The argument needs no conjecture, and none improves it.
const SECURITY: Security = Security { proven: SECURITY_BITS, conjectured: SECURITY_BITS };

/// What a verifier knows of a model.
#[derive(Clone)]
pub struct Hidden {
    pub frame: Frame,
    /// Its graph from the [`trunk`] on, and the root of its sealed weights.
    pub model: Public,
    /// Lets the holder of a key tell a wrong key from a wrong model.
    pub key_tag: Digest,
}

#[derive(Serialize, Deserialize)]
pub struct Batch {
    pub events: Vec<i32>,
    /// The root of the sealed outputs.
    outputs: Digest,
    proof: ByteBuf,
}

/// What ties a proof, and the salts of its outputs, to one batch of one certificate.
fn context(place: Place) -> Digest {
    Digest::of("phaze hiding place 1", &place)
}

/// With the root in it, it does not show that two models share a key.
fn key_tag(key: &Key, root: Digest) -> Digest {
    Digest::of("phaze key tag 1", &(key.to_bytes(), root))
}

fn check(frame: &Frame, architecture: &Architecture) -> Checked<()> {
    frame.check(architecture.outputs())?;
    ensure!(architecture.inputs() == trunk::inputs(frame), "the model does not take the early exit's inputs");
    ensure!(!architecture.is_advised(), "the prover may choose some of the model's constants");
    Ok(())
}

/// Checks that a verifier would read them.
fn check_stored(frame: &Frame, architecture: &Architecture) -> Checked<()> {
    check(frame, architecture)?;
    limits::EXIT_BYTES.check(frame.exit_bytes().len())?;
    limits::MODEL_BYTES.check(postcard::to_stdvec(architecture).expect("a vector takes any bytes").len())
}

/// Checks, without a key, that `model` and its `early_exit` can have a hiding certificate.
pub fn check_provable(model: &Model, early_exit: &EarlyExit) -> Result<(), Error> {
    let checked = Frame::of(model, early_exit).and_then(|frame| {
        let architecture = Architecture::of(&trunk::rest(&frame, &model.graph)?, Constants::Sealed);
        check_stored(&frame, &architecture.map_err(|error| error.to_string())?)
    });
    checked.map_err(Error::Unprovable)
}

impl Hidden {
    pub fn check(&self) -> Checked<()> {
        check(&self.frame, &self.model.architecture)
    }

    pub fn commitment(&self) -> Digest {
        let Frame { features, logit_step, early_exit, .. } = &self.frame;
        Digest::of("phaze commitment 3", &(features, logit_step, early_exit, self.model.digest(), self.key_tag))
    }

    pub fn is_under(&self, key: &Key) -> bool {
        key_tag(key, self.model.root) == self.key_tag
    }

    pub fn largest_batch(&self) -> usize {
        self.frame.largest_batch(self.model.architecture.outputs()).min(self.model.architecture.max_batch())
    }

    pub fn read_batch(&self, path: &Path, place: Place) -> Result<Batch, Error> {
        store::read(path, Bounds::HidingBatch { values: place.events * self.frame.features.len() })
    }
}

impl Verifier for Hidden {
    type Outputs = Digest;

    fn registration(&self, path: &Path) -> Result<Security, Error> {
        let checked = self.model.verify_registration(&store::read::<ByteBuf>(path, Bounds::HidingRegistration)?);
        checked.map_err(|flaw| Error::invalid(path)(format!("the proof of the weights' ranges fails: {flaw}")))?;
        Ok(SECURITY)
    }

    fn batch(&self, path: &Path, place: Place) -> Result<Proven<Digest>, Error> {
        let Batch { events, outputs, proof } = self.read_batch(path, place)?;
        let inputs =
            trunk::extend(&self.frame, self.frame.events(&events, place.events).map_err(Error::invalid(path))?);
        let checked = self.model.verify_batch(&context(place), &inputs, &outputs, &proof);
        checked.map_err(|flaw| Error::invalid(path)(format!("the proof of the model's outputs fails: {flaw}")))?;
        let receipt = Receipt { security: SECURITY, trace_cells: place.events * self.model.architecture.cells() };
        Ok(Proven { events, outputs, receipt })
    }
}

/// A model with its sealed weights, and their key.
pub struct HidingProver {
    pub hidden: Hidden,
    pub key: Key,
    graph: Graph,
    prover: phaze_hiding::Prover,
}

impl HidingProver {
    pub fn new(model: &Model, early_exit: &EarlyExit, key: &Key) -> Checked<Self> {
        let frame = Frame::of(model, early_exit)?;
        let graph = trunk::rest(&frame, &model.graph)?;
        let prover = phaze_hiding::Prover::new(&graph, Constants::Sealed, key).map_err(|error| error.to_string())?;
        let model = prover.public().clone();
        check_stored(&frame, &model.architecture)?;
        Ok(Self { hidden: Hidden { key_tag: key_tag(key, model.root), frame, model }, key: key.clone(), graph, prover })
    }

    pub fn register(&self) -> Checked<ByteBuf> {
        Ok(self.prover.register().map_err(|error| error.to_string())?.into())
    }

    pub fn prove(&self, place: Place, events: Events) -> Checked<Batch> {
        let values = events.values().to_vec();
        let proved = self.prover.prove_batch(&context(place), &trunk::extend(&self.hidden.frame, events));
        let (outputs, proof) = proved.map_err(|error| error.to_string())?;
        Ok(Batch { events: values, outputs, proof: proof.into() })
    }

    /// Computes the outputs of some `batches` again, and seals them as their proofs did.
    pub fn outputs(&self, batches: Vec<(Place, Events)>) -> Checked<Vec<Outputs>> {
        let (evaluator, width) = (self.graph.evaluator(), self.graph.outputs().len());
        let seal = |(place, events): (Place, Events)| {
            let values = evaluator.evaluate(trunk::extend(&self.hidden.frame, events).values());
            Outputs::seal(&self.key, &context(place), values, width).map_err(|error| error.to_string())
        };
        batches.into_iter().map(seal).collect()
    }
}
