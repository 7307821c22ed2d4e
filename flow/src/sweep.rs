//! `sweep`: what exit depth and code size do to a trigger.

use std::time::Instant;

use anyhow::{Result, ensure};
use itertools::Itertools;
use phaze_codegen::compile;
use phaze_events::Source;
use phaze_net::{EarlyExit, packing};
use phaze_points::{HeldOutMap, WorkingPoint};
use phaze_proof::{Job, Key, Prover, Shard};
pub use phaze_report::sweep::{COLUMNS, Row};
use phaze_report::{Bit, HeldOut, Unseen};
use phaze_settings::{Config, MapConfig};

use crate::{
    build::{dataset::Dataset, layout, with_bins},
    output::Folder,
    progress::Progress,
    teacher::Teacher,
};

/// The most events that are proved to time one design.
const TIMED_EVENTS: usize = 2048;

/// The designs to try.
#[derive(Clone, Debug)]
pub struct Grid {
    /// The exit depths; 0 is `distil` mode. If empty, every depth that the model has.
    pub depths: Vec<usize>,
    /// The most bits of each learned code.
    pub code_bits: Vec<u32>,
    /// The bits of each unadapted activation.
    pub activation_bits: Vec<u32>,
}

/// Builds and measures each design of `grid`.
pub fn sweep(
    teacher: &Teacher,
    source: &Source,
    config: &Config,
    grid: &Grid,
    progress: &dyn Progress,
) -> Result<Vec<Row>> {
    ensure!(config.early_exit.file.is_none(), "a sweep trains its own students; leave out `early_exit.file`");
    let dataset = Dataset::new(teacher, source, config, progress)?;
    let points = dataset.working_points(config, progress)?;
    let all_depths = || (0..dataset.model.as_ref().map_or(1, |model| model.dense_start().len() + 1)).collect();
    let depths: Vec<usize> = if grid.depths.is_empty() { all_depths() } else { grid.depths.clone() };
    let trunks = depths.iter().map(|&depth| dataset.trunk(depth)).collect::<Result<Vec<_>>>()?;
    let mut rows = Vec::new();
    for trunk in &trunks {
        progress.step(&format!("Training at exit depth {}", trunk.len()));
        let sizes: Vec<Option<u32>> = grid.code_bits.iter().copied().map(Some).collect();
        let learned = dataset.train(trunk, &[], config, |job| job.train_each(&sizes, &|share| progress.done(share)))?;
        let widths = grid.activation_bits.iter().filter(|_| !trunk.is_empty());
        let unadapted = dataset
            .train(trunk, &[], config, |job| widths.map(|&bits| job.unadapted(bits)).collect::<Result<Vec<_>, _>>())?;
        progress.step(&format!("Measuring at exit depth {}", trunk.len()));
        // Proving covers the layers after the trunk, whatever the code.
        let proving_ms = learned
            .iter()
            .chain(&unadapted)
            .next()
            .map(|early_exit| proving_ms(&dataset, early_exit))
            .transpose()?
            .flatten();
        for (early_exit, learned) in
            learned.iter().dedup().map(|exit| (exit, true)).chain(unadapted.iter().map(|exit| (exit, false)))
        {
            rows.push(measure(&dataset, &points, config, early_exit, learned, proving_ms)?);
        }
    }
    Ok(rows)
}

/// Writes `sweep.csv` and `sweep.html` to `folder`.
pub fn save(rows: &[Row], mut folder: Folder) -> Result<()> {
    let mut csv = csv::Writer::from_writer(Vec::new());
    rows.iter().try_for_each(|row| csv.serialize(row))?;
    folder.add("sweep.csv", csv.into_inner()?);
    folder.add("sweep.html", phaze_report::sweep::page(rows));
    folder.commit()
}

fn measure(
    dataset: &Dataset,
    points: &[WorkingPoint],
    config: &Config,
    early_exit: &EarlyExit,
    learned: bool,
    proving_ms: Option<f64>,
) -> Result<Row> {
    let (code_bits, config) = (
        packing::width(early_exit.graph.outputs()),
        &Config { map: MapConfig { slots: None, ..config.map.clone() }, ..config.clone() },
    );
    let early_exit = &with_bins(early_exit.clone(), points, &dataset.features)?;
    let layout = layout::of_codes(config, dataset.sample.outputs.width, early_exit)?;
    let map = HeldOutMap::new(&dataset.sample, points, &dataset.classes, early_exit, layout)?;
    let unseen = Unseen::new(&map);
    let (held_out, entries) = (HeldOut::new(&map, &unseen), map.entries());
    let layout = layout::with_room(layout, config, entries)?;
    let core = compile(
        &dataset.features,
        early_exit,
        layout,
        &phaze_codegen::Options { max_latency: None, ..config.options() },
    )
    .ok();
    Ok(Row {
        depth: early_exit.trunk,
        learned,
        code_bits,
        agreement: held_out.agreement,
        miss_rate: held_out.miss_rate,
        entries,
        latency_ns: core.as_ref().map(|core| core.latency as f64 * config.options().period()),
        adder_bits: core.map(|core| core.pipeline.stages.iter().map(|stage| stage.adder_bits).sum()),
        proving_ms,
        overlap: unseen.weakest_overlap(&Bit::all(&map.rule, &dataset.classes, config)?),
        silent: held_out.silent,
    })
}

fn proving_ms(dataset: &Dataset, early_exit: &EarlyExit) -> Result<Option<f64>> {
    let key = Key::generate()?;
    let Some(prover) = dataset.model.as_ref().and_then(|model| Prover::hiding(model, early_exit, &key).ok()) else {
        return Ok(None);
    };
    let events = dataset.sample.events.select(dataset.sample.fit().take(TIMED_EVENTS.min(prover.default_batch_size())));
    let (work, start) = (phaze_files::Scratch::new()?, Instant::now());
    prover.prove(&Job::new(&events, work.path()), Shard::ALL, |_| ())?;
    Ok(Some(1000.0 * start.elapsed().as_secs_f64() / events.len() as f64))
}
