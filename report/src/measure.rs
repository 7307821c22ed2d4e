//! Measures the figures on the held-out events.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use phaze_map::{Decision, Pooling, Rule, TriggerBit, Votes};
use phaze_points::{HeldOutMap, Outputs, WorkingPoint};
use phaze_settings::Config;

use crate::{Accuracy, BitFigures, Budget, Figures, HeldOut, Losses, Passing, Proportion};

/// The most held-out events behind a curve.
const CURVE_EVENTS: usize = 200_000;
/// The points that a curve has in each power of ten.
const POINTS_PER_DECADE: f64 = 16.0;

/// The map, with the dense head's logits for its held-out events.
struct Gauge<'a> {
    map: &'a HeldOutMap<'a>,
    head: Outputs,
    /// Each held-out event's row in `head`.
    rows: HashMap<usize, usize>,
    config: &'a Config,
}

/// The weighted share of the held-out events that pass `test`.
fn share(map: &HeldOutMap, test: impl Fn(usize) -> bool) -> Proportion {
    Proportion::of(map.sample.held().map(|event| (test(event), map.sample.weight(event))))
}

impl HeldOut {
    /// Measures `map`.
    pub fn new(map: &HeldOutMap) -> Self {
        let misses = share(map, |event| map.answer(event).is_none());
        let agreement = share(map, |event| map.answer(event) == Some(map.full(event)));
        let mut entries = BTreeMap::new();
        for (event, decision) in map.sample.fit().map(|event| (event, map.full(event))) {
            let (first, mixed) = entries.entry(map.codes.fingerprint(event)).or_insert((decision, false));
            *mixed |= *first != decision;
        }
        let mixed = Proportion::of(entries.values().map(|&(_, mixed)| (mixed, 1.0)));
        Self {
            events: map.sample.different_held(),
            miss_rate: misses.value,
            miss_rate_interval: misses.interval,
            agreement: agreement.value,
            agreement_interval: agreement.interval,
            borrowed: Some(share(map, |event| map.is_borrowed(event))),
            silent: share(map, |event| map.full(event) == Decision::default()).value,
            mixed_entries: mixed.value,
            mixed_entries_interval: mixed.interval,
        }
    }
}

impl Figures {
    /// Measures `map`. `head` holds the outputs that a plain head on its early exit gives for the held-out events.
    pub fn new(map: &HeldOutMap, head: Outputs, classes: &[String], config: &Config) -> Self {
        let (sample, width, points) = (map.sample, map.sample.outputs.width, map.points);
        let gauge = Gauge { map, head, rows: sample.held().zip(0..).collect(), config };
        let head = |event: usize| gauge.head.decide(&map.rule, gauge.rows[&event]);
        let wrong_hit = |event: usize| map.answer(event).is_some_and(|answer| answer != map.full(event));
        let heldout = HeldOut::new(map);
        let accuracy = |decide: &dyn Fn(usize) -> Option<Decision>| {
            share(map, |event| decide(event).map(|d| sample.outputs.class_of(d)) == Some(sample.class(event)))
        };
        let bits = match &map.rule {
            Rule::Bits(bits) => bits.clone(),
            Rule::Plurality { .. } => {
                let pooling = Pooling::of(sample.outputs.meaning, width);
                (0..width).map(|class| one_against_all(class, classes, pooling)).collect()
            }
        };
        Self {
            budget: Budget::new(config.miss_rate, heldout.proportions()[0]),
            losses: Losses {
                early_exit: share(map, |event| wrong_hit(event) && head(event) != map.full(event)).value,
                mixed_votes: share(map, |event| wrong_hit(event) && head(event) == map.full(event)).value,
                misses: heldout.miss_rate,
            },
            head_agreement: points.is_empty().then(|| share(map, |event| head(event) == map.full(event))),
            accuracy: (sample.labels.is_some() && points.is_empty() && sample.outputs.has_best_class()).then(|| {
                Accuracy {
                    trigger: accuracy(&|event| map.answer(event)),
                    head: accuracy(&|event| Some(head(event))),
                    full_model: accuracy(&|event| Some(map.full(event))),
                }
            }),
            labelled: sample.labels.is_some(),
            bits: bits.iter().enumerate().map(|(index, bit)| gauge.bit(index, bit, points.get(index))).collect(),
            confusion: gauge.confusion(classes.len()),
            misses_by_size: misses_by_size(map),
            heldout,
        }
    }
}

