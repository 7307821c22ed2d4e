//! `phaze.toml`: every setting of a build.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::{BitConfig, Engine, Error, Family, Options, PerBin, Student, is_fraction, lhc_clock_mhz, require};

/// The miss budget, unless another is asked for.
pub const USUAL_MISS_RATE: f64 = 0.0005;
/// The most bits that all bins may take in the code.
const MAX_BIN_BITS: u32 = 6;

/// The settings of a build. `docs/configuration.md` describes each.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Starts the name of every module.
    pub name: String,
    /// Seeds the split and the training.
    pub seed: u64,
    /// The share of new events that may miss.
    pub miss_rate: f64,
    /// The share of the events that the held-out figures are measured on.
    pub holdout: f64,
    /// The classes' names, one per logit.
    pub classes: Option<Vec<String>>,
    /// The inputs' formats.
    pub formats: Option<Formats>,
    /// The width of the integer full model: 8 or 16.
    pub model_bits: Option<u32>,
    /// What a file of scores holds; by default, what its values show.
    pub scores: Option<ScoreKind>,
    /// What the model's outputs mean; by default, what its last operators and its values show.
    pub outputs: Option<Outputs>,
    /// Where the early exit starts.
    pub mode: Mode,
    /// How many of the full model's layers a `prefix` early exit starts with; by default one.
    pub exit_depth: Option<usize>,
    /// The fingerprint engine.
    pub fingerprint: Engine,
    /// The clock; by default the engine's.
    pub clock_mhz: Option<f64>,
    /// The latency in cycles that the core must have.
    pub max_latency: Option<usize>,
    /// Whose delays place the registers.
    pub family: Family,
    /// The width of the tag that travels with each event.
    pub tag_bits: u32,
    /// The bunches that collide in one orbit, which turn a passing fraction into a rate.
    pub colliding_bunches: u32,
    /// The early exit's shape.
    pub early_exit: Student,
    /// The map's shape.
    pub map: MapConfig,
    /// The proofs.
    pub proof: ProofConfig,
    /// Independent trigger bits, in place of one bit per class.
    #[serde(rename = "bit")]
    pub bits: Vec<BitConfig>,
}

/// Where the early exit starts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// At the inputs.
    #[default]
    #[serde(alias = "Distil", alias = "DISTIL", alias = "distill")]
    Distil,
    /// With the full model's first layers.
    #[serde(alias = "Prefix", alias = "PREFIX")]
    Prefix,
}

/// What a model's outputs mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outputs {
    /// Classes, of which an event has exactly one.
    Classes,
    /// Labels that are each true or false on their own.
    Labels,
    /// One number that ranks events.
    Score,
}

/// What a file of scores holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ScoreKind {
    /// Each class's probability; for one column, that of the second class.
    Probabilities,
    /// Their logarithms up to a constant; for one column, the log-odds.
    Logits,
    /// Numbers in the model's own units, such as a BDT's output or an autoencoder's error.
    Values,
}

/// The inputs' formats, spelled as `ap_fixed<W,I>`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = "one format such as \"ap_fixed<18,13>\", a list of them, or a table of them by column name"
)]
pub enum Formats {
    /// The same for every feature.
    All(String),
    /// One for each feature, in order.
    Each(Vec<String>),
    /// For the named columns; the others get automatic ones.
    Named(BTreeMap<String, String>),
}

/// The map's shape.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MapConfig {
    /// Its capacity.
    pub slots: Option<usize>,
    /// Whether the hardware holds one copy, and not a standby copy as well.
    pub single_copy: bool,
    /// The width of the decision port.
    pub decision_bits: Option<u32>,
    /// How many scores the hardware has room for; by default as many as the bits ask for.
    pub scores: Option<u32>,
    /// The width of each score; by default 8.
    pub score_bits: Option<u32>,
    /// Whether a miss carries a decision; by default it does.
    pub fallback: Option<bool>,
}

/// The proofs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProofConfig {
    /// The events in one proof.
    pub batch_size: Option<usize>,
}

