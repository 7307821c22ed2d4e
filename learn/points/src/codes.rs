//! The code of every event of a sample.

use std::collections::HashMap;

use phaze_map::{Address, Cells, Decision, Fingerprint, Fingerprinter, Layout, Rule, Votes};
use phaze_net::{EarlyExit, Events};

use crate::{Error, Outputs, chunks};

/// Each event's code and fingerprint.
pub struct Codes {
    /// What made the fingerprints.
    pub fingerprinter: Fingerprinter,
    /// The distinct codes.
    distinct: Vec<(Address, Vec<i64>)>,
    /// Each event's index among them.
    index: Vec<u32>,
}

impl Codes {
    /// Runs `early_exit` on `events`, for a map shaped as `layout`.
    pub fn new(early_exit: &EarlyExit, layout: Layout, events: &Events) -> Self {
        let (evaluator, fingerprinter) =
            (early_exit.graph.evaluator(), Fingerprinter::new(early_exit, layout.scheme()));
        let cells = Cells::new(&fingerprinter, layout.fallback_bits());
        let (mut distinct, mut index) = (Vec::new(), Vec::with_capacity(events.len()));
        let mut known: HashMap<Vec<i64>, u32> = HashMap::new();
        for chunk in chunks(events) {
            for code in evaluator.evaluate(chunk).chunks(evaluator.width()) {
                index.push(known.get(code).copied().unwrap_or_else(|| {
                    known.insert(code.to_vec(), distinct.len() as u32);
                    distinct.push((
                        Address { fingerprint: fingerprinter.fingerprint(code), cell: cells.of(code) },
                        code.to_vec(),
                    ));
                    distinct.len() as u32 - 1
                }));
            }
        }
        Self { fingerprinter, distinct, index }
    }

    /// That of one event.
    pub fn fingerprint(&self, event: usize) -> Fingerprint {
        self.address(event).fingerprint
    }

    /// Where it is looked up.
    pub fn address(&self, event: usize) -> Address {
        self.distinct[self.index[event] as usize].0
    }

    /// Its code.
    pub fn code(&self, event: usize) -> &[i64] {
        &self.distinct[self.index[event] as usize].1
    }

    /// The teacher's decision for it, with the thresholds of its bins.
    pub fn decide(&self, rule: &Rule, outputs: &Outputs, event: usize) -> Decision {
        rule.decide_at(outputs.row(event), outputs.step, self.code(event))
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
            votes.add(self.fingerprint(event), self.code(event), vote)?;
        }
        Ok(())
    }
}
