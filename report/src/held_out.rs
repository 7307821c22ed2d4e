//! Measures a build on the events that it held out.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use phaze_map::{Decision, Fingerprint, Pools, Votes};
use phaze_points::{Codes, HeldOutMap, Outputs, Sample};
use phaze_settings::Config;

use crate::{Accuracy, Answered, Answers, Bit, Budget, Figures, HeldOut, Losses, Proportion, Ranked, Samples};

/// The most events whose scores rank the map's entries.
const RANKING_EVENTS: usize = 2_000_000;
/// Less than any step between two entries' shares that a plot could show.
const TIE_BREAK: f64 = 1e-9;

/// How a map answers the held-out events.
pub struct Unseen {
    /// The build's own.
    pub(crate) main: Answers,
    /// Those of each bit that has a background of its own.
    pub(crate) own: Vec<Option<Answers>>,
}

impl Unseen {
    /// Looks them up in `map`.
    pub fn new(map: &HeldOutMap) -> Self {
        let own = map.points.iter().enumerate().map(|(index, point)| {
            let name = || format!("the background of {}", point.bit.name);
            point.own.as_ref().map(|_| answers(name(), map, map.background(index)))
        });
        Self { main: answers("all events".into(), map, (map.sample, &map.codes)), own: own.collect() }
    }

    /// The least overlap with the teacher among the `bits`.
    pub fn weakest_overlap(&self, bits: &[Bit]) -> Option<f64> {
        bits.iter().filter_map(|bit| self.main.overlap(bit.index)).map(|share| share.value).reduce(f64::min)
    }

    /// The sample that holds the background of `bit`.
    pub(crate) fn background(&self, bit: &Bit) -> &Answers {
        self.own.get(bit.index).and_then(Option::as_ref).unwrap_or(&self.main)
    }
}

fn answers(name: String, map: &HeldOutMap, (sample, codes): (&Sample, &Codes)) -> Answers {
    let classed = sample.labels.is_some() || sample.outputs.has_best_class();
    let answered = |event: usize| {
        let found = map.look_up(codes.address(event));
        Answered {
            hit: found.decision.is_some(),
            decision: found.given(),
            teacher: Some(codes.decide(&map.rule, &sample.outputs, event)),
            class: classed.then(|| sample.class(event) as u32),
            weight: sample.weight(event),
        }
    };
    Answers { name, events: sample.held().map(answered).collect(), versus: Vec::new() }
}

/// The weighted share of the held-out events that pass `test`.
fn share(map: &HeldOutMap, test: impl Fn(usize) -> bool) -> Proportion {
    Proportion::of(map.sample.held().map(|event| (test(event), map.sample.weight(event))))
}

impl HeldOut {
    /// Measures `map`, which answered the events that it has not seen so.
    pub fn new(map: &HeldOutMap, Unseen { main, .. }: &Unseen) -> Self {
        let (misses, agreement, mut entries) = (main.misses(), main.share(Answered::agrees), BTreeMap::new());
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
            silent: main.silent(),
            mixed_entries: mixed.value,
            mixed_entries_interval: mixed.interval,
        }
    }
}

impl Figures {
    /// Measures the `bits` of `map`. `head` holds what a plain head on its early exit gives for the held-out events.
    pub fn new(
        map: &HeldOutMap,
        unseen: &Unseen,
        bits: &[Bit],
        head: &Outputs,
        classes: &[String],
        config: &Config,
    ) -> Self {
        let (sample, heldout, by_default) = (map.sample, HeldOut::new(map, unseen), map.points.is_empty());
        let head_decides = |(row, event)| map.rule.decide_at(head.row(row), head.step, map.codes.code(event));
        let with_head = || unseen.main.events.iter().zip(sample.held().enumerate().map(head_decides));
        let share = |test: &dyn Fn(&Answered, Decision) -> bool| {
            Proportion::of(with_head().map(|(event, head)| (test(event, head), event.weight)))
        };
        let outvoted = |head_agrees: bool| {
            share(&|event, head| event.hit && !event.agrees() && (Some(head) == event.teacher) == head_agrees).value
        };
        let accuracy = |decide: fn(&Answered, Decision) -> Option<Decision>| {
            share(&|event, head| decide(event, head).map(|made| sample.outputs.class_of(made) as u32) == event.class)
        };
        let (own, pools) = (unseen.own.iter().enumerate(), map.pools());
        let samples = Samples {
            main: ranked(&unseen.main, (map, &pools), (sample, &map.codes), Some(head)),
            own: own
                .map(|(index, own)| Some(ranked(own.as_ref()?, (map, &pools), map.background(index), None)))
                .collect(),
            labelled: sample.labels.is_some(),
            signals: Vec::new(),
            versus: &[],
            collisions: config.collision_rate_hz(),
            classes,
        };
        Self {
            budget: Budget::new(config.miss_rate, heldout.proportions()[0]),
            losses: Losses { early_exit: outvoted(false), mixed_votes: outvoted(true), misses: heldout.miss_rate },
            head_agreement: by_default.then(|| share(&|event, head| Some(head) == event.teacher)),
            accuracy: (sample.labels.is_some() && by_default && sample.outputs.has_best_class()).then(|| Accuracy {
                trigger: accuracy(|event, _| event.hit.then_some(event.decision)),
                head: accuracy(|_, head| Some(head)),
                full_model: accuracy(|event, _| event.teacher),
            }),
            selection: samples.measure(bits),
            misses_by_size: misses_by_size(map),
            heldout,
        }
    }
}

/// Ranks the held-out events of `sample`. Entries with equal shares, as when all their events pass, rank by the
/// teacher's mean score.
fn ranked<'a>(
    answers: &'a Answers,
    (map, pools): (&'a HeldOutMap, &'a Pools),
    (sample, codes): (&'a Sample, &'a Codes),
    head: Option<&'a Outputs>,
) -> Ranked<'a> {
    let rank = move |bit: &Bit| {
        let (voters, mut entries) = (map.sample.fit().take(RANKING_EVENTS), HashMap::<Fingerprint, [f64; 2]>::new());
        for (event, score) in voters.clone().zip(bit.scores(&map.rule, &map.sample.outputs, voters)) {
            let [sum, count] = entries.entry(map.codes.fingerprint(event)).or_default();
            (*sum, *count) = (*sum + score, *count + 1.0);
        }
        let mean = |event| entries.get(&codes.fingerprint(event)).map_or(0.0, |[sum, count]: &[f64; 2]| sum / count);
        let in_map = |event| bit.share(&map.rule, pools, codes.address(event)) + TIE_BREAK * mean(event).atan();
        [
            Some(sample.held().map(in_map).collect()),
            head.map(|head| bit.scores(&map.rule, head, 0..answers.events.len())),
            Some(bit.scores(&map.rule, &sample.outputs, sample.held())),
        ]
    };
    Ranked { answers, rank: Box::new(rank) }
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
