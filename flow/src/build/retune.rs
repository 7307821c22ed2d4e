//! `retune`: other working points, on the same early exit and Verilog.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use phaze_events::Source;

use super::{
    assemble,
    study::{Oracle, Study},
};
use crate::{
    Config, Progress, Report, Trigger, certify,
    output::{Folder, Kind},
};

/// Gives `trigger` the working points of `wanted`. `source` must hold the events that it was built
/// from, and `scores` their scores if it has no model.
pub fn retune(
    trigger: &Trigger,
    source: &Source,
    scores: Option<&Path>,
    wanted: &Config,
    out: &Path,
    progress: &dyn Progress,
) -> Result<Report> {
    trigger.require_whole()?;
    let (folder, manifest, name) = (Folder::new(out, Kind::Trigger)?, &trigger.manifest, trigger.folder.display());
    let config = settings(&manifest.config, wanted)?;
    let oracle = match (scores, manifest.model) {
        (Some(scores), None) => Oracle::Scores(scores),
        (None, Some(_)) => Oracle::Model(trigger.model()?),
        (None, None) => bail!("{name} was built from scores; give them again with --scores"),
        (Some(_), Some(_)) => bail!("{name} has a full model, which judges the events; leave out --scores"),
    };
    let report = Report::read(trigger)?;
    let mut study =
        Study::read(manifest.features.clone(), oracle, Some(manifest.classes.clone()), source, &config, progress)?;
    let matched = certify::match_ballots(&manifest.ballots, &study.sample.events);
    ensure!(matched.is_some_and(|parts| parts.len() == manifest.ballots.len()), "{}", certify::other_events(manifest));
    study.sample.split(manifest.ballots[0].events, &config);
    study.rounded = report.model.clone();
    assemble(study, trigger.early_exit.clone(), Some((trigger, report)), &config, (folder, trigger.readers()), progress)
}

/// `built` with the working points of `wanted`, whose other settings must be left out or as they were.
fn settings(built: &Config, wanted: &Config) -> Result<Config> {
    let with_points = |other: &Config| Config {
        bits: wanted.bits.clone(),
        colliding_bunches: wanted.colliding_bunches,
        classes: wanted.classes.clone().or(other.classes.clone()),
        ..other.clone()
    };
    let (config, usual) = (with_points(built), Config::default());
    // The build may have had flags for these, or found them out.
    let as_built = Config {
        seed: if wanted.seed == usual.seed { built.seed } else { wanted.seed },
        miss_rate: if wanted.miss_rate == usual.miss_rate { built.miss_rate } else { wanted.miss_rate },
        fingerprint: if wanted.fingerprint == usual.fingerprint { built.fingerprint } else { wanted.fingerprint },
        clock_mhz: wanted.clock_mhz.or(built.clock_mhz),
        scores: wanted.scores.or(built.scores),
        classes: config.classes.clone(),
        ..wanted.clone()
    };
    ensure!(
        *wanted == with_points(&usual) || config == as_built,
        "retune changes only [[bit]], `colliding_bunches` and `classes`; for other settings, build again"
    );
    Ok(config)
}
