//! What differs between the provers of the two schemes.

use std::path::Path;

use phaze_files::Readers;
use phaze_map::Rule;
use phaze_net::Events;

use crate::{
    Checked, Error, Sums, ensure, hiding::HidingProver, public::PublicProver, runs, scheme::Verifier, segment::Place,
    statement::Subject, store,
};

pub enum Engine {
    Public(Box<PublicProver>),
    Hiding(Box<HidingProver>),
}

impl Engine {
    pub fn subject(&self) -> Subject {
        match self {
            Self::Public(prover) => {
                Subject::Public { architecture: prover.exposed.circuit.architecture.clone(), root: prover.exposed.root }
            }
            Self::Hiding(prover) => Subject::Hiding(prover.hidden.clone()),
        }
    }

    pub fn hiding(&self) -> Option<&HidingProver> {
        if let Self::Hiding(prover) = self { Some(prover) } else { None }
    }

    pub fn default_batch_size(&self) -> usize {
        match self {
            Self::Public(prover) => prover.exposed.circuit.default_batch_size(),
            Self::Hiding(prover) => prover.hidden.model.architecture.batch_size().min(prover.hidden.largest_batch()),
        }
    }

    /// The cells of the committed weights.
    pub fn weight_cells(&self) -> usize {
        match self {
            Self::Public(prover) => prover.exposed.circuit.weights.cells(),
            Self::Hiding(prover) => prover.hidden.model.architecture.sealed_values(),
        }
    }

    /// The most cells that a batch of so many `events` has, if one proof can hold them.
    pub fn batch_cells(&self, events: usize) -> Checked<usize> {
        match self {
            Self::Public(prover) => prover.exposed.circuit.worst_cells(events),
            Self::Hiding(prover) => {
                let fits = events <= prover.hidden.largest_batch();
                ensure!(fits, "one proof cannot hold a batch of {events} events of this model");
                Ok(events * prover.hidden.model.architecture.cells())
            }
        }
    }

    /// Checks that the votes under `rule` can be certified.
    pub fn check_rule(&self, rule: &Rule) -> Result<(), Error> {
        match self {
            Self::Public(prover) => Ok(rule.check(prover.exposed.circuit.architecture.logits())?),
            Self::Hiding(prover) => runs::tally(&prover.hidden, rule).map(drop),
        }
    }

    /// Whether the file at `path` proves this `batch`, or else the registration.
    pub fn holds(&self, path: &Path, batch: Option<(Place, &[i32])>) -> bool {
        match self {
            Self::Public(prover) => prover.exposed.holds(path, batch),
            Self::Hiding(prover) => prover.hidden.holds(path, batch),
        }
    }

    /// Writes the proof that every weight is in range.
    pub fn register(&self, path: &Path, readers: Readers) -> Result<(), Error> {
        match self {
            Self::Public(prover) => store::write(path, readers, &prover.register()),
            Self::Hiding(prover) => store::write(path, readers, &prover.register().map_err(Error::Refused)?),
        }
    }

    /// Writes the proof of a batch.
    pub fn prove(
        &self,
        path: &Path,
        readers: Readers,
        (place, events): (Place, Events),
        sums: Option<&Sums>,
    ) -> Result<(), Error> {
        match self {
            Self::Public(prover) => {
                store::write(path, readers, &prover.prove(place, &events, sums).map_err(Error::Refused)?)
            }
            Self::Hiding(_) if sums.is_some() => Err(Error::Refused("only a public proof takes weighted sums".into())),
            Self::Hiding(prover) => store::write(path, readers, &prover.prove(place, events).map_err(Error::Refused)?),
        }
    }
}
