//! Tests of import and quantisation, through their public interface.

mod peers;
mod quantise;
mod refusals;

use std::path::{Path, PathBuf};

use ndarray::{Array1, Array2};
use phaze_net::random::seeded;
use phaze_onnx::{Activation, Dense, FloatNetwork, Imported};
use rand::Rng;

/// The cases that `reference/exporters.py` wrote.
fn files() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files")
}

fn import_bytes(bytes: &[u8]) -> Result<Imported, phaze_onnx::Error> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    std::io::Write::write_all(&mut file, bytes).unwrap();
    phaze_onnx::import(&file)
}

/// A ReLU network with float32 weights; `widths` begin with the inputs.
fn random_network(seed: u64, widths: &[usize]) -> FloatNetwork {
    let mut rng = seeded(seed);
    let layer = |pair: &[usize]| {
        let mut weight = || f64::from(rng.random_range(-2f32..2.0) / (pair[0] as f32).sqrt());
        Dense::relu(
            Array2::from_shape_simple_fn((pair[1], pair[0]), &mut weight),
            Array1::from_shape_simple_fn(pair[1], || weight() / 8.0),
        )
    };
    let mut layers: Vec<Dense> = widths.windows(2).map(layer).collect();
    layers.last_mut().unwrap().activation = Activation::None;
    FloatNetwork { layers }
}

fn random_values(seed: u64, count: usize) -> Vec<f32> {
    let mut rng = seeded(seed);
    (0..count).map(|_| rng.random_range(-1.0..1.0)).collect()
}

/// The index of the highest value, or whether a single one is not negative.
fn decision(logits: &[f64]) -> usize {
    match logits {
        [logit] => usize::from(*logit >= 0.0),
        _ => (0..logits.len()).fold(0, |best, class| if logits[class] > logits[best] { class } else { best }),
    }
}
