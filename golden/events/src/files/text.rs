//! Delimited text.

use std::fs::File;
use std::io::{Cursor, Read, Take};

use csv::ByteRecord;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::dialect::{self, Dialect, cells, number};
use crate::columns::Finder;
use crate::table::{Block, Request, Rows, Table, damaged};
use crate::{Result, fail, listed};

/// The longest row, and the bytes from which the dialect is worked out.
const MAX_ROW: u64 = 1 << 21;

pub fn open(file: File) -> Result<Table> {
    let mut decoded = DecodeReaderBytesBuilder::new().strip_bom(true).build(file);
    let mut start = Vec::new();
    decoded.by_ref().take(MAX_ROW).read_to_end(&mut start)?;
    if start.contains(&0) {
        fail!("its format is not known; expected npy, npz, delimited text, Parquet or HDF5");
    }
    let dialect = Dialect::of(&start, start.len() < MAX_ROW as usize)?;
    let line_end = dialect::line_end(&start);
    let input: Box<dyn Read> = Box::new(Cursor::new(start).chain(decoded).chain(Cursor::new([line_end])));
    let (description, columns) = (dialect.description.clone(), dialect.columns.clone());
    let reader = Reader {
        records: dialect::reader(input.take(0), dialect.separator, line_end),
        above: dialect.preamble,
        dialect,
    };
    Ok(Table { description, columns, rows: None, textual: true, ordered: true, reader: Box::new(reader) })
}

struct Reader {
    records: csv::Reader<Take<Box<dyn Read>>>,
    dialect: Dialect,
    /// The filled records still to come above the first event.
    above: usize,
}

impl Reader {
    /// Reads a record, and returns the line on which it ends; nothing at the end of the file.
    fn record(&mut self, record: &mut ByteRecord) -> Result<Option<u64>> {
        self.records.get_mut().set_limit(MAX_ROW);
        let before = self.records.position().line();
        let more = self.records.read_byte_record(record).map_err(damaged)?;
        // The reader counts line feeds, of which a file with carriage returns has none.
        let line = (self.records.position().line() - 1).max(self.records.position().record());
        if self.records.get_ref().limit() == 0 {
            fail!("line {before} is longer than the limit of {MAX_ROW} bytes; is a quotation mark left open?");
        }
        Ok(more.then_some(line))
    }
}

impl Rows for Reader {
    fn next(&mut self, request: &Request) -> Result<Block> {
        let (mut block, mut record) = (Block::default(), ByteRecord::new());
        let width = self.dialect.columns.len();
        while block.rows < Request::block_rows(width) {
            let Some(line) = self.record(&mut record)? else { break };
            let row: Vec<_> = cells(&record, self.dialect.separator).collect();
            let Some(last) = row.iter().rposition(|cell| !cell.is_empty()) else { continue };
            if self.above > 0 {
                self.above -= 1;
                continue;
            }
            // Files that were joined end to end repeat their header.
            if dialect::opens_comment(&row[0], row.len()) || row[..=last] == self.dialect.header[..] {
                continue;
            }
            if row.len() < width || last >= width {
                fail!("line {line} has {} cells; expected {width}. Complete or remove it", last + 1);
            }
            for &column in &request.numbers {
                let Some(value) = number(&row[column], self.dialect.decimal_comma) else {
                    fail!(
                        "line {line}, {}: {} is not a number such as -1234{}5, without units or thousands separators. \
                         Correct it, or choose other columns with --columns",
                        Finder::new(&self.dialect.columns).title(column),
                        listed([&row[column]]),
                        if self.dialect.decimal_comma { ',' } else { '.' }
                    );
                };
                block.numbers.push(value);
            }
            block.texts.extend(request.text.map(|column| row[column].to_string()));
            block.lines.push(line);
            block.rows += 1;
        }
        Ok(block)
    }
}
