//! Arguments that several commands share.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use phaze_flow::{Config, Engine, Onnx, Scheme, Scorer, Source, Teacher, Trigger, certify::Simulation, read_config};

/// How to read an event file.
#[derive(Args)]
pub struct Reading {
    /// The feature columns: names, positions from 0, or ranges such as 1-28
    #[arg(long, value_delimiter = ',', value_name = "LIST")]
    columns: Vec<String>,
    /// The true classes, for reports: a file or a column
    #[arg(long, value_name = "FILE|COLUMN")]
    labels: Option<String>,
    /// The event weights, for reports and rates: a file or a column
    #[arg(long, value_name = "FILE|COLUMN")]
    weights: Option<String>,
    /// The events hold the formats' integers, not the values that these stand for
    #[arg(long)]
    raw: bool,
}

impl Reading {
    pub fn source(&self, files: &[PathBuf]) -> Source {
        let [labels, weights] = [&self.labels, &self.weights].map(|text| text.as_deref().map(Into::into));
        Source { columns: self.columns.clone(), labels, weights, raw: self.raw, ..Source::new(files) }
    }
}

/// Events that a command needs.
#[derive(Args)]
pub struct Events {
    /// Event files (npy, npz, text, Parquet, HDF5 or ROOT), read in order; repeat for several
    #[arg(long, required = true, num_args = 1, value_name = "FILE[:NAME]")]
    events: Vec<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

impl Events {
    pub fn source(&self) -> Source {
        self.reading.source(&self.events)
    }
}

/// Events that a command can do without.
#[derive(Args)]
pub struct OptionalEvents {
    /// Event files (npy, npz, text, Parquet, HDF5 or ROOT), read in order; repeat for several
    #[arg(long, num_args = 1, value_name = "FILE[:NAME]")]
    events: Vec<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

impl OptionalEvents {
    pub fn source(&self) -> Option<Source> {
        (!self.events.is_empty()).then(|| self.reading.source(&self.events))
    }

    pub fn raw(&self) -> bool {
        self.reading.raw
    }
}

/// What to do with hardware that this phaze cannot generate again.
#[derive(Args)]
pub struct Simulate {
    /// Do not simulate the Verilog and the emulator of a trigger from an earlier phaze; their logic then goes unchecked
    #[arg(long)]
    no_simulation: bool,
}

impl Simulate {
    pub fn simulation(&self) -> Simulation {
        if self.no_simulation { Simulation::Skip } else { Simulation::Run }
    }
}

/// Where a trigger's key is.
#[derive(Args)]
pub struct KeyFile {
    /// The key under which the certificate hides the model [default: proof.key in the trigger, or the model's folder]
    #[arg(long, value_name = "FILE")]
    pub key: Option<PathBuf>,
}

impl KeyFile {
    /// The trigger in `folder`, with this key.
    pub fn open(&self, folder: &Path) -> Result<Trigger> {
        Ok(Trigger::open(folder)?.with_key(self.key.clone()))
    }
}

/// Whether a new certificate may publish the model.
#[derive(Args)]
pub struct Publish {
    /// Start a certificate that PUBLISHES the model: its weights can be recovered. It needs no key, but a dense chain
    #[arg(long, conflicts_with = "key")]
    public: bool,
}

impl Publish {
    pub fn scheme(&self) -> Scheme {
        if self.public { Scheme::Public } else { Scheme::Hiding }
    }
}

/// The classifier to reproduce.
#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Classifier {
    /// The trained model, as ONNX or QONNX
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// Any other model's logits or probabilities on the events; such a trigger cannot be certified
    #[arg(long, value_name = "FILE[:NAME]")]
    scores: Option<PathBuf>,
}

impl Classifier {
    pub fn teacher(self) -> Result<Teacher> {
        match self.model {
            Some(path) => Onnx::open(&path).map(Teacher::Model),
            None => Ok(Teacher::Scores(Scorer::Table(self.scores.expect("clap requires one of them").into()))),
        }
    }
}

/// The settings of a build. Flags override the file.
#[derive(Args)]
pub struct Settings {
    /// Every setting, as TOML
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Seeds the split and the training [default: 0]
    #[arg(long)]
    seed: Option<u64>,
    /// The share of new events that may miss [default: 0.0005]
    #[arg(long, value_name = "FRACTION")]
    miss_rate: Option<f64>,
    /// The fingerprint engine: rabin, barycentric or estrin [default: rabin]
    #[arg(long, value_name = "ENGINE")]
    fingerprint: Option<Engine>,
}

impl Settings {
    pub fn config(&self) -> Result<Config> {
        let file = config(self.config.as_ref())?;
        let (seed, miss_rate) = (self.seed.unwrap_or(file.seed), self.miss_rate.unwrap_or(file.miss_rate));
        Ok(Config { seed, miss_rate, fingerprint: self.fingerprint.unwrap_or(file.fingerprint), ..file })
    }
}

/// The settings in `file`, or the defaults.
pub fn config(file: Option<&PathBuf>) -> Result<Config> {
    file.map_or_else(|| Ok(Config::default()), |file| read_config(file))
}
