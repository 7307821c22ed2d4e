//! The model whose decisions a trigger reproduces.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use phaze_net::{Events, Meaning, Model};
use phaze_points::Outputs;
use phaze_settings::{Config, ScoreKind};

use crate::progress::Progress;

/// The classifier that a trigger reproduces.
#[derive(Clone, Debug)]
pub enum Teacher {
    /// An ONNX file.
    Model(PathBuf),
    /// Any model's outputs on the events, as `FILE[:NAME]`.
    Scores(PathBuf),
}

/// Runs the integer full model.
pub(crate) fn of_model(model: &Model, events: &Events, progress: &dyn Progress) -> Outputs {
    progress.step("Running the full model");
    Outputs::of_model(model, events, |share| progress.done(share))
}

/// Reads the scores of so many `events`, and the classes' names if the file has them.
pub(crate) fn of_scores(
    path: &Path,
    events: usize,
    config: &Config,
    progress: &dyn Progress,
) -> Result<(Outputs, Option<Vec<String>>)> {
    let (scores, name) = (phaze_events::read_scores(path)?, path.display());
    let rows = scores.values.len() / scores.width;
    ensure!(rows == events, "{name} has {rows} rows; expected one for each of the {events} events");
    let outputs = Outputs::of_scores(&scores.values, scores.width, config.scores, config.outputs)
        .with_context(|| name.to_string())?;
    let kind = match outputs.kind {
        Some(ScoreKind::Probabilities) => "probabilities",
        Some(ScoreKind::Values) => "values in the model's own units",
        _ => "logits",
    };
    let labels = matches!(outputs.meaning, Meaning::Labels(_)) && outputs.width > 1;
    progress.note(&format!("the scores are read as {kind}{}", if labels { " of independent labels" } else { "" }));
    Ok((outputs, scores.names.filter(|names| names.len() > 1)))
}
