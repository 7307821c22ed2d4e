//! A trigger is what was asked for, or the command fails.

use crate::{Desk, number};

fn top(fraction: f64) -> String {
    format!("[[bit]]\nname = 'top'\nsignal = ['top']\nbackground = ['qcd', 'w']\npass_fraction = {fraction}")
}

const RETUNE: &str = "retune trigger --config bits.toml --events build.csv --out tuned";

#[test]
fn a_rate_that_few_events_set_or_that_the_map_cannot_keep_fails() {
    let desk = Desk::new();
    desk.write("bits.toml", top(0.0005));
    desk.refuses(RETUNE, &["top", "it takes 10"]);
    // The winner's name alone cannot tell a clear top from any other.
    desk.write("bits.toml", "[[bit]]\nname = 'top'\nsignal = ['top']\npass_fraction = 0.02");
    desk.write("coarse.toml", "[early_exit]\nhidden = [8]\nguard = []\ncode_bits = 2\nsteps = 2000");
    desk.json("build --model model.onnx --events build.csv --config coarse.toml --out coarse");
    desk.edit("bits.toml", |text| text.replace("['top']", "[2]"));
    let failed = desk.exits(1, "retune coarse --config bits.toml --events build.csv --out tuned");
    assert!(failed["problems"][0].as_str().unwrap().contains("not the 2.00% asked for"), "{}", failed["problems"]);
}

#[test]
fn ordinary_events_leave_a_rate_alone_and_others_need_a_flag_to_move_it() {
    let desk = Desk::empty();
    let write = |name: &str, count: usize, offset: f64| {
        let values = (0..count).map(|event| (event * 7919 % count) as f64 / count as f64);
        desk.write(
            &format!("{name}.csv"),
            "x\n".to_owned() + &values.clone().map(|x| format!("{x}\n")).collect::<String>(),
        );
        desk.write(
            &format!("{name}-scores.csv"),
            values.map(|x| format!("{}\n", 8.0 * x - 6.0 + offset)).collect::<String>(),
        );
        format!("--events {name}.csv --scores {name}-scores.csv")
    };
    desk.write(
        "bits.toml",
        "scores = 'logits'\n[[bit]]\nname = 'high'\npass_fraction = 0.1\n[early_exit]\nsteps = 2000",
    );
    let built = desk.json(&format!("build {} --config bits.toml --out trigger", write("build", 5000, 0.0)));
    assert!(
        number(&built["bits"][0]["overlap"]) > 0.85 && (number(&built["bits"][0]["pass_fraction"]) - 0.1).abs() < 0.03
    );
    let rate = |updated: serde_json::Value| number(&updated["bits"][0]["after"]["value"]);
    let ordinary = rate(desk.json(&format!("update trigger {} --out ordinary", write("more", 20_000, 0.0))));
    assert!((ordinary - 0.1).abs() < 0.02, "{ordinary}");
    let shifted = format!("update trigger {} --out moved", write("shifted", 20_001, 2.0));
    desk.refuses(&shifted, &["high", "--move-rates"]);
    assert!(rate(desk.json(&format!("{shifted} --move-rates"))) > 0.2);
}

#[test]
fn a_useless_trigger_fails_is_written_and_loads_only_with_a_flag() {
    let desk = Desk::new();
    desk.json("infer --model model.onnx --events build.csv --out scores.csv");
    let scores = desk.read("scores.csv");
    let rows = scores.lines().skip(1).map(|row| row.rsplit_once(',').unwrap().0.to_owned() + "\n").collect::<Vec<_>>();
    let build = "build --scores wrong.csv --events build.csv --labels class --config phaze.toml --out useless";
    let problem = |scores: String| {
        desk.write("wrong.csv", scores);
        desk.exits(1, build)["problems"][0].as_str().unwrap().to_owned()
    };
    assert!(problem("2,0,0\n".repeat(rows.len())).contains("every event alike"));
    assert!(
        problem((0..rows.len()).map(|row| rows[row * row % 19_997].clone()).collect()).contains("order of the events")
    );
    let load = "device load useless --device sim:useless --uncertified";
    assert!(desk.exits(1, load)["problems"][0].as_str().unwrap().contains("--failed"));
    desk.json(&format!("{load} --failed"));
}

#[test]
fn too_few_events_and_weights_of_zero_give_useless_triggers_that_can_be_proved() {
    let desk = Desk::new();
    let mut network = phaze_onnx::import(desk.path("model.onnx")).unwrap().network().unwrap().clone();
    network.layers.iter_mut().for_each(|layer| layer.weights.fill(0.0));
    desk.write("zero.onnx", network.to_onnx());
    desk.write("few.csv", desk.read("build.csv").split_inclusive('\n').take(1 + 200).collect::<String>());
    // So loose a budget allows a code that is far too fine for these events.
    desk.edit("phaze.toml", |text| text.replace("miss_rate = 0.002", "miss_rate = 0.9").replace("20000", "2000"));
    for (model, cause) in [("zero", "every event alike"), ("model", "200 different events are too few")] {
        let build =
            format!("build --model {model}.onnx --events few.csv --labels class --config phaze.toml --out {model}");
        let problems = &desk.exits(1, &build)["problems"];
        assert!(problems[0].as_str().unwrap().contains(cause), "{problems}");
        desk.json(&format!("prove {model} --events few.csv"));
        assert!(desk.exits(1, &format!("device load {model} --device sim:{model}")).to_string().contains("--failed"));
    }
}
