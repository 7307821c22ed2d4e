//! Files and folders that appear whole or not at all, and replace only what phaze wrote.

use std::{
    collections::BTreeSet,
    fs::{self, File, Permissions},
    io::{BufWriter, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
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

/// Gives `new` the permissions of `old`, if that exists: what was private stays private.
fn inherit_permissions(old: &Path, new: &Path) -> std::io::Result<()> {
    fs::metadata(old).map_or(Ok(()), |old| fs::set_permissions(new, old.permissions()))
}

fn hidden() -> tempfile::Builder<'static, 'static> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".phaze-");
    builder
}

fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Writes the file at `path` through `write`. It must not be one of `inputs`, or a part of a trigger.
pub fn write_file(path: &Path, inputs: &[&Path], write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let attempt = || {
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let is_input = inputs.iter().any(|input| fs::canonicalize(input).is_ok_and(|input| input == target));
        ensure!(!is_input, "it is an input of this command; choose another name");
        let lists_it = |folder: &Path| {
            listing(folder).is_some_and(|(kind, files)| {
                kind == Kind::Trigger.name() && files.iter().any(|name| folder.join(name) == target)
            })
        };
        ensure!(!target.ancestors().any(lists_it), "it is a part of a trigger; choose another name");
        let fill = |file: &File| {
            let mut buffer = BufWriter::new(file);
            write(&mut buffer).and_then(|()| Ok(buffer.flush()?))
        };
        // A pipe or a terminal cannot be replaced.
        if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
            return fill(&File::create(path)?);
        }
        let staged = hidden().permissions(Permissions::from_mode(0o666)).tempfile_in(parent(&target))?;
        inherit_permissions(&target, staged.path())?;
        fill(staged.as_file())?;
        staged.as_file().sync_all()?;
        Ok(staged.persist(&target).map(drop)?)
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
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
        let (staged, others) = self.stage().with_context(|| format!("cannot write {}", self.target.display()))?;
        let (new, old) = (staged.path().join("new"), staged.path().join("old"));
        complete(&new)?;
        if !self.target.exists() {
            return fs::rename(&new, &self.target).with_context(|| format!("cannot write {}", self.target.display()));
        }
        inherit_permissions(&self.target, &new)?;
        // From here on the staging folder holds the user's files, so a failure must leave it be.
        let staged = staged.keep();
        let swap = || {
            fs::rename(&self.target, &old)?;
            fs::rename(&new, &self.target)?;
            for name in others.iter().filter(|name| !self.target.join(name).exists()) {
                fs::create_dir_all(parent(&self.target.join(name)))?;
                fs::rename(old.join(name), self.target.join(name))?;
            }
            fs::remove_dir_all(&staged)
        };
        swap().with_context(|| {
            format!("cannot replace {}; the rest of it is in {}", self.target.display(), old.display())
        })
    }

    /// The staging folder, and the files in the target that this writer did not put there.
    fn stage(&self) -> Result<(TempDir, Vec<PathBuf>)> {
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
        fs::create_dir_all(parent(&self.target))?;
        let staged = hidden().permissions(Permissions::from_mode(0o700)).tempdir_in(parent(&self.target))?;
        let names = self.files.iter().map(|(name, _)| name.display().to_string());
        let listing: String = [self.kind.name()].into_iter().chain(names).map(|line| line + "\n").collect();
        for (name, content) in self.files.iter().chain([&(MARKER.into(), listing.into())]) {
            let path = staged.path().join("new").join(name);
            fs::create_dir_all(parent(&path))?;
            fs::write(path, content)?;
        }
        Ok((staged, others))
    }
}

/// Deletes what phaze wrote in `folder`, and leaves every other file.
pub fn clear(folder: &Path, kind: Kind) -> Result<()> {
    if folder.join(MARKER).exists() { Folder::new(folder, kind)?.commit() } else { Ok(()) }
}

/// The folder for tools and examples that outlive one command.
pub fn cache() -> Result<PathBuf> {
    Ok(dirs::cache_dir().context("there is no cache folder; set XDG_CACHE_HOME")?.join("phaze"))
}
