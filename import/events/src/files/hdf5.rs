//! HDF5 files. Links to other files are not followed.

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;

use hdf5_reader::{ByteOrder, Dataset, Datatype, H5Type, Hdf5File, OpenOptions, SliceInfo, SliceInfoElem};
use hdf5_reader::{StringSize, VarLenKind, dtype_element_size};

use super::array::{self, Array, Field, Kind};
use super::container::{Content, Member};
use super::frame;
use crate::table::{check_size, damaged};
use crate::{Error, Result};

/// The largest chunk, unpacked.
const MAX_CHUNK: usize = 1 << 29;
/// Text of varying length is cut to this many bytes.
const TEXT_BYTES: usize = 128;

pub fn members(path: &Path) -> Result<Vec<Member>> {
    let options = OpenOptions::default().with_max_chunk_bytes(MAX_CHUNK);
    let file = Hdf5File::open_with_options(path, options).map_err(damaged)?;
    let (mut members, mut seen) = (Vec::new(), HashSet::new());
    let mut pending = vec![(String::new(), file.root_group().map_err(damaged)?)];
    while let Some((prefix, group)) = pending.pop() {
        // Links can form a cycle.
        if !seen.insert(group.address()) {
            continue;
        }
        let (groups, datasets) = group.members().map_err(damaged)?;
        let path = |name: &str| format!("{prefix}{}", name.rsplit('/').next().unwrap_or_default());
        pending.extend(groups.into_iter().map(|group| (path(group.name()) + "/", group)));
        let arrays: Vec<_> = datasets.into_iter().map(|dataset| (path(dataset.name()), array(dataset))).collect();
        if frame::is_frame(&arrays) {
            let path = prefix.trim_end_matches('/').to_owned();
            members.push(Member {
                content: frame::table(&path, arrays).map_or_else(Content::Broken, Content::Frame),
                path,
            });
        } else {
            let content = |array: Result<Array>| array.map_or_else(Content::Unfit, Content::Array);
            members.extend(arrays.into_iter().map(|(path, array)| Member { path, content: content(array) }));
        }
        check_size(0, members.len() as u64)?;
    }
    members.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(members)
}

fn array(dataset: Dataset) -> Result<Array> {
    let (shape, size) = (dataset.shape().to_vec(), dataset.raw_element_size().map_err(damaged)?);
    if let Datatype::String { size: StringSize::Variable, .. } | Datatype::VarLen { kind: VarLenKind::String, .. } =
        dataset.dtype()
    {
        let field = Field { name: None, kind: Kind::Bytes, offset: 0, size: TEXT_BYTES, big_endian: false };
        let text = move |rows| {
            let mut records = Vec::new();
            for reference in elements::<Vec<u8>>(&dataset, rows)? {
                let text = dataset.resolve_vlen_reference_bytes(&reference, 1).map_err(damaged)?;
                records.extend(text.into_iter().chain(std::iter::repeat(0)).take(TEXT_BYTES));
            }
            Ok(records)
        };
        return Array::new(&shape, vec![field], TEXT_BYTES, Box::new(text));
    }
    let fields = fields(dataset.dtype(), None)?;
    if fields.iter().any(|field| field.name.as_ref().is_some_and(|name| name.starts_with("values_block_"))) {
        crate::fail!(
            "pandas hides the columns' names in this layout; save it with format=\"fixed\" or with to_parquet"
        );
    }
    let fetch = move |rows| match size {
        1 => elements::<[u8; 1]>(&dataset, rows).map(Vec::into_flattened),
        2 => elements::<[u8; 2]>(&dataset, rows).map(Vec::into_flattened),
        4 => elements::<[u8; 4]>(&dataset, rows).map(Vec::into_flattened),
        8 => elements::<[u8; 8]>(&dataset, rows).map(Vec::into_flattened),
        _ => elements::<Vec<u8>>(&dataset, rows).map(|records| records.concat()),
    };
    Array::new(&shape, fields, size, Box::new(fetch))
}

fn fields(datatype: &Datatype, name: Option<&str>) -> Result<Vec<Field>> {
    let plain = |kind, size: usize, order: &ByteOrder| {
        vec![Field { name: name.map(Into::into), kind, offset: 0, size, big_endian: *order == ByteOrder::BigEndian }]
    };
    Ok(match datatype {
        Datatype::FloatingPoint { size, byte_order } => plain(Kind::Float, (*size).into(), byte_order),
        Datatype::FixedPoint { size, signed: true, byte_order } => plain(Kind::Signed, (*size).into(), byte_order),
        Datatype::FixedPoint { size, byte_order, .. } | Datatype::Bitfield { size, byte_order } => {
            plain(Kind::Unsigned, (*size).into(), byte_order)
        }
        Datatype::String { size: StringSize::Fixed(size), .. } => {
            plain(Kind::Bytes, *size as usize, &ByteOrder::BigEndian)
        }
        Datatype::Enum { base, .. } => fields(base, name)?,
        Datatype::Array { base, dims } => {
            let (inner, count) =
                (fields(base, name)?, dims.iter().fold(1u64, |count, &length| count.saturating_mul(length)));
            check_size(0, count.saturating_mul(inner.len().max(1) as u64))?;
            array::repeated(&inner, count as usize, dtype_element_size(base).map_err(damaged)?)
        }
        Datatype::Compound { fields: members, .. } => {
            let mut all = Vec::new();
            for member in members {
                let inner = fields(&member.datatype, Some(&member.name))?.into_iter();
                all.extend(inner.map(|field| Field { offset: member.byte_offset as usize + field.offset, ..field }));
                check_size(0, all.len() as u64)?;
            }
            all
        }
        _ => plain(Kind::Other, 0, &ByteOrder::BigEndian),
    })
}

/// The bytes of one element, as they are stored.
#[derive(Clone)]
struct Raw<T>(T);

impl<T: for<'a> TryFrom<&'a [u8]> + Clone + Send> H5Type for Raw<T> {
    fn hdf5_type() -> Datatype {
        Datatype::Opaque { size: 0, tag: String::new() }
    }

    fn from_bytes(bytes: &[u8], _: &Datatype) -> hdf5_reader::error::Result<Self> {
        T::try_from(bytes)
            .map(Self)
            .map_err(|_| hdf5_reader::error::Error::InvalidData("an element's size varies".into()))
    }

    fn element_size(datatype: &Datatype) -> usize {
        dtype_element_size(datatype).unwrap_or(0)
    }
}

fn elements<T: for<'a> TryFrom<&'a [u8]> + Clone + Send>(dataset: &Dataset, rows: Range<usize>) -> Result<Vec<T>> {
    let mut slice = SliceInfo::all(dataset.ndim());
    slice.selections[0] = SliceInfoElem::Slice { start: rows.start as u64, end: rows.end as u64, step: 1 };
    let elements = dataset.read_slice::<Raw<T>>(&slice).map_err(|error| match error.to_string() {
        cause if cause.contains("unsupported filter") => Error(format!("{cause}; repack it with `h5repack -f GZIP=1`")),
        cause => damaged(cause),
    })?;
    Ok(elements.into_raw_vec_and_offset().0.into_iter().map(|raw| raw.0).collect())
}