fn one_against_all(class: usize, classes: &[String], pooling: Pooling) -> TriggerBit {
    let against = (0..classes.len()).filter(|&other| other != class).collect();
    TriggerBit { against, pooling, ..TriggerBit::of_output(&classes[class], class) }
}

impl Gauge<'_> {
    fn bit(&self, index: usize, bit: &TriggerBit, point: Option<&WorkingPoint>) -> BitFigures {
        let (map, sample) = (self.map, self.map.sample);
        let is_signal = |event: usize| map.is_signal(index, event);
        let (source, codes) = map.background(index);
        let signal = sample.held().filter(|&event| is_signal(event));
        let background = source.held().filter(|&event| map.is_background(index, event));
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

        let score = |outputs: &Outputs, event: usize| outputs.score(bit, event);
        let mut entries = HashMap::new();
        for event in sample.fit().take(4 * CURVE_EVENTS) {
            let (sum, count) = entries.entry(map.codes.fingerprint(event)).or_insert((0.0, 0.0));
            (*sum, *count) = (*sum + score(&sample.outputs, event), *count + 1.0);
        }
        let in_map =
            |event: usize| entries.get(&map.codes.fingerprint(event)).map_or(f64::MIN, |(sum, count)| sum / count);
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
        let trigger = passing(&|event| set(map.look_up(codes.fingerprint(event))), &|event| set(map.answer(event)));
        let selected = sample.held().filter(|&event| map.full(event).has(index));
        let overlap = Proportion::of(selected.map(|event| (set(map.answer(event)), sample.weight(event))));
        BitFigures {
            pass_fraction: Some(trigger.pass_fraction.value),
            overlap: Some(overlap.value),
            overlap_interval: Some(overlap.interval),
            name: bit.name.clone(),
            requested_pass_fraction: point.and_then(|point| point.requested),
            trigger,
            full_model: passing(&|event| source.outputs.decide(&map.rule, event).has(index), &|event| {
                map.full(event).has(index)
            }),
            curves: [
                curve(&in_map),
                curve(&|event| score(&self.head, self.rows[&event])),
                curve(&|event| score(&sample.outputs, event)),
            ],
        }
    }

    fn confusion(&self, classes: usize) -> Vec<Vec<f64>> {
        let bits = self.map.rule.bits();
        let (mut rows, mut totals) = (vec![vec![0.0; bits + 1]; classes], vec![0.0; classes]);
        for event in self.map.sample.held() {
            let (class, weight, answer) =
                (self.map.sample.class(event), self.map.sample.weight(event), self.map.answer(event));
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

fn misses_by_size(map: &HeldOutMap) -> Vec<(usize, Proportion)> {
    let HeldOutMap { sample, codes, rule, .. } = map;
    let halves = std::iter::successors(Some(sample.fit().len()), |&size| (size >= 32).then_some(size / 2));
    let (mut votes, mut cast, mut curve) = (Votes::new(rule), 0, Vec::new());
    for size in halves.take(12).collect_vec().into_iter().rev() {
        let events = sample.fit().take(size).skip(std::mem::replace(&mut cast, size));
        codes.vote(&mut votes, rule, &sample.outputs, events).expect("these events have voted together before");
        let pools = votes.pools(&codes.fingerprinter);
        curve.insert(0, (size, share(map, |event| !pools.contains_key(&codes.fingerprint(event)))));
    }
    curve
}
