//! What is certified is what runs: the hardware's files, the full model and the rule.

use std::{fs, path::Path};

use serde_json::Value;

use crate::{Desk, copy, finish};

impl Desk {
    /// A desk with a trigger of the first release in `old`.
    fn with_first_release() -> Self {
        let desk = Self::empty();
        copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/first-release"), &desk.path("old"));
        desk
    }

    /// Checks that after `change` to a copy of `trigger`, called `changed`, `verify` names `words`.
    fn fails_after(&self, trigger: &str, words: &str, change: impl FnOnce()) {
        _ = fs::remove_dir_all(self.path("changed"));
        copy(&self.path(trigger), &self.path("changed"));
        change();
        let problems = self.exits(1, "verify changed")["problems"].to_string();
        assert!(problems.contains(words), "{words:?} is not in {problems}");
    }

    fn manifest(&self, trigger: &str) -> Value {
        serde_json::from_str(&self.read(&format!("{trigger}/trigger.json"))).unwrap()
    }

    fn set(&self, trigger: &str, pointer: &str, value: Value) {
        let mut manifest = self.manifest(trigger);
        *manifest.pointer_mut(pointer).unwrap() = value;
        self.write(&format!("{trigger}/trigger.json"), manifest.to_string());
    }
}

fn checks(verdict: &Value) -> Vec<&str> {
    verdict["hardware"]["parts"].as_array().unwrap().iter().map(|part| part["check"].as_str().unwrap()).collect()
}

#[test]
fn every_generated_file_is_compared_byte_for_byte() {
    let desk = Desk::new();
    for harmless in ["rtl/toy_core.v.orig", "rtl/._toy_core.v", "emulator/example", "shell/notes.txt"] {
        desk.write(&format!("proved/{harmless}"), "");
    }
    desk.edit("proved/rtl/toy_core.v", |text| text.replace('\n', "\r\n"));
    let verdict = desk.json("verify proved");
    assert_eq!(checks(&verdict), ["regenerated"; 4]);
    assert_eq!(verdict["hardware"]["identity"], desk.manifest("proved")["hardware"]["identity"]);

    let parts = ["rtl", "shell", "vhdl", "emulator"];
    let names = parts.iter().flat_map(|part| {
        desk.tree(&format!("trigger/{part}")).into_iter().map(move |(name, _)| format!("{part}/{}", name.display()))
    });
    let names: Vec<String> = names.collect();
    names.iter().for_each(|name| desk.edit(&format!("trigger/{name}"), |text| format!("{text} ")));
    let problems = desk.exits(1, "verify proved/certificate --trigger trigger")["problems"].to_string();
    assert!(names.iter().all(|name| problems.contains(&format!("{name} is not what"))), "{problems}");
    desk.refuses("synth trigger", &["rtl/toy_core.v is not what"]);

    desk.fails_after("proved", "rtl/ is missing", || fs::remove_dir_all(desk.path("changed/rtl")).unwrap());
    desk.fails_after("proved", "shell/extra.sv is not the trigger's", || desk.write("changed/shell/extra.sv", ""));
    desk.fails_after("proved", "has the identity", || desk.set("changed", "/hardware/identity", "0".repeat(64).into()));
    desk.fails_after("proved", "votes.json does not hold", || {
        desk.edit("changed/votes.json", |text| text.replacen("\"events\":", "\"events\":1", 1));
    });
    desk.fails_after("proved", "states 99", || desk.set("changed", "/hardware/latency_cycles", 99.into()));
}

#[test]
fn the_first_releases_hardware_is_simulated_or_held_against_its_templates() {
    let desk = Desk::with_first_release();
    // So that it is not also what this version writes.
    desk.edit("old/emulator/first.hpp", |text| format!("{text}\n"));
    let verdict = desk.json("verify old");
    assert_eq!(checks(&verdict), ["simulated", "template", "template", "simulated"]);
    assert_eq!(verdict["hardware"]["identity"], desk.manifest("old")["hardware"]["identity"]);
    assert!(desk.run("verify old").stdout.contains("this does not show"));

    let edit =
        |name: &str, from: &str, to: &str| desk.edit(&format!("changed/{name}"), |text| text.replacen(from, to, 1));
    desk.fails_after("old", "rtl/ differs from the golden model", || {
        edit("rtl/first_core.v", "assign out_decision = ", "assign out_decision = ~");
    });
    desk.fails_after("old", "emulator/ differs from the golden model", || {
        edit("emulator/first.hpp", "result.decision = default_decision", "result.decision = 1");
    });
    desk.fails_after("old", "first_core.v is missing", || fs::remove_dir_all(desk.path("changed/rtl")).unwrap());
    desk.fails_after("old", "never wrote", || edit("rtl/first_core.v", "endmodule", "always @* $finish;\nendmodule"));
    desk.fails_after("old", "emulator/example.cpp", || edit("emulator/example.cpp", "'1' : '0'", "'0' : '1'"));
    for (name, from, to) in [
        ("shell/first_unit.sv", "LATENCY = 4", "LATENCY = 5"),
        ("shell/first_loader.sv", "== ", "!= "),
        ("vhdl/first_pkg.vhd", "0.125", "0.25"),
    ] {
        desk.edit(&format!("old/{name}"), |text| text.replacen(from, to, 1));
        assert!(desk.exits(1, "verify old --no-simulation")["problems"].to_string().contains(name));
    }
    desk.fails_after("old", "is not what the early exit gives", || {
        let mut manifest = desk.manifest("changed");
        manifest["hardware"]["generator"] = 1.into();
        desk.write("changed/trigger.json", manifest.to_string());
    });
}

