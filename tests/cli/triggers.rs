//! Building, running and simulating.

use std::fs;

use crate::{Desk, finish, number};

const BUILD: &str = "build --model model.onnx --events build.csv --labels class --config phaze.toml";
const TOP_BIT: &str = "[[bit]]\nname = 'top'\nsignal = ['top']\nbackground = ['qcd']\npass_fraction = 0.02\n";

fn column(csv: &str, name: &str) -> Vec<String> {
    let index = csv.lines().next().unwrap().split(',').position(|title| title == name).unwrap();
    csv.lines().skip(1).map(|row| row.split(',').nth(index).unwrap().into()).collect()
}

#[test]
fn the_built_in_example_simulates_and_proves_every_engine() {
    let desk = Desk::empty();
    let outcome = finish(desk.command("sim --json").env("XDG_CACHE_HOME", desk.path("cache")));
    assert!(outcome.status == 0 && outcome.stderr.contains("toy"), "{}", outcome.stderr);
    let result: serde_json::Value = serde_json::from_str(&outcome.stdout).unwrap();
    for (seen, engine) in result["engines"].as_array().unwrap().iter().zip(["rabin", "barycentric", "estrin"]) {
        assert_eq!((&seen["engine"], &seen["events"], &seen["mismatches"]), (&engine.into(), &5000.into(), &0.into()));
        assert_eq!((&seen["interval_cycles"], &seen["certificate"]["valid"]), (&1.into(), &true.into()));
    }
    assert_eq!(result["latency_cycles"], result["build"]["latency_cycles"]);
}

#[test]
fn run_agrees_with_infer_on_unseen_events_as_the_build_said() {
    let desk = Desk::new();
    let ran = desk.json("run trigger --events test.csv --out run.csv --full");
    desk.json("infer --model model.onnx --events test.csv --out infer.csv");
    let (run, infer) = (desk.read("run.csv"), desk.read("infer.csv"));
    assert!(
        run.starts_with("fingerprint,hit,decision,full_decision\n")
            && infer.starts_with("score_0,score_1,score_2,decision\n")
    );
    let same = |a: Vec<String>, b: Vec<String>| a.iter().zip(&b).filter(|(a, b)| a == b).count() as f64 / 5000.0;
    assert!(same(column(&run, "full_decision"), column(&infer, "decision")) > 0.998);
    // A miss does not count as agreement, whatever its fallback.
    let mut hits = column(&run, "decision");
    hits.iter_mut().zip(column(&run, "hit")).filter(|(_, hit)| hit == "0").for_each(|(decision, _)| decision.clear());
    assert_eq!(same(hits, column(&run, "full_decision")), number(&ran["agreement"]));
    let report: serde_json::Value = serde_json::from_str(&desk.read("trigger/report.json")).unwrap();
    assert!(
        number(&ran["agreement"]) > 0.95
            && (number(&ran["agreement"]) - number(&report["heldout"]["agreement"])).abs() < 0.015
    );
    assert_eq!(desk.json("run trigger --events build.csv --out seen.csv")["misses"], 0);
}

#[test]
fn columns_in_another_order_give_the_same_answers() {
    let desk = Desk::new();
    let reversed = desk
        .read("test.csv")
        .lines()
        .map(|row| row.rsplit(',').collect::<Vec<_>>().join(";") + "\r\n")
        .collect::<String>();
    desk.write("reversed.csv", reversed);
    desk.json("run trigger --events test.csv --out a.csv");
    desk.json("run trigger --events reversed.csv --out b.csv");
    assert_eq!(desk.read("a.csv"), desk.read("b.csv"));
}

#[test]
fn a_build_gives_the_same_bytes_on_one_thread() {
    let desk = Desk::new();
    assert_eq!(finish(desk.command(&format!("{BUILD} --out again")).env("RAYON_NUM_THREADS", "1")).status, 0);
    assert!(desk.fixed_tree("again") == desk.fixed_tree("trigger"));
}

#[test]
fn a_rebuild_keeps_the_users_files_and_a_certificate_that_no_longer_fits() {
    let desk = Desk::new();
    desk.write("proved/rtl/notes.txt", "mine");
    let certificate = desk.tree("proved/certificate");
    desk.json(&format!("{BUILD} --out proved"));
    assert!(desk.tree("proved/certificate") == certificate);
    desk.json(&format!("{BUILD} --seed 5 --out proved"));
    assert!(desk.tree("proved/earlier-certificate-1") == certificate && !desk.path("proved/certificate").exists());
    assert_eq!(desk.read("proved/rtl/notes.txt"), "mine");
}

