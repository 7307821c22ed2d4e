//! Readers for event files: npy, npz, delimited text, Parquet, HDF5 and ROOT.
//!
//! A [`Source`] names the files, or arrays in memory, and their columns. [`Source::scan`] surveys them, which gives
//! automatic formats and a sample to calibrate a model on. [`Source::read`] then streams them into
//! integers, and never holds more than a block of floats.
//!
//! ```
//! use phaze_events::Source;
//!
//! let folder = tempfile::tempdir()?;
//! let path = folder.path().join("events.csv");
//! std::fs::write(&path, "pt,eta,class\n31.5,-1.25,b\n78.0,0.5,s\n")?;
//!
//! let source = Source { labels: Some("class".into()), ..Source::new([&path]) };
//! let features = source.scan(0)?.features();
//! let loaded = source.read(&features)?;
//! assert_eq!(features[1].format.value(loaded.events.row(0)[1]), -1.25);
//! assert_eq!(loaded.labels.unwrap().classes(None)?, [0, 1]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod choice;
mod columns;
mod data;
mod files;
mod labels;
mod names;
mod scores;
mod side;
mod source;
mod spelling;
mod survey;
mod table;
mod walk;
mod wanted;

pub use choice::Input;
pub use data::{Array, Data, Lent, Values};
pub use files::{is_parquet_folder, npy::write_npy, parquet_parts};
pub use labels::Labels;
pub use scores::{Scores, read_scores};
pub use side::{Beside, names_a_file, read_labels, read_weights};
pub use source::{Loaded, Source};
pub use spelling::{parse_format, spell_format};
pub use survey::{Spread, Survey};

/// The most events in one [`Source`].
pub const MAX_EVENTS: usize = 1 << 30;
/// The most values, events times features, in one [`Source`]: 16 GiB as integers.
pub const MAX_VALUES: usize = 1 << 32;
/// The most columns in a file.
pub const MAX_COLUMNS: usize = phaze_net::MAX_FAN_IN;

/// A file that cannot be read as asked. The message names the file, the place and what to do.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

type Result<T, E = Error> = std::result::Result<T, E>;

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        match error.kind() {
            std::io::ErrorKind::UnexpectedEof => Self("the file is cut short; copy or write it again".into()),
            _ => Self(error.to_string()),
        }
    }
}

/// Returns an [`Error`] with a formatted message.
macro_rules! fail {
    ($($message:tt)+) => { return Err($crate::Error(format!($($message)+))) };
}
pub(crate) use fail;

/// The first few of `names`, quoted, for a message.
fn listed(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut names = names.into_iter().map(|name| format!("{:?}", name.as_ref().chars().take(60).collect::<String>()));
    let shown = names.by_ref().take(24).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
