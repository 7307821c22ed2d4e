//! What the tools made of a design.

use std::{fmt, path::PathBuf};

use serde::Serialize;

use super::critical_path::PathStage;

/// The cells of a core and its shell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Resources {
    /// LUT sites; on the ECP5, carry cells included.
    pub luts: u64,
    /// Flip-flops.
    pub flip_flops: u64,
    /// Block RAMs.
    pub block_rams: u64,
    /// UltraRAMs.
    pub ultra_rams: u64,
    /// Multipliers.
    pub dsps: u64,
}

impl From<[u64; 5]> for Resources {
    fn from([luts, flip_flops, block_rams, ultra_rams, dsps]: [u64; 5]) -> Self {
        Self { luts, flip_flops, block_rams, ultra_rams, dsps }
    }
}

/// What places and routes a design on the ECP5.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Router {
    /// phaze's own placer and router, for a trigger with tables.
    Phaze,
    /// nextpnr's static placer and its first router, which can stall on dense adders.
    Router1,
    /// That placer and the second router, which clocks a tenth lower.
    Router2,
}

impl fmt::Display for Router {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Phaze => "phaze's floorplan and router",
            Self::Router1 => "nextpnr's router1",
            Self::Router2 => "nextpnr's router2",
        })
    }
}

/// What the tools made of a design.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Implemented {
    /// The highest trigger clock that the routed design meets; none if it was not routed.
    pub fmax_mhz: Option<f64>,
    /// The same on the ECP5, if its block RAM is as slow as on plain grade 8.
    pub cautious_fmax_mhz: Option<f64>,
    /// Whether it meets the clock that was asked for, and every other; none if that was not checked.
    pub timing_met: Option<bool>,
    /// The placer's seed that gave this timing, on the ECP5.
    pub seed: Option<u32>,
    /// The router that did.
    pub router: Option<Router>,
    /// Its size.
    #[serde(flatten)]
    pub resources: Resources,
    /// The routed critical path.
    pub critical_path: Vec<PathStage>,
    /// The bitstream, if one was written.
    pub bitstream: Option<PathBuf>,
}
