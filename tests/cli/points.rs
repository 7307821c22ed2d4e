//! The fallback of a miss, scores, and cuts in bins, from the settings to every output.

use std::{path::PathBuf, sync::LazyLock};

use phaze_net::random::seeded;
use rand::Rng;

use crate::{Desk, copy, emulator::assert_example_agrees, number};

const BITS: &str = "[[bit]]\nname = 'top'\nsignal = ['top']\nbackground = ['qcd', 'w']\npass_fraction = 0.05\nscore = true\n\
                    [[bit]]\nname = 'w'\nsignal = ['w']\nbins = { feature = 'pt', edges = [500, 600] }\n";

/// A numeric CSV file.
struct Columns(Vec<String>, Vec<Vec<f64>>);

impl Columns {
    fn read(desk: &Desk, name: &str) -> Self {
        let text = desk.read(name);
        let mut rows = text.lines().map(|line| line.split(','));
        let names = rows.next().unwrap().map(String::from).collect();
        Self(names, rows.map(|row| row.map(|cell| cell.parse().unwrap_or(f64::NAN)).collect()).collect())
    }

    fn get(&self, name: &str) -> Vec<f64> {
        let column = self.0.iter().position(|own| own == name).unwrap_or_else(|| panic!("no {name} in {:?}", self.0));
        self.1.iter().map(|row| row[column]).collect()
    }
}

fn share(events: impl Iterator<Item = bool>) -> f64 {
    let (passing, all) = events.fold((0, 0), |(passing, all), passes| (passing + u32::from(passes), all + 1));
    f64::from(passing) / f64::from(all)
}

/// Events whose score grows with `x` and with `pileup`, in `NAME.csv` and `NAME-scores.csv`.
fn write_events(desk: &Desk, name: &str, count: usize, shift: f64) -> String {
    let (mut rng, mut events, mut scores) = (seeded(count as u64), "x,pileup\n".to_owned(), String::new());
    for _ in 0..count {
        let (x, pileup) = ((0..3).map(|_| rng.random_range(-1.0..1.0)).sum::<f64>() + shift, rng.random_range(0..60));
        events += &format!("{x},{pileup}\n");
        scores += &format!("{}\n", 3.0 * x + f64::from(pileup) / 20.0 - 7.0);
    }
    desk.write(&format!("{name}.csv"), events);
    desk.write(&format!("{name}-scores.csv"), scores);
    format!("--events {name}.csv --scores {name}-scores.csv")
}

fn by_pileup(cut: &str) -> String {
    format!("[[bit]]\nname = 'high'\n{cut}\nscore = true\nbins = {{ feature = 'pileup', edges = [20, 40] }}\n")
}

/// A desk with such events, and `trigger`, which has table neurons and passes 2% of them in each bin of pile-up.
fn binned() -> Desk {
    static BUILT: LazyLock<PathBuf> = LazyLock::new(|| {
        let (desk, keys) = (Desk::empty(), "formats = 'ap_fixed<16,8>'\nscores = 'logits'\nmiss_rate = 0.005\n");
        let student = "[early_exit]\ntables = 4\nguard = [2]\nsteps = 3000\n";
        desk.write("phaze.toml", [keys, student, &by_pileup("pass_fraction = 0.02")].concat());
        write_events(&desk, "test", 60_001, 0.0);
        desk.json(&format!("build {} --config phaze.toml --out trigger", write_events(&desk, "build", 60_000, 0.0)));
        desk.keep("binned")
    });
    Desk::holding(&BUILT)
}

/// What `trigger` decides for the test events in each bin, beside the teacher's logit.
fn in_bins(desk: &Desk, trigger: &str) -> [Vec<(bool, f64)>; 3] {
    desk.json(&format!("run {trigger} --events test.csv --out run.csv"));
    let (decisions, pileup) =
        (Columns::read(desk, "run.csv").get("decision"), Columns::read(desk, "test.csv").get("pileup"));
    let mut bins: [Vec<_>; 3] = Default::default();
    for ((decision, pileup), logit) in decisions.into_iter().zip(pileup).zip(desk.read("test-scores.csv").lines()) {
        bins[pileup as usize / 20].push((decision == 1.0, logit.parse().unwrap()));
    }
    bins
}