#[test]
fn sim_fails_on_one_changed_constant_and_names_the_event_and_stage() {
    let desk = Desk::new();
    let outcome = desk.run("sim trigger --wave wave.vcd");
    assert!(outcome.status == 0 && outcome.stdout.contains("not certified"), "{}", outcome.stdout);
    assert!(desk.read("wave.vcd").contains(" out_decision "));
    desk.edit("trigger/rtl/toy_core.v", |text| text.replace("assign fingerprint = ", "assign fingerprint = 64'b1 ^ "));
    let seen = desk.exits(1, "sim trigger --events test.csv");
    assert!(number(&seen["mismatches"]) > 0.0 && seen["first_mismatch"]["event"].is_u64());
    assert_eq!(seen["first_mismatch"]["stage"], "fingerprint");
}

#[test]
fn a_working_point_changes_the_map_but_not_the_verilog_and_stays_certified() {
    let desk = Desk::new();
    desk.write("bits.toml", TOP_BIT);
    let report = desk.json("retune proved --config bits.toml --events build.csv --labels class --out tuned");
    let (own, full) = (&report["bits"][0]["trigger"], &report["bits"][0]["full_model"]);
    desk.json("run tuned --events build.csv --out run.csv");
    let events = column(&desk.read("build.csv"), "class").into_iter().zip(column(&desk.read("run.csv"), "decision"));
    let passing = events.filter(|(class, decision)| class == "qcd" && decision == "1").count() as f64 / (20000.0 / 3.0);
    assert!((passing - 0.02).abs() < 0.003, "{passing}");
    assert!(number(&own["efficiency"]["value"]) > 0.9 * number(&full["efficiency"]["value"]));
    assert!(
        desk.tree("tuned/rtl") == desk.tree("proved/rtl") && desk.read("tuned/map.hex") != desk.read("proved/map.hex")
    );
    desk.json("verify tuned/certificate --trigger tuned");
    desk.exits(1, "verify proved/certificate --trigger tuned");
}

#[test]
fn a_slot_of_few_cycles_gets_a_slower_clock_unless_one_is_asked_for() {
    let desk = Desk::new();
    assert_eq!(desk.build_with("max_latency = 4", "", "slow")["clock_mhz"], 80.158);
    desk.edit("other.toml", |text| format!("clock_mhz = 160\n{text}"));
    desk.refuses("build --model model.onnx --events build.csv --config other.toml --out fast", &["max_latency"]);
    let latency = |keys: &str| number(&desk.build_with(keys, "", "timed")["latency_ns"]);
    assert!(latency("") <= latency("clock_mhz = 80"));
}

#[test]
fn a_new_clock_or_latency_places_registers_again_and_keeps_the_map_and_the_certificate() {
    let desk = Desk::new();
    desk.write("bits.toml", TOP_BIT);
    let built = desk.json("retune proved --config bits.toml --events build.csv --out tuned");
    desk.write("slot.toml", "clock_mhz = 40\nmax_latency = 3");
    let timed = desk.json("retune tuned --config slot.toml --out slow");
    assert_eq!(
        (&timed["clock_mhz"], &timed["latency_cycles"], &timed["bits"]),
        (&40.079.into(), &3.into(), &built["bits"])
    );
    assert!(
        ["map.hex", "early_exit.json"]
            .iter()
            .all(|file| desk.read(&format!("slow/{file}")) == desk.read(&format!("tuned/{file}")))
    );
    desk.json("verify slow/certificate --trigger slow");
    assert_eq!(desk.json("sim slow")["latency_cycles"], 3);
    desk.refuses("retune tuned --config bits.toml --out other", &["--events"]);
}

#[test]
fn a_rate_in_hertz_is_met_on_a_separate_background_file() {
    let desk = Desk::new();
    desk.write(
        "qcd.csv",
        desk.read("test.csv")
            .lines()
            .filter(|row| !row.ends_with(",w") && !row.ends_with(",top"))
            .collect::<Vec<_>>()
            .join("\n"),
    );
    desk.write(
        "bits.toml",
        "colliding_bunches = 100\n[[bit]]\nname = 'w'\nsignal = [1]\nrate_hz = 1e5\nbackground_events = 'qcd.csv'",
    );
    let report = desk.json("retune trigger --config bits.toml --events build.csv --out tuned");
    let interval = &report["bits"][0]["trigger"]["rate_hz_interval"];
    assert!(number(&interval[0]) < 1e5 && 1e5 < number(&interval[1]), "{interval}");

    desk.write("bunches.toml", "colliding_bunches = 50");
    let bits = &desk.json("retune tuned --config bunches.toml --events build.csv --out fewer")["bits"];
    assert!(bits.as_array().unwrap().len() == 1 && bits[0]["name"] == "w", "{bits}");
    let interval = &bits[0]["trigger"]["rate_hz_interval"];
    assert!(number(&interval[0]) < 1e5 && 1e5 < number(&interval[1]), "{interval}");
}

