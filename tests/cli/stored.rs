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
        let verdict = desk.json("verify updated");
        assert_eq!(
            (&verdict["events"], &verdict["hiding"]),
            (&5300.into(), &desk.json("inspect stored/certificate")["hiding"])
        );
        assert!(desk.tree("updated/rtl") == desk.tree("stored/rtl"));
        let (seen, report) = (desk.json("sim updated"), desk.read("stored/report.json"));
        let report: serde_json::Value = serde_json::from_str(&report).unwrap();
        assert_eq!(seen["latency_cycles"], report["latency_cycles"]);
        // A multiple of 40 MHz now means that multiple of the LHC's clock.
        assert!((number(&seen["clock_mhz"]) / number(&report["clock_mhz"]) - 1.0).abs() < 0.002, "{seen}");
    }
}

#[test]
fn hardware_that_this_version_would_not_generate_is_kept_with_its_clock_and_its_estimates() {
    let desk = Desk::new();
    std::fs::remove_dir_all(desk.path("trigger")).unwrap();
    copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/first-release"), &desk.path("trigger"));
    desk.edit("build.csv", |text| text.lines().take(301).collect::<Vec<_>>().join("\n"));
    // With these settings no core can be generated, and the clock was once another by default.
    desk.edit("trigger/trigger.json", |text| text.replace("\"max_latency\": null", "\"max_latency\": 1"));
    desk.edit("trigger/trigger.json", |text| text.replace("\"clock_mhz\": 80.0", "\"clock_mhz\": null"));
    desk.edit("trigger/rtl/first_core.v", |text| text.replace("at 80 MHz", "at 50 MHz"));
    let mut report: serde_json::Value = serde_json::from_str(&desk.read("trigger/report.json")).unwrap();
    (report["clock_mhz"], report["stages"][0]["end_ns"]) = (50.0.into(), 1.25.into());
    desk.write("trigger/report.json", report.to_string());
    let firmware = |name: &str| ["rtl", "vhdl", "shell"].map(|part| desk.tree(&format!("{name}/{part}")));
    let built = firmware("trigger");
    desk.write("trigger/vhdl/mine.vhd", "-- the user's own");

    desk.write("bits.toml", "[[bit]]\nname = 'top'\nsignal = ['top']\nthreshold = 0.9");
    let tuned = desk.json("retune trigger --config bits.toml --events build.csv --out tuned");
    assert!(["clock_mhz", "latency_cycles", "stages"].iter().all(|key| tuned[key] == report[key]), "{tuned}");
    desk.json("update tuned --events test.csv --out updated");
    assert!(firmware("tuned") == built && firmware("updated") == built);
    assert_eq!(desk.json("inspect updated")["clock_mhz"], 50.0);
}

#[test]
fn a_released_bit_that_pools_classes_is_hidden_once_a_model_votes_again() {
    let (desk, tests) = (Desk::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests"));
    copy(&tests.join("stored/first-release"), &desk.path("stored"));
    // What the first release's `retune` changes there for one bit, of tops against the other two classes.
    copy(&tests.join("cli/pooled-bit"), &desk.path("stored"));
    assert_eq!(desk.json("verify stored/certificate")["hiding"], false);
    let updated = desk.json("update stored --model model.onnx --out retrained");
    assert_eq!((&updated["certificate"]["valid"], &updated["certificate"]["hiding"]), (&true.into(), &true.into()));
    assert!(desk.tree("retrained/rtl") == desk.tree("stored/rtl"));
}
