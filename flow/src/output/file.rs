//! An output file.

use std::{
    fs::{self, File},
    io::{BufWriter, Read, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use phaze_files::{Lock, Readers};

use super::guard;

/// How much of a file tells text from other data.
const SNIFFED_BYTES: u64 = 8192;

/// A file that is locked until this is dropped. Each write replaces it in one step.
pub struct OutputFile {
    path: PathBuf,
    /// None for a pipe or a terminal, which is written to as it is.
    lock: Option<Lock>,
    readers: Readers,
}

impl OutputFile {
    /// Locks the file that a user named, if it passes [`check`](guard::check) against `inputs`.
    pub fn new(path: &Path, inputs: &[PathBuf]) -> Result<Self> {
        guard::check(path, inputs)?;
        Self::stored(path)
    }

    /// [`OutputFile::new`] for text, which replaces only text. That also spares what an input refers to,
    /// such as a model's external weights.
    pub fn text(path: &Path, inputs: &[PathBuf]) -> Result<Self> {
        let file = Self::new(path, inputs)?;
        if path.is_file() {
            let mut start = Vec::new();
            let read = File::open(path).and_then(|old| old.take(SNIFFED_BYTES).read_to_end(&mut start));
            read.with_context(|| failed(path))?;
            ensure!(!start.contains(&0), "{}: it holds other data than text; choose another name", failed(path));
        }
        Ok(file)
    }

    /// Locks one of the files that phaze itself keeps, such as the log of a watch.
    pub fn stored(path: &Path) -> Result<Self> {
        let lock = || {
            ensure!(!path.is_dir(), "it is a folder; expected the name of a file");
            if fs::metadata(path).is_ok_and(|file| !file.is_file()) {
                return Ok(None);
            }
            // A mistyped folder is an error, though a lock would make it.
            fs::metadata(phaze_files::parent(path))?;
            Ok(Some(Lock::exclusive(path)?))
        };
        Ok(Self { path: path.into(), lock: lock().with_context(|| failed(path))?, readers: Readers::ANYONE })
    }

    /// Closes it to all but `readers`.
    pub fn restricted(self, readers: Readers) -> Self {
        Self { readers: self.readers.and(readers), ..self }
    }

    /// The path that was given.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Makes the file from what `fill` writes, and waits until the disk has it.
    pub fn write(&self, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        self.write_at(|path| {
            let attempt = || {
                let mut buffer = BufWriter::new(File::create(path)?);
                fill(&mut buffer).and_then(|()| Ok(buffer.flush()?))
            };
            attempt().with_context(|| failed(&self.path))
        })
    }

    /// [`OutputFile::write`], for a tool that wants the name of the file to fill.
    pub fn write_at<T>(&self, fill: impl FnOnce(&Path) -> Result<T>) -> Result<T> {
        let Some(lock) = &self.lock else { return fill(&self.path) };
        // An error of `fill` is its own, and need not be about this file.
        let mut filling = false;
        let written =
            phaze_files::write_at(lock.target(), self.readers, |draft| fill(draft).inspect_err(|_| filling = true));
        let written = written.and_then(|filled| Ok(phaze_files::sync_name(lock.target()).map(|()| filled)?));
        if filling { written } else { written.with_context(|| failed(&self.path)) }
    }
}

fn failed(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
