//! The golden model of the online path: event, code, fingerprint, look-up.

use phaze_net::{EarlyExit, Evaluator, Model};
use rayon::prelude::*;

use crate::{Address, Cells, Decision, Fingerprint, Fingerprinter, Lookup, Rule, Table};

/// The events whose outputs are in memory together.
const EVENTS_AT_ONCE: usize = 1 << 16;

/// An early exit with its map. The hardware must give exactly its answers.
pub struct Golden<'a> {
    /// The early exit.
    pub early_exit: &'a EarlyExit,
    /// The map.
    pub table: &'a Table,
    evaluator: Evaluator,
    fingerprinter: Fingerprinter,
    cells: Cells,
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
        let fingerprinter = Fingerprinter::new(early_exit, table.layout().scheme());
        let cells = Cells::new(&fingerprinter, table.layout().fallback_bits());
        Self { early_exit, table, evaluator: early_exit.graph.evaluator(), fingerprinter, cells }
    }

    /// The codes of whole `events`, one after another.
    pub fn codes(&self, events: &[i32]) -> Vec<i64> {
        self.evaluator.evaluate(events)
    }

    /// The answer for one code.
    pub fn answer(&self, code: &[i64]) -> Answer {
        let fingerprint = self.fingerprinter.fingerprint(code);
        Answer { fingerprint, lookup: self.table.read(Address { fingerprint, cell: self.cells.of(code) }) }
    }

    /// The answers for whole `events`, in order.
    pub fn run(&self, events: &[i32]) -> Vec<Answer> {
        self.evaluator.map(events, |code| self.answer(code))
    }

    /// What the full `model` decides for whole `events` under `rule`, with the thresholds of each one's bins.
    pub fn teacher(&self, rule: &Rule, model: &Model, events: &[i32]) -> Vec<Decision> {
        let (evaluator, length) = (model.graph.evaluator(), self.evaluator.width());
        let decide = |events: &[i32]| {
            let (outputs, codes) = (evaluator.evaluate(events), self.codes(events));
            let pairs = outputs.par_chunks(evaluator.width()).zip(codes.par_chunks(length));
            pairs.map(|(outputs, code)| rule.decide_at(outputs, model.logit_step, code)).collect::<Vec<_>>()
        };
        events.chunks(EVENTS_AT_ONCE * model.features.len()).flat_map(decide).collect()
    }
}
