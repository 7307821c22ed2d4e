//! Toy jets as padded lists of particles, and a deep set that is trained on them.

use std::{array, f32::consts::TAU};

use anyhow::Result;
use itertools::{Itertools, iproduct};
use ndarray::{Array1, Array2, aview2, linalg::kron};
use phaze_net::random;
use phaze_onnx::{Dense, FloatNetwork};
use rand::Rng;
use rand_distr::StandardNormal;

use super::parts::{BUILD_EVENTS, Files, Labelled, TEST_EVENTS};

/// A particle's momentum as a share of the jet's, roughly, and its angles from the jet's axis.
const FEATURES: [&str; 3] = ["pt", "eta", "phi"];
const CLASSES: [&str; 2] = ["qcd", "top"];
const PARTICLES: usize = 8;
const WIDTH: usize = PARTICLES * FEATURES.len();
/// The weights of the ReLU neurons that each particle passes. They have no bias, so padding adds nothing.
const EMBEDDING: [[f32; 3]; 5] =
    [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, -1.0, 0.0], [0.0, 0.0, 1.0], [0.0, 0.0, -1.0]];
const CONFIG: &str = r#"# A small early exit, for a toy that needs no more.
name = "particles"
classes = ["qcd", "top"]
formats = "ap_fixed<16,2>"
miss_rate = 0.002

[early_exit]
collections = [["pt", "eta", "phi"]]
object_tables = 2
tables = 8
steps = 8000
"#;

/// The particles of a jet of the class `label`, by falling momentum and then zeros. A top jet has three prongs.
fn jet(rng: &mut impl Rng, label: usize) -> [f32; WIDTH] {
    let (count, turn) = (rng.random_range(3 + label..=PARTICLES), rng.random_range(0.0..TAU));
    let (radius, blur): (f32, f32) = [(0.0, 0.08), (0.2, 0.05)][label];
    let mut normal = || rng.sample::<f32, _>(StandardNormal);
    let particles = (0..count).map(|index| {
        let (sin, cos) = (turn + index as f32 * TAU / 3.0).sin_cos();
        [0.1 * (0.4 * normal()).exp(), radius * cos + blur * normal(), radius * sin + blur * normal()]
    });
    let mut values = particles.sorted_by(|a, b| b[0].total_cmp(&a[0])).flatten();
    array::from_fn(|_| values.next().unwrap_or(0.0))
}

fn jets(seed: u64, count: usize) -> Labelled<WIDTH> {
    let mut rng = random::seeded(seed);
    Labelled::new(&[0, 1], count, |label| jet(&mut rng, label))
}

/// Embeds each particle, adds the results, and classifies the sums. It is spelled as dense layers that repeat their
/// weights for each particle.
fn deep_set(jets: &Labelled<WIDTH>) -> FloatNetwork {
    let pool = |jet: &[f32; WIDTH]| {
        EMBEDDING.map(|[a, b, c]| {
            jet.iter().tuples().map(|(pt, eta, phi)| (a * pt + b * eta + c * phi).max(0.0)).sum::<f32>()
        })
    };
    let pooled = Labelled { events: jets.events.iter().map(pool).collect(), labels: jets.labels.clone() };
    let mut layers = pooled.train(&[16, CLASSES.len()]);
    layers[0].weights = kron(&Array2::ones((1, PARTICLES)), &layers[0].weights);
    let embedding = kron(&Array2::eye(PARTICLES), &aview2(&EMBEDDING).mapv(f64::from));
    layers.insert(0, Dense::relu(embedding, Array1::zeros(PARTICLES * EMBEDDING.len())));
    FloatNetwork { layers }
}

pub fn files() -> Result<Files> {
    let names = iproduct!(0..PARTICLES, FEATURES).map(|(index, feature)| format!("{feature}[{index}]")).collect_vec();
    let build = jets(1, BUILD_EVENTS);
    Ok(vec![
        ("model.onnx", deep_set(&build).to_onnx()),
        ("build.csv", build.csv(&names, &CLASSES)?),
        ("test.csv", jets(2, TEST_EVENTS).csv(&names, &CLASSES)?),
        ("phaze.toml", CONFIG.into()),
    ])
}
