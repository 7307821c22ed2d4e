//! `build` and `retune`: from a model and events to a trigger folder.

pub(crate) mod sample;
pub(crate) mod study;
pub(crate) mod trial;
pub(crate) mod working_points;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use phaze_events::Source;
use phaze_map::{Layout, Rule};
use phaze_net::EarlyExit;

use crate::{
    Config, Contents, Progress, Quiet, Report, Trigger, certify,
    config::Mode,
    full_model::read_each,
    output::{Folder, Kind},
    report::{self, Figures},
    synth,
    trigger::Ballot,
};
use sample::Codes;
use study::{Study, Teacher};
use trial::Trial;

/// The default capacity is this many times the entries, and at least [`MIN_SLOTS`].
const HEADROOM: usize = 4;
const MIN_SLOTS: usize = 4096;
/// A decision of this many bits is no dearer than one of a single bit, and leaves room for later
/// working points on the same hardware.
const FREE_DECISION_BITS: u32 = 5;
/// The most events, and the most values, that a trigger keeps to test hardware with.
const TEST_EVENTS: usize = 1000;
const TEST_VALUES: usize = 1 << 20;

/// Builds a trigger in `out`.
pub fn build(
    teacher: &Teacher,
    source: &Source,
    config: &Config,
    out: &Path,
    progress: &dyn Progress,
) -> Result<Report> {
    let folder = Folder::new(out, Kind::Trigger)?;
    let study = Study::new(teacher, source, config, progress)?;
    let trunk = study.trunk(if config.mode == Mode::Prefix { config.exit_depth } else { 0 })?;
    phaze_codegen::check_size(trunk).context("lower `exit_depth`, or use distil mode")?;
    let bits = study.working_points(config)?.len().max(study.sample.logits.width);
    layout(config, bits, 0)?;
    progress.step("Training the early exit");
    let early_exit = study.train(trunk, config, |job| job.train(&config.early_exit, &|share| progress.done(share)))?;
    assemble(study, early_exit, None, config, folder, progress)
}

/// Gives `trigger` the working points of `config`, on the same early exit and Verilog. `source` must
/// hold the events that it was built from, and `scores` their scores if it has no model.
pub fn retune(
    trigger: &Trigger,
    source: &Source,
    scores: Option<&PathBuf>,
    wanted: &Config,
    out: &Path,
    progress: &dyn Progress,
) -> Result<Report> {
    let (folder, manifest) = (Folder::new(out, Kind::Trigger)?, &trigger.manifest);
    let Config { bits, colliding_bunches, classes, .. } = wanted.clone();
    let config = Config {
        bits,
        colliding_bunches,
        classes: classes.or(manifest.config.classes.clone()),
        ..manifest.config.clone()
    };
    let usual = Config::default();
    let unset =
        Config { bits: config.bits.clone(), colliding_bunches, classes: wanted.classes.clone(), ..usual.clone() };
    // The build may have had flags for these, or found them out.
    let Config { seed, miss_rate, fingerprint, scores: kind, classes, .. } = config.clone();
    let as_built = config
        == Config {
            seed: if wanted.seed == usual.seed { seed } else { wanted.seed },
            miss_rate: if wanted.miss_rate == usual.miss_rate { miss_rate } else { wanted.miss_rate },
            fingerprint: if wanted.fingerprint == usual.fingerprint { fingerprint } else { wanted.fingerprint },
            scores: wanted.scores.or(kind),
            classes,
            ..wanted.clone()
        };
    ensure!(
        *wanted == unset || as_built,
        "retune changes only [[bit]], `colliding_bunches` and `classes`; for other settings, build again"
    );
    let teacher = match scores {
        Some(scores) if manifest.model.is_none() => Err(scores),
        _ => Ok(trigger.model()?),
    };
    let mut study =
        Study::read(manifest.features.clone(), teacher, Some(manifest.classes.clone()), source, &config, progress)?;
    let matched = certify::match_ballots(&manifest.ballots, &study.sample.events);
    ensure!(matched.is_some_and(|parts| parts.len() == manifest.ballots.len()), "{}", certify::other_events(manifest));
    study.sample.split(manifest.ballots[0].events, &config);
    study.rounded = Report::read(trigger)?.model;
    assemble(study, trigger.early_exit.clone(), Some(trigger), &config, folder, progress)
}

