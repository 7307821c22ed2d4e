//! One trigger bit: its score, and the cuts on it.

use std::collections::BTreeSet;

use phaze_net::{Meaning, Weight};
use serde::{Deserialize, Serialize};

/// The most scores that describe a ramp.
pub const MAX_KNOTS: usize = 64;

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

/// How an event's score becomes its vote.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grading {
    /// As [`Grading::Step`], but in floating point. Format 1 had no other.
    #[default]
    Float,
    /// A vote if the score reaches the threshold, and else none.
    Step,
    /// The vote grows from nothing at the first of these scores to a whole one at the last, by an equal part between
    /// each two. An entry's share is then its mean score on that scale, which still ranks entries whose events all pass.
    Ramp(Vec<f64>),
}

impl Grading {
    fn is_sound(&self) -> bool {
        let Self::Ramp(knots) = self else { return true };
        (2..=MAX_KNOTS).contains(&knots.len())
            && knots.iter().all(|knot| knot.is_finite())
            && knots.is_sorted_by(|a, b| a < b)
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
    /// How an event's score becomes its vote.
    #[serde(default)]
    pub grading: Grading,
}

impl TriggerBit {
    /// A bit that is set where `output` is not negative, in the entries where most events say so.
    pub fn of_output(name: &str, output: usize) -> Self {
        Self {
            name: name.into(),
            signal: vec![output],
            against: vec![],
            threshold: 0.0,
            share: 0.5,
            pooling: Pooling::default(),
            grading: Grading::Step,
        }
    }

    /// The grade of a whole vote.
    pub fn whole(&self) -> u8 {
        if matches!(self.grading, Grading::Ramp(_)) { u8::MAX } else { 1 }
    }

    /// Whether its score is a difference of two outputs, in which floats and integers agree.
    pub(crate) fn is_plain(&self) -> bool {
        let single = self.signal.len().max(self.against.len()) == 1;
        self.pooling == Pooling::Highest || self.pooling == Pooling::default() && single
    }

    /// What it needs, if it does not suit a model with so many `outputs`.
    pub(crate) fn flaw(&self, outputs: usize) -> Option<String> {
        let repeated = |classes: &[usize]| {
            let mut seen = BTreeSet::new();
            classes.iter().copied().find(|&class| !seen.insert(class))
        };
        Some(if self.signal.iter().chain(&self.against).max().is_none_or(|&class| class >= outputs) {
            format!("needs classes from 0 to {}", outputs.saturating_sub(1))
        } else if let Some(class) = repeated(&self.signal).or_else(|| repeated(&self.against)) {
            format!("lists class {class} twice; list it once")
        } else if !self.threshold.is_finite() || !self.share.is_finite() {
            "needs a finite threshold and vote share".into()
        } else if !self.grading.is_sound() {
            format!("needs a ramp of 2 to {MAX_KNOTS} finite scores that rise")
        } else {
            return None;
        })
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
