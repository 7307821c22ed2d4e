//! NumPy's npy files.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, WriterBuilder};
use phaze_net::Events;

use super::array::{self, Array, Fetch, Field, Kind};
use crate::table::{Table, check_size, damaged};
use crate::{Result, fail};

/// The longest header, and the deepest nesting in it: parsing time doubles with each level.
const MAX_HEADER: usize = 1 << 20;
const MAX_NESTING: i32 = 8;

/// Writes `events` as an int32 matrix, which a [`Source`](crate::Source) with `raw` reads back.
pub fn write_npy(writer: impl Write, events: &Events) -> io::Result<()> {
    let shape = [events.len() as u64, events.width() as u64];
    let options = npyz::WriteOptions::<i32>::new().default_dtype().shape(&shape);
    let mut writer = options.writer(io::BufWriter::new(writer)).begin_nd()?;
    writer.extend(events.values().iter().copied())?;
    writer.finish()
}

pub fn open(file: File) -> Result<Table> {
    let length = file.metadata()?.len();
    let copy = file.try_clone()?;
    let array = array(file, length, move || Ok(Box::new(copy.try_clone()?)))?;
    array::table(format!("npy, shape {:?}", array.shape), vec![array])
}

pub trait Seekable: Read + Seek {}

impl<T: Read + Seek> Seekable for T {}

/// The array in the `length` bytes of `reader`. One that is stored column by column is read from
/// what `reopen` gives.
pub fn array(
    mut reader: impl Read + 'static,
    length: u64,
    reopen: impl Fn() -> io::Result<Box<dyn Seekable>> + 'static,
) -> Result<Array> {
    let (header, start) = header(&mut reader)?;
    if header.uses_pickled_array() {
        fail!("it holds pickled Python objects; save it with astype(\"float32\"), or astype(str) for labels");
    }
    let (fields, size) = fields(&header.dtype(), None)?;
    let shape = header.shape().to_vec();
    let (fortran, axes) =
        (header.order() == Order::Fortran, shape.iter().map(|&length| length as usize).collect::<Vec<_>>());
    let mut seekable = None;
    let fetch: Fetch = Box::new(move |rows| {
        let count = axes[1..].iter().product::<usize>();
        let mut records = vec![0; rows.len() * count * size];
        if !fortran {
            reader.read_exact(&mut records)?;
            return Ok(records);
        }
        let reader = match &mut seekable {
            Some(reader) => reader,
            None => seekable.insert(reopen()?),
        };
        for (column, stored) in records.chunks_exact_mut(rows.len() * size).zip(0..) {
            reader.seek(SeekFrom::Start(start + ((stored * axes[0] + rows.start) * size) as u64))?;
            reader.read_exact(column)?;
        }
        Ok(array::from_fortran(&records, &axes[1..], size))
    });
    let array = Array::new(&shape, fields, size, fetch)?;
    let (held, needed) = (length.saturating_sub(start), array.bytes());
    if held < needed {
        fail!("the file is cut short: shape {shape:?} needs {needed} bytes, but there are {held}; write it again");
    }
    if held > needed {
        fail!("{} bytes follow the array of shape {shape:?}; save one array in a file", held - needed);
    }
    Ok(array)
}

/// The header, and where the data start.
fn header(reader: &mut impl Read) -> Result<(NpyHeader, u64)> {
    let mut bytes = vec![0; 12];
    reader.read_exact(&mut bytes)?;
    let length = match bytes[6] {
        1 => 10 + usize::from(u16::from_le_bytes([bytes[8], bytes[9]])),
        _ => 12 + u32::from_le_bytes([bytes[8], bytes[9], bytes[10], bytes[11]]) as usize,
    };
    if !(12..=MAX_HEADER).contains(&length) {
        return Err(damaged("the npy header has an impossible length"));
    }
    bytes.resize(length, 0);
    reader.read_exact(&mut bytes[12..])?;
    let nest = |depth: &mut i32, byte: &u8| {
        *depth = (*depth + i32::from(b"([{".contains(byte)) - i32::from(b")]}".contains(byte))).max(0);
        Some(*depth)
    };
    if bytes[10..].iter().scan(0, nest).any(|depth| depth > MAX_NESTING) {
        return Err(damaged("the npy header is nested too deeply"));
    }
    Ok((NpyHeader::from_reader(&bytes[..]).map_err(damaged)?, length as u64))
}

/// The fields of one element, and its size.
fn fields(dtype: &DType, name: Option<&str>) -> Result<(Vec<Field>, usize)> {
    let size = dtype.num_bytes().filter(|&size| size < 1 << 30).ok_or_else(|| damaged("an element is too large"))?;
    let mut all = Vec::new();
    match dtype {
        DType::Plain(plain) => {
            let kind = match plain.type_char() {
                TypeChar::Float => Kind::Float,
                TypeChar::Int => Kind::Signed,
                TypeChar::Uint | TypeChar::Bool => Kind::Unsigned,
                TypeChar::ByteStr => Kind::Bytes,
                TypeChar::UnicodeStr => Kind::Unicode,
                _ => Kind::Other,
            };
            let big_endian = plain.endianness() == Endianness::Big;
            all.push(Field { name: name.map(Into::into), kind, offset: 0, size, big_endian });
        }
        DType::Array(count, inner) => {
            let (inner, size) = fields(inner, name)?;
            check_size(0, count.saturating_mul(inner.len().max(1) as u64))?;
            all = array::repeated(&inner, *count as usize, size);
        }
        DType::Record(members) => {
            let mut start = 0;
            for member in members {
                let (inner, size) = fields(&member.dtype, Some(&member.name))?;
                // Padding has no name.
                let named = inner.into_iter().filter(|_| !member.name.is_empty());
                all.extend(named.map(|field| Field { offset: start + field.offset, ..field }));
                check_size(0, all.len() as u64)?;
                start += size;
            }
        }
    }
    Ok((all, size))
}
