//! What a user chooses about the hardware.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::Error;

/// The LHC's bunch crossings in a microsecond.
const CROSSING_MHZ: f64 = 40.079;

/// The clock that `mhz` stands for. Physicists say "80 MHz" for twice the LHC's clock, which is 80.158 MHz, so a
/// multiple of 40, and anything between it and the true multiple, means that multiple. Any other clock means itself.
pub fn lhc_clock_mhz(mhz: f64) -> f64 {
    let multiple = (mhz / 40.0).floor();
    mhz.max((multiple * CROSSING_MHZ * 1000.0).round() / 1000.0)
}

/// The FPGA family whose delays place the registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Family {
    /// Lattice ECP5-5G. Fitted to paths routed by nextpnr.
    #[default]
    #[serde(alias = "Ecp5", alias = "ECP5")]
    Ecp5,
    /// AMD UltraScale+, speed grade -2. An estimate that Vivado has not checked.
    #[serde(alias = "UltraScale", alias = "ULTRASCALE")]
    UltraScale,
}

/// How the hardware computes the fingerprint.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    /// Rabin's remainder over GF(2). A short code is its own remainder, and addresses the map directly.
    #[default]
    #[serde(alias = "Rabin", alias = "RABIN")]
    Rabin,
    /// A polynomial over the Goldilocks field, as a sum of table rows, one for each few code bits.
    #[serde(alias = "Barycentric", alias = "BARYCENTRIC")]
    Barycentric,
    /// The same polynomial by Estrin's tree, as in the PHAZE paper.
    #[serde(alias = "Estrin", alias = "ESTRIN")]
    Estrin,
}

impl Engine {
    /// Every engine that the code generator has.
    pub const ALL: [Self; 3] = [Self::Rabin, Self::Barycentric, Self::Estrin];

    /// The clock that the engine is generated for unless another is asked for.
    pub fn usual_clock_mhz(self) -> f64 {
        lhc_clock_mhz(match self {
            Self::Rabin => 160.0,
            Self::Barycentric => 80.0,
            Self::Estrin => 120.0,
        })
    }
}

impl fmt::Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Rabin => "rabin",
            Self::Barycentric => "barycentric",
            Self::Estrin => "estrin",
        })
    }
}

impl FromStr for Engine {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let engine = Self::ALL.into_iter().find(|engine| text.eq_ignore_ascii_case(&engine.to_string()));
        engine.ok_or_else(|| Error("the fingerprint engine must be rabin, barycentric or estrin".into()))
    }
}

/// The slot that a core is generated for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Options {
    /// Starts the name of every module.
    pub name: String,
    /// The clock that the registers are placed for.
    pub clock_mhz: f64,
    /// The latency in cycles that the core must have. A shorter core is padded.
    pub max_latency: Option<usize>,
    /// The fingerprint engine.
    pub engine: Engine,
    /// Whose delays place the registers.
    pub family: Family,
    /// The width of the user's tag, which travels with each event.
    pub tag_bits: u32,
}

impl Default for Options {
    fn default() -> Self {
        let (engine, family): (Engine, Family) = Default::default();
        Self {
            name: "trigger".into(),
            clock_mhz: engine.usual_clock_mhz(),
            max_latency: None,
            engine,
            family,
            tag_bits: 12,
        }
    }
}

impl Options {
    /// The clock's period in nanoseconds.
    pub fn period(&self) -> f64 {
        1000.0 / self.clock_mhz
    }

    /// Checks each setting's limits.
    pub fn check(&self) -> Result<(), Error> {
        let word = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let identifier =
            self.name.starts_with(|first: char| first.is_ascii_alphabetic()) && self.name.split('_').all(word);
        let problem = if !identifier || self.name.len() > 48 {
            format!(
                "`name` is {:?}; expected up to 48 letters and digits, a letter first, with single underscores between",
                self.name
            )
        } else if !(1.0..=1000.0).contains(&self.clock_mhz) {
            format!("`clock_mhz` is {}; expected 1 to 1000", self.clock_mhz)
        } else if self.max_latency.is_some_and(|cycles| !(1..=500).contains(&cycles)) {
            "`max_latency` must be 1 to 500 cycles".into()
        } else if !(1..=32).contains(&self.tag_bits) {
            format!("`tag_bits` is {}; expected 1 to 32", self.tag_bits)
        } else {
            return Ok(());
        };
        Err(Error(problem))
    }
}
