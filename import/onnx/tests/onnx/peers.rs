//! Comparisons with onnxruntime and the qonnx package, on the cases of `reference/`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use itertools::Itertools;
use phaze_events::{Scores, Source, read_scores, write_npy};
use phaze_net::{Chain, Events, Feature, Format, Meaning, Model, Range, Rounding};
use phaze_onnx::{Activation, Imported, Quantiser, import};

use crate::{automatic, decision, exact_outputs, files, random_network};

pub struct Case {
    pub name: String,
    pub path: PathBuf,
    imported: Imported,
    pub events: Vec<f32>,
    outputs: Scores,
}

impl Case {
    fn with(path: PathBuf, imported: Imported) -> Self {
        // The cases of a folder may share their events.
        let events = Some(path.with_extension("events.npy")).filter(|own| own.exists());
        Self {
            name: path.file_stem().unwrap().display().to_string(),
            imported,
            events: read_scores(events.unwrap_or(path.with_file_name("events.npy"))).unwrap().values,
            outputs: read_scores(path.with_extension("outputs.npy")).unwrap(),
            path,
        }
    }

    pub fn all(folder: &Path, least: usize) -> Vec<Self> {
        let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).sorted();
        let case = |path: PathBuf| Self::with(path.clone(), import(path).unwrap());
        let cases = paths.filter(|path| path.extension().is_some_and(|end| end == "onnx")).map(case).collect_vec();
        assert!(cases.len() >= least, "there are only {} cases", cases.len());
        cases
    }

    pub fn expected(&self) -> Vec<Vec<f64>> {
        self.outputs
            .values
            .chunks(self.outputs.width)
            .map(|row| row.iter().map(|&value| value.into()).collect())
            .collect()
    }

    /// The share of the events on which `logits`, through their `meaning`, are within `tolerance` of the peer's outputs.
    fn share_within(&self, tolerance: f64, meaning: Meaning, logits: &[Vec<f64>]) -> f64 {
        let close = |(ours, theirs): &(Vec<f64>, &Vec<f64>)| {
            ours.len() == theirs.len()
                && ours.iter().zip(*theirs).all(|(a, b)| (a - b).abs() <= tolerance * (1.0 + b.abs()))
        };
        let expected = self.expected();
        let count = |form: usize| {
            logits.iter().map(|logits| forms(meaning, logits)[form].clone()).zip(&expected).filter(close).count()
        };
        (0..FORMS).map(count).max().unwrap() as f64 / expected.len() as f64
    }

    /// The float model gives the peer's outputs. So does the integer model, which has seen only half of the events.
    fn check(&self) -> Result<(), String> {
        let half = &self.events[..self.expected().len() / 2 * self.imported.width()];
        let model = automatic(&self.imported, half).map_err(|error| format!("{}: {error}", self.name))?.model;
        let float =
            self.imported.evaluate(&self.events).chunks(model.graph.outputs().len()).map(Vec::from).collect_vec();
        let shares = [(1e-4, float), (0.01, self.integer_logits(&model))]
            .map(|(tolerance, logits)| self.share_within(tolerance, model.meaning, &logits));
        let bits = model.features.iter().map(|feature| feature.format.range.bits()).max().unwrap();
        let summary = format!(
            "{}: {shares:.3?} agree, with {bits}-bit inputs and {} nodes",
            self.name,
            model.graph.nodes().len()
        );
        println!("{summary}");
        if shares.iter().all(|&share| share >= 0.99) { Ok(()) } else { Err(summary) }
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

const FORMS: usize = 4;

/// What a model may give: the logits, its own values, their logarithms, or both probabilities of a single logit.
fn forms(meaning: Meaning, logits: &[f64]) -> [Vec<f64>; FORMS] {
    let own = |&logit: &f64| match meaning {
        Meaning::Classes(weight) => {
            logits.iter().map(|&other| (weight.log(other) - weight.log(logit)).exp()).sum::<f64>().recip()
        }
        Meaning::Labels(link) | Meaning::Score(link) => link.apply(logit),
    };
    let own = logits.iter().map(own).collect_vec();
    [logits.to_vec(), own.iter().map(|share| share.ln()).collect(), vec![1.0 - own[0], own[0]], own]
}

fn check_all(cases: &[Case]) {
    let faults = cases.iter().filter_map(|case| case.check().err()).collect_vec();
    assert!(faults.is_empty(), "{faults:#?}");
}

fn reference(group: &str, folder: &Path, more: Option<OsString>) {
    let mut python = Command::new(std::env::var_os("PHAZE_PYTHON").expect("PHAZE_PYTHON names the interpreter"));
    python.arg("-B").arg(files().join("../../../../reference/models.py")).arg(group).arg(folder).args(more);
    assert!(python.status().unwrap().success());
}

#[test]
fn exporters_files_give_their_peer_s_outputs() {
    check_all(&Case::all(&files(), 7));
    assert_eq!(import(files().join("sklearn_named.onnx")).unwrap().classes.unwrap(), ["b", "c", "top"]);
}

#[test]
fn every_architecture_gives_its_peer_s_outputs() {
    check_all(&Case::all(&files().join("architectures"), 25));
}

#[test]
#[ignore = "needs Python peers"]
fn operators_give_onnxruntime_s_outputs() {
    let folder = tempfile::tempdir().unwrap();
    reference("operators", folder.path(), None);
    let cases = Case::all(folder.path(), 140);
    check_all(&cases);
    for case in cases.iter().filter(|case| case.name.starts_with("dense_")) {
        Chain::of(&automatic(&case.imported, &case.events).unwrap().model.graph).unwrap();
    }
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
        let case = Case::with(path(name, "onnx"), network.into());
        let logits = case.imported.evaluate(&case.events).chunks(3).map(Vec::from).collect_vec();
        assert_eq!(case.share_within(1e-4, Meaning::of_logits(3), &logits), 1.0, "{name}");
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
        assert!(exact_outputs(&case.path, format, &case.events).0 == case.expected(), "{} as a student", case.name);
    }
}

