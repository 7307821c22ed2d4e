//! What `hdf5-metno` does not wrap of the HDF5 library.
//!
//! All of it runs on the one thread of an isolated process, after [`open`], so no call takes the crate's lock.

#![allow(unsafe_code)]

use std::ffi::{CStr, CString, OsStr, c_char};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use hdf5_metno::file::FileAccess;
use hdf5_metno::{Dataset, Dataspace, Datatype, File, Location};
use hdf5_metno_sys::h5p::H5P_DEFAULT;
use hdf5_metno_sys::{h5, h5a, h5d, h5f, h5i::hid_t, h5l, h5s, h5t};

use crate::table::damaged;
use crate::{Error, Result};

unsafe extern "C" {
    fn H5Pset_relax_file_integrity_checks(list: hid_t, flags: u64) -> h5::herr_t;
    fn H5Dget_chunk_storage_size(dataset: hid_t, offset: *const h5::hsize_t, bytes: *mut h5::hsize_t) -> h5::herr_t;
}

/// Lets a number fill less than half of its bytes, as 12 bits in 32 do.
const ALLOW_UNUSED_BITS: u64 = 1;

/// Calls the library, and returns its error if it fails. The caller vouches for the pointers.
macro_rules! call {
    ($function:path $(, $argument:expr)*) => {
        hdf5_metno::h5check(unsafe { $function($($argument),*) })?
    };
}

/// Like [`call`], for a function that makes an object of this `kind`.
macro_rules! make {
    ($kind:ty, $($call:tt)+) => {{
        let id = call!($($call)+);
        unsafe { hdf5_metno::from_id::<$kind>(id) }?
    }};
}
pub(super) use {call, make};

impl From<hdf5_metno::Error> for Error {
    fn from(error: hdf5_metno::Error) -> Self {
        let message = error.to_string();
        if message.contains("unable to lock file") || message.contains("already open for write") {
            return Self("a program has it open for writing, or ended without closing it; see `h5clear`".into());
        }
        damaged(message)
    }
}

pub fn c_string(text: impl AsRef<OsStr>) -> Result<CString> {
    CString::new(text.as_ref().as_bytes()).map_err(damaged)
}

/// Makes the library look for other files beside the one that names them, and load no plugins.
pub fn configure() {
    let settings = [(c"HDF5_EXTFILE_PREFIX", c"${ORIGIN}"), (c"HDF5_VDS_PREFIX", c""), (c"HDF5_PLUGIN_PRELOAD", c"::")];
    for (name, value) in settings {
        // SAFETY: this process has one thread.
        unsafe { libc::setenv(name.as_ptr(), value.as_ptr(), 1) };
    }
}

pub fn open(path: &Path) -> Result<File> {
    let (access, path) = (FileAccess::try_new()?, c_string(path)?);
    call!(H5Pset_relax_file_integrity_checks, access.id(), ALLOW_UNUSED_BITS);
    Ok(make!(File, h5f::H5Fopen, path.as_ptr(), h5f::H5F_ACC_RDONLY, access.id()))
}

pub fn has_attribute(object: &Location, name: &str) -> Result<bool> {
    let name = c_string(name)?;
    Ok(call!(h5a::H5Aexists, object.id(), name.as_ptr()) > 0)
}

/// The bytes of an attribute that is one string.
pub fn attribute_bytes(object: &Location, name: &str) -> Result<Option<Vec<u8>>> {
    if !has_attribute(object, name)? {
        return Ok(None);
    }
    let attribute = object.attr(name)?;
    let datatype = attribute.dtype()?;
    if class(&datatype) != h5t::H5T_STRING || attribute.size() != 1 {
        return Ok(None);
    }
    let mut bytes = vec![0u8; datatype.size()];
    call!(h5a::H5Aread, attribute.id(), datatype.id(), bytes.as_mut_ptr().cast());
    if is_varying_text(&datatype)? {
        return Ok(take_texts(&bytes).pop());
    }
    bytes.truncate(bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
    Ok(Some(bytes))
}

/// An attribute that is one string.
pub fn attribute(object: &Location, name: &str) -> Result<Option<String>> {
    Ok(attribute_bytes(object, name)?.map(|bytes| String::from_utf8_lossy(&bytes).into()))
}

pub fn class(datatype: &Datatype) -> h5t::H5T_class_t {
    // SAFETY: the id is a datatype's.
    unsafe { h5t::H5Tget_class(datatype.id()) }
}

pub fn is_varying_text(datatype: &Datatype) -> Result<bool> {
    Ok(class(datatype) == h5t::H5T_STRING && call!(h5t::H5Tis_variable_str, datatype.id()) > 0)
}

/// Copies and frees a string that the library allocated.
pub fn take_text(text: *mut c_char) -> Vec<u8> {
    if text.is_null() {
        return Vec::new();
    }
    // SAFETY: the library ends its strings with a zero, and leaves them to the caller.
    unsafe {
        let bytes = CStr::from_ptr(text).to_bytes().to_vec();
        h5::H5free_memory(text.cast());
        bytes
    }
}

/// [`take_text`] for the `pointers` that reading text of varying length gives.
pub fn take_texts(pointers: &[u8]) -> Vec<Vec<u8>> {
    pointers.as_chunks().0.iter().map(|&address| take_text(usize::from_ne_bytes(address) as *mut c_char)).collect()
}

/// Where a soft or external link leads: the file, if it is another, and the path.
pub fn link_target(file: &File, path: &str) -> Result<String> {
    let (path, mut target) = (c_string(path)?, vec![0u8; 4096]);
    call!(h5l::H5Lget_val, file.id(), path.as_ptr(), target.as_mut_ptr().cast(), target.len(), H5P_DEFAULT);
    let parts: Vec<&[u8]> = target.split(|&byte| byte == 0).filter(|part| !part.is_empty()).collect();
    Ok(String::from_utf8_lossy(&parts.join(&b':')).into())
}

/// Whether the chunk that starts at `offset` was written.
pub fn has_chunk(dataset: &Dataset, offset: &[u64]) -> bool {
    let mut bytes = 0;
    // SAFETY: the library reads an offset for each axis.
    offset.len() == dataset.ndim()
        && unsafe { H5Dget_chunk_storage_size(dataset.id(), offset.as_ptr(), &mut bytes) } >= 0
        && bytes > 0
}

/// The part of `dataset` that `range` cuts from `axis`, as elements of the type `memory`.
pub fn read(dataset: &Dataset, memory: &Datatype, axis: usize, range: Range<usize>) -> Result<Vec<u8>> {
    let space = dataset.space()?;
    let mut shape = space.shape();
    let mut start = vec![0; shape.len()];
    (start[axis], shape[axis]) = (range.start as u64, range.len());
    let count: Vec<u64> = shape.iter().map(|&length| length as u64).collect();
    let (none, mut bytes) = (std::ptr::null(), vec![0u8; shape.iter().product::<usize>() * memory.size()]);
    call!(h5s::H5Sselect_hyperslab, space.id(), h5s::H5S_SELECT_SET, start.as_ptr(), none, count.as_ptr(), none);
    let part = Dataspace::try_new(shape)?;
    call!(h5d::H5Dread, dataset.id(), memory.id(), part.id(), space.id(), H5P_DEFAULT, bytes.as_mut_ptr().cast());
    Ok(bytes)
}
