//! Each bit's rate on the build's background, for any later map on the same hardware.

use std::collections::BTreeMap;

use phaze_map::{Decision, Fingerprint};
use phaze_points::HeldOutMap;
use serde::{Deserialize, Serialize};

use crate::{Proportion, proportion::Count};

/// Where one bit's background lies in the map.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Background {
    /// The bit's name.
    pub name: String,
    /// For a bit that was set by a rate, the passing shares that an update may move it between.
    pub allowed: Option<[f64; 2]>,
    /// For each code, the sums of its background events' weights and of their squares.
    weights: BTreeMap<Fingerprint, [f64; 2]>,
}

/// What an update did to one bit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RateChange {
    /// The bit's name.
    pub name: String,
    /// The share of the build's background that passed the old map.
    pub before: Proportion,
    /// The share that passes the new one.
    pub after: Proportion,
}

impl Background {
    /// That of bit `index`, which has this `name`, in the `map` that ships.
    pub fn new(map: &HeldOutMap, index: usize, name: &str) -> Self {
        let ((sample, codes), mut weights) = (map.background(index), BTreeMap::new());
        for event in (0..sample.events.len()).filter(|&event| map.is_background(index, event)) {
            let ([sum, squares], weight) =
                (weights.entry(codes.fingerprint(event)).or_insert([0.0; 2]), sample.weight(event));
            (*sum, *squares) = (*sum + weight, *squares + weight * weight);
        }
        let mut background = Self { name: name.into(), allowed: None, weights };
        if let Some(requested) = map.points.get(index).and_then(|point| point.requested) {
            // These events voted, so they pass a little more or less often than new ones. More votes undo that.
            let Proportion { value, interval: [low, high] } = background.passing(index, |key| map.look_up(key));
            background.allowed = Some([low + (requested - value).min(0.0), high + (requested - value).max(0.0)]);
        }
        background
    }

    /// The share that sets bit `index` in the map that `look_up` reads.
    pub fn passing(&self, index: usize, look_up: impl Fn(Fingerprint) -> Option<Decision>) -> Proportion {
        let passes = |key: Fingerprint| look_up(key).is_some_and(|decision| decision.has(index));
        Count::of_groups(self.weights.iter().map(|(&key, &sums)| (passes(key), sums))).share()
    }
}
