//! Tests of the readers, through their public interface.

mod choice;
mod damage;
mod formats;
mod layouts;
mod text;

use std::path::{Path, PathBuf};

use phaze_events::Source;
use phaze_net::{Feature, Format};
use tempfile::TempDir;

/// The files that `reference/event_files.py FOLDER 12 --frames` wrote.
fn files() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files")
}

/// A source for a file of these bytes, which lasts as long as the folder.
fn written(bytes: impl AsRef<[u8]>) -> (TempDir, Source) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("events");
    std::fs::write(&path, bytes).unwrap();
    (folder, Source::new([path]))
}

/// Features in steps of 1/4. An empty name is none.
fn quarters(names: &[&str]) -> Vec<Feature> {
    let format = Format::fixed(16, 14, true).unwrap();
    names.iter().map(|&name| Feature { name: (!name.is_empty()).then(|| name.into()), format }).collect()
}

#[track_caller]
fn assert_refused<T>(result: Result<T, phaze_events::Error>, expected: &str) {
    let message = result.map(drop).expect_err(expected).to_string();
    assert!(message.contains(expected), "{message:?} lacks {expected:?}");
}
