//! Whether all of a dataset's values are there. The library would fill any gap without a word.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_char};
use std::ops::Range;
use std::path::{Path, PathBuf};

use hdf5_metno::dataset::{DatasetCreate, FillValue, Layout};
use hdf5_metno::{Dataset, Dataspace};
use hdf5_metno_sys::{h5i::hid_t, h5p, h5s};
use itertools::Itertools;

use super::filters;
use super::library::{self, call, has_chunk, make};
use crate::{Error, Result, fail};

/// The largest chunk, unpacked.
pub const MAX_CHUNK: usize = 1 << 29;
/// How deeply virtual datasets may be made of others.
const MAX_DEPTH: usize = 8;

/// A dataset's storage, which was found whole.
pub struct Storage {
    /// The events in one chunk.
    pub band: usize,
    /// The sources of a virtual dataset. While they are open, the library cannot fail to open them.
    sources: Vec<Dataset>,
}

impl Storage {
    /// Checks `dataset`, whose `axis` counts events.
    pub fn check(dataset: &Dataset, axis: usize) -> Result<Self> {
        let mut storage = Self { band: 1, sources: Vec::new() };
        let checked = storage.add(dataset, axis, 0..usize::MAX, 0);
        checked.map_err(|error| Error(format!("{:?}: {error}", dataset.name())))?;
        Ok(storage)
    }

    fn add(&mut self, dataset: &Dataset, axis: usize, rows: Range<usize>, depth: usize) -> Result<()> {
        let (creation, shape) = (dataset.dcpl()?, dataset.get_shape()?);
        filters::check(&creation)?;
        let rows = rows.start..rows.end.min(shape.get(axis).copied().unwrap_or(1));
        // A writer who sets a fill value means it to stand for what is not written.
        let filled = creation.get_fill_value_defined()? == FillValue::UserDefined;
        let unwritten = match (creation.get_layout()?, creation.get_chunk()?) {
            (_, Some(chunk)) => {
                let bytes = chunk.iter().fold(dataset.dtype()?.size(), |bytes, &length| bytes.saturating_mul(length));
                if bytes > MAX_CHUNK {
                    fail!("a chunk has {bytes} bytes; the limit is {MAX_CHUNK}. Repack it with smaller chunks");
                }
                self.band = self.band.max(chunk[axis]);
                if filled { None } else { unwritten_row(dataset, &shape, &chunk, axis, rows) }
            }
            (Layout::Virtual, _) if depth == MAX_DEPTH => {
                fail!("virtual datasets are nested more than {MAX_DEPTH} deep")
            }
            (Layout::Virtual, _) => {
                if !self.add_sources(dataset, &creation, depth)? && !filled {
                    fail!("a part of this virtual dataset has no source; map all of it, or give it a fill value");
                }
                None
            }
            _ if !creation.get_external()?.is_empty() => check_raw_files(dataset, &creation).map(|()| None)?,
            _ => (!filled && dataset.storage_size() == 0).then_some(0),
        };
        match unwritten {
            Some(row) => {
                fail!("row {row} (from 0) was never written; write the file again, or resize the dataset to its events")
            }
            None => Ok(()),
        }
    }

    /// Checks the sources of a virtual dataset, and tells whether they cover it.
    fn add_sources(&mut self, dataset: &Dataset, creation: &DatasetCreate, depth: usize) -> Result<bool> {
        let (mut count, mut whole, mut covered) = (0, false, None::<Dataspace>);
        call!(h5p::H5Pget_virtual_count, creation.id(), &mut count);
        for index in 0..count {
            let file = source_name(h5p::H5Pget_virtual_filename, creation, index)?;
            let path = source_name(h5p::H5Pget_virtual_dsetname, creation, index)?;
            let place = make!(Dataspace, h5p::H5Pget_virtual_vspace, creation.id(), index);
            let part = make!(Dataspace, h5p::H5Pget_virtual_srcspace, creation.id(), index);
            clip(&place, &dataset.get_shape()?)?;
            let mut add = || {
                let file = if file == "." { dataset.file()? } else { library::open(&locate(dataset, &file)?)? };
                let source = file.dataset(&path).map_err(|_| Error("the file has no such dataset".into()))?;
                let rows = mapped_rows(&source, &part, &place)?;
                self.add(&source, 0, rows, depth + 1).map(|()| self.sources.push(source))
            };
            add().map_err(|error| Error(format!("its source {file}:{path}: {error}")))?;
            match &covered {
                _ if selects_all(&place) => whole = true,
                _ if place.selection_size() == 0 => {}
                Some(covered) => drop(call!(h5s::H5Smodify_select, covered.id(), h5s::H5S_SELECT_OR, place.id())),
                None => covered = Some(place),
            }
        }
        Ok(whole || covered.is_some_and(|covered| covered.selection_size() >= dataset.size()))
    }
}