pub(crate) fn layout(config: &Config, bits: usize, entries: usize) -> Result<Layout> {
    let decision_bits = config.map.decision_bits.unwrap_or(FREE_DECISION_BITS.max(bits as u32));
    let needed = if config.bits.is_empty() { bits } else { config.bits.len() };
    ensure!(
        needed <= decision_bits as usize,
        "a decision needs {needed} bits, but `map.decision_bits` is {decision_bits}"
    );
    let slots = config.map.slots.unwrap_or((HEADROOM * entries).clamp(MIN_SLOTS, phaze_map::MAX_SLOTS));
    Ok(Layout::new(decision_bits, slots, if config.map.single_copy { 1 } else { 2 })?)
}

/// Fills the map, measures it and writes the folder. With `earlier`, the hardware is that trigger's.
pub(crate) fn assemble(
    study: Study,
    early_exit: EarlyExit,
    earlier: Option<&Trigger>,
    config: &Config,
    mut folder: Folder,
    progress: &dyn Progress,
) -> Result<Report> {
    let mut points = study.working_points(config)?;
    for (point, wanted) in points.iter_mut().zip(&config.bits) {
        point
            .load(wanted, config, &study, &early_exit, progress)
            .with_context(|| format!("trigger bit {:?}", wanted.name))?;
    }
    progress.step("Filling the map");
    let codes = Codes::new(&early_exit, &study.sample.events);
    let trial = Trial::new(&study.sample, &codes, &mut points)?;
    let figures = Figures::new(&trial, &points, &early_exit, &study.classes, config);
    let (rule, votes): (Rule, _) = trial.finish(&mut points)?;
    rule.check(study.sample.logits.width)?;

    let Study { features, classes, model, rounded, sample, saturations, source } = study;
    let (layout, ballots) = match earlier {
        Some(trigger) => (trigger.manifest.layout, trigger.manifest.ballots.clone()),
        None => (
            layout(config, rule.bits().max(sample.logits.width), votes.tallies().len())?,
            vec![Ballot::of(&sample.events)],
        ),
    };
    ensure!(
        rule.bits() <= layout.decision_bits() as usize,
        "the hardware has {} decision bits; build again for more",
        layout.decision_bits()
    );
    let test_events = sample.events.select(sample.held().take(TEST_EVENTS.min(TEST_VALUES / features.len())));
    let files = match earlier {
        Some(trigger) => trigger.manifest.files.clone(),
        None if source.files.len() > 1 => {
            read_each(&source, &features, &Quiet).map(|events| Ok(Ballot::of(&events?))).collect::<Result<_>>()?
        }
        None => Vec::new(),
    };
    let contents = Contents {
        config: Config { scores: sample.logits.kind, ..config.clone() },
        files,
        features,
        classes,
        model,
        early_exit,
        rule,
        votes,
        ballots,
        layout,
        test_events,
    };
    progress.step("Generating the Verilog");
    let (trigger, core) = contents.render(&mut folder, earlier)?;
    let report = Report::new(&contents, &core, rounded, saturations, figures);
    report::add(&report, &contents, &mut folder)?;

    let replaced = Trigger::open_unchecked(folder.target()).ok();
    folder.commit()?;
    if replaced.is_none_or(|replaced| replaced.manifest.hardware != trigger.manifest.hardware) {
        synth::clear(&trigger)?;
    }
    certify::carry_over(&trigger, earlier.unwrap_or(&trigger), progress)?;
    Ok(report)
}
