//! The votes of the build events, by fingerprint.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    Decision, Error, Filling, Fingerprint, Fingerprinter, Layout, Pool, Pools, Rule, Table, Tally, Vote, borrowing,
};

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
    pub fn add(&mut self, fingerprint: Fingerprint, code: &[i64], vote: impl Into<Vote>) -> Result<(), Error> {
        self.add_sums(fingerprint, code, 1, vote.into().0.map(u64::from))
    }

    /// The same for so many `events` of one code, whose grades for each bit have these `sums`.
    pub fn add_sums(
        &mut self,
        fingerprint: Fingerprint,
        code: &[i64],
        events: u64,
        sums: impl IntoIterator<Item = u64>,
    ) -> Result<(), Error> {
        let empty = || Tally { code: code.to_vec(), events: 0, votes: vec![0; self.bits] };
        let tally = self.tallies.entry(fingerprint).or_insert_with(empty);
        if tally.code != code {
            return Err(Error::Collision(tally.code.clone(), code.to_vec()));
        }
        tally.events += events;
        tally.votes.iter_mut().zip(sums).for_each(|(votes, sum)| *votes += sum);
        Ok(())
    }

    /// Checks that votes from a file were cast under a rule with the bits of `rule`, for codes of the `fingerprinter`.
    pub fn check(&self, rule: &Rule, fingerprinter: &Fingerprinter) -> Result<(), Error> {
        let ranges = fingerprinter.code();
        let sound = |(&key, Tally { code, events, votes }): (&Fingerprint, &Tally)| {
            let counted = (1..1 << 40).contains(events)
                && votes.iter().enumerate().all(|(bit, &votes)| votes <= events * u64::from(rule.whole(bit)));
            let in_range = code.len() == ranges.len() && code.iter().zip(ranges).all(|(&x, range)| range.contains(x));
            votes.len() == self.bits && counted && in_range && fingerprinter.fingerprint(code) == key
        };
        let fits = self.bits == rule.bits() && self.bits <= crate::MAX_DECISION_BITS && self.tallies.iter().all(sound);
        if fits { Ok(()) } else { Err(Error::Invalid("the votes do not fit the decision rule and the code".into())) }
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

    /// What each entry decides on, once it has borrowed from its neighbours. Any other code misses.
    pub fn pools(&self, fingerprinter: &Fingerprinter) -> BTreeMap<Fingerprint, Pool> {
        borrowing::pools(&self.tallies, self.bits, fingerprinter)
    }

    /// Each entry's decision under `rule`.
    pub fn entries(&self, rule: &Rule, fingerprinter: &Fingerprinter) -> BTreeMap<Fingerprint, Decision> {
        self.pools(fingerprinter).iter().map(|(&fingerprint, pool)| (fingerprint, rule.settle(pool))).collect()
    }

    /// What they put into a map shaped as `layout`, under `rule`.
    pub fn filling(&self, rule: &Rule, layout: Layout, fingerprinter: &Fingerprinter) -> Result<Filling, Error> {
        rule.check_room(layout, fingerprinter)?;
        Ok(Pools::new(self, layout, fingerprinter).settle(rule, layout))
    }

    /// That map.
    pub fn table(&self, rule: &Rule, layout: Layout, fingerprinter: &Fingerprinter) -> Result<Table, Error> {
        Table::holding(layout, &self.filling(rule, layout, fingerprinter)?, Some(fingerprinter))
    }
}
