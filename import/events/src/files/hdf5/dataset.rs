//! A dataset as an array of events.

use std::ops::Range;

use hdf5_metno::{Dataset, Datatype};

use super::element::Element;
use super::library::{self, attribute, has_attribute, is_varying_text, take_texts};
use super::storage::{MAX_CHUNK, Storage};
use crate::files::array::{self, Array, Field, Kind};
use crate::{Result, fail};

/// Text of varying length is cut to this many bytes.
const TEXT_BYTES: usize = 128;
/// MATLAB's classes that hold numbers.
const MATLAB_NUMBERS: [&str; 11] =
    ["double", "single", "logical", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"];

/// The events in `dataset`. A row vector of MATLAB's is one event if it has the wanted `width`,
/// and otherwise a column.
pub fn array(dataset: Dataset, width: Option<usize>) -> Result<Array> {
    let (stored, mut shape) = (dataset.dtype()?, dataset.get_shape()?);
    let varying_text = is_varying_text(&stored)?;
    let Some(Element { datatype, fields }) = Element::of(&stored, None)?.or_else(|| varying_text.then(|| text(stored)))
    else {
        fail!("it holds neither numbers nor text, but such as lists or references; save it as a matrix of numbers");
    };
    // MATLAB stores a matrix column by column, so HDF5 sees its axes in reverse.
    let is_row = matches!(shape[..], [length, 1] if Some(length) != width);
    let reversed = is_matlab(&dataset, &fields)? && !is_row;
    if reversed {
        shape.reverse();
    }
    let size = if varying_text { TEXT_BYTES } else { datatype.size() };
    let lengths: Vec<u64> = shape.iter().map(|&length| length as u64).collect();
    let mut reader =
        Reader { dataset, datatype, shape, size, reversed, varying_text, storage: None, held: 0..0, bytes: Vec::new() };
    Array::new(&lengths, fields, size, Box::new(move |rows| reader.fetch(rows)))
}

fn text(datatype: Datatype) -> Element {
    Element {
        datatype,
        fields: vec![Field { name: None, kind: Kind::Bytes, offset: 0, size: TEXT_BYTES, big_endian: false }],
    }
}

/// Whether MATLAB wrote `dataset`. Its text, objects and empty arrays are stored as if they were numbers.
fn is_matlab(dataset: &Dataset, fields: &[Field]) -> Result<bool> {
    let Some(class) = attribute(dataset, "MATLAB_class")? else { return Ok(false) };
    if !MATLAB_NUMBERS.contains(&class.as_str()) {
        fail!("it is a MATLAB {class}; save a matrix of numbers, as from table2array");
    }
    if has_attribute(dataset, "MATLAB_empty")? || fields.len() > 1 {
        fail!("it is an empty or complex MATLAB array; expected real numbers");
    }
    Ok(true)
}

/// Reads up to the end of a chunk, so that each chunk is unpacked once.
struct Reader {
    dataset: Dataset,
    datatype: Datatype,
    /// The shape with the events first, and the bytes of an element.
    shape: Vec<usize>,
    size: usize,
    reversed: bool,
    varying_text: bool,
    /// Checked when the first row is read, so that an array that is not used does no harm.
    storage: Option<Storage>,
    /// The rows that were read last.
    held: Range<usize>,
    bytes: Vec<u8>,
}

impl Reader {
    fn axis(&self) -> usize {
        if self.reversed { self.shape.len() - 1 } else { 0 }
    }

    fn fetch(&mut self, rows: Range<usize>) -> Result<Vec<u8>> {
        let band = match &self.storage {
            Some(storage) => storage.band,
            None => self.storage.insert(Storage::check(&self.dataset, self.axis())?).band,
        };
        let stride = self.size * self.shape[1..].iter().product::<usize>();
        let part = |held: &Range<usize>, rows: Range<usize>| {
            (rows.start - held.start) * stride..(rows.end - held.start) * stride
        };
        let kept = if self.held.contains(&rows.start) { self.held.end.min(rows.end) } else { rows.start };
        let mut records =
            if kept > rows.start { self.bytes[part(&self.held, rows.start..kept)].to_vec() } else { Vec::new() };
        if kept < rows.end {
            let end = rows.end.next_multiple_of(band).min(self.shape[0]).min(rows.end + MAX_CHUNK / stride);
            (self.held, self.bytes) = (0..0, Vec::new());
            if (kept..end) == rows {
                return self.read(rows);
            }
            (self.held, self.bytes) = (kept..end, self.read(kept..end)?);
            records.extend(&self.bytes[part(&self.held, kept..rows.end)]);
        }
        Ok(records)
    }

    fn read(&self, rows: Range<usize>) -> Result<Vec<u8>> {
        let mut bytes = library::read(&self.dataset, &self.datatype, self.axis(), rows)?;
        if self.varying_text {
            let padded = |text: Vec<u8>| text.into_iter().chain(std::iter::repeat(0)).take(TEXT_BYTES);
            bytes = take_texts(&bytes).into_iter().flat_map(padded).collect();
        }
        Ok(if self.reversed { array::from_fortran(&bytes, &self.shape[1..], self.size) } else { bytes })
    }
}
