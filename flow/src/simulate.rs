//! `sim`: a trigger's Verilog against its golden model, then its certificate.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use phaze_codegen::Engine;
use phaze_events::Source;
use phaze_net::{Events, random};
use phaze_sim::{Comparison, VerilatedCore};
use serde::Serialize;

use crate::{
    Progress, Trigger, Verdict, certify, counted,
    output::{OutputFile, Readers},
    read_events,
};

/// The random events that are simulated when the user gives none.
const RANDOM_EVENTS: usize = 1000;

/// What `sim` found.
#[derive(Clone, Debug, Serialize)]
pub struct Simulated {
    /// What Verilator showed.
    #[serde(flatten)]
    pub comparison: Comparison,
    /// The fingerprint engine.
    pub engine: Engine,
    /// The clock that the core was generated for.
    pub clock_mhz: f64,
    /// The observed latency at that clock.
    pub latency_ns: Option<f64>,
    /// The observed latency by stage.
    pub stages: Vec<StageLatency>,
    /// The check of the trigger's certificate; none if it has none.
    pub certificate: Option<Verdict>,
    /// The audit of the full model, if there is one. It has no part in [`Simulated::passed`].
    pub audit: Option<crate::ghost::Audit>,
}

/// The clock edges that an event passes in one stage. Stages share cycles: one that ends within a
/// cycle leaves that cycle's edge to the next.
#[derive(Clone, Debug, Serialize)]
pub struct StageLatency {
    /// The stage.
    pub stage: &'static str,
    /// Its cycles.
    pub cycles: u64,
    /// The same at the clock.
    pub ns: f64,
}

impl Simulated {
    /// Whether the Verilog matched, and any certificate held.
    pub fn passed(&self) -> bool {
        self.comparison.passed() && self.certificate.as_ref().is_none_or(|verdict| verdict.valid)
    }
}

/// The trigger's own test events, which mostly hit, and then random ones that reach each input's limits.
pub(crate) fn default_events(trigger: &Trigger) -> Result<Events> {
    let own = trigger.test_events()?;
    let random =
        random::events(&mut random::seeded(0), trigger.early_exit.graph.inputs(), RANDOM_EVENTS.min(own.len()));
    Ok(Events::new(own.width(), [own.values(), random.values()].concat()))
}

/// Compiles `sources`, which hold a module with the ports of the trigger's core.
pub(crate) fn verilate(
    trigger: &Trigger,
    sources: Vec<(String, String)>,
    wave: Option<&Path>,
    progress: &dyn Progress,
) -> Result<VerilatedCore> {
    progress.step("Compiling with Verilator");
    Ok(VerilatedCore::new(&trigger.top(), sources, trigger.manifest.layout, wave)?)
}

/// Compares the core in `sources` with the trigger's golden model.
pub(crate) fn compare(
    trigger: &Trigger,
    sources: Vec<(String, String)>,
    events: &Events,
    wave: Option<&Path>,
    progress: &dyn Progress,
) -> Result<Comparison> {
    let mut core = verilate(trigger, sources, wave, progress)?;
    progress.step(&format!("Simulating {}", counted(events.len(), "event")));
    Ok(phaze_sim::compare(&mut core, &trigger.golden(), trigger.manifest.config.tag_bits, events, &|share| {
        progress.done(share)
    })?)
}

/// Simulates the Verilog in the trigger's folder on `source`, or on [`default_events`]. With `wave`,
/// a VCD file records every signal.
pub fn simulate(
    trigger: &Trigger,
    source: Option<&Source>,
    wave: Option<&Path>,
    progress: &dyn Progress,
) -> Result<Simulated> {
    let events = match source {
        Some(source) => read_events(source, &trigger.manifest.features, progress)?.events,
        None => default_events(trigger)?,
    };
    let comparison = compare(trigger, trigger.verilog()?, &events, wave, progress)?;
    let latency_ns = comparison.latency_cycles.map(|cycles| cycles as f64 * trigger.period_ns());
    let ends = [
        ("early exit", comparison.code_cycles),
        ("fingerprint", comparison.fingerprint_cycles),
        ("map", comparison.latency_cycles),
    ];
    let stages = ends.into_iter().scan(0, |start, (stage, end)| {
        let cycles = end?.saturating_sub(std::mem::replace(start, end?));
        Some(StageLatency { stage, cycles, ns: cycles as f64 * trigger.period_ns() })
    });
    Ok(Simulated {
        stages: stages.collect(),
        comparison,
        engine: trigger.manifest.config.fingerprint,
        clock_mhz: trigger.clock_mhz,
        latency_ns,
        certificate: certify::verify_own(trigger)?,
        audit: crate::ghost::audit_own(trigger)?,
    })
}

/// Runs `simulation` with the place to write any waveform to, which then becomes the file `wave`. That replaces none
/// of `inputs`, and is as private as the Verilog in the `trigger` folder.
pub fn with_wave<T>(
    wave: Option<&Path>,
    trigger: Option<&Path>,
    inputs: &[PathBuf],
    simulation: impl FnOnce(Option<&Path>) -> Result<T>,
) -> Result<T> {
    let Some(wave) = wave else { return simulation(None) };
    let is_vcd = wave.extension().is_some_and(|end| end.eq_ignore_ascii_case("vcd"));
    ensure!(is_vcd || !wave.exists(), "{} exists, and is no .vcd file; choose another name", wave.display());
    // Every neuron's value is in it, and they give the weights away.
    let readers = Readers::of(trigger.iter().map(|folder| folder.join("rtl")));
    OutputFile::new(wave, inputs)?.restricted(readers).write_at(|wave| simulation(Some(wave)))
}
