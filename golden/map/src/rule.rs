//! How logits become a decision, and how an entry's votes become its decision.

use std::cmp::Reverse;

use phaze_net::{Range, Role};
use serde::{Deserialize, Serialize};

use crate::{Entry, Error, Fingerprinter, Layout, Pool, Scores, TriggerBit};

/// The widest decision.
pub const MAX_DECISION_BITS: usize = 32;

/// A mask of trigger bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Decision(pub u32);

impl Decision {
    /// Whether `bit` is set.
    pub fn has(self, bit: usize) -> bool {
        (self.0 >> bit) & 1 == 1
    }

    fn from_bits(bits: impl Iterator<Item = bool>) -> Self {
        Self(bits.enumerate().map(|(bit, set)| u32::from(set) << bit).sum())
    }

    /// The bit of the highest value; the lowest index wins a tie.
    fn highest<T: Ord>(values: &[T]) -> Self {
        Self((0..values.len()).min_by_key(|&index| Reverse(&values[index])).map_or(0, |index| 1 << index))
    }
}

/// What one event casts for each bit: zero or one or, for a bit with a ramp, a grade.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Vote(pub [u8; MAX_DECISION_BITS]);

impl From<Decision> for Vote {
    fn from(decision: Decision) -> Self {
        Self(std::array::from_fn(|bit| decision.has(bit).into()))
    }
}

/// The public rule behind every decision.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    /// An event votes for its highest logit, and an entry takes the class with the most votes.
    Plurality {
        /// The number of logits.
        classes: usize,
    },
    /// Each bit is decided on its own.
    Bits(Vec<TriggerBit>),
}

impl Rule {
    /// The default: the highest logit's bit or, for a single logit, bit 0 if it is not negative.
    pub fn highest_logit(logits: usize) -> Self {
        if logits > 1 {
            return Self::Plurality { classes: logits };
        }
        Self::Bits(vec![TriggerBit::of_output("signal", 0)])
    }

    /// The number of bits in a decision.
    pub fn bits(&self) -> usize {
        match self {
            Self::Plurality { classes } => *classes,
            Self::Bits(bits) => bits.len(),
        }
    }

    /// Checks the rule against a model with `logits` outputs.
    pub fn check(&self, logits: usize) -> Result<(), Error> {
        let invalid = |message: String| Err(Error::Invalid(message));
        if !(1..=MAX_DECISION_BITS).contains(&self.bits()) {
            return invalid(format!("a decision has {} bits; expected 1 to {MAX_DECISION_BITS}", self.bits()));
        }
        match self {
            Self::Plurality { classes } if *classes != logits => {
                invalid(format!("the rule has {classes} classes, but the model {logits}"))
            }
            Self::Plurality { .. } => Ok(()),
            Self::Bits(bits) => bits.iter().try_for_each(|bit| {
                bit.flaw(logits).map_or(Ok(()), |flaw| invalid(format!("trigger bit {:?} {flaw}", bit.name)))
            }),
        }
    }

    /// Checks that a map shaped as `layout`, for the codes of the `fingerprinter`, has the scores and bins that it needs.
    pub fn check_room(&self, layout: Layout, fingerprinter: &Fingerprinter) -> Result<(), Error> {
        let (needed, room) = (self.scored().count(), layout.scores());
        if needed > room as usize {
            let problem =
                format!("the bits ask for {needed} scores, and the hardware has {room}; build again for more");
            return Err(Error::Invalid(problem));
        }
        let lacks_bins = |bit: &&TriggerBit| {
            bit.bins.as_ref().is_some_and(|bins| {
                let value = fingerprinter.code().iter().zip(fingerprinter.roles()).nth(bins.position);
                value != Some((&Range::new(0, bins.cuts.len() as i64 - 1), &Role::Bin))
            })
        };
        self.independent().iter().find(lacks_bins).map_or(Ok(()), |bit| {
            Err(Error::Invalid(format!("trigger bit {:?} has other bins than the early exit's code", bit.name)))
        })
    }

    /// Its bits, unless it is a plurality.
    pub fn independent(&self) -> &[TriggerBit] {
        if let Self::Bits(bits) = self { bits } else { &[] }
    }

    /// The bits that the map gives a score for, each after its number, in the order of their scores.
    pub fn scored(&self) -> impl Iterator<Item = (usize, &TriggerBit)> {
        self.independent().iter().enumerate().filter(|(_, bit)| bit.levels.is_some())
    }

    /// The full model's decision for one event, from logits in units of `step`, whatever bins the event lies in.
    pub fn decide(&self, logits: &[i64], step: f64) -> Decision {
        self.decide_at(logits, step, &[])
    }

    /// The same with the thresholds of the bins in its `code`.
    pub fn decide_at(&self, logits: &[i64], step: f64, code: &[i64]) -> Decision {
        match self {
            Self::Plurality { .. } => Decision::highest(logits),
            Self::Bits(bits) => {
                Decision::from_bits(bits.iter().map(|bit| bit.score(logits, step) >= bit.cut(code).threshold))
            }
        }
    }

    /// The grade of a whole vote for `bit`.
    pub fn whole(&self, bit: usize) -> u8 {
        match self {
            Self::Plurality { .. } => 1,
            Self::Bits(bits) => bits.get(bit).map_or(0, TriggerBit::whole),
        }
    }

    /// The decision of an entry with these votes.
    pub fn settle(&self, pool: &Pool) -> Decision {
        match self {
            Self::Plurality { .. } => Decision::highest(&pool.votes),
            Self::Bits(bits) => Decision::from_bits(
                bits.iter().enumerate().map(|(index, bit)| bit.share_in(pool, index) >= bit.cut(&pool.code).share),
            ),
        }
    }

    /// That decision, with scores of so many `bits`.
    pub fn entry(&self, pool: &Pool, bits: u32) -> Entry {
        self.entry_of(pool, bits, |_| true)
    }

    /// What a miss gets from these votes.
    pub fn fallback(&self, pool: &Pool, bits: u32) -> Entry {
        self.entry_of(pool, bits, |bit| !bit.hits_only)
    }

    fn entry_of(&self, pool: &Pool, bits: u32, answers: impl Fn(&TriggerBit) -> bool) -> Entry {
        let silent = Decision::from_bits(self.independent().iter().map(|bit| !answers(bit)));
        let scores =
            self.scored().zip(0..).filter(|((_, bit), _)| answers(bit)).filter_map(|((index, bit), place)| {
                bit.level(bit.share_in(pool, index), bits)?.checked_shl(place * bits)
            });
        Entry { decision: Decision(self.settle(pool).0 & !silent.0), scores: Scores(scores.sum()) }
    }
}
