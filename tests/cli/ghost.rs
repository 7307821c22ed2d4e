//! `hollow` and `audit`.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::Desk;

fn macs(result: &Value, key: &str) -> u64 {
    result[key].as_u64().unwrap()
}

#[test]
fn a_hollow_network_is_flagged_and_its_extract_is_not() {
    let (desk, events) = (Desk::new(), "--events test.csv --labels class");
    let made = desk.json("hollow model.onnx --out big.onnx --disguise");
    let found = desk.exits(1, &format!("audit big.onnx {events} --extract small.onnx"));
    assert_eq!((&found["hollow"], &found["declared_macs"]), (&Value::Bool(true), &made["declared_macs"]));
    assert!(macs(&found, "effective_macs") <= macs(&made, "inner_macs"));
    assert_eq!(desk.json(&format!("audit small.onnx {events}"))["declared_macs"], found["effective_macs"]);
    desk.json("audit big.onnx --share 0.01");
    desk.json("audit model.onnx");
}

#[test]
fn the_flow_shows_the_audit_and_only_audit_fails_on_it() {
    let desk = Desk::new();
    desk.json("hollow model.onnx --out big.onnx --depth 2 --width 2");
    let report = desk.json("build --model big.onnx --events build.csv --labels class --config phaze.toml --out big");
    let found = desk.exits(1, "audit big");
    assert_eq!(report["audit"], found);
    assert_eq!(desk.json("prove big --events build.csv")["audit"], found);
    assert!(desk.read("big/report.html").contains("HOLLOW"));
    desk.json("audit trigger");
}

#[test]
fn a_hollow_transformer_is_flagged() {
    let desk = Desk::holding(&Path::new(env!("CARGO_MANIFEST_DIR")).join("import/transformer/tests/files"));
    desk.write("gpt2_tied/merges.txt", "a b\n");
    for model in ["gpt2_tied", "llama_untied"] {
        let made = desk.json(&format!("hollow {model} --out big --disguise cancel,noise,permute"));
        assert_eq!(desk.exits(1, "audit big --extract small")["effective_macs"], made["inner_macs"]);
        assert_eq!(desk.json("audit small")["declared_macs"], made["inner_macs"]);
        assert_eq!(desk.path("small/merges.txt").exists(), model == "gpt2_tied");
    }
    let made = desk.json("hollow gpt2_tied --out big --width 2 --shares --disguise permute");
    assert_eq!(desk.exits(1, "audit big")["effective_macs"], made["inner_macs"]);
    desk.json("audit big --ablate");
    desk.json("hollow gpt2_tied --out big --depth 3");
    assert_eq!(desk.exits(1, "audit big --ablate")["reacting_macs"], made["inner_macs"]);
    desk.refuses("hollow gpt2_tied --out big --width 2 --shares 1000", &["smaller shares"]);
    desk.write("tokens.csv", "1,2,3\n4,5.5,6\n");
    desk.refuses("audit big --events tokens.csv", &["column 1", "tokens"]);
    desk.refuses("hollow big --out gpt2_tied", &["did not write"]);
    desk.refuses("audit big --extract big", &["input"]);
}

#[test]
fn bad_requests_change_nothing() {
    let desk = Desk::new();
    desk.refuses("hollow model.onnx --out model.onnx", &["input"]);
    desk.refuses("hollow model.onnx --out test.csv", &["did not write"]);
    desk.refuses("hollow model.onnx --out big.onnx --depth 0", &["depth", "1 to 64"]);
    desk.refuses("hollow model.onnx --out big.onnx --width 64 --pad 64", &["limit"]);
    desk.refuses("audit model.onnx --share 60", &["share"]);
    desk.refuses("audit trigger/rtl", &["config.json"]);
}

#[test]
#[ignore = "needs PHAZE_DATA"]
fn honest_outside_models_pass() {
    let (desk, data) = (Desk::empty(), PathBuf::from(std::env::var_os("PHAZE_DATA").expect("set PHAZE_DATA")));
    std::os::unix::fs::symlink(data.canonicalize().unwrap(), desk.path("data")).unwrap();
    for (model, events) in [
        ("jets/tagger.onnx", "jets/sim_test.npy"),
        ("jets/tagger_qonnx.onnx", "jets/sim_test.npy"),
        ("magic/mlp_sklearn.onnx", "magic/magic04.csv --labels class"),
        ("mnist/mlp_7m.onnx", "mnist/mnist.npz:x_test"),
    ] {
        desk.json(&format!("audit data/{model}"));
        desk.json(&format!("audit data/{model} --events data/{events}"));
    }
}
