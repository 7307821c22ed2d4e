//! From an early exit and a dataset to a measured trigger.

use anyhow::{Result, ensure};
use phaze_events::names_a_file;
use phaze_net::{EarlyExit, packing};
use phaze_points::{HeldOutMap, WorkingPoint};
use phaze_report::{Background, Figures, Passed, Report, uselessness};
use phaze_settings::Config;
use phaze_trigger::{Contents, EventSet, Side, Trigger};

use super::{dataset::Dataset, layout};
use crate::{
    certify,
    events::read_each,
    firmware::Firmware,
    output::Folder,
    progress::{Progress, Quiet},
    report,
    save::save,
};

/// The most events, and the most values, that a trigger keeps to test hardware with.
const TEST_EVENTS: usize = 1000;
const TEST_VALUES: usize = 1 << 20;

/// A trigger that is not saved yet, with its report.
pub struct Built {
    /// The trigger.
    pub trigger: Trigger,
    /// What the held-out events showed.
    pub report: Report,
    /// The trigger that it was retuned from.
    pub(super) earlier: Option<Trigger>,
}

impl Built {
    /// Writes the trigger to `folder`. A certificate that covers it, there or in the trigger that it was retuned from,
    /// is carried over.
    pub fn save(&self, folder: Folder, progress: &dyn Progress) -> Result<Trigger> {
        let earlier = self.earlier.as_ref();
        save(&self.trigger, folder, |staged| certify::carry_over(staged, self.report.commitment, earlier, progress))
    }
}

/// Where a trigger's hardware comes from.
#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    /// It is generated.
    New,
    /// It is that of this trigger, which has this report.
    Earlier(&'a Trigger, &'a Report),
}

/// Fills the map, and measures it.
pub(super) fn assemble(
    dataset: Dataset,
    points: &[WorkingPoint],
    early_exit: EarlyExit,
    origin: Origin,
    config: &Config,
    progress: &dyn Progress,
) -> Result<Built> {
    progress.step("Filling the map");
    let code_bits = packing::width(early_exit.graph.outputs());
    let (earlier, scheme, readers) = match origin {
        Origin::New => (None, layout::scheme(config, code_bits), dataset.readers),
        Origin::Earlier(trigger, _) => (Some(trigger), trigger.manifest.layout.scheme(), trigger.readers),
    };
    let map = HeldOutMap::new(&dataset.sample, points, &dataset.classes, &early_exit, scheme)?;
    let figures = Figures::new(&map, dataset.head(&early_exit, points, config)?, &dataset.classes, config);
    let (useless, passed, map) = (uselessness(&map, &figures), Passed::new(&map), map.finish()?);
    let problems: Vec<String> = useless.into_iter().chain(passed.problems(&map)).collect();
    let backgrounds =
        figures.bits.iter().enumerate().map(|(index, bit)| Background::new(&map, index, &bit.name)).collect();
    let (entries, HeldOutMap { rule, votes, .. }) = (map.entries(), map);

    let Dataset { features, classes, model, rounded, sample, saturations, source, .. } = dataset;
    let (layout, voters, files) = match earlier {
        Some(Trigger { manifest, .. }) => (manifest.layout, manifest.voters.clone(), manifest.files.clone()),
        None => {
            let each = read_each(&source, &features, &Quiet).map(|events| Ok(EventSet::of(&events?)));
            let files = if source.files.len() > 1 { each.collect::<Result<_>>()? } else { Vec::new() };
            let layout = layout::layout(config, rule.bits().max(sample.outputs.width), code_bits, entries)?;
            (layout, vec![EventSet::of(&sample.events)], files)
        }
    };
    let room = layout.decision_bits();
    ensure!(rule.bits() <= room as usize, "the hardware has {room} decision bits; build again for more");
    let side = |text: &String| if names_a_file(text) { Side::File } else { Side::Column(text.clone()) };
    let contents = Contents {
        // Later scores and models must be read as these were.
        config: Config { scores: sample.outputs.kind, outputs: Some(sample.outputs.setting()), ..config.clone() },
        test_events: sample.events.select(sample.held().take(TEST_EVENTS.min(TEST_VALUES / features.len()))),
        problems: problems.clone(),
        labels: source.labels.as_ref().map(side),
        weights: source.weights.as_ref().map(side),
        files,
        features,
        classes,
        model,
        early_exit,
        rule,
        votes,
        voters,
        layout,
        readers,
    };
    let (firmware, stages, cycle_paths_ns) = match origin {
        Origin::Earlier(trigger, report) => {
            (Firmware::of(trigger)?, report.stages.clone(), report.cycle_paths_ns.clone())
        }
        Origin::New => {
            progress.step("Generating the Verilog");
            let (firmware, pipeline) = Firmware::generate(&contents)?;
            (firmware, pipeline.stages, pipeline.paths)
        }
    };
    let (clock_mhz, latency_cycles) = (firmware.clock_mhz, firmware.hardware.latency_cycles);
    let mut report = Report {
        events: contents.votes.events(),
        slots: layout.slots(),
        model: rounded,
        commitment: None,
        uncertifiable: None,
        audit: None,
        latency_ns: latency_cycles as f64 * 1000.0 / clock_mhz,
        updates: Vec::new(),
        entries,
        code_bits,
        saturations,
        clock_mhz,
        latency_cycles,
        stages,
        cycle_paths_ns,
        figures,
        problems,
        backgrounds,
    };
    report::examine_model(&mut report, &contents, progress);
    let trigger = firmware.trigger(&contents, report::files(&report, &contents)?)?;
    Ok(Built { trigger, report, earlier: earlier.cloned() })
}
