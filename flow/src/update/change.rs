//! What an update did to a map, and how the report shows it.

use std::collections::BTreeMap;

use maud::{Markup, html};
use phaze_map::{Decision, Fingerprint};
use serde::{Deserialize, Serialize};

use crate::{Proportion, report::html::table};

type Entries = BTreeMap<Fingerprint, Decision>;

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
}

impl Change {
    /// `answers` holds the old map's answer and the full model's decision for each new event.
    pub(super) fn new(
        before: &Entries,
        after: &Entries,
        answers: impl Iterator<Item = (Option<Decision>, Decision)>,
        retrained: bool,
    ) -> Self {
        let (events, misses, agreeing) = answers.fold((0, 0, 0), |(events, misses, agreeing), (answer, full)| {
            (events + 1, misses + usize::from(answer.is_none()), agreeing + usize::from(answer == Some(full)))
        });
        let share =
            |count: usize| (events > 0).then(|| Proportion::wilson(count as f64 / events as f64, events as f64));
        Self {
            entries: after.len(),
            added: after.keys().filter(|key| !before.contains_key(key)).count(),
            changed: before.iter().filter(|&(key, decision)| after.get(key) != Some(decision)).count(),
            events,
            retrained,
            missed_before: share(misses),
            agreement_before: share(agreeing),
        }
    }
}

/// Opens the page of an updated trigger; empty for a fresh one.
pub(crate) fn section(updates: &[Change]) -> Markup {
    let share = |share: Option<Proportion>| share.map_or("-".into(), |share| share.to_string());
    let rows = updates.iter().zip(1..).map(|(change, number): (_, usize)| {
        let model = if change.retrained { "retrained" } else { "the same" };
        let [number, events, added, changed] =
            [number, change.events, change.added, change.changed].map(|n| n.to_string());
        [number, model.into(), events, added, changed, share(change.missed_before), share(change.agreement_before)]
    });
    let head = ["Update", "Full model", "Events", "New entries", "Changed entries", "Missed before", "Agreed before"];
    html! {
        @if !updates.is_empty() {
            p.note {
                b { "This trigger was updated, and the held-out figures below are not for its present map." }
                " Agreement, misses and rates were measured before the updates in this table, against the full model of "
                "that time. The counts of entries and events, the model and the commitment are current. "
                code { "phaze run --full" } " measures this map on fresh events."
            }
            (table(&head, rows))
        }
    }
}
