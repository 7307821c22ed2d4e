//! Measures a trigger on events, and shows the result as a page.
//!
//! A sample's [`Answers`] say what the trigger and its teacher made of each event, and [`Samples::measure`] counts a
//! [`Selection`] from them. A build's [`Report`] holds that of its held-out events, and an [`Evaluation`] that of any
//! others. [`page`] and [`evaluation_page`] write them as HTML that loads nothing from outside.
//!
//! ```
//! use phaze_report::Proportion;
//!
//! let misses = Proportion::of((0..1000).map(|event| (event < 3, 1.0)));
//! assert_eq!(misses.to_string(), "0.300% (0.102% to 0.878%)");
//! ```

mod answers;
mod bins;
mod bit;
mod budget;
mod change;
mod checks;
mod curve;
mod evaluation;
mod figures;
mod held_out;
mod html;
mod measure;
mod menu;
mod misses;
mod page;
mod plot;
mod proportion;
mod provenance;
mod rates;
mod selection;
mod summary;
pub mod sweep;
mod versus;
mod words;

pub use answers::{Answered, Answers, agreement_tells};
pub use bins::BinFigures;
pub use bit::{Against, Bit};
pub use budget::{Budget, Outcome};
pub use change::Change;
pub use checks::{broken_rates, uselessness};
pub use evaluation::Evaluation;
pub use figures::{Accuracy, Figures, HeldOut, Losses};
pub use held_out::Unseen;
pub use measure::{Ranked, Rankings, Samples};
pub use menu::{Menu, Rate};
pub use misses::Misses;
pub use page::{AUDIT_CAVEAT, evaluation_page, page};
pub use proportion::Proportion;
pub use provenance::{Basis, Input, Provenance, Size};
pub use rates::{Background, RateChange};
pub use selection::{BitFigures, Curves, Passing, Selection, Signal};
pub use summary::{Published, Report, Rounded, Subject};
pub use versus::{Bin, Binning, Trend};
pub use words::{counted, hertz, percent};
