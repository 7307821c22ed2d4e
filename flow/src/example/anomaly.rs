//! An autoencoder that has seen only the toy's QCD jets, and to which its top jets are anomalies.

use anyhow::Result;
use ndarray::{Array1, Array2, Axis, array, aview2, concatenate};
use phaze_onnx::{Dense, FloatNetwork};

use super::{
    jets::{CLASSES, FEATURES, jets},
    parts::{BUILD_EVENTS, Files, TEST_EVENTS},
};

const QCD: usize = 0;
const TOP: usize = 2;
/// The values in the autoencoder's bottleneck.
const LATENT: usize = 3;
const CONFIG: &str = r#"# A small early exit, for a toy that needs no more.
name = "anomaly"
miss_rate = 0.002

[early_exit]
tables = 16
steps = 8000

[[bit]]
name = "anomaly"
rate_hz = 275_000
"#;

/// A linear autoencoder, which keeps the principal components of the standardised `jets`. Its output is the mean
/// absolute error of a jet's reconstruction.
fn autoencoder(jets: &[[f32; 8]]) -> FloatNetwork {
    let jets = aview2(jets).mapv(f64::from);
    let (count, width) = jets.dim();
    let (mean, spread) = (jets.sum_axis(Axis(0)) / count as f64, jets.std_axis(Axis(0), 0.0));
    let standard = (jets - &mean) / &spread;
    let scatter = standard.t().dot(&standard);
    // Takes a standardised jet to its error. Power iteration finds the greatest component that is still in it.
    let mut lost = Array2::<f64>::eye(width);
    for _ in 0..LATENT {
        let component = (0..200).fold(Array1::ones(width), |guess: Array1<f64>, _| {
            let next: Array1<f64> = lost.dot(&scatter.dot(&guess));
            &next / next.dot(&next).sqrt()
        });
        lost -= &Array2::from_shape_fn((width, width), |(row, column)| component[row] * component[column]);
    }
    // |error| = relu(error) + relu(-error)
    let weights = concatenate![Axis(0), &lost / &spread, -&lost / &spread];
    let bias = -weights.dot(&mean);
    let average = Array2::from_elem((1, 2 * width), 1.0 / width as f64);
    FloatNetwork { layers: vec![Dense::relu(weights, bias), Dense::linear(average, array![0.0])] }
}

pub fn files() -> Result<Files> {
    let build = jets(1, &[QCD], BUILD_EVENTS);
    Ok(vec![
        ("model.onnx", autoencoder(&build.events).to_onnx()),
        ("build.csv", build.csv(&FEATURES, &CLASSES)?),
        // A rate of one in a hundred takes many events to measure.
        ("test.csv", jets(2, &[QCD], BUILD_EVENTS).csv(&FEATURES, &CLASSES)?),
        ("signal.csv", jets(3, &[TOP], TEST_EVENTS).csv(&FEATURES, &CLASSES)?),
        ("phaze.toml", CONFIG.into()),
    ])
}
