//! Real models and events, from the folder that `PHAZE_DATA` names.

use crate::{Desk, number};

fn desk() -> Desk {
    let desk = Desk::empty();
    std::os::unix::fs::symlink(std::env::var("PHAZE_DATA").unwrap(), desk.path("data")).unwrap();
    desk
}

fn certify_and_simulate(desk: &Desk, events: &str) {
    desk.json(&format!("prove out --events {events}"));
    desk.json(&format!("verify out/certificate --trigger out --events {events}"));
    assert_eq!(desk.json("sim out")["mismatches"], 0);
}

#[test]
#[ignore = "needs PHAZE_DATA"]
fn the_default_jet_trigger_keeps_its_physics_and_its_slot() {
    let desk = desk();
    let report = desk.json("build --model data/jets/tagger.onnx --events data/jets/sim_build.npy --out out");
    assert!(number(&report["latency_ns"]) <= 50.0);
    let ran = desk.json("run out --events data/jets/sim_test.npy --full --out run.csv");
    assert!(number(&ran["agreement"]) >= 0.955 && number(&ran["miss_rate"]) <= 0.001, "{ran}");
    assert_eq!(desk.json("sim out --events data/jets/sim_test.npy")["mismatches"], 0);
    crate::emulator::assert_example_agrees(&desk, "out", "data/jets/sim_test.npy");
}

#[test]
#[ignore = "needs PHAZE_DATA"]
fn a_scikit_learn_model_on_a_file_sorted_by_class_goes_all_the_way() {
    let desk = desk();
    desk.write("quick.toml", "[early_exit]\nhidden = [16]\nguard = [4]\nsteps = 20000");
    let report = desk.json("build --model data/magic/mlp_sklearn.onnx --events data/magic/magic04.csv --labels class --config quick.toml --out out");
    assert!(
        number(&report["heldout"]["agreement"]) > 0.9 && number(&report["accuracy"]["trigger"]["value"]) > 0.84,
        "{}",
        report["heldout"]
    );
    certify_and_simulate(&desk, "data/magic/magic04.csv");
}

#[test]
#[ignore = "needs PHAZE_DATA"]
fn a_qonnx_model_goes_all_the_way() {
    let desk = desk();
    desk.write("quick.toml", "[early_exit]\nhidden = [12]\nguard = [4]\nsteps = 10000");
    let report = desk.json(
        "build --model data/jets/tagger_qonnx.onnx --events data/jets/sim_test.npy --config quick.toml --out out",
    );
    assert!(number(&report["heldout"]["agreement"]) > 0.88, "{}", report["heldout"]);
    certify_and_simulate(&desk, "data/jets/sim_test.npy");
}
