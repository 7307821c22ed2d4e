//! Delimited text.

use std::io::{Cursor, Read, Take};

use csv::{ByteRecord, StringRecord};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::cell::{number, opens_comment};
use super::dialect::{self, Dialect, cells};
use crate::columns::Finder;
use crate::table::{Block, Request, Role, Rows, Table};
use crate::{Error, Result, fail, listed};

/// The longest row, and the bytes from which the dialect is worked out.
const MAX_ROW: u64 = 1 << 21;
/// What a spreadsheet calls a row that is no event.
const TOTALS: [&str; 4] = ["total", "totals", "grand total", "sum"];

/// The table in `file`, which was unpacked if it has a `compression`.
pub fn open(file: impl Read + 'static, compression: Option<&str>) -> Result<Table> {
    let mut decoded = DecodeReaderBytesBuilder::new().strip_bom(true).build(file);
    let mut start = Vec::new();
    decoded.by_ref().take(MAX_ROW).read_to_end(&mut start)?;
    if start.contains(&0) {
        match compression {
            Some(name) => fail!("it is compressed with {name}, and holds no text; unpack it first"),
            None => fail!(
                "its format is not known, and it has zero bytes, which text does not; expected npy, npz, delimited text, Parquet, HDF5 or ROOT"
            ),
        }
    }
    let dialect = Dialect::of(&start, start.len() < MAX_ROW as usize)?;
    let line_end = dialect::line_end(&start);
    let input: Box<dyn Read> = Box::new(Cursor::new(start).chain(decoded).chain(Cursor::new([line_end])));
    let (description, columns) = (dialect.description.clone(), dialect.columns.clone());
    let description = compression.map_or(description.clone(), |name| format!("{description}, compressed with {name}"));
    let reader = Reader {
        records: dialect::reader(input.take(0), dialect.separator, line_end),
        above: dialect.preamble,
        dialect,
    };
    Ok(Table { textual: true, ..Table::new(description, columns, None, reader) })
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
        let more = self.records.read_byte_record(record).map_err(|error| Error(error.to_string()))?;
        // The reader counts line feeds, of which a file with carriage returns has none.
        let line = (self.records.position().line() - 1).max(self.records.position().record());
        if self.records.get_ref().limit() == 0 {
            fail!("line {before} is longer than the limit of {MAX_ROW} bytes; is a quotation mark left open?");
        }
        Ok(more.then_some(line))
    }

    /// Adds the `row` that ends on `line` to `block`, if it is an event.
    fn add(&mut self, row: &[&str], line: u64, request: &Request, block: &mut Block) -> Result<()> {
        let Dialect { columns, header, decimal_comma, separator_name, .. } = &self.dialect;
        let Some(last) = row.iter().rposition(|cell| !cell.is_empty()) else { return Ok(()) };
        if self.above > 0 {
            self.above -= 1;
            return Ok(());
        }
        // Files that were joined end to end repeat their header.
        if opens_comment(row[0], row.len()) || row[..=last] == header[..] {
            return Ok(());
        }
        let width = columns.len();
        if row.len() < width || last >= width {
            fail!(
                "line {line} has {} cells; expected {width}, parted by {separator_name}. Correct or remove it",
                last + 1
            );
        }
        if TOTALS.iter().any(|total| row[0].eq_ignore_ascii_case(total)) {
            fail!("line {line} begins with {:?}, so it seems to sum up the events; remove it", row[0]);
        }
        for &column in &request.numbers {
            let Some(value) = number(row[column], *decimal_comma) else {
                fail!(
                    "line {line}, {}: {} is not a number such as -1234{}5, without units or thousands separators. \
                     Correct it, or choose other columns with --columns",
                    Finder::new(columns).title(column),
                    listed([row[column]]),
                    if *decimal_comma { ',' } else { '.' }
                );
            };
            block.numbers.push(value);
        }
        if let Some(column) = request.text {
            // Among numbers, `True`, `1,0` and `NA` mean what they do in a feature.
            let value = (columns[column].role != Role::Text).then(|| number(row[column], *decimal_comma)).flatten();
            block.texts.push(value.map_or_else(|| row[column].into(), |value| value.to_string()));
        }
        block.lines.push(line);
        block.rows += 1;
        Ok(())
    }
}

impl Rows for Reader {
    fn next(&mut self, request: &Request) -> Result<Block> {
        let (mut block, mut bytes) = (Block::default(), ByteRecord::new());
        let rows = Request::block_rows(self.dialect.columns.len());
        block.numbers.reserve(rows * request.numbers.len());
        while block.rows < rows {
            let Some(line) = self.record(&mut bytes)? else { break };
            let record = StringRecord::from_byte_record_lossy(bytes);
            self.add(&cells(&record, self.dialect.separator), line, request, &mut block)?;
            bytes = record.into_byte_record();
        }
        Ok(block)
    }
}
