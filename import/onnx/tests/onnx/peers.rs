//! Comparisons with onnxruntime and the qonnx package, on the cases of `reference/`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use itertools::Itertools;
use phaze_events::{Scores, Source, read_scores, write_npy};
use phaze_net::{Events, Feature, Format, Model, Range, Rounding};
use phaze_onnx::{Activation, Imported, Quantiser, import};

use crate::{decision, files, random_network};

type Head = fn(&[f64]) -> Vec<f64>;

struct Case {
    name: String,
    path: PathBuf,
    imported: Imported,
    events: Vec<f32>,
    outputs: Scores,
}

impl Case {
    fn with(path: PathBuf, imported: Imported) -> Self {
        Self {
            name: path.file_stem().unwrap().display().to_string(),
            imported,
            events: read_scores(path.with_extension("events.npy")).unwrap().values,
            outputs: read_scores(path.with_extension("outputs.npy")).unwrap(),
            path,
        }
    }

    fn all(folder: &Path, count: usize) -> Vec<Self> {
        let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).sorted();
        let case = |path: PathBuf| Self::with(path.clone(), import(path).unwrap());
        let cases = paths.filter(|path| path.extension().is_some_and(|end| end == "onnx")).map(case).collect_vec();
        assert_eq!(cases.len(), count);
        cases
    }

    fn expected(&self) -> Vec<Vec<f64>> {
        self.outputs
            .values
            .chunks(self.outputs.width)
            .map(|row| row.iter().map(|&value| value.into()).collect())
            .collect()
    }

    /// The peer's outputs are the float network's logits, or their softmax, log-softmax or sigmoid.
    fn check_float(&self) {
        let heads: [Head; 4] = [
            |logits| logits.to_vec(),
            softmax,
            |logits| softmax(logits).into_iter().map(f64::ln).collect(),
            |logits| softmax(&[0.0, logits[0]]),
        ];
        let (network, expected) = (&self.imported.network, self.expected());
        let logits = network.evaluate(&self.events);
        let matches = |head: Head| {
            let ours = logits.chunks(network.outputs()).flat_map(head).collect_vec();
            ours.len() == self.outputs.values.len()
                && ours.iter().zip(expected.iter().flatten()).all(|(a, b)| (a - b).abs() < 1e-4 * (1.0 + b.abs()))
        };
        assert!(heads.into_iter().any(matches), "{}: {:?} against {:?}", self.name, &logits[..3], expected[0]);
    }

    fn integer_logits(&self, model: &Model) -> Vec<Vec<f64>> {
        let pairs = self.events.iter().zip(model.features.iter().cycle());
        let events = pairs.map(|(&value, feature)| feature.format.quantise(value).raw).collect_vec();
        model
            .graph
            .evaluator()
            .map(&events, |logits| logits.iter().map(|&logit| logit as f64 * model.logit_step).collect())
    }

    /// The integer model in the model's own formats, or else in `format`.
    fn quantised(&self, format: Format) -> Model {
        let formats = self.imported.input_formats().unwrap_or(vec![format; self.imported.width()]);
        let features = formats.into_iter().map(|format| Feature { name: None, format }).collect();
        self.imported.quantise(features, &self.events, None).unwrap().model
    }
}

fn softmax(logits: &[f64]) -> Vec<f64> {
    logits.iter().map(|own| logits.iter().map(|other| (other - own).exp()).sum::<f64>().recip()).collect()
}

fn reference(group: &str, folder: &Path, more: Option<OsString>) {
    let mut python = Command::new(std::env::var_os("PHAZE_PYTHON").expect("PHAZE_PYTHON names the interpreter"));
    python.arg("-B").arg(files().join("../../../../reference/models.py")).arg(group).arg(folder).args(more);
    assert!(python.status().unwrap().success());
}

#[test]
fn exporters_files_give_their_peer_s_outputs() {
    for case in Case::all(&files(), 7) {
        case.check_float();
        let logits = case.integer_logits(&case.quantised(Format::fixed(16, 3, true).unwrap()));
        assert!(logits.iter().zip(case.expected()).all(|(a, b)| decision(a) == decision(&b)), "{}", case.name);
    }
    assert_eq!(import(files().join("sklearn_named.onnx")).unwrap().classes.unwrap(), ["b", "c", "top"]);
}

#[test]
#[ignore = "needs Python peers"]
fn operators_give_onnxruntime_s_outputs() {
    let folder = tempfile::tempdir().unwrap();
    reference("operators", folder.path(), None);
    Case::all(folder.path(), 6).iter().for_each(Case::check_float);
}

