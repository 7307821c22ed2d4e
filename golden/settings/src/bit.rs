//! A `[[bit]]` table: one working point.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::is_fraction;

/// A class, by name or by index.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a class's name or index")]
pub enum Class {
    /// Its logit's position, from zero.
    Index(usize),
    /// Its name.
    Name(String),
}

/// One trigger bit. It has exactly one of `threshold`, `rate_hz` and `pass_fraction`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BitConfig {
    /// Its name in reports.
    pub name: String,
    /// The classes that it selects. A model with one output needs none.
    pub signal: Vec<Class>,
    /// The classes that they are weighed against; by default all others.
    pub against: Option<Vec<Class>>,
    /// The least of the model's own output: for a classifier, the probability of the signal.
    pub threshold: Option<f64>,
    /// The rate on the background.
    pub rate_hz: Option<f64>,
    /// The share of the background that passes.
    pub pass_fraction: Option<f64>,
    /// The labels of the build events that are background.
    pub background: Option<Vec<Class>>,
    /// A file of background events, in place of the build events.
    pub background_events: Option<PathBuf>,
    /// Their weights: a file or a column.
    pub background_weights: Option<String>,
}

impl BitConfig {
    /// The share of the background that it is asked to pass, unless it has a threshold.
    pub(crate) fn requested(&self, collision_rate_hz: f64) -> Option<f64> {
        self.pass_fraction.or(self.rate_hz.map(|rate| rate / collision_rate_hz))
    }

    /// What it needs, if it is not complete.
    pub(crate) fn lack(&self, collision_rate_hz: f64) -> Option<&'static str> {
        Some(if [self.threshold, self.rate_hz, self.pass_fraction].iter().flatten().count() != 1 {
            "exactly one of `threshold`, `rate_hz` and `pass_fraction`"
        } else if !self.requested(collision_rate_hz).is_none_or(is_fraction) {
            "a `pass_fraction` between 0 and 1, or a `rate_hz` below the collision rate"
        } else if self.background.is_some() && self.background_events.is_some() {
            "only one of `background` and `background_events`"
        } else if self.background_weights.is_some() && self.background_events.is_none() {
            "`background_events` for its `background_weights`"
        } else {
            return None;
        })
    }

    /// Leaves only the names of its files. A trigger gets passed around, and must not show where its
    /// builder keeps them.
    pub fn forget_folders(&mut self) {
        self.background_events = self.background_events.as_ref().and_then(|path| path.file_name()).map(PathBuf::from);
        self.background_weights =
            self.background_weights.as_ref().and_then(|text| text.rsplit('/').next()).map(String::from);
    }
}
