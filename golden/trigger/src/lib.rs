//! A trigger: its early exit and map, and the files that store it. `docs/configuration.md` describes those.
//!
//! A [`Trigger`] is made from its [`Contents`] in memory, or opened from a folder, and is the same to use either way.
//! A folder of any released format opens.
//!
//! ```
//! use phaze_trigger::Trigger;
//!
//! let trigger = Trigger::open("../../tests/stored/format-1".as_ref())?;
//! let answers = trigger.golden().run(trigger.test_events()?.values());
//! assert!(answers.iter().all(|answer| answer.lookup.decision.is_some()));
//! # Ok::<(), phaze_trigger::Error>(())
//! ```

mod contents;
pub mod files;
mod format1;
mod manifest;
mod open;
mod trigger;

use std::path::PathBuf;

pub use contents::Contents;
pub use manifest::{EventSet, Hardware, Manifest, Side};
pub use trigger::Trigger;

/// Why a trigger cannot be made or used.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// One of its files is missing, damaged or too large.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: Cause,
    },
    /// It is not the kind of trigger that was needed.
    #[error("{0}")]
    Unsuitable(String),
    /// Its folder cannot be read, or was replaced meanwhile.
    #[error(transparent)]
    Folder(#[from] std::io::Error),
    /// Its votes give no map.
    #[error(transparent)]
    Map(#[from] phaze_map::Error),
}

/// What is wrong with a file.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;
