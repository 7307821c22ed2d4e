//! Each bit's rate on the build's background, for any later map on the same hardware.

use std::collections::BTreeMap;

use phaze_map::{Address, Lookup};
use phaze_points::HeldOutMap;
use serde::{Deserialize, Serialize};

use crate::{Proportion, proportion::Count};

/// Where one bit's background, or that in one of its bins, lies in the map.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Background {
    /// The bit's name, and then any bin's.
    pub name: String,
    /// The bit's number.
    index: usize,
    /// The share of the bit's background that this is.
    pub part: f64,
    /// For a bit that was set by a rate, the passing shares that an update may move it between.
    pub allowed: Option<[f64; 2]>,
    /// For each code, the sums of its background events' weights and of their squares.
    weights: Vec<(Address, [f64; 2])>,
}

/// What an update did to one bit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RateChange {
    /// The bit's name, and then any bin's.
    pub name: String,
    /// The share of the whole background that lies in its bin; one if it is for no bin.
    pub part: f64,
    /// The share of the build's background that passed the old map.
    pub before: Proportion,
    /// The share that passes the new one.
    pub after: Proportion,
}

impl Background {
    /// That of each bit in the `map` that ships, whose bits have these `names`, and then that of each bin of a bit.
    pub fn all<'a>(map: &HeldOutMap, names: impl Iterator<Item = &'a str>) -> Vec<Self> {
        let whole = names.enumerate().map(|(index, name)| {
            Self::new(map, index, name.into(), map.points.get(index).and_then(|point| point.requested), |_| true)
        });
        let binned = map.points.iter().enumerate().filter(|(_, point)| point.bins.is_some());
        let parts = binned.flat_map(|(index, point)| {
            point.parts.iter().enumerate().map(move |(bin, part)| {
                let (name, sample) = (format!("{}, {}", point.bit.name, part.name), map.background(index).0);
                Self::new(map, index, name, part.requested, |event| point.bin(sample, event) == bin)
            })
        });
        whole.chain(parts).collect()
    }

    fn new(
        map: &HeldOutMap,
        index: usize,
        name: String,
        requested: Option<f64>,
        within: impl Fn(usize) -> bool,
    ) -> Self {
        let ((sample, codes), mut weights) = (map.background(index), BTreeMap::new());
        let events = || (0..sample.events.len()).filter(|&event| map.is_background(index, event));
        for event in events().filter(|&event| within(event)) {
            let ([sum, squares], weight) =
                (weights.entry(codes.address(event)).or_insert([0.0; 2]), sample.weight(event));
            (*sum, *squares) = (*sum + weight, *squares + weight * weight);
        }
        let (own, all): (f64, f64) =
            (weights.values().map(|[sum, _]| sum).sum(), events().map(|event| sample.weight(event)).sum());
        let mut background = Self {
            name,
            index,
            part: if all > 0.0 { own / all } else { 1.0 },
            allowed: None,
            weights: weights.into_iter().collect(),
        };
        if let Some(requested) = requested {
            // These events voted, so they pass a little more or less often than new ones. More votes undo that.
            let Proportion { value, interval: [low, high] } = background.passing(|address| map.look_up(address));
            background.allowed = Some([low + (requested - value).min(0.0), high + (requested - value).max(0.0)]);
        }
        background
    }

    /// The share that sets its bit in the map that `look_up` reads, as a hit or as a miss.
    pub fn passing(&self, look_up: impl Fn(Address) -> Lookup) -> Proportion {
        Count::of_groups(self.weights.iter().map(|&(address, sums)| (look_up(address).given().has(self.index), sums)))
            .share()
    }
}
