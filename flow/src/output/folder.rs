//! Folders that know which of their files phaze wrote.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use phaze_files::Stage;
use walkdir::WalkDir;

/// Says what kind of folder phaze wrote, and then lists its files.
const MARKER: &str = ".phaze-files";

/// What a folder is. It replaces only its own kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the output of the command that it is named after")]
pub enum Kind {
    Trigger,
    Example,
    Sweep,
    Patterns,
    Transformer,
    Watch,
    Split,
    Synth,
}

impl Kind {
    fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// The kind and the files of a folder that phaze wrote.
fn listing(folder: &Path) -> Option<(String, BTreeSet<PathBuf>)> {
    let text = fs::read_to_string(folder.join(MARKER)).ok()?;
    let mut lines = text.lines();
    Some((lines.next()?.into(), lines.chain([MARKER]).map(PathBuf::from).collect()))
}

/// Tells whether phaze wrote a file, by its path within `folder`. Without a list, it may have written any.
pub(crate) fn own_files(folder: &Path) -> impl Fn(&Path) -> bool + use<> {
    let listed = listing(folder);
    move |name| listed.as_ref().is_none_or(|(_, files)| files.contains(name))
}

/// Whether the file at the canonical `path` was written with a trigger.
pub(super) fn is_part_of_a_trigger(path: &Path) -> bool {
    path.ancestors().any(|folder| {
        listing(folder).is_some_and(|(kind, files)| {
            kind == Kind::Trigger.name() && files.iter().any(|name| folder.join(name) == path)
        })
    })
}

/// A folder that is filled in memory, and then takes its place in one step. Files that others put
/// in the folder that it replaces move over into it.
pub struct Folder {
    target: PathBuf,
    kind: Kind,
    files: Vec<(PathBuf, Vec<u8>)>,
}

impl Folder {
    /// Checks that `target` is new, empty, or a folder of this `kind` that phaze wrote.
    pub fn new(target: &Path, kind: Kind) -> Result<Self> {
        let target = fs::canonicalize(target).unwrap_or_else(|_| target.components().collect());
        let name = target.display();
        match listing(&target) {
            Some((found, _)) => ensure!(found == kind.name(), "{name} is a {found} folder; choose another"),
            None => {
                let free = !target.exists() || fs::read_dir(&target).is_ok_and(|mut files| files.next().is_none());
                ensure!(free, "{name} exists, and phaze did not write it; choose another folder");
            }
        }
        let inside = std::env::current_dir().is_ok_and(|current| current.starts_with(&target));
        ensure!(!inside, "{name} is the working folder, which cannot be replaced; choose another, or leave it");
        Ok(Self { target, kind, files: Vec::new() })
    }

    /// Where the folder will be.
    pub fn target(&self) -> &Path {
        &self.target
    }

    /// Adds a file, by its path within the folder.
    pub fn add(&mut self, name: impl Into<PathBuf>, content: impl Into<Vec<u8>>) {
        self.files.push((name.into(), content.into()));
    }

    /// Adds text files, each a name and its text, under `subfolder`.
    pub fn add_all(&mut self, subfolder: &str, files: impl IntoIterator<Item = (String, String)>) {
        files.into_iter().for_each(|(name, text)| self.add(Path::new(subfolder).join(name), text));
    }

    /// Writes the folder.
    pub fn commit(self) -> Result<()> {
        self.commit_with(|_| Ok(()))
    }

    /// Writes the folder out of sight, lets `complete` add to it there, and moves it into place.
    pub fn commit_with(self, complete: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let failed = || format!("cannot write {}", self.target.display());
        // Early, so that a refusal costs no work.
        self.others().with_context(failed)?;
        let stage = self.stage().with_context(failed)?;
        complete(stage.path())?;
        // And again, for the files that came while `complete` ran.
        stage.publish(&self.others().with_context(failed)?).with_context(failed)
    }

    /// The files in the target that phaze did not put there.
    fn others(&self) -> Result<Vec<PathBuf>> {
        let mut others = Vec::new();
        if let Some((_, ours)) = listing(&Self::new(&self.target, self.kind)?.target) {
            for entry in WalkDir::new(&self.target) {
                let entry = entry?;
                let name = entry.path().strip_prefix(&self.target)?;
                if !entry.file_type().is_dir() && !ours.contains(name) {
                    let taken = self.files.iter().any(|(new, _)| new == name);
                    ensure!(!taken, "phaze did not write {}; move it away", name.display());
                    others.push(name.to_owned());
                }
            }
        }
        Ok(others)
    }

    fn stage(&self) -> Result<Stage> {
        let stage = Stage::new(&self.target)?;
        let names = self.files.iter().map(|(name, _)| name.display().to_string());
        let listing: String = [self.kind.name()].into_iter().chain(names).map(|line| line + "\n").collect();
        for (name, content) in self.files.iter().chain([&(MARKER.into(), listing.into())]) {
            let path = stage.path().join(name);
            fs::create_dir_all(phaze_files::parent(&path))?;
            fs::write(path, content)?;
        }
        Ok(stage)
    }
}

/// Deletes what phaze wrote in `folder`, and leaves every other file.
pub(crate) fn clear(folder: &Path, kind: Kind) -> Result<()> {
    if folder.join(MARKER).exists() { Folder::new(folder, kind)?.commit() } else { Ok(()) }
}
