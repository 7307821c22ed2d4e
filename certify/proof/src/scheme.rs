//! The two ways to prove a model's outputs, and what a verifier asks of either.

use std::path::Path;

use crate::{Error, Security, segment::Place};

/// What a certificate's proofs give away.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scheme {
    /// Zero-knowledge proofs of any graph, under a key. They show each entry's tallies.
    #[default]
    Hiding,
    /// STARKs of a dense chain, which need no key. They publish every logit, and give the weights away.
    Public,
}

/// What a valid batch cost, and how far it can be trusted.
pub struct Receipt {
    pub security: Security,
    pub trace_cells: usize,
}

/// A batch whose proof holds.
pub struct Proven<Outputs> {
    pub events: Vec<i32>,
    pub outputs: Outputs,
    pub receipt: Receipt,
}

/// Checks the proofs about one committed model.
pub trait Verifier: Sync {
    /// What a batch shows of the model's outputs.
    type Outputs: Send;

    /// Checks the proof at `path` that every weight is in range.
    fn registration(&self, path: &Path) -> Result<Security, Error>;

    /// Checks that the file at `path` proves the batch at `place`.
    fn batch(&self, path: &Path, place: Place) -> Result<Proven<Self::Outputs>, Error>;

    /// Whether the file at `path` proves this `batch` of events, or else the registration.
    fn holds(&self, path: &Path, batch: Option<(Place, &[i32])>) -> bool {
        match batch {
            Some((place, events)) => self.batch(path, place).is_ok_and(|proven| proven.events == events),
            None => self.registration(path).is_ok(),
        }
    }
}