#[test]
fn each_bin_keeps_its_own_rate_or_threshold_and_retune_changes_them_on_the_same_verilog() {
    let desk = binned();
    let assert_passing = |trigger: &str, wanted: [f64; 3]| {
        for (events, wanted) in in_bins(&desk, trigger).iter().zip(wanted) {
            let seen = share(events.iter().map(|event| event.0));
            assert!((seen - wanted).abs() <= 0.04 * wanted.sqrt(), "{trigger} passes {seen}, not {wanted}");
        }
    };
    assert_passing("trigger", [0.02; 3]);
    let retune = "retune trigger --config bits.toml --events build.csv --scores build-scores.csv --out";
    desk.write("bits.toml", by_pileup("pass_fraction = [0.2, 0.01, 0]"));
    let report = desk.json(&format!("{retune} shares"));
    assert_eq!(report["bins"][1]["bin"], "pileup from 20 to 40");
    assert!(number(&report["bins"][0]["overlap"]["value"]) > 0.85, "{}", report["bins"]);
    assert_passing("shares", [0.2, 0.01, 0.0]);
    assert!(desk.tree("shares/rtl") == desk.tree("trigger/rtl"));
    // A third of 27.55 MHz is in each bin.
    desk.write("bits.toml", by_pileup("rate_hz = [918_400, 459_200, 91_840]"));
    desk.json(&format!("{retune} rates"));
    assert_passing("rates", [0.1, 0.05, 0.01]);

    desk.write("bits.toml", by_pileup("threshold = [0.1, 0.5, 0.01]"));
    desk.json(&format!("{retune} cuts"));
    for (events, cut) in in_bins(&desk, "cuts").iter().zip([0.1f64, 0.5, 0.01]) {
        let selects = |logit: f64| logit >= (cut / (1.0 - cut)).ln();
        let wrong = share(events.iter().map(|&(passes, logit)| passes != selects(logit)));
        assert!(wrong < 0.2 * share(events.iter().map(|event| selects(event.1))), "{wrong} are wrong at {cut}");
    }

    let updated = desk.json("update shares --events test.csv --scores test-scores.csv --out updated");
    assert_eq!(updated["bits"][1]["name"], "high, pileup below 20");
    assert_passing("updated", [0.2, 0.01, 0.0]);

    let refusals = [
        (by_pileup("threshold = 0.5").replace("40]", "41]"), "does not have its `bins`"),
        (by_pileup("threshold = [0.5, 0.6]"), "a value for each of its bins"),
        (by_pileup("threshold = 0.5").replace("'pileup'", "'pt'"), "no input of the trigger"),
        (by_pileup("threshold = 0.5").replace("40]", "4000]"), "one of its bins is empty"),
        (by_pileup("threshold = 0.5").replace("20,", "50,"), "rising `edges`"),
        (by_pileup("pass_fraction = [0.1, 0.1, 1e-4]"), "for pileup from 40 up"),
        (by_pileup("threshold = 0.5") + &by_pileup("threshold = 0.6").replace("high", "b"), "the hardware has 1"),
        ("[[bit]]\nname = 'a'\nthreshold = [0.5, 0.6]".into(), "`bins` for its list"),
    ];
    for (bits, words) in refusals {
        desk.write("bits.toml", bits);
        desk.refuses(&format!("{retune} refused"), &[words]);
    }
}

