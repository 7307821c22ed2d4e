//! The model whose decisions a trigger reproduces.

use std::{path::Path, sync::Arc};

use anyhow::{Context, Result, bail, ensure};
use phaze_events::{Data, Scores};
use phaze_net::{Events, Feature, Meaning, Model};
use phaze_onnx::Imported;
use phaze_points::{Outputs, Sample};
use phaze_settings::{Config, ScoreKind};
use phaze_trigger::Manifest;

use crate::{classes, progress::Progress};

/// A function gets about this many values at a time.
const BATCH_VALUES: usize = 1 << 20;

/// The classifier that a trigger reproduces.
#[derive(Clone)]
pub enum Teacher {
    /// A model that phaze makes integer, runs itself and can prove.
    Model(Arc<Onnx>),
    /// Any other, by its outputs.
    Scores(Scorer),
}

/// An imported model.
pub struct Onnx {
    /// Where it came from.
    pub origin: Data,
    pub(crate) imported: Imported,
}

impl Onnx {
    /// Imports `FILE` or `FILE:OUTPUT`.
    pub fn open(path: &Path) -> Result<Arc<Self>> {
        Ok(Arc::new(Self { origin: path.into(), imported: phaze_onnx::import(path)? }))
    }
}

/// Where the scores of events come from.
#[derive(Clone)]
pub enum Scorer {
    /// A table with a row for each event.
    Table(Data),
    /// A function, which can also be asked about events that the trainer makes up.
    Function(Arc<dyn Function>),
}

/// Any model that the caller can run.
pub trait Function: Send + Sync {
    /// What messages and reports call it.
    fn name(&self) -> String;
    /// A row of scores for each event. `values` has this `shape`, whose first axis counts the events, and holds what
    /// their integers stand for.
    fn scores(&self, values: Vec<f32>, shape: Vec<usize>, features: &[Feature]) -> Result<Data>;
}

/// Events, with what gives their integers a meaning.
#[derive(Clone, Copy)]
pub(crate) struct Inputs<'a> {
    pub events: &'a Events,
    pub features: &'a [Feature],
    /// The shape of one event.
    pub shape: &'a [usize],
}

impl Teacher {
    /// What it is in a report, and its name there.
    pub(crate) fn role(&self) -> (&'static str, String) {
        match self {
            Self::Model(model) => ("Model", model.origin.short_name()),
            Self::Scores(scorer) => ("Scores", scorer.short_name()),
        }
    }
}

/// Runs the integer full model.
pub(crate) fn of_model(model: &Model, events: &Events, progress: &dyn Progress) -> Outputs {
    progress.step("Running the full model");
    Outputs::of_model(model, events, |share| progress.done(share))
}

/// Calls `function` on a part of `inputs` at a time. `progress` is told the share that is done.
fn call(function: &dyn Function, inputs: Inputs, progress: impl Fn(f64)) -> Result<Scores> {
    let Inputs { events, features, shape } = inputs;
    let (mut all, mut done): (Option<Scores>, _) = (None, 0);
    for part in events.values().chunks(BATCH_VALUES.div_ceil(events.width()) * events.width()) {
        let values = part.iter().zip(features.iter().cycle()).map(|(&raw, feature)| feature.format.value(raw) as f32);
        let rows = part.len() / events.width();
        let scores =
            phaze_events::read_scores(function.scores(values.collect(), [&[rows], shape].concat(), features)?)?;
        let (given, width) = (scores.values.len() / scores.width, scores.width);
        ensure!(given == rows, "{} gave {given} rows for {rows} events; expected one for each", function.name());
        let all = all.get_or_insert_with(|| Scores { values: Vec::new(), ..scores.clone() });
        ensure!(width == all.width, "{} gave {} scores an event, and then {width}", function.name(), all.width);
        all.values.extend(scores.values);
        done += rows;
        progress(done as f64 / events.len() as f64);
    }
    all.context("there are no events to score")
}

