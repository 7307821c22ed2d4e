//! Certificates, through the public interface.

mod chain;
mod corruption;
mod hiding;
mod interpolation;
mod layers;
mod limits;
mod recovery;
mod work;

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

use phaze_map::{Fingerprinter, Layout, Rule, Votes};
use phaze_net::{EarlyExit, Events, Model, random};
use phaze_proof::{Error, Job, Key, Prover, Verified, verify};
use tempfile::TempDir;

/// A model, its early exit and a scratch folder.
struct Case {
    model: Model,
    early_exit: EarlyExit,
    /// Without one, its certificates are public.
    key: Option<Key>,
    work: PathBuf,
    scratch: TempDir,
}

impl Case {
    fn new(model: Model) -> Self {
        let network = random::chain(&mut random::seeded(0), &model.features, &[4], 3, false);
        let scratch = tempfile::tempdir().unwrap();
        Self { model, early_exit: EarlyExit::exact(network, 0), key: None, work: scratch.path().join("work"), scratch }
    }

    fn random(seed: u64, widths: &[usize], bits: u32, logits: bool) -> Self {
        let rng = &mut random::seeded(seed);
        let features = random::features(rng, widths[0]);
        Self::new(Model::of_logits(features.clone(), random::chain(rng, &features, &widths[1..], bits, logits), 0.25))
    }

    fn small() -> Self {
        Self::random(1, &[3, 4, 2], 8, true)
    }

    fn hidden(self) -> Self {
        Self { key: Some(Key::from_bytes([7; 32])), ..self }
    }

    fn events(&self, seed: u64, count: usize) -> Events {
        random::events(&mut random::seeded(seed), self.model.graph.inputs(), count)
    }

    fn prover(&self) -> Prover {
        match &self.key {
            Some(key) => Prover::hiding(&self.model, &self.early_exit, key).unwrap(),
            None => Prover::public(&self.model, &self.early_exit).unwrap(),
        }
    }

    fn rule(&self) -> Rule {
        Rule::highest_logit(self.model.graph.outputs().len())
    }

    fn layout(&self) -> Layout {
        Layout::new(self.rule().bits() as u32, 8192, 2).unwrap()
    }

    fn folder(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    fn job<'a>(&'a self, events: &'a Events, batch_size: usize) -> Job<'a> {
        Job { batch_size: Some(batch_size), ..Job::new(events, &self.work) }
    }

    fn certify(&self, job: &Job, name: &str) -> Result<Verified, Error> {
        self.prover().certify(job, self.layout(), &self.rule(), &self.folder(name), |_| ())
    }

    /// Checks a certificate's votes and map against the golden model's on these `segments`.
    fn assert_golden(&self, name: &str, segments: &[Events], rule: &Rule) -> Verified {
        let verified = verify(&self.folder(name)).unwrap();
        let (fingerprinter, mut votes) =
            (Fingerprinter::new(&self.early_exit, verified.table.layout().scheme()), Votes::new(rule));
        let voting = phaze_map::Voting::new(rule, self.model.graph.outputs(), self.model.logit_step).unwrap();
        for event in segments.iter().flat_map(Events::rows) {
            let (code, logits) = (self.early_exit.graph.evaluate(event), self.model.graph.evaluate(event));
            votes.add(fingerprinter.fingerprint(&code), &code, voting.votes(&logits)[0]).unwrap();
        }
        let table = votes.table(rule, verified.table.layout(), &fingerprinter).unwrap();
        assert_eq!((&verified.votes, verified.map_digest), (&votes, table.digest(rule)));
        assert!(verified.security.proven >= 100);
        verified
    }

    fn assert_provable(&self, events: Events) {
        self.certify(&Job::new(&events, &self.work), "proven").unwrap();
        self.assert_golden("proven", &[events], &self.rule());
    }
}

fn files(folder: &Path) -> BTreeMap<OsString, Vec<u8>> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    entries.map(|entry| (entry.file_name(), fs::read(entry.path()).unwrap())).collect()
}

#[track_caller]
fn assert_invalid(outcome: Result<Verified, Error>, expected: &str) {
    let error = outcome.map(drop).unwrap_err();
    assert!(matches!(error, Error::Invalid { .. }) && error.to_string().contains(expected), "{error}");
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T, Error>, expected: &str) {
    let error = outcome.map(drop).unwrap_err();
    assert!(matches!(error, Error::Refused(_)) && error.to_string().contains(expected), "{error}");
}
