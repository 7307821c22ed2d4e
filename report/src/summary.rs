//! What a build found, as `report.json` holds it.

use phaze_codegen::StageEstimate;
use phaze_ghost::audit::Audit;
use phaze_net::Digest;
use serde::{Deserialize, Serialize};

use crate::{Background, Change, Figures};

/// The summary of a build.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    /// The events that voted.
    pub events: u64,
    /// The codes that hit, by their own votes or by borrowed ones.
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
    /// Why it cannot have one.
    #[serde(default)]
    pub uncertifiable: Option<String>,
    /// The audit of the full model for ghost weights.
    pub audit: Option<Audit>,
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
    pub updates: Vec<Change>,
    /// The longest path of each cycle, by the delay model.
    pub cycle_paths_ns: Vec<f64>,
    /// Why the trigger is not what was asked for.
    #[serde(default)]
    pub problems: Vec<String>,
    /// Where each bit's background lies in the map. It is stored in a file of its own, and format 1 did not keep it.
    #[serde(skip)]
    pub backgrounds: Vec<Background>,
    /// The held-out figures.
    #[serde(flatten)]
    pub figures: Figures,
}

/// How the integer full model relates to the one that was imported.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rounded {
    /// The width of its weights.
    pub bits: u32,
    /// The number of inputs, then each layer's width.
    pub widths: Vec<usize>,
    /// The share of the calibration events on which it decides as the float model does.
    pub float_agreement: f64,
    /// The number of those events.
    pub events: usize,
}