#[test]
fn without_a_simulator_the_check_is_left_out_only_when_asked() {
    let desk = Desk::with_first_release();
    let refused = finish(desk.command("verify old").env("PATH", ""));
    assert!(refused.status == 2 && refused.stderr.contains("--no-simulation"), "{}", refused.stderr);
    let skipped = finish(desk.command("verify old --no-simulation").env("PATH", ""));
    assert!(skipped.status == 0 && skipped.stdout.contains("NOT simulated"), "{}", skipped.stdout);
    desk.set("old", "/hardware/identity", "0".repeat(64).into());
    assert!(desk.exits(1, "verify old --no-simulation")["problems"].to_string().contains("has the identity"));
}

#[test]
fn an_emulator_that_is_run_can_write_no_file() {
    let desk = Desk::with_first_release();
    let mark = desk.path("mark");
    let writer = format!("#include <fstream>\nstatic const std::ofstream mark({mark:?});\n");
    desk.edit("old/emulator/first.hpp", |text| writer + text);
    assert_eq!(checks(&desk.json("verify old"))[3], "simulated");
    assert!(!mark.exists());
}

#[test]
fn a_model_that_is_not_the_committed_one_is_refused_everywhere() {
    let desk = Desk::new();
    desk.write("few.csv", desk.read("build.csv").lines().take(200).collect::<Vec<_>>().join("\n"));
    desk.edit("phaze.toml", |text| text.replace("steps = 20000", "steps = 100"));
    desk.json("hollow model.onnx --out hollow.onnx");
    desk.json("build --model model.onnx --events few.csv --config phaze.toml --out honest");
    desk.json("build --model hollow.onnx --events few.csv --config phaze.toml --out hollow");
    desk.json("prove hollow --events few.csv");
    assert_eq!(desk.json("verify hollow")["model"], "committed");
    desk.exits(1, "audit hollow");

    fs::copy(desk.path("honest/model.bin"), desk.path("hollow/model.bin")).unwrap();
    desk.set("hollow", "/model", desk.manifest("honest")["model"].clone());
    assert_eq!(desk.exits(1, "verify hollow")["model"], "different");
    desk.write("bits.toml", "[[bit]]\nname = 'top'\nsignal = ['top']\nthreshold = 0.9");
    for command in [
        "audit hollow",
        "prove hollow --events few.csv",
        "update hollow --events test.csv --out new",
        "retune hollow --config bits.toml --events few.csv --out new",
    ] {
        desk.refuses(command, &["model.bin is not the certified model"]);
    }
    fs::remove_file(desk.path("hollow/model.bin")).unwrap();
    assert_eq!(desk.json("verify hollow")["model"], "absent");
}

#[test]
fn the_rule_is_shown_and_the_maps_digest_pins_it() {
    let desk = Desk::new();
    let before = desk.json("verify proved/certificate");
    assert_eq!((&before["rule"]["plurality"]["classes"], &before["security"]["conjectured"]), (&3.into(), &100.into()));
    let pin = format!("--map {}", before["map_digest"].as_str().unwrap());
    desk.json(&format!("verify proved/certificate {pin}"));

    desk.write("bits.toml", "[[bit]]\nname = 'top'\nsignal = ['top']\nthreshold = 0.9");
    desk.json("retune proved --config bits.toml --events build.csv --out proved");
    let after = desk.exits(1, &format!("verify proved {pin}"));
    assert_eq!((&after["digest"], &after["commitment"]), (&before["digest"], &before["commitment"]));
    let text = desk.run("verify proved").stdout;
    assert!(
        text.contains("bit 0, \"top\": an event votes for it if output 2 - logsumexp(outputs 0, 1) >= 2.19"),
        "{text}"
    );
}
