//! Checks every proof of a certificate, and rebuilds its map from the proven votes.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use phaze_files::Readers;
use phaze_map::{Format1, Layout, Rule, Table, Votes, Voting};
use phaze_net::{Digest, Range, packing};
use rayon::prelude::*;

use crate::{
    Certificate, Checked, Error, Security,
    ballot::Ballot,
    bounds::{Bounds, Version},
    circuit::Circuit,
    public::Exposed,
    runs::{self, Mender, Runs},
    scheme::{Proven, Receipt, Verifier},
    segment::Place,
    statement::Subject,
    store::{self, File, parse},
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
    /// The data cells of the traces, summed over the batches.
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
            Version::Two | Version::Three => parse(body)?,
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
    match rebuild(certificate, layout, rule, None) {
        Ok(verified) if verified.map_digest == map => Ok(verified),
        Ok(_) => Err(Error::invalid(&path)("the proven votes give another map than it names".into())),
        Err(Error::Map(error)) => Err(Error::invalid(&path)(error.to_string())),
        Err(error) => Err(error),
    }
}

/// Verifies the proofs in `folder`, and gives the certificate a new `layout` and `rule`. Its digest stays.
///
/// In a hiding certificate the events must vote as before. [`Prover::set_map`](crate::Prover::set_map) takes any rule.
pub fn set_map(folder: &Path, layout: Layout, rule: &Rule) -> Result<Verified, Error> {
    mend_map(Certificate::open(folder)?, layout, rule, None)
}

/// [`set_map`], with any votes that do not hold proved again by the `mender`.
pub fn mend_map(certificate: Certificate, layout: Layout, rule: &Rule, mender: Mender) -> Result<Verified, Error> {
    let verified = rebuild(certificate, layout, rule.clone(), mender)?;
    let point = WorkingPoint { layout, rule: rule.clone(), map: verified.map_digest };
    let fits = Bounds::Map { logits: verified.certificate.logits() }.bytes().check(point.encode().len());
    fits.map_err(|flaw| Error::Refused(format!("{}: {flaw}; shorten the trigger bits' names", store::MAP)))?;
    store::write(&verified.certificate.folder().join(store::MAP), Readers::ANYONE, &point)?;
    Ok(verified)
}

fn rebuild(certificate: Certificate, layout: Layout, rule: Rule, mender: Mender) -> Result<Verified, Error> {
    rule.check(certificate.logits())?;
    layout.check(packing::width(certificate.early_exit().graph.outputs()))?;
    let (others, mut ballot) = (other_files(&certificate)?, Ballot::new(&certificate, layout, &rule));
    let Receipt { security, trace_cells } = match &certificate.statement.subject {
        Subject::Public { architecture, root } => {
            let statement = certificate.folder().join(store::STATEMENT);
            let circuit = Circuit::new(architecture.clone()).map_err(Error::invalid(&statement))?;
            let voting = Voting::new(&rule, &vec![Range::ALL; certificate.logits()], certificate.logit_step())?;
            refuse_strays(others)?;
            check_proofs(&certificate, &Exposed { circuit, root: *root }, |segment, place, batch| {
                ballot.count(&certificate.batch_path(segment, place.index), &voting, &batch.events, &batch.outputs)
            })?
        }
        Subject::Hiding(hidden) => {
            let mut runs = Runs::new(&certificate, runs::tally(hidden, &rule)?, mender);
            // Under another rule, the batches may have been cut into more runs.
            let others = &others - &runs.paths().collect();
            let (stale, strays): (BTreeSet<_>, _) =
                others.into_iter().partition(|path| mender.is_some() && store::is_votes(path));
            refuse_strays(strays)?;
            stale.iter().try_for_each(|path| fs::remove_file(path).map_err(Error::io(path)))?;
            check_proofs(&certificate, hidden, |segment, place, batch| runs.add(&mut ballot, segment, place, batch))?
        }
    };
    let ((votes, table), trace_cells) = (ballot.close(layout, &rule)?, trace_cells as u64);
    Ok(Verified { map_digest: table.digest(&rule), certificate, rule, votes, table, security, trace_cells })
}

/// Checks the registration and every batch. Each valid batch goes to `count`, in order, with its segment's index.
fn check_proofs<V: Verifier>(
    certificate: &Certificate,
    verifier: &V,
    mut count: impl FnMut(usize, Place, &Proven<V::Outputs>) -> Result<(), Error>,
) -> Result<Receipt, Error> {
    let security = verifier.registration(&certificate.folder().join(store::REGISTRATION))?;
    let mut total = Receipt { security, trace_cells: 0 };
    for (index, segment) in certificate.segments().iter().enumerate() {
        let check = |&place: &Place| (place, verifier.batch(&certificate.batch_path(index, place.index), place));
        let mut events = Vec::new();
        // A few batches at a time bound the memory, and the first flaw in order is the one reported.
        for places in segment.places().collect::<Vec<_>>().chunks(4 * rayon::current_num_threads()) {
            for (place, checked) in places.par_iter().map(check).collect::<Vec<_>>() {
                let batch = checked?;
                count(index, place, &batch)?;
                total.security = total.security.weakest(batch.receipt.security);
                total.trace_cells += batch.receipt.trace_cells;
                events.extend(batch.events);
            }
        }
        certificate.segment_events(index, events)?;
    }
    Ok(total)
}

/// Checks that the folder holds every batch. Gives what it holds besides those and the files of every certificate.
fn other_files(certificate: &Certificate) -> Result<BTreeSet<PathBuf>, Error> {
    let mut present: BTreeSet<_> = store::list(certificate.folder())?.into_iter().collect();
    for (index, segment) in certificate.segments().iter().enumerate() {
        let mut paths = (0..segment.batches()).map(|batch| certificate.batch_path(index, batch));
        if let Some(path) = paths.find(|path| !present.remove(path)) {
            return Err(Error::invalid(&path)("it is missing".into()));
        }
    }
    let fixed = [store::STATEMENT, store::REGISTRATION, store::MAP];
    present.retain(|path| !store::is_hidden(path) && !fixed.iter().any(|name| path.ends_with(name)));
    Ok(present)
}

fn refuse_strays(strays: BTreeSet<PathBuf>) -> Result<(), Error> {
    strays.first().map_or(Ok(()), |path| Err(Error::invalid(path)("it is no part of this certificate".into())))
}
