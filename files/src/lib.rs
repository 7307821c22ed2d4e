//! Files and folders that have one writer, and appear whole or not at all.
//!
//! A writer takes a [`Lock`] when it starts. It fills a file or a [`Stage`] beside the target under a
//! hidden name, and one rename puts that in place. A reader takes no lock: it [`Pin`]s the folder, and
//! so finds out if that was replaced meanwhile. No error here names its path, which the caller knows.
//!
//! ```
//! use std::{fs, io};
//! use phaze_files::{Lock, Readers, Stage};
//!
//! let scratch = tempfile::tempdir()?;
//! let (folder, file) = (scratch.path().join("folder"), scratch.path().join("folder/file"));
//! let lock = Lock::exclusive(&folder)?;
//! assert!(Lock::exclusive(&folder).is_err());
//! let stage = Stage::new(&lock)?;
//! stage.add("file".as_ref(), b"first")?;
//! assert!(!folder.exists());
//! stage.publish()?;
//!
//! let cut_short = |file: &mut dyn io::Write| file.write_all(b"sec").and(Err(io::Error::other("cut short")));
//! assert!(phaze_files::write(&file, Readers::ANYONE, cut_short).is_err() && fs::read(&file)? == b"first");
//! # Ok::<(), io::Error>(())
//! ```

mod litter;
mod lock;
mod names;
mod read;
mod readers;
mod stage;
mod write;

pub use litter::{Scratch, clean_up_on_signals, remove_litter};
pub use lock::Lock;
pub use names::{HIDDEN, MARKER, cache, is_litter, parent, resolve, same_file};
pub use read::{MIB, Pin, copy, open, read, read_text, screen};
pub use readers::Readers;
pub use stage::Stage;
pub use write::{sync_name, write, write_at};
