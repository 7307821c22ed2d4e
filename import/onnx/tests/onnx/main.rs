//! Tests of import and quantisation, through their public interface.

mod graphs;
mod heads;
mod peers;
mod quantise;
mod refusals;
mod students;
mod text;

use std::path::{Path, PathBuf};

use ndarray::{Array1, Array2};
use phaze_events::{Data, Source, Values};
use phaze_net::{Feature, Format, random::seeded};
use phaze_onnx::{Activation, Dense, Exact, FloatNetwork, Imported, Quantised, Student};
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

/// The integer model in the formats that the command line would choose for `events`.
fn automatic(imported: &Imported, events: &[f32]) -> Result<Quantised, phaze_onnx::Error> {
    let shape = vec![events.len() / imported.width(), imported.width()];
    let survey = Source::new([Data::matrix("events", Values::F32(std::sync::Arc::new(events.to_vec())), shape)])
        .scan(0)
        .unwrap();
    match imported.input_formats() {
        Some(formats) => imported.quantise(survey.with_formats(formats), events, None),
        None => imported.quantise_widening(|bits| survey.features_of_width(bits), events, None),
    }
}

/// The outputs for `events` of the student at `path`, and their step. Without a quantiser its inputs have this `format`.
fn exact_outputs(path: &Path, format: Format, events: &[f32]) -> (Vec<Vec<f64>>, f64) {
    let student = Student::read(path).unwrap();
    let formats = student.formats.clone().unwrap_or(vec![format; student.width()]);
    let features: Vec<Feature> = formats.iter().map(|&format| Feature { name: None, format }).collect();
    let Exact { graph, step } =
        student.compile(&features).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let events: Vec<i32> =
        events.iter().zip(formats.iter().cycle()).map(|(&x, format)| format.quantise(x).raw).collect();
    (graph.evaluator().map(&events, |outputs| outputs.iter().map(|&output| output as f64 * step).collect()), step)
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
