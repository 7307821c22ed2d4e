//! `retune`: other working points, on the same early exit and Verilog.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use phaze_events::Source;
use phaze_settings::Config;
use phaze_trigger::{Side, Trigger};

use super::{
    assemble::{Built, Origin, assemble},
    dataset::{Dataset, IntegerTeacher},
};
use crate::{certify, commitment::certified_model, config::Retuning, progress::Progress, report};

/// Gives `trigger` the working points that are `wanted`. `source` must hold the events that it was built
/// from, and `scores` their scores if it has no model.
pub fn retune(
    trigger: &Trigger,
    source: &Source,
    scores: Option<&Path>,
    wanted: &Retuning,
    progress: &dyn Progress,
) -> Result<Built> {
    trigger.require_whole()?;
    let (manifest, name) = (&trigger.manifest, trigger.name());
    let config = Config {
        bits: wanted.bits.clone(),
        colliding_bunches: wanted.colliding_bunches.unwrap_or(manifest.config.colliding_bunches),
        classes: wanted.classes.clone().or(manifest.config.classes.clone()),
        ..manifest.config.clone()
    };
    config.check()?;
    let teacher = match (scores, manifest.model) {
        (Some(scores), None) => IntegerTeacher::Scores(scores),
        (None, Some(_)) => IntegerTeacher::Model(certified_model(trigger)?),
        (None, None) => bail!("{name} was built from scores; give them again with --scores"),
        (Some(_), Some(_)) => bail!("{name} has a full model, which judges the events; leave out --scores"),
    };
    ensure!(
        source.weights.is_some() || manifest.weights != Some(Side::File),
        "{name} was built with a file of weights, without which its rates would be others; give it again with --weights"
    );
    let or_column = |given: &Option<String>, built: &Option<Side>| match built {
        Some(Side::Column(column)) if given.is_none() => Some(column.clone()),
        _ => given.clone(),
    };
    let (labels, weights) =
        (or_column(&source.labels, &manifest.labels), or_column(&source.weights, &manifest.weights));
    let (source, report) =
        (Source { labels, weights, scores: scores.map(Into::into), ..source.clone() }, report::read(trigger)?);
    let mut dataset =
        Dataset::read(manifest.features.clone(), teacher, Some(manifest.classes.clone()), &source, &config, progress)?;
    let matched = certify::match_ballots(&manifest.ballots, &dataset.sample.events);
    ensure!(matched.is_some_and(|parts| parts.len() == manifest.ballots.len()), "{}", certify::other_events(manifest));
    dataset.sample.split(manifest.ballots[0].events, &config);
    dataset.rounded = report.model.clone();
    let points = dataset.working_points(&config, progress)?;
    assemble(dataset, &points, trigger.early_exit.clone(), Origin::Earlier(trigger, &report), &config, progress)
}
