//! The file formats, told apart by their first bytes.

mod array;
mod cell;
mod container;
mod dialect;
mod frame;
mod hdf5;
pub mod npy;
mod npz;
mod parquet;
mod text;

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

use self::container::Container;
use crate::columns::narrow;
use crate::table::{Table, guarded};
use crate::wanted::Wanted;
use crate::{Error, Result, fail};

/// A command that turns a flat tree into an array per branch.
const FROM_ROOT: &str = "python -c \"import sys, numpy, uproot; f = uproot.open(sys.argv[1]); \
    tree = f[f.keys(filter_classname=['TTree', '*RNTuple'])[0]]; \
    numpy.savez(sys.argv[2], **tree.arrays(library='np'))\" events.root events.npz";

/// Parts `FILE:NAME`. A file whose own name has a colon wins.
pub fn split(spec: &Path) -> (&Path, Option<&str>) {
    let text = spec.to_str().filter(|_| !spec.exists()).unwrap_or_default();
    let mut parts = text.rmatch_indices(':').map(|(at, _)| (Path::new(&text[..at]), Some(&text[at + 1..])));
    parts.find(|(path, _)| path.is_file()).unwrap_or((spec, None))
}

/// Opens `FILE[:NAME]` for `job`, and puts the file's name before any error.
pub fn with_table<T>(spec: &Path, wanted: &Wanted, job: impl FnOnce(&mut Table) -> Result<T>) -> Result<T> {
    let (path, name) = split(spec);
    let result = guarded(|| open(path, name, wanted)).and_then(|mut table| job(&mut table));
    result.map_err(|error| Error(format!("{}: {error}", spec.display())))
}

fn open(path: &Path, name: Option<&str>, wanted: &Wanted) -> Result<Table> {
    if !path.metadata()?.is_file() {
        fail!("it is a folder or a pipe; expected a file of events");
    }
    let mut file = File::open(path)?;
    let mut start = Vec::new();
    file.by_ref().take(1024).read_to_end(&mut start)?;
    file.rewind()?;
    let table = match &start[..] {
        [] => fail!("the file is empty; expected events"),
        [0x93, ..] => npy::open(file)?,
        [b'P', b'K', 3 | 5, ..] => {
            return Container { format: "npz", members: npz::members(file)?, ordered: true, wanted }.table(name);
        }
        // A user block, as MATLAB writes, can stand before the signature.
        _ if [0, 512].iter().any(|&at| start.get(at..at + 4) == Some(b"\x89HDF")) => {
            return Container { format: "HDF5", members: hdf5::members(path)?, ordered: false, wanted }.table(name);
        }
        [b'P', b'A', b'R', b'1', ..b'\t' | 0x0e..b' ', ..] => parquet::open(file)?,
        [b'r', b'o', b'o', b't', 0, ..] => fail!("ROOT files are not read; convert its first tree with\n  {FROM_ROOT}"),
        [0x1f, 0x8b, ..] => fail!("it is compressed with gzip; unpack it with gunzip first"),
        _ => text::open(file)?,
    };
    // In a file of one table, the name chooses columns.
    match name {
        Some(name) => narrow(table, name),
        None => Ok(table),
    }
}
