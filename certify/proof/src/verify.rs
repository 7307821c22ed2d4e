//! Checks every proof of a certificate, and rebuilds its map from the proven votes.

use std::{collections::BTreeSet, path::Path};

use phaze_map::{Fingerprinter, Format1, Layout, Rule, Table, Votes, Voting};
use phaze_net::{Digest, Evaluator, Range, packing};
use rayon::prelude::*;
use serde_bytes::ByteBuf;

use crate::{
    Certificate, Checked, Error, Security,
    batch::{Opening, Place},
    bounds::{Bounds, Version},
    circuit::Circuit,
    limits, stark,
    store::{self, File, parse},
    weights,
};

/// Events whose codes are in memory together.
const CODES_AT_ONCE: usize = 2048;

/// A certificate whose every proof holds, with the map that follows from it.
#[derive(Clone, Debug)]
pub struct Verified {
    /// The commitment, the digest, the segments, the features and the early exit.
    pub certificate: Certificate,
    /// The rule that turned logits into votes, and votes into entries.
    pub rule: Rule,
    /// The votes of all the events.
    pub votes: Votes,
    /// The map, with its layout.
    pub table: Table,
    /// The map's [`Table::digest`].
    pub map_digest: Digest,
    /// The security of the weakest proof.
    pub security: Security,
    /// The data cells of the activation and weight traces, summed over the batches.
    pub trace_cells: u64,
}

/// The content of the map file. No proof hashes it.
struct WorkingPoint {
    layout: Layout,
    rule: Rule,
    /// The digest of the map that they give, which exposes damage to either.
    map: Digest,
}

impl File for WorkingPoint {
    fn encode(&self) -> Vec<u8> {
        match Format1::of(self.layout, &self.rule) {
            Some(stored) => Version::One.encode(&(stored, self.map)),
            None => Version::Two.encode(&(self.layout, &self.rule, self.map)),
        }
    }

    fn decode(version: Version, body: &[u8]) -> Checked<Self> {
        let ((layout, rule), map) = match version {
            Version::One => {
                let (stored, map): (Format1, _) = parse(body)?;
                (stored.migrate().map_err(|error| error.to_string())?, map)
            }
            Version::Two => parse(body)?,
        };
        Ok(Self { layout, rule, map })
    }
}

/// Checks the certificate in `folder`, which may hold any bytes at all.
///
/// # Errors
/// [`Error::Invalid`] if it is wrong in any way, and [`Error::Io`] if it cannot be read.
pub fn verify(folder: &Path) -> Result<Verified, Error> {
    let (certificate, path) = (Certificate::open(folder)?, folder.join(store::MAP));
    let WorkingPoint { layout, rule, map } = store::read(&path, Bounds::Map { logits: certificate.logits() })?;
    match rebuild(certificate, layout, rule) {
        Ok(verified) if verified.map_digest == map => Ok(verified),
        Ok(_) => Err(Error::invalid(&path)("the proven votes give another map than it names".into())),
        Err(Error::Map(error)) => Err(Error::invalid(&path)(error.to_string())),
        Err(error) => Err(error),
    }
}

/// Verifies the proofs in `folder`, and gives the certificate a new `layout` and `rule`. Its digest stays.
pub fn set_map(folder: &Path, layout: Layout, rule: &Rule) -> Result<Verified, Error> {
    let verified = rebuild(Certificate::open(folder)?, layout, rule.clone())?;
    let point = WorkingPoint { layout, rule: rule.clone(), map: verified.map_digest };
    let fits = Bounds::Map { logits: verified.certificate.logits() }.bytes().check(point.encode().len());
    fits.map_err(|flaw| Error::Refused(format!("{}: {flaw}; shorten the trigger bits' names", store::MAP)))?;
    store::write(&folder.join(store::MAP), phaze_files::Readers::ANYONE, &point)?;
    Ok(verified)
}

