//! Whether a trigger is what was asked for. Each check gives its problems as sentences.

use phaze_points::HeldOutMap;

use crate::{Bit, Proportion, Unseen, percent, proportion::Count};

/// A trigger that surely misses more often than this is useless.
const USELESS_MISSES: f64 = 0.1;

/// The `bits` that do not keep the rate which they were asked for on the `unseen` events, or which answer these
/// otherwise in the map that is `shipped`, where they have voted.
pub fn broken_rates(bits: &[Bit], unseen: &Unseen, shipped: &Unseen) -> Vec<String> {
    let problem = |bit: &Bit| {
        let (name, requested) = (&bit.name, bit.requested?);
        let [[rate, efficiency], [shipped_rate, shipped_efficiency]] = [unseen, shipped].map(|events| {
            let background = bit.passing(events.background(bit), |event| bit.is_background(event));
            [background, bit.passing(&events.main, |event| bit.is_signal(event))].map(|(trigger, _)| trigger.surely())
        });
        if !rate.allows(requested) {
            let (_, teacher) = bit.passing(unseen.background(bit), |event| bit.is_background(event));
            let cause = match teacher.map(Count::share).filter(|teacher| !teacher.allows(requested)) {
                Some(teacher) => format!("the teacher passes {teacher} of it. Give more events, or another seed"),
                None => {
                    "the code is too coarse there. Give this bit to `build`, take a larger early exit, or ask for another rate".into()
                }
            };
            let requested = percent(requested);
            return Some(format!(
                "trigger bit {name:?} passes {rate} of the held-out background, not the {requested} asked for: {cause}"
            ));
        }
        // Events that have voted are answered a little better, which is no fault.
        let kept = rate.allows(shipped_rate.value) && shipped_efficiency.value >= efficiency.interval[0];
        (!kept).then(|| format!("trigger bit {name:?} moved when the held-out events voted, so its figures do not hold; build from more events"))
    };
    bits.iter().filter_map(problem).collect()
}

/// Why `map` is useless, if it is: it misses the `unseen` events too often, or none of its `bits` follows the teacher.
pub fn uselessness(map: &HeldOutMap, bits: &[Bit], Unseen { main, .. }: &Unseen) -> Option<String> {
    let (events, first, misses) = (map.sample.events.len(), map.full(0), main.misses());
    let varying = (0..events).fold(0, |varying, event| varying | (map.full(event).0 ^ first.0));
    if varying == 0 {
        return Some("the teacher decides every event alike; check its weights, its inputs and the thresholds".into());
    }
    if misses.interval[0] > USELESS_MISSES {
        let events = map.sample.counted();
        return Some(format!(
            "{misses} of the held-out events miss: {events} different events are too few to fill the map"
        ));
    }
    let is_chance = |bit: &Bit| {
        let Proportion { value: chance, .. } = main.share(|event| event.decision.has(bit.index));
        let is_constant = (varying >> bit.index) & 1 == 0;
        is_constant || main.overlap(bit.index).is_some_and(|overlap| overlap.interval[1] <= chance.midpoint(1.0))
    };
    let cause = match map.sample.outputs.kind {
        Some(_) => "are the scores in the order of the events, and do they follow from these features?",
        None => "the early exit is too small or trained too briefly for this model; see [early_exit]",
    };
    bits.iter().all(is_chance).then(|| format!("every bit selects nearer by chance than as the teacher does: {cause}"))
}
