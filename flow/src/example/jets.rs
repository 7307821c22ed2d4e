//! Toy jets of three classes, and a classifier that is trained on them.

use anyhow::Result;
use phaze_net::random;
use phaze_onnx::FloatNetwork;
use rand::Rng;
use rand_distr::StandardNormal;

use super::parts::{BUILD_EVENTS, Files, Labelled, TEST_EVENTS};

pub const FEATURES: [&str; 8] = ["pt", "mass", "tau21", "tau32", "girth", "multiplicity", "zg", "charge_fraction"];
pub const CLASSES: [&str; 3] = ["qcd", "w", "top"];
const CONFIG: &str = r#"# A small early exit, for a toy that needs no more.
name = "toy"
classes = ["qcd", "w", "top"]
miss_rate = 0.002

[early_exit]
input_bits = 6
activation_bits = 6
hidden = [10]
guard = [4]
adder_depth = [3, 4]
code_bits = 12
steps = 20000
"#;

/// One toy jet of the class `prongs - 1`. Its features are correlated as in a real detector, roughly.
fn jet(rng: &mut impl Rng, prongs: usize) -> [f32; 8] {
    let mut normal = || rng.sample::<f32, _>(StandardNormal);
    let logistic = |x: f32| 1.0 / (1.0 + (-x).exp());
    let pt = 450.0 * (0.25 * normal().abs() + 0.05 * normal()).exp();
    let radiation = normal();
    let mass = match prongs {
        1 => 0.12 * pt * (0.55 * radiation).exp(),
        _ => [80.4, 172.5][prongs - 2] * (0.08 * radiation + 0.12 * normal() - 0.03).exp(),
    };
    let tau21 = logistic([0.5, -0.8, 0.0][prongs - 1] - 0.5 * (mass / 80.0).ln() + 0.6 * normal());
    let tau32 = logistic([1.1, 0.9, 0.1][prongs - 1] + 0.2 * radiation + 0.55 * normal());
    let girth = mass / pt * (0.1 * normal()).exp();
    let multiplicity =
        ([36.0, 30.0, 46.0][prongs - 1] * (pt / 500.0).powf(0.3) * (0.2 * radiation + 0.12 * normal()).exp()).round();
    let zg = 0.1 + 0.4 * logistic([-0.8, 0.4, 0.6][prongs - 1] + normal());
    [pt, mass, tau21, tau32, girth, multiplicity, zg, logistic(0.45 + 2.5 * normal() / multiplicity.sqrt())]
}

/// `count` jets, of each of `labels` in turn.
pub fn jets(seed: u64, labels: &[usize], count: usize) -> Labelled<8> {
    let mut rng = random::seeded(seed);
    Labelled::new(labels, count, |label| jet(&mut rng, label + 1))
}

pub fn files() -> Result<Files> {
    let (build, test) = (jets(1, &[0, 1, 2], BUILD_EVENTS), jets(2, &[0, 1, 2], TEST_EVENTS));
    Ok(vec![
        ("model.onnx", FloatNetwork { layers: build.train(&[32, 16, CLASSES.len()]) }.to_onnx()),
        ("build.csv", build.csv(&FEATURES, &CLASSES)?),
        ("test.csv", test.csv(&FEATURES, &CLASSES)?),
        ("phaze.toml", CONFIG.into()),
    ])
}
