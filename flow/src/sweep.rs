//! `sweep`: what exit depth and code size do to a trigger.

use std::{path::Path, time::Instant};

use anyhow::Result;
use itertools::Itertools;
use maud::html;
use phaze_codegen::compile;
use phaze_events::Source;
use phaze_map::Layout;
use phaze_net::{EarlyExit, packing};
use phaze_proof::{Job, Prover, Shard};
use serde::Serialize;

use crate::{
    Config, Progress, Teacher,
    build::{sample::Codes, study::Study, trial::Trial},
    output::{Folder, Kind},
    percent,
    report::{
        html::{document, table},
        plot::{self, Axis, Series},
    },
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

/// One design.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    /// How many of the full model's layers the early exit starts with.
    pub depth: usize,
    /// Whether the code is learned, or else the trunk's own activations, as in the PHAZE paper.
    pub learned: bool,
    /// The width of the code.
    pub code_bits: usize,
    /// The held-out agreement.
    pub agreement: f64,
    /// The held-out miss rate.
    pub miss_rate: f64,
    /// The entries before the held-out events vote.
    pub entries: usize,
    /// The estimated latency; none if the design is too large to generate.
    pub latency_ns: Option<f64>,
    /// The width of all its adders, each bit of which takes a look-up table.
    pub adder_bits: Option<usize>,
    /// The measured time to prove an event, in a small batch; none without a provable model.
    pub proving_ms: Option<f64>,
}

/// The titles of [`Row::cells`].
pub const COLUMNS: [&str; 9] =
    ["Depth", "Code", "Bits", "Agreement", "Misses", "Entries", "Latency, ns", "Adder bits", "Proving, ms"];

impl Row {
    /// The row as text.
    pub fn cells(&self) -> [String; 9] {
        let or_dash = |text: Option<String>| text.unwrap_or("-".into());
        [
            self.depth.to_string(),
            if self.learned { "learned" } else { "unadapted" }.into(),
            self.code_bits.to_string(),
            percent(self.agreement),
            percent(self.miss_rate),
            self.entries.to_string(),
            or_dash(self.latency_ns.map(|time| format!("{time:.1}"))),
            or_dash(self.adder_bits.map(|bits| bits.to_string())),
            or_dash(self.proving_ms.map(|time| format!("{time:.3}"))),
        ]
    }
}

/// Builds each design of `grid` in memory, and writes `sweep.csv` and `sweep.html` to `out`.
pub fn sweep(
    teacher: &Teacher,
    source: &Source,
    config: &Config,
    grid: &Grid,
    out: &Path,
    progress: &dyn Progress,
) -> Result<Vec<Row>> {
    let mut folder = Folder::new(out, Kind::Sweep)?;
    let study = Study::new(teacher, source, config, progress)?;
    let all_depths = || (0..study.model.as_ref().map_or(1, |model| model.dense_start().len() + 1)).collect();
    let depths: Vec<usize> = if grid.depths.is_empty() { all_depths() } else { grid.depths.clone() };
    let trunks = depths.iter().map(|&depth| study.trunk(depth)).collect::<Result<Vec<_>>>()?;
    let mut rows = Vec::new();
    for trunk in &trunks {
        progress.step(&format!("Training at exit depth {}", trunk.len()));
        let sizes: Vec<Option<u32>> = grid.code_bits.iter().copied().map(Some).collect();
        let learned = study
            .train(trunk, config, |job| job.train_each(&config.early_exit, &sizes, &|share| progress.done(share)))?;
        let widths = grid.activation_bits.iter().filter(|_| !trunk.is_empty());
        let unadapted =
            study.train(trunk, config, |job| widths.map(|&bits| job.unadapted(bits)).collect::<Result<Vec<_>, _>>())?;
        progress.step(&format!("Measuring at exit depth {}", trunk.len()));
        // Proving covers the layers after the trunk, whatever the code.
        let proving_ms = learned
            .iter()
            .chain(&unadapted)
            .next()
            .map(|early_exit| proving_ms(&study, early_exit))
            .transpose()?
            .flatten();
        for (early_exit, learned) in
            learned.iter().dedup().map(|exit| (exit, true)).chain(unadapted.iter().map(|exit| (exit, false)))
        {
            rows.push(measure(&study, config, early_exit, learned, proving_ms)?);
        }
    }
    let mut csv = csv::Writer::from_writer(Vec::new());
    rows.iter().try_for_each(|row| csv.serialize(row))?;
    folder.add("sweep.csv", csv.into_inner()?);
    folder.add("sweep.html", page(&rows));
    folder.commit()?;
    Ok(rows)
}

