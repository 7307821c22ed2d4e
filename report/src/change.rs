//! What an update did to a map.

use phaze_map::{Decision, Filling, Lookup};
use serde::{Deserialize, Serialize};

use crate::{Background, Proportion, RateChange};

/// What one update did to the map.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Change {
    /// The entries of the new map.
    pub entries: usize,
    /// Those that the old map lacked.
    pub added: usize,
    /// Those of the old map that now decide otherwise.
    pub changed: usize,
    /// The new events.
    pub events: usize,
    /// Whether the full model was replaced.
    pub retrained: bool,
    /// The share of the new events that the old map missed.
    pub missed_before: Option<Proportion>,
    /// The share of them on which it gave the full model's decision.
    pub agreement_before: Option<Proportion>,
    /// Each bit's passing share of the build's background.
    #[serde(default)]
    pub bits: Vec<RateChange>,
}

impl Change {
    /// `answers` holds the old map's answer and the full model's decision for each new event.
    pub fn new(
        before: &Filling,
        after: &Filling,
        answers: impl Iterator<Item = (Lookup, Decision)>,
        backgrounds: &[Background],
        retrained: bool,
    ) -> Self {
        let (events, misses, agreeing) = answers.fold((0, 0, 0), |(events, misses, agreeing), (answer, full)| {
            (
                events + 1,
                misses + usize::from(answer.decision.is_none()),
                agreeing + usize::from(answer.decision == Some(full)),
            )
        });
        let share =
            |count: usize| (events > 0).then(|| Proportion::wilson(count as f64 / events as f64, events as f64));
        let bit = |background: &Background| {
            let [before, after] = [before, after].map(|map| background.passing(|address| map.lookup(address)));
            RateChange { name: background.name.clone(), part: background.part, before, after }
        };
        let (bits, before, after) = (backgrounds.iter().map(bit).collect(), &before.entries, &after.entries);
        Self {
            bits,
            entries: after.len(),
            added: after.keys().filter(|key| !before.contains_key(key)).count(),
            changed: before
                .iter()
                .filter(|&(key, old)| after.get(key).is_none_or(|new| new.decision != old.decision))
                .count(),
            events,
            retrained,
            missed_before: share(misses),
            agreement_before: share(agreeing),
        }
    }
}
