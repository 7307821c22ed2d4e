//! What a certificate says: one committed model, and a chain of segments of events.
//!
//! Version 1 of the statement holds an early exit of dense layers, and version 2 any other graph. Each early exit
//! has exactly one of the two forms, so a model has one commitment, whichever release made it.

use std::collections::BTreeSet;

use phaze_net::{Chain, Digest, EarlyExit, Feature};
use serde::Serialize;
use serde_bytes::ByteBuf;

use crate::{
    Checked, Segment,
    architecture::{Architecture, Outline},
    bounds::{DAMAGED, Version},
    ensure, limits,
    store::{File, parse},
};

/// The content of the statement file.
#[derive(Clone)]
pub(crate) struct Statement {
    pub architecture: Architecture,
    /// The Merkle root of the weight trace.
    pub root: Digest,
    pub segments: Vec<Segment>,
}

impl Statement {
    pub fn check(&self) -> Checked<()> {
        ensure!(!self.segments.is_empty(), "there are no events");
        limits::SEGMENTS.check(self.segments.len())?;
        self.architecture.check()?;
        let batch_size = limits::Limit(self.architecture.largest_batch(), "events in a batch");
        let (commitment, mut parent, mut seen) = (self.architecture.commitment(self.root), None, BTreeSet::new());
        for (index, segment) in self.segments.iter().enumerate() {
            ensure!(segment.commitment == commitment, "segment {index} is for another model");
            ensure!(segment.parent == parent, "segment {index} extends another certificate");
            ensure!((1..=segment.count).contains(&segment.batch_size), "segment {index} has no events or no batches");
            batch_size.check(segment.batch_size)?;
            ensure!(seen.insert(segment.events), "segment {index} repeats the events of an earlier segment");
            parent = Some(segment.digest());
        }
        Ok(())
    }
}

/// An architecture as a file holds it: the features, the logits' step, the early exit as `E`, and the layers.
type Stored<E> = (Vec<Feature>, f64, E, Vec<Outline>);

#[derive(Serialize)]
#[serde(untagged)]
enum StoredExit {
    /// Its layers, and the depth of its trunk.
    Layers((Chain, usize)),
    /// The bytes of its graph, which can be measured before they are decoded.
    Graph(ByteBuf),
}

impl Architecture {
    fn stored(&self) -> (Version, Stored<StoredExit>) {
        let graph = || postcard::to_stdvec(&self.early_exit).expect("a vector takes any bytes").into();
        let (version, early_exit) = match self.early_exit.as_chain() {
            Some(chain) => (Version::One, StoredExit::Layers((chain, self.early_exit.trunk))),
            None => (Version::Two, StoredExit::Graph(graph())),
        };
        (version, (self.features.clone(), self.logit_step, early_exit, self.layers.clone()))
    }

    /// Checks that a verifier would read it.
    pub fn check_stored(&self) -> Checked<()> {
        match self.stored().1.2 {
            StoredExit::Layers(_) => Ok(()),
            StoredExit::Graph(bytes) => limits::EXIT_BYTES.check(bytes.len()),
        }
    }

    /// Identifies the model whose weights have the Merkle `root`.
    pub fn commitment(&self, root: Digest) -> Digest {
        match self.stored() {
            (Version::One, stored) => Digest::of("phaze commitment 1", &(stored, root)),
            (Version::Two, stored) => Digest::of("phaze commitment 2", &(stored, root)),
        }
    }
}

impl File for Statement {
    fn encode(&self) -> Vec<u8> {
        let (version, architecture) = self.architecture.stored();
        version.encode(&(architecture, self.root, &self.segments))
    }

    fn decode(version: Version, body: &[u8]) -> Checked<Self> {
        fn parts<E: serde::de::DeserializeOwned>(body: &[u8], open: fn(E) -> Checked<EarlyExit>) -> Checked<Statement> {
            let ((features, logit_step, early_exit, layers), root, segments): (Stored<E>, _, _) = parse(body)?;
            let early_exit = open(early_exit)?;
            let trunk = early_exit.trunk_layers().map_err(|_| DAMAGED)?;
            Ok(Statement {
                architecture: Architecture { features, logit_step, early_exit, trunk, layers },
                root,
                segments,
            })
        }
        match version {
            Version::One => parts(body, |(chain, trunk): (Chain, usize)| Ok(EarlyExit::exact(chain, trunk))),
            Version::Two => parts(body, |bytes: ByteBuf| parse(&bytes)),
        }
    }
}
