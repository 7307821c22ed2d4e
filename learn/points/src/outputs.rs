//! The teacher's outputs for each event, and what they mean.

use phaze_map::{Decision, Pooling, Rule, TriggerBit, Vote, Voting};
use phaze_net::{Events, Link, Meaning, Model, Range};
use phaze_settings::{Outputs as Kind, ScoreKind};

use crate::{Error, chunks, require};

/// The value of one unit of a logit that comes from a file of scores.
const LOGIT_STEP: f64 = 1.0 / (1u64 << 32) as f64;
/// The events whose votes are computed together.
const VOTES_AT_ONCE: usize = 1 << 14;
/// How far a probability may stray from 0 to 1 by rounding.
const ROUNDING: f32 = 1e-4;
/// How far each probability of exclusive classes may have been rounded, as in a file with two decimals.
const COARSE_ROUNDING: f32 = 0.006;

/// The outputs of every event, as integers.
pub struct Outputs {
    values: Vec<i64>,
    /// The outputs of one event.
    pub width: usize,
    /// The value of one unit.
    pub step: f64,
    /// What they mean.
    pub meaning: Meaning,
    /// What they were made from, if that was a file of scores.
    pub kind: Option<ScoreKind>,
}

impl Outputs {
    /// Wraps `values`, event after event.
    pub fn new(values: Vec<i64>, width: usize, step: f64, meaning: Meaning) -> Self {
        Self { values, width, step, meaning, kind: None }
    }

    /// Runs `model` on `events`. `progress` is told the share that is done.
    pub fn of_model(model: &Model, events: &Events, progress: impl Fn(f64)) -> Self {
        let evaluator = model.graph.evaluator();
        let mut values = Vec::with_capacity(events.len() * evaluator.width());
        for chunk in chunks(events) {
            values.extend(evaluator.evaluate(chunk));
            progress(values.len() as f64 / values.capacity() as f64);
        }
        Self::new(values, evaluator.width(), model.logit_step, model.meaning)
    }

    /// Takes another model's `scores`, `width` to an event. What is not `given` or `wanted` follows from their values.
    pub fn of_scores(
        scores: &[f32],
        width: usize,
        given: Option<ScoreKind>,
        wanted: Option<Kind>,
    ) -> Result<Self, Error> {
        let within = |lo: f32, hi: f32| scores.iter().all(|score| (lo - ROUNDING..=hi + ROUNDING).contains(score));
        let (shares, never_negative) = (within(0.0, 1.0), within(0.0, f32::INFINITY));
        let kind = given.unwrap_or(match wanted {
            Some(Kind::Score) => ScoreKind::Values,
            _ if shares => ScoreKind::Probabilities,
            _ if width == 1 && (never_negative || within(-1.0, 1.0)) => ScoreKind::Values,
            _ => ScoreKind::Logits,
        });
        require!(shares || kind != ScoreKind::Probabilities, "it has scores outside 0 to 1; expected probabilities");
        let whole = width == 1 && never_negative && scores.iter().all(|score| score.fract() == 0.0);
        require!(
            !whole || kind == ScoreKind::Probabilities || wanted == Some(Kind::Score),
            "it looks like class numbers; expected a column of scores for each class, or set `outputs = \"score\"`"
        );
        let exclusive =
            || scores.chunks(width).all(|row| (row.iter().sum::<f32>() - 1.0).abs() <= COARSE_ROUNDING * width as f32);
        let link = if kind == ScoreKind::Values { Link::Identity } else { Link::Sigmoid };
        let meaning = match wanted {
            Some(Kind::Score) => Meaning::Score(link),
            Some(Kind::Labels) => Meaning::Labels(link),
            None if kind == ScoreKind::Values && width == 1 && never_negative => Meaning::Score(link),
            None if kind == ScoreKind::Probabilities && width > 1 && !exclusive() => Meaning::Labels(link),
            _ if width == 1 => Meaning::Labels(link),
            _ => Meaning::of_logits(width),
        };
        require!(meaning.fits(width), "it has {width} columns, and a score has one; choose it as FILE:NAME");
        let largest = scores.iter().fold(f32::MIN_POSITIVE, |largest, score| largest.max(score.abs()));
        require!(
            largest < 1e8 || kind == ScoreKind::Values,
            "it has scores beyond 1e8; expected logits or probabilities"
        );
        // A score's units must not matter, so its step follows its size.
        let finest = 2f64.powi(largest.log2().ceil() as i32) / Voting::REACH as f64;
        let step = if kind == ScoreKind::Values { finest } else { finest.max(LOGIT_STEP) };
        let empty = Self { values: Vec::new(), width, step, meaning, kind: Some(kind) };
        Ok(Self { values: empty.integers(scores), ..empty })
    }

