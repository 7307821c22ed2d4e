//! From an early exit and a dataset to a measured trigger.

use anyhow::{Result, ensure};
use phaze_events::{Beside, Data};
use phaze_net::{EarlyExit, packing};
use phaze_points::{HeldOutMap, WorkingPoint};
use phaze_report::{
    Background, BinFigures, Bit, Figures, Input, Provenance, Published, Report, Unseen, broken_rates, uselessness,
};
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
    teacher::Teacher,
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
    /// The report, with why the trigger is not what was asked for.
    pub fn published(&self) -> Published<'_> {
        Published { problems: &self.trigger.manifest.problems, report: &self.report }
    }

    /// Writes the trigger to `folder`. A certificate that covers it, there or in the trigger that it was retuned from,
    /// is carried over, with its key. A new trigger gets a new key, unless there is one.
    pub fn save(&self, folder: Folder, progress: &dyn Progress) -> Result<Trigger> {
        let earlier = self.earlier.as_ref();
        save(&self.trigger, folder, |staged| certify::carry_over(staged, earlier, progress))
    }
}

/// Where a trigger's hardware comes from.
#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    /// It is generated, for this teacher.
    New(&'a Teacher),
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
    let (earlier, layout, readers) = match origin {
        Origin::New(_) => (None, layout::of_codes(config, dataset.sample.outputs.width, &early_exit)?, dataset.readers),
        Origin::Earlier(trigger, _) => (Some(trigger), trigger.manifest.layout, trigger.readers),
    };
    let map = HeldOutMap::new(&dataset.sample, points, &dataset.classes, &early_exit, layout)?;
    let (bits, unseen) = (Bit::all(&map.rule, &dataset.classes, config)?, Unseen::new(&map));
    let head = dataset.head(&early_exit, points, config)?;
    let (bins, broken_bins) = BinFigures::all(&map);
    let figures = Figures::new(&map, &unseen, &bits, &head, &dataset.classes, config);
    let (useless, map) = (uselessness(&map, &bits, &unseen), map.finish()?);
    let problems =
        useless.into_iter().chain(broken_rates(&bits, &unseen, &Unseen::new(&map))).chain(broken_bins).collect();
    let backgrounds = Background::all(&map, bits.iter().map(|bit| &*bit.name));
    let (entries, HeldOutMap { rule, votes, .. }) = (map.entries(), map);

    let Dataset { features, classes, model, rounded, sample, saturations, source, .. } = dataset;
    let (layout, voters, files) = match earlier {
        Some(Trigger { manifest, .. }) => (manifest.layout, manifest.voters.clone(), manifest.files.clone()),
        None => {
            let each = read_each(&source, &features, &Quiet).map(|loaded| Ok(EventSet::of(&loaded?.events)));
            let files = if source.parts.len() > 1 { each.collect::<Result<_>>()? } else { Vec::new() };
            let layout = layout::with_room(layout, config, entries)?;
            (layout, vec![EventSet::of(&sample.events)], files)
        }
    };
    let room = layout.decision_bits();
    ensure!(rule.bits() <= room as usize, "the hardware has {room} decision bits; build again for more");
    let side = |beside: &Beside| beside.column().map_or(Side::File, |name| Side::Column(name.into()));
    let contents = Contents {
        // Later scores and models must be read as these were.
        config: Config { scores: sample.outputs.kind, outputs: Some(sample.outputs.setting()), ..config.clone() },
        test_events: sample.events.select(sample.held().take(TEST_EVENTS.min(TEST_VALUES / features.len()))),
        problems,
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
    let (firmware, size, stages, cycle_paths_ns) = match origin {
        Origin::Earlier(trigger, report) => {
            (Firmware::of(trigger)?, report.size.clone(), report.stages.clone(), report.cycle_paths_ns.clone())
        }
        Origin::New(_) => {
            progress.step("Generating the Verilog");
            let (firmware, pipeline) = Firmware::generate(&contents)?;
            (firmware, Some(report::estimate(&pipeline, config)), pipeline.stages, pipeline.paths)
        }
    };
    let (clock_mhz, latency_cycles) = (firmware.clock_mhz, firmware.hardware.latency_cycles);
    let teacher = match origin {
        Origin::New(teacher) => Some(teacher.role()),
        Origin::Earlier(_, report) => report::teacher(report),
    };
    let backgrounds_read = config.bits.iter().filter_map(|bit| {
        let name = Data::from(bit.background_events.as_ref()?).short_name();
        Some(Input { role: format!("Background of {}", bit.name), name })
    });
    let inputs = report::inputs("", &source, teacher).into_iter().chain(backgrounds_read).collect();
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
        size,
        provenance: Some(Provenance::new(inputs)),
        backgrounds,
        bins,
    };
    report::examine_model(&mut report, &contents, progress);
    let trigger = firmware.trigger(&contents, report::files(&report, &contents)?)?;
    let trigger = trigger.with_key(earlier.and_then(|earlier| earlier.key_file.clone()));
    Ok(Built { trigger, report, earlier: earlier.cloned() })
}
