//! Files that are cut, corrupted or too large.

use phaze_events::Source;
use phaze_net::random::seeded;
use rand::Rng;

use crate::{assert_refused, files, written};

#[test]
fn corrupted_files_never_panic() {
    let rounds = std::env::var("PHAZE_CORRUPTIONS").map_or(30, |count| count.parse().unwrap());
    let paths = std::fs::read_dir(files()).unwrap().map(|entry| entry.unwrap().path());
    // Each ROOT file would start Python, and raw bytes are never events.
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension != "root" && extension != "raw"))
    {
        let (clean, mut rng, mut refused) = (std::fs::read(&path).unwrap(), seeded(0), 0);
        for _ in 0..rounds {
            let mut bytes = clean.clone();
            for _ in 0..rng.random_range(1..8) {
                bytes[rng.random_range(0..clean.len())] = [0, 0x7f, 0xff, rng.random()][rng.random_range(0..4)];
            }
            let (_folder, source) = written(bytes);
            let labelled = Source { labels: rng.random::<bool>().then(|| "label".into()), ..source };
            refused += usize::from(labelled.scan(0).and_then(|survey| labelled.read(&survey.features())).is_err());
        }
        assert!(refused > 0, "{path:?} was never refused");
    }
}

#[test]
fn cut_files_are_refused() {
    for name in [
        "matrix.npy",
        "matrix.npz",
        "snappy.parquet",
        "table.h5",
        "frame.csv.gz",
        "frame.csv.bz2",
        "frame.csv.xz",
        "frame.csv.zst",
        "frame.csv.zip",
    ] {
        let bytes = std::fs::read(files().join(name)).unwrap();
        for length in [9, bytes.len() / 2, bytes.len() - 1] {
            assert_refused(written(&bytes[..length]).1.scan(0), "cut short");
        }
    }
}

#[test]
fn formats_that_are_not_read_are_named() {
    assert_refused(written(b"MATLAB 5.0 MAT-file, Platform").1.scan(0), "save it with -v7.3");
    assert_refused(written(b"ARROW1\0\0").1.scan(0), "Feather");
}

#[test]
fn files_past_the_limits_are_refused_from_their_header() {
    let npy = |shape: &str| {
        let header = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}\n");
        written([b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes()].concat())
    };
    assert_refused(npy("(2000000000, 16)").1.scan(0), "2000000000 rows; the limit is");
    assert_refused(npy("(1, 300, 300)").1.scan(0), "90000 columns; the limit is");
    assert_refused(npy("(0, 16)").1.scan(0), "no events");
    assert_refused(npy(&"(".repeat(999)).1.scan(0), "nested too deeply");
    assert_refused(written("1,".repeat(40_000)).1.scan(0), "40000 columns; the limit is");
    assert_refused(
        written(format!("1,2\n3,4\n5,6\n\"{}", "7".repeat(3 << 20))).1.scan(0),
        "line 4 is longer than the limit",
    );
}
