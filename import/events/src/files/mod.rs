//! The file formats, told apart by their first bytes.

mod array;
mod cell;
mod container;
mod dialect;
mod hdf5;
mod list;
mod memory;
pub mod npy;
mod npz;
mod packed;
mod parquet;
mod remote;
mod root;
mod text;

use std::fs::File;
use std::io::{Read, Seek};
use std::path::Path;

use self::npz::Archive;
pub use self::parquet::folder::{is_parquet_folder, parquet_parts};
use crate::columns::narrow;
use crate::table::{Table, guarded};
use crate::wanted::Wanted;
use crate::{Data, Error, Result, fail};

/// How files begin that are not read, and what to do with them.
const FOREIGN: [(&[u8], &str); 6] = [
    (b"MATLAB 5.0 MAT-file", "a MATLAB file of version 5 to 7; save it with -v7.3"),
    (b"ARROW1\0", "an Arrow or Feather file; save it as Parquet"),
    (b"\x80\x04\x95", "a Python pickle; save the events as npz or Parquet"),
    (b"\x80\x05\x95", "a Python pickle; save the events as npz or Parquet"),
    (b"\x0e\x03\x13\x01", "an HDF4 file; convert it with h4toh5"),
    (b"\x04\x22\x4d\x18", "compressed with LZ4; unpack it first"),
];

/// Parts `FILE:NAME`. A file whose own name has a colon wins.
pub fn split(spec: &Path) -> (&Path, Option<&str>) {
    let text = spec.to_str().filter(|_| !spec.exists()).unwrap_or_default();
    let mut parts = text.rmatch_indices(':').map(|(at, _)| (Path::new(&text[..at]), Some(&text[at + 1..])));
    parts.find(|(path, _)| path.is_file() || is_parquet_folder(path)).unwrap_or((spec, None))
}

/// Opens `data` for `job`, and puts its name before any error.
pub fn with_table<T>(data: &Data, wanted: &Wanted, job: impl FnOnce(&mut Table) -> Result<T>) -> Result<T> {
    let table = match data {
        Data::File(spec) => {
            let (path, name) = split(spec);
            guarded(|| open(path, name, wanted))
        }
        Data::Memory { arrays, .. } => memory::open(arrays, wanted),
    };
    table.and_then(|mut table| job(&mut table)).map_err(|error| Error(format!("{data}: {error}")))
}

fn open(path: &Path, name: Option<&str>, wanted: &Wanted) -> Result<Table> {
    // In a file of one table, the name chooses columns.
    let narrowed = |table| if let Some(name) = name { narrow(table, name) } else { Ok(table) };
    if path.is_dir() {
        return narrowed(parquet::folder::open(path, wanted)?);
    }
    if !path.metadata()?.is_file() {
        fail!("it is a pipe or a device; expected a file of events");
    }
    let mut file = File::open(path)?;
    let mut start = Vec::new();
    file.by_ref().take(32).read_to_end(&mut start)?;
    file.rewind()?;
    narrowed(match &start[..] {
        [] => fail!("the file is empty; expected events"),
        [0x93, ..] => npy::open(file)?,
        [b'P', b'K', 3 | 5, ..] => match npz::open(file, wanted)? {
            Archive::Arrays(arrays) => return arrays.table(name),
            Archive::File(unpacked) => text::open(unpacked, Some("zip"))?,
        },
        _ if parquet::is_parquet(&start) => parquet::open(file, wanted)?,
        [b'r', b'o', b'o', b't', 0, ..] => return root::open(path, name, wanted),
        _ if let Some((compression, unpacked)) = packed::unpacked(&start, &file)? => {
            text::open(unpacked, Some(compression))?
        }
        _ if hdf5::is_hdf5(&file) => return hdf5::open(path, name, wanted),
        _ if let Some((_, advice)) = FOREIGN.iter().find(|(magic, _)| start.starts_with(magic)) => {
            fail!("it is {advice}")
        }
        _ => text::open(file, None)?,
    })
}
