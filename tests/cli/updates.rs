//! Adding events to a trigger, and retraining its model.

use std::{fs, process::Stdio, thread, time::Instant};

use crate::{Desk, number};

#[test]
fn an_update_proves_only_the_new_events_on_the_same_verilog() {
    let desk = Desk::new();
    let before = desk.json("verify proved");
    let missed = desk.json("run proved --events test.csv --out run.csv")["miss_rate"].clone();
    let done = desk.json("update proved --events test.csv --out new");
    assert!(number(&done["added"]) > 0.0 && done["missed_before"]["value"] == missed, "{done}");
    assert_eq!(number(&done["entries"]), number(&before["entries"]) + number(&done["added"]));
    assert_eq!((&done["events"], &done["proved_events"]), (&5000.into(), &5000.into()));
    assert!(desk.tree("new/rtl") == desk.tree("proved/rtl"));
    let proofs = desk.tree("new/certificate");
    let is_batch = |(name, _): &(std::path::PathBuf, _)| name.to_str().unwrap().starts_with("batch");
    assert!(desk.tree("proved/certificate").into_iter().filter(is_batch).all(|batch| proofs.contains(&batch)));
    let after = desk.json("verify new/certificate --trigger new --events build.csv --events test.csv");
    assert_eq!((&after["events"], &after["commitment"]), (&25000.into(), &before["commitment"]));
    assert_eq!(desk.json("run new --events test.csv --out run.csv")["misses"], 0);
    assert!(desk.read("new/report.html").contains("not for its present map"));
    assert!(!desk.read("proved/report.html").contains("not for its present map"));

    let first = desk.fixed_tree("new");
    desk.json("update proved --events test.csv --out new");
    assert!(first == desk.fixed_tree("new"));
    desk.write("few.csv", desk.read("test.csv").lines().take(9).collect::<Vec<_>>().join("\n"));
    desk.refuses("update new --events test.csv --out again", &["test.csv was already added"]);
    desk.refuses("update new --events few.csv --events build.csv --out again", &["build.csv was already added"]);
    desk.refuses("update proved --events few.csv --out new", &["would not extend"]);
    desk.refuses("update proved --events few.csv --out proved", &["the trigger itself"]);
    desk.refuses("update proved --out again", &["nothing to add"]);
}

#[test]
fn an_uncertified_update_can_be_proved_later() {
    let desk = Desk::new();
    assert!(desk.json("update trigger --events test.csv --out new")["certificate"].is_null());
    desk.refuses("update trigger --model model.onnx --out other", &["phaze prove"]);
    assert_eq!(desk.json("prove new --events build.csv --events test.csv")["certificate"]["valid"], true);
}

#[test]
fn a_retrained_model_judges_every_stored_event_again() {
    let desk = Desk::new();
    // The last layer's biases are the file's only three floats in a row after their length, 12.
    let mut model = fs::read(desk.path("model.onnx")).unwrap();
    let biases = model.windows(2).rposition(|tag| tag == [0x4a, 12]).unwrap() + 2;
    model[biases..biases + 4].copy_from_slice(&4f32.to_le_bytes());
    desk.write("retrained.onnx", model);
    let done = desk.json("update proved --model retrained.onnx --events test.csv --out new");
    assert!(number(&done["changed"]) > 0.0 && done["proved_events"] == 25000, "{done}");
    assert_ne!(desk.json("verify new")["commitment"], desk.json("verify proved")["commitment"]);
    assert!(desk.tree("new/rtl") == desk.tree("proved/rtl"));
    crate::devices::assert_refused_after(&desk, "proved", "new", "another model");
}

#[test]
fn a_trigger_built_from_scores_takes_the_new_events_scores() {
    let desk = Desk::new();
    for name in ["build", "test"] {
        desk.json(&format!("infer --model model.onnx --events {name}.csv --out {name}_scores.csv"));
        let without_decision =
            |text: &str| text.lines().map(|line| line.rsplit_once(',').unwrap().0.to_owned() + "\n").collect();
        desk.edit(&format!("{name}_scores.csv"), without_decision);
    }
    desk.edit("phaze.toml", |text| text.replace("steps = 20000", "steps = 2000"));
    desk.json("build --scores build_scores.csv --events build.csv --config phaze.toml --out scored");
    desk.refuses("update scored --events test.csv --out new", &["--scores"]);
    desk.json("update scored --events test.csv --scores test_scores.csv --out new");
    assert_eq!(desk.json("run new --events test.csv --out run.csv")["misses"], 0);
}

#[test]
fn changed_votes_are_not_carried_into_a_new_certificate() {
    let desk = Desk::new();
    let mut votes: serde_json::Value = serde_json::from_str(&desk.read("proved/votes.json")).unwrap();
    votes["tallies"].as_object_mut().unwrap().values_mut().next().unwrap()["events"] = 1_000_000.into();
    desk.write("proved/votes.json", votes.to_string());
    desk.refuses("update proved --events test.csv --out new", &["not the votes behind the map"]);
}

#[test]
fn a_killed_update_leaves_the_old_trigger_and_no_part_of_the_new() {
    let (desk, start) = (Desk::new(), Instant::now());
    desk.json("update proved --events test.csv --out whole");
    let (duration, old, whole) = (start.elapsed(), desk.tree("proved"), desk.fixed_tree("whole"));
    let mut cut_short = 0;
    for eighths in [0, 2, 4, 6, 7, 8] {
        let mut command = desk.command("update proved --events test.csv --out new");
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        thread::sleep(duration * eighths / 8);
        child.kill().unwrap();
        child.wait().unwrap();
        cut_short += usize::from(!desk.path("new").exists());
        assert!(desk.tree("proved") == old && (!desk.path("new").exists() || desk.fixed_tree("new") == whole));
        _ = fs::remove_dir_all(desk.path("new"));
    }
    assert!(cut_short > 0);
}
