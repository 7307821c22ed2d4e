//! The files of a trigger, in memory or in a folder.

use std::{
    collections::BTreeMap,
    fs,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    sync::Arc,
};

use phaze_files::{MIB, Pin};

use crate::{Cause, Error};

/// The version of the format that is written.
pub const FORMAT: u32 = 2;

/// What the trigger is, and the digests of its other parts.
pub const MANIFEST: &str = "trigger.json";
/// The early exit.
pub const EARLY_EXIT: &str = "early_exit.json";
/// The integer full model.
pub const MODEL: &str = "model.bin";
/// Each entry's code and votes.
pub const VOTES: &str = "votes.json";
/// The map's words.
pub const MAP: &str = "map.hex";
/// A few build events.
pub const TEST_EVENTS: &str = "test_events.npy";
/// What the build measured.
pub const REPORT: &str = "report.json";
/// The folder of the core's Verilog.
pub const RTL: &str = "rtl";
/// The folder of the shells.
pub const SHELL: &str = "shell";
/// The folder of the VHDL wrapper.
pub const VHDL: &str = "vhdl";
/// The folder of the C++ emulator.
pub const EMULATOR: &str = "emulator";
/// The folder that `prove` writes.
pub const CERTIFICATE: &str = "certificate";

/// The secret under which a certificate hides the full model.
pub const KEY: &str = "proof.key";

/// The largest that a file may be.
fn limit(name: &Path) -> u64 {
    MIB * match name.to_str() {
        Some(MANIFEST | TEST_EVENTS) => 64,
        Some(VOTES) => 4096,
        _ => 1024,
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Files {
    Memory(BTreeMap<PathBuf, Arc<[u8]>>),
    /// They are read when they are needed, and only from the folder that was opened.
    Folder(Pin),
}

impl Files {
    pub fn folder(&self) -> Option<&Path> {
        match self {
            Self::Memory(_) => None,
            Self::Folder(pin) => Some(pin.path()),
        }
    }

    /// The error for the file `name`.
    pub fn blame(&self, name: impl AsRef<Path>, cause: impl Into<Cause>) -> Error {
        Error::File { path: self.folder().unwrap_or("".as_ref()).join(name), cause: cause.into() }
    }

    /// Refuses a pipe or a huge file now, and not only when some long step comes to need it.
    pub fn screen(&self) -> Result<(), Error> {
        let Some(folder) = self.folder() else { return Ok(()) };
        // Most commands can do without a folder that they cannot list.
        let core =
            self.list(RTL).into_iter().flatten().filter(|name| name.extension().is_some_and(|ending| ending == "v"));
        let mut names = [MODEL, VOTES, TEST_EVENTS, REPORT].into_iter().map(PathBuf::from).chain(core);
        names.try_for_each(|name| {
            phaze_files::screen(&folder.join(&name), limit(&name)).map_err(|error| self.blame(name, error))
        })
    }

    /// What `parse` makes of the file `name`.
    pub fn read<T>(&self, name: impl AsRef<Path>, parse: impl FnOnce(&[u8]) -> Result<T, Cause>) -> Result<T, Error> {
        let name = name.as_ref();
        let parsed = match self {
            Self::Memory(files) => files.get(name).ok_or_else(|| missing().into()).and_then(|content| parse(content)),
            Self::Folder(pin) => {
                let content = phaze_files::read(&pin.path().join(name), limit(name));
                pin.check()?;
                content.map_err(Cause::from).and_then(|content| parse(&content))
            }
        };
        parsed.map_err(|cause| self.blame(name, cause))
    }

    /// The paths of the files in `subfolder`, in order; none if there is no such folder.
    pub fn list(&self, subfolder: &str) -> Result<Vec<PathBuf>, Error> {
        let mut names = match self {
            Self::Memory(files) => files.keys().filter(|name| name.starts_with(subfolder)).cloned().collect(),
            Self::Folder(pin) => {
                let entries = pin.read(|folder| fs::read_dir(folder.join(subfolder))?.collect::<io::Result<Vec<_>>>());
                let entries = match entries {
                    Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
                    entries => entries.map_err(|error| self.blame(subfolder, error))?,
                };
                let files = entries.iter().filter(|entry| !entry.path().is_dir());
                files.map(|entry| Path::new(subfolder).join(entry.file_name())).collect::<Vec<_>>()
            }
        };
        names.sort();
        Ok(names)
    }
}

fn missing() -> io::Error {
    ErrorKind::NotFound.into()
}

/// Parses JSON.
pub fn json<T: serde::de::DeserializeOwned>(content: &[u8]) -> Result<T, Cause> {
    Ok(serde_json::from_slice(content)?)
}

/// Parses UTF-8.
pub fn text(content: &[u8]) -> Result<String, Cause> {
    Ok(str::from_utf8(content)?.into())
}