    /// More `scores` of the kind that these were made from, in the same units.
    pub fn integers(&self, scores: &[f32]) -> Vec<i64> {
        let log = |probability: f64| probability.max(1e-12).ln();
        let output = |score: f64| match (self.kind, self.meaning) {
            (Some(ScoreKind::Probabilities), Meaning::Classes(_)) => log(score),
            (Some(ScoreKind::Probabilities), _) => log(score) - log(1.0 - score),
            _ => score,
        };
        let reach = Voting::REACH as f64;
        scores.iter().map(|&score| (output(score.into()) / self.step).floor().clamp(-reach, reach) as i64).collect()
    }

    /// The `outputs` setting that gives their meaning.
    pub fn setting(&self) -> Kind {
        match self.meaning {
            Meaning::Classes(_) => Kind::Classes,
            Meaning::Labels(_) => Kind::Labels,
            Meaning::Score(_) => Kind::Score,
        }
    }

    /// Those of one event.
    pub fn row(&self, event: usize) -> &[i64] {
        &self.values[event * self.width..][..self.width]
    }

    /// Whether each event has one class. With several labels, or with a score, it does not.
    pub fn has_best_class(&self) -> bool {
        matches!((self.meaning, self.width), (Meaning::Classes(_), _) | (Meaning::Labels(_), 1))
    }

    /// The class of the highest output; 0 or 1 for a single output.
    pub fn best_class(&self, event: usize) -> usize {
        self.class_of(self.decide(&Rule::highest_logit(self.width), event))
    }

    /// The class that a decision by the highest output names.
    pub fn class_of(&self, decision: Decision) -> usize {
        if self.width == 1 { decision.0 as usize } else { decision.0.trailing_zeros() as usize }
    }

    /// The teacher's decision for one event.
    pub fn decide(&self, rule: &Rule, event: usize) -> Decision {
        rule.decide(self.row(event), self.step)
    }

    /// Each of `events` with its vote under `rule`.
    pub fn votes(
        &self,
        rule: &Rule,
        mut events: impl Iterator<Item = usize>,
    ) -> Result<impl Iterator<Item = (usize, Vote)>, Error> {
        let voting = Voting::new(rule, &vec![Range::ALL; self.width], self.step)?;
        let parts = std::iter::from_fn(move || {
            let part: Vec<usize> = events.by_ref().take(VOTES_AT_ONCE).collect();
            let outputs: Vec<i64> = part.iter().flat_map(|&event| self.row(event)).copied().collect();
            (!part.is_empty()).then(|| part.into_iter().zip(voting.votes(&outputs)))
        });
        Ok(parts.flatten())
    }

    /// The score of `bit` for one event.
    pub fn score(&self, bit: &TriggerBit, event: usize) -> f64 {
        bit.score(self.row(event), self.step)
    }

    /// The rule of a trigger without `[[bit]]` tables, whose classes have these `names`.
    pub fn default_rule(&self, names: &[String]) -> Result<Rule, Error> {
        default_rule(self.meaning, self.width, names).ok_or_else(|| {
            Error::Unfit(
                "the teacher gives a score, which has no natural cut; add a [[bit]] with a `rate_hz`, a `pass_fraction` \
                 or a `threshold` to phaze.toml"
                    .into(),
            )
        })
    }
}

/// The decision that `width` outputs with this `meaning` make of themselves: the best class, or each label that is
/// true. A score makes none.
pub fn default_rule(meaning: Meaning, width: usize, names: &[String]) -> Option<Rule> {
    let label = |output: usize| {
        let name = names.get(output).cloned().unwrap_or_else(|| output.to_string());
        TriggerBit { pooling: Pooling::Highest, ..TriggerBit::of_output(&name, output) }
    };
    match meaning {
        Meaning::Labels(_) if width > 1 => Some(Rule::Bits((0..width).map(label).collect())),
        Meaning::Classes(_) | Meaning::Labels(_) => Some(Rule::highest_logit(width)),
        Meaning::Score(_) => None,
    }
}
