//! Measures a trigger on events, and shows the result as a page.
//!
//! [`Figures`] are measured on the events that a build held out. A [`Report`] adds what the build knows of the model
//! and the hardware, and [`page`] writes it as HTML that loads nothing from outside.
//!
//! ```
//! use phaze_report::Proportion;
//!
//! let misses = Proportion::of((0..1000).map(|event| (event < 3, 1.0)));
//! assert_eq!(misses.to_string(), "0.300% (0.102% to 0.878%)");
//! ```

mod budget;
mod change;
mod checks;
mod figures;
mod html;
mod measure;
mod page;
mod plot;
mod proportion;
mod rates;
mod summary;
pub mod sweep;
mod words;

pub use budget::{Budget, Outcome};
pub use change::Change;
pub use checks::{Passed, uselessness};
pub use figures::{Accuracy, BitFigures, Figures, HeldOut, Losses, Passing};
pub use page::{AUDIT_CAVEAT, Subject, page};
pub use proportion::Proportion;
pub use rates::{Background, RateChange};
pub use summary::{Report, Rounded};
pub use words::{counted, percent};
