//! The record by which a folder knows which of its files phaze wrote.

use std::{
    collections::BTreeSet,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use phaze_files::{MARKER, MIB};

const LIMIT: u64 = 16 * MIB;

/// What a folder is. It replaces only its own kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the output of the command that it is named after")]
pub enum Kind {
    Trigger,
    Example,
    Sweep,
    Evaluation,
    Patterns,
    Transformer,
    Continuation,
    Watch,
    Split,
    Synth,
}

impl Kind {
    pub(super) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// The content of a folder's [`MARKER`]: its kind, and then a line for each file.
pub(super) struct Listing {
    pub kind: String,
    /// The files' paths within the folder, with the marker's own.
    pub files: BTreeSet<PathBuf>,
}

impl Listing {
    /// That of `folder`, if phaze wrote it.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(MARKER);
        let text = match phaze_files::read_text(&path, LIMIT) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
            text => text.with_context(|| path.display().to_string())?,
        };
        let mut lines = text.lines();
        Ok(lines
            .next()
            .map(|kind| Self { kind: kind.into(), files: lines.chain([MARKER]).map(PathBuf::from).collect() }))
    }

    pub fn text<'a>(kind: Kind, files: impl Iterator<Item = &'a PathBuf>) -> String {
        [kind.name()].into_iter().chain(files.map(|name| name.display().to_string())).map(|line| line + "\n").collect()
    }

    /// Whether `name` is one of the files, or a folder on the way to one.
    pub fn has(&self, name: &Path) -> bool {
        self.files.range(name.to_owned()..).next().is_some_and(|file| file.starts_with(name))
    }
}

/// Tells whether phaze wrote a file, by its path within `folder`. Without a list, it may have written any.
pub(crate) fn own_files(folder: &Path) -> Result<impl Fn(&Path) -> bool + use<>> {
    let listing = Listing::read(folder)?;
    Ok(move |name: &Path| listing.as_ref().is_none_or(|listing| listing.files.contains(name)))
}
