//! Works out from its first rows how a text file was written.

use std::io::Read;

use csv::ByteRecord;
use itertools::Itertools;

use crate::table::{Column, Role, check_size};
use crate::{Result, fail};

/// Candidates, with their names; the earlier wins a tie.
const SEPARATORS: [(u8, &str); 5] =
    [(b'\t', "tabs"), (b';', "semicolons"), (b',', "commas"), (b'|', "bars"), (b' ', "spaces")];
/// The rows that are looked at.
const SAMPLE_ROWS: usize = 300;

pub struct Dialect {
    pub separator: u8,
    pub decimal_comma: bool,
    /// The number of filled records above the first event.
    pub preamble: usize,
    /// The header's cells; empty without one.
    pub header: Vec<String>,
    pub columns: Vec<Column>,
    pub description: String,
}

/// The byte that ends a line. A carriage return before a line feed is trimmed as white space.
pub fn line_end(start: &[u8]) -> u8 {
    if start.contains(&b'\n') { b'\n' } else { b'\r' }
}

pub fn reader<R: Read>(input: R, separator: u8, line_end: u8) -> csv::Reader<R> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).terminator(csv::Terminator::Any(line_end)).has_headers(false).flexible(true);
    builder.from_reader(input)
}

/// The cells of a record, trimmed. A run of spaces is one separator.
pub fn cells(record: &ByteRecord, separator: u8) -> impl Iterator<Item = std::borrow::Cow<'_, str>> {
    let cells = record.iter().map(<[u8]>::trim_ascii).filter(move |cell| separator != b' ' || !cell.is_empty());
    cells.map(String::from_utf8_lossy)
}

/// The value of a cell; NaN if it is marked as missing.
pub fn number(cell: &str, decimal_comma: bool) -> Option<f64> {
    if decimal_comma && cell.contains('.') {
        return None;
    }
    cell.parse().ok().or_else(|| {
        let plain = cell.trim().trim_matches('"').to_lowercase().replace('\u{2212}', "-");
        match plain.as_str() {
            "" | "na" | "n/a" | "#n/a" | "null" | "none" | "?" | "-" => Some(f64::NAN),
            "true" => Some(1.0),
            "false" => Some(0.0),
            _ if decimal_comma => plain.replace(',', ".").parse().ok(),
            _ => plain.parse().ok(),
        }
    })
}

fn any_number(cell: &str) -> Option<f64> {
    number(cell, false).or_else(|| number(cell, true))
}

fn is_number(cell: &str) -> bool {
    any_number(cell).is_some_and(|value| !value.is_nan())
}

/// Whether a comma in `cell` can only be a decimal one: `0,25` and `1,5`, but not `1,250`.
fn shows_decimal_comma(cell: &str) -> bool {
    let Some((whole, fraction)) = cell.trim_start_matches(['-', '+']).split_once(',') else { return false };
    is_number(cell) && (fraction.len() != 3 || whole.len() > 3 || whole.starts_with('0'))
}

type Row = Vec<String>;

/// Whether `cell` opens a comment, and is not a spreadsheet's `#N/A`, `#DIV/0!` or `####`.
pub fn opens_comment(cell: &str, cells: usize) -> bool {
    let Some(rest) = cell.strip_prefix('#') else { return false };
    let shouts = rest.starts_with(char::is_uppercase) && !rest.contains(|c: char| c.is_lowercase() || c == ' ');
    let fault = shouts && (rest.ends_with(['!', '?']) || rest == "N/A");
    !(fault || cells > 1 && rest.len() > 2 && rest.bytes().all(|byte| byte == b'#'))
}

fn is_comment(row: &Row) -> bool {
    opens_comment(&row[0], row.len())
}

fn numbers(row: &Row) -> usize {
    if is_comment(row) { 0 } else { row.iter().filter(|cell| is_number(cell)).count() }
}

/// The number of cells up to the last filled one.
fn extent(row: &[String]) -> usize {
    row.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
}

/// The first filled rows of `start`, which is the `whole` file or its beginning.
fn sample(start: &[u8], whole: bool, separator: u8) -> Vec<Row> {
    let records = reader(start, separator, line_end(start)).into_byte_records().map_while(Result::ok);
    let rows = records.map(|record| cells(&record, separator).map(Into::into).collect_vec());
    let mut rows = rows.filter(|row: &Row| extent(row) > 0).take(SAMPLE_ROWS).collect_vec();
    if !whole && rows.len() > 1 {
        rows.pop();
    }
    rows
}

