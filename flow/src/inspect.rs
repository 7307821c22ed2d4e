//! `inspect`: what phaze understands of a model, an event file, a trigger or a certificate.

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use phaze_events::{Source, spell_format};
use phaze_net::{EarlyExit, Feature, packing};
use phaze_proof::{Certificate, Scheme};
use serde_json::{Value, json};

use crate::Trigger;
use phaze_trigger::files::CERTIFICATE;

/// Describes what is at `path`. An event file is read as `options` say; their files are ignored.
pub fn inspect(path: &Path, options: &Source) -> Result<Value> {
    if Trigger::is_at(path) {
        trigger(&Trigger::open(path)?)
    } else if path.is_dir() && !phaze_events::is_parquet_folder(path) {
        Ok(certificate(&Certificate::open(path)?))
    } else if phaze_onnx::split_output(path).0.extension().is_some_and(|end| end.eq_ignore_ascii_case("onnx")) {
        model(path)
    } else {
        events(&Source { parts: vec![path.into()], ..options.clone() })
    }
}

fn inputs(features: &[Feature]) -> Vec<Value> {
    let input = |(index, feature): (usize, &Feature)| json!({ "index": index, "name": feature.name, "format": spell_format(&feature.format) });
    features.iter().enumerate().map(input).collect()
}

fn early_exit(early_exit: &EarlyExit) -> Value {
    let dense = || {
        early_exit.graph.nodes().iter().filter_map(|node| match &node.op {
            phaze_net::graph::Op::Linear { weights, biases, .. } => Some((weights, biases.len())),
            _ => None,
        })
    };
    json!({
        "widths": dense().map(|(_, width)| width).collect_vec(),
        "trunk_layers": early_exit.trunk,
        "weights": dense().flat_map(|(weights, _)| weights).filter(|&&weight| weight != 0).count(),
        "code_bits": packing::width(early_exit.graph.outputs()),
        "digest": early_exit.digest(),
    })
}

fn model(path: &Path) -> Result<Value> {
    let imported = phaze_onnx::import(path)?;
    Ok(json!({
        "kind": "model",
        "widths": imported.widths(),
        "macs": imported.macs(),
        "dense_chain": imported.network().is_ok(),
        "inputs": imported.inputs.iter().map(|input| json!({ "name": input.name, "shape": input.shape })).collect_vec(),
        "classes": imported.classes,
        "trained_quantisers": imported.trained_quantisers,
        "input_formats": imported.input_formats().map(|formats| formats.iter().map(spell_format).dedup().collect_vec()),
        "notes": imported.notes,
    }))
}

fn events(source: &Source) -> Result<Value> {
    let survey = source.scan(0)?;
    let mut features = inputs(&survey.features());
    for (feature, spread) in features.iter_mut().zip(&survey.spreads) {
        // Through text, so that a float32 keeps its short spelling.
        [feature["min"], feature["max"]] =
            [spread.min, spread.max].map(|value| json!(value.to_string().parse::<f64>().ok()));
    }
    Ok(json!({ "kind": "events", "events": survey.rows, "notes": survey.notes, "features": features }))
}

fn trigger(trigger: &Trigger) -> Result<Value> {
    let (manifest, folder) = (&trigger.manifest, trigger.folder()?.join(CERTIFICATE));
    let votes = trigger.votes()?;
    let state = match (manifest.model, folder.exists()) {
        _ if trigger.is_shard() => "none: this is a shard, and the whole trigger is what is certified",
        (None, _) => "impossible: the trigger was built from scores",
        (_, false) => "none; `phaze prove` makes one",
        (_, true) => "present; `phaze verify` checks it",
    };
    Ok(json!({
        "kind": "trigger",
        "name": manifest.config.name,
        "classes": manifest.classes,
        "rule": manifest.rule,
        "decision_rule": crate::certify::describe_rule(&manifest.rule),
        "events": votes.events(),
        "entries": votes.tallies().len(),
        "map": manifest.layout,
        "map_digest": manifest.map,
        "early_exit": early_exit(&trigger.early_exit),
        "fingerprint": manifest.config.fingerprint,
        "clock_mhz": trigger.clock_mhz,
        "latency_cycles": manifest.hardware.latency_cycles,
        "identity": manifest.hardware.identity,
        "certificate": state,
        "features": inputs(&manifest.features),
    }))
}

fn certificate(certificate: &Certificate) -> Value {
    let segments = certificate
        .segments()
        .iter()
        .map(|part| json!({ "events": part.count, "batches": part.batches(), "digest": part.events }));
    json!({
        "kind": "certificate",
        "note": "this is what it claims; `phaze verify` checks it",
        "commitment": certificate.commitment(),
        "hiding": certificate.scheme() == Scheme::Hiding,
        "digest": certificate.digest(),
        "events": certificate.segments().iter().map(|segment| segment.count).sum::<usize>(),
        "logits": certificate.logits(),
        "segments": segments.collect_vec(),
        "early_exit": early_exit(certificate.early_exit()),
        "features": inputs(certificate.features()),
    })
}
