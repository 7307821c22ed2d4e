//! Which events miss: a low miss rate says little if the misses are the signal.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{Answered, Answers, Proportion};

/// The bands of the teacher's score for a bit.
pub(crate) const BANDS: [&str; 4] =
    ["rejected", "selected: lower half", "selected: next 40%", "selected: clearest 10%"];

/// The misses among some events.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Misses {
    /// Which events.
    pub name: String,
    /// How many they are.
    pub events: usize,
    /// The share of them that misses.
    pub miss_rate: Proportion,
}

impl Misses {
    /// Measures `events`, unless there are none.
    pub(crate) fn of<'a>(name: &str, events: impl Iterator<Item = &'a Answered>) -> Option<Self> {
        let mut count = 0;
        let miss_rate = Proportion::of(events.inspect(|_| count += 1).map(|event| (!event.hit, event.weight)));
        (count > 0).then(|| Self { name: name.into(), events: count, miss_rate })
    }

    /// Those of each class that has events in `sample`.
    pub(crate) fn by_class(sample: &Answers, classes: &[String]) -> Vec<Self> {
        let of = |(name, class): (&String, u32)| {
            Self::of(name, sample.events.iter().filter(|event| event.class == Some(class)))
        };
        classes.iter().zip(0..).filter_map(of).collect()
    }

    /// Those in each of the [`BANDS`] of the teacher's `scores` for `bit`.
    pub(crate) fn by_score(sample: &Answers, bit: usize, scores: &[f64]) -> Vec<Self> {
        let selected = sample.events.iter().zip(scores).filter(|(event, _)| event.is_selected(bit));
        let rising = selected.sorted_by(|a, b| a.1.total_cmp(b.1)).map(|(event, _)| event).collect_vec();
        let ends = [0, rising.len() / 2, rising.len() * 9 / 10, rising.len()];
        let bands = BANDS[1..].iter().zip(ends.into_iter().tuple_windows());
        let bands = bands.map(|(name, (start, end))| Self::of(name, rising[start..end].iter().copied()));
        let rejected = Self::of(BANDS[0], sample.events.iter().filter(|event| !event.is_selected(bit)));
        [rejected].into_iter().chain(bands).flatten().collect()
    }
}
