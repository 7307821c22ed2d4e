//! ROOT's TTree and RNTuple. These need a Python with uproot.

use std::path::Path;

use phaze_events::{Source, read_scores};

use crate::{assert_refused, classes, expected, files, leading_jets, names, quarters, values, written};

/// Checks the files that `reference/event_files.py` wrote with so many `rows`.
pub fn check(folder: &Path, rows: usize) {
    for kind in ["tree", "rntuple"] {
        let flat = Source { weights: Some("weight".into()), ..Source::new([folder.join(format!("{kind}.root"))]) };
        let loaded = Source { labels: Some("label".into()), ..flat }.read(&quarters(&[""; 4])).unwrap();
        assert!(loaded.events.values() == expected(rows, [0, 1, 2, 3]), "{kind}");
        assert!(loaded.labels.unwrap().classes(None).unwrap() == classes(rows), "{kind}");

        let columns = ["Jet_pt[:2]", "Jet_eta[:2]", "grid"].map(String::from).into();
        let lists = Source {
            columns,
            labels: Some("kind".into()),
            ..Source::new([folder.join(format!("jets_{kind}.root:Events"))])
        };
        let (loaded, jets, grid) =
            (lists.read(&quarters(&[""; 8])).unwrap(), leading_jets(rows, 2), expected(rows, [0, 1, 2, 3]));
        assert!(
            loaded.events.values().chunks(8).eq(jets.chunks(4).zip(grid.chunks(4)).map(|(a, b)| [a, b].concat())),
            "{kind}"
        );
        assert!(loaded.labels.unwrap().classes(None).unwrap() == classes(rows), "{kind}");
    }
}

#[test]
#[ignore = "needs Python peers"]
fn trees_and_their_lists_are_read() {
    check(&files(), 12);
    let remembered = quarters(&["Jet.pt[0]", "Jet.eta[0]", "Jet.pt[1]", "Jet.eta[1]"]);
    assert_eq!(
        Source::new([files().join("jets_tree.root")]).read(&remembered).unwrap().events.values(),
        leading_jets(12, 2)
    );
}

#[test]
#[ignore = "needs Python peers"]
fn a_tree_is_chosen_by_its_name_or_its_branches() {
    assert_eq!(names(files().join("two.root:other/background")), "pt mass");
    assert_eq!(values(files().join("two.root"), &["eta", "pt"], 2)[..2], [-27, -40]);
    assert_eq!(read_scores(files().join("two.root:signal/eta")).unwrap().values[0], -6.75);
    assert_refused(Source::new([files().join("two.root")]).scan(0), "the trees \"signal\", \"other/background\"");
    assert_refused(Source::new([files().join("two.root:noise")]).scan(0), "no tree \"noise\"");
}

#[test]
#[ignore = "needs Python peers"]
fn a_cut_file_is_refused() {
    let bytes = std::fs::read(files().join("rntuple.root")).unwrap();
    assert_refused(written(&bytes[..bytes.len() / 8]).1.scan(0), "cut short");
}
