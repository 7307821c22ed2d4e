//! Tests of the readers, through their public interface.

mod choice;
mod damage;
mod formats;
mod hdf5;
mod layouts;
mod parquet;
mod root;
mod text;

use std::path::{Path, PathBuf};

use phaze_events::Source;
use phaze_net::{Feature, Format};
use tempfile::TempDir;

/// The files that `reference/event_files.py FOLDER 12` wrote.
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

/// The matrix of those files, in quarters.
fn expected(rows: usize, columns: [usize; 4]) -> Vec<i32> {
    (0..rows).flat_map(|row| columns.map(|column| ((7 * row + 13 * column) % 101) as i32 - 40)).collect()
}

fn classes(rows: usize) -> Vec<u32> {
    (0..rows as u32).map(|row| row % 3).collect()
}

/// The pt and eta of each event's first `count` jets, in quarters, as far as 16 bits reach.
fn leading_jets(rows: usize, count: i32) -> Vec<i32> {
    let jet = |row: i32, jet: i32| if jet < row % 4 { [(40 * row + 4 * jet).min(32767), -4 * jet] } else { [0, 0] };
    (0..rows as i32).flat_map(|row| (0..count).flat_map(move |index| jet(row, index))).collect()
}

/// The `width` features that `columns` choose in `file`, in quarters.
#[track_caller]
fn values(file: impl AsRef<Path>, columns: &[&str], width: usize) -> Vec<i32> {
    let source = Source { columns: columns.iter().map(|&name| name.into()).collect(), ..Source::new([file.as_ref()]) };
    source.read(&quarters(&vec![""; width])).unwrap().events.values().to_vec()
}

/// The names of the default features.
#[track_caller]
fn names(file: PathBuf) -> String {
    Source::new([file]).scan(0).unwrap().names.unwrap_or_default().join(" ")
}

#[track_caller]
fn assert_refused<T>(result: Result<T, phaze_events::Error>, expected: &str) {
    let message = result.map(drop).expect_err(expected).to_string();
    assert!(message.contains(expected), "{message:?} lacks {expected:?}");
}
