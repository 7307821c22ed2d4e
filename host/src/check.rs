//! A device's answers against the golden model's.

use itertools::Itertools;
use phaze_map::{Decision, Golden};
use phaze_net::{Events, is_saturated};
use phaze_registers::DEFAULT_DECISION;
use serde::Serialize;

use crate::{Answer, Device, Error, Transport};

/// How a device's answers compare with the golden model's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Checked {
    /// The events that were sent.
    pub events: usize,
    /// Those that it answered otherwise than the golden model.
    pub mismatches: usize,
    /// The first of them, counted from 0.
    pub first_mismatch: Option<usize>,
}

impl<T: Transport> Device<T> {
    /// Compares the `answers` that this device gave to `events` with those of `golden`.
    pub fn check(&mut self, golden: &Golden, events: &Events, answers: &[Answer]) -> Result<Checked, Error> {
        let (default, ranges) = (Decision(self.read(DEFAULT_DECISION)?), golden.early_exit.graph.inputs());
        let wrong = |((event, seen), expected): ((&[i32], &Answer), phaze_map::Answer)| {
            let (lookup, saturated) = (expected.lookup, is_saturated(ranges, event));
            (seen.fingerprint, seen.hit, seen.entry(), seen.saturated)
                != (expected.fingerprint, lookup.decision.is_some(), lookup.output(default), saturated)
        };
        let mismatches = events.rows().zip(answers).zip(golden.run(events.values())).positions(wrong).collect_vec();
        Ok(Checked { events: answers.len(), mismatches: mismatches.len(), first_mismatch: mismatches.first().copied() })
    }

    /// Tests the device, which has just been given the map of `golden`, on `events`. If it passes, it remembers
    /// that. If not, or if it stops answering, its map is disabled.
    pub fn commission(&mut self, golden: &Golden, events: &Events) -> Result<Checked, Error> {
        let answers = self.test(golden.early_exit.graph.inputs(), events);
        let checked = answers.and_then(|answers| self.check(golden, events, &answers));
        let passed = checked.as_ref().is_ok_and(|checked| checked.mismatches == 0);
        let noted = if passed { self.set_tested() } else { self.disable_map() };
        checked.and_then(|checked| noted.map(|()| checked))
    }
}
