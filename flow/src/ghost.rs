//! `hollow` and `audit`: ghost weights.

use std::{fs, path::Path};

use anyhow::{Context, Result, bail, ensure};
use ndarray::Array2;
use phaze_events::Source;
use phaze_ghost::{DENSE_ONLY, audit, audit::ablation, hollow};
pub use phaze_ghost::{
    audit::{Audit, Finding, Settings, ablation::Ablation},
    hollow::{Disguise, Plan},
};
use phaze_net::{Chain, Events, Model};
use phaze_onnx::{FloatNetwork, Imported};
pub use phaze_report::AUDIT_CAVEAT as CAVEAT;
use phaze_transformer::{MODEL_FILES, TOKENIZER_FILES, Transformer};
use serde::Serialize;

use crate::{
    Progress, Trigger,
    full_model::source_for,
    output::{self, OutputFile, Readers},
    read_events,
};

/// What `hollow` made.
#[derive(Clone, Debug, Serialize)]
pub struct Hollowed {
    /// The multiply-accumulates of the model that was given.
    pub inner_macs: usize,
    /// Those of the model that was written.
    pub declared_macs: usize,
}

/// Audits an integer model on `events`, with the default settings.
pub(crate) fn audit_model(model: &Model, events: &Events) -> Result<Audit> {
    Ok(audit::integer(model, events, &Settings::default())?.0)
}

/// Audits the trigger's full model, if that is a dense chain, on the events that the trigger keeps.
pub(crate) fn audit_own(trigger: &Trigger) -> Result<Option<Audit>> {
    let model = trigger.manifest.model.map(|_| trigger.model()).transpose()?;
    let dense = model.filter(|model| Chain::of(&model.graph).is_ok());
    dense.map(|model| audit_model(&model, &trigger.test_events()?)).transpose()
}

/// A model, with the events to probe it on.
enum Subject {
    Transformer(Box<Transformer>, Option<Array2<u32>>),
    Network(Box<Imported>, Vec<f32>),
    Integer(Box<Model>, Events),
}

impl Subject {
    /// Reads the Hugging Face folder, trigger or ONNX file at `model`. A trigger may have its `key` elsewhere.
    fn read(
        model: &Path,
        key: Option<&Path>,
        source: Option<&Source>,
        settings: &Settings,
        progress: &dyn Progress,
    ) -> Result<Self> {
        settings.check()?;
        ensure!(
            key.is_none() || Trigger::is_at(model),
            "{} is no trigger, so it has no key; leave out --key",
            model.display()
        );
        if Transformer::is_in(model) {
            let sequences = source.map(|source| tokens(source, settings.seed)).transpose()?;
            progress.step("Reading the model");
            return Ok(Self::Transformer(Transformer::load(model)?.into(), sequences));
        }
        if Trigger::is_at(model) {
            let trigger = Trigger::open(model)?.with_key(key.map(Into::into));
            let declared = crate::commitment::certified_model(&trigger)?;
            let events = match source {
                Some(source) => read_events(source, &declared.features, progress)?.events,
                None => trigger.test_events()?,
            };
            return Ok(Self::Integer(declared.into(), events));
        }
        let imported = import(model)?;
        ensure!(source.is_none_or(|source| !source.raw), "--raw needs a trigger, which has the integers' formats");
        let survey = source.map(|source| source_for(&imported, source).scan(settings.seed)).transpose()?;
        Ok(Self::Network(imported.into(), survey.map_or_else(Vec::new, |survey| survey.sample)))
    }
}

/// Audits the ONNX file, Hugging Face folder or trigger at `model`. `extract` receives the smallest
/// model found, which may be the model itself. `key` is the file of a trigger's key, if that is not in its folder.
pub fn audit(
    model: &Path,
    key: Option<&Path>,
    source: Option<&Source>,
    extract: Option<&Path>,
    settings: &Settings,
    progress: &dyn Progress,
) -> Result<Audit> {
    let (subject, named) = (Subject::read(model, key, source, settings, progress)?, || model.display().to_string());
    let file = |imported| extract.map(|out| model_file(model, imported, out)).transpose();
    progress.step("Auditing");
    match &subject {
        Subject::Transformer(declared, sequences) => {
            let folder = extract.map(|out| model_folder(model, out)).transpose()?;
            let sequences = sequences.as_ref().map(|sequences| sequences.view());
            let (found, smallest) = audit::transformer(declared, sequences, settings).with_context(named)?;
            folder.map(|folder| write_transformer(smallest.as_ref().unwrap_or(declared), folder)).transpose()?;
            Ok(found)
        }
        Subject::Network(imported, events) => {
            let (file, declared) = (file(Some(imported))?, imported.network()?);
            let (found, smallest) =
                audit::dense(declared, imported.declared_macs, events, settings).with_context(named)?;
            file.map(|file| write_network(smallest.as_ref().unwrap_or(declared), &file)).transpose()?;
            Ok(found)
        }
        Subject::Integer(declared, events) => {
            let file = file(None)?;
            let (found, smallest) = audit::integer(declared, events, settings).with_context(named)?;
            file.map(|file| write_network(&smallest, &file)).transpose()?;
            Ok(found)
        }
    }
}