fn rebuild(certificate: Certificate, layout: Layout, rule: Rule) -> Result<Verified, Error> {
    let (folder, statement) = (certificate.folder(), &certificate.statement);
    let circuit =
        Circuit::new(statement.architecture.clone()).map_err(Error::invalid(&folder.join(store::STATEMENT)))?;
    rule.check(certificate.logits())?;
    layout.check(packing::width(certificate.early_exit().graph.outputs()))?;
    check_listing(&certificate)?;
    let mut security = check_registration(&folder.join(store::REGISTRATION), &circuit, statement.root)?;

    let mut counter = Counter {
        certificate: &certificate,
        early_exit: certificate.early_exit().graph.evaluator(),
        fingerprinter: Fingerprinter::new(certificate.early_exit(), layout.scheme()),
        voting: Voting::new(&rule, &vec![Range::ALL; certificate.logits()], certificate.logit_step())?,
        votes: Votes::new(&rule),
        stored: 0,
    };
    let mut trace_cells = 0;
    for (index, segment) in certificate.segments().iter().enumerate() {
        let check = |&place: &Place| {
            let (path, batch) = (certificate.batch_path(index, place.index), certificate.batch(index, place)?);
            let receipt = batch.verify(&circuit, statement.root, place).map_err(Error::invalid(&path))?;
            Ok::<_, Error>((path, batch.opening, receipt))
        };
        let mut events = Vec::new();
        // A few batches at a time bound the memory, and the first flaw in order is the one reported.
        for places in segment.places().collect::<Vec<_>>().chunks(4 * rayon::current_num_threads()) {
            for checked in places.par_iter().map(check).collect::<Vec<_>>() {
                let (path, opening, receipt) = checked?;
                counter.count(&path, &opening)?;
                security = security.weakest(receipt.security);
                trace_cells += receipt.trace_cells as u64;
                events.extend(opening.events);
            }
        }
        certificate.segment_events(index, events)?;
    }
    let Counter { fingerprinter, votes, .. } = counter;
    let table = votes.table(&rule, layout, &fingerprinter)?;
    Ok(Verified { map_digest: table.digest(&rule), certificate, rule, votes, table, security, trace_cells })
}

/// Checks that the folder holds every batch and nothing else.
fn check_listing(certificate: &Certificate) -> Result<(), Error> {
    let mut present: BTreeSet<_> = store::list(certificate.folder())?.into_iter().collect();
    for (index, segment) in certificate.segments().iter().enumerate() {
        let mut paths = (0..segment.batches()).map(|batch| certificate.batch_path(index, batch));
        if let Some(path) = paths.find(|path| !present.remove(path)) {
            return Err(Error::invalid(&path)("it is missing".into()));
        }
    }
    let fixed = [store::STATEMENT, store::REGISTRATION, store::MAP];
    match present.iter().find(|path| !store::is_hidden(path) && !fixed.iter().any(|name| path.ends_with(name))) {
        Some(path) => Err(Error::invalid(path)("it is no part of this certificate".into())),
        None => Ok(()),
    }
}

/// Checks the proof at `path` that the weight trace with this `root` is in range.
pub(crate) fn check_registration(path: &Path, circuit: &Circuit, root: Digest) -> Result<Security, Error> {
    let claim = weights::registration(&circuit.weights, circuit.architecture.commitment(root));
    let checked = stark::verify(&store::read::<ByteBuf>(path, Bounds::Registration)?, &claim, root);
    checked.map_err(|flaw| Error::invalid(path)(format!("the proof of the weights' ranges fails: {flaw}")))
}

/// Turns proven events and logits into votes.
struct Counter<'a> {
    certificate: &'a Certificate,
    early_exit: Evaluator,
    fingerprinter: Fingerprinter,
    voting: Voting,
    votes: Votes,
    /// The feature values and logits so far. Each took a byte or more.
    stored: usize,
}

impl Counter<'_> {
    /// Adds the votes of the valid batch at `path`.
    fn count(&mut self, path: &Path, Opening { events, logits, .. }: &Opening) -> Result<(), Error> {
        let Self { certificate, early_exit, fingerprinter, voting, votes, stored } = self;
        let (features, classes, length) = (certificate.features().len(), certificate.logits(), early_exit.width());
        *stored += events.len() + logits.len();
        for (events, logits) in events.chunks(CODES_AT_ONCE * features).zip(logits.chunks(CODES_AT_ONCE * classes)) {
            let codes = early_exit.evaluate(events);
            let cast = codes.par_chunks(length).zip(voting.votes(logits));
            let cast = cast.map(|(code, vote)| (fingerprinter.fingerprint(code), code, vote));
            for (key, code, vote) in cast.collect::<Vec<_>>() {
                votes.add(key, code, vote)?;
            }
            limits::kept_values(*stored).check(votes.tallies().len() * length).map_err(Error::invalid(path))?;
        }
        Ok(())
    }
}
