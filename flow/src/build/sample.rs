//! Events with the full model's logits, split into those that fit the trigger and those that judge it.

use std::{collections::HashMap, path::Path};

use anyhow::{Result, ensure};
use phaze_events::{Loaded, Scores};
use phaze_map::{Decision, Fingerprint, Fingerprinter, Rule, Scheme, Votes};
use phaze_net::{EarlyExit, Events, Model, random};
use rand::seq::SliceRandom;

use crate::{Config, Progress, config::ScoreKind};

/// The values that are evaluated between two reports of progress.
const CHUNK_VALUES: usize = 1 << 21;
/// The value of one unit of a logit that comes from a file of scores.
const SCORE_STEP: f64 = 1.0 / (1u64 << 32) as f64;

/// How far a probability may stray from 0 to 1 by rounding.
const ROUNDING: f32 = 1e-4;

/// The logits of every event.
pub(crate) struct Logits {
    values: Vec<i64>,
    /// The logits of one event.
    pub width: usize,
    /// The value of one unit.
    pub step: f64,
    /// What they were made from, if that was a file of scores.
    pub kind: Option<ScoreKind>,
}

impl Logits {
    pub fn new(values: Vec<i64>, width: usize, step: f64) -> Self {
        Self { values, width, step, kind: None }
    }

    pub fn of_model(model: &Model, events: &Events, progress: &dyn Progress) -> Self {
        progress.step("Running the full model");
        let evaluator = model.graph.evaluator();
        let mut values = Vec::with_capacity(events.len() * evaluator.width());
        for chunk in events.values().chunks(CHUNK_VALUES.div_ceil(events.width()) * events.width()) {
            values.extend(evaluator.evaluate(chunk));
            progress.done(values.len() as f64 / values.capacity() as f64);
        }
        Self::new(values, evaluator.width(), model.logit_step)
    }

    /// Unless their `kind` is given, scores that all lie between 0 and 1 are probabilities.
    pub fn of_scores(
        scores: &Scores,
        path: &Path,
        events: usize,
        kind: Option<ScoreKind>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let rows = scores.values.len() / scores.width;
        ensure!(rows == events, "{} has {rows} rows; expected one for each of the {events} events", path.display());
        ensure!(
            scores.values.iter().all(|score| score.abs() < 1e8),
            "{} has scores beyond 1e8; expected logits or probabilities",
            path.display()
        );
        let in_range = scores.values.iter().all(|score| (-ROUNDING..=1.0 + ROUNDING).contains(score));
        let kind = kind.unwrap_or(if in_range { ScoreKind::Probabilities } else { ScoreKind::Logits });
        let probabilities = kind == ScoreKind::Probabilities;
        ensure!(in_range || !probabilities, "{} has scores outside 0 to 1; expected probabilities", path.display());
        let whole = scores.width == 1 && scores.values.iter().all(|score| score.fract() == 0.0 && *score >= 0.0);
        ensure!(
            probabilities || !whole,
            "{} looks like class numbers; expected a column of scores for each class",
            path.display()
        );
        progress.note(&format!("the scores are read as {}", if probabilities { "probabilities" } else { "logits" }));
        let log = |probability: f64| probability.max(1e-12).ln();
        let logit = |&score: &f32| match (f64::from(score), probabilities) {
            (score, false) => score,
            (score, true) if scores.width == 1 => log(score) - log(1.0 - score),
            (score, true) => log(score),
        };
        let values = scores.values.iter().map(|score| (logit(score) / SCORE_STEP).floor() as i64).collect();
        Ok(Self { values, width: scores.width, step: SCORE_STEP, kind: Some(kind) })
    }

    pub fn row(&self, event: usize) -> &[i64] {
        &self.values[event * self.width..][..self.width]
    }

    /// The class of the highest logit; 0 or 1 for a single logit.
    pub fn best_class(&self, event: usize) -> usize {
        self.class_of(self.decide(&Rule::highest_logit(self.width), event))
    }

    /// The class that a decision by the highest logit names.
    pub fn class_of(&self, decision: Decision) -> usize {
        if self.width == 1 { decision.0 as usize } else { decision.0.trailing_zeros() as usize }
    }

    pub fn decide(&self, rule: &Rule, event: usize) -> Decision {
        rule.decide(self.row(event), self.step)
    }
}

pub(crate) struct Sample {
    pub events: Events,
    pub logits: Logits,
    /// Each event's true class.
    pub labels: Option<Vec<u32>>,
    weights: Option<Vec<f64>>,
    /// The events in shuffled order, the held-out ones first.
    order: Vec<u32>,
    held: usize,
}

impl Sample {
    pub fn new(loaded: Loaded, logits: Logits, labels: Option<Vec<u32>>, config: &Config) -> Self {
        let mut sample =
            Self { events: loaded.events, logits, labels, weights: loaded.weights, order: Vec::new(), held: 0 };
        sample.split(sample.events.len(), config);
        sample
    }

    /// Holds out the events that a build from the `first` ones alone would.
    pub fn split(&mut self, first: usize, config: &Config) {
        self.order = (0..self.events.len() as u32).collect();
        self.order[..first].shuffle(&mut random::seeded(config.seed));
        self.held = (config.holdout * first as f64).ceil() as usize;
    }

    /// The events that play no part in training, or in the map while it is judged.
    pub fn held(&self) -> impl ExactSizeIterator<Item = usize> + Clone {
        self.order[..self.held].iter().map(|&event| event as usize)
    }

    /// The other events, in shuffled order.
    pub fn fit(&self) -> impl ExactSizeIterator<Item = usize> + Clone {
        self.order[self.held..].iter().map(|&event| event as usize)
    }

    pub fn weight(&self, event: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[event])
    }
}

/// The code of every event of a sample.
pub(crate) struct Codes {
    pub fingerprinter: Fingerprinter,
    /// The distinct codes.
    distinct: Vec<(Fingerprint, Vec<i64>)>,
    /// Each event's index among them.
    index: Vec<u32>,
}

impl Codes {
    pub fn new(early_exit: &EarlyExit, scheme: Scheme, events: &Events) -> Self {
        let (evaluator, fingerprinter) = (early_exit.graph.evaluator(), Fingerprinter::new(early_exit, scheme));
        let mut codes = Self { fingerprinter, distinct: Vec::new(), index: Vec::with_capacity(events.len()) };
        let mut known: HashMap<Vec<i64>, u32> = HashMap::new();
        for chunk in events.values().chunks(CHUNK_VALUES.div_ceil(events.width()) * events.width()) {
            for code in evaluator.evaluate(chunk).chunks(evaluator.width()) {
                let index = known.get(code).copied().unwrap_or_else(|| {
                    known.insert(code.to_vec(), codes.distinct.len() as u32);
                    codes.distinct.push((codes.fingerprinter.fingerprint(code), code.to_vec()));
                    codes.distinct.len() as u32 - 1
                });
                codes.index.push(index);
            }
        }
        codes
    }

    pub fn fingerprint(&self, event: usize) -> Fingerprint {
        self.distinct[self.index[event] as usize].0
    }

    /// Adds the votes of `events`.
    pub fn vote(
        &self,
        votes: &mut Votes,
        rule: &Rule,
        logits: &Logits,
        events: impl Iterator<Item = usize>,
    ) -> Result<()> {
        for event in events {
            let (fingerprint, code) = &self.distinct[self.index[event] as usize];
            votes.add(*fingerprint, code, logits.decide(rule, event))?;
        }
        Ok(())
    }
}
