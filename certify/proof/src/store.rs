//! The files of a certificate. Each value has exactly one encoding.

use std::{
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use phaze_files::{Lock, Readers, Stage};
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Checked, Error,
    bounds::{Bounds, DAMAGED, Version},
    ensure,
};

pub const STATEMENT: &str = "statement.bin";
pub const REGISTRATION: &str = "registration.bin";
pub const MAP: &str = "map.bin";

/// What one file holds.
pub trait File: Sized {
    /// The whole file, in the earliest version that can hold it.
    fn encode(&self) -> Vec<u8>;

    /// Reads what follows the header.
    fn decode(version: Version, body: &[u8]) -> Checked<Self>;
}

/// These are the same in every version.
impl<T: Serialize + DeserializeOwned> File for T {
    fn encode(&self) -> Vec<u8> {
        Version::One.encode(self)
    }

    fn decode(_: Version, body: &[u8]) -> Checked<Self> {
        parse(body)
    }
}

pub fn parse<T: DeserializeOwned>(body: &[u8]) -> Checked<T> {
    Ok(postcard::from_bytes(body).map_err(|_| DAMAGED)?)
}

pub fn batch_name(segment: usize, batch: usize) -> String {
    format!("batch-{segment:04}-{batch:06}.bin")
}

pub fn votes_name(segment: usize, run: usize) -> String {
    format!("votes-{segment:04}-{run:06}.bin")
}

fn decode<T: File>(bytes: &[u8], bounds: Bounds) -> Checked<T> {
    let (version, body) = Version::split(bytes)?;
    bounds.count(version, body)?;
    let value = T::decode(version, body)?;
    ensure!(value.encode() == bytes, "it has stray bytes");
    Ok(value)
}

/// Reads a file that a certificate must have.
pub fn read<T: File>(path: &Path, bounds: Bounds) -> Result<T, Error> {
    let checked = match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Err("it is missing".into()),
        Err(error) => return Err(Error::io(path)(error)),
        Ok(file) if !file.is_file() => Err("it is not a file".into()),
        Ok(file) => {
            bounds.bytes().check(file.len().try_into().unwrap_or(usize::MAX)).map_err(Error::invalid(path))?;
            decode(&phaze_files::read(path, file.len()).map_err(Error::io(path))?, bounds)
        }
    };
    checked.map_err(Error::invalid(path))
}

/// Writes a file whole or not at all.
pub fn write(path: &Path, readers: Readers, value: &impl File) -> Result<(), Error> {
    phaze_files::write(path, readers, |file| file.write_all(&value.encode())).map_err(Error::io(path))
}

/// Copies a file to a folder that is not yet published.
pub fn copy(from: &Path, to: &Path) -> Result<(), Error> {
    phaze_files::copy(from, to).map_err(Error::io(from))
}

/// Everything in `folder`, in order.
pub fn list(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let paths = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = paths.map_err(Error::io(folder))?;
    paths.sort();
    Ok(paths)
}

fn is_numbered(path: &Path, start: &str) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(start) && name.ends_with(".bin")
}

/// Whether `path` has the name of a proof of votes.
pub fn is_votes(path: &Path) -> bool {
    is_numbered(path, "votes-")
}

/// Whether `path` has a name that a certificate's files have.
pub fn is_part(path: &Path) -> bool {
    [STATEMENT, REGISTRATION, MAP].iter().any(|name| path.ends_with(name))
        || is_numbered(path, "batch-")
        || is_votes(path)
}

/// Whether `path` is hidden, as what a file browser or an interrupted write leaves behind is.
pub fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// Checks that `folder` is absent, empty or a certificate, so that nothing else is lost with it.
pub fn check_replaceable(folder: &Path) -> Result<(), Error> {
    let present = if folder.exists() { list(folder)? } else { vec![] };
    let certificate = present.iter().any(|path| is_part(path));
    match present.iter().find(|path| !(path.is_file() && (is_part(path) || certificate && is_hidden(path)))) {
        Some(other) => Err(Error::Refused(format!(
            "{} is no part of a certificate; move it, or choose another folder",
            other.display()
        ))),
        None => Ok(()),
    }
}

/// Makes `folder` from what `fill` puts in an empty one, whole or not at all.
pub fn publish<T>(folder: &Path, readers: Readers, fill: impl FnOnce(&Path) -> Result<T, Error>) -> Result<T, Error> {
    check_replaceable(folder)?;
    let lock = Lock::exclusive(folder).map_err(Error::io(folder))?;
    let stage = Stage::new(&lock).map_err(Error::io(folder))?;
    let result = fill(stage.path())?;
    readers.restrict(stage.path()).and_then(|()| stage.publish()).map_err(Error::io(folder))?;
    Ok(result)
}
