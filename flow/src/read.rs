//! Text, TOML and JSON files. Each error starts with the file's name.

use std::{fs::File, io::Read, path::Path};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;

/// No real settings come near this size.
pub const MAX_TOML_MIB: u64 = 4;
/// The limit for a file of a trigger or a watch.
pub const STORED: u64 = 2048 * phaze_files::MIB;

/// Runs `work`, and puts `path` before any error.
pub fn within<T>(path: &Path, work: impl FnOnce() -> Result<T>) -> Result<T> {
    work().with_context(|| path.display().to_string())
}

/// Gives `parse` the text of a file of at most `limit_mib`, without any byte-order mark.
pub fn text<T>(path: &Path, limit_mib: u64, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
    within(path, || {
        let (file, limit, mut text) = (File::open(path)?, limit_mib << 20, String::new());
        // A pipe has no size to go by.
        let fits = file.metadata()?.len() <= limit && file.take(limit + 1).read_to_string(&mut text)? as u64 <= limit;
        ensure!(fits, "it is larger than the limit of {limit_mib} MiB");
        parse(text.trim_start_matches('\u{feff}'))
    })
}

/// A file that phaze or one of its tools wrote, of at most [`STORED`] bytes.
pub fn json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    within(path, || Ok(serde_json::from_slice(&phaze_files::read(path, STORED)?)?))
}
