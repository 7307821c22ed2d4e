//! The map before the held-out events vote, and how it answers them.

use std::collections::BTreeMap;

use phaze_map::{Decision, Fingerprint, Pool, Rule, Scheme, Votes};
use phaze_net::EarlyExit;

use crate::{Codes, Error, Sample, WorkingPoint};

/// A map in which only the events that are not held out have voted, with its working points fitted to them.
pub struct HeldOutMap<'a> {
    /// The build events.
    pub sample: &'a Sample,
    /// Their codes.
    pub codes: Codes,
    /// The working points, if the rule is made of them.
    pub points: &'a [WorkingPoint],
    /// The rule.
    pub rule: Rule,
    /// The votes so far.
    pub votes: Votes,
    /// The codes of each working point's own background.
    own: Vec<Option<Codes>>,
    entries: BTreeMap<Fingerprint, Decision>,
}

impl<'a> HeldOutMap<'a> {
    /// Lets the events vote under the `points` or, with none, under the default rule for these `classes`.
    pub fn new(
        sample: &'a Sample,
        points: &'a [WorkingPoint],
        classes: &[String],
        early_exit: &EarlyExit,
        scheme: Scheme,
    ) -> Result<Self, Error> {
        let rule = match points {
            [] => sample.outputs.default_rule(classes)?,
            _ => Rule::Bits(points.iter().map(|point| point.bit.clone()).collect()),
        };
        rule.check(sample.outputs.width)?;
        let codes = |sample: &Sample| Codes::new(early_exit, scheme, &sample.events);
        let own = points.iter().map(|point| point.own.as_ref().map(codes)).collect();
        let mut map = Self {
            sample,
            codes: codes(sample),
            points,
            votes: Votes::new(&rule),
            rule,
            own,
            entries: BTreeMap::new(),
        };
        map.add(sample.fit(), |sample| sample.fit().collect())?;
        Ok(map)
    }

    /// Lets the held-out events vote too, and returns the final rule, the votes, and the number of entries.
    pub fn finish(mut self) -> Result<(Rule, Votes, usize), Error> {
        self.add(self.sample.held(), |sample| sample.fit().chain(sample.held()).collect())?;
        Ok((self.rule, self.votes, self.entries.len()))
    }

    /// Adds the votes of `events`, and fits each vote share to those of its background that are `counted`.
    fn add(&mut self, events: impl Iterator<Item = usize>, counted: fn(&Sample) -> Vec<usize>) -> Result<(), Error> {
        self.codes.vote(&mut self.votes, &self.rule, &self.sample.outputs, events)?;
        let pools = self.votes.pools(&self.codes.fingerprinter);
        for (index, point) in self.points.iter().enumerate() {
            let background = self.background(index);
            let share = point.share(index, &pools, background, counted(background.0).into_iter())?;
            if let Rule::Bits(bits) = &mut self.rule {
                bits[index].share = share;
            }
        }
        self.entries = pools.iter().map(|(&key, pool)| (key, self.rule.settle(pool))).collect();
        Ok(())
    }

    /// The sample that holds the background of bit `index`, with its codes.
    pub fn background(&self, index: usize) -> (&Sample, &Codes) {
        let own = self.points.get(index).and_then(|point| point.own.as_ref().zip(self.own[index].as_ref()));
        own.unwrap_or((self.sample, &self.codes))
    }

    /// The number of codes that hit.
    pub fn entries(&self) -> usize {
        self.entries.len()
    }

    /// The map's decision for `fingerprint`, unless it misses.
    pub fn look_up(&self, fingerprint: Fingerprint) -> Option<Decision> {
        self.entries.get(&fingerprint).copied()
    }

    /// The map's decision for an event of the sample.
    pub fn answer(&self, event: usize) -> Option<Decision> {
        self.look_up(self.codes.fingerprint(event))
    }

    /// Whether that decision rests on borrowed votes: the entry's own would give another, or a miss.
    pub fn is_borrowed(&self, event: usize) -> bool {
        let own = self.votes.tallies().get(&self.codes.fingerprint(event));
        self.answer(event) != own.map(|tally| self.rule.settle(&Pool::from(tally)))
    }

    /// The full model's decision for an event of the sample.
    pub fn full(&self, event: usize) -> Decision {
        self.sample.outputs.decide(&self.rule, event)
    }
}
