//! What a teacher's outputs mean, and what `retune` keeps of a build.

use crate::{Desk, number};

const STUDENT: &str = "[early_exit]\nhidden = [8]\nguard = []\nsteps = 2000\n";
const BUILD: &str = "build --scores scores.csv --events events.csv --columns x,y --config bits.toml --out trigger";
const SIDE: usize = 60;

/// A grid of events from -1 to 1, with a weight that is heavy where x is high.
fn grid() -> impl Iterator<Item = (f64, f64)> {
    let at = |step: usize| (2 * step + 1) as f64 / SIDE as f64 - 1.0;
    (0..SIDE * SIDE).map(move |event| (at(event % SIDE), at(event / SIDE)))
}

fn desk(header: &str, scores: impl Fn(f64, f64) -> String, settings: &str) -> Desk {
    let desk = Desk::empty();
    let rows = |row: &dyn Fn(f64, f64) -> String| grid().map(|(x, y)| row(x, y) + "\n").collect::<String>();
    desk.write("events.csv", "x,y,w\n".to_owned() + &rows(&|x, y| format!("{x},{y},{}", if x > 0.0 { 9 } else { 1 })));
    desk.write("scores.csv", format!("{header}\n{}", rows(&scores)));
    desk.write("bits.toml", format!("{settings}\n{STUDENT}"));
    desk
}

/// Builds the trigger, and checks that it decides as `expected` on all but the events near a cut.
#[track_caller]
fn decides(desk: &Desk, expected: impl Fn(f64, f64) -> u32) {
    desk.json(BUILD);
    desk.json("run trigger --events events.csv --out out.csv");
    let rows = desk.read("out.csv");
    let decisions = rows.lines().skip(1).map(|row| row.split(',').nth(2).unwrap().parse::<u32>().unwrap());
    let right = decisions.zip(grid()).filter(|&(decision, (x, y))| decision == expected(x, y)).count();
    assert!(right > SIDE * SIDE * 9 / 10, "{right} of {} are right", SIDE * SIDE);
}

fn sigmoid(logit: f64) -> f64 {
    1.0 / (1.0 + (-logit).exp())
}

#[test]
fn a_threshold_cuts_on_scores_from_minus_one_to_one_as_they_are() {
    let bits = "[[bit]]\nname = 'loose'\nthreshold = -0.4\n[[bit]]\nname = 'low'\nsignal = [0]\nthreshold = 0.7";
    decides(&desk("bdt", |x, _| x.to_string(), bits), |x, _| u32::from(x >= -0.4) | u32::from(x <= -0.7) << 1);
    decides(&desk("bdt", |x, _| x.to_string(), ""), |x, _| u32::from(x >= 0.0));
}

#[test]
fn a_score_needs_a_bit_and_its_units_do_not_matter() {
    let error = |scale: f64, settings: &str| desk("error", move |x, _| (scale * (x + 1.0)).to_string(), settings);
    error(40.0, "").refuses(BUILD, &["score", "[[bit]]"]);
    error(40.0, "[[bit]]\nname = 'odd'\nsignal = [0]\nthreshold = 60").refuses(BUILD, &["leave out `signal`"]);
    decides(&error(40.0, "[[bit]]\nname = 'odd'\nthreshold = 60"), |x, _| u32::from(x >= 0.5));
    decides(&error(1e-15, "outputs = 'score'\n[[bit]]\nname = 'odd'\npass_fraction = 0.25"), |x, _| {
        u32::from(x >= 0.5)
    });
}

#[test]
fn independent_labels_are_each_cut_alone() {
    let labels = |settings| desk("muon,jet", |x, y| format!("{},{}", sigmoid(6.0 * x), sigmoid(6.0 * y)), settings);
    decides(&labels(""), |x, y| u32::from(x >= 0.0) | u32::from(y >= 0.0) << 1);
    decides(&labels("outputs = 'classes'"), |x, y| if x >= y { 1 } else { 2 });
    labels("[[bit]]\nname = 'a'\nsignal = ['jet']\nagainst = ['muon']\nthreshold = 0.5")
        .refuses(BUILD, &["labels", "against"]);
    labels("[[bit]]\nname = 'a'\nsignal = ['jet']\nthreshold = 1.5").refuses(BUILD, &["between 0 and 1"]);
}

#[test]
fn no_name_or_number_selects_another_class() {
    let classes = |settings: &str| desk("g,q,t", |x, y| format!("0,{},{}", 5.0 * y, 5.0 * x), settings);
    classes("classes = ['T', 'g', 'q']").refuses(BUILD, &["`classes`", "in that order"]);
    let numbered = |names: &str, signal: &str| {
        classes(&format!("classes = {names}\n[[bit]]\nname = 'chosen'\nsignal = [{signal}]\nthreshold = 0.5"))
    };
    numbered("['1', '2', '3']", "1").refuses(BUILD, &["chosen", "in quotes"]);
    decides(&numbered("['0', '4', '5']", "5"), |x, y| u32::from((5.0 * x).exp() >= 1.0 + (5.0 * y).exp()));
}

#[test]
fn a_setting_without_effect_is_refused() {
    let with = |settings| desk("logit", |x, _| (5.0 * x).to_string(), settings);
    with("exit_depth = 2").refuses(BUILD, &["exit_depth", "prefix"]);
    with("model_bits = 8").refuses(BUILD, &["model_bits", "--model"]);
}

#[test]
fn retune_keeps_the_bunches_and_the_weights_or_asks_for_them() {
    let bit = "[[bit]]\nname = 'high'\nrate_hz = 1_500_000";
    let desk = desk("logit", |x, _| (5.0 * x).to_string(), &format!("colliding_bunches = 600\n{bit}"));
    desk.write("again.toml", bit);
    let retune = "retune trigger --config again.toml --scores scores.csv --events events.csv --out again";
    let same = |built: serde_json::Value, retuned: serde_json::Value| {
        assert_eq!(built["bits"], retuned["bits"]);
        assert!((number(&retuned["bits"][0]["requested_pass_fraction"]) - 0.2223).abs() < 1e-4);
    };
    same(desk.json(&format!("{BUILD} --weights w")), desk.json(retune));
    let built = desk.json(&format!("{BUILD} --weights events.csv:w"));
    desk.refuses(&format!("{retune}2"), &["--weights"]);
    same(built, desk.json(&format!("{retune} --weights events.csv:w")));
    desk.write("again.toml", format!("holdout = 0.3\n{bit}"));
    desk.refuses(retune, &["`holdout`", "build again"]);
}
