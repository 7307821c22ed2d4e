//! What a build found: `report.json`, and the same as a page.

mod budget;
mod figures;
pub(crate) mod html;
mod measure;
mod page;
pub(crate) mod plot;

use anyhow::Result;
use phaze_codegen::StageEstimate;
use phaze_net::{Digest, packing};
use phaze_proof::Prover;
use serde::{Deserialize, Serialize};

use crate::{Contents, Rounded, Trigger, ghost::audit_model, output::Folder, read};
pub use budget::{Budget, Outcome};
pub use figures::{Accuracy, BitFigures, Figures, Losses, Passing};

const JSON: &str = "report.json";
/// The page's name in a trigger folder.
pub const PAGE: &str = "report.html";

/// The summary of a build.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    /// The events that voted.
    pub events: u64,
    /// The map's entries.
    pub entries: usize,
    /// The map's capacity.
    pub slots: usize,
    /// The width of the code.
    pub code_bits: usize,
    /// The input values that lay outside their formats.
    pub saturations: u64,
    /// The integer full model; none if the trigger was built from scores.
    pub model: Option<Rounded>,
    /// The commitment that a certificate of this trigger has; none if it cannot have one.
    pub commitment: Option<Digest>,
    /// The audit of the full model for ghost weights.
    pub audit: Option<crate::ghost::Audit>,
    /// The clock that the core was generated for.
    pub clock_mhz: f64,
    /// The core's latency.
    pub latency_cycles: usize,
    /// The same at that clock.
    pub latency_ns: f64,
    /// Its stages, by the delay model.
    pub stages: Vec<StageEstimate>,
    /// The updates since the held-out figures were measured, oldest first.
    #[serde(default)]
    pub updates: Vec<crate::update::Change>,
    /// The longest path of each cycle, by the delay model.
    pub cycle_paths_ns: Vec<f64>,
    /// The held-out figures.
    #[serde(flatten)]
    pub figures: Figures,
}

impl Report {
    /// `stages` and `cycle_paths_ns` are the estimates from when the trigger's core was generated.
    pub(crate) fn new(
        trigger: &Trigger,
        contents: &Contents,
        (stages, cycle_paths_ns): (Vec<StageEstimate>, Vec<f64>),
        model: Option<Rounded>,
        saturations: u64,
        figures: Figures,
    ) -> Self {
        let (full, latency_cycles) = (contents.model.as_ref(), trigger.manifest.hardware.latency_cycles);
        Self {
            events: contents.votes.events(),
            entries: contents.votes.tallies().len(),
            slots: contents.layout.slots(),
            code_bits: packing::width(contents.early_exit.graph.outputs()),
            saturations,
            model,
            commitment: full.and_then(|full| Some(Prover::new(full, &contents.early_exit).ok()?.commitment())),
            audit: full.and_then(|full| audit_model(full, &contents.test_events).ok()),
            clock_mhz: trigger.clock_mhz,
            latency_cycles,
            latency_ns: latency_cycles as f64 * trigger.period_ns(),
            stages,
            updates: Vec::new(),
            cycle_paths_ns,
            figures,
        }
    }

    /// The report that `build` left in the trigger's folder.
    pub fn read(trigger: &Trigger) -> Result<Self> {
        read::json(&trigger.folder.join(JSON))
    }
}

/// Adds both forms of the report to `folder`.
pub(crate) fn add(report: &Report, contents: &Contents, folder: &mut Folder) -> Result<()> {
    folder.add(JSON, serde_json::to_vec(report)?);
    folder.add(PAGE, page::page(report, contents).into_string());
    Ok(())
}
