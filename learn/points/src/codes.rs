//! The code of every event of a sample.

use std::collections::HashMap;

use phaze_map::{Fingerprint, Fingerprinter, Rule, Scheme, Votes};
use phaze_net::{EarlyExit, Events};

use crate::{Error, Outputs, chunks};

/// Each event's code and fingerprint.
pub struct Codes {
    /// What made the fingerprints.
    pub fingerprinter: Fingerprinter,
    /// The distinct codes.
    distinct: Vec<(Fingerprint, Vec<i64>)>,
    /// Each event's index among them.
    index: Vec<u32>,
}

impl Codes {
    /// Runs `early_exit` on `events`.
    pub fn new(early_exit: &EarlyExit, scheme: Scheme, events: &Events) -> Self {
        let (evaluator, fingerprinter) = (early_exit.graph.evaluator(), Fingerprinter::new(early_exit, scheme));
        let (mut distinct, mut index) = (Vec::new(), Vec::with_capacity(events.len()));
        let mut known: HashMap<Vec<i64>, u32> = HashMap::new();
        for chunk in chunks(events) {
            for code in evaluator.evaluate(chunk).chunks(evaluator.width()) {
                index.push(known.get(code).copied().unwrap_or_else(|| {
                    known.insert(code.to_vec(), distinct.len() as u32);
                    distinct.push((fingerprinter.fingerprint(code), code.to_vec()));
                    distinct.len() as u32 - 1
                }));
            }
        }
        Self { fingerprinter, distinct, index }
    }

    /// That of one event.
    pub fn fingerprint(&self, event: usize) -> Fingerprint {
        self.distinct[self.index[event] as usize].0
    }

    /// Adds the votes of `events`.
    pub fn vote(
        &self,
        votes: &mut Votes,
        rule: &Rule,
        outputs: &Outputs,
        events: impl Iterator<Item = usize>,
    ) -> Result<(), Error> {
        for (event, vote) in outputs.votes(rule, events)? {
            let (fingerprint, code) = &self.distinct[self.index[event] as usize];
            votes.add(*fingerprint, code, vote)?;
        }
        Ok(())
    }
}
