//! What a report was made from, and how large the hardware is.

use std::fmt;

use phaze_codegen::Cells;
use serde::{Deserialize, Serialize};

use crate::words::grouped;

/// What a reviewer needs to make the report again, beside the trigger's settings.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Provenance {
    /// The version of phaze.
    pub version: String,
    /// What it read.
    pub inputs: Vec<Input>,
}

/// A file or a column that was read.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Input {
    /// What it served as.
    pub role: String,
    /// Its name, without its folder.
    pub name: String,
}

impl Provenance {
    /// This version, with these `inputs`.
    pub fn new(inputs: Vec<Input>) -> Self {
        Self { version: env!("CARGO_PKG_VERSION").into(), inputs }
    }
}

/// The size of a trigger's hardware.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Size {
    /// Its cells.
    #[serde(flatten)]
    pub cells: Cells,
    /// Who counted them.
    #[serde(flatten)]
    pub basis: Basis,
}

/// Where a count of cells comes from.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "basis")]
#[allow(missing_docs, reason = "each variant's comment names its fields")]
pub enum Basis {
    /// The code generator, for the core alone.
    Estimated,
    /// Synthesis, for the core in the shell of `board`.
    Synthesised { board: String },
    /// Place and route of the same, which reached `fmax_mhz`, and met all its timing or not.
    Routed { board: String, fmax_mhz: f64, timing_met: bool },
}

impl Basis {
    /// The one word for it.
    pub fn word(&self) -> &'static str {
        match self {
            Self::Estimated => "estimated",
            Self::Synthesised { .. } => "synthesised",
            Self::Routed { .. } => "routed",
        }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [luts, registers, rams] = [self.cells.luts, self.cells.registers, self.cells.block_rams].map(grouped);
        write!(f, "{luts} LUTs, {registers} registers, {rams} block RAMs ({}", self.basis.word())?;
        match &self.basis {
            Basis::Estimated => write!(f, ", without a shell)"),
            Basis::Synthesised { board } => write!(f, " with the shell of {board})"),
            Basis::Routed { board, fmax_mhz, timing_met } => {
                let timing = if *timing_met { "met" } else { "NOT MET" };
                write!(f, " with the shell of {board}; timing {timing}, reaching {fmax_mhz:.1} MHz)")
            }
        }
    }
}
