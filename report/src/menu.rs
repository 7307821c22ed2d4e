//! A trigger's bits together: their total rate, what each adds to it, and what they share.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Against, Answered, Answers, Bit, Proportion, proportion::Count};

/// A share of the background, and that share of the collisions.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Rate {
    /// The background's share.
    pub pass_fraction: Proportion,
    /// That share of the collisions, in Hz.
    pub rate_hz: f64,
    /// Its interval.
    pub rate_hz_interval: [f64; 2],
}

impl Rate {
    /// The rate of this share of so many collisions a second.
    pub fn new(pass_fraction: Proportion, collisions: f64) -> Self {
        let hz = |fraction: f64| fraction * collisions;
        Self { pass_fraction, rate_hz: hz(pass_fraction.value), rate_hz_interval: pass_fraction.interval.map(hz) }
    }
}

/// The rates of all bits on one background.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Menu {
    /// The sample that holds it.
    pub sample: String,
    /// Its events: those of the classes that every bit with a `background` names.
    pub events: usize,
    /// The rate at which any bit is set.
    pub total: Rate,
    /// For each bit, the rate at which it alone is set. Without the bit, the total would be that much lower.
    pub pure: Vec<Rate>,
    /// For each pair of bits, the rate at which both are set.
    pub both: Vec<Vec<Rate>>,
}

impl Menu {
    /// Measures `bits` on `sample`, unless they have no background in common.
    pub(crate) fn new(bits: &[Bit], sample: &Answers, collisions: f64) -> Option<Self> {
        let common =
            |event: &Answered| bits.iter().all(|bit| bit.against == Against::Others || bit.is_background(event));
        // Few decisions occur, so each rate is a short sum.
        let (mut events, mut sums) = (0, BTreeMap::<u32, [f64; 2]>::new());
        for &Answered { decision, weight, .. } in sample.events.iter().filter(|event| common(event)) {
            let [sum, squares] = sums.entry(decision.0).or_default();
            (events, *sum, *squares) = (events + 1, *sum + weight, *squares + weight * weight);
        }
        let rate = |passes: &dyn Fn(u32) -> bool| {
            let count = Count::of_groups(sums.iter().map(|(&mask, &sums)| (passes(mask), sums)));
            Rate::new(count.share(), collisions)
        };
        let masks = || bits.iter().map(|bit| 1u32 << bit.index);
        let both = |first: u32| masks().map(|second| rate(&|mask| mask & first != 0 && mask & second != 0)).collect();
        (events > 0).then(|| Self {
            sample: sample.name.clone(),
            events,
            total: rate(&|mask| mask != 0),
            pure: masks().map(|own| rate(&|mask| mask == own)).collect(),
            both: masks().map(both).collect(),
        })
    }
}
