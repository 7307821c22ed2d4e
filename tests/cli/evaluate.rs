//! `evaluate`, against figures that are counted here from what `run` writes.

use std::path::Path;

use serde_json::Value;

use crate::{Desk, copy, number};

const BITS: &str = "[[bit]]\nname = 'top'\nsignal = ['top']\nbackground = ['qcd']\nthreshold = 0.6\n\
                    [[bit]]\nname = 'heavy'\nsignal = ['top', 'w']\nbackground = ['qcd']\npass_fraction = 0.1";

/// A test jet, with what the trigger and the teacher decide.
struct Jet {
    class: String,
    mass: f64,
    weight: f64,
    hit: bool,
    decision: u32,
    teacher: u32,
}

/// Retunes the toy to two bits, and writes its test jets with two more columns as `all.csv` and as a file for each class.
fn jets(desk: &Desk) -> Vec<Jet> {
    desk.write("bits.toml", BITS);
    desk.json("retune trigger --config bits.toml --events build.csv --out tuned");
    desk.json("run tuned --events test.csv --full --out run.csv");
    let (events, answers) = (desk.read("test.csv"), desk.read("run.csv"));
    let (head, rows) = events.split_once('\n').unwrap();
    let weight = |row: usize| 1.0 + (row % 7) as f64;
    for name in ["all", "qcd", "w", "top"] {
        let chosen = rows.lines().enumerate().filter(|(_, row)| name == "all" || row.ends_with(&format!(",{name}")));
        let chosen: String = chosen.map(|(index, row)| format!("{row},{},{}\n", weight(index), index % 5)).collect();
        desk.write(&format!("{name}.csv"), format!("{head},weight,pileup\n{chosen}"));
    }
    let titles: Vec<&str> = answers.lines().next().unwrap().split(',').collect();
    let jet = |(index, (event, answer)): (usize, (&str, &str))| {
        let (event, answer): (Vec<&str>, Vec<&str>) = (event.split(',').collect(), answer.split(',').collect());
        let cell = |title: &str| answer[titles.iter().position(|own| *own == title).unwrap()].parse::<u32>().unwrap();
        let (class, mass, weight) = (event[8].into(), event[1].parse().unwrap(), weight(index));
        Jet { class, mass, weight, hit: cell("hit") == 1, decision: cell("decision"), teacher: cell("full_decision") }
    };
    rows.lines().zip(answers.lines().skip(1)).enumerate().map(jet).collect()
}

#[track_caller]
fn assert_share(found: &Value, jets: &[Jet], among: impl Fn(&Jet) -> bool, pass: impl Fn(&Jet) -> bool) {
    let sum = |test: &dyn Fn(&Jet) -> bool| {
        jets.iter().filter(|jet| among(jet) && test(jet)).map(|jet| jet.weight).sum::<f64>()
    };
    let (found, expected) = (number(found.get("value").unwrap_or(found)), sum(&pass) / sum(&|_| true));
    assert!((found - expected).abs() < 1e-12, "{found}, not {expected}");
}

#[test]
fn every_figure_is_the_weighted_count_of_the_triggers_answers() {
    let desk = Desk::new();
    let jets = jets(&desk);
    let options = "--weights weight --versus mass=100,150,250 --versus pileup";
    let found = desk
        .json(&format!("evaluate tuned --events qcd.csv --signal top=top.csv --signal w=w.csv {options} --out out"));
    assert_eq!(found, serde_json::from_str::<Value>(&desk.read("out/report.json")).unwrap());
    let (qcd, top) = (|jet: &Jet| jet.class == "qcd", |jet: &Jet| jet.class == "top");
    assert_eq!(found["events"], jets.iter().filter(|jet| qcd(jet)).count());
    assert_share(&found["miss_rate"], &jets, qcd, |jet| !jet.hit);
    assert_share(&found["menu"]["total"]["pass_fraction"], &jets, qcd, |jet| jet.decision != 0);
    assert_share(&found["menu"]["both"][0][1]["pass_fraction"], &jets, qcd, |jet| jet.decision == 3);
    let labelled = desk.json(&format!("evaluate tuned --events all.csv --labels class {options} --out labelled"));
    for (index, mask) in [(0, 1), (1, 2)] {
        let (bit, fires, selected) =
            (&found["bits"][index], |jet: &Jet| jet.decision & mask > 0, |jet: &Jet| jet.teacher & mask > 0);
        assert_share(&bit["pass_fraction"], &jets, qcd, fires);
        assert!((number(&bit["rate_hz"]) - number(&bit["pass_fraction"]) * 2450.0 * 11_245.6).abs() < 1e-3);
        assert_share(&bit["full_model"]["pass_fraction"], &jets, qcd, selected);
        assert_share(&bit["overlap"], &jets, |jet| qcd(jet) && selected(jet), fires);
        assert_share(&found["menu"]["pure"][index]["pass_fraction"], &jets, qcd, |jet| jet.decision == mask);
        assert_share(&bit["signals"][0]["efficiency"], &jets, top, fires);
        assert_share(&bit["signals"][1]["full_model"], &jets, |jet| jet.class == "w", selected);
        assert_share(&bit["signals"][0]["overlap"], &jets, |jet| top(jet) && selected(jet), fires);
        let (bin, heavy) =
            (&bit["turn_ons"][0]["bins"][1], |jet: &Jet| top(jet) && (150.0..=250.0).contains(&jet.mass));
        assert_share(&bin["trigger"], &jets, heavy, fires);
        assert_share(&bin["full_model"], &jets, heavy, selected);
        assert_eq!(bit["rates_versus"][1]["bins"].as_array().unwrap().len(), 5);
        // Labels find the same background in one file.
        assert_eq!(labelled["bits"][index]["trigger"]["pass_fraction"], bit["trigger"]["pass_fraction"]);
        assert_share(
            &labelled["bits"][index]["misses_by_score"][0]["miss_rate"],
            &jets,
            |jet| !selected(jet),
            |jet| !jet.hit,
        );
    }
    assert_share(&labelled["bits"][0]["trigger"]["efficiency"], &jets, top, |jet| jet.decision & 1 > 0);
    assert_share(&labelled["misses_by_class"][2]["miss_rate"], &jets, top, |jet| !jet.hit);
    let page = desk.read("out/report.html");
    assert!(
        ["qcd.csv", "top.csv", env!("CARGO_PKG_VERSION"), "ECP5", " LUTs", " MHz"]
            .iter()
            .all(|word| page.contains(word))
    );
}

