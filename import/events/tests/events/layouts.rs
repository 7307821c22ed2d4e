//! The same events in every layout, as NumPy, pandas, pyarrow and h5py wrote them.

use std::path::{Path, PathBuf};
use std::process::Command;

use phaze_events::{Source, read_labels, read_scores, read_weights};

use crate::{assert_refused, classes, expected, files, quarters};

const NAMES: [&str; 4] = ["pt", "eta", "phi", "mass"];

fn check_layouts(folder: &Path, rows: usize) {
    let plain = ["matrix.npy", "fortran.npy", "two.npz:train", "unnamed.csv", "savetxt.txt"];
    for name in plain.iter().chain(&["matrix.npz", "matrix.h5", "matrix.h5:/jets/x"]) {
        let loaded = Source::new([folder.join(name)]).read(&quarters(&NAMES)).unwrap();
        assert!(loaded.events.values() == expected(rows, [0, 1, 2, 3]), "{name}");
    }
    let tables = "records.npy columns.npz frame.csv frame.csv.gz frame.csv.bz2 frame.csv.xz frame.csv.zst frame.csv.zip \
        snappy.parquet zstd.parquet times.parquet decimal.parquet whole_decimal.parquet parts table.h5 columns.h5 \
        frame.h5 fixed.h5:times fixed.h5:entries fixed.h5:objects appendable.h5:times appendable.h5:entries \
        appendable.h5:objects appendable.h5:categories appendable.h5:searchable bzip2.h5 blosc.h5 blosc2.h5";
    let labelled = |name| Source {
        labels: Some("label".into()),
        weights: Some("weight".into()),
        ..Source::new([folder.join(name)])
    };
    for name in tables.split_whitespace() {
        let loaded = labelled(name).read(&quarters(&["mass", "PT", "phi", "eta"])).unwrap();
        assert!(loaded.events.values() == expected(rows, [3, 0, 2, 1]), "{name}");
        let names = labelled(name).scan(0).unwrap().names.unwrap();
        assert!(names == NAMES || name == "columns.h5" && names.len() == 4, "{name}: {names:?}");
    }
    for name in tables.split_whitespace().chain(["matrix.npz", "matrix.h5", "matlab.mat:x"]) {
        let loaded = labelled(name).read(&quarters(&NAMES)).unwrap();
        assert!(loaded.labels.unwrap().classes(None).unwrap() == classes(rows), "{name}");
        assert!(loaded.weights.unwrap().into_iter().eq((0..rows).map(|row| (row % 5) as f64 - 1.0)), "{name}");
    }
    for name in ["names.npy", "one_hot.npy", "matrix.npz:label", "frame.csv:label", "columns.h5:events/label"] {
        assert!(read_labels(folder.join(name)).unwrap().classes(None).unwrap() == classes(rows), "{name}");
    }
}

#[test]
fn every_layout_gives_the_same_events() {
    check_layouts(&files(), 12);
}

fn python() -> Command {
    Command::new(std::env::var_os("PHAZE_PYTHON").expect("PHAZE_PYTHON names the interpreter"))
}

fn data() -> PathBuf {
    std::env::var_os("PHAZE_DATA").expect("PHAZE_DATA names the folder").into()
}

#[test]
#[ignore = "needs Python peers"]
fn every_layout_streams_over_many_blocks() {
    let (folder, script) = (tempfile::tempdir().unwrap(), files().join("../../../../reference/event_files.py"));
    assert!(python().arg(script).arg(folder.path()).arg("35001").status().unwrap().success());
    check_layouts(folder.path(), 35_001);
    crate::hdf5::check(folder.path(), 35_001);
    crate::parquet::check(folder.path(), 35_001);
    crate::root::check(folder.path(), 35_001);
}

#[test]
fn several_files_follow_the_first_one_s_names() {
    let source = Source {
        weights: Some("weight".into()),
        ..Source::new(["frame.csv", "columns.h5"].map(|name| files().join(name)))
    };
    let survey = source.scan(0).unwrap();
    let loaded = source.read(&quarters(&[""; 4])).unwrap();
    assert_eq!((survey.rows, loaded.events.values()), (24, &expected(12, [0, 1, 2, 3]).repeat(2)[..]));
    assert!(survey.notes.iter().any(|note| note.ends_with("left out as text: \"label\"")), "{:?}", survey.notes);
}

#[test]
fn side_files_must_match_the_events() {
    let path = |name| files().join(name).display().to_string();
    let source = Source { labels: Some(path("names.npy").as_str().into()), ..Source::new([path("matrix.npy")]) };
    let labels = source.read(&quarters(&NAMES)).unwrap().labels.unwrap();
    assert_eq!(labels.classes(Some(&["top", "B", "c"].map(String::from))).unwrap()[..3], [1, 2, 0]);
    assert_refused(labels.classes(Some(&["g", "q"].map(String::from))), "expected the classes \"g\", \"q\"");
    let doubled = Source { parts: vec![path("matrix.npy").into(); 2], ..source };
    assert_refused(doubled.read(&quarters(&NAMES)), "it has 12 rows; expected one for each of the 24 events");
    assert_refused(read_labels(path("matrix.npy")), "one-hot");
    assert_refused(read_labels(path("frame.csv")), "choose one as FILE:NAME");
    assert_refused(read_weights(path("matrix.npy")), "expected one of weights");
    assert_eq!(read_weights(path("snappy.parquet:weight")).unwrap()[..3], [-1.0, 0.0, 1.0]);
    let scores = read_scores(path("frame.csv:pt,eta")).unwrap();
    assert_eq!((scores.width, &scores.values[..3]), (2, &[-10.0, -6.75, -8.25][..]));
}

#[test]
fn what_is_ambiguous_is_refused() {
    let source = |name| Source::new([files().join(name)]);
    assert_refused(source("two.npz").scan(0), "it holds \"train\", \"test\"; choose one as FILE:NAME");
    assert_refused(source("two.npz:x").scan(0), "no array \"x\"");
    assert_refused(source("columns.h5").read(&quarters(&[""; 5])), "keeps no column order");
    assert_refused(source("frame.csv").read(&quarters(&["pt", "energy"])), "lacks the features \"energy\"");
    assert_refused(source("matrix.npy").read(&quarters(&[""; 3])), "4 feature columns; expected 3");
}

#[test]
#[ignore = "needs PHAZE_DATA"]
fn outside_files_are_read() {
    let shape = |name: &str, columns: &[&str]| {
        let columns = columns.iter().map(|&column| column.into()).collect();
        let survey = Source { columns, ..Source::new([data().join(name)]) }.scan(0).unwrap();
        (survey.rows, survey.width)
    };
    assert_eq!(shape("magic/magic04.csv", &[]), (19_020, 10));
    assert_eq!(shape("mnist/mnist.npz:x_test", &[]), (10_000, 784));
    assert_eq!(shape("formats/higgs_7000.tsv", &["1-28"]), (7000, 28));
    assert_eq!(shape("formats/fact_gamma.hdf5", &["size", "width", "length"]), (1000, 3));
    assert_eq!(shape("formats/FAIR_Universe_HiggsML_data.parquet", &[]), (1000, 30));
    assert_eq!(shape("formats/uproot-Zmumu.root", &[]), (2304, 17));
}
