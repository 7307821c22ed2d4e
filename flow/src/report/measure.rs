//! Measures the figures on the held-out events.

use std::collections::HashMap;

use itertools::Itertools;
use phaze_map::{Decision, Rule, TriggerBit};
use phaze_net::EarlyExit;

use super::{Accuracy, BitFigures, Budget, Figures, Losses, Passing};
use crate::{
    Config, Proportion,
    build::{sample::Logits, trial::Trial, working_points::WorkingPoint},
};

/// The most held-out events behind a curve.
const CURVE_EVENTS: usize = 200_000;
/// The points that a curve has in each power of ten.
const POINTS_PER_DECADE: f64 = 16.0;

/// The trial, with the dense head's logits for its held-out events.
struct Judge<'a> {
    trial: &'a Trial<'a>,
    head: Logits,
    /// Each held-out event's row in `head`.
    rows: HashMap<usize, usize>,
    config: &'a Config,
}

impl Figures {
    pub(crate) fn new(
        trial: &Trial,
        points: &[WorkingPoint],
        early_exit: &EarlyExit,
        classes: &[String],
        config: &Config,
    ) -> Self {
        let (sample, width) = (trial.sample, trial.sample.logits.width);
        let head = phaze_train::head_logits(early_exit, width, sample.events.select(sample.held()).values());
        let judge = Judge {
            trial,
            head: Logits::new(head, width, phaze_train::HEAD_STEP),
            rows: sample.held().zip(0..).collect(),
            config,
        };
        let head = |event: usize| judge.head.decide(&trial.rule, judge.rows[&event]);
        let wrong_hit = |event: usize| trial.answer(event).is_some_and(|answer| answer != trial.full(event));
        let heldout = trial.held_out();
        let accuracy = |decide: &dyn Fn(usize) -> Option<Decision>| {
            trial.share(|event| decide(event).map(|d| sample.logits.class_of(d)) == Some(judge.truth(event)))
        };
        let bits = match &trial.rule {
            Rule::Bits(bits) => bits.clone(),
            Rule::Plurality { .. } => (0..width).map(|class| one_against_all(class, classes)).collect(),
        };
        Self {
            budget: Budget::new(config.miss_rate, heldout.proportions()[0]),
            losses: Losses {
                early_exit: trial.share(|event| wrong_hit(event) && head(event) != trial.full(event)).value,
                mixed_votes: trial.share(|event| wrong_hit(event) && head(event) == trial.full(event)).value,
                misses: heldout.miss_rate,
            },
            head_agreement: points.is_empty().then(|| trial.share(|event| head(event) == trial.full(event))),
            accuracy: (sample.labels.is_some() && points.is_empty()).then(|| Accuracy {
                trigger: accuracy(&|event| trial.answer(event)),
                head: accuracy(&|event| Some(head(event))),
                full_model: accuracy(&|event| Some(trial.full(event))),
            }),
            labelled: sample.labels.is_some(),
            bits: bits.iter().enumerate().map(|(index, bit)| judge.bit(index, bit, points.get(index))).collect(),
            confusion: judge.confusion(classes.len()),
            misses_by_size: misses_by_size(trial),
            heldout,
        }
    }
}

fn one_against_all(class: usize, classes: &[String]) -> TriggerBit {
    let against = (0..classes.len()).filter(|&other| other != class).collect();
    TriggerBit {
        name: classes[class].clone(),
        signal: vec![class],
        against,
        threshold: 0.0,
        share: 0.5,
        pooling: Default::default(),
    }
}