impl Dialect {
    /// The dialect of a file that begins with `start`, or is `whole` in it.
    pub fn of(start: &[u8], whole: bool) -> Result<Self> {
        let candidates = SEPARATORS.iter().rev().map(|&(byte, name)| (byte, name, sample(start, whole, byte)));
        let best = candidates.max_by_key(|(.., rows)| rows.iter().map(numbers).sum::<usize>());
        let (separator, name, rows) = best.expect("there are candidates");
        let preamble = preamble(&rows);
        let events = rows[preamble..].iter().filter(|row| !is_comment(row)).collect_vec();
        let extents = events.iter().map(|row| extent(row)).counts();
        let Some((usual, _)) = extents.into_iter().max_by_key(|&(extent, count)| (count, extent)) else {
            fail!("there are no events in it");
        };
        let header = header(&rows[..preamble], usual, events[0].len())?;
        let width = usual.max(header.len());
        check_size(0, width as u64)?;
        let decimal_comma = events.iter().copied().flatten().any(|cell| shows_decimal_comma(cell));
        let column = |index: usize| {
            let name = header.get(index).filter(|name| !name.is_empty() && !counts_up(&header)).cloned();
            let filled = events.iter().filter_map(|row| row.get(index)).filter(|cell| !cell.is_empty()).collect_vec();
            // What starts like a number is one that cannot be read, and is reported when it is met.
            let numeric = |cell: &str| {
                any_number(cell).is_some() || cell.trim_start_matches(['-', '+', '.']).starts_with(char::is_numeric)
            };
            let given = filled.iter().filter(|cell| !any_number(cell).is_some_and(f64::is_nan));
            if header.get(index).is_some_and(String::is_empty) {
                Column { name, role: Role::Index }
            } else if filled.is_empty() {
                Column { name, role: Role::Unreadable }
            } else if 2 * given.clone().filter(|cell| numeric(cell)).count() < given.count() {
                Column { name, role: Role::Text }
            } else {
                Column::numeric(name)
            }
        };
        let columns = (0..width).map(column).collect();
        let comma = if decimal_comma { ", decimal commas" } else { "" };
        let heading = if header.is_empty() { "no header" } else { "a header" };
        let description = format!("text with {name}{comma}, {heading} and {width} columns");
        Ok(Self { separator, decimal_comma, preamble, header, columns, description })
    }
}

/// Whether `row` is the header of a pandas frame without names: `0,1,2`, after any index.
fn counts_up(row: &[String]) -> bool {
    let names = &row[usize::from(row.first().is_some_and(String::is_empty))..];
    !names.is_empty() && names.iter().enumerate().all(|(index, name)| *name == index.to_string())
}

/// The number of rows above the first event: titles, comments and the header.
fn preamble(rows: &[Row]) -> usize {
    let usual = rows.iter().map(numbers).max().unwrap_or(0);
    if usual == 0 {
        // In a list of text labels, only a header does not come again.
        return usize::from(rows.len() > 2 && !rows[1..].contains(&rows[0]));
    }
    let has_words = |row: &Row| row.iter().any(|cell| any_number(cell).is_none());
    // An event with missing values may have few numbers too, but its words stand where others have theirs.
    let last = rows.iter().rfind(|row| numbers(row) == usual).expect("some row has the most numbers");
    let is_event = |row: &Row| {
        let odd = |(cell, other): (&String, &String)| any_number(cell).is_none() && is_number(other);
        !has_words(row) || 2 * numbers(row) > usual || row.len() == last.len() && !row.iter().zip(last).any(odd)
    };
    let above = rows.iter().take_while(|row| is_comment(row) || !is_event(row)).count();
    let Some((first, rest)) = rows[above..].split_first() else { return above };
    let fractions = rest.iter().flatten().any(|cell| cell.contains(['.', ',']));
    let unnamed = rows[..above].iter().all(|row| is_comment(row) || extent(row) < extent(first));
    let names = &first[..extent(first)];
    above + usize::from(unnamed && counts_up(names) && (names.len() > 3 || names[0].is_empty() || fractions))
}

/// The header among the rows `above` events that fill `usual` cells of `cells`; empty if none.
fn header(above: &[Row], usual: usize, cells: usize) -> Result<Row> {
    let names = |row: &Row| {
        // NumPy writes its header as a comment.
        let mut names = row[..extent(row).max(usual).min(row.len())].to_vec();
        names[0] = names[0].trim_start_matches('#').trim().to_owned();
        names.split_off(usize::from(row[0] == "#" && names.len() > usual))
    };
    // pandas gives its index no name.
    let fits = |names: &Row| {
        let unnamed = names.iter().positions(String::is_empty).collect_vec();
        (usual..=cells.max(usual)).contains(&names.len()) && (unnamed.len() <= usize::from(usual > 2) || unnamed == [0])
    };
    let plain = above.iter().filter(|row| !is_comment(row)).map(names).collect_vec();
    // Units may follow the names, while a title is only as wide as a very narrow table.
    let found = if usual > 2 { plain.iter().find(|row| fits(row)) } else { plain.iter().rfind(|row| fits(row)) };
    match (found.cloned().or_else(|| above.last().map(names).filter(fits)), plain.last()) {
        (Some(header), _) => Ok(header),
        (None, Some(last)) if last.len() > 1 && 2 * last.iter().filter(|name| !name.is_empty()).count() > usual => {
            let named = last.iter().filter(|name| !name.is_empty()).count();
            fail!("the header names {named} columns, but the rows have {usual}; give each column one name")
        }
        _ => Ok(Vec::new()),
    }
}
