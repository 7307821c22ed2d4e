//! An output folder.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use phaze_files::{Lock, MARKER, Readers, Scratch, Stage};

use super::listing::{Kind, Listing};

/// A folder that is locked, filled in memory, and then takes its place in one step. Files that others
/// put in the folder that it replaces stay where they are.
pub struct Folder {
    lock: Lock,
    kind: Kind,
    files: Vec<(PathBuf, Vec<u8>)>,
    private: Vec<(PathBuf, Readers)>,
}

impl Folder {
    /// Locks `target`, which must be new, empty, or a folder of this `kind` that phaze wrote.
    pub fn new(target: &Path, kind: Kind) -> Result<Self> {
        // First without the lock, so that a place which will never do is not reported as busy.
        replaced(&phaze_files::resolve(target)?, kind)?;
        let lock = Lock::exclusive(target).with_context(|| format!("cannot write {}", target.display()))?;
        Ok(Self { lock, kind, files: Vec::new(), private: Vec::new() })
    }

    /// Where the folder will be.
    pub fn target(&self) -> &Path {
        self.lock.target()
    }

    /// A private folder for tools to work in, on the same file system.
    pub fn scratch(&self) -> Result<Scratch> {
        Scratch::beside(self.target()).with_context(|| self.failed())
    }

    /// Adds a file, by its path within the folder.
    pub fn add(&mut self, name: impl Into<PathBuf>, content: impl Into<Vec<u8>>) {
        self.files.push((name.into(), content.into()));
    }

    /// Adds text files, each a name and its text, under `subfolder`.
    pub fn add_all(&mut self, subfolder: &str, files: impl IntoIterator<Item = (String, String)>) {
        files.into_iter().for_each(|(name, text)| self.add(Path::new(subfolder).join(name), text));
    }

    /// Closes the file or subfolder `name`, if there will be one, to all but `readers`.
    pub fn restrict(&mut self, name: impl Into<PathBuf>, readers: Readers) {
        self.private.push((name.into(), readers));
    }

    /// Writes the folder.
    pub fn commit(self) -> Result<()> {
        self.commit_with(|_| Ok(()))
    }

    /// Writes the folder out of sight, lets `complete` change it there, and moves it into place.
    /// `complete` also finds the files that are kept. They are links: it may replace them, but not write to them.
    pub fn commit_with(self, complete: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let stage = self.stage().with_context(|| self.failed())?;
        complete(stage.path())?;
        self.close(stage.path()).and_then(|()| Ok(stage.publish()?)).with_context(|| self.failed())
    }

    fn failed(&self) -> String {
        format!("cannot write {}", self.target().display())
    }

    fn stage(&self) -> Result<Stage<'_>> {
        let old = replaced(self.target(), self.kind)?;
        let is_kept = move |name: &Path| old.as_ref().is_none_or(|old| !old.has(name));
        let mut stage = Stage::new(&self.lock)?;
        for (name, content) in &self.files {
            let taken = is_kept(name) && self.target().join(name).symlink_metadata().is_ok();
            ensure!(!taken, "phaze did not write {}; move it away", name.display());
            stage.add(name, content)?;
        }
        stage.add(MARKER.as_ref(), Listing::text(self.kind, self.files.iter().map(|(name, _)| name)).as_bytes())?;
        self.close(stage.path())?;
        stage.keep(is_kept)?;
        Ok(stage)
    }

    fn close(&self, stage: &Path) -> Result<()> {
        let paths = self.private.iter().map(|(name, readers)| (stage.join(name), readers));
        Ok(paths.filter(|(path, _)| path.exists()).try_for_each(|(path, readers)| readers.restrict(&path))?)
    }
}

/// Checks that a folder of this `kind` may go to `target`, and lists what it replaces there.
fn replaced(target: &Path, kind: Kind) -> Result<Option<Listing>> {
    let (name, listing) = (target.display(), Listing::read(target)?);
    match &listing {
        Some(Listing { kind: found, .. }) => {
            ensure!(*found == kind.name(), "{name} is a {found} folder; choose another")
        }
        None => {
            let free = !target.exists() || fs::read_dir(target).is_ok_and(|mut files| files.next().is_none());
            ensure!(free, "{name} exists, and phaze did not write it; choose another folder");
        }
    }
    let inside = std::env::current_dir().is_ok_and(|current| current.starts_with(target));
    ensure!(!inside, "{name} is the working folder, which cannot be replaced; choose another, or leave it");
    Ok(listing)
}

/// Deletes what phaze wrote in `folder`, and leaves every other file.
pub(crate) fn clear(folder: &Path, kind: Kind) -> Result<()> {
    if folder.join(MARKER).exists() { Folder::new(folder, kind)?.commit() } else { Ok(()) }
}
