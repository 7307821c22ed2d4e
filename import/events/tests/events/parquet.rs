//! Parquet's lists, records and folders.

use std::{fs, path::Path};

use phaze_events::{Source, is_parquet_folder};

use crate::{assert_refused, classes, expected, files, leading_jets, names, quarters, values};

/// Checks the files that `reference/event_files.py` wrote with so many `rows`.
pub fn check(folder: &Path, rows: usize) {
    let (lists, matrix) = (folder.join("lists.parquet"), expected(rows, [0, 1, 2, 3]));
    for name in ["fixed", "nested", "record", "pairs"] {
        assert!(values(&lists, &[name], 4) == matrix, "{name}");
    }
    assert!(values(&lists, &["points[:2]"], 4) == leading_jets(rows, 2));
    assert!(values(folder.join("jets.parquet"), &["Jet.pt[:2]", "Jet.eta[:2]"], 4) == leading_jets(rows, 2));
    assert!(values(folder.join("jets.parquet"), &["Jet[:5]"], 10) == leading_jets(rows, 5));

    let vector = Source { labels: Some("label".into()), ..Source::new([folder.join("vector.parquet")]) };
    let loaded = vector.read(&quarters(&[""; 4])).unwrap();
    assert!(loaded.events.values() == matrix && loaded.labels.unwrap().classes(None).unwrap() == classes(rows));

    let hive = Source { labels: Some("kind".into()), ..Source::new([folder.join("hive")]) };
    let loaded = hive.read(&quarters(&["year", "pt"])).unwrap();
    assert!(loaded.events.values().iter().copied().eq(matrix.chunks(4).flat_map(|row| [96, row[0]])));
    let labels = loaded.labels.unwrap();
    assert!(
        labels.names == ["b b", "top"]
            && labels.indices.into_iter().eq((0..rows).map(|row| u32::from(row >= rows / 2)))
    );
}

#[test]
fn lists_records_and_partitions_are_read() {
    check(&files(), 12);
    assert_eq!(names(files().join("hive")), "pt");
    assert_eq!(names(files().join("parts:pt,eta")), "pt eta");
    assert_eq!(names(files().join("jets.parquet")), "met");
    assert_eq!(names(files().join("lists.parquet:pairs")), "pairs.a[0] pairs.b[0] pairs.a[1] pairs.b[1]");
}

#[test]
fn a_trigger_remembers_the_leading_objects() {
    let source = Source::new([files().join("jets.parquet")]);
    let survey = Source { columns: vec!["Jet_pt[:3]".into(), "Jet_eta[:3]".into()], ..source.clone() }.scan(0).unwrap();
    assert_eq!(survey.shape, [3, 2]);
    let names = survey.names.unwrap();
    let features = quarters(&names.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(source.read(&features).unwrap().events.values(), leading_jets(12, 3));
}

#[test]
fn lists_that_give_no_fixed_features_are_refused() {
    let cases = [
        ("points", "as in --columns 'points[:10]'"),
        ("uneven[:2]", "no list of numbers"),
        ("map", "does not hold one number per event"),
        ("null[:1]", "row 5 (from 0), column \"null[0]\": the value is missing"),
        ("fixed[:40000]", "the limit is 32768"),
    ];
    for (column, message) in cases {
        assert_refused(
            Source { columns: vec![column.into()], ..Source::new([files().join("lists.parquet")]) }.scan(0),
            message,
        );
    }
    assert_refused(
        Source::new([files().join("lists.parquet:late")]).scan(0),
        "row 10 (from 0), column \"late\": the list has another shape",
    );
    assert_refused(Source::new([files().join("brotli.parquet")]).scan(0), "Brotli");
}

#[test]
fn a_folder_holds_only_parquet_files_with_the_same_columns() {
    let folder = tempfile::tempdir().unwrap();
    let (source, add) =
        (Source::new([folder.path()]), |from, to| fs::copy(files().join(from), folder.path().join(to)).unwrap());
    assert_refused(source.scan(0), "no events");
    assert!(!is_parquet_folder(folder.path()));
    add("snappy.parquet", "a");
    add("jets.parquet", "b");
    assert!(is_parquet_folder(folder.path()));
    assert_refused(source.scan(0), "b: it lacks the first file's column \"pt\"");
    add("frame.csv", "b");
    assert_refused(source.scan(0), "b: it is no Parquet file");
}