/// Asks `function` about made-up events, for outputs in the units of the `real` ones.
pub(crate) fn asking<'a>(
    function: &'a dyn Function,
    features: &'a [Feature],
    shape: &'a [usize],
    real: &'a Sample,
) -> impl Fn(&Events) -> Result<Vec<i64>, String> + Sync + 'a {
    // A function may take the logarithm of an energy, so what was never negative goes no lower than it has been.
    let floor = |(index, feature): (usize, &Feature)| {
        let least = real.events.rows().map(|event| event[index]).min();
        least.filter(|&least| feature.format.value(least) >= 0.0).unwrap_or(i32::MIN)
    };
    let floors: Vec<i32> = features.iter().enumerate().map(floor).collect();
    move |events| {
        let values = events.values().iter().zip(floors.iter().cycle()).map(|(&value, &floor)| value.max(floor));
        let events = &Events::new(events.width(), values.collect());
        let ask = || {
            let (Scores { width, values, .. }, expected) =
                (call(function, Inputs { events, features, shape }, |_| ())?, real.outputs.width);
            ensure!(width == expected, "{} gave {expected} scores an event, and then {width}", function.name());
            Ok(real.outputs.integers(&values))
        };
        ask().map_err(|error| format!("on synthetic events, {error:#}"))
    }
}

impl Scorer {
    /// The table, if it is one.
    pub fn table(&self) -> Option<&Data> {
        if let Self::Table(data) = self { Some(data) } else { None }
    }

    fn name(&self) -> String {
        match self {
            Self::Table(data) => data.to_string(),
            Self::Function(function) => function.name(),
        }
    }

    pub(crate) fn short_name(&self) -> String {
        self.table().map_or_else(|| self.name(), Data::short_name)
    }

    /// The outputs for `inputs`, and the classes' names if the scores have them.
    pub(crate) fn outputs(
        &self,
        inputs: Inputs,
        config: &Config,
        progress: &dyn Progress,
    ) -> Result<(Outputs, Option<Vec<String>>)> {
        let scores = match self {
            Self::Table(data) => phaze_events::read_scores(data.clone())?,
            Self::Function(function) => {
                progress.step("Running the model");
                call(&**function, inputs, |share| progress.done(share))?
            }
        };
        let (name, rows, events) = (self.name(), scores.values.len() / scores.width, inputs.events.len());
        ensure!(rows == events, "{name} has {rows} rows; expected one for each of the {events} events");
        let outputs = Outputs::of_scores(&scores.values, scores.width, config.scores, config.outputs).context(name)?;
        let kind = match outputs.kind {
            Some(ScoreKind::Probabilities) => "probabilities",
            Some(ScoreKind::Values) => "values in the model's own units",
            _ => "logits",
        };
        let labels = matches!(outputs.meaning, Meaning::Labels(_)) && outputs.width > 1;
        progress.note(&format!("the scores are read as {kind}{}", if labels { " of independent labels" } else { "" }));
        Ok((outputs, scores.names.filter(|names| names.len() > 1)))
    }

    /// The same for more events of the trigger that has this `manifest`, whose classes they must have.
    pub(crate) fn outputs_for(&self, manifest: &Manifest, inputs: Inputs, progress: &dyn Progress) -> Result<Outputs> {
        let ((outputs, stated), name) = (self.outputs(inputs, &manifest.config, progress)?, self.name());
        manifest.rule.check(outputs.width).context(name.clone())?;
        let (columns, classes) = (outputs.width, &manifest.classes);
        ensure!(columns.max(2) == classes.len(), "{name} has {columns} columns for {} classes", classes.len());
        if let Some(stated) = stated.filter(|stated| classes::reorders(classes, stated)) {
            bail!("{name} has the columns {stated:?}, in that order; expected {classes:?}");
        }
        Ok(outputs)
    }
}
