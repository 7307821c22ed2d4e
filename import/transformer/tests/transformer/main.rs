//! The forward pass against stored logits of the `transformers` package, and the folder format.

mod integer;

use std::path::{Path, PathBuf};

use ndarray::{Array2, Axis, aview1};
use phaze_transformer::{Cache, Transformer};
use serde::Deserialize;

/// `reference/transformers_check.py fixtures` wrote these.
const STORED: [&str; 4] = ["gpt2_tied", "gpt2_untied", "llama_tied", "llama_untied"];

#[derive(Deserialize)]
struct Expected {
    tokens: Vec<u32>,
    logits: Vec<f32>,
}

fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files").join(name)
}

fn case(name: &str) -> (Transformer, Vec<u32>, Array2<f32>) {
    let text = std::fs::read(stored(name).join("expected.json")).unwrap();
    let Expected { tokens, logits } = serde_json::from_slice(&text).unwrap();
    let logits = Array2::from_shape_vec((tokens.len(), logits.len() / tokens.len()), logits).unwrap();
    (Transformer::load(&stored(name)).unwrap(), tokens, logits)
}

fn close<'a>(differences: impl IntoIterator<Item = &'a f32>) -> bool {
    differences.into_iter().all(|difference| difference.abs() < 5e-5)
}

#[test]
fn logits_are_those_of_transformers() {
    for name in STORED {
        let (model, tokens, expected) = case(name);
        let twice = aview1(&tokens).broadcast((2, tokens.len())).unwrap().to_owned();
        for logits in model.logits(twice.view()).axis_chunks_iter(Axis(0), tokens.len()) {
            assert!(close(&(&logits - &expected)), "{name}");
        }
    }
}

#[test]
fn the_cache_gives_the_same_logits() {
    for name in STORED {
        let ((model, tokens, expected), mut cache) = (case(name), Cache::default());
        for (start, end) in [(0, 5), (5, 6), (6, 9)] {
            assert!(close(&(model.next(&mut cache, &tokens[start..end]) - expected.row(end - 1))), "{name}");
        }
    }
}

#[test]
fn saving_keeps_every_weight() {
    for name in STORED {
        let (model, folder) = (case(name).0, tempfile::tempdir().unwrap());
        model.save(folder.path()).unwrap();
        let again = Transformer::load(folder.path()).unwrap();
        assert_eq!(Transformer { config: model.config.clone(), ..again }, model);
    }
}

#[test]
fn damaged_folders_are_refused_by_name() {
    let refusal = |file: &str, edit: &dyn Fn(Vec<u8>) -> Vec<u8>| {
        let folder = tempfile::tempdir().unwrap();
        case("gpt2_tied").0.save(folder.path()).unwrap();
        let path = folder.path().join(file);
        std::fs::write(&path, edit(std::fs::read(&path).unwrap())).unwrap();
        Transformer::load(folder.path()).unwrap_err().to_string()
    };
    for (from, to, message) in [
        ("\"gpt2\"", "\"bert\"", "expected `gpt2` or `llama`"),
        ("\"n_layer\": 2", "\"n_layer\": 3", "no tensor h.2."),
        ("\"n_head\": 2", "\"n_head\": 0", "n_head is 0"),
        ("\"n_embd\": 8", "\"n_embd\": 16", "config.json calls for [20, 16]"),
        ("\"n_embd\": 8", "\"n_embd\": 1048576", "the limit is"),
    ] {
        let error = refusal("config.json", &|text| String::from_utf8(text).unwrap().replace(from, to).into());
        assert!(error.contains(message), "{error}");
    }
    for length in [0, 7, 100, 5000] {
        assert!(refusal("model.safetensors", &|bytes| bytes[..length].to_vec()).contains("cut short"));
    }
    let poisoned = |bytes: Vec<u8>| [&bytes[..bytes.len() - 4], &f32::NAN.to_le_bytes()].concat();
    assert!(refusal("model.safetensors", &poisoned).contains("NaN"));
}
