//! The user's model, as integers.

use anyhow::{Context, Result, ensure};
use phaze_events::{Input, Source, Survey, parse_format};
use phaze_net::{Feature, Model};
use phaze_onnx::Imported;
use phaze_report::{Rounded, percent};

use crate::{Config, Progress, config::Formats, output::Readers, student, teacher::Onnx};

/// The share of the float model's decisions that the integer model should keep.
const FLOAT_AGREEMENT: f64 = 0.999;

/// An imported model, made integer.
pub(crate) struct FullModel {
    pub model: Model,
    pub rounded: Rounded,
    pub classes: Option<Vec<String>>,
    /// Who may read all of its files.
    pub readers: Readers,
}

impl FullModel {
    /// Quantises `onnx` on the events of `source`. Without `features`, the formats
    /// come from the configuration or its student, else from the model, else from the events.
    pub fn import(
        onnx: &Onnx,
        source: &Source,
        features: Option<&[Feature]>,
        config: &Config,
        progress: &dyn Progress,
    ) -> Result<Self> {
        progress.step("Importing the model");
        let (mut imported, name) = (onnx.imported.clone(), &onnx.origin);
        imported.outputs = config.outputs;
        let source = source_for(&imported, source);
        let survey = match features {
            Some(features) if features.len() == imported.width() => source.scan_as(features, config.seed)?,
            _ => source.scan(config.seed)?,
        };
        let given = match (features, &config.formats) {
            (Some(features), _) => Some(features.to_vec()),
            (None, None) if config.early_exit.file.is_none() => {
                imported.input_formats().map(|formats| survey.with_formats(formats))
            }
            (None, _) => Some(choose_features(&survey, config)?),
        };
        let quantised = match given {
            Some(features) => {
                let (takes, given) = (imported.width(), features.len());
                ensure!(takes == given, "{name} takes {takes} features; expected {given}");
                imported.quantise(features.clone(), &survey.calibration(&features), config.model_bits)
            }
            // Automatic formats take raw integers at face value.
            None => {
                imported.quantise_widening(|bits| survey.features_of_width(bits), &survey.sample, config.model_bits)
            }
        };
        let quantised = quantised.with_context(|| name.to_string())?;
        let (bits, float_agreement, events) = (quantised.bits, quantised.float_agreement, quantised.events);
        if float_agreement < FLOAT_AGREEMENT {
            progress.note(&format!(
                "with these input formats, the {bits}-bit model keeps only {} of the float model's decisions",
                percent(float_agreement)
            ));
        }
        let rounded = Rounded { bits, widths: imported.widths(), float_agreement, events };
        Ok(Self { model: quantised.model, rounded, classes: imported.classes, readers: Readers::of(imported.files) })
    }
}

/// The columns of `source` that `imported` takes, in its order.
pub(crate) fn source_for(imported: &Imported, source: &Source) -> Source {
    let inputs = imported.inputs.iter().map(|input| Input { name: input.name.clone(), shape: input.shape.clone() });
    source.for_inputs(inputs.collect())
}

/// The inputs in the configuration's formats, or else in its student's, or else in automatic ones.
pub(crate) fn choose_features(survey: &Survey, config: &Config) -> Result<Vec<Feature>> {
    let parse = |text: &String| parse_format(text).context("in `formats`");
    let usual = || {
        config.early_exit.file.as_ref().map_or_else(|| Ok(survey.features()), |path| student::features(path, survey))
    };
    Ok(match &config.formats {
        None => usual()?,
        Some(Formats::All(text)) => survey.with_formats(vec![parse(text)?; survey.width]),
        Some(Formats::Each(texts)) => {
            ensure!(
                texts.len() == survey.width,
                "`formats` lists {}, but the events have {} features",
                texts.len(),
                survey.width
            );
            survey.with_formats(texts.iter().map(parse).collect::<Result<Vec<_>>>()?)
        }
        Some(Formats::Named(texts)) => {
            let mut features = usual()?;
            for (name, text) in texts {
                let feature = features.iter_mut().find(|feature| feature.name.as_ref() == Some(name));
                let unknown = || format!("`formats` names the column {name:?}, which is no feature of the events");
                feature.with_context(unknown)?.format = parse(text)?;
            }
            features
        }
    })
}
