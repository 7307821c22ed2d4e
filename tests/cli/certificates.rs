//! Proving and verifying.

use std::{fs, path::Path};

use crate::{Desk, copy};

#[test]
fn a_certificate_stands_alone_and_pins_the_model_and_events() {
    let desk = Desk::new();
    copy(&desk.path("proved/certificate"), &desk.path("alone"));
    let verdict = desk.json("verify alone --events build.csv --trigger trigger");
    let report: serde_json::Value = serde_json::from_str(&desk.read("trigger/report.json")).unwrap();
    assert_eq!(
        (&verdict["events"], &verdict["entries"], &verdict["hiding"]),
        (&20000.into(), &report["entries"], &true.into())
    );
    assert!(verdict["security"]["proven"].as_u64() >= Some(100));
    desk.json(&format!("verify alone --commitment {}", verdict["commitment"].as_str().unwrap()));
    assert_eq!(desk.exits(1, &format!("verify alone --commitment {}", "0".repeat(64)))["valid"], false);
    assert_eq!(desk.exits(1, "verify alone --events test.csv")["valid"], false);
}

#[test]
fn only_the_events_that_voted_can_be_proved() {
    let desk = Desk::new();
    desk.refuses("prove trigger --events test.csv", &["not the 20000 events that voted"]);
    desk.edit("build.csv", |text| text.replacen("\n4", "\n5", 1));
    desk.refuses("prove trigger --events build.csv", &["not the 20000 events that voted"]);
}

#[test]
fn a_changed_map_or_format_fails_and_the_entries_are_named() {
    let desk = Desk::new();
    desk.edit("proved/map.hex", |text| {
        let word = text.lines().skip(1).find(|word| word.contains(|digit| digit != '0')).unwrap();
        text.replacen(word, "0", 1)
    });
    let verdict = desk.exits(1, "verify proved/certificate --trigger proved");
    let entry = verdict["differing_entries"][0].to_string();
    assert!(verdict["problems"][0].as_str().unwrap().contains(&format!("entry {entry} gives a miss")), "{verdict}");
    desk.refuses("run proved --events test.csv --out out.csv", &["map.hex", "does not match"]);
    desk.edit("trigger/trigger.json", |text| text.replacen("\"offset\": 0.0", "\"offset\": 1.0", 1));
    assert!(
        desk.exits(1, "verify proved/certificate --trigger trigger")["problems"][0]
            .to_string()
            .contains("input formats")
    );
}

#[test]
fn sim_fails_on_a_damaged_certificate() {
    let desk = Desk::new();
    let (name, mut bytes) = desk.tree("proved/certificate").into_iter().max_by_key(|(_, bytes)| bytes.len()).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(desk.path("proved/certificate").join(name), bytes).unwrap();
    let seen = desk.exits(1, "sim proved");
    assert_eq!((&seen["mismatches"], &seen["certificate"]["valid"]), (&0.into(), &false.into()));
}

#[test]
fn shards_resume_and_merge_into_the_certificate_of_one_run() {
    let desk = Desk::new();
    desk.build_with("", "[proof]\nbatch_size = 4000", "whole");
    copy(&desk.path("whole"), &desk.path("parts"));
    desk.json("prove whole --events build.csv");
    let first = desk.json("prove parts --events build.csv --shard 1/2");
    desk.refuses("prove parts --events build.csv --merge", &["not proved yet"]);
    assert_eq!(desk.json("prove parts --events build.csv --shard 1/2")["reused_parts"], first["parts"]);
    desk.json("prove parts --events build.csv --shard 2/2");
    desk.json("prove parts --events build.csv --merge");
    assert_eq!(desk.json("prove parts --events build.csv")["parts"], 0);
    assert!(desk.fixed_tree("parts/certificate") == desk.fixed_tree("whole/certificate"));
}

#[test]
fn models_that_are_no_dense_chain_are_certified() {
    let desk = Desk::holding(&Path::new(env!("CARGO_MANIFEST_DIR")).join("import/onnx/tests/files/architectures"));
    desk.write("phaze.toml", "fingerprint = 'barycentric'\n[early_exit]\nsteps = 100");
    for name in ["dynamo_deepset", "keras_cnn", "lightgbm_classes"] {
        // So little training may fail the build's own checks.
        let built =
            desk.run(&format!("build --model {name}.onnx --events events.npy --config phaze.toml --out {name}"));
        assert!(built.status < 2 && !built.stdout.contains("cannot be certified"), "{}{}", built.stderr, built.stdout);
        desk.refuses(&format!("prove {name} --events events.npy --public"), &["dense chain"]);
        desk.json(&format!("prove {name} --events events.npy"));
        let verdict = desk.json(&format!("verify {name}"));
        assert_eq!((&verdict["events"], &verdict["model"]), (&200.into(), &"committed".into()), "{name}");
    }
}
