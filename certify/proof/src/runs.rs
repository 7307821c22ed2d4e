//! The votes of a hiding certificate. One proof adds up the sealed outputs of a *run* of batches, entry by entry.

use std::path::{Path, PathBuf};

use phaze_files::Readers;
use phaze_hiding::Tally;
use phaze_map::Rule;
use phaze_net::{Digest, Events};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::{
    Certificate, Error, Segment,
    ballot::{Ballot, Entries},
    bounds::Bounds,
    hiding::{Hidden, HidingProver},
    scheme::Proven,
    segment::Place,
    store,
};

/// The content of a run's file.
#[derive(Serialize, Deserialize)]
struct Sums {
    /// The sum of each grade in each entry, entry after entry.
    sums: Vec<i64>,
    proof: ByteBuf,
}

/// Who proves the votes that a certificate lacks, and who may read them.
pub type Mender<'a> = Option<(&'a HidingProver, Readers)>;

/// Checks the runs of a certificate, as their batches come in.
pub struct Runs<'a> {
    certificate: &'a Certificate,
    tally: Tally,
    mender: Mender<'a>,
    /// The batches of the run that is not yet whole, each with the root of its outputs, and their entries.
    batches: Vec<(Place, Digest)>,
    entries: Entries,
}

/// The graph of the votes under `rule`.
pub fn tally(hidden: &Hidden, rule: &Rule) -> Result<Tally, Error> {
    let step = hidden.frame.logit_step;
    let tally = Tally::new(&hidden.model.architecture, |builder, outputs| rule.append_votes(builder, outputs, step));
    tally.map_err(|error| phaze_map::Error::Invalid(error.to_string()).into())
}

impl<'a> Runs<'a> {
    pub fn new(certificate: &'a Certificate, tally: Tally, mender: Mender<'a>) -> Self {
        Self { certificate, tally, mender, batches: Vec::new(), entries: Entries::default() }
    }

    fn length(&self, segment: &Segment) -> usize {
        self.tally.run_length(segment.batch_size)
    }

    /// The file of each run.
    pub fn paths(&self) -> impl Iterator<Item = PathBuf> {
        self.certificate.segments().iter().enumerate().flat_map(move |(index, segment)| {
            let runs = 0..segment.batches().div_ceil(self.length(segment));
            runs.map(move |run| self.certificate.folder().join(store::votes_name(index, run)))
        })
    }

    /// Takes the next batch, which is in the segment at `index`. If it ends a run, that run's votes go to `ballot`.
    pub fn add(
        &mut self,
        ballot: &mut Ballot,
        index: usize,
        place: Place,
        batch: &Proven<Digest>,
    ) -> Result<(), Error> {
        let segment = &self.certificate.segments()[index];
        ballot.sort(&self.certificate.batch_path(index, place.index), &batch.events, &mut self.entries)?;
        self.batches.push((place, batch.outputs));
        if self.batches.len() < self.length(segment) && place.index + 1 < segment.batches() {
            return Ok(());
        }
        let path = self.certificate.folder().join(store::votes_name(index, place.index / self.length(segment)));
        let sums = match (self.check(&path), self.mender) {
            (Err(Error::Invalid { .. }), Some((prover, readers))) => {
                store::write(&path, readers, &self.prove(prover, index)?)?;
                self.check(&path)?
            }
            (checked, _) => checked?,
        };
        self.batches.clear();
        ballot.count_sums(&path, &std::mem::take(&mut self.entries), &sums)
    }

    fn context(&self) -> Digest {
        Digest::of("phaze hiding run 1", &self.batches[0].0)
    }

    /// The sums that the file at `path` proves for this run.
    fn check(&self, path: &Path) -> Result<Vec<i64>, Error> {
        let Sums { sums, proof } =
            store::read(path, Bounds::Votes { sums: self.entries.count() * self.tally.grades() })?;
        let batches: Vec<_> = self.batches.iter().map(|&(place, root)| (root, place.events)).collect();
        let checked = self.tally.verify(&self.context(), &batches, &self.entries.of_events, &sums, &proof);
        checked.map_err(|flaw| Error::invalid(path)(format!("the proof of the votes fails: {flaw}")))?;
        Ok(sums)
    }

    fn prove(&self, prover: &HidingProver, segment: usize) -> Result<Sums, Error> {
        let frame = &prover.hidden.frame;
        let read = |&(place, _): &(Place, Digest)| {
            let events = frame.events(&self.certificate.batch_events(segment, place)?, place.events);
            Ok((place, events.map_err(Error::invalid(&self.certificate.batch_path(segment, place.index)))?))
        };
        let batches: Vec<(Place, Events)> = self.batches.iter().map(read).collect::<Result<_, Error>>()?;
        let outputs = prover.outputs(batches).map_err(Error::Refused)?;
        let proved = self.tally.prove(&prover.key, &self.context(), &outputs, &self.entries.of_events);
        let (sums, proof) = proved.map_err(|error| Error::Refused(format!("the votes cannot be proved: {error}")))?;
        Ok(Sums { sums, proof: proof.into() })
    }
}