#[test]
fn a_turn_on_that_falls_short_of_the_teachers_is_named() {
    let desk = Desk::empty();
    let x = |event: usize| (event * 7919 % 6000) as f64 / 6000.0;
    let write = |name: &str, row: &dyn Fn(usize) -> String| {
        desk.write(name, (0..6000).fold("x\n".to_owned(), |text, event| text + &row(event) + "\n"))
    };
    write("events.csv", &|event| format!("{}", x(event)));
    write("scores.csv", &|event| format!("{}", 8.0 * x(event) - 6.0));
    desk.write(
        "bits.toml",
        "scores = 'logits'\n[[bit]]\nname = 'high'\npass_fraction = 0.25\n[early_exit]\nsteps = 1000",
    );
    desk.json("build --events events.csv --scores scores.csv --config bits.toml --out trigger");
    // From 2 up, the teacher sees something that the trigger cannot.
    write("energy.csv", &|event| format!("{}", event / 2000));
    write("wiser.csv", &|event| format!("{}", 8.0 * x(event) - if event < 4000 { 6.0 } else { 2.0 }));
    let evaluate = |scores: &str| {
        desk.json(&format!("evaluate trigger --events events.csv{scores} --versus energy.csv --out out"))
    };
    assert_eq!(evaluate(" --scores scores.csv")["findings"], serde_json::json!([]));
    let finding = evaluate(" --scores wiser.csv")["findings"][0].as_str().unwrap().to_owned();
    assert!(finding.contains("energy.csv of 2 it passes 3") && finding.contains("the teacher 100"), "{finding}");
    assert!(desk.read("out/report.html").contains(&finding));
    let alone = evaluate("");
    assert!(alone["bits"][0]["overlap"].is_null() && (number(&alone["bits"][0]["pass_fraction"]) - 0.25).abs() < 0.03);
}

#[test]
fn a_released_trigger_is_measured_on_classes_that_it_never_saw_and_without_its_model() {
    let desk = Desk::new();
    copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/format-1"), &desk.path("old"));
    desk.edit("test.csv", |text| text.replace(",w\n", ",higgs\n"));
    let found = desk.json("evaluate old --events test.csv --labels class --out out");
    assert_eq!(found["classes"], serde_json::json!(["qcd", "w", "top", "higgs"]));
    assert!(number(&found["confusion"][3][1]) > 0.5 && found["bits"][1]["trigger"]["efficiency"].is_null());
    std::fs::remove_file(desk.path("old/model.bin")).unwrap();
    let alone = desk.json("evaluate old --events test.csv --labels class --out out");
    assert!(alone["agreement"].is_null() && alone["confusion"] == found["confusion"]);
}

#[test]
fn a_request_that_cannot_be_met_is_refused() {
    let desk = Desk::new();
    desk.write("zeros.csv", "0.0\n".repeat(5000));
    for (options, words) in [
        ("--versus height", &["--versus", "height", "mass"][..]),
        ("--versus class", &["class", "number"]),
        ("--versus mass=3,2", &["edges that rise"]),
        ("--signal test.csv", &["top=top.root"]),
        ("--signal a=test.csv --signal-weights b=pt", &["no --signal is called \"b\""]),
        ("--signal a=test.csv --versus zeros.csv", &["every sample"]),
        ("--signal a=phaze.toml", &["signal \"a\"", "phaze.toml"]),
        ("--weights zeros.csv", &["add up to 0"]),
        ("--scores zeros.csv", &["leave out --scores"]),
    ] {
        desk.refuses(&format!("evaluate trigger --events test.csv {options} --out out"), words);
    }
    desk.refuses("evaluate trigger --events test.csv --out proved", &["is a trigger folder"]);
}