fn measure(
    study: &Study,
    config: &Config,
    early_exit: &EarlyExit,
    learned: bool,
    proving_ms: Option<f64>,
) -> Result<Row> {
    let code_bits = packing::width(early_exit.graph.outputs());
    let config = &Config { map: Default::default(), bits: Vec::new(), ..config.clone() };
    let codes = Codes::new(early_exit, crate::build::scheme(config, code_bits), &study.sample.events);
    let trial = Trial::new(&study.sample, &codes, &mut [])?;
    let (held_out, entries) = (trial.held_out(), trial.votes.tallies().len());
    let layout: Layout = crate::build::layout(config, trial.rule.bits(), code_bits, entries)?;
    let core =
        compile(&study.features, early_exit, layout, &phaze_codegen::Options { max_latency: None, ..config.options() })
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
    })
}

fn proving_ms(study: &Study, early_exit: &EarlyExit) -> Result<Option<f64>> {
    let Some(prover) = study.model.as_ref().and_then(|model| Prover::new(model, early_exit).ok()) else {
        return Ok(None);
    };
    let events = study.sample.events.select(study.sample.fit().take(TIMED_EVENTS.min(prover.default_batch_size())));
    let (work, start) = (phaze_files::Scratch::new()?, Instant::now());
    prover.prove(&Job::new(&events, work.path()), Shard::ALL, |_| ())?;
    Ok(Some(1000.0 * start.elapsed().as_secs_f64() / events.len() as f64))
}

fn page(rows: &[Row]) -> String {
    let groups: Vec<&[Row]> = rows.chunk_by(|a, b| (a.depth, a.learned) == (b.depth, b.learned)).collect();
    let names: Vec<String> =
        groups.iter().map(|group| format!("depth {}, {}", group[0].depth, group[0].cells()[1])).collect();
    let chart = |title: &str, axis: Axis, value: fn(&Row) -> Option<f64>| {
        let series = groups.iter().enumerate().map(|(colour, group)| {
            let line: Vec<[f64; 2]> =
                group.iter().filter_map(|row| Some([row.code_bits as f64, value(row)?])).collect();
            Series { colour, dots: line.iter().map(|&point| (point, [point[1]; 2])).collect(), line }
        });
        plot::chart(title, Axis::Log("Code bits"), axis, &series.collect_vec())
    };
    let body = html! {
        p.note {
            "Agreement and misses are measured on held-out events. Latency and adder bits are estimated by the code generator. "
            "Proving time is measured on one small batch with its registration; full batches are faster."
        }
        (plot::key(&names))
        .plots {
            (chart("Agreement", Axis::Linear("Share of events"), |row| Some(row.agreement)))
            (chart("Misses", Axis::Log("Share of events"), |row| Some(row.miss_rate)))
            (chart("Entries", Axis::Log("Entries"), |row| Some(row.entries as f64)))
            (chart("Latency", Axis::Linear("ns"), |row| row.latency_ns))
            (chart("Size", Axis::Log("Adder bits"), |row| row.adder_bits.map(|bits| bits as f64)))
            (chart("Proving time", Axis::Linear("ms per event"), |row| row.proving_ms))
        }
        (table(&COLUMNS, rows.iter().map(Row::cells)))
    };
    document("Exit depth and code size", body).into_string()
}
