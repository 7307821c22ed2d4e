//! `build`: from a model and events to a trigger folder.

pub(crate) mod retune;
pub(crate) mod sample;
pub(crate) mod study;
pub(crate) mod trial;
pub(crate) mod working_points;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use phaze_events::Source;
use phaze_map::{Layout, MAX_DIRECT_BITS, Scheme};
use phaze_net::{EarlyExit, packing};

use crate::{
    Config, Contents, Engine, Firmware, Progress, Quiet, Report, Trigger, certify,
    events::read_each,
    output::{Folder, Kind, Readers},
    report::{self, Figures},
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
    let trunk = study.trunk(config.trunk())?;
    phaze_codegen::check_size(&trunk).context("lower `exit_depth`, or use distil mode")?;
    let bits = study.working_points(config)?.len().max(study.sample.logits.width);
    layout(config, bits, 0, 0)?;
    progress.step("Training the early exit");
    let early_exit = study.train(&trunk, config, |job| job.train(&config.early_exit, &|share| progress.done(share)))?;
    let readers = match teacher {
        Teacher::Model(path) => Readers::of([path]),
        Teacher::Scores(_) => Readers::ANYONE,
    };
    assemble(study, early_exit, None, config, (folder, readers), progress)
}

/// A code addresses its map directly if that takes no more slots than are allowed.
pub(crate) fn scheme(config: &Config, code_bits: usize) -> Scheme {
    let fits =
        code_bits <= MAX_DIRECT_BITS && config.map.slots.is_none_or(|slots| slots.next_power_of_two() >> code_bits > 0);
    match config.fingerprint {
        Engine::Rabin if fits => Scheme::Direct,
        Engine::Rabin => Scheme::Rabin,
        Engine::Barycentric | Engine::Estrin => Scheme::Goldilocks,
    }
}

pub(crate) fn layout(config: &Config, bits: usize, code_bits: usize, entries: usize) -> Result<Layout> {
    let decision_bits = config.map.decision_bits.unwrap_or(FREE_DECISION_BITS.max(bits as u32));
    let needed = if config.bits.is_empty() { bits } else { config.bits.len() };
    ensure!(
        needed <= decision_bits as usize,
        "a decision needs {needed} bits, but `map.decision_bits` is {decision_bits}"
    );
    let scheme = scheme(config, code_bits);
    let slots = match scheme {
        Scheme::Direct => 1 << code_bits,
        _ => config.map.slots.unwrap_or((HEADROOM * entries).clamp(MIN_SLOTS, phaze_map::MAX_SLOTS)),
    };
    Ok(Layout::new(decision_bits, slots, if config.map.single_copy { 1 } else { 2 })?.with(scheme))
}

/// Fills the map, measures it and writes the folder. With an `earlier` trigger and its report, the
/// hardware is that one's.
fn assemble(
    study: Study,
    early_exit: EarlyExit,
    earlier: Option<(&Trigger, Report)>,
    config: &Config,
    (mut folder, readers): (Folder, Readers),
    progress: &dyn Progress,
) -> Result<Report> {
    let code_bits = packing::width(early_exit.graph.outputs());
    let scheme = earlier.as_ref().map_or(scheme(config, code_bits), |(trigger, _)| trigger.manifest.layout.scheme());
    let mut points = study.working_points(config)?;
    for (point, wanted) in points.iter_mut().zip(&config.bits) {
        point
            .load(wanted, config, &study, &early_exit, scheme, progress)
            .with_context(|| format!("trigger bit {:?}", wanted.name))?;
    }
    progress.step("Filling the map");
    let codes = Codes::new(&early_exit, scheme, &study.sample.events);
    let trial = Trial::new(&study.sample, &codes, &mut points)?;
    let figures = Figures::new(&trial, &points, &early_exit, &study.classes, config);
    let (rule, votes) = trial.finish(&mut points)?;
    rule.check(study.sample.logits.width)?;

    let Study { features, classes, model, rounded, sample, saturations, source } = study;
    let parent = earlier.as_ref().map(|&(trigger, _)| trigger);
    let (layout, ballots) = match parent {
        Some(trigger) => (trigger.manifest.layout, trigger.manifest.ballots.clone()),
        None => (
            layout(config, rule.bits().max(sample.logits.width), code_bits, votes.pools(&codes.fingerprinter).len())?,
            vec![Ballot::of(&sample.events)],
        ),
    };
    ensure!(
        rule.bits() <= layout.decision_bits() as usize,
        "the hardware has {} decision bits; build again for more",
        layout.decision_bits()
    );
    let test_events = sample.events.select(sample.held().take(TEST_EVENTS.min(TEST_VALUES / features.len())));
    let files = match parent {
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
    let (firmware, estimates) = match earlier {
        Some((trigger, report)) => (Firmware::of(trigger)?, (report.stages, report.cycle_paths_ns)),
        None => {
            progress.step("Generating the Verilog");
            let (firmware, pipeline) = Firmware::generate(&contents)?;
            (firmware, (pipeline.stages, pipeline.paths))
        }
    };
    let trigger = contents.render(&firmware, &mut folder)?;
    let report = Report::new(&trigger, &contents, estimates, rounded, saturations, figures);
    report::add(&report, &contents, &mut folder)?;
    trigger.commit(folder, readers, |staged| certify::carry_over(staged, report.commitment, parent, progress))?;
    Ok(report)
}