/// The first of `rows` that has no chunk at all. Other gaps are the padding of short events.
fn unwritten_row(
    dataset: &Dataset,
    shape: &[usize],
    chunk: &[usize],
    axis: usize,
    rows: Range<usize>,
) -> Option<usize> {
    (rows.start - rows.start % chunk[axis]..rows.end).step_by(chunk[axis]).find(|&row| {
        let starts = |other: usize| if other == axis { row..row + 1 } else { 0..shape[other] }.step_by(chunk[other]);
        let mut offsets =
            (0..shape.len()).map(|other| starts(other).map(|start| start as u64)).multi_cartesian_product();
        !offsets.any(|offset| has_chunk(dataset, &offset))
    })
}

type NameOf = unsafe extern "C" fn(hid_t, usize, *mut c_char, usize) -> isize;

/// The name of a source's file or dataset.
fn source_name(name_of: NameOf, creation: &DatasetCreate, index: usize) -> Result<String> {
    let mut name = vec![0u8; 4096];
    call!(name_of, creation.id(), index, name.as_mut_ptr().cast(), name.len() - 1);
    let name = CStr::from_bytes_until_nul(&name).expect("the last byte is zero").to_string_lossy();
    if name.replace("%%", "").contains("%b") {
        fail!("its sources have the pattern {name:?}, so a missing one would go unseen; give those files to --events");
    }
    Ok(name.replace("%%", "%"))
}

fn folder(dataset: &Dataset) -> PathBuf {
    Path::new(&dataset.filename()).with_file_name("")
}

/// The file that the library takes for the source `name`.
fn locate(dataset: &Dataset, name: &str) -> Result<PathBuf> {
    let name = Path::new(name);
    let relative = name.file_name().filter(|_| name.is_absolute()).map_or(name, Path::new);
    let real = Path::new(&dataset.filename()).canonicalize()?.with_file_name(relative);
    let places = [folder(dataset).join(name), folder(dataset).join(relative), relative.into(), real];
    let missing = || Error("there is no such file; put it beside the virtual dataset's".into());
    places.into_iter().find(|place| place.is_file()).ok_or_else(missing)
}

fn selects_all(space: &Dataspace) -> bool {
    // SAFETY: the id is a dataspace's.
    unsafe { h5s::H5Sget_select_type(space.id()) == h5s::H5S_SEL_ALL }
}

/// Cuts the selection of `space`, which may have no end, to `shape`.
fn clip(space: &Dataspace, shape: &[usize]) -> Result<()> {
    if !selects_all(space) && space.ndim() == shape.len() {
        let (start, count) = (vec![0; shape.len()], shape.iter().map(|&length| length as u64).collect_vec());
        let none = std::ptr::null();
        call!(h5s::H5Sselect_hyperslab, space.id(), h5s::H5S_SELECT_AND, start.as_ptr(), none, count.as_ptr(), none);
    }
    Ok(())
}

/// The rows of `source` of which `part` is mapped to `place`, unless it is too small to fill that.
fn mapped_rows(source: &Dataset, part: &Dataspace, place: &Dataspace) -> Result<Range<usize>> {
    let shape = source.get_shape()?;
    clip(part, &shape)?;
    let held = if selects_all(part) { source.size() } else { part.selection_size() };
    if held != place.selection_size() || !selects_all(part) && part.ndim() != shape.len() {
        fail!("it has the shape {shape:?}, which is not what was mapped; make the virtual dataset again");
    }
    if selects_all(part) || held == 0 || shape.is_empty() {
        return Ok(0..usize::MAX);
    }
    let (mut first, mut last) = (vec![0; shape.len()], vec![0; shape.len()]);
    call!(h5s::H5Sget_select_bounds, part.id(), first.as_mut_ptr(), last.as_mut_ptr());
    Ok(first[0] as usize..last[0] as usize + 1)
}

/// Checks the files without a header in which a dataset's bytes lie.
fn check_raw_files(dataset: &Dataset, creation: &DatasetCreate) -> Result<()> {
    let mut left = dataset.size() * dataset.dtype()?.size();
    for file in creation.get_external()? {
        let used = if file.size == 0 { left } else { file.size.min(left) };
        let length = folder(dataset).join(&file.name).metadata().map_or(0, |found| found.len());
        if used > 0 && length < file.offset.saturating_add(used) as u64 {
            fail!("its values lie in {:?}, which is missing or cut short; put it beside this file", file.name);
        }
        left -= used;
    }
    Ok(())
}
