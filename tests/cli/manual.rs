//! The pages of the manual that a reader types in, and what they say will come of it.

use std::{ops::Range, path::Path};

use serde_json::Value;

use crate::{Desk, emulator::shell, number};

/// All that `page` shows as code of this `language`.
fn blocks(page: &str, language: &str) -> String {
    page.split(&format!("```{language}\n")).skip(1).map(|block| block.split_once("```").unwrap().0).collect()
}

/// Runs the `sh` blocks of `page` as one script, which must succeed. Gives its folder and its output.
fn follow(page: &str) -> (Desk, String) {
    let script = blocks(page, "sh");
    let (desk, folder) = (Desk::empty(), Path::new(env!("CARGO_BIN_EXE_phaze")).parent().unwrap().display());
    let output = shell(&desk, &format!("set -o pipefail\nPATH='{folder}':$PATH\n{script}"));
    (desk, output)
}

fn report(desk: &Desk, folder: &str) -> Value {
    serde_json::from_str(&desk.read(&format!("{folder}/report.json"))).unwrap()
}

/// Checks that the measured rate of `bit` is within a third of `hertz`.
fn keeps_rate(bit: &Value, hertz: f64) {
    let ratio = number(&bit["rate_hz"]) / hertz;
    assert!((ratio - 1.0).abs() < 1.0 / 3.0, "{} Hz for {hertz}", bit["rate_hz"]);
}

/// Checks that the trigger's efficiency is as `stated`, and within five points of the teacher's.
fn keeps_signal(trigger: &Value, teacher: &Value, stated: Range<f64>) {
    let [own, full] = [trigger, teacher].map(|efficiency| number(&efficiency["value"]));
    assert!(stated.contains(&own) && (own - full).abs() < 0.05, "{own}; teacher {full}");
}

#[test]
fn the_tutorial_runs_as_it_is_written() {
    let (_, output) = follow(include_str!("../../docs/tutorial.md"));
    assert_eq!(output.lines().last().unwrap().split_whitespace().collect::<Vec<_>>(), ["Mismatches", "0"]);
}

#[test]
fn the_examples_give_what_their_page_says() {
    let page = include_str!("../../docs/examples.md");
    let (desk, _) = follow(page);

    for (name, hertz, efficiency) in [("loose", 2e6, 0.95..1.0), ("tight", 5e5, 0.85..0.95)] {
        let bit = &report(&desk, &format!("classifier/{name}"))["bits"][0];
        keeps_rate(bit, hertz);
        keeps_signal(&bit["trigger"]["efficiency"], &bit["full_model"]["efficiency"], efficiency);
    }
    assert_ne!(desk.read("classifier/loose/map.hex"), desk.read("classifier/tight/map.hex"));

    let bit = &report(&desk, "anomaly/review")["bits"][0];
    keeps_rate(bit, 275e3);
    keeps_signal(&bit["signals"][0]["efficiency"], &bit["signals"][0]["full_model"], 0.5..1.0);
    assert!(number(&bit["overlap"]) > 0.8, "{}", bit["overlap"]);

    let held_out = &report(&desk, "particles/trigger")["heldout"];
    assert!(number(&held_out["agreement"]) > 0.97, "{held_out}");
    assert_ne!(desk.read("particles/test.csv"), desk.read("particles/swapped.csv"));

    let settings = desk.read("anomaly/phaze.toml") + &desk.read("particles/phaze.toml");
    for line in blocks(page, "toml").lines() {
        assert!(settings.lines().any(|own| own == line), "no toy has the setting {line}");
    }
}
