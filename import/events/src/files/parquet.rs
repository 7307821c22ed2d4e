//! Parquet files with flat columns.

use std::fs::File;

use parquet::basic::{Compression, ConvertedType, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::ColumnDescriptor;

use crate::table::{Block, Column, Request, Role, Rows, Table, check_size, damaged};
use crate::{Result, fail};

pub fn open(file: File) -> Result<Table> {
    let file = SerializedFileReader::new(file).map_err(damaged)?;
    let (metadata, groups) = (file.metadata().file_metadata(), file.metadata().row_groups());
    let rows = groups.iter().fold(0u64, |rows, group| rows.saturating_add(group.num_rows() as u64));
    check_size(rows, metadata.schema_descr().num_columns() as u64)?;
    if rows != metadata.num_rows() as u64 {
        return Err(damaged("its row counts disagree"));
    }
    let mut chunks = groups.iter().flat_map(|group| group.columns());
    if chunks.any(|chunk| matches!(chunk.compression(), Compression::BROTLI(_) | Compression::LZO)) {
        fail!("it is compressed with Brotli or LZO; write it with snappy, gzip, lz4 or zstd");
    }
    let pandas = metadata.key_value_metadata().into_iter().flatten().find(|entry| entry.key == "pandas");
    let pandas: serde_json::Value = pandas.and_then(|entry| entry.value.as_ref()?.parse().ok()).unwrap_or_default();
    let is_index =
        |name: &str| pandas["index_columns"].as_array().is_some_and(|names| names.iter().any(|index| index == name));
    let column = |descriptor: &ColumnDescriptor| {
        let name = descriptor.path().string();
        match role(descriptor) {
            Role::Feature if is_index(&name) => Column { name: Some(name), role: Role::Index },
            Role::Feature => Column::numeric(Some(name)),
            role => Column { name: Some(name), role },
        }
    };
    let mut columns: Vec<Column> =
        metadata.schema_descr().columns().iter().map(|descriptor| column(descriptor)).collect();
    // A frame without names has its positions as names.
    let features = columns.iter().filter(|column| column.role == Role::Feature);
    if features.zip(0..).all(|(column, index)| column.name == Some(index.to_string())) {
        columns.iter_mut().filter(|column| column.role == Role::Feature).for_each(|column| column.name = None);
    }
    let description = format!("Parquet, {rows} rows of {} columns", columns.len());
    let reader = Reader { file, group: 0, left: 0, columns: Vec::new() };
    Ok(Table::new(description, columns, Some(rows as usize), reader))
}

fn role(column: &ColumnDescriptor) -> Role {
    use ConvertedType::*;
    let whole =
        matches!(column.converted_type(), INT_8 | INT_16 | INT_32 | INT_64 | UINT_8 | UINT_16 | UINT_32 | UINT_64);
    let plain = column.converted_type() == NONE && column.logical_type_ref().is_none();
    match column.physical_type() {
        _ if column.max_rep_level() > 0 => Role::Unreadable,
        Type::BOOLEAN | Type::FLOAT | Type::DOUBLE | Type::INT32 | Type::INT64 if plain || whole => Role::Feature,
        Type::FIXED_LEN_BYTE_ARRAY if column.logical_type_ref() == Some(&parquet::basic::LogicalType::Float16) => {
            Role::Feature
        }
        Type::BYTE_ARRAY if plain || matches!(column.converted_type(), UTF8 | ENUM) => Role::Text,
        _ => Role::Unreadable,
    }
}

struct Reader {
    file: SerializedFileReader<File>,
    /// The next row group, and the rows that are left in this one.
    group: usize,
    left: usize,
    /// The requested columns of this row group: the numbers, then any text.
    columns: Vec<ColumnReader>,
}

impl Rows for Reader {
    fn next(&mut self, request: &Request) -> Result<Block> {
        while self.left == 0 && self.group < self.file.num_row_groups() {
            let group = self.file.get_row_group(self.group).map_err(damaged)?;
            let columns = request.numbers.iter().chain(&request.text).map(|&column| group.get_column_reader(column));
            self.columns = columns.collect::<Result<_, _>>().map_err(damaged)?;
            (self.group, self.left) = (self.group + 1, group.metadata().num_rows() as usize);
        }
        let (width, rows) = (request.numbers.len(), Request::block_rows(self.columns.len()).min(self.left));
        self.left -= rows;
        let mut block = Block { rows, numbers: vec![f64::NAN; rows * width], ..Block::default() };
        let schema = self.file.metadata().file_metadata().schema_descr();
        for (position, (reader, &index)) in
            self.columns.iter_mut().zip(request.numbers.iter().chain(&request.text)).enumerate()
        {
            let column = schema.column(index);
            let unsigned = matches!(column.converted_type(), ConvertedType::UINT_32 | ConvertedType::UINT_64);
            let mut put = |row: usize, value: f64| block.numbers[row * width + position] = value;
            let read = Read { rows, present: column.max_def_level() };
            match reader {
                ColumnReader::BoolColumnReader(reader) => read.each(reader, |row, value| put(row, value.into())),
                ColumnReader::FloatColumnReader(reader) => read.each(reader, |row, value| put(row, value.into())),
                ColumnReader::DoubleColumnReader(reader) => read.each(reader, put),
                ColumnReader::Int32ColumnReader(reader) => read
                    .each(reader, |row, value| put(row, if unsigned { (value as u32).into() } else { value.into() })),
                ColumnReader::Int64ColumnReader(reader) => {
                    read.each(reader, |row, value| put(row, if unsigned { value as u64 as f64 } else { value as f64 }))
                }
                ColumnReader::FixedLenByteArrayColumnReader(reader) => read.each(reader, |row, value| {
                    put(row, value.data().try_into().map_or(f64::NAN, |bytes| half::f16::from_le_bytes(bytes).into()));
                }),
                ColumnReader::ByteArrayColumnReader(reader) => {
                    block.texts = vec![String::new(); rows];
                    read.each(reader, |row, value| block.texts[row] = String::from_utf8_lossy(value.data()).into())
                }
                ColumnReader::Int96ColumnReader(_) => Err(damaged("a column's type is not the schema's")),
            }?;
        }
        Ok(block)
    }
}

/// The next `rows` of a column, in which a value that is not null has the definition level `present`.
struct Read {
    rows: usize,
    present: i16,
}

impl Read {
    /// Hands each value that is not null to `sink`, with its row.
    fn each<T: DataType>(&self, reader: &mut ColumnReaderImpl<T>, mut sink: impl FnMut(usize, T::T)) -> Result<()> {
        let (mut levels, mut values) = (Vec::new(), Vec::new());
        let (rows, ..) = reader.read_records(self.rows, Some(&mut levels), None, &mut values).map_err(damaged)?;
        if rows != self.rows {
            return Err(damaged("a column is shorter than its row group"));
        }
        let filled = (0..rows).filter(|&row| self.present == 0 || levels[row] == self.present);
        filled.zip(values).for_each(|(row, value)| sink(row, value));
        Ok(())
    }
}
