//! The map before the held-out events vote, and how it answers them.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use phaze_map::{Decision, Fingerprint, Rule, Votes};
use serde::{Deserialize, Serialize};

use super::{
    sample::{Codes, Sample},
    working_points::{self, WorkingPoint},
};
use crate::Proportion;

/// Figures on the held-out events, each with its 95% interval.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HeldOut {
    /// The number of events.
    pub events: usize,
    /// The share that missed.
    pub miss_rate: f64,
    /// Its interval.
    pub miss_rate_interval: [f64; 2],
    /// The share that hit with the full model's decision.
    pub agreement: f64,
    /// Its interval.
    pub agreement_interval: [f64; 2],
    /// The share of the map's entries whose votes disagree.
    pub mixed_entries: f64,
    /// Its interval.
    pub mixed_entries_interval: [f64; 2],
}

impl HeldOut {
    /// The miss rate, the agreement and the share of mixed entries.
    pub fn proportions(&self) -> [Proportion; 3] {
        [
            (self.miss_rate, self.miss_rate_interval),
            (self.agreement, self.agreement_interval),
            (self.mixed_entries, self.mixed_entries_interval),
        ]
        .map(|(value, interval)| Proportion { value, interval })
    }
}

pub(crate) struct Trial<'a> {
    pub sample: &'a Sample,
    pub codes: &'a Codes,
    pub rule: Rule,
    pub votes: Votes,
    entries: BTreeMap<Fingerprint, Decision>,
}

impl<'a> Trial<'a> {
    /// Lets the events that are not held out vote, and fits the working points to them.
    pub fn new(sample: &'a Sample, codes: &'a Codes, points: &mut [WorkingPoint]) -> Result<Self> {
        for point in points.iter_mut() {
            let name = point.bit.name.clone();
            point.fit_threshold(sample, codes).map_err(|error| error.context(format!("trigger bit {name:?}")))?;
        }
        let rule = working_points::rule(points, sample.logits.width);
        let mut votes = Votes::new(&rule);
        codes.vote(&mut votes, &rule, &sample.logits, sample.fit())?;
        points.iter_mut().enumerate().for_each(|(index, point)| point.fit_share(index, &votes, sample, codes, false));
        if let Some(point) = points.iter().find(|point| !point.can_fire()) {
            bail!(
                "trigger bit {:?}: no build event scores as high as this rate asks; give more signal",
                point.bit.name
            );
        }
        let rule = working_points::rule(points, sample.logits.width);
        Ok(Self { sample, codes, entries: votes.entries(&rule, &codes.fingerprinter), rule, votes })
    }

    /// Lets the held-out events vote too, and returns the final rule and votes.
    pub fn finish(mut self, points: &mut [WorkingPoint]) -> Result<(Rule, Votes)> {
        self.codes.vote(&mut self.votes, &self.rule, &self.sample.logits, self.sample.held())?;
        points
            .iter_mut()
            .enumerate()
            .for_each(|(index, point)| point.fit_share(index, &self.votes, self.sample, self.codes, true));
        Ok((working_points::rule(points, self.sample.logits.width), self.votes))
    }

    /// The map's decision for `fingerprint`, unless it misses.
    pub fn look_up(&self, fingerprint: Fingerprint) -> Option<Decision> {
        self.entries.get(&fingerprint).copied()
    }

    /// The map's decision for an event of the sample.
    pub fn answer(&self, event: usize) -> Option<Decision> {
        self.look_up(self.codes.fingerprint(event))
    }

    /// The full model's decision for an event of the sample.
    pub fn full(&self, event: usize) -> Decision {
        self.sample.logits.decide(&self.rule, event)
    }

    /// The weighted share of the held-out events that pass `test`.
    pub fn share(&self, test: impl Fn(usize) -> bool) -> Proportion {
        Proportion::of(self.sample.held().map(|event| (test(event), self.sample.weight(event))))
    }

    pub fn held_out(&self) -> HeldOut {
        let misses = self.share(|event| self.answer(event).is_none());
        let agreement = self.share(|event| self.answer(event) == Some(self.full(event)));
        let mixed = Proportion::of(self.votes.tallies().values().map(|tally| (tally.mixed(), 1.0)));
        HeldOut {
            events: self.sample.held().len(),
            miss_rate: misses.value,
            miss_rate_interval: misses.interval,
            agreement: agreement.value,
            agreement_interval: agreement.interval,
            mixed_entries: mixed.value,
            mixed_entries_interval: mixed.interval,
        }
    }
}
