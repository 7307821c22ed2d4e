//! A certificate folder, before any proof in it is checked.

use std::{
    io,
    path::{Path, PathBuf},
};

use phaze_hiding::Key;
use phaze_net::{Digest, EarlyExit, Events, Feature};

use crate::{
    Error, Scheme, Segment,
    bounds::Bounds,
    public,
    segment::Place,
    statement::{Statement, Subject},
    store,
};

/// A certificate folder. What it says is unproven until [`verify`](crate::verify) has checked it.
#[derive(Clone)]
pub struct Certificate {
    pub(crate) folder: PathBuf,
    pub(crate) statement: Statement,
}

impl std::fmt::Debug for Certificate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "certificate {} in {}", self.digest(), self.folder.display())
    }
}

impl Certificate {
    /// Reads the statement in `folder`, and no proofs.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        if !store::list(folder)?.iter().any(|path| store::is_part(path)) {
            let problem = format!("expected a certificate folder, with a {}", store::STATEMENT);
            return Err(Error::io(folder)(io::Error::new(io::ErrorKind::NotFound, problem)));
        }
        let path = folder.join(store::STATEMENT);
        let statement: Statement = store::read(&path, Bounds::Statement)?;
        statement.check().map_err(Error::invalid(&path))?;
        Ok(Self { folder: folder.into(), statement })
    }

    /// Where it is.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// What its proofs give away.
    pub fn scheme(&self) -> Scheme {
        match self.statement.subject {
            Subject::Public { .. } => Scheme::Public,
            Subject::Hiding(_) => Scheme::Hiding,
        }
    }

    /// Whether it hides its model under `key`.
    pub fn is_under(&self, key: &Key) -> bool {
        matches!(&self.statement.subject, Subject::Hiding(hidden) if hidden.is_under(key))
    }

    /// Identifies the model: its weights, its architecture, its input formats and its early exit.
    pub fn commitment(&self) -> Digest {
        self.segments()[0].commitment
    }

    /// Identifies the model and every segment. The map's layout and rule are no part of it.
    pub fn digest(&self) -> Digest {
        self.segments()[self.segments().len() - 1].digest()
    }

    /// Whether this is the certificate with the digest `earlier`, or that one with more segments.
    pub fn extends(&self, earlier: Digest) -> bool {
        self.segments().iter().any(|segment| segment.digest() == earlier)
    }

    /// The segments, oldest first; at least one.
    pub fn segments(&self) -> &[Segment] {
        &self.statement.segments
    }

    /// The model's inputs.
    pub fn features(&self) -> &[Feature] {
        &self.statement.subject.frame().features
    }

    /// The early exit.
    pub fn early_exit(&self) -> &EarlyExit {
        &self.statement.subject.frame().early_exit
    }

    /// The number of logits.
    pub fn logits(&self) -> usize {
        self.statement.subject.logits()
    }

    /// The value of one unit of a logit.
    pub fn logit_step(&self) -> f64 {
        self.statement.subject.frame().logit_step
    }

    /// The stored events of each segment, checked against its digest.
    pub fn events(&self) -> Result<Vec<Events>, Error> {
        let read = |(index, segment): (usize, &Segment)| {
            let mut values = Vec::new();
            for place in segment.places() {
                values.extend(self.batch_events(index, place)?);
            }
            self.segment_events(index, values)
        };
        self.segments().iter().enumerate().map(read).collect()
    }

    pub(crate) fn batch_events(&self, segment: usize, place: Place) -> Result<Vec<i32>, Error> {
        let path = self.batch_path(segment, place.index);
        Ok(match &self.statement.subject {
            Subject::Public { architecture, .. } => public::read_batch(architecture, &path, place)?.opening.events,
            Subject::Hiding(hidden) => hidden.read_batch(&path, place)?.events,
        })
    }

    pub(crate) fn batch_path(&self, segment: usize, batch: usize) -> PathBuf {
        self.folder.join(store::batch_name(segment, batch))
    }

    /// Checks that `values` are the events that the segment at `index` names.
    pub(crate) fn segment_events(&self, index: usize, values: Vec<i32>) -> Result<Events, Error> {
        let (segment, width) = (&self.segments()[index], self.features().len());
        let events = (Some(values.len()) == segment.count.checked_mul(width)).then(|| Events::new(width, values));
        let flaw =
            || Error::invalid(&self.folder)(format!("the batches of segment {index} hold other events than it names"));
        events.filter(|events| events.digest() == segment.events).ok_or_else(flaw)
    }
}
