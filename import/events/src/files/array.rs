//! Arrays of fixed-size binary records, as npy and HDF5 store them.

use std::ops::Range;

use itertools::Itertools;

use crate::table::{Block, Column, Request, Role, Rows, Table, check_size, damaged};
use crate::{Result, fail};

/// The most bytes in one record.
const MAX_RECORD: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Float,
    /// The upper half of a float32.
    BrainFloat,
    Signed,
    Unsigned,
    /// UTF-8, padded with zeros.
    Bytes,
    /// UTF-32, padded with zeros.
    Unicode,
    Other,
}

/// One value in a record.
#[derive(Clone, Debug)]
pub struct Field {
    pub name: Option<String>,
    pub kind: Kind,
    pub offset: usize,
    pub size: usize,
    pub big_endian: bool,
}

impl Field {
    fn column(&self) -> Column {
        let role = match (self.kind, self.size) {
            (Kind::Float, 2 | 4 | 8) | (Kind::BrainFloat, 2) | (Kind::Signed | Kind::Unsigned, 1 | 2 | 4 | 8) => {
                return Column::numeric(self.name.clone());
            }
            (Kind::Bytes | Kind::Unicode, _) => Role::Text,
            _ => Role::Unreadable,
        };
        Column { name: self.name.clone(), role }
    }

    /// Decodes this numeric field of each record.
    fn numbers<'a>(&self, records: std::slice::ChunksExact<u8>, numbers: impl Iterator<Item = &'a mut f64>) {
        macro_rules! decode {
            ($type:ty, $widen:expr) => {
                for (number, record) in numbers.zip(records) {
                    let bytes = *record[self.offset..].first_chunk().expect("a field lies in its record");
                    let value =
                        if self.big_endian { <$type>::from_be_bytes(bytes) } else { <$type>::from_le_bytes(bytes) };
                    *number = $widen(value);
                }
            };
        }
        match (self.kind, self.size) {
            (Kind::BrainFloat, _) => decode!(half::bf16, f64::from),
            (Kind::Float, 2) => decode!(half::f16, f64::from),
            (Kind::Float, 4) => decode!(f32, f64::from),
            (Kind::Float, _) => decode!(f64, f64::from),
            (Kind::Signed, 1) => decode!(i8, f64::from),
            (Kind::Signed, 2) => decode!(i16, f64::from),
            (Kind::Signed, 4) => decode!(i32, f64::from),
            (Kind::Signed, _) => decode!(i64, |value| value as f64),
            (_, 1) => decode!(u8, f64::from),
            (_, 2) => decode!(u16, f64::from),
            (_, 4) => decode!(u32, f64::from),
            _ => decode!(u64, |value| value as f64),
        }
    }

    fn text(&self, record: &[u8]) -> String {
        let bytes = &record[self.offset..][..self.size];
        let code = if self.big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
        let text: String = match self.kind {
            Kind::Unicode => bytes.as_chunks().0.iter().filter_map(|&unit| char::from_u32(code(unit))).collect(),
            _ => String::from_utf8_lossy(bytes).into_owned(),
        };
        text.trim_end_matches('\0').to_owned()
    }
}

/// Returns the records of some rows. Calls ask for consecutive rows, from the first.
pub type Fetch = Box<dyn FnMut(Range<usize>) -> Result<Vec<u8>>>;

/// An array whose first axis counts events; the other axes are flattened in row-major order.
pub struct Array {
    pub shape: Vec<u64>,
    pub fields: Vec<Field>,
    /// The bytes of one row.
    stride: usize,
    fetch: Fetch,
}

impl Array {
    /// An array of `shape` whose elements have `size` bytes and hold `fields`.
    pub fn new(shape: &[u64], fields: Vec<Field>, size: usize, fetch: Fetch) -> Result<Self> {
        let Some((&rows, inner)) = shape.split_first() else { fail!("it holds one value; expected a row per event") };
        let count = inner.iter().fold(1u64, |count, &length| count.saturating_mul(length));
        check_size(rows, count.saturating_mul(fields.len().max(1) as u64))?;
        let stride = size.saturating_mul(count as usize);
        if stride == 0 || stride > MAX_RECORD || fields.is_empty() {
            fail!("a row has {stride} bytes; expected 1 to {MAX_RECORD}");
        }
        if fields.iter().any(|field| field.offset.saturating_add(field.size) > size) {
            return Err(damaged("a field lies outside its record"));
        }
        Ok(Self { shape: shape.to_vec(), fields: repeated(&fields, count as usize, size), stride, fetch })
    }

    pub fn rows(&self) -> usize {
        self.shape[0] as usize
    }

