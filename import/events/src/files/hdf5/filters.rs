//! The compressions of hdf5plugin and PyTables that the library and `hdf5-metno` lack.

#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::{ptr, slice};

use hdf5_metno::dataset::DatasetCreate;
use hdf5_metno_sys::{h5, h5p, h5z};

use super::library::call;
use super::{blosc2, unpack};
use crate::{Result, fail};

/// Unpacks a chunk, given the filter's settings; nothing if the chunk is damaged.
type Unpack = fn(&[u8], &[u32]) -> Option<Vec<u8>>;

/// Each filter under the number that The HDF Group gave it.
const FILTERS: [(i32, Unpack); 5] = [
    (307, unpack::bzip2),
    (32004, unpack::lz4),
    (32008, unpack::bitshuffle),
    (32015, unpack::zstd),
    (32026, blosc2::frame),
];

pub fn register() -> Result<()> {
    for ((id, _), filter) in FILTERS.into_iter().zip([filter::<0>, filter::<1>, filter::<2>, filter::<3>, filter::<4>])
    {
        let class = h5z::H5Z_class2_t {
            version: h5z::H5Z_CLASS_T_VERS as i32,
            id,
            encoder_present: 0,
            decoder_present: 1,
            name: c"phaze".as_ptr(),
            can_apply: None,
            set_local: None,
            filter: Some(filter),
        };
        call!(h5z::H5Zregister, (&raw const class).cast());
    }
    Ok(())
}

/// Replaces the `length` bytes in `buffer` with what they unpack to, and returns their number; 0 is failure.
unsafe extern "C" fn filter<const INDEX: usize>(
    _flags: u32,
    count: usize,
    settings: *const u32,
    length: usize,
    capacity: *mut usize,
    buffer: *mut *mut c_void,
) -> usize {
    // SAFETY: the library passes `count` settings and a buffer of its own, which a filter may replace.
    unsafe {
        let settings = if count == 0 { &[] } else { slice::from_raw_parts(settings, count) };
        let Some(bytes) = FILTERS[INDEX].1(slice::from_raw_parts((*buffer).cast(), length), settings) else { return 0 };
        let copy = h5::H5allocate_memory(bytes.len(), 0);
        if copy.is_null() {
            return 0;
        }
        ptr::copy_nonoverlapping(bytes.as_ptr(), copy.cast(), bytes.len());
        h5::H5free_memory(*buffer);
        (*buffer, *capacity) = (copy, bytes.len());
        bytes.len()
    }
}

/// Refuses a dataset with a filter that is not there.
pub fn check(creation: &DatasetCreate) -> Result<()> {
    for index in 0..call!(h5p::H5Pget_nfilters, creation.id()) as u32 {
        let (mut name, none) = ([0u8; 64], ptr::null_mut());
        let text = name.as_mut_ptr().cast();
        let id = call!(h5p::H5Pget_filter2, creation.id(), index, none, &mut 0, none, name.len() - 1, text, none);
        // SAFETY: any number can be asked for.
        if unsafe { h5z::H5Zfilter_avail(id) } <= 0 {
            let name = CStr::from_bytes_until_nul(&name).expect("the last byte is zero").to_string_lossy();
            let name = if id == h5z::H5Z_FILTER_SZIP { "szip" } else { name.split(';').next().unwrap_or_default() };
            fail!(
                "it is compressed with the filter {name:?} ({id}), which is not read; write it with gzip, LZF, Blosc or Zstandard"
            );
        }
    }
    Ok(())
}