/// Puts the ablation challenge to the ONNX file, Hugging Face folder or trigger at `model`. `key` is as for [`audit()`].
pub fn ablate(
    model: &Path,
    key: Option<&Path>,
    source: Option<&Source>,
    settings: &Settings,
    progress: &dyn Progress,
) -> Result<Ablation> {
    let subject = Subject::read(model, key, source, settings, progress)?;
    progress.step("Switching units off");
    let found = match &subject {
        Subject::Transformer(model, sequences) => {
            ablation::transformer(model, sequences.as_ref().map(|sequences| sequences.view()), settings)
        }
        Subject::Network(imported, events) => ablation::dense(imported.network()?, events, settings),
        Subject::Integer(model, events) => ablation::integer(model, events, settings),
    };
    found.with_context(|| model.display().to_string())
}

/// Writes to `out` the hollow form of the ONNX file or Hugging Face folder at `model`.
pub fn hollow(model: &Path, plan: &Plan, out: &Path, progress: &dyn Progress) -> Result<Hollowed> {
    let named = || model.display().to_string();
    if Transformer::is_in(model) {
        let folder = model_folder(model, out)?;
        progress.step("Reading the model");
        let inner = Transformer::load(model)?;
        progress.step("Adding ghost weights");
        let (inner_macs, outer) = (inner.macs(), hollow::transformer(inner, plan).with_context(named)?);
        write_transformer(&outer, folder)?;
        return Ok(Hollowed { inner_macs, declared_macs: outer.macs() });
    }
    ensure!(!Trigger::is_at(model), "{} is a trigger; hollow its ONNX file, and build from that", model.display());
    let imported = import(model)?;
    let (out, inner) = (model_file(model, Some(&imported), out)?, imported.network()?);
    let outer = hollow::dense(inner, plan).with_context(named)?;
    write_network(&outer, &out)?;
    Ok(Hollowed { inner_macs: imported.declared_macs.unwrap_or(inner.macs()), declared_macs: outer.macs() })
}

/// The model in an ONNX file, which must be a dense chain.
fn import(path: &Path) -> Result<Imported> {
    ensure!(!path.is_dir(), "{} has no config.json and no trigger.json; expected a model", path.display());
    let imported = phaze_onnx::import(path)?;
    imported.network().with_context(|| format!("{}: {DENSE_ONLY}", path.display()))?;
    Ok(imported)
}

/// A sample of the rows of `source`, which are sequences of tokens.
fn tokens(source: &Source, seed: u64) -> Result<Array2<u32>> {
    let survey = source.scan(seed)?;
    if let Some(column) = survey.spreads.iter().position(|spread| !spread.whole || spread.min < 0.0) {
        bail!(
            "column {column} of the events holds other numbers than tokens; expected a sequence of tokens in each row"
        );
    }
    let tokens: Vec<u32> = survey.sample.iter().map(|&token| token as u32).collect();
    Ok(Array2::from_shape_vec((tokens.len() / survey.width, survey.width), tokens)?)
}

/// Locks `out` for an ONNX file with the weights of `model`, if no file of the user's is there.
fn model_file(model: &Path, imported: Option<&Imported>, out: &Path) -> Result<OutputFile> {
    ensure!(!out.is_dir(), "{} is a folder; expected the name of an ONNX file", out.display());
    let files = imported.map_or(vec![model.into()], |imported| imported.files.clone());
    let file = OutputFile::new(out, &files)?;
    let free = !out.is_file() || fs::read(out).is_ok_and(|file| file.is_empty() || phaze_onnx::is_own(&file));
    ensure!(free, "{} exists, and phaze did not write it; choose another name", out.display());
    Ok(file.restricted(readers(model).and(Readers::of(files))))
}

/// Who may read the weights of the ONNX file, Hugging Face folder or trigger at `model`.
fn readers(model: &Path) -> Readers {
    let model = phaze_onnx::split_output(model).0;
    let files = fs::read_dir(model).into_iter().flatten().flatten().map(|entry| entry.path());
    let weights = files.filter(|file| file.extension().is_some_and(|end| end == "safetensors" || end == "bin"));
    Readers::of(weights.chain([model.into()]))
}

fn write_network(network: &FloatNetwork, out: &OutputFile) -> Result<()> {
    out.write(|file| Ok(file.write_all(&network.to_onnx())?))
}

/// The folder `out`, with the tokenizer of `model`, and with places for the model's own files.
fn model_folder(model: &Path, out: &Path) -> Result<output::Folder> {
    output::check(out, &[model.into()])?;
    let mut folder = output::Folder::new(out, output::Kind::Transformer)?;
    for name in TOKENIZER_FILES.into_iter().filter(|name| model.join(name).is_file()) {
        folder.add(name, fs::read(model.join(name)).with_context(|| model.join(name).display().to_string())?);
    }
    for name in MODEL_FILES {
        folder.add(name, []);
        folder.restrict(name, readers(model));
    }
    Ok(folder)
}

fn write_transformer(model: &Transformer, folder: output::Folder) -> Result<()> {
    folder.commit_with(|staged| Ok(model.save(staged)?))
}
