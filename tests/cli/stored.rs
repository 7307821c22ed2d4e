//! Triggers and certificates of every released format, made by the built-in example, still work.

use std::path::Path;

use crate::{Desk, copy, number};

#[test]
fn a_stored_trigger_verifies_runs_and_takes_an_update_on_its_own_verilog() {
    for stored in Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored").read_dir().unwrap() {
        let desk = Desk::new();
        copy(&stored.unwrap().path(), &desk.path("stored"));
        assert_eq!(desk.json("verify stored/certificate --trigger stored")["events"], 300);
        assert!(number(&desk.json("run stored --events test.csv --full --out run.csv")["agreement"]) > 0.7);
        desk.json("update stored --events test.csv --out updated");
        assert_eq!(desk.json("verify updated")["events"], 5300);
        assert!(desk.tree("updated/rtl") == desk.tree("stored/rtl"));
    }
}
