//! The map before the held-out events vote, and how it answers them.

use phaze_map::{Address, Decision, Filling, Layout, Lookup, Pool, Pools, Rule, Votes};
use phaze_net::EarlyExit;

use crate::{Codes, Error, Sample, WorkingPoint, shares::Fitting};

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
    layout: Layout,
    filling: Filling,
}

impl<'a> HeldOutMap<'a> {
    /// Lets the events vote under the `points` or, with none, under the default rule for these `classes`. The
    /// capacity of the `layout` plays no part.
    pub fn new(
        sample: &'a Sample,
        points: &'a [WorkingPoint],
        classes: &[String],
        early_exit: &EarlyExit,
        layout: Layout,
    ) -> Result<Self, Error> {
        let rule = match points {
            [] => sample.outputs.default_rule(classes)?,
            _ => Rule::Bits(points.iter().map(|point| point.bit.clone()).collect()),
        };
        rule.check(sample.outputs.width)?;
        let codes = |sample: &Sample| Codes::new(early_exit, layout, &sample.events);
        let own = points.iter().map(|point| point.own.as_ref().map(codes)).collect();
        let mut map = Self {
            sample,
            codes: codes(sample),
            points,
            votes: Votes::new(&rule),
            rule,
            own,
            layout,
            filling: Filling::default(),
        };
        let pools = map.add(sample.fit_voters())?;
        let fitted = |(index, point): (usize, &WorkingPoint)| {
            let absent = || {
                Error::Unfit("the hardware does not have its `bins`; give those of the build, or build again".into())
            };
            let position = point.bins.as_ref().map(|bins| early_exit.position_of(bins).ok_or_else(absent)).transpose();
            let (voters, background) = ((sample, &map.codes), map.background(index));
            let bit = position
                .and_then(|position| Fitting { point, index, position, pools: &pools, voters, background }.bit());
            bit.map_err(|error| Error::Bit { name: point.bit.name.clone(), problem: error.to_string() })
        };
        if !points.is_empty() {
            map.rule = Rule::Bits(points.iter().enumerate().map(fitted).collect::<Result<_, _>>()?);
        }
        map.rule.check_room(layout, &map.codes.fingerprinter)?;
        map.settle(&pools);
        Ok(map)
    }

    /// Lets the held-out events vote too, under the same rule. That gives the map that ships.
    pub fn finish(mut self) -> Result<Self, Error> {
        let pools = self.add(self.sample.held_voters())?;
        self.settle(&pools);
        Ok(self)
    }

    fn add(&mut self, events: impl Iterator<Item = usize>) -> Result<Pools, Error> {
        self.codes.vote(&mut self.votes, &self.rule, &self.sample.outputs, events)?;
        Ok(self.pools())
    }

    /// What each entry, and each fallback, decides on.
    pub fn pools(&self) -> Pools {
        Pools::new(&self.votes, self.layout, &self.codes.fingerprinter)
    }

    fn settle(&mut self, pools: &Pools) {
        self.filling = pools.settle(&self.rule, self.layout);
    }

    /// The sample that holds the background of bit `index`, with its codes.
    pub fn background(&self, index: usize) -> (&Sample, &Codes) {
        let own = self.points.get(index).and_then(|point| point.own.as_ref().zip(self.own[index].as_ref()));
        own.unwrap_or((self.sample, &self.codes))
    }

    /// Whether an event of that sample is background to bit `index`. For a bit without a working point, that is any
    /// event that is not its signal.
    pub fn is_background(&self, index: usize, event: usize) -> bool {
        match self.points.get(index) {
            Some(point) => point.is_background(self.background(index).0, event),
            None => !self.is_signal(index, event),
        }
    }

    /// Whether a build event is signal to bit `index`, by its label or else by the teacher.
    pub fn is_signal(&self, index: usize, event: usize) -> bool {
        let (sample, class) = (self.sample, || self.sample.class(event));
        match &self.rule {
            _ if sample.labels.is_none() && !sample.outputs.has_best_class() => self.full(event).has(index),
            Rule::Plurality { .. } => class() == index,
            Rule::Bits(bits) if sample.outputs.width == 1 => (class() == 1) != bits[index].signal.is_empty(),
            Rule::Bits(bits) => bits[index].signal.contains(&class()),
        }
    }

    /// The number of codes that hit.
    pub fn entries(&self) -> usize {
        self.filling.entries.len()
    }

    /// The map's answer at `address`.
    pub fn look_up(&self, address: Address) -> Lookup {
        self.filling.lookup(address)
    }

    /// The map's decision for an event of the sample, unless it misses.
    pub fn answer(&self, event: usize) -> Option<Decision> {
        self.look_up(self.codes.address(event)).decision
    }

    /// Whether that decision rests on borrowed votes: the entry's own would give another, or a miss.
    pub fn is_borrowed(&self, event: usize) -> bool {
        let own = self.votes.tallies().get(&self.codes.fingerprint(event));
        self.answer(event) != own.map(|tally| self.rule.settle(&Pool::from(tally)))
    }

    /// The full model's decision for an event of the sample.
    pub fn full(&self, event: usize) -> Decision {
        self.codes.decide(&self.rule, &self.sample.outputs, event)
    }
}
