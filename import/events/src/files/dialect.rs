//! Works out from its first rows how a text file was written.

use std::io::Read;

use csv::StringRecord;
use itertools::Itertools;

use super::cell::{any_number, is_number, looks_numeric, opens_comment, shows_decimal_comma};
use crate::table::{Column, Role, check_size};
use crate::{Result, fail};

/// Candidates, with their names; the earlier wins a tie.
const SEPARATORS: [(u8, &str); 5] =
    [(b'\t', "tabs"), (b';', "semicolons"), (b',', "commas"), (b'|', "bars"), (b' ', "spaces")];
/// The rows that are looked at.
const SAMPLE_ROWS: usize = 300;

pub struct Dialect {
    pub separator: u8,
    /// The separator in a message, such as "commas".
    pub separator_name: &'static str,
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
pub fn cells(record: &StringRecord, separator: u8) -> Vec<&str> {
    let mut cells = Vec::with_capacity(record.len());
    cells.extend(record.iter().map(str::trim_ascii).filter(|cell| separator != b' ' || !cell.is_empty()));
    cells
}

type Row = Vec<String>;

fn is_comment(row: &Row) -> bool {
    opens_comment(&row[0], row.len())
}

/// Whether `row` underlines a header, or gives every column a dash for a unit.
fn is_rule(row: &Row) -> bool {
    row.iter().all(|cell| cell.trim_matches(['-', ' ']).is_empty())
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
    let rows = records.map(StringRecord::from_byte_record_lossy);
    let rows = rows.map(|record| cells(&record, separator).into_iter().map(Into::into).collect_vec());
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
            let given = filled.iter().filter(|cell| !any_number(cell).is_some_and(f64::is_nan));
            if header.get(index).is_some_and(String::is_empty) {
                Column { name, role: Role::Index }
            } else if filled.is_empty() {
                Column { name, role: Role::Unreadable }
            } else if 2 * given.clone().filter(|cell| looks_numeric(cell)).count() < given.count() {
                Column { name, role: Role::Text }
            } else {
                Column::numeric(name)
            }
        };
        let columns = (0..width).map(column).collect();
        let comma = if decimal_comma { ", decimal commas" } else { "" };
        let heading = if header.is_empty() { "no header" } else { "a header" };
        let description = format!("text with {name}{comma}, {heading} and {width} columns");
        Ok(Self { separator, separator_name: name, decimal_comma, preamble, header, columns, description })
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
    // Numbers with another separator between them are no title: they are refused when they are met.
    let parts = SEPARATORS.map(|(byte, _)| char::from(byte));
    let has_words = |row: &Row| row.iter().flat_map(|cell| cell.split(parts)).any(|part| any_number(part).is_none());
    // An event with missing values may have few numbers too, but its words stand where others have theirs.
    let last = rows.iter().rfind(|row| numbers(row) == usual).expect("some row has the most numbers");
    let is_event = |row: &Row| {
        let odd = |(cell, other): (&String, &String)| any_number(cell).is_none() && is_number(other);
        !has_words(row) || 2 * numbers(row) > usual || row.len() == last.len() && !row.iter().zip(last).any(odd)
    };
    let is_names = |row: &Row| !is_comment(row) && numbers(row) == 0 && extent(row) >= extent(last);
    // Above the names, a row without numbers is a title, even where it could be an event that lacks them.
    let titles = rows.iter().take_while(|row| numbers(row) == 0).position(is_names).unwrap_or(0);
    let above =
        titles + rows[titles..].iter().take_while(|row| is_comment(row) || is_rule(row) || !is_event(row)).count();
    // Under a row of names, a full row with any number is an event, however damaged.
    let heading = rows[..above].iter().rposition(is_names).unwrap_or(above);
    // In a row of units, `1` marks a column that has none.
    let is_units = |row: &Row| row.iter().all(|cell| cell == "1" || !looks_numeric(cell) && !cell.starts_with('#'));
    let is_damaged = |row: &Row| numbers(row) > 0 && row.len() == last.len() && !is_units(row);
    if let Some(damaged) = (heading..above).find(|&at| is_damaged(&rows[at])) {
        return damaged;
    }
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
    let above = above.iter().filter(|row| !is_rule(row));
    let plain = above.clone().filter(|row| !is_comment(row)).map(names).collect_vec();
    // Units may follow the names, while a title is only as wide as a very narrow table.
    let found = if usual > 2 { plain.iter().find(|row| fits(row)) } else { plain.iter().rfind(|row| fits(row)) };
    match (found.cloned().or_else(|| above.map(names).next_back().filter(fits)), plain.last()) {
        (Some(header), _) => Ok(header),
        (None, Some(last)) if last.len() > 1 && 2 * last.iter().filter(|name| !name.is_empty()).count() > usual => {
            let named = last.iter().filter(|name| !name.is_empty()).count();
            fail!("the header names {named} columns, but the rows have {usual}; give each column one name")
        }
        _ => Ok(Vec::new()),
    }
}
