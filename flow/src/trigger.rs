//! Reads a trigger folder. `docs/configuration.md` describes its files.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use phaze_map::{Fingerprinter, Golden, Layout, Rule, Table, Votes, canonical};
use phaze_net::{Digest, EarlyExit, Events, Feature, Model};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::Config;

/// The version of the folder's format.
pub(crate) const FORMAT: u32 = 1;
pub(crate) const MANIFEST: &str = "trigger.json";
pub(crate) const EARLY_EXIT: &str = "early_exit.json";
pub(crate) const MODEL: &str = "model.bin";
pub(crate) const VOTES: &str = "votes.json";
pub(crate) const MAP: &str = "map.hex";
pub(crate) const TEST_EVENTS: &str = "test_events.npy";
/// A buffer of wider events would take most of a device's block RAM.
const WIDEST_BUFFERED_EVENT: u32 = 2048;
/// The folder of the core's Verilog.
pub const RTL: &str = "rtl";
/// The folder that `prove` writes.
pub const CERTIFICATE: &str = "certificate";

/// Events that voted together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ballot {
    /// Their [`Events::digest`].
    pub digest: Digest,
    /// How many they are.
    pub events: usize,
}

impl Ballot {
    /// Identifies `events`.
    pub fn of(events: &Events) -> Self {
        Self { digest: events.digest(), events: events.len() }
    }
}

/// The generated core.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hardware {
    /// Its latency in cycles.
    pub latency_cycles: usize,
    /// The digest of its Verilog, which a device reports.
    pub identity: Digest,
}

/// The fingerprint's public constants, in decimal. They follow from the early exit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Constants {
    /// Where the polynomial is evaluated.
    pub r: String,
    /// Multiplies a code value as it enters the field.
    pub s: String,
    /// Is then added to it.
    pub t: String,
}

impl Constants {
    /// Spells the constants of `fingerprinter`.
    pub fn of(fingerprinter: &Fingerprinter) -> Self {
        let [r, s, t] = [fingerprinter.point(), fingerprinter.scale(), fingerprinter.offset()]
            .map(|value| canonical(value).to_string());
        Self { r, s, t }
    }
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
    pub ballots: Vec<Ballot>,
    /// The files that the first ballot was joined from, if there were several.
    pub files: Vec<Ballot>,
    /// The digest of `features`.
    pub inputs: Digest,
    /// The digest of the integer full model; none if the trigger was built from scores.
    pub model: Option<Digest>,
    /// The digest of the early exit.
    pub early_exit: Digest,
    /// The fingerprint's constants.
    pub fingerprint: Constants,
    /// The digest of the map with its rule.
    pub map: Digest,
    /// The core.
    pub hardware: Hardware,
}

/// A trigger folder, with the parts that every command needs.
#[derive(Clone, Debug)]
pub struct Trigger {
    /// Where it is.
    pub folder: PathBuf,
    /// What it is.
    pub manifest: Manifest,
    /// Its early exit.
    pub early_exit: EarlyExit,
    /// Its map.
    pub table: Table,
}

/// The digest that a manifest keeps of a full model.
pub(crate) fn model_digest(model: &Model) -> Digest {
    Digest::of("phaze model 1", model)
}

/// The digest that a manifest keeps of its inputs.
pub(crate) fn inputs_digest(features: &[Feature]) -> Digest {
    Digest::of("phaze inputs 1", features)
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || Ok::<_, anyhow::Error>(serde_json::from_slice(&fs::read(path)?)?);
    read().with_context(|| path.display().to_string())
}

impl Trigger {
    /// Whether `folder` looks like a trigger.
    pub fn is_at(folder: &Path) -> bool {
        folder.join(MANIFEST).exists()
    }

    /// Opens a trigger, and checks that its early exit and map are the ones that were built.
    pub fn open(folder: &Path) -> Result<Self> {
        let trigger = Self::open_unchecked(folder)?;
        let Manifest { early_exit, map, rule, features, inputs, .. } = &trigger.manifest;
        let parts = [
            (EARLY_EXIT, trigger.early_exit.digest() == *early_exit),
            (MAP, trigger.table.digest(rule) == *map),
            ("trigger.json: features", inputs_digest(features) == *inputs),
        ];
        for (file, intact) in parts {
            ensure!(
                intact,
                "{} does not match its digest in {MANIFEST}; restore it or build again",
                folder.join(file).display()
            );
        }
        Ok(trigger)
    }

    /// Opens a trigger whose files may have been changed, to say how they differ from a certificate.
    pub fn open_unchecked(folder: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        ensure!(
            Self::is_at(folder),
            "{} is not a trigger: it has no {MANIFEST}; `phaze build` makes one",
            folder.display()
        );
        let Version { format } = read_json(&folder.join(MANIFEST))?;
        ensure!(
            format == FORMAT,
            "{} has format {format}, and this phaze reads format {FORMAT}; upgrade it",
            folder.display()
        );
        let manifest: Manifest = read_json(&folder.join(MANIFEST))?;
        let early_exit: EarlyExit = read_json(&folder.join(EARLY_EXIT))?;
        let checked = manifest.config.check().and_then(|()| Ok(early_exit.check(&manifest.features)?));
        checked.with_context(|| folder.join(MANIFEST).display().to_string())?;
        let table =
            read_map(&folder.join(MAP), manifest.layout).with_context(|| folder.join(MAP).display().to_string())?;
        Ok(Self { folder: folder.into(), manifest, early_exit, table })
    }

