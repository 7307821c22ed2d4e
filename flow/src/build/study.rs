//! The inputs of a build, read and checked, and the early exits trained on them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use phaze_events::{Labels, Source};
use phaze_map::Rule;
use phaze_net::{Feature, Layer, Model, Range};
use phaze_train::{Job, MIN_EVENTS};

use super::{
    sample::{Logits, Sample},
    working_points::WorkingPoint,
};
use crate::{
    Config, Progress, Rounded, counted,
    full_model::{FullModel, choose_features},
    read_events,
};

/// Training sees at most this many events, and at most this many values. All events vote.
const TRAINING_EVENTS: usize = 400_000;
const TRAINING_VALUES: usize = 1 << 26;

/// The classifier that a trigger reproduces.
#[derive(Clone, Debug)]
pub enum Teacher {
    /// An ONNX file.
    Model(PathBuf),
    /// Any model's outputs on the events, as `FILE[:NAME]`.
    Scores(PathBuf),
}

/// A [`Teacher`] that is ready to give logits.
pub(crate) enum Oracle<'a> {
    Model(Model),
    Scores(&'a Path),
}

pub(crate) struct Study {
    pub features: Vec<Feature>,
    pub classes: Vec<String>,
    pub model: Option<Model>,
    pub rounded: Option<Rounded>,
    pub sample: Sample,
    pub saturations: u64,
    /// Where the events came from.
    pub source: Source,
}

impl Study {
    pub fn new(teacher: &Teacher, source: &Source, config: &Config, progress: &dyn Progress) -> Result<Self> {
        crate::config::check(config)?;
        match teacher {
            Teacher::Model(path) => {
                let FullModel { model, rounded, classes } = FullModel::import(path, source, None, config, progress)?;
                let study =
                    Self::read(model.features.clone(), Oracle::Model(model), classes, source, config, progress)?;
                Ok(Self { rounded: Some(rounded), ..study })
            }
            Teacher::Scores(path) => {
                let source = &Source { scores: Some(path.clone()), ..source.clone() };
                let features = choose_features(&source.scan(config.seed)?, config)?;
                Self::read(features, Oracle::Scores(path), None, source, config, progress)
            }
        }
    }

    /// Reads the events, and gets their logits from the model, or else from the file of scores.
    pub fn read(
        features: Vec<Feature>,
        oracle: Oracle,
        mut known: Option<Vec<String>>,
        source: &Source,
        config: &Config,
        progress: &dyn Progress,
    ) -> Result<Self> {
        progress.step("Reading the events");
        let loaded = read_events(source, &features, progress)?;
        let events = loaded.events.len();
        ensure!(events >= 2 * MIN_EVENTS, "there are {events} events; a build needs at least {}", 2 * MIN_EVENTS);
        let (logits, model) = match oracle {
            Oracle::Model(model) => (Logits::of_model(&model, &loaded.events, progress), Some(model)),
            Oracle::Scores(path) => {
                let scores = phaze_events::read_scores(path)?;
                known = known.or(scores.names.clone().filter(|names| names.len() > 1));
                (Logits::of_scores(&scores, path, events, config.scores, progress)?, None)
            }
        };
        Rule::highest_logit(logits.width).check(logits.width).context("the model has too many classes")?;
        let count = logits.width.max(2);
        if let Some(names) = &config.classes {
            ensure!(names.len() == count && names.iter().all_unique(), "`classes` needs {count} different names");
        }
        let names: Vec<&Vec<String>> = [&config.classes, &known].into_iter().flatten().collect();
        let labels = loaded.labels.as_ref().map(|labels| classes_of(labels, &names, &logits)).transpose()?;
        let classes =
            config.classes.clone().or(known).unwrap_or_else(|| (0..count).map(|class| class.to_string()).collect());
        let saturations = loaded.saturations.iter().sum();
        Ok(Self {
            features,
            classes,
            model,
            rounded: None,
            sample: Sample::new(loaded, logits, labels, config),
            saturations,
            source: source.clone(),
        })
    }

    pub fn working_points(&self, config: &Config) -> Result<Vec<WorkingPoint>> {
        let point = |bit| {
            WorkingPoint::new(bit, config, &self.classes, &self.sample)
                .with_context(|| format!("trigger bit {:?}", bit.name))
        };
        config.bits.iter().map(point).collect()
    }

    /// The full model's first `depth` layers.
    pub fn trunk(&self, depth: usize) -> Result<Vec<Layer>> {
        let Some(model) = self.model.as_ref().filter(|_| depth > 0) else {
            ensure!(depth == 0, "prefix mode needs the model's layers; give --model, not --scores");
            return Ok(Vec::new());
        };
        let layers = model.dense_start();
        let hidden = layers.len();
        ensure!(
            depth <= hidden,
            "`exit_depth` is {depth}, but the model starts with {} of plain dense neurons",
            counted(hidden, "hidden layer")
        );
        Ok(layers[..depth].to_vec())
    }

    /// Runs `train` on the job of making an early exit that starts with `trunk`.
    pub fn train<T>(
        &self,
        trunk: &[Layer],
        config: &Config,
        train: impl FnOnce(&Job) -> Result<T, phaze_train::Error>,
    ) -> Result<T> {
        let Sample { events, logits, .. } = &self.sample;
        let widest = trunk.last().map_or(0, |layer| layer.neurons.len()).max(events.width());
        let chosen = self.sample.fit().take(TRAINING_EVENTS.min(TRAINING_VALUES / widest));
        let targets: Vec<f32> = chosen
            .clone()
            .flat_map(|event| logits.row(event))
            .map(|&logit| (logit as f64 * logits.step) as f32)
            .collect();
        let inputs: Vec<Range> = self.features.iter().map(|feature| feature.format.range).collect();
        let (voters, miss_rate, seed) = (events.len(), config.miss_rate, config.seed);
        Ok(train(&Job {
            inputs: &inputs,
            trunk,
            events: &events.select(chosen),
            logits: &targets,
            voters,
            miss_rate,
            seed,
        })?)
    }
}

/// Each event's class, by the first list of `names` that fits its label.
fn classes_of(labels: &Labels, names: &[&Vec<String>], logits: &Logits) -> Result<Vec<u32>> {
    let attempts = names.iter().map(|names| labels.classes(Some(names)));
    let classes = attempts.min_by_key(Result::is_err).unwrap_or_else(|| labels.classes(None))?;
    let count = logits.width.max(2);
    if let Some(class) = classes.iter().find(|&&class| class as usize >= count) {
        bail!("the labels include class {class}, but the model's classes are 0 to {}", count - 1);
    }
    // Text is numbered in sorted order if nothing names the classes. The model shows when that is wrong.
    if names.is_empty() && labels.names.iter().any(|name| name.parse::<f64>().is_err()) {
        let mut seen = vec![vec![0usize; count]; count];
        classes.iter().enumerate().for_each(|(event, &class)| seen[class as usize][logits.best_class(event)] += 1);
        let present = || seen.iter().enumerate().filter(|(_, row)| row.iter().any(|&events| events > 0));
        let usual = || present().map(|(class, row)| (Some(class), row.iter().position_max()));
        ensure!(
            usual().all(|(class, best)| class == best) || !usual().map(|(_, best)| best).all_unique(),
            "the labels {:?} are not the model's classes in sorted order; list them in its order as `classes` in phaze.toml",
            labels.names
        );
    }
    Ok(classes)
}
