//! Whether a trigger is what was asked for. Each check gives its problems as sentences.

use itertools::Itertools;
use phaze_map::Decision;
use phaze_points::HeldOutMap;

use crate::{BitFigures, Figures, Proportion, percent, proportion::Count};

/// A trigger that surely misses more often than this is useless.
const USELESS_MISSES: f64 = 0.1;

/// How much of its held-out background, and of its held-out signal, each bit of a map passes.
pub struct Passed(Vec<[Proportion; 2]>);

impl Passed {
    /// Measures `map`, with 99.9% intervals.
    pub fn new(map: &HeldOutMap) -> Self {
        let bit = |index: usize| {
            let ((source, codes), sample) = (map.background(index), map.sample);
            let set = |answer: Option<Decision>| answer.is_some_and(|decision| decision.has(index));
            let background = source.held().filter(|&event| map.is_background(index, event));
            let signal = sample.held().filter(|&event| map.is_signal(index, event));
            [
                Count::of(background.map(|event| (set(map.look_up(codes.fingerprint(event))), source.weight(event)))),
                Count::of(signal.map(|event| (set(map.answer(event)), sample.weight(event)))),
            ]
            .map(Count::surely)
        };
        Self((0..map.points.len()).map(bit).collect())
    }

    /// The bits of `map` that do not keep the rate which they were asked for, or which have moved away from these
    /// figures now that the held-out events have voted in it.
    pub fn problems(&self, map: &HeldOutMap) -> Vec<String> {
        let bits = map.points.iter().zip(&self.0).zip(Self::new(map).0);
        let problems = bits.filter_map(|((point, [rate, efficiency]), [shipped_rate, shipped_efficiency])| {
            let (name, requested) = (&point.bit.name, point.requested?);
            if !rate.allows(requested) {
                return Some(format!(
                    "trigger bit {name:?} passes {rate} of the held-out background, not the {} asked for: the code is too \
                     coarse there. Build with this bit in phaze.toml, or ask for another rate",
                    percent(requested)
                ));
            }
            // Events that have voted are answered a little better, which is no fault.
            let kept = rate.allows(shipped_rate.value) && shipped_efficiency.value >= efficiency.interval[0];
            (!kept).then(|| format!("trigger bit {name:?} moved when the held-out events voted, so its figures do not hold; build from more events"))
        });
        problems.collect()
    }
}

/// Why the trigger with these `figures` is useless, if it is: it misses too often, or no bit follows the teacher.
pub fn uselessness(map: &HeldOutMap, figures: &Figures) -> Option<String> {
    let (sample, [misses, ..]) = (map.sample, figures.heldout.proportions());
    if (0..sample.events.len()).map(|event| map.full(event)).all_equal() {
        return Some("the teacher decides every event alike; check its weights, its inputs and the thresholds".into());
    }
    if misses.interval[0] > USELESS_MISSES {
        let events = sample.counted();
        return Some(format!(
            "{misses} of the held-out events miss: {events} different events are too few to fill the map"
        ));
    }
    let is_chance = |(index, bit): (usize, &BitFigures)| {
        let fires = |event: usize| map.answer(event).is_some_and(|decision| decision.has(index));
        let chance = Proportion::of(sample.held().map(|event| (fires(event), sample.weight(event)))).value;
        let is_constant = (0..sample.events.len()).map(|event| map.full(event).has(index)).all_equal();
        is_constant || bit.overlap().is_some_and(|overlap| overlap.interval[1] <= chance.midpoint(1.0))
    };
    let cause = match sample.outputs.kind {
        Some(_) => "are the scores in the order of the events, and do they follow from these features?",
        None => "the early exit is too small or trained too briefly for this model; see [early_exit]",
    };
    figures
        .bits
        .iter()
        .enumerate()
        .all(is_chance)
        .then(|| format!("every bit selects nearer by chance than as the teacher does: {cause}"))
}