#[test]
#[ignore = "needs PHAZE_DATA and Python peers"]
fn outside_models_keep_their_peer_s_decisions() {
    let (folder, data) = (tempfile::tempdir().unwrap(), PathBuf::from(std::env::var_os("PHAZE_DATA").unwrap()));
    reference("data", folder.path(), Some(data.clone().into()));
    for case in Case::all(folder.path(), 21) {
        // Where there are separate build events, the judged ones are unseen.
        let build = match case.imported.width() {
            16 => data.join("jets/sim_build.npy"),
            96 => data.join("particles/build.npz:x"),
            _ if ["mlp_7m", "cnn"].contains(&&*case.name) => data.join("mnist/mnist.npz:x_train"),
            _ => case.path.with_extension("events.npy"),
        };
        let (survey, own) = (Source::new([build]).scan(0).unwrap(), case.imported.input_formats());
        let features =
            |bits| own.clone().map_or_else(|| survey.features_of_width(bits), |own| survey.with_formats(own));
        let quantised = case.imported.quantise_widening(features, &survey.sample, None).unwrap();
        let probability = case.outputs.width == 1 && !case.imported.trained_quantisers;
        let peer = |outputs: &[f64]| if probability { usize::from(outputs[0] >= 0.5) } else { decision(outputs) };
        let (ours, theirs) = (case.integer_logits(&quantised.model), case.expected());
        if let Meaning::Score(_) = quantised.model.meaning {
            let strays = ours.iter().zip(&theirs).filter(|(a, b)| (a[0] / b[0] - 1.0).abs() > 0.02).count();
            println!("{}: {strays} of {} scores are off by 2%", case.name, ours.len());
            assert!(strays * 1000 <= ours.len(), "{}", case.name);
            continue;
        }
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
    assert!(exact_outputs(&case.path, format, &case.events).0 == case.expected());
}
