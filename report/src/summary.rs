//! What a build found, as `report.json` holds it.

use phaze_codegen::StageEstimate;
use phaze_ghost::audit::Audit;
use phaze_map::Layout;
use phaze_net::{Digest, Feature};
use phaze_settings::Config;
use serde::{Deserialize, Serialize};

use crate::{Background, BinFigures, Change, Figures, Provenance, Size};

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
    /// The commitment of a public certificate; none if the model cannot have one. A hiding one's depends on its key.
    pub commitment: Option<Digest>,
    /// Why the trigger can have no certificate of either scheme.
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
    /// The size of the hardware. Like the next, it is not in a report of format 1.
    #[serde(default)]
    pub size: Option<Size>,
    /// What the trigger was built from.
    #[serde(default)]
    pub provenance: Option<Provenance>,
    /// Where each bit's background lies in the map. It is stored in a file of its own, and format 1 did not keep it.
    #[serde(skip)]
    pub backgrounds: Vec<Background>,
    /// Each bit that has bins, in each of them.
    #[serde(default)]
    pub bins: Vec<BinFigures>,
    /// The held-out figures.
    #[serde(flatten)]
    pub figures: Figures,
}

/// What a report says of the trigger itself, which its manifest keeps.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    /// The settings.
    pub config: &'a Config,
    /// The inputs.
    pub features: &'a [Feature],
    /// The classes' names.
    pub classes: &'a [String],
    /// The map's shape.
    pub layout: Layout,
    /// Why the trigger is not what was asked for.
    pub problems: &'a [String],
}

/// A report as it is written, with the problems of its trigger. These are never read back from it.
#[derive(Clone, Copy, Serialize)]
pub struct Published<'a> {
    /// Why the trigger is not what was asked for.
    pub problems: &'a [String],
    /// The report.
    #[serde(flatten)]
    pub report: &'a Report,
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