    /// The golden model of the online path.
    pub fn golden(&self) -> Golden<'_> {
        Golden::new(&self.early_exit, &self.table)
    }

    /// The digest of the full model, which a trigger built from scores does not have.
    pub fn require_model(&self) -> Result<Digest> {
        let folder = self.folder.display();
        ensure!(!self.manifest.ballots.is_empty(), "{folder} is one shard of a map; use the whole trigger");
        self.manifest
            .model
            .with_context(|| format!("{folder} was built from scores: it has no full model, and cannot be certified"))
    }

    /// The integer full model.
    pub fn model(&self) -> Result<Model> {
        let digest = self.require_model()?;
        let path = self.folder.join(MODEL);
        let read = || {
            let (FORMAT, model): (u32, Model) = postcard::from_bytes(&fs::read(&path)?)? else {
                bail!("unknown format")
            };
            ensure!(
                model_digest(&model) == digest,
                "it does not match its digest in {MANIFEST}; restore it or build again"
            );
            ensure!(model.features == self.manifest.features, "its input formats are not those in {MANIFEST}");
            self.manifest.rule.check(model.network.outputs().len())?;
            Ok(model)
        };
        read().with_context(|| path.display().to_string())
    }

    /// The votes behind the map.
    pub fn votes(&self) -> Result<Votes> {
        let votes: Votes = read_json(&self.folder.join(VOTES))?;
        let Manifest { rule, layout, ballots, .. } = &self.manifest;
        let check = || {
            votes.check(rule)?;
            let counted =
                ballots.is_empty() || votes.events() == ballots.iter().map(|ballot| ballot.events as u64).sum::<u64>();
            let table = Table::build(*layout, &votes.entries(rule), Some(&Fingerprinter::new(&self.early_exit)))?;
            ensure!(
                counted && table == self.table,
                "these are not the votes behind the map; restore it or build again"
            );
            Ok(())
        };
        check().with_context(|| self.folder.join(VOTES).display().to_string())?;
        Ok(votes)
    }

    /// The few build events that the trigger keeps, to test hardware with.
    pub fn test_events(&self) -> Result<Events> {
        let source = phaze_events::Source { raw: true, ..phaze_events::Source::new([self.folder.join(TEST_EVENTS)]) };
        Ok(source.read(&self.manifest.features)?.events)
    }

    /// The name of the core's top module.
    pub fn top(&self) -> String {
        format!("{}_core", self.manifest.config.name)
    }

    /// The core's Verilog as it is on disk: each file's name and text.
    pub fn verilog(&self) -> Result<Vec<(String, String)>> {
        let folder = self.folder.join(RTL);
        let read = || {
            let mut files = Vec::new();
            for entry in fs::read_dir(&folder)? {
                let name = entry?.file_name().to_string_lossy().into_owned();
                let module = name.strip_prefix(&self.manifest.config.name).and_then(|rest| rest.strip_suffix(".v"));
                if module.is_some_and(|module| module.bytes().all(|byte| byte == b'_' || byte.is_ascii_alphanumeric()))
                {
                    let text = fs::read_to_string(folder.join(&name))?;
                    files.push((name, text));
                }
            }
            files.sort();
            Ok::<_, std::io::Error>(files)
        };
        read().with_context(|| folder.display().to_string())
    }

    /// What the shells and boards need to know of the core.
    pub fn description(&self) -> phaze_hw::Description {
        let Manifest { config, layout, hardware, .. } = &self.manifest;
        let event_bits = phaze_net::packing::width(self.early_exit.network.inputs()) as u32;
        let plain = phaze_hw::Description::new(
            &config.name,
            event_bits,
            *layout,
            hardware.latency_cycles as u32,
            hardware.identity,
        );
        let miss_depth = if event_bits > WIDEST_BUFFERED_EVENT { 0 } else { plain.miss_depth };
        phaze_hw::Description { miss_depth, tag_bits: config.tag_bits, clock_mhz: config.options().clock_mhz, ..plain }
    }
}

fn read_map(path: &Path, layout: Layout) -> Result<Table> {
    let text = fs::read_to_string(path)?;
    let lines = text.lines().map(str::trim).enumerate().filter(|(_, line)| !line.is_empty() && !line.starts_with("//"));
    let words =
        lines.map(|(index, line)| u128::from_str_radix(line, 16).with_context(|| format!("line {}", index + 1)));
    Ok(Table::from_words(layout, words.collect::<Result<_>>()?)?)
}
