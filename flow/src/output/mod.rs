//! A command's output, which replaces only what phaze wrote, and never its own input.

mod folder;

use std::{
    fs::{self, File},
    io::{BufWriter, Write},
    path::Path,
};

use anyhow::{Context, Result, ensure};
use phaze_events::Source;

pub use folder::{Folder, Kind};
pub(crate) use folder::{clear, own_files};

/// Writes the file at `path` through `write`. It must not be one of `inputs`, or a part of a trigger.
pub(crate) fn write_file(
    path: &Path,
    inputs: &[&Path],
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let attempt = || {
        // A pipe or a terminal cannot be replaced.
        if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
            let mut buffer = BufWriter::new(File::create(path)?);
            return write(&mut buffer).and_then(|()| Ok(buffer.flush()?));
        }
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let is_input = inputs.iter().any(|input| fs::canonicalize(input).is_ok_and(|input| input == target));
        ensure!(!is_input, "it is an input of this command; choose another name");
        ensure!(!folder::is_part_of_a_trigger(&target), "it is a part of a trigger; choose another name");
        phaze_files::write(&target, write)
    };
    attempt().with_context(|| format!("cannot write {}", path.display()))
}

/// The files that an output must not replace: each `FILE` of `FILE[:NAME]`.
pub(crate) fn input_files(source: &Source) -> Vec<&Path> {
    let others = source.labels.iter().chain(&source.weights).map(Path::new);
    let named = source.files.iter().map(|path| path.as_path()).chain(others);
    let without_name = named.clone().filter_map(|path| Some(Path::new(path.to_str()?.rsplit_once(':')?.0)));
    named.chain(without_name).collect()
}
