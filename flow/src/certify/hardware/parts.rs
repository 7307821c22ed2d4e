//! The four folders of generated files, as a tool would see them.

use std::{collections::BTreeMap, fmt, path::Path};

use anyhow::{Result, ensure};
use phaze_files::MIB;
use phaze_trigger::Trigger;
use serde::Serialize;
use walkdir::{DirEntry, WalkDir};

use crate::read;

/// The endings that simulators and synthesis tools read.
#[rustfmt::skip]
const DESIGN: &[&str] = &[
    "v", "sv", "vh", "svh", "vp", "svp", "vlt", "vhd", "vhdl", "edf", "edif", "dcp", "xci", "tcl", "xdc", "sdc", "lpf", "xml",
];
/// Those that a compiler reads. It prefers a precompiled header to the header itself.
const SOURCE: &[&str] = &["h", "hh", "hpp", "hxx", "inc", "c", "cc", "cpp", "cxx", "gch", "pch"];
/// The standard headers that the emulator includes.
#[rustfmt::skip]
const STANDARD: &[&str] = &[
    "algorithm", "any", "array", "charconv", "cmath", "cstddef", "cstdint", "cstdlib", "fstream", "iostream", "istream",
    "sstream", "stdexcept", "string", "type_traits", "vector",
];
/// The limits for all of one part.
const MAX_FILES: usize = 4096;
const MAX_BYTES: u64 = 1024 * MIB;

/// A folder of generated files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// The core's Verilog.
    Rtl,
    /// The shells around it, with their registers' tables.
    Shell,
    /// The VHDL package and wrappers.
    Vhdl,
    /// The C++ emulator.
    Emulator,
}

/// Each file's text, by its path within a part.
pub(super) type Files = BTreeMap<String, String>;

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Part {
    /// In the order of their numbers.
    pub(super) const ALL: [Self; 4] = [Self::Rtl, Self::Shell, Self::Vhdl, Self::Emulator];

    /// The files of this part of `trigger` that a tool would pick up. Notes, backups and
    /// programs are left out, and a checkout's Windows line ends make no difference.
    pub(super) fn of(self, trigger: &Trigger) -> Result<Files> {
        let Some(folder) = trigger.origin() else { return Ok(self.among(trigger.unsaved())) };
        let (root, mut files, mut room) = (folder.join(self.to_string()), Files::new(), MAX_BYTES);
        if !root.exists() {
            return Ok(files);
        }
        let shown = |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
        for entry in WalkDir::new(&root).follow_links(true).into_iter().filter_entry(shown) {
            let entry = entry?;
            if entry.depth() > 0 && self.is_source(&entry) {
                read::within(entry.path(), || {
                    ensure!(files.len() < MAX_FILES, "{self}/ has more files than the limit of {MAX_FILES}");
                    // A folder with such a name holds precompiled headers.
                    let bytes =
                        if entry.file_type().is_dir() { Vec::new() } else { phaze_files::read(entry.path(), room)? };
                    room -= bytes.len() as u64;
                    let name = entry.path().strip_prefix(&root)?.display().to_string();
                    files.insert(name, String::from_utf8_lossy(&bytes).replace("\r\n", "\n"));
                    Ok(())
                })?;
            }
        }
        Ok(files)
    }

    fn is_source(self, entry: &DirEntry) -> bool {
        let name = entry.file_name().to_string_lossy();
        let ending = entry.path().extension().map(|ending| ending.to_string_lossy().to_lowercase());
        match (self, ending.as_deref()) {
            (Self::Rtl | Self::Vhdl, Some(ending)) => DESIGN.contains(&ending),
            (Self::Shell, Some(ending)) => DESIGN.contains(&ending) || entry.depth() == 1 && SOURCE.contains(&ending),
            (Self::Emulator, Some(ending)) => entry.depth() == 1 && (SOURCE.contains(&ending) || name == "map.txt"),
            // On the include path, such a file would stand in for a standard header.
            (Self::Emulator, None) => entry.depth() == 1 && STANDARD.contains(&&*name),
            (_, None) => false,
        }
    }

    /// Those of a trigger's `files` that are in this part.
    pub(super) fn among<'a>(self, files: impl Iterator<Item = (&'a Path, &'a [u8])>) -> Files {
        let own = files.filter_map(|(path, text)| Some((path.strip_prefix(self.to_string()).ok()?, text)));
        own.map(|(name, text)| (name.display().to_string(), String::from_utf8_lossy(text).into_owned())).collect()
    }

    pub(super) fn missing(self, name: &str) -> String {
        format!("{self}/{name} is missing")
    }

    pub(super) fn added(self, name: &str) -> String {
        format!("{self}/{name} is not the trigger's, but a tool would take it for a part of it; move it out of {self}/")
    }
}

/// How `found` differs from `expected`.
pub(super) fn differences(part: Part, found: &Files, expected: &Files) -> Vec<String> {
    if found.is_empty() {
        return vec![part.missing("")];
    }
    let changed = expected.iter().filter_map(|(name, text)| match found.get(name) {
        None => Some(part.missing(name)),
        Some(own) if own == text => None,
        Some(own) => {
            let line = 1 + own.lines().zip(text.lines()).take_while(|(own, right)| own == right).count();
            Some(format!("{part}/{name} is not what the early exit gives, from line {line} on"))
        }
    });
    changed.chain(found.keys().filter(|&name| !expected.contains_key(name)).map(|name| part.added(name))).collect()
}