    /// The axes after the first.
    pub fn event_shape(&self) -> Vec<usize> {
        self.shape[1..].iter().map(|&length| length as usize).collect()
    }

    /// The first field of every row as text, for a list of columns' names.
    pub fn names(&mut self) -> Result<Vec<String>> {
        check_size(0, self.shape[0])?;
        let (bytes, field) = ((self.fetch)(0..self.shape[0] as usize)?, &self.fields[0]);
        if field.column().role != Role::Feature {
            return Ok(bytes.chunks_exact(self.stride).map(|record| field.text(record)).collect());
        }
        let mut numbers = vec![0.0; self.rows()];
        field.numbers(bytes.chunks_exact(self.stride), numbers.iter_mut());
        Ok(numbers.iter().map(f64::to_string).collect())
    }

    /// The bytes of the whole array.
    pub fn bytes(&self) -> u64 {
        self.shape[0] * self.stride as u64
    }
}

/// The fields of `count` consecutive elements of `size` bytes. Names gain the element's index.
pub fn repeated(fields: &[Field], count: usize, size: usize) -> Vec<Field> {
    let field = |(index, field): (usize, &Field)| {
        let name = field.name.as_ref().map(|name| if count > 1 { format!("{name}[{index}]") } else { name.clone() });
        Field { name, offset: field.offset + index * size, ..*field }
    };
    (0..count).cartesian_product(fields).map(field).collect()
}

/// The records of events of `shape`, whose elements of `size` bytes are stored with the first axis,
/// that of the events, running fastest.
pub fn from_fortran(stored: &[u8], shape: &[usize], size: usize) -> Vec<u8> {
    let (mut records, count) = (vec![0; stored.len()], shape.iter().product::<usize>());
    for (index, column) in stored.chunks_exact((stored.len() / count).max(1)).enumerate() {
        let (flat, _) = shape.iter().fold((0, index), |(flat, rest), axis| (flat * axis + rest % axis, rest / axis));
        for (record, value) in records.chunks_exact_mut(count * size).zip(column.chunks_exact(size)) {
            record[flat * size..][..size].copy_from_slice(value);
        }
    }
    records
}

/// Puts arrays with equally many rows, at least one array, side by side.
pub fn table(description: String, arrays: Vec<Array>) -> Result<Table> {
    let rows = arrays[0].rows();
    check_size(rows as u64, arrays.iter().map(|array| array.fields.len() as u64).sum())?;
    let columns = arrays.iter().flat_map(|array| &array.fields).map(Field::column).collect();
    let fields = |(index, array): (usize, &Array)| (0..array.fields.len()).map(move |field| (index, field));
    let places = arrays.iter().enumerate().flat_map(fields).collect();
    let fills = |shape: &Vec<usize>| shape.iter().product::<usize>() == arrays[0].fields.len();
    let shape = Some(arrays[0].event_shape()).filter(|shape| !shape.is_empty() && fills(shape));
    Ok(Table { shape, ..Table::new(description, columns, Some(rows), Reader { arrays, places, done: 0 }) })
}

struct Reader {
    arrays: Vec<Array>,
    /// Each column's array and field.
    places: Vec<(usize, usize)>,
    done: usize,
}

impl Rows for Reader {
    fn next(&mut self, request: &Request) -> Result<Block> {
        let widest = self.arrays.iter().map(|array| array.stride / 8).fold(request.numbers.len(), usize::max);
        let rows = Request::block_rows(widest).min(self.arrays[0].rows() - self.done);
        let mut block = Block { rows, numbers: vec![0.0; rows * request.numbers.len()], ..Block::default() };
        if rows == 0 {
            return Ok(block);
        }
        let wanted = request.numbers.iter().chain(&request.text).map(|&column| self.places[column]).enumerate();
        let wanted = wanted.sorted_by_key(|&(_, place)| place).collect_vec();
        for same_array in wanted.chunk_by(|(_, a), (_, b)| a.0 == b.0) {
            let (_, (index, _)) = same_array[0];
            let array = &mut self.arrays[index];
            let bytes = (array.fetch)(self.done..self.done + rows)?;
            if bytes.len() != rows * array.stride {
                return Err(damaged("an array is shorter than its shape"));
            }
            for &(position, (_, field)) in same_array {
                let (field, records) = (&array.fields[field], bytes.chunks_exact(array.stride));
                if position < request.numbers.len() {
                    field.numbers(records, block.numbers[position..].iter_mut().step_by(request.numbers.len()));
                } else {
                    block.texts = records.map(|record| field.text(record)).collect();
                }
            }
        }
        self.done += rows;
        Ok(block)
    }
}
