//! A command's output: locked from the start, written whole, and never in place of an input or of
//! what phaze stores. `docs/folders.md` states the rules.

mod file;
mod folder;
mod guard;
mod listing;

pub use file::OutputFile;
pub use folder::Folder;
pub(crate) use folder::clear;
pub use guard::{check, input_files};
pub use listing::Kind;
pub(crate) use listing::own_files;
pub use phaze_files::{Readers, clean_up_on_signals};
