//! Bad input gives one message and exit status 2, and changes nothing.

use std::fs;

use crate::{Desk, finish};

#[test]
fn bad_event_files_are_refused() {
    let desk = Desk::new();
    let rows = |cell: &str| format!("{}1,2,3,4,5,6,7,{cell}\n", "1,2,3,4,5,6,7,8\n".repeat(99));
    desk.write("narrow.csv", "1,2,3\n".repeat(100));
    desk.write("nan.csv", rows("NaN"));
    desk.write("few.csv", "1,2,3,4,5,6,7,8\n");
    desk.write("empty.csv", "");
    let npy = fs::read(desk.path("trigger/test_events.npy")).unwrap();
    desk.write("cut.npy", &npy[..npy.len() - 10]);
    for (file, word) in
        [("narrow.csv", "8"), ("nan.csv", "NaN"), ("empty.csv", "empty"), ("cut.npy", "cut"), ("absent.csv", "")]
    {
        desk.refuses(&format!("build --model model.onnx --events {file} --out new"), &[file, word]);
        desk.refuses(&format!("run trigger --events {file} --out new.csv"), &[file, word]);
        desk.refuses(&format!("sim trigger --events {file}"), &[file, word]);
    }
    desk.refuses("build --model model.onnx --events test.csv --labels class --out new", &["sorted order", "`classes`"]);
    desk.refuses("build --model model.onnx --events few.csv --out new", &["at least 64"]);
}

#[test]
fn bad_models_are_refused_with_every_unsupported_node() {
    let desk = Desk::new();
    let mut model = fs::read(desk.path("model.onnx")).unwrap();
    desk.write("cut.onnx", &model[..model.len() / 2]);
    desk.refuses("build --model cut.onnx --events build.csv --out new", &["cut.onnx", "cut short"]);
    for other in [b"TopK", b"Loop"] {
        let at = model.windows(6).position(|bytes| bytes == b"\x22\x04Relu").unwrap();
        model[at + 2..at + 6].copy_from_slice(other);
    }
    desk.write("other.onnx", model);
    desk.refuses("infer --model other.onnx --events build.csv --out new.csv", &["TopK", "Loop", "--scores"]);
}

#[test]
fn bad_settings_are_refused() {
    let desk = Desk::new();
    let cases = [
        ("clok_mhz = 80", "clok_mhz"),
        ("[early_exit]\nhiden = [3]", "hiden"),
        ("name = 'a; b'", "`name`"),
        ("miss_rate = nan", "miss rate"),
        ("classes = ['a']", "3 different names"),
        ("formats = 'ap_fixed<99,1>'", "99"),
        ("mode = 'prefix'\nexit_depth = 3", "2 hidden layers"),
        ("[[bit]]\nname = 'x'\nsignal = ['higgs']\nthreshold = 0.5", "no class \"higgs\""),
        ("[[bit]]\nname = 'x'\nsignal = [0]", "exactly one of"),
        ("max_latency = 1\n[early_exit]\nsteps = 100", "`max_latency` is 1"),
        ("[map]\nslots = 16\n[early_exit]\nsteps = 100", "the map is full"),
    ];
    for (settings, word) in cases {
        desk.write("bad.toml", settings);
        desk.refuses("build --model model.onnx --events test.csv --config bad.toml --out new", &[word]);
    }
}

#[test]
fn nothing_of_the_users_is_replaced() {
    let desk = Desk::new();
    fs::create_dir(desk.path("mine")).unwrap();
    desk.write("mine/thesis.tex", "years of work");
    desk.refuses("build --model model.onnx --events build.csv --out mine", &["phaze did not write it"]);
    desk.refuses("build --model model.onnx --events build.csv --out test.csv", &["phaze did not write it"]);
    desk.refuses("sweep --model model.onnx --events build.csv --out trigger", &["is a trigger folder"]);
    desk.refuses("build --model model.onnx --events build.csv --out .", &["an input"]);
    desk.refuses("run trigger --events test.csv --out trigger/model.bin", &["part of a trigger"]);
    desk.refuses("sim trigger --wave test.csv", &["is no .vcd file"]);
    desk.refuses("run trigger --events test.csv --out ./test.csv", &["is an input"]);
}

#[test]
fn a_trigger_of_a_later_format_or_none_is_refused() {
    let desk = Desk::new();
    desk.refuses("sim .", &["not a trigger"]);
    desk.edit("trigger/trigger.json", |text| text.replacen("\"format\": 2", "\"format\": 3", 1));
    desk.refuses("run trigger --events test.csv --out out.csv", &["has format 3"]);
}

#[test]
fn a_missing_verilator_is_named() {
    let desk = Desk::new();
    for arguments in ["sim", "sim trigger"] {
        let outcome = finish(desk.command(arguments).env("PATH", ""));
        assert!(outcome.status == 2 && outcome.stderr.contains("error: Verilator was not found"), "{}", outcome.stderr);
    }
}

#[test]
fn edited_formats_and_votes_are_noticed() {
    let desk = Desk::new();
    desk.edit("trigger/votes.json", |text| text.replacen("\"events\":", "\"events\":1", 1));
    desk.refuses("update trigger --events test.csv --out new", &["votes.json", "not the votes behind the map"]);
    desk.edit("trigger/trigger.json", |text| text.replacen("\"offset\": 0.0", "\"offset\": 300.0", 1));
    desk.refuses("run trigger --events test.csv --out out.csv", &["features", "does not match"]);
}

#[test]
fn a_waveform_a_replay_and_the_example_replace_no_file_of_the_users() {
    let desk = Desk::new();
    desk.json("patterns trigger --count 4 --out emp");
    desk.refuses("sim trigger --patterns emp/input.txt --wave test.csv", &["no .vcd file"]);
    desk.refuses("sim trigger --patterns emp/input.txt --out emp/layout.toml", &["an input of this command"]);
    desk.json("example --out toy");
    desk.write("toy/model.onnx", "the user's own model");
    desk.refuses("example --out toy", &["model.onnx was changed"]);
}
