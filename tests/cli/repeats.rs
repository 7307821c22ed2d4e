//! Held-out events are unseen, even if the file repeats them.

use crate::{Desk, number};

const BUILD: &str = "build --model model.onnx --labels class --config phaze.toml";

/// Writes the toy's events at `rows` so many `times`.
fn repeat(desk: &Desk, name: &str, rows: std::ops::Range<usize>, times: usize) {
    let text = desk.read("build.csv");
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    desk.write(name, lines[0].to_owned() + &lines[1..][rows].concat().repeat(times));
}

#[test]
fn repeated_events_size_the_code_and_the_intervals_as_the_different_ones_do() {
    let desk = Desk::new();
    desk.edit("phaze.toml", |text| text.replace("0.002", "0.05").replace("20000", "4000"));
    repeat(&desk, "many.csv", 0..1000, 20);
    let built = desk.json(&format!("{BUILD} --events many.csv --out many"));
    let (heldout, fresh) = (&built["heldout"], desk.json("run many --events test.csv --out run.csv"));
    assert_eq!((number(&built["events"]), number(&heldout["events"])), (20_000.0, 200.0));
    let [low, high] = [0, 1].map(|end| number(&heldout["miss_rate_interval"][end]));
    assert!(high - low > 0.015 && (low..high).contains(&number(&fresh["miss_rate"])), "{heldout} {fresh}");
    // The code is sized for 1,000 events, and not for 20,000.
    assert!(number(&fresh["miss_rate"]) < 0.05, "{fresh}");

    repeat(&desk, "few.csv", 0..40, 100);
    desk.refuses(&format!("{BUILD} --events few.csv --out few"), &["4000 events are copies of 40"]);
}

#[test]
fn a_rate_rests_on_different_events_through_an_update_and_a_retune() {
    let desk = Desk::new();
    desk.edit("phaze.toml", |text| text.replace("20000", "4000"));
    repeat(&desk, "many.csv", 0..4000, 5);
    repeat(&desk, "more.csv", 2000..6000, 1);
    desk.json(&format!("{BUILD} --events many.csv --out many"));
    desk.json("update many --events more.csv --out more");
    let retune = "retune more --config bits.toml --events many.csv --events more.csv --out tuned";
    desk.write("bits.toml", "[[bit]]\nname = 'top'\nsignal = ['top']\npass_fraction = 0.001");
    desk.refuses(retune, &["5200 different background events"]);
    desk.write("bits.toml", "[[bit]]\nname = 'top'\nsignal = ['top']\npass_fraction = 0.25");
    let tuned = desk.json(retune);
    assert_eq!((number(&tuned["events"]), number(&tuned["heldout"]["events"])), (24_000.0, 800.0));
}