#[test]
fn a_score_rises_by_sixteen_where_the_passing_share_halves() {
    let desk = binned();
    desk.json("run trigger --events test.csv --out run.csv");
    let scores = Columns::read(&desk, "run.csv").get("score");
    for level in [16.0f64, 48.0, 80.0, 112.0] {
        let ratio = share(scores.iter().map(|&score| score >= level)) * (level / 16.0).exp2();
        assert!((0.6..1.25).contains(&ratio), "{ratio} times the share of level {level} passes");
    }
}

#[test]
fn signal_beyond_every_build_event_misses_and_is_kept_unless_that_is_turned_off() {
    let desk = binned();
    write_events(&desk, "signal", 1000, 6.0);
    let kept = |trigger: &str| {
        desk.json(&format!("run {trigger} --events signal.csv --out run.csv"));
        let columns = Columns::read(&desk, "run.csv");
        let missed = columns.get("hit").into_iter().zip(columns.get("decision")).filter(|&(hit, _)| hit == 0.0);
        share(missed.map(|(_, decision)| decision == 1.0))
    };
    assert!(kept("trigger") > 0.95, "{}", kept("trigger"));
    desk.write("bits.toml", by_pileup("pass_fraction = 0.02\nfallback = false"));
    desk.json("retune trigger --config bits.toml --events build.csv --scores build-scores.csv --out hits");
    assert_eq!(kept("hits"), 0.0);
}

#[test]
fn the_core_the_emulator_patterns_shards_and_the_verifier_agree_on_scores_bins_and_fallbacks() {
    let desk = Desk::new();
    desk.build_with("fingerprint = 'barycentric'", &format!("{BITS}threshold = [0.3, 0.5, 0.7]\nscore = true"), "full");
    // Jets that are too heavy, many of which miss.
    let heavier = |line: &str| line.replacen(',', ",1", 2) + "\n";
    desk.edit("test.csv", |text| {
        text.lines()
            .take(300)
            .map(|line| line.to_owned() + "\n")
            .chain(text.lines().skip(1).take(300).map(heavier))
            .collect()
    });
    desk.json("run full --events test.csv --full --out run.csv");
    let run = Columns::read(&desk, "run.csv");
    assert_eq!(run.0, ["fingerprint", "hit", "decision", "full_decision", "score", "score_1"]);
    assert!(run.get("hit").into_iter().zip(run.get("decision")).any(|(hit, decision)| hit == 0.0 && decision > 0.0));

    desk.json("sim full --events test.csv");
    assert_example_agrees(&desk, "full", "test.csv");
    desk.json("patterns full --events test.csv --out patterns");
    assert!(desk.read("patterns/layout.toml").contains("\"score_1\""));
    desk.json("sim full --patterns patterns/input.txt --out captured.txt");
    desk.json("patterns compare patterns/expected.txt captured.txt");
    desk.json("device load full --device sim:full --uncertified");
    desk.json("device inject full --device sim:full --events test.csv --out seen.csv");
    let seen = Columns::read(&desk, "seen.csv");
    assert!(seen.0.iter().all(|name| seen.get(name) == run.get(name)) && seen.0.len() == 5);

    // Whichever shard owns an event answers as the whole map does.
    desk.json("device split full --shards 2 --out split");
    let shards = [0, 1].map(|shard| {
        desk.json(&format!("run split/shard-{shard} --events test.csv --out shard.csv"));
        Columns::read(&desk, "shard.csv").1
    });
    assert!(seen.1.iter().enumerate().all(|(event, row)| shards.iter().any(|shard| shard[event] == *row)));

    desk.json("prove full --events build.csv");
    assert!(desk.run("verify full").stdout.contains("by the bin"));
    copy(&desk.path("full"), &desk.path("forged"));
    desk.edit("forged/map.hex", |text| {
        let (kept, last) = text.trim_end().rsplit_once('\n').unwrap();
        format!("{kept}\n{:x}\n", u128::from_str_radix(last, 16).unwrap() ^ 1 << 24)
    });
    desk.exits(1, "verify forged");
}
