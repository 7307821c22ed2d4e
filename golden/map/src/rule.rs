//! How logits become a decision, and how an entry's votes become its decision.

use std::cmp::Reverse;

use phaze_net::{Meaning, Weight};
use serde::{Deserialize, Serialize};

use crate::{Error, Pool};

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

/// How the outputs of several classes make one score.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pooling {
    /// The logarithm of the sum of their weights, for exclusive classes.
    Sum(Weight),
    /// The highest of them, for independent labels.
    Highest,
}

impl Default for Pooling {
    fn default() -> Self {
        Self::Sum(Weight::Exponential)
    }
}

impl Pooling {
    /// The one for `outputs` with this `meaning`.
    pub fn of(meaning: Meaning, outputs: usize) -> Self {
        match meaning {
            Meaning::Classes(weight) => Self::Sum(weight),
            Meaning::Labels(_) if outputs > 1 => Self::Highest,
            Meaning::Labels(_) | Meaning::Score(_) => Self::default(),
        }
    }
}

/// One independent trigger bit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TriggerBit {
    /// The bit's name in reports.
    pub name: String,
    /// The classes that the bit selects. With none, the score is minus the logit of `against`.
    pub signal: Vec<usize>,
    /// The classes that they are weighed against. With none, the signal's logit is the score.
    pub against: Vec<usize>,
    /// The full model sets the bit if an event's [`TriggerBit::score`] is at least this.
    pub threshold: f64,
    /// An entry sets the bit if its events cast at least this share of the votes that they could.
    pub share: f64,
    /// How each of its two lists of classes is pooled.
    #[serde(default)]
    pub pooling: Pooling,
    /// With a ramp, an event's vote is graded: it rises from nothing this far below the threshold to a whole vote this
    /// far above. An entry's share is then its mean score there, which still ranks entries whose events all pass.
    #[serde(default)]
    pub ramp: Option<f64>,
}

impl TriggerBit {
    /// A bit that is set where `output` is not negative, in the entries where most events say so.
    pub fn of_output(name: &str, output: usize) -> Self {
        let (signal, pooling) = (vec![output], Pooling::default());
        Self { name: name.into(), signal, against: vec![], threshold: 0.0, share: 0.5, pooling, ramp: None }
    }

    /// The grade of a whole vote.
    pub fn whole(&self) -> u8 {
        if self.ramp.is_some() { u8::MAX } else { 1 }
    }

    /// The vote of an event with this `score`.
    pub fn vote(&self, score: f64) -> u8 {
        match self.ramp {
            Some(ramp) => (128.0 + 128.0 * (score - self.threshold) / ramp) as u8,
            None => (score >= self.threshold).into(),
        }
    }

    /// The log-odds of `signal` against `against`, for logits in units of `step`. Every platform
    /// gives the same result.
    pub fn score(&self, logits: &[i64], step: f64) -> f64 {
        let pooled = |classes: &[usize]| {
            let outputs = || classes.iter().map(|&class| logits[class]);
            let Some(top) = outputs().max() else { return (0, 0.0) };
            match self.pooling {
                Pooling::Highest => (i128::from(top), 0.0),
                Pooling::Sum(Weight::Exponential) if classes.len() == 1 => (top.into(), 0.0),
                Pooling::Sum(Weight::Exponential) => {
                    let odds = outputs().map(|output| libm::exp(-(top.abs_diff(output) as f64) * step));
                    (top.into(), libm::log(odds.sum()))
                }
                Pooling::Sum(weight) => {
                    let log = |output: i64| weight.log(output as f64 * step);
                    (0, log(top) + libm::log(outputs().map(|output| libm::exp(log(output) - log(top))).sum()))
                }
            }
        };
        let (signal, against) = (pooled(&self.signal), pooled(&self.against));
        (signal.0 - against.0) as f64 * step + (signal.1 - against.1)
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
        let repeated = |classes: &[usize]| {
            let mut seen = std::collections::BTreeSet::new();
            classes.iter().copied().find(|&class| !seen.insert(class))
        };
        if !(1..=MAX_DECISION_BITS).contains(&self.bits()) {
            return invalid(format!("a decision has {} bits; expected 1 to {MAX_DECISION_BITS}", self.bits()));
        }
        match self {
            Self::Plurality { classes } if *classes != logits => {
                invalid(format!("the rule has {classes} classes, but the model {logits}"))
            }
            Self::Plurality { .. } => Ok(()),
            Self::Bits(bits) => bits.iter().try_for_each(|bit| {
                if bit.signal.iter().chain(&bit.against).max().is_none_or(|&class| class >= logits) {
                    invalid(format!("trigger bit {:?} needs classes from 0 to {}", bit.name, logits.saturating_sub(1)))
                } else if let Some(class) = repeated(&bit.signal).or_else(|| repeated(&bit.against)) {
                    invalid(format!("trigger bit {:?} lists class {class} twice; list it once", bit.name))
                } else if !bit.threshold.is_finite()
                    || !bit.share.is_finite()
                    || bit.ramp.is_some_and(|ramp| !(ramp > 0.0 && ramp.is_finite()))
                {
                    invalid(format!("trigger bit {:?} needs a finite threshold, vote share and ramp", bit.name))
                } else {
                    Ok(())
                }
            }),
        }
    }

    /// The full model's decision for one event, from logits in units of `step`.
    pub fn decide(&self, logits: &[i64], step: f64) -> Decision {
        match self {
            Self::Plurality { .. } => Decision::highest(logits),
            Self::Bits(bits) => Decision::from_bits(bits.iter().map(|bit| bit.score(logits, step) >= bit.threshold)),
        }
    }

    /// What that event casts in its entry.
    pub fn vote(&self, logits: &[i64], step: f64) -> Vote {
        match self {
            Self::Plurality { .. } => Decision::highest(logits).into(),
            Self::Bits(bits) => {
                Vote(std::array::from_fn(|index| bits.get(index).map_or(0, |bit| bit.vote(bit.score(logits, step)))))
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
                bits.iter().enumerate().map(|(index, bit)| pool.share(index, bit.whole()) >= bit.share),
            ),
        }
    }
}
