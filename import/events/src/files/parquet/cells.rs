//! Decodes the values of one leaf.

use parquet::basic::ConvertedType;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::schema::types::ColumnDescriptor;

use crate::Result;
use crate::table::damaged;

/// Some rows of a leaf: a cell for each value, null and empty list.
pub struct Cells<T> {
    pub values: Vec<T>,
    /// Each cell's definition and repetition level, if the leaf has such levels.
    pub defined: Vec<i16>,
    pub repeated: Vec<i16>,
}

/// The next `rows` of a `column` of numbers. A cell without a value is NaN.
pub fn numbers(reader: &mut ColumnReader, column: &ColumnDescriptor, rows: usize) -> Result<Cells<f64>> {
    let (read, kind) = (Read { rows, column, missing: f64::NAN }, column.converted_type());
    let unsigned = matches!(kind, ConvertedType::UINT_32 | ConvertedType::UINT_64);
    let mut cells = match reader {
        ColumnReader::BoolColumnReader(reader) => read.cells(reader, f64::from),
        ColumnReader::FloatColumnReader(reader) => read.cells(reader, f64::from),
        ColumnReader::DoubleColumnReader(reader) => read.cells(reader, f64::from),
        ColumnReader::Int32ColumnReader(reader) => {
            read.cells(reader, |value| if unsigned { (value as u32).into() } else { value.into() })
        }
        ColumnReader::Int64ColumnReader(reader) => {
            read.cells(reader, |value| if unsigned { value as u64 as f64 } else { value as f64 })
        }
        ColumnReader::FixedLenByteArrayColumnReader(reader) => read.cells(reader, |value| match value.data() {
            &[low, high] if kind != ConvertedType::DECIMAL => half::f16::from_le_bytes([low, high]).into(),
            bytes => integer(bytes),
        }),
        ColumnReader::ByteArrayColumnReader(reader) => read.cells(reader, |value| integer(value.data())),
        ColumnReader::Int96ColumnReader(_) => Err(damaged("a column's type is not the schema's")),
    }?;
    if kind == ConvertedType::DECIMAL {
        let unit = 10f64.powi(column.type_scale());
        cells.values.iter_mut().for_each(|value| *value /= unit);
    }
    Ok(cells)
}

/// The next `rows` of a `column` of text. A null is empty.
pub fn texts(reader: &mut ColumnReader, column: &ColumnDescriptor, rows: usize) -> Result<Vec<String>> {
    let ColumnReader::ByteArrayColumnReader(reader) = reader else {
        return Err(damaged("a column's type is not the schema's"));
    };
    let read = Read { rows, column, missing: String::new() };
    Ok(read.cells(reader, |value| String::from_utf8_lossy(value.data()).into())?.values)
}

/// A big-endian integer of any length, in two's complement.
fn integer(bytes: &[u8]) -> f64 {
    let magnitude = |flip: u8| bytes.iter().fold(0.0, |value, byte| value * 256.0 + f64::from(byte ^ flip));
    if bytes.first().is_some_and(|&first| first >= 128) { -1.0 - magnitude(255) } else { magnitude(0) }
}

struct Read<'a, T> {
    rows: usize,
    column: &'a ColumnDescriptor,
    missing: T,
}

impl<T: Clone> Read<'_, T> {
    fn cells<S: DataType>(&self, reader: &mut ColumnReaderImpl<S>, convert: impl Fn(S::T) -> T) -> Result<Cells<T>> {
        let (mut defined, mut repeated, mut stored) = (Vec::new(), Vec::new(), Vec::new());
        let (rows, ..) =
            reader.read_records(self.rows, Some(&mut defined), Some(&mut repeated), &mut stored).map_err(damaged)?;
        if rows != self.rows {
            return Err(damaged("a column is shorter than its row group"));
        }
        let (full, mut stored) = (stored.len() >= defined.len(), stored.into_iter().map(convert));
        let values = if full {
            stored.collect()
        } else {
            let cell = |&level: &i16| if level == self.column.max_def_level() { stored.next() } else { None };
            defined.iter().map(cell).map(|value| value.unwrap_or_else(|| self.missing.clone())).collect()
        };
        Ok(Cells { values, defined, repeated })
    }
}
