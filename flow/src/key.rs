//! The file of a key, under which a certificate hides a model. No message shows any of its content.

use std::{
    io::{ErrorKind, Write},
    path::Path,
};

use anyhow::{Context, Result};
use phaze_files::HIDDEN;
use phaze_net::Digest;
use phaze_proof::Key;

const HEADER: &str = "phaze key 1";
const LIMIT: u64 = 1 << 10;

/// The key at `path`; none if there is no such file, or it is closed to this user.
pub(crate) fn read(path: &Path) -> Result<Option<Key>> {
    let content = match phaze_files::read(path, LIMIT) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => return Ok(None),
        content => content.with_context(|| path.display().to_string())?,
    };
    let text = String::from_utf8_lossy(&content);
    let secret = text.trim_start_matches('\u{feff}').strip_prefix(HEADER).and_then(|rest| rest.trim().parse().ok());
    let Digest(bytes) = secret.with_context(|| {
        format!("{} is no key: expected the line {HEADER:?}, and then 64 hexadecimal digits", path.display())
    })?;
    Ok(Some(Key::from_bytes(bytes)))
}

/// Writes `key` whole, for its owner's eyes alone, unless there is a file at `path` already.
pub(crate) fn write_new(path: &Path, key: &Key) -> Result<()> {
    let attempt = || {
        let mut draft = tempfile::Builder::new().prefix(HIDDEN).tempfile_in(phaze_files::parent(path))?;
        writeln!(draft, "{HEADER}\n{}", Digest(key.to_bytes()))?;
        draft.as_file().sync_all()?;
        match draft.persist_noclobber(path) {
            Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => Err(failure.error),
            _ => phaze_files::sync_name(path),
        }
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

/// Makes a key at `path`, unless there is a file. Of several processes that do so at once, the first wins.
pub(crate) fn make(path: &Path) -> Result<()> {
    if path.exists() { Ok(()) } else { write_new(path, &Key::generate()?) }
}

/// The key at `path`, which is made if there is none.
pub(crate) fn read_or_make(path: &Path) -> Result<Key> {
    make(path)?;
    read(path)?.with_context(|| format!("the key {} is closed to you; name another with --key", path.display()))
}
