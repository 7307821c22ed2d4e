//! `prove` and `verify` for a language model.

use std::{fs, path::Path};

use serde_json::json;

use crate::Desk;

const PROVE: &str = "prove gpt2_tied --events prompt.csv --tokens 3 --out proof";

fn desk() -> Desk {
    let desk = Desk::holding(&Path::new(env!("CARGO_MANIFEST_DIR")).join("import/transformer/tests/files"));
    desk.write("prompt.csv", "3,1,4\n");
    desk
}

#[test]
fn tokens_are_certified_and_verified_without_the_weights() {
    let desk = desk();
    let proved = desk.json(PROVE);
    assert_eq!((proved["tokens"].as_array().unwrap().len(), &proved["reused_registration"]), (3, &json!(false)));
    desk.write("longer.csv", format!("3\n1\n4\n{}\n", proved["tokens"][0]));
    let again = desk.json("prove gpt2_tied --events longer.csv --tokens 2 --out later");
    assert_eq!((&again["commitment"], &again["reused_registration"]), (&proved["commitment"], &json!(true)));
    assert_eq!(again["tokens"].as_array().unwrap()[..], proved["tokens"].as_array().unwrap()[1..]);
    let other = desk.json("prove gpt2_tied --events prompt.csv --tokens 3 --out later --key other.key");
    assert_ne!(other["commitment"], proved["commitment"]);

    fs::remove_dir_all(desk.path("gpt2_tied")).unwrap();
    let commitment = proved["commitment"].as_str().unwrap();
    let verdict = desk.json(&format!("verify proof --commitment {commitment} --events prompt.csv"));
    assert_eq!((&verdict["tokens"], &verdict["hiding"]), (&proved["tokens"], &json!(true)));
    desk.exits(1, &format!("verify later --commitment {commitment}"));
    desk.exits(1, "verify proof --events longer.csv");
    desk.refuses(&format!("verify proof --map {commitment}"), &["--map", "language model"]);
    for name in ["continuation.bin", "registration.bin", "tokens.bin"].map(|name| format!("proof/{name}")) {
        let bytes = fs::read(desk.path(&name)).unwrap();
        for damaged in [&bytes[..bytes.len() / 2], &[&bytes[..], &[0]].concat()] {
            desk.write(&name, damaged);
            assert!(desk.exits(1, "verify proof").get("tokens").is_none());
        }
        desk.write(&name, bytes);
    }
}

#[test]
fn a_changed_model_is_registered_again() {
    let desk = desk();
    let before = desk.json(PROVE);
    for name in ["config.json", "model.safetensors"] {
        fs::copy(desk.path("gpt2_untied").join(name), desk.path("gpt2_tied").join(name)).unwrap();
    }
    let after = desk.json(PROVE);
    assert!(after["commitment"] != before["commitment"] && after["reused_registration"] == false);
    desk.json("verify proof");
}

#[test]
fn bad_requests_change_nothing() {
    let desk = desk();
    desk.refuses("prove gpt2_tied --events prompt.csv", &["--tokens", "--out"]);
    desk.refuses("prove gpt2_tied --events prompt.csv --tokens 11 --out proof", &["at most 13"]);
    desk.refuses("prove gpt2_tied --events prompt.csv --tokens 0 --out proof", &["at least one"]);
    desk.refuses("prove gpt2_tied --events prompt.csv --tokens 1 --out gpt2_tied", &["input"]);
    desk.refuses(&format!("{PROVE} --key proof/key"), &["key"]);
    desk.refuses(&format!("{PROVE} --public"), &["--public"]);
    for (prompt, words) in
        [("3,20\n", "no token 20"), ("3,1.5\n", "whole"), ("3,-1\n", "whole"), ("3,1\n4,1\n", "one row")]
    {
        desk.write("prompt.csv", prompt);
        desk.refuses(PROVE, &[words]);
    }
}