#[test]
#[ignore = "needs Python peers"]
fn onnxruntime_runs_what_is_exported() {
    let folder = tempfile::tempdir().unwrap();
    let plain = random_network(0, &[2, 9, 7, 3]);
    let mut rounded = plain.clone();
    for (layer, rounding) in rounded.layers.iter_mut().zip([Rounding::Floor, Rounding::HalfEven]) {
        layer.activation =
            Activation::Quantised(Quantiser { ranges: vec![Range::new(-2, 3); layer.bias.len()], rounding });
    }
    let (networks, events) = ([("plain", plain), ("rounded", rounded)], Events::new(2, (-9..9).collect()));
    let path = |name: &str, end: &str| folder.path().join(name).with_extension(end);
    for (name, network) in &networks {
        std::fs::write(path(name, "onnx"), network.to_onnx()).unwrap();
        write_npy(std::fs::File::create(path(name, "events.npy")).unwrap(), &events).unwrap();
    }
    reference("outputs", folder.path(), None);
    for (name, network) in networks {
        Case::with(path(name, "onnx"), network.into()).check_float();
    }
}

#[test]
#[ignore = "needs Python peers"]
fn every_quantiser_matches_qonnx_bit_for_bit() {
    let folder = tempfile::tempdir().unwrap();
    reference("quantisers", folder.path(), None);
    let format = Format::fixed(12, 6, true).unwrap();
    for case in Case::all(folder.path(), 35) {
        assert!(case.integer_logits(&case.quantised(format)) == case.expected(), "{}", case.name);
        // Ports in another format pass through the model's input quantiser.
        let model = case.imported.quantise(vec![Feature { name: None, format }; 6], &case.events, None).unwrap().model;
        assert!(case.integer_logits(&model) == case.expected(), "{}", case.name);
    }
}

#[test]
#[ignore = "needs PHAZE_DATA and Python peers"]
fn outside_models_keep_their_peer_s_decisions() {
    let (folder, data) = (tempfile::tempdir().unwrap(), PathBuf::from(std::env::var_os("PHAZE_DATA").unwrap()));
    reference("data", folder.path(), Some(data.clone().into()));
    for case in Case::all(folder.path(), 16) {
        // Where there are separate build events, the judged ones are unseen.
        let build = match case.imported.width() {
            16 => data.join("jets/sim_build.npy"),
            _ if case.name == "mlp_7m" => data.join("mnist/mnist.npz:x_train"),
            _ => case.path.with_extension("events.npy"),
        };
        let (survey, own) = (Source::new([build]).scan(0).unwrap(), case.imported.input_formats());
        let features =
            |bits| own.clone().map_or_else(|| survey.features_of_width(bits), |own| survey.with_formats(own));
        let quantised = case.imported.quantise_widening(features, &survey.sample, None).unwrap();
        let probability = case.outputs.width == 1 && !case.imported.trained_quantisers;
        let peer = |outputs: &[f64]| if probability { usize::from(outputs[0] >= 0.5) } else { decision(outputs) };
        let (ours, theirs) = (case.integer_logits(&quantised.model), case.expected());
        let changed = ours.iter().zip(&theirs).filter(|(a, b)| decision(a) != peer(b)).count();
        let tied = ours
            .iter()
            .zip(&theirs)
            .filter(|(a, b)| decision(a) != peer(b) && a.len() > 1 && a[decision(a)] == a[peer(b)])
            .count();
        let inputs = quantised.model.features[0].format.range.bits();
        println!(
            "{}: {inputs}-bit inputs, {} bits, {changed} of {} changed, {tied} on ties",
            case.name,
            quantised.bits,
            ours.len()
        );
        assert!(changed * 1000 <= ours.len(), "{}", case.name);
    }
}

#[test]
#[ignore = "needs PHAZE_DATA and Python peers"]
fn the_qonnx_tagger_matches_bit_for_bit() {
    let (folder, data) = (tempfile::tempdir().unwrap(), PathBuf::from(std::env::var_os("PHAZE_DATA").unwrap()));
    std::fs::copy(data.join("jets/tagger_qonnx.onnx"), folder.path().join("tagger.onnx")).unwrap();
    // The peer gets the values that the ports' integers stand for.
    let format = Format::fixed(16, 6, true).unwrap();
    let jets = read_scores(data.join("jets/sim_test.npy")).unwrap().values;
    let header = std::fs::read(data.join("jets/sim_test.npy")).unwrap()[..128].to_vec();
    let values = jets.iter().flat_map(|&value| (format.value(format.quantise(value).raw) as f32).to_le_bytes());
    std::fs::write(folder.path().join("tagger.events.npy"), header.into_iter().chain(values).collect_vec()).unwrap();
    reference("outputs", folder.path(), None);
    let case = &Case::all(folder.path(), 1)[0];
    assert!(case.integer_logits(&case.quantised(format)) == case.expected());
}