impl Judge<'_> {
    /// An event's label, or else the full model's best class.
    fn truth(&self, event: usize) -> usize {
        let sample = self.trial.sample;
        sample.labels.as_ref().map_or_else(|| sample.logits.best_class(event), |labels| labels[event] as usize)
    }

    fn bit(&self, index: usize, bit: &TriggerBit, point: Option<&WorkingPoint>) -> BitFigures {
        let (trial, sample) = (self.trial, self.trial.sample);
        let is_signal = |event: usize| match sample.logits.width {
            1 => (self.truth(event) == 1) != bit.signal.is_empty(),
            _ => bit.signal.contains(&self.truth(event)),
        };
        let (source, codes) = point.map_or((sample, trial.codes), |point| point.background(sample, trial.codes));
        let signal = sample.held().filter(|&event| is_signal(event));
        let background = source
            .held()
            .filter(|&event| point.map_or_else(|| !is_signal(event), |point| point.is_background(source, event)));
        let passing = |background_passes: &dyn Fn(usize) -> bool, signal_passes: &dyn Fn(usize) -> bool| {
            let pass_fraction =
                Proportion::of(background.clone().map(|event| (background_passes(event), source.weight(event))));
            let hz = |fraction: f64| fraction * self.config.collision_rate_hz();
            let efficiency = Proportion::of(signal.clone().map(|event| (signal_passes(event), sample.weight(event))));
            Passing {
                pass_fraction,
                rate_hz: hz(pass_fraction.value),
                rate_hz_interval: pass_fraction.interval.map(hz),
                efficiency,
            }
        };
        let set = |answer: Option<Decision>| answer.is_some_and(|decision| decision.has(index));

        let score = |logits: &Logits, event: usize| bit.score(logits.row(event), logits.step);
        let mut entries = HashMap::new();
        for event in sample.fit().take(4 * CURVE_EVENTS) {
            let (sum, count) = entries.entry(trial.codes.fingerprint(event)).or_insert((0.0, 0.0));
            (*sum, *count) = (*sum + score(&sample.logits, event), *count + 1.0);
        }
        let in_map =
            |event: usize| entries.get(&trial.codes.fingerprint(event)).map_or(f64::MIN, |(sum, count)| sum / count);
        // A background from another file has no dense-head logits, so curves use the build events.
        let against = |event: usize| {
            point
                .filter(|_| std::ptr::eq(source, sample))
                .map_or_else(|| !is_signal(event), |p| p.is_background(sample, event))
        };
        let curve = |score: &dyn Fn(usize) -> f64| {
            let weights = |event: usize| {
                [against(event), is_signal(event)].map(|counts| f64::from(counts) * sample.weight(event))
            };
            curve(sample.held().take(CURVE_EVENTS).map(|event| (score(event), weights(event))).collect())
        };
        BitFigures {
            name: bit.name.clone(),
            requested_pass_fraction: point.and_then(|point| point.requested),
            trigger: passing(&|event| set(trial.look_up(codes.fingerprint(event))), &|event| set(trial.answer(event))),
            full_model: passing(&|event| source.logits.decide(&trial.rule, event).has(index), &|event| {
                trial.full(event).has(index)
            }),
            curves: [
                curve(&in_map),
                curve(&|event| score(&self.head, self.rows[&event])),
                curve(&|event| score(&sample.logits, event)),
            ],
        }
    }

    fn confusion(&self, classes: usize) -> Vec<Vec<f64>> {
        let bits = self.trial.rule.bits();
        let (mut rows, mut totals) = (vec![vec![0.0; bits + 1]; classes], vec![0.0; classes]);
        for event in self.trial.sample.held() {
            let (class, weight, answer) =
                (self.truth(event), self.trial.sample.weight(event), self.trial.answer(event));
            totals[class] += weight;
            let counts =
                |column: usize| answer.map_or(column == bits, |decision| column < bits && decision.has(column));
            rows[class].iter_mut().enumerate().for_each(|(column, cell)| *cell += f64::from(counts(column)) * weight);
        }
        let share = |(row, total): (Vec<f64>, f64)| {
            row.iter().map(|cell| if total > 0.0 { cell / total } else { 0.0 }).collect()
        };
        rows.into_iter().zip(totals).map(share).collect()
    }
}

/// From each event's score and its weights as background and as signal, the shares of both above a falling cut.
fn curve(mut events: Vec<(f64, [f64; 2])>) -> Vec<[f64; 2]> {
    events.sort_by(|a, b| b.0.total_cmp(&a.0));
    let totals = [0, 1].map(|side| events.iter().map(|event| event.1[side]).sum::<f64>());
    let cuts = events.chunk_by(|a, b| a.0 == b.0).scan([0.0; 2], |passed, equal| {
        *passed = [0, 1].map(|side| passed[side] + equal.iter().map(|event| event.1[side]).sum::<f64>());
        Some([0, 1].map(|side| passed[side] / totals[side]))
    });
    let bin = |point: &[f64; 2]| (point[0].log10() * POINTS_PER_DECADE).ceil();
    let visible = cuts.filter(|point| point[0] > 0.0 && point.iter().all(|share| share.is_finite()));
    visible.coalesce(|a, b| if bin(&a) == bin(&b) { Ok(b) } else { Err((a, b)) }).collect()
}

fn misses_by_size(trial: &Trial) -> Vec<(usize, Proportion)> {
    let mut first_seen = HashMap::new();
    trial
        .sample
        .fit()
        .enumerate()
        .for_each(|(rank, event)| _ = first_seen.entry(trial.codes.fingerprint(event)).or_insert(rank));
    let sizes = std::iter::successors(Some(trial.sample.fit().len()), |&size| (size >= 32).then_some(size / 2));
    let misses = |size: usize| {
        trial.share(|event| first_seen.get(&trial.codes.fingerprint(event)).is_none_or(|&rank| rank >= size))
    };
    sizes.take(12).map(|size| (size, misses(size))).collect()
}