#[test]
fn prefix_mode_simulates_and_proves() {
    let desk = Desk::new();
    assert!(number(&desk.build_with("mode = 'prefix'\nmodel_bits = 8", "", "prefix")["heldout"]["agreement"]) > 0.9);
    assert_eq!(desk.json("inspect prefix")["early_exit"]["trunk_layers"], 1);
    desk.json("prove prefix --events build.csv");
    assert_eq!(desk.json("sim prefix")["certificate"]["valid"], true);
}

#[test]
fn the_users_formats_become_the_ports_and_saturations_are_counted() {
    let desk = Desk::new();
    let report = desk.build_with("formats = { pt = 'ap_ufixed<10,9>' }", "", "formats");
    let above = column(&desk.read("build.csv"), "pt").iter().filter(|pt| pt.parse::<f32>().unwrap() >= 512.0).count();
    assert_eq!(report["saturations"], above);
    assert!(
        desk.read("formats/rtl/toy_core.v").contains("[9:0]        feature 0: 0 to 1023, step 0.5, offset 0, \"pt\"")
    );
}

#[test]
fn scores_give_a_complete_trigger_that_cannot_be_certified() {
    let desk = Desk::new();
    desk.json("infer --model model.onnx --events build.csv --out infer.csv");
    desk.write(
        "scores.csv",
        desk.read("infer.csv").lines().map(|row| row.rsplit_once(',').unwrap().0).collect::<Vec<_>>().join("\n"),
    );
    let outcome = desk.run("build --scores scores.csv --events build.csv --config phaze.toml --out scored");
    assert!(outcome.status == 0 && outcome.stdout.contains("cannot be certified"), "{}", outcome.stderr);
    desk.json("run scored --events test.csv --out scored.csv");
    desk.json("run trigger --events test.csv --out run.csv --full");
    let (own, full) = (column(&desk.read("scored.csv"), "decision"), column(&desk.read("run.csv"), "full_decision"));
    assert!(own.iter().zip(&full).filter(|(a, b)| a == b).count() > 4750);
    desk.refuses("prove scored --events build.csv", &["built from scores"]);
    desk.refuses("build --scores scores.csv --events test.csv --out other", &["20000 rows", "5000 events"]);
}

#[test]
fn a_sweep_shows_that_unadapted_activations_miss() {
    let desk = Desk::new();
    let result = desk.json("sweep --model model.onnx --events test.csv --config phaze.toml --depths 0,1 --code-bits 10 --activation-bits 4");
    let misses: Vec<f64> = result["rows"].as_array().unwrap().iter().map(|row| number(&row["miss_rate"])).collect();
    assert!(misses.len() == 3 && misses[0] < 0.02 && misses[1] < 0.02 && misses[2] > 0.5, "{misses:?}");
    assert_eq!(desk.read("sweep/sweep.csv").lines().count(), 4);
    assert_eq!(desk.read("sweep/sweep.html").matches("<figure").count(), 7);
}

#[test]
fn inspect_tells_each_kind_of_thing_apart() {
    let desk = Desk::new();
    for (path, kind) in
        [("model.onnx", "model"), ("test.csv", "events"), ("trigger", "trigger"), ("proved/certificate", "certificate")]
    {
        assert_eq!(desk.json(&format!("inspect {path}"))["kind"], kind);
    }
    assert!(desk.run("inspect test.csv").stdout.contains("charge_fraction"));
}

#[test]
fn a_private_folder_stays_private_and_each_build_file_votes_once() {
    use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
    let desk = Desk::new();
    fs::DirBuilder::new().mode(0o700).create(desk.path("private")).unwrap();
    desk.json(&format!("{BUILD} --events test.csv --out private"));
    assert_eq!(desk.path("private").metadata().unwrap().permissions().mode() & 0o777, 0o700);
    desk.refuses("update private --events test.csv --out twice", &["already added"]);
}

#[test]
fn one_column_of_probabilities_is_read_as_such_through_rounding_and_later_files() {
    let desk = Desk::new();
    let masses = column(&desk.read("test.csv"), "mass");
    let heavy = |mass: &String| mass.parse::<f32>().unwrap() > 130.0;
    desk.write(
        "scores.csv",
        masses.iter().map(|mass| if heavy(mass) { "1.0000001\n" } else { "0.1\n" }).collect::<String>(),
    );
    desk.write(
        "light.toml",
        "[early_exit]\nhidden = [4]\nsteps = 3000\n[[bit]]\nname = 'light'\nsignal = [0]\nthreshold = 0.8",
    );
    desk.json("build --scores scores.csv --events test.csv --config light.toml --out scored");
    desk.json("run scored --events test.csv --out run.csv");
    let decisions = column(&desk.read("run.csv"), "decision");
    assert!(masses.iter().zip(decisions).filter(|(mass, decision)| heavy(mass) == (decision == "0")).count() > 4850);
    desk.write("logits.csv", "-3.5\n".repeat(20000));
    desk.refuses("update scored --events build.csv --scores logits.csv --out more", &["expected probabilities"]);
}
