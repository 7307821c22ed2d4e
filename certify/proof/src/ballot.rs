//! Turns proven events and outputs into the votes of a map's entries.

use std::{collections::BTreeMap, path::Path};

use phaze_map::{Fingerprinter, Layout, Rule, Table, Votes, Voting};
use phaze_net::Evaluator;
use rayon::prelude::*;

use crate::{Certificate, Error, limits};

/// Events whose codes are in memory together.
const CODES_AT_ONCE: usize = 2048;

pub struct Ballot {
    early_exit: Evaluator,
    fingerprinter: Fingerprinter,
    votes: Votes,
    features: usize,
    logits: usize,
    /// The feature values and logits so far. Each took a byte or more.
    stored: usize,
}

/// The entries that some events fall into, numbered as they first appear.
#[derive(Default)]
pub struct Entries {
    /// The number of each event's.
    pub of_events: Vec<u32>,
    /// The number of each code's, and how many events it has.
    by_code: BTreeMap<Vec<i64>, (u32, u64)>,
}

impl Entries {
    pub fn count(&self) -> usize {
        self.by_code.len()
    }

    fn add(&mut self, code: &[i64]) {
        if !self.by_code.contains_key(code) {
            self.by_code.insert(code.to_vec(), (self.count() as u32, 0));
        }
        let (number, events) = self.by_code.get_mut(code).expect("it was just added");
        *events += 1;
        self.of_events.push(*number);
    }
}

impl Ballot {
    pub fn new(certificate: &Certificate, layout: Layout, rule: &Rule) -> Self {
        Self {
            early_exit: certificate.early_exit().graph.evaluator(),
            fingerprinter: Fingerprinter::new(certificate.early_exit(), layout.scheme()),
            votes: Votes::new(rule),
            features: certificate.features().len(),
            logits: certificate.logits(),
            stored: 0,
        }
    }

    /// Checks that the codes of so many `entries` may be kept, after the file at `path`.
    fn check_room(&self, path: &Path, entries: usize) -> Result<(), Error> {
        limits::kept_values(self.stored).check(entries * self.early_exit.width()).map_err(Error::invalid(path))
    }

    /// Adds the votes of the valid batch at `path`, whose `logits` are in the clear.
    pub fn count(&mut self, path: &Path, voting: &Voting, events: &[i32], logits: &[i64]) -> Result<(), Error> {
        self.stored += events.len() + logits.len();
        let (events, logits) =
            (events.chunks(CODES_AT_ONCE * self.features), logits.chunks(CODES_AT_ONCE * self.logits));
        for (events, logits) in events.zip(logits) {
            let (codes, fingerprinter) = (self.early_exit.evaluate(events), &self.fingerprinter);
            let cast = codes.par_chunks(self.early_exit.width()).zip(voting.votes(logits));
            let cast = cast.map(|(code, vote)| (fingerprinter.fingerprint(code), code, vote));
            for (key, code, vote) in cast.collect::<Vec<_>>() {
                self.votes.add(key, code, vote)?;
            }
            self.check_room(path, self.votes.tallies().len())?;
        }
        Ok(())
    }

    /// Adds the `events` of the valid batch at `path` to `entries`.
    pub fn sort(&mut self, path: &Path, events: &[i32], entries: &mut Entries) -> Result<(), Error> {
        self.stored += events.len();
        events.chunks(CODES_AT_ONCE * self.features).try_for_each(|events| {
            self.early_exit.evaluate(events).chunks(self.early_exit.width()).for_each(|code| entries.add(code));
            self.check_room(path, entries.count())
        })
    }

    /// Adds the `sums` that the file at `path` proves: those of each of the `entries`' grades, by number.
    pub fn count_sums(&mut self, path: &Path, entries: &Entries, sums: &[i64]) -> Result<(), Error> {
        let grades = sums.len() / entries.count();
        for (code, &(number, events)) in &entries.by_code {
            let sums = sums[number as usize * grades..][..grades].iter().map(|sum| sum.unsigned_abs());
            self.votes.add_sums(self.fingerprinter.fingerprint(code), code, events, sums)?;
        }
        self.check_room(path, self.votes.tallies().len())
    }

    /// All the votes, and the map that they give.
    pub fn close(self, layout: Layout, rule: &Rule) -> Result<(Votes, Table), Error> {
        let table = self.votes.table(rule, layout, &self.fingerprinter)?;
        Ok((self.votes, table))
    }
}
