//! The votes of the build events, by fingerprint.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Decision, Error, Fingerprint, Rule};

/// The votes in one entry.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    /// The code that all its events have.
    pub code: Vec<i64>,
    /// How many events voted.
    pub events: u64,
    /// How many of them set each bit.
    pub votes: Vec<u64>,
}

impl Tally {
    /// The share of the events that set `bit`.
    pub fn share(&self, bit: usize) -> f64 {
        self.votes[bit] as f64 / self.events as f64
    }

    /// Whether the events disagree.
    pub fn mixed(&self) -> bool {
        self.votes.iter().any(|&votes| votes != 0 && votes != self.events)
    }
}

/// Every entry's votes. The order in which events are added makes no difference.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Votes {
    bits: usize,
    tallies: BTreeMap<Fingerprint, Tally>,
}

impl Votes {
    /// No votes yet, for decisions made by `rule`.
    pub fn new(rule: &Rule) -> Self {
        Self { bits: rule.bits(), tallies: BTreeMap::new() }
    }

    /// Adds one event's vote. Fails if another code has the same fingerprint.
    pub fn add(&mut self, fingerprint: Fingerprint, code: &[i64], decision: Decision) -> Result<(), Error> {
        let empty = || Tally { code: code.to_vec(), events: 0, votes: vec![0; self.bits] };
        let tally = self.tallies.entry(fingerprint).or_insert_with(empty);
        if tally.code != code {
            return Err(Error::Collision(tally.code.clone(), code.to_vec()));
        }
        tally.events += 1;
        tally.votes.iter_mut().enumerate().for_each(|(bit, votes)| *votes += u64::from(decision.has(bit)));
        Ok(())
    }

    /// Checks that votes from a file were cast under a rule with the bits of `rule`.
    pub fn check(&self, rule: &Rule) -> Result<(), Error> {
        let sound = |tally: &Tally| tally.votes.len() == self.bits && (1..1 << 40).contains(&tally.events);
        let fits =
            self.bits == rule.bits() && self.bits <= crate::MAX_DECISION_BITS && self.tallies.values().all(sound);
        if fits { Ok(()) } else { Err(Error::Invalid("the votes do not fit the decision rule".into())) }
    }

    /// Each entry's votes, by rising fingerprint.
    pub fn tallies(&self) -> &BTreeMap<Fingerprint, Tally> {
        &self.tallies
    }

    /// Keeps only the entries whose fingerprints `keep` accepts.
    pub fn retain(&mut self, keep: impl Fn(Fingerprint) -> bool) {
        self.tallies.retain(|&fingerprint, _| keep(fingerprint));
    }

    /// How many events voted.
    pub fn events(&self) -> u64 {
        self.tallies.values().map(|tally| tally.events).sum()
    }

    /// Each entry's decision under `rule`.
    pub fn entries(&self, rule: &Rule) -> BTreeMap<Fingerprint, Decision> {
        self.tallies.iter().map(|(&fingerprint, tally)| (fingerprint, rule.settle(tally))).collect()
    }
}
