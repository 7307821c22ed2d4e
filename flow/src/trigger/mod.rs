//! A trigger folder. `docs/configuration.md` describes its files.

mod contents;
mod firmware;
mod format1;
mod manifest;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use phaze_files::{Pin, Readers};
use phaze_map::{Fingerprinter, Golden, Layout, Table, Votes};
use phaze_net::{Digest, EarlyExit, Events, Model};
use serde::Deserialize;

use crate::{output::Folder, read, synth};
pub use contents::Contents;
pub use firmware::Firmware;
pub use manifest::{Ballot, Hardware, Manifest};
use manifest::{inputs_digest, model_digest};

/// The version of the folder's format.
const FORMAT: u32 = 2;
const MANIFEST: &str = "trigger.json";
const EARLY_EXIT: &str = "early_exit.json";
const MODEL: &str = "model.bin";
const VOTES: &str = "votes.json";
const MAP: &str = "map.hex";
const TEST_EVENTS: &str = "test_events.npy";
const RTL: &str = "rtl";
/// The folder that `prove` writes.
pub const CERTIFICATE: &str = "certificate";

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
    /// The clock that its core was generated for.
    pub clock_mhz: f64,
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
        ensure!(
            Self::is_at(folder),
            "{} is not a trigger: it has no {MANIFEST}; `phaze build` makes one",
            folder.display()
        );
        Pin::new(folder)?.read(Self::read)
    }

    fn read(folder: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let Version { format } = read::json(&folder.join(MANIFEST))?;
        ensure!(
            (1..=FORMAT).contains(&format),
            "{} has format {format}, and this phaze reads formats up to {FORMAT}; upgrade it",
            folder.display()
        );
        let manifest: Manifest = read::json(&folder.join(MANIFEST))?;
        let early_exit: EarlyExit = match format {
            1 => read::json::<format1::Exit>(&folder.join(EARLY_EXIT))?.into(),
            _ => read::json(&folder.join(EARLY_EXIT))?,
        };
        read::within(&folder.join(MANIFEST), || {
            manifest.config.check()?;
            manifest.layout.check(phaze_net::packing::width(early_exit.graph.outputs()))?;
            Ok(early_exit.check(&manifest.features)?)
        })?;
        let table = read::within(&folder.join(MAP), || read_map(&folder.join(MAP), manifest.layout))?;
        let clock_mhz = manifest.config.clock_mhz.map_or_else(|| stated_clock(folder, &manifest.config.name), Ok)?;
        let clock_mhz = phaze_settings::lhc_clock_mhz(clock_mhz);
        Ok(Self { folder: folder.into(), manifest, early_exit, table, clock_mhz })
    }

    /// The golden model of the online path.
    pub fn golden(&self) -> Golden<'_> {
        Golden::new(&self.early_exit, &self.table)
    }

    /// Its codes, and their fingerprint.
    pub fn fingerprinter(&self) -> Fingerprinter {
        Fingerprinter::new(&self.early_exit, self.manifest.layout.scheme())
    }

    /// Whether it holds one device's part of another trigger's map.
    pub fn is_shard(&self) -> bool {
        self.manifest.ballots.is_empty()
    }

    pub(crate) fn require_whole(&self) -> Result<()> {
        ensure!(!self.is_shard(), "{} is one shard of a map; use the whole trigger", self.folder.display());
        Ok(())
    }

    /// The digest of the full model, which a trigger built from scores does not have.
    pub(crate) fn require_model(&self) -> Result<Digest> {
        self.require_whole()?;
        self.manifest.model.with_context(|| {
            format!("{} was built from scores: it has no full model, and cannot be certified", self.folder.display())
        })
    }

    /// The integer full model.
    pub fn model(&self) -> Result<Model> {
        let digest = self.require_model()?;
        let path = self.folder.join(MODEL);
        read::within(&path, || {
            let (found, model) = match postcard::take_from_bytes(&phaze_files::read(&path, read::STORED)?)? {
                (1, body) => postcard::from_bytes::<format1::Model>(body)?.migrate(),
                (FORMAT, body) => postcard::from_bytes(body).map(|model| (model_digest(&model), model))?,
                _ => bail!("unknown format"),
            };
            model.check()?;
            ensure!(found == digest, "it does not match its digest in {MANIFEST}; restore it or build again");
            ensure!(model.features == self.manifest.features, "its input formats are not those in {MANIFEST}");
            self.manifest.rule.check(model.graph.outputs().len())?;
            Ok(model)
        })
    }

    /// The votes behind the map.
    pub fn votes(&self) -> Result<Votes> {
        let votes: Votes = read::json(&self.folder.join(VOTES))?;
        let Manifest { rule, layout, ballots, .. } = &self.manifest;
        read::within(&self.folder.join(VOTES), || {
            let fingerprinter = self.fingerprinter();
            votes.check(rule, &fingerprinter)?;
            let counted =
                self.is_shard() || votes.events() == ballots.iter().map(|ballot| ballot.events as u64).sum::<u64>();
            let table = Table::build(*layout, &votes.entries(rule, &fingerprinter), Some(&fingerprinter))?;
            ensure!(
                counted && table == self.table,
                "these are not the votes behind the map; restore it or build again"
            );
            Ok(())
        })?;
        Ok(votes)
    }

    /// The few build events that the trigger keeps, to test hardware with.
    pub fn test_events(&self) -> Result<Events> {
        let path = self.folder.join(TEST_EVENTS);
        read::within(&path, || Ok(phaze_files::open(&path, read::STORED)?))?;
        let source = phaze_events::Source { raw: true, ..phaze_events::Source::new([path]) };
        Ok(source.read(&self.manifest.features)?.events)
    }

    /// The period of its clock.
    pub fn period_ns(&self) -> f64 {
        1000.0 / self.clock_mhz
    }

    /// The name of the core's top module.
    pub fn top(&self) -> String {
        format!("{}_core", self.manifest.config.name)
    }

    /// The core's Verilog as it is on disk: each file's name and text.
    pub fn verilog(&self) -> Result<Vec<(String, String)>> {
        let folder = self.folder.join(RTL);
        read::within(&folder, || {
            let mut files = Vec::new();
            for entry in fs::read_dir(&folder)? {
                let name = entry?.file_name().to_string_lossy().into_owned();
                let module = name.strip_prefix(&self.manifest.config.name).and_then(|rest| rest.strip_suffix(".v"));
                if module.is_some_and(|module| module.bytes().all(|byte| byte == b'_' || byte.is_ascii_alphanumeric()))
                {
                    let text = phaze_files::read_text(&folder.join(&name), read::STORED).context(name.clone())?;
                    files.push((name, text));
                }
            }
            files.sort();
            Ok(files)
        })
    }

    /// What the shells and boards need to know of the core.
    pub fn description(&self) -> phaze_hw::Description {
        let Manifest { config, features, layout, hardware, .. } = &self.manifest;
        firmware::description(config, features, *layout, *hardware, self.clock_mhz)
    }

    /// Who may read its full model's weights.
    pub(crate) fn readers(&self) -> Readers {
        let shared = (self.early_exit.trunk > 0).then_some(EARLY_EXIT);
        Readers::of(["", MODEL].into_iter().chain(shared).map(|name| self.folder.join(name)))
    }

    /// Closes the files that reveal the full model's weights to all but `readers`.
    pub(crate) fn restrict(&self, folder: &mut Folder, readers: Readers) {
        let shared = [EARLY_EXIT, RTL, "emulator"].into_iter().filter(|_| self.early_exit.trunk > 0);
        [MODEL, CERTIFICATE].into_iter().chain(shared).for_each(|name| folder.restrict(name, readers));
    }

    /// Moves `folder`, which this trigger was rendered to, into place once `complete` has added to it.
    /// Bitstreams of other Verilog that were there are deleted. Only `readers` may read its weights.
    pub(crate) fn commit(
        &self,
        mut folder: Folder,
        readers: Readers,
        complete: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<()> {
        let same = Self::open_unchecked(&self.folder).is_ok_and(|old| old.manifest.hardware == self.manifest.hardware);
        self.restrict(&mut folder, readers);
        folder.commit_with(|stage| {
            let staged = Self { folder: stage.into(), ..self.clone() };
            complete(&staged)?;
            if same { Ok(()) } else { synth::clear(&staged) }
        })
    }
}

/// The clock of a trigger whose manifest does not name it, from the header of its core.
fn stated_clock(folder: &Path, name: &str) -> Result<f64> {
    let path = folder.join(RTL).join(format!("{name}_core.v"));
    read::within(&path, || {
        let text = phaze_files::read_text(&path, read::STORED)?;
        let clock = text.split_once(" MHz.").and_then(|(before, _)| before.rsplit(' ').next()?.parse().ok());
        clock.with_context(|| format!("its header states no clock; set `clock_mhz` in {MANIFEST}"))
    })
}

fn read_map(path: &Path, layout: Layout) -> Result<Table> {
    let text = phaze_files::read_text(path, read::STORED)?;
    let lines = text.lines().map(str::trim).enumerate().filter(|(_, line)| !line.is_empty() && !line.starts_with("//"));
    let words =
        lines.map(|(index, line)| u128::from_str_radix(line, 16).with_context(|| format!("line {}", index + 1)));
    Ok(Table::from_words(layout, words.collect::<Result<_>>()?)?)
}
