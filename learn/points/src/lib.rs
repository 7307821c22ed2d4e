//! Fits a trigger's working points to a sample of events.
//!
//! A [`Sample`] holds events with the teacher's [`Outputs`], split into those that fit the trigger and those that
//! judge it. Each [`WorkingPoint`] turns one `[[bit]]` into a cut, and a [`HeldOutMap`] is the map as it is before the
//! held-out events vote.
//!
//! ```
//! use phaze_map::Decision;
//! use phaze_points::Outputs;
//!
//! let outputs = Outputs::of_scores(&[0.9, 0.8, 0.1, 0.7], 2, None, None)?;
//! // The columns do not add up to one, so they are independent labels.
//! let rule = outputs.default_rule(&["muon".into(), "jet".into()])?;
//! assert_eq!([0, 1].map(|event| outputs.decide(&rule, event)), [Decision(0b11), Decision(0b10)]);
//! # Ok::<(), phaze_points::Error>(())
//! ```

mod bins;
mod bit;
mod codes;
mod cut;
mod held_out;
mod outputs;
mod repeats;
mod sample;
mod scale;
mod shares;
mod working_point;

pub use bit::positions;
pub use codes::Codes;
pub use held_out::HeldOutMap;
pub use outputs::{Outputs, default_rule};
pub use sample::Sample;
pub use working_point::{Part, WorkingPoint};

/// Why working points cannot be fitted.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The settings do not fit the teacher or the events.
    #[error("{0}")]
    Unfit(String),
    /// One bit's do not.
    #[error("trigger bit {name:?}: {problem}")]
    Bit {
        /// The bit.
        name: String,
        /// What is wrong.
        problem: String,
    },
    /// The votes give no map.
    #[error(transparent)]
    Map(#[from] phaze_map::Error),
}

impl Error {
    /// The same, in the bin with this `name`, unless that is empty.
    fn within(self, name: &str) -> Self {
        if name.is_empty() { self } else { Self::Unfit(format!("for {name}, {self}")) }
    }
}

/// Returns an [`Error::Unfit`] with a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Unfit(format!($($message)+)));
        }
    };
}
pub(crate) use require;

/// Whole `events` in runs of about two million values, which bounds the memory and paces reports of progress.
fn chunks(events: &phaze_net::Events) -> std::slice::Chunks<'_, i32> {
    events.values().chunks((1usize << 21).div_ceil(events.width()) * events.width())
}
