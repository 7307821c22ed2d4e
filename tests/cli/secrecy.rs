//! What a certificate hides, and the key under which it does.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use crate::{Desk, copy};

const BITS: &str = "[[bit]]\nname = 'top'\nsignal = ['top']\nthreshold = 0.9";

impl Desk {
    /// With a few more events in `few.csv`.
    fn with_few() -> Self {
        let desk = Self::new();
        desk.write("few.csv", desk.read("test.csv").lines().take(50).collect::<Vec<_>>().join("\n"));
        desk.write("bits.toml", BITS);
        desk
    }
}

#[test]
fn the_key_is_its_owners_alone_and_is_in_no_other_file_or_output() {
    let desk = Desk::with_few();
    fs::remove_file(desk.path("trigger/proof.key")).unwrap();
    let outcomes =
        ["prove trigger --events build.csv", "update trigger --events few.csv --out new", "verify new --json"]
            .map(|command| desk.run(command));
    let key = desk.read("trigger/proof.key");
    assert!(key == desk.read("new/proof.key") && key != desk.read("proved/proof.key"));
    let digits = key.lines().nth(1).unwrap();
    for outcome in outcomes {
        assert!(outcome.status == 0 && !(outcome.stdout + &outcome.stderr).contains(digits));
    }
    let raw = digits.parse::<phaze_flow::Digest>().unwrap().0;
    for (name, bytes) in ["trigger", "new"].into_iter().flat_map(|trigger| desk.tree(trigger)) {
        let holds = |secret: &[u8]| bytes.windows(secret.len()).any(|window| window == secret);
        assert_eq!(holds(digits.as_bytes()) || holds(&raw), name == Path::new("proof.key"), "{}", name.display());
    }
    for name in ["trigger/proof.key", "new/proof.key", "proved/proof.key"] {
        assert_eq!(desk.path(name).metadata().unwrap().permissions().mode() & 0o777, 0o600, "{name}");
    }
}

#[test]
fn without_the_key_a_certificate_verifies_and_loads_but_cannot_grow() {
    let desk = Desk::with_few();
    fs::rename(desk.path("proved/proof.key"), desk.path("safe.key")).unwrap();
    assert_eq!(desk.json("verify proved")["model"], "no_key");
    for command in ["verify proved", "sim proved", "device load --device sim:proved"] {
        let outcome = desk.run(command);
        assert!(outcome.status == 0 && outcome.stdout.contains("model.bin was not checked"), "{}", outcome.stdout);
    }
    let growing = [
        "prove proved --events build.csv",
        "update proved --events few.csv --out new",
        "retune proved --config bits.toml --events build.csv --out new",
        "device watch --device sim:proved --out watch --rounds 0",
    ];
    growing.iter().for_each(|command| desk.refuses(command, &["proof.key is missing", "--key"]));

    desk.write("other.key", format!("phaze key 1\r\n{}\r\n", "5".repeat(64)));
    desk.write("damaged.key", &desk.read("safe.key")[..40]);
    for command in [growing[1], "verify proved"] {
        desk.refuses(&format!("{command} --key other.key"), &["other.key is another key"]);
        desk.refuses(&format!("{command} --key damaged.key"), &["damaged.key is no key"]);
    }
    desk.json("update proved --events few.csv --out new --key safe.key");
    assert!(!desk.path("new/proof.key").exists());
    assert_eq!(desk.json("verify new --key safe.key")["model"], "committed");
}

#[test]
fn an_audit_and_a_rollback_take_a_key_that_is_kept_elsewhere() {
    let desk = Desk::new();
    let audits = ["audit proved", "audit proved --ablate"].map(|command| (command, desk.json(command)));
    fs::rename(desk.path("proved/proof.key"), desk.path("safe.key")).unwrap();
    desk.write("other.key", format!("phaze key 1\n{}\n", "5".repeat(64)));
    for (command, found) in audits {
        desk.refuses(command, &["proof.key is missing", "--key"]);
        desk.refuses(&format!("{command} --key other.key"), &["other.key is another key"]);
        assert_eq!(desk.json(&format!("{command} --key safe.key")), found);
    }
    desk.refuses("audit model.onnx --key safe.key", &["model.onnx is no trigger", "--key"]);

    desk.json("device watch --device sim:proved --out watch --rounds 0 --key safe.key");
    let rollback = "device rollback watch --device sim:proved --to 0";
    desk.refuses(&format!("{rollback} --key other.key"), &["other.key is another key"]);
    assert_eq!(desk.json(rollback)["model"], "no_key");
    assert_eq!(desk.json(&format!("{rollback} --key safe.key"))["model"], "committed");
}

#[test]
fn a_key_that_an_update_replaces_is_kept() {
    let desk = Desk::with_few();
    let other = format!("phaze key 1\n{}\n", "5".repeat(64));
    desk.write("trigger/proof.key", &other);
    desk.json("update proved --events few.csv --out trigger");
    assert!(desk.read("trigger/earlier-proof-1.key") == other && desk.read("trigger/proof.key") != other);
    desk.refuses("run trigger --events few.csv --out trigger/proof.key", &["part of a trigger"]);
}

#[test]
fn a_public_certificate_says_so_and_each_chain_keeps_its_scheme() {
    let desk = Desk::with_few();
    desk.refuses("prove proved --events build.csv --public", &["keeps that scheme"]);
    let outcome = desk.run("prove trigger --events build.csv --public");
    assert!(outcome.status == 0 && outcome.stderr.contains("publishes the model"), "{}", outcome.stderr);
    fs::remove_file(desk.path("trigger/proof.key")).unwrap();
    desk.json("update trigger --events few.csv --out new");
    let (verdict, report) = (desk.json("verify new"), desk.read("trigger/report.json"));
    assert_eq!((&verdict["hiding"], &verdict["model"]), (&false.into(), &"committed".into()));
    assert!(report.contains(verdict["commitment"].as_str().unwrap()));
    // A retrained model has not been published yet.
    assert_eq!(desk.json("update trigger --model model.onnx --out retrained")["certificate"]["hiding"], true);
}

#[test]
fn a_released_trigger_gets_a_hiding_certificate_in_place_of_its_own() {
    let desk = Desk::new();
    copy(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/first-release"), &desk.path("stored"));
    desk.write("voters.csv", desk.read("build.csv").lines().take(301).collect::<Vec<_>>().join("\n"));
    let before = desk.json("prove stored --events voters.csv");
    assert_eq!((&before["hiding"], &before["parts"]), (&false.into(), &0.into()));
    fs::rename(desk.path("stored/certificate"), desk.path("public")).unwrap();
    let after = desk.json("prove stored --events voters.csv");
    assert_eq!(after["certificate"]["hiding"], true);
    assert_eq!(after["certificate"]["map_digest"], before["certificate"]["map_digest"]);
}
