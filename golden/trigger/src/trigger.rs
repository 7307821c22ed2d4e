//! A trigger, and the parts of it that are read when they are needed.

use std::path::{Path, PathBuf};

use phaze_files::{Pin, Readers};
use phaze_map::{Fingerprinter, Golden, Table, Votes};
use phaze_net::{Digest, EarlyExit, Events, Model};

use crate::{
    Cause, Error, Manifest,
    files::{self, FORMAT, Files, MANIFEST, MODEL, RTL, TEST_EVENTS, VOTES},
    format1,
    manifest::model_digest,
};

/// A trigger, with the parts that every command needs.
#[derive(Clone, Debug)]
pub struct Trigger {
    /// What it is.
    pub manifest: Manifest,
    /// Its early exit.
    pub early_exit: EarlyExit,
    /// Its map.
    pub table: Table,
    /// The clock that its core must meet.
    pub clock_mhz: f64,
    /// Who may read its full model's weights.
    pub readers: Readers,
    /// The file of its certificate's key, if that is not the one in its folder.
    pub key_file: Option<PathBuf>,
    pub(crate) files: Files,
}

impl Trigger {
    /// The folder that it was opened from, if it is not only in memory.
    pub fn origin(&self) -> Option<&Path> {
        self.files.folder()
    }

    /// That folder, for the steps that keep their results in it.
    pub fn folder(&self) -> Result<&Path, Error> {
        self.origin().ok_or_else(|| Error::Unsuitable("the trigger has no folder yet; save it first".into()))
    }

    /// The same trigger, with another [`Trigger::key_file`].
    pub fn with_key(self, key_file: Option<PathBuf>) -> Self {
        Self { key_file, ..self }
    }

    /// The same trigger, once its [files](Trigger::unsaved) have been written to `folder`.
    pub fn stored_in(&self, folder: &Path) -> Result<Self, Error> {
        Ok(Self { files: Files::Folder(Pin::new(folder)?), ..self.clone() })
    }

    /// Fails if its folder has been replaced since it was opened, so that what was read there by path may be another's.
    pub fn unchanged(&self) -> Result<(), Error> {
        if let Files::Folder(pin) = &self.files { Ok(pin.check()?) } else { Ok(()) }
    }

    /// How a message names it.
    pub fn name(&self) -> String {
        self.origin().map_or("the trigger".into(), |folder| folder.display().to_string())
    }

    /// What `parse` makes of its file `name`.
    pub fn read<T>(&self, name: impl AsRef<Path>, parse: impl FnOnce(&[u8]) -> Result<T, Cause>) -> Result<T, Error> {
        self.files.read(name, parse)
    }

    /// The paths of its files in `subfolder`, in order.
    pub fn list(&self, subfolder: &str) -> Result<Vec<PathBuf>, Error> {
        self.files.list(subfolder)
    }

    /// Each file that a trigger in memory would store. One that was opened has none that are not stored.
    pub fn unsaved(&self) -> impl Iterator<Item = (&Path, &[u8])> {
        let files = if let Files::Memory(files) = &self.files { Some(files) } else { None };
        files.into_iter().flatten().map(|(name, content)| (name.as_path(), &content[..]))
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
        self.manifest.voters.is_empty()
    }

    /// Fails if it is a shard.
    pub fn require_whole(&self) -> Result<(), Error> {
        if self.is_shard() {
            return Err(Error::Unsuitable(format!("{} is one shard of a map; use the whole trigger", self.name())));
        }
        Ok(())
    }

    /// The digest of the full model, which a trigger built from scores does not have.
    pub fn require_model(&self) -> Result<Digest, Error> {
        self.require_whole()?;
        let lack = || format!("{} was built from scores: it has no full model, and cannot be certified", self.name());
        self.manifest.model.ok_or_else(|| Error::Unsuitable(lack()))
    }

    /// The integer full model.
    pub fn model(&self) -> Result<Model, Error> {
        let digest = self.require_model()?;
        self.read(MODEL, |content| {
            let (found, model) = match postcard::take_from_bytes(content)? {
                (1, body) => postcard::from_bytes::<format1::Model>(body)?.migrate(),
                (FORMAT, body) => postcard::from_bytes(body).map(|model| (model_digest(&model), model))?,
                _ => return Err("it has an unknown format".into()),
            };
            if found != digest {
                return Err(format!("it does not match its digest in {MANIFEST}; restore it or build again").into());
            }
            if model.features != self.manifest.features {
                return Err(format!("its input formats are not those in {MANIFEST}").into());
            }
            model.check()?;
            self.manifest.rule.check(model.graph.outputs().len())?;
            Ok(model)
        })
    }

    /// The votes behind the map.
    pub fn votes(&self) -> Result<Votes, Error> {
        let (Manifest { rule, layout, voters, .. }, fingerprinter) = (&self.manifest, self.fingerprinter());
        self.read(VOTES, |content| {
            let votes: Votes = files::json(content)?;
            votes.check(rule, &fingerprinter)?;
            // A shard's entries also borrow from the other shards' votes.
            if self.is_shard() {
                return Ok(votes);
            }
            if votes.events() != voters.iter().map(|set| set.events as u64).sum::<u64>()
                || votes.table(rule, *layout, &fingerprinter)? != self.table
            {
                return Err("these are not the votes behind the map; restore it or build again".into());
            }
            Ok(votes)
        })
    }

    /// The few build events that the trigger keeps, to test hardware with.
    pub fn test_events(&self) -> Result<Events, Error> {
        let ranges = self.early_exit.graph.inputs();
        self.read(TEST_EVENTS, |content| {
            let file = npyz::NpyFile::new(content)?;
            let held = |rows: u64| (1..=(content.len() / ranges.len()) as u64).contains(&rows);
            if !matches!(*file.shape(), [rows, width] if held(rows) && width == ranges.len() as u64) {
                return Err(format!(
                    "it has the shape {:?}; expected events of {} features",
                    file.shape(),
                    ranges.len()
                )
                .into());
            }
            let events = Events::new(ranges.len(), file.into_vec()?);
            events.check(ranges)?;
            Ok(events)
        })
    }

    /// The period of its clock.
    pub fn period_ns(&self) -> f64 {
        1000.0 / self.clock_mhz
    }

    /// The name of the core's top module.
    pub fn top(&self) -> String {
        format!("{}_core", self.manifest.config.name)
    }

    /// The core's Verilog as it is stored: each file's name and text.
    pub fn verilog(&self) -> Result<Vec<(String, String)>, Error> {
        let is_module = |name: &String| {
            let module = name.strip_prefix(&self.manifest.config.name).and_then(|rest| rest.strip_suffix(".v"));
            module.is_some_and(|module| module.bytes().all(|byte| byte == b'_' || byte.is_ascii_alphanumeric()))
        };
        let paths = self.list(RTL)?;
        let names: Vec<String> =
            paths.iter().filter_map(|path| Some(path.file_name()?.to_str()?.into())).filter(is_module).collect();
        if names.is_empty() {
            return Err(self.files.blame(RTL, "it holds none of the core's Verilog; restore it or build again"));
        }
        let read = |name: String| self.read(Path::new(RTL).join(&name), files::text).map(|text| (name, text));
        names.into_iter().map(read).collect()
    }
}
