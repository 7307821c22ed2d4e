//! What h5py, hdf5plugin, MATLAB and pandas write in HDF5.

use std::path::Path;

use phaze_events::{Source, read_labels, read_scores};

use crate::{assert_refused, classes, expected, files, names, quarters, values};

/// Checks the files that `reference/event_files.py` wrote with so many `rows`.
pub fn check(folder: &Path, rows: usize) {
    let matrix = expected(rows, [0, 1, 2, 3]);
    let filters = "lzf scaleoffset bzip2 lz4 zstd bitshuffle_lz4 bitshuffle_zstd bitshuffle_none blosc_blosclz \
        blosc_lz4 blosc_snappy blosc_zlib blosc_zstd blosc2_blosclz blosc2_lz4 blosc2_zlib blosc2_zstd";
    let same = [
        ("filters.h5", filters),
        ("numbers.h5", "bfloat16 float24 long half big"),
        ("matrix.h5", "best best/x jets/again loop/jets/x"),
        ("storage.h5", "external external/x raw virtual moved growing"),
        ("matlab.mat", "x images"),
        ("siblings.h5", "jets tracks"),
        ("fixed.h5", "levels unnamed"),
        ("appendable.h5", "levels unnamed"),
    ];
    for (file, names) in same {
        for name in names.split_whitespace() {
            assert!(values(folder.join(format!("{file}:{name}")), &[], 4) == matrix, "{file}:{name}");
        }
    }
    for name in ["12_in_16", "12_in_32", "shifted", "big_integer"] {
        let read = values(folder.join(format!("numbers.h5:{name}")), &[], 4);
        assert!(read.into_iter().eq(matrix.iter().map(|value| 4 * value)), "{name}");
    }
    let record = matrix.chunks(4).flat_map(|row| [row[0], 4 * row[1]]);
    assert!(values(folder.join("numbers.h5:record"), &[], 2).into_iter().eq(record));
    for file in ["fixed.h5", "appendable.h5"] {
        let truths = matrix.iter().map(|&value| 4 * i32::from(value > 0));
        assert!(values(folder.join(format!("{file}:truths")), &[], 4).into_iter().eq(truths), "{file}");
    }
    for name in ["fixed.h5:series", "appendable.h5:series", "fixed.h5:objects/label", "matlab.mat:label"] {
        assert!(read_labels(folder.join(name)).unwrap().classes(None).unwrap() == classes(rows), "{name}");
    }
}

#[test]
fn every_filter_number_and_link_gives_the_same_events() {
    check(&files(), 12);
}

#[test]
fn values_that_are_not_there_are_refused_by_name() {
    let cases = [
        ("filters.h5:szip", "the filter \"szip\" (4), which is not read"),
        ("filters.h5:zfp", "(32013), which is not read"),
        ("storage.h5:lost", "a link to lost.h5:/x"),
        ("storage.h5:no_file", "its source lost.h5:x: there is no such file"),
        ("storage.h5:no_dataset", "its source part.h5:y: the file has no such dataset"),
        ("storage.h5:unwritten", "its source .:never: row 0 (from 0) was never written"),
        ("storage.h5:short", "not what was mapped"),
        ("storage.h5:gap", "has no source"),
        ("storage.h5:cycle", "nested more than 8 deep"),
        ("storage.h5:raw_short", "\"part.raw\", which is missing or cut short"),
        ("storage.h5:never", "row 0 (from 0) was never written"),
        ("storage.h5:unfinished", "row 8 (from 0) was never written"),
        ("matrix.h5:stale", "a link to /gone"),
        ("matlab.mat:title", "it is a MATLAB char"),
        ("matlab.mat", "it holds \"images\", \"x\"; choose one"),
        ("matrix.h5:jets/y", "no array \"jets/y\""),
    ];
    for (name, message) in cases {
        assert_refused(Source::new([files().join(name)]).scan(0), message);
    }
}

#[test]
fn a_stated_fill_value_and_the_padding_of_events_are_read() {
    let (matrix, filled) = (expected(12, [0, 1, 2, 3]), values(files().join("storage.h5:filled"), &[], 4));
    assert_eq!((&filled[..32], &filled[32..]), (&matrix[..32], &[10; 16][..]));
    let padded = matrix.chunks(4).flat_map(|row| [row[0], row[1], 0, 0]);
    assert!(values(files().join("storage.h5:padded"), &[], 4).into_iter().eq(padded));
}

#[test]
fn a_table_s_columns_are_never_taken_from_the_one_beside_it() {
    let source = |name| Source::new([files().join(name)]);
    assert_eq!(values(files().join("siblings.h5:jets"), &["mass", "pt", "phi", "eta"], 4), expected(12, [3, 0, 2, 1]));
    assert_eq!(source("siblings.h5").read(&quarters(&["mass", "pt"])).unwrap().events.row(0), [-1, -40]);
    assert_refused(source("siblings.h5:jets").read(&quarters(&["pt", "charge"])), "lacks the features \"charge\"");
    let labelled = Source { labels: Some("charge".into()), ..source("siblings.h5:jets") };
    assert_eq!(labelled.read(&quarters(&[""; 4])).unwrap().labels.unwrap().classes(None).unwrap(), classes(12));
    assert_eq!(source("siblings.h5:tracks").scan(0).unwrap().shape, [2, 2]);
    assert_eq!(values(files().join("siblings.h5:tracks"), &["b[:2]", "a[:2]"], 4), expected(12, [1, 0, 3, 2]));
}

#[test]
fn a_frame_s_features_are_its_columns_of_numbers() {
    for file in ["fixed.h5", "appendable.h5"] {
        let names = |key: &str| names(files().join(format!("{file}:{key}")));
        assert_eq!(names("times"), "pt eta phi mass label weight");
        assert_eq!(names("entries"), "pt eta phi mass weight");
        assert_eq!(names("levels"), "z.pt a.eta z.phi é");
        assert_eq!(names("unnamed"), "");
    }
    assert_eq!(read_scores(files().join("fixed.h5:times/weight")).unwrap().values[..3], [-1.0, 0.0, 1.0]);
}
