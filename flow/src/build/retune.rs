//! `retune`: other working points, or another slot, for the same early exit.

use anyhow::{Context, Result, bail, ensure};
use phaze_events::{Beside, Source};
use phaze_report::Report;
use phaze_settings::Config;
use phaze_trigger::{Contents, Side, Trigger};

use super::{
    assemble::{Built, Origin, assemble},
    dataset::{Dataset, IntegerTeacher},
};
use crate::{
    certify,
    commitment::certified_model,
    config::{Points, Retuning, Slot},
    firmware::Firmware,
    progress::Progress,
    report,
    teacher::Scorer,
};

/// Gives `trigger` what is `wanted`. For new working points, `source` must hold the events that it was built from, and
/// `scores` their scores if it has no model.
pub fn retune(
    trigger: &Trigger,
    source: Option<&Source>,
    scores: Option<&Scorer>,
    wanted: &Retuning,
    progress: &dyn Progress,
) -> Result<Built> {
    trigger.require_whole()?;
    let built = match &wanted.points {
        Some(points) => {
            let source = source.context("new working points need the events that voted; give them with --events")?;
            refill(trigger, source, scores, points, progress)?
        }
        None => {
            trigger.manifest.model.map(|_| certified_model(trigger)).transpose()?;
            Built { trigger: trigger.clone(), report: report::read_whole(trigger)?, earlier: Some(trigger.clone()) }
        }
    };
    match wanted.slot {
        Some(slot) => retime(built, slot, progress),
        None => Ok(built),
    }
}

/// Generates the hardware again, with its registers placed for `slot`.
fn retime(Built { trigger, report, earlier }: Built, slot: Slot, progress: &dyn Progress) -> Result<Built> {
    progress.step("Generating the Verilog");
    let (Slot { clock_mhz, max_latency, family }, mut contents) = (slot, Contents::of(&trigger)?);
    contents.config = Config { clock_mhz: Some(clock_mhz), max_latency, family, ..contents.config };
    let (firmware, pipeline) = Firmware::generate(&contents)?;
    let (clock_mhz, latency_cycles) = (firmware.clock_mhz, firmware.hardware.latency_cycles);
    let latency_ns = latency_cycles as f64 * 1000.0 / clock_mhz;
    let report = Report {
        size: Some(report::estimate(&pipeline, &contents.config)),
        clock_mhz,
        latency_cycles,
        latency_ns,
        stages: pipeline.stages,
        cycle_paths_ns: pipeline.paths,
        ..report
    };
    let trigger = firmware.trigger(&contents, report::files(&report, &contents)?)?.with_key(trigger.key_file);
    Ok(Built { trigger, report, earlier })
}

/// Fills the map again, for the working points that are `wanted`.
fn refill(
    trigger: &Trigger,
    source: &Source,
    scores: Option<&Scorer>,
    wanted: &Points,
    progress: &dyn Progress,
) -> Result<Built> {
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
    let or_column = |given: &Option<Beside>, built: &Option<Side>| match built {
        Some(Side::Column(column)) if given.is_none() => Some(Beside::Column(column.clone())),
        _ => given.clone(),
    };
    let (labels, weights) =
        (or_column(&source.labels, &manifest.labels), or_column(&source.weights, &manifest.weights));
    let (source, report) = (
        Source { labels, weights, scores: scores.and_then(Scorer::table).cloned(), ..source.clone() },
        report::read(trigger)?,
    );
    let mut dataset =
        Dataset::read(manifest.features.clone(), teacher, Some(manifest.classes.clone()), &source, &config, progress)?;
    let matched = certify::match_sets(&manifest.voters, &dataset.sample.events);
    ensure!(matched.is_some_and(|parts| parts.len() == manifest.voters.len()), "{}", certify::other_events(manifest));
    dataset.sample.split(manifest.voters[0].events, &config);
    dataset.rounded = report.model.clone();
    let points = dataset.working_points(&config, progress)?;
    assemble(dataset, &points, trigger.early_exit.clone(), Origin::Earlier(trigger, &report), &config, progress)
}
