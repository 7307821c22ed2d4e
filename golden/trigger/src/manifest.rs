//! `trigger.json`: what a trigger is, and the digests of its other parts.

use std::collections::BTreeMap;

use phaze_map::{Layout, Rule};
use phaze_net::{Digest, Events, Feature, Model};
use phaze_settings::Config;
use serde::{Deserialize, Serialize};

/// Events that voted together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EventSet {
    /// Their [`Events::digest`].
    pub digest: Digest,
    /// How many they are.
    pub events: usize,
}

impl EventSet {
    /// Identifies `events`.
    pub fn of(events: &Events) -> Self {
        Self { digest: events.digest(), events: events.len() }
    }
}

/// Where a build found what goes with its events, such as their weights.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    /// In this column of the events.
    Column(String),
    /// In a file of its own, whose name is the builder's affair.
    File,
}

/// The generated core.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hardware {
    /// Its latency in cycles.
    pub latency_cycles: usize,
    /// The digest of its Verilog, which a device reports.
    pub identity: Digest,
    /// The version of the generator that wrote it; zero in format 1.
    #[serde(default)]
    pub generator: u32,
}

/// The content of `trigger.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    /// The version of the folder's format.
    pub format: u32,
    /// The settings that it was built with.
    pub config: Config,
    /// Its inputs.
    pub features: Vec<Feature>,
    /// The classes' names; two for a single logit.
    pub classes: Vec<String>,
    /// How logits became votes, and votes entries.
    pub rule: Rule,
    /// The map's shape.
    pub layout: Layout,
    /// The events that voted, oldest first.
    #[serde(rename = "ballots")]
    pub voters: Vec<EventSet>,
    /// The files that the first set was joined from, if there were several.
    pub files: Vec<EventSet>,
    /// Where the build found the events' labels, if it had any.
    #[serde(default)]
    pub labels: Option<Side>,
    /// Where it found their weights, if it had any.
    #[serde(default)]
    pub weights: Option<Side>,
    /// Why it is not what its build asked for. A device refuses it unless this is empty.
    #[serde(default)]
    pub problems: Vec<String>,
    /// The digest of `features`.
    pub inputs: Digest,
    /// The digest of the integer full model; none if the trigger was built from scores.
    pub model: Option<Digest>,
    /// The digest of the early exit.
    pub early_exit: Digest,
    /// The fingerprint's constants.
    pub fingerprint: BTreeMap<String, String>,
    /// The digest of the map with its rule.
    pub map: Digest,
    /// The core.
    pub hardware: Hardware,
}

/// The digest that a manifest keeps of a full model.
pub(crate) fn model_digest(model: &Model) -> Digest {
    Digest::of("phaze model 2", model)
}

/// The digest that a manifest keeps of its inputs.
pub(crate) fn inputs_digest(features: &[Feature]) -> Digest {
    Digest::of("phaze inputs 1", features)
}
