//! The folder in which `watch` keeps every version of a trigger, and the record of each change.
//!
//! A version counts once the log names it, and the log is written before the device changes. So
//! whenever the host stops, the device runs a version in the log, and the next start catches it up.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use phaze_events::Source;
use phaze_files::HIDDEN;
use phaze_host::watch::{Action, Backlog, Log};
use phaze_net::{Digest, Events};
use phaze_trigger::{Trigger, files::CERTIFICATE};
use walkdir::WalkDir;

use super::misses::store;
use crate::{
    output::{Folder, Kind, OutputFile, Readers},
    read,
};

const LOG: &str = "log.json";
const WAITING: &str = "waiting.raw.npy";
const BROKEN: &str = "set-aside-broken.raw.npy";

pub(super) struct Journal {
    folder: PathBuf,
    pub log: Log,
    /// The log's file. Its lock keeps a second process out of the whole folder.
    file: OutputFile,
}

fn version_name(version: usize) -> String {
    format!("version-{version:04}")
}

impl Journal {
    pub fn is_at(folder: &Path) -> bool {
        folder.join(LOG).exists()
    }

    /// Writes a new journal, with a copy of `first` as version 0.
    pub fn start(first: &Trigger, shards: &[Digest], folder: &Path) -> Result<()> {
        let used = folder.read_dir().is_ok_and(|mut all| all.next().is_some());
        ensure!(!used, "{} exists, and has no {LOG}; choose another folder", folder.display());
        let log = serde_json::to_vec_pretty(&Log::new(first.manifest.map, shards))?;
        Folder::new(folder, Kind::Watch)?.commit_with(|stage| {
            copy(first.folder()?, &stage.join(version_name(0)))?;
            first.unchanged()?;
            // Not listed as phaze's own, so that no other command replaces it.
            Ok(fs::write(stage.join(LOG), log)?)
        })
    }

    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(LOG);
        ensure!(path.exists(), "{} has no {LOG}; expected the --out of `phaze device watch`", folder.display());
        let file = OutputFile::stored(&path).with_context(|| format!("cannot use {}", folder.display()))?;
        Ok(Self { folder: folder.into(), log: read::json(&path)?, file })
    }

    pub fn path(&self, version: usize) -> PathBuf {
        self.folder.join(version_name(version))
    }

    pub fn trigger(&self, version: usize) -> Result<Trigger> {
        let map = self
            .log
            .map(version)
            .with_context(|| format!("{} has no version {version}", self.folder.join(LOG).display()))?;
        let trigger = Trigger::open(&self.path(version))?;
        ensure!(trigger.manifest.map == map, "{} is not the map in the log", trigger.name());
        Ok(trigger)
    }

    /// A number that no version has had.
    pub fn next_version(&self) -> usize {
        (self.log.latest() + 1..).find(|&version| !self.path(version).exists()).expect("some number is free")
    }

    pub fn record(
        &mut self,
        action: Action,
        version: usize,
        trigger: &Trigger,
        shards: &[Digest],
        detail: String,
    ) -> Result<()> {
        self.log.add(action, version, trigger.manifest.map, shards, detail);
        self.file.write(|file| Ok(serde_json::to_writer_pretty(file, &self.log)?))
    }

    pub fn backlog(&self, trigger: &Trigger) -> Result<Backlog> {
        let events = |name: &str| -> Result<Events> {
            let (path, features) = (self.folder.join(name), &trigger.manifest.features);
            if !path.exists() {
                return Ok(Events::new(features.len(), Vec::new()));
            }
            read::within(&path, || Ok(phaze_files::open(&path, read::STORED)?))?;
            Ok(Source { raw: true, ..Source::new([path]) }.read(features)?.events)
        };
        Ok(Backlog { waiting: events(WAITING)?, broken: events(BROKEN)? })
    }

    /// An event may move from those that wait to the broken ones, so these are written first.
    pub fn set_backlog(&self, trigger: &Trigger, backlog: &Backlog) -> Result<()> {
        [(BROKEN, &backlog.broken), (WAITING, &backlog.waiting)].into_iter().try_for_each(|(name, events)| {
            let path = self.folder.join(name);
            match events.is_empty() {
                true if path.exists() => Ok(fs::remove_file(path)?),
                true => Ok(()),
                false => store(&OutputFile::stored(&path)?, &trigger.manifest.features, events, true),
            }
        })
    }

    /// Keeps `events` in a file of their own, which the loop never learns from.
    pub fn set_aside(&self, trigger: &Trigger, events: &Events) -> Result<Option<PathBuf>> {
        let mut names = (1..).map(|number| self.folder.join(format!("set-aside-{number}.raw.npy")));
        let path = names.find(|name| !name.exists()).filter(|_| !events.is_empty());
        path.map(|path| store(&OutputFile::stored(&path)?, &trigger.manifest.features, events, true).map(|()| path))
            .transpose()
    }

    /// Lets version `new` share the proofs that it inherited from `old`, so that the folder grows
    /// with the events and not with the versions times the events.
    pub fn share_proofs(&self, old: usize, new: usize) -> Result<()> {
        let [old, new] = [old, new].map(|version| self.path(version).join(CERTIFICATE));
        let link = self.folder.join(format!("{HIDDEN}link"));
        for entry in fs::read_dir(&old).into_iter().flatten() {
            let name = entry?.file_name();
            _ = fs::remove_file(&link);
            let is_proof = ["batch-", "votes-"].iter().any(|start| name.to_string_lossy().starts_with(start));
            // Without hard links, the copies stay.
            if is_proof && fs::hard_link(old.join(&name), &link).is_ok() {
                fs::rename(&link, new.join(name))?;
            }
        }
        Ok(())
    }
}

/// Copies a trigger, without what synthesis made of it or any watch that is kept in it.
fn copy(from: &Path, to: &Path) -> Result<()> {
    let wanted = |entry: &walkdir::DirEntry| {
        let apart = entry.file_type().is_dir() && (entry.file_name() == "synth" || entry.path().join(LOG).exists());
        entry.depth() == 0 || !(apart || phaze_files::is_litter(entry.file_name()))
    };
    for entry in WalkDir::new(from).follow_links(true).into_iter().filter_entry(wanted) {
        let entry = entry?;
        let target = to.join(entry.path().strip_prefix(from)?);
        let copied = match entry.file_type().is_dir() {
            true => fs::create_dir(&target).and_then(|()| Readers::of([entry.path()]).restrict(&target)),
            false => phaze_files::copy(entry.path(), &target),
        };
        copied.with_context(|| format!("cannot copy {}", entry.path().display()))?;
    }
    Ok(())
}
