//! The inputs of a build, read and checked.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use phaze_events::Source;
use phaze_files::Readers;
use phaze_map::Rule;
use phaze_net::{Feature, Model};
use phaze_points::{Sample, WorkingPoint};
use phaze_report::Rounded;
use phaze_settings::{BitConfig, Config};
use phaze_train::MIN_EVENTS;

use crate::{
    classes, config,
    events::read_events,
    full_model::{FullModel, choose_features},
    progress::Progress,
    teacher::{self, Function, Inputs, Scorer, Teacher},
};

/// A [`Teacher`] whose model is already made of integers.
pub(crate) enum IntegerTeacher<'a> {
    Model(Model),
    Scores(&'a Scorer),
}

pub(crate) struct Dataset {
    pub features: Vec<Feature>,
    /// The shape that the features make.
    pub shape: Vec<usize>,
    pub classes: Vec<String>,
    pub model: Option<Model>,
    /// The teacher, if it is a function.
    pub function: Option<Arc<dyn Function>>,
    pub rounded: Option<Rounded>,
    /// Who may read the model.
    pub readers: Readers,
    pub sample: Sample,
    pub saturations: u64,
    /// Where the events came from.
    pub source: Source,
}

impl Dataset {
    pub fn new(teacher: &Teacher, source: &Source, config: &Config, progress: &dyn Progress) -> Result<Self> {
        config::check(config)?;
        match teacher {
            Teacher::Model(onnx) => {
                ensure!(config.scores.is_none(), "`scores` has no effect without --scores; leave it out");
                let FullModel { model, rounded, classes, readers } =
                    FullModel::import(onnx, source, None, config, progress)?;
                let dataset = Self::read(
                    model.features.clone(),
                    IntegerTeacher::Model(model),
                    classes,
                    source,
                    config,
                    progress,
                )?;
                // A model's one input knows its axes, even where the file is flat.
                let shape = match &onnx.imported.inputs[..] {
                    [only] if only.shape.len() > 1 => only.shape.clone(),
                    _ => dataset.shape,
                };
                Ok(Self { shape, rounded: Some(rounded), readers, ..dataset })
            }
            Teacher::Scores(scorer) => {
                ensure!(config.model_bits.is_none(), "`model_bits` has no effect without --model; leave it out");
                ensure!(
                    config.proof.batch_size.is_none(),
                    "`proof.batch_size` has no effect without --model; leave it out"
                );
                let source = &Source { scores: scorer.table().cloned(), ..source.clone() };
                let features = choose_features(&source.scan(config.seed)?, config)?;
                Self::read(features, IntegerTeacher::Scores(scorer), None, source, config, progress)
            }
        }
    }

    /// Reads the events, and gets their outputs from the `teacher`, whose classes may have `stated` names.
    pub fn read(
        features: Vec<Feature>,
        teacher: IntegerTeacher,
        mut stated: Option<Vec<String>>,
        source: &Source,
        config: &Config,
        progress: &dyn Progress,
    ) -> Result<Self> {
        progress.step("Reading the events");
        let loaded = read_events(source, &features, progress)?;
        let events = loaded.events.len();
        ensure!(events >= 2 * MIN_EVENTS, "there are {events} events; a build needs at least {}", 2 * MIN_EVENTS);
        let function =
            if let IntegerTeacher::Scores(Scorer::Function(own)) = &teacher { Some(own.clone()) } else { None };
        let (outputs, model) = match teacher {
            IntegerTeacher::Model(model) => (teacher::of_model(&model, &loaded.events, progress), Some(model)),
            IntegerTeacher::Scores(scorer) => {
                let inputs = Inputs { events: &loaded.events, features: &features, shape: &loaded.shape };
                let (outputs, names) = scorer.outputs(inputs, config, progress)?;
                stated = stated.or(names);
                (outputs, None)
            }
        };
        Rule::highest_logit(outputs.width).check(outputs.width).context("the model has too many classes")?;
        let classes = classes::names(config.classes.as_deref(), stated.as_deref(), outputs.width.max(2))?;
        let names: Vec<&Vec<String>> = [&config.classes, &stated].into_iter().flatten().collect();
        let labels = loaded.labels.as_ref().map(|labels| classes::of_labels(labels, &names, &outputs)).transpose()?;
        let sample = Sample::new(loaded.events, outputs, labels, loaded.weights, config);
        let (different, least) = (sample.counted(), 2 * MIN_EVENTS);
        ensure!(
            different >= least,
            "the {events} events are copies of {different}; a build needs {least} different ones"
        );
        Ok(Self {
            shape: loaded.shape,
            function,
            features,
            classes,
            model,
            rounded: None,
            readers: Readers::ANYONE,
            saturations: loaded.saturations.iter().sum(),
            sample,
            source: source.clone(),
        })
    }

    /// The bits of `config`, each with its threshold. Without any, the teacher must decide by itself.
    pub fn working_points(&self, config: &Config, progress: &dyn Progress) -> Result<Vec<WorkingPoint>> {
        if config.bits.is_empty() {
            self.sample.outputs.default_rule(&self.classes)?;
        }
        let point = |bit: &BitConfig| {
            let own = self.background(bit, config, progress).with_context(|| format!("trigger bit {:?}", bit.name))?;
            let point = WorkingPoint::new(bit, config, (&self.features, &self.classes), &self.sample, own)?;
            let takes_all = point.requested.is_some() && point.own.is_none() && bit.background.is_none();
            if takes_all && self.sample.labels.is_some() {
                progress.note(&format!(
                    "the rate of trigger bit {:?} counts every event, its signal too; `background` selects classes",
                    bit.name
                ));
            }
            Ok(point)
        };
        config.bits.iter().map(point).collect()
    }

    /// The bit's own background events, if it has any.
    fn background(&self, bit: &BitConfig, config: &Config, progress: &dyn Progress) -> Result<Option<Sample>> {
        let Some(file) = &bit.background_events else { return Ok(None) };
        let model = self.model.as_ref();
        let model = model.context("`background_events` needs a model; with --scores, use `background` and --labels")?;
        let Source { raw, columns, .. } = self.source.clone();
        let source =
            Source { raw, columns, weights: bit.background_weights.as_deref().map(Into::into), ..Source::new([file]) };
        let loaded = read_events(&source, &model.features, progress)?;
        let outputs = teacher::of_model(model, &loaded.events, progress);
        Ok(Some(Sample::new(loaded.events, outputs, None, loaded.weights, config)))
    }
}
