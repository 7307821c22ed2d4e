//! One trigger bit: its score, and the cuts on it.

use std::collections::BTreeSet;

use phaze_net::{Meaning, Weight};
use serde::{Deserialize, Serialize};

use crate::Pool;

/// The most scores that describe a ramp.
pub const MAX_KNOTS: usize = 64;
/// The most bins in which one bit has cuts.
pub const MAX_BINS: usize = 16;
/// The steps of a score of eight bits.
pub const LEVELS: usize = 256;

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

/// What a bit takes to be set.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cut {
    /// The least score for the full model.
    pub threshold: f64,
    /// The least share of the votes for an entry.
    pub share: f64,
}

/// A bit's cut in each bin of a feature. An event's vote is the same in every bin.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BinCuts {
    /// The position in the code of the bin's number.
    pub position: usize,
    /// One for each bin.
    pub cuts: Vec<Cut>,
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
    /// The cuts that take the place of `threshold` and `share`, if they differ from bin to bin.
    #[serde(default)]
    pub bins: Option<BinCuts>,
    /// If the map gives a score for this bit, the least share of the votes for each of its [`LEVELS`].
    #[serde(default)]
    pub levels: Option<Vec<f64>>,
    /// Whether a miss never sets it, whatever the fallback's votes say.
    #[serde(default)]
    pub hits_only: bool,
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
            bins: None,
            levels: None,
            hits_only: false,
        }
    }

    /// The grade of a whole vote.
    pub fn whole(&self) -> u8 {
        if matches!(self.grading, Grading::Ramp(_)) { u8::MAX } else { 1 }
    }

    /// Its cut for an event or an entry with this `code`.
    pub fn cut(&self, code: &[i64]) -> Cut {
        let binned = self.bins.as_ref().and_then(|bins| bins.cuts.get(*code.get(bins.position)? as usize));
        binned.copied().unwrap_or(Cut { threshold: self.threshold, share: self.share })
    }

    /// The share of a whole vote that the events of `pool` cast for it, if it is bit number `index`.
    pub fn share_in(&self, pool: &Pool, index: usize) -> f64 {
        pool.share(index, self.whole())
    }

    /// The score of 8 or more `bits` that the map gives for this `share`, if the bit has one. Further bits divide the
    /// way from one level to the next evenly.
    pub fn level(&self, share: f64, bits: u32) -> Option<u64> {
        let (levels, parts) = (self.levels.as_ref()?, (1 << bits) / LEVELS as u64);
        let level = levels.partition_point(|&level| level <= share).saturating_sub(1);
        let (from, to) = (levels[level], levels.get(level + 1).copied().unwrap_or(1.0));
        let way = if to > from { (share - from) / (to - from) } else { 1.0 };
        Some(level as u64 * parts + ((way * parts as f64) as u64).min(parts.saturating_sub(1)))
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
        let in_bins = self.bins.as_ref().map_or(&[][..], |bins| &bins.cuts);
        let is_finite = |cut: &Cut| cut.threshold.is_finite() && cut.share.is_finite();
        let are_levels = |levels: &Vec<f64>| {
            levels.len() == LEVELS && levels.is_sorted() && levels.iter().all(|level| level.is_finite())
        };
        Some(if self.signal.iter().chain(&self.against).max().is_none_or(|&class| class >= outputs) {
            format!("needs classes from 0 to {}", outputs.saturating_sub(1))
        } else if let Some(class) = repeated(&self.signal).or_else(|| repeated(&self.against)) {
            format!("lists class {class} twice; list it once")
        } else if !is_finite(&self.cut(&[])) || !in_bins.iter().all(is_finite) {
            "needs a finite threshold and vote share".into()
        } else if in_bins.len() > MAX_BINS {
            format!("has {} bins; the limit is {MAX_BINS}", in_bins.len())
        } else if !self.levels.iter().all(are_levels) {
            format!("needs {LEVELS} finite shares that rise for its score")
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
