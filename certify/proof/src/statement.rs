//! What a certificate says: one committed model, and a chain of segments of events.
//!
//! Version 1 of the statement holds an early exit of dense layers, and version 2 any other graph. Each early exit
//! has exactly one of the two forms, so a model has one commitment, whichever release made it. Both are of the
//! public scheme. Version 3 is of the hiding one.

use std::collections::BTreeSet;

use phaze_hiding::Public;
use phaze_net::{Chain, Digest, EarlyExit, Feature};
use serde::{Serialize, de::DeserializeOwned};
use serde_bytes::ByteBuf;

use crate::{
    Checked, Segment,
    architecture::{Architecture, Outline},
    bounds::{DAMAGED, Version},
    ensure,
    frame::Frame,
    hiding::Hidden,
    limits,
    store::{File, parse},
};

/// The committed model.
#[derive(Clone)]
pub(crate) enum Subject {
    Public {
        architecture: Architecture,
        /// The Merkle root of the weight trace.
        root: Digest,
    },
    Hiding(Hidden),
}

impl Subject {
    pub fn frame(&self) -> &Frame {
        match self {
            Self::Public { architecture, .. } => &architecture.frame,
            Self::Hiding(hidden) => &hidden.frame,
        }
    }

    pub fn logits(&self) -> usize {
        match self {
            Self::Public { architecture, .. } => architecture.logits(),
            Self::Hiding(hidden) => hidden.model.architecture.outputs(),
        }
    }

    pub fn commitment(&self) -> Digest {
        match self {
            Self::Public { architecture, root } => architecture.commitment(*root),
            Self::Hiding(hidden) => hidden.commitment(),
        }
    }

    /// Checks it, and gives the most events in a batch.
    fn check(&self) -> Checked<usize> {
        match self {
            Self::Public { architecture, .. } => architecture.check().map(|()| architecture.largest_batch()),
            Self::Hiding(hidden) => hidden.check().map(|()| hidden.largest_batch()),
        }
    }
}

/// The content of the statement file.
#[derive(Clone)]
pub(crate) struct Statement {
    pub subject: Subject,
    pub segments: Vec<Segment>,
}

impl Statement {
    pub fn check(&self) -> Checked<()> {
        ensure!(!self.segments.is_empty(), "there are no events");
        limits::SEGMENTS.check(self.segments.len())?;
        let batch_size = limits::Limit(self.subject.check()?, "events in a batch");
        let (commitment, mut parent, mut seen) = (self.subject.commitment(), None, BTreeSet::new());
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
        let frame = &self.frame;
        let (version, early_exit) = match frame.early_exit.as_chain() {
            Some(chain) => (Version::One, StoredExit::Layers((chain, frame.early_exit.trunk))),
            None => (Version::Two, StoredExit::Graph(frame.exit_bytes())),
        };
        (version, (frame.features.clone(), frame.logit_step, early_exit, self.layers.clone()))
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
        let (version, stored) = self.stored();
        Digest::of(&format!("phaze commitment {}", version as u8), &(stored, root))
    }
}

impl File for Statement {
    fn encode(&self) -> Vec<u8> {
        match &self.subject {
            Subject::Public { architecture, root } => {
                let (version, architecture) = architecture.stored();
                version.encode(&(architecture, root, &self.segments))
            }
            Subject::Hiding(Hidden { frame, model, key_tag }) => {
                let graph = ByteBuf::from(postcard::to_stdvec(&model.architecture).expect("a vector takes any bytes"));
                let start = (&frame.features, frame.logit_step, frame.exit_bytes());
                Version::Three.encode(&(start, graph, key_tag, model.root, &self.segments))
            }
        }
    }

    fn decode(version: Version, body: &[u8]) -> Checked<Self> {
        fn public<E: DeserializeOwned>(body: &[u8], open: fn(E) -> Checked<EarlyExit>) -> Checked<Statement> {
            let ((features, logit_step, early_exit, layers), root, segments): (Stored<E>, _, _) = parse(body)?;
            let frame = Frame::new(features, logit_step, open(early_exit)?).map_err(|_| DAMAGED)?;
            Ok(Statement { subject: Subject::Public { architecture: Architecture { frame, layers }, root }, segments })
        }
        match version {
            Version::One => public(body, |(chain, trunk): (Chain, usize)| Ok(EarlyExit::exact(chain, trunk))),
            Version::Two => public(body, |bytes: ByteBuf| parse(&bytes)),
            Version::Three => {
                let ((features, logit_step, early_exit), graph, key_tag, root, segments) =
                    parse::<((_, _, ByteBuf), ByteBuf, _, _, _)>(body)?;
                let frame = Frame::new(features, logit_step, parse(&early_exit)?).map_err(|_| DAMAGED)?;
                let model = Public { architecture: parse(&graph)?, root };
                Ok(Self { subject: Subject::Hiding(Hidden { frame, model, key_tag }), segments })
            }
        }
    }
}
