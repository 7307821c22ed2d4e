//! The settings that a trigger is built with. A user writes them in `phaze.toml`, and the trigger keeps them.
//!
//! ```
//! use phaze_settings::Config;
//!
//! let config = Config { clock_mhz: Some(80.0), ..Config::default() };
//! config.check()?;
//! assert_eq!(config.options().clock_mhz, 80.158);
//! # Ok::<(), phaze_settings::Error>(())
//! ```

mod bit;
mod config;
mod options;
mod student;

pub use bit::{BinsConfig, BitConfig, Class, Input, PerBin, Wanted};
pub use config::{Config, Formats, MapConfig, Mode, Outputs, ProofConfig, ScoreKind, USUAL_MISS_RATE};
pub use options::{Engine, Family, Options, lhc_clock_mhz};
pub use student::{Collection, Student};

/// A setting that is out of its limits.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// Returns an [`Error`] with a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error(format!($($message)+)));
        }
    };
}
pub(crate) use require;

fn is_fraction(value: f64) -> bool {
    value > 0.0 && value < 1.0
}
