//! The golden model of the online path: event, code, fingerprint, look-up.

use phaze_net::{EarlyExit, Evaluator};

use crate::{Fingerprint, Fingerprinter, Lookup, Table};

/// An early exit with its map. The hardware must give exactly its answers.
pub struct Golden<'a> {
    /// The early exit.
    pub early_exit: &'a EarlyExit,
    /// The map.
    pub table: &'a Table,
    evaluator: Evaluator,
    fingerprinter: Fingerprinter,
}

/// What the trigger makes of one event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Answer {
    /// The fingerprint of its code.
    pub fingerprint: Fingerprint,
    /// The map's answer.
    pub lookup: Lookup,
}

impl<'a> Golden<'a> {
    /// Prepares the model.
    pub fn new(early_exit: &'a EarlyExit, table: &'a Table) -> Self {
        Self {
            early_exit,
            table,
            evaluator: early_exit.graph.evaluator(),
            fingerprinter: Fingerprinter::new(early_exit, table.layout().scheme()),
        }
    }

    /// The codes of whole `events`, one after another.
    pub fn codes(&self, events: &[i32]) -> Vec<i64> {
        self.evaluator.evaluate(events)
    }

    /// The answer for one code.
    pub fn answer(&self, code: &[i64]) -> Answer {
        let fingerprint = self.fingerprinter.fingerprint(code);
        Answer { fingerprint, lookup: self.table.lookup(fingerprint) }
    }

    /// The answers for whole `events`, in order.
    pub fn run(&self, events: &[i32]) -> Vec<Answer> {
        self.evaluator.map(events, |code| self.answer(code))
    }
}
