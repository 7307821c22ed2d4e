//! Checks every proof of a certificate, and rebuilds its map from the proven votes.

use std::{collections::BTreeSet, path::Path};

use phaze_map::{Decision, Fingerprint, Fingerprinter, Layout, Rule, Table, Votes};
use phaze_net::Digest;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::{
    Certificate, Error, Security,
    batch::{Batch, Place, Receipt},
    circuit::Circuit,
    stark, store, weights,
};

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
#[derive(Serialize, Deserialize)]
struct WorkingPoint {
    layout: Layout,
    rule: Rule,
    /// The digest of the map that they give, which exposes damage to either.
    map: Digest,
}

/// Checks the certificate in `folder`, which may hold any bytes at all.
///
/// # Errors
/// [`Error::Invalid`] if it is wrong in any way, and [`Error::Io`] if it cannot be read.
pub fn verify(folder: &Path) -> Result<Verified, Error> {
    let (certificate, path) = (Certificate::open(folder)?, folder.join(store::MAP));
    let WorkingPoint { layout, rule, map } = store::read(&path)?;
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
    store::write(&folder.join(store::MAP), &WorkingPoint { layout, rule: rule.clone(), map: verified.map_digest })?;
    Ok(verified)
}

fn rebuild(certificate: Certificate, layout: Layout, rule: Rule) -> Result<Verified, Error> {
    let (folder, statement) = (certificate.folder(), &certificate.statement);
    let circuit =
        Circuit::new(statement.architecture.clone()).map_err(Error::invalid(&folder.join(store::STATEMENT)))?;
    rule.check(certificate.logits())?;
    check_listing(&certificate)?;
    let mut security = check_registration(&folder.join(store::REGISTRATION), &circuit, statement.root)?;

    let fingerprinter = Fingerprinter::new(certificate.early_exit());
    let counter = Counter { certificate: &certificate, circuit: &circuit, fingerprinter: &fingerprinter, rule: &rule };
    let (mut votes, mut trace_cells) = (Votes::new(&rule), 0);
    for (index, segment) in certificate.segments().iter().enumerate() {
        let mut events = Vec::new();
        // A few batches at a time bound the memory, and the first flaw in order is the one reported.
        for places in segment.places().collect::<Vec<_>>().chunks(4 * rayon::current_num_threads()) {
            for ballots in places.par_iter().map(|&place| counter.count(index, place)).collect::<Vec<_>>() {
                let ballots = ballots?;
                let codes = ballots.codes.chunks_exact(fingerprinter.code().len());
                codes.zip(ballots.votes).try_for_each(|(code, (key, decision))| votes.add(key, code, decision))?;
                security = security.weakest(ballots.receipt.security);
                trace_cells += ballots.receipt.trace_cells as u64;
                events.extend(ballots.events);
            }
        }
        certificate.segment_events(index, events)?;
    }
    let table = Table::build(layout, &votes.entries(&rule), Some(&fingerprinter))?;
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
    let checked = stark::verify(&store::read::<ByteBuf>(path)?, &claim, root);
    checked.map_err(|flaw| Error::invalid(path)(format!("the proof of the weights' ranges fails: {flaw}")))
}

/// Turns valid batches into votes.
struct Counter<'a> {
    certificate: &'a Certificate,
    circuit: &'a Circuit,
    fingerprinter: &'a Fingerprinter,
    rule: &'a Rule,
}

/// The proven votes of one batch.
struct Ballots {
    receipt: Receipt,
    events: Vec<i32>,
    codes: Vec<i64>,
    votes: Vec<(Fingerprint, Decision)>,
}

impl Counter<'_> {
    fn count(&self, segment: usize, place: Place) -> Result<Ballots, Error> {
        let Self { certificate, circuit, fingerprinter, rule } = self;
        let path = certificate.batch_path(segment, place.index);
        let batch: Batch = store::read(&path)?;
        let receipt = batch.verify(circuit, certificate.statement.root, place).map_err(Error::invalid(&path))?;
        let codes = certificate.early_exit().network.evaluator().evaluate(&batch.opening.events);
        let keys = codes.chunks_exact(fingerprinter.code().len()).map(|code| fingerprinter.fingerprint(code));
        let logits = batch.opening.logits.chunks_exact(certificate.logits());
        let votes = keys.zip(logits.map(|logits| rule.decide(logits, certificate.logit_step()))).collect();
        Ok(Ballots { receipt, events: batch.opening.events, codes, votes })
    }
}
