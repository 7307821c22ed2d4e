//! A `[[bit]]` table: one working point.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::is_fraction;

/// The most bins of one bit.
const MAX_BINS: usize = 16;

/// A class, by name or by index.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a class's name or index")]
pub enum Class {
    /// Its logit's position, from zero.
    Index(usize),
    /// Its name.
    Name(String),
}

/// An input of the trigger, by name or by index.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a feature's name or index")]
pub enum Input {
    /// Its position, from zero.
    Index(usize),
    /// Its column's name.
    Name(String),
}

/// Bins of one feature.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BinsConfig {
    /// The feature.
    pub feature: Input,
    /// The values between two bins, rising, in the feature's own units. Each belongs to the bin above it.
    pub edges: Vec<f64>,
}

/// A setting that may differ from bin to bin.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a number, or a list with one for each bin")]
pub enum PerBin {
    /// The same in all.
    All(f64),
    /// One for each.
    Each(Vec<f64>),
}

impl PerBin {
    fn at(&self, bin: usize) -> f64 {
        match self {
            Self::All(value) => *value,
            Self::Each(values) => values[bin],
        }
    }
}

/// What a bit is asked to do in one bin.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wanted {
    /// To cut at this value of the model's output.
    Threshold(f64),
    /// To pass this share of the bin's background.
    OfBin(f64),
    /// To pass this share of the background of all bins.
    OfAll(f64),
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
    pub threshold: Option<PerBin>,
    /// The rate on the background. The rates of a list add up to it.
    pub rate_hz: Option<PerBin>,
    /// The share of the background that passes.
    pub pass_fraction: Option<PerBin>,
    /// The labels of the build events that are background.
    pub background: Option<Vec<Class>>,
    /// A file of background events, in place of the build events.
    pub background_events: Option<PathBuf>,
    /// Their weights: a file or a column.
    pub background_weights: Option<String>,
    /// The bins in each of which it has a cut of its own.
    pub bins: Option<BinsConfig>,
    /// Whether the trigger gives a score for it.
    pub score: bool,
    /// Whether the fallback of a miss can set it; by default it can.
    pub fallback: Option<bool>,
}

impl BitConfig {
    /// The number of its bins, which is one without any.
    pub fn bin_count(&self) -> usize {
        self.bins.as_ref().map_or(1, |bins| bins.edges.len() + 1)
    }

    /// What it is asked to do in `bin`.
    ///
    /// # Panics
    /// If it has not passed [`crate::Config::check`], or has no such bin.
    pub fn wanted(&self, bin: usize, collision_rate_hz: f64) -> Wanted {
        match (&self.threshold, &self.pass_fraction, &self.rate_hz) {
            (Some(threshold), ..) => Wanted::Threshold(threshold.at(bin)),
            (_, Some(share), _) => Wanted::OfBin(share.at(bin)),
            (.., Some(PerBin::All(rate))) => Wanted::OfBin(rate / collision_rate_hz),
            (.., rates) => Wanted::OfAll(rates.as_ref().expect("a bit has a cut").at(bin) / collision_rate_hz),
        }
    }

    /// What it needs, if it is not complete.
    pub(crate) fn lack(&self, collision_rate_hz: f64) -> Option<&'static str> {
        let cuts: Vec<&PerBin> = [&self.threshold, &self.rate_hz, &self.pass_fraction].into_iter().flatten().collect();
        let [cut] = cuts[..] else { return Some("exactly one of `threshold`, `rate_hz` and `pass_fraction`") };
        let are_edges = |BinsConfig { edges, .. }: &BinsConfig| {
            (1..MAX_BINS).contains(&edges.len())
                && edges.is_sorted_by(|a, b| a < b)
                && edges.iter().all(|edge| edge.is_finite())
        };
        let is_list = matches!(cut, PerBin::Each(_));
        // One bin among several may pass nothing, or everything.
        let is_share = |bin: usize| match self.wanted(bin, collision_rate_hz) {
            Wanted::Threshold(_) => true,
            Wanted::OfBin(share) | Wanted::OfAll(share) => is_fraction(share) || is_list && [0.0, 1.0].contains(&share),
        };
        Some(if !self.bins.iter().all(are_edges) {
            "1 to 15 rising `edges` in its `bins`"
        } else if is_list && self.bins.is_none() {
            "`bins` for its list, such as `bins = { feature = \"pt\", edges = [20, 50] }`"
        } else if matches!(cut, PerBin::Each(values) if values.len() != self.bin_count()) {
            "a value for each of its bins, which are one more than their `edges`"
        } else if !(0..self.bin_count()).all(is_share) {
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
