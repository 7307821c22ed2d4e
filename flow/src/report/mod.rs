//! What a build found: `report.json`, and the same as a page.

mod figures;
pub(crate) mod html;
mod page;
pub(crate) mod plot;

use std::fs;

use anyhow::{Context, Result};
use phaze_codegen::{Core, StageEstimate};
use phaze_net::Digest;
use serde::{Deserialize, Serialize};

use crate::{Contents, Rounded, Trigger, output::Folder};
pub use figures::{Accuracy, BitFigures, Budget, Figures, Losses, Outcome, Passing};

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
    pub(crate) fn new(
        contents: &Contents,
        core: &Core,
        model: Option<Rounded>,
        saturations: u64,
        figures: Figures,
    ) -> Self {
        let prover =
            contents.model.as_ref().and_then(|model| phaze_proof::Prover::new(model, &contents.early_exit).ok());
        Self {
            events: contents.votes.events(),
            entries: contents.votes.tallies().len(),
            slots: contents.layout.slots(),
            code_bits: core.code_bits,
            saturations,
            model,
            commitment: prover.map(|prover| prover.commitment()),
            audit: contents
                .model
                .as_ref()
                .and_then(|model| crate::ghost::audit_model(model, &contents.test_events).ok()),
            clock_mhz: contents.config.options().clock_mhz,
            latency_cycles: core.latency,
            latency_ns: core.latency as f64 * contents.config.options().period(),
            stages: core.pipeline.stages.clone(),
            updates: Vec::new(),
            cycle_paths_ns: core.pipeline.paths.clone(),
            figures,
        }
    }

    /// The report that `build` left in the trigger's folder.
    pub fn read(trigger: &Trigger) -> Result<Self> {
        let path = trigger.folder.join(JSON);
        let read = || Ok::<_, anyhow::Error>(serde_json::from_slice(&fs::read(&path)?)?);
        read().with_context(|| path.display().to_string())
    }
}

/// Adds both forms of the report to `folder`.
pub(crate) fn add(report: &Report, contents: &Contents, folder: &mut Folder) -> Result<()> {
    folder.add(JSON, serde_json::to_vec(report)?);
    folder.add(PAGE, page::page(report, contents).into_string());
    Ok(())
}
