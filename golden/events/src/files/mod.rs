//! The file formats, told apart by their first bytes.

mod array;
mod dialect;
pub mod npy;
mod text;

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

use crate::columns::Finder;
use crate::table::{Role, Table, guarded};
use crate::{Error, Result, fail};

/// Parts `FILE:NAME`. A file whose own name has a colon wins.
pub fn split(spec: &Path) -> (&Path, Option<&str>) {
    let text = spec.to_str().filter(|_| !spec.exists()).unwrap_or_default();
    let mut parts = text.rmatch_indices(':').map(|(at, _)| (Path::new(&text[..at]), Some(&text[at + 1..])));
    parts.find(|(path, _)| path.is_file()).unwrap_or((spec, None))
}

/// Opens `FILE[:NAME]` for `job`, and puts the file's name before any error. `width`, the number
/// of columns wanted, can choose among a file's arrays.
pub fn with_table<T>(spec: &Path, width: Option<usize>, job: impl FnOnce(&mut Table) -> Result<T>) -> Result<T> {
    let (path, name) = split(spec);
    let result = guarded(|| open(path, name, width)).and_then(|mut table| job(&mut table));
    result.map_err(|error| Error(format!("{}: {error}", spec.display())))
}

fn open(path: &Path, name: Option<&str>, _width: Option<usize>) -> Result<Table> {
    if !path.metadata()?.is_file() {
        fail!("it is a folder or a pipe; expected a file of events");
    }
    let mut file = File::open(path)?;
    let mut start = Vec::new();
    file.by_ref().take(1024).read_to_end(&mut start)?;
    file.rewind()?;
    let mut table = match &start[..] {
        [] => fail!("the file is empty; expected events"),
        [0x93, ..] => npy::open(file)?,
        _ => text::open(file)?,
    };
    // In a file of one table, the name chooses columns.
    if let Some(name) = name {
        let chosen = Finder::new(&table.columns).find_all(name)?;
        if !chosen.is_sorted() {
            fail!("FILE:NAME cannot reorder columns; use --columns");
        }
        for (index, column) in table.columns.iter_mut().enumerate() {
            if column.role == Role::Feature && !chosen.contains(&index) {
                column.role = Role::Beside;
            }
        }
    }
    Ok(table)
}