impl Default for Config {
    fn default() -> Self {
        let Options { name, max_latency, engine: fingerprint, family, tag_bits, .. } = Options::default();
        Self {
            name,
            seed: 0,
            miss_rate: USUAL_MISS_RATE,
            holdout: 0.2,
            classes: None,
            formats: None,
            model_bits: None,
            scores: None,
            outputs: None,
            mode: Mode::Distil,
            exit_depth: None,
            fingerprint,
            clock_mhz: None,
            max_latency,
            family,
            tag_bits,
            colliding_bunches: 2450,
            early_exit: Default::default(),
            map: MapConfig::default(),
            proof: ProofConfig::default(),
            bits: Vec::new(),
        }
    }
}

impl Config {
    /// The code generator's share of the settings.
    pub fn options(&self) -> Options {
        let Self { max_latency, family, tag_bits, .. } = *self;
        let clock_mhz = self.clock_mhz.map_or(self.fingerprint.usual_clock_mhz(), lhc_clock_mhz);
        Options { name: self.name.clone(), clock_mhz, max_latency, engine: self.fingerprint, family, tag_bits }
    }

    /// Checks everything that can be checked without the model and the events.
    pub fn check(&self) -> Result<(), Error> {
        self.options().check()?;
        require!(
            is_fraction(self.miss_rate),
            "the miss rate is {}; expected a fraction between 0 and 1",
            self.miss_rate
        );
        require!(
            self.holdout > 0.0 && self.holdout <= 0.5,
            "`holdout` is {}; expected above 0, up to 0.5",
            self.holdout
        );
        require!(matches!(self.model_bits, None | Some(8 | 16)), "`model_bits` must be 8 or 16");
        require!(self.exit_depth != Some(0), "`exit_depth` must be at least 1");
        require!((1..=3564).contains(&self.colliding_bunches), "`colliding_bunches` must be 1 to 3564");
        require!(self.proof.batch_size != Some(0), "`proof.batch_size` must be at least 1");
        let mut names = HashSet::new();
        for (index, bit) in self.bits.iter().enumerate() {
            let unique = !bit.name.is_empty() && names.insert(&bit.name);
            if let Some(lack) = if unique { bit.lack(self.collision_rate_hz()) } else { Some("a `name` of its own") } {
                return Err(Error(format!("[[bit]] number {} needs {lack}", index + 1)));
            }
        }
        require!(
            self.bin_bits() <= MAX_BIN_BITS,
            "the `bins` take {} bits of the code, and the limit is {MAX_BIN_BITS}; let the bits share the same ones",
            self.bin_bits()
        );
        Ok(())
    }

    /// Checks that each setting has an effect. Stored settings need not pass, since they name every key.
    pub fn check_effects(&self) -> Result<(), Error> {
        require!(
            self.exit_depth.is_none() || self.mode == Mode::Prefix,
            "`exit_depth` has no effect without `mode = \"prefix\"`; add that, or leave it out"
        );
        require!(
            self.early_exit.file.is_none() || self.mode == Mode::Distil,
            "a student from a file reads the event, not the full model's layers; leave out `mode`"
        );
        require!(
            self.map.score_bits.is_none() || self.map.scores.is_some() || self.bits.iter().any(|bit| bit.score),
            "`map.score_bits` has no effect unless a [[bit]] has `score = true`; add that, or leave it out"
        );
        Ok(())
    }

    /// How many of the full model's layers the early exit starts with.
    pub fn trunk(&self) -> usize {
        if self.mode == Mode::Prefix { self.exit_depth.unwrap_or(1) } else { 0 }
    }

    /// The collisions in a second.
    pub fn collision_rate_hz(&self) -> f64 {
        const ORBITS_PER_SECOND: f64 = 11_245.6;
        f64::from(self.colliding_bunches) * ORBITS_PER_SECOND
    }

    /// The share of the background that `bit` is asked to pass, if that is the same in all its bins.
    pub fn pass_fraction(&self, bit: &BitConfig) -> Option<f64> {
        match (&bit.pass_fraction, &bit.rate_hz) {
            (Some(PerBin::All(share)), _) => Some(*share),
            (_, Some(PerBin::All(rate))) => Some(rate / self.collision_rate_hz()),
            _ => None,
        }
    }

    /// The bits that the numbers of all different bins take in the code.
    pub fn bin_bits(&self) -> u32 {
        let is_first =
            |&(index, bit): &(usize, &BitConfig)| self.bits[..index].iter().all(|earlier| earlier.bins != bit.bins);
        self.bits.iter().enumerate().filter(is_first).map(|(_, bit)| bit.bin_count().next_power_of_two().ilog2()).sum()
    }
}
