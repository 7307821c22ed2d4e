//! Paths, and the hidden names that stand beside a target while it is written.

use std::{
    ffi::{OsStr, OsString},
    fs::{self, DirBuilder, Metadata},
    io,
    os::unix::{
        ffi::OsStrExt,
        fs::{DirBuilderExt, MetadataExt},
    },
    path::{Component, Path, PathBuf},
};

/// Starts the name of everything that is not yet in its place.
pub const HIDDEN: &str = ".phaze-";
/// The file by which a folder says that phaze wrote it, and may replace it.
pub const MARKER: &str = ".phaze-files";

const LOCK_ENDING: &str = ".lock";
pub(crate) const RANDOM_LETTERS: usize = 6;
/// Leaves room for the endings in a name of 255 bytes.
const STEM_BYTES: usize = 200;

/// The folder that holds `path`.
pub fn parent(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The user's own folder for tools, examples and compiled designs that outlive one command.
pub fn cache() -> io::Result<PathBuf> {
    let root = dirs::cache_dir().ok_or_else(|| io::Error::other("there is no cache folder; set XDG_CACHE_HOME"))?;
    let cache = root.join("phaze");
    DirBuilder::new().recursive(true).mode(0o700).create(&cache)?;
    Ok(cache)
}

/// The one name of `path`: absolute, with links followed as far as it exists.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for component in std::path::absolute(path)?.components() {
        match component {
            Component::ParentDir => _ = resolved.pop(),
            name => resolved.push(name),
        }
        resolved = fs::canonicalize(&resolved).unwrap_or(resolved);
    }
    Ok(resolved)
}

/// Whether both paths lead to one file, through symbolic or hard links.
pub fn same_file(first: &Path, second: &Path) -> bool {
    fs::metadata(first).is_ok_and(|first| leads_to(second, &first))
}

pub(crate) fn leads_to(path: &Path, file: &Metadata) -> bool {
    fs::metadata(path).is_ok_and(|found| (found.dev(), found.ino()) == (file.dev(), file.ino()))
}

/// Whether a file of this name is a lock, or something that is not yet in its place.
pub fn is_litter(name: &OsStr) -> bool {
    name.as_bytes().starts_with(HIDDEN.as_bytes()) && name != MARKER
}

/// What the hidden names beside one target share.
pub(crate) struct Stem(OsString);

impl Stem {
    pub fn of(target: &Path) -> Self {
        let name = target.file_name().unwrap_or_default().as_bytes();
        let mut stem = OsString::from(HIDDEN);
        stem.push(OsStr::from_bytes(&name[..name.len().min(STEM_BYTES)]));
        Self(stem)
    }

    /// The stem of the lock file called `name`, if it is one.
    pub fn of_lock(name: &OsStr) -> Option<Self> {
        let stem = name.as_bytes().strip_suffix(LOCK_ENDING.as_bytes()).filter(|_| is_litter(name))?;
        Some(Self(OsStr::from_bytes(stem).into()))
    }

    pub fn lock(&self) -> OsString {
        self.with(LOCK_ENDING)
    }

    /// Random letters follow this in the name of each draft of the target.
    pub fn draft(&self) -> OsString {
        self.with(".new-")
    }

    pub fn has_draft(&self, name: &OsStr) -> bool {
        name.as_bytes().strip_prefix(self.draft().as_bytes()).is_some_and(|rest| rest.len() == RANDOM_LETTERS)
    }

    fn with(&self, ending: &str) -> OsString {
        let mut name = self.0.clone();
        name.push(ending);
        name
    }
}
