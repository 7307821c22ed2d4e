//! What every file format looks like to the rest of the crate.

use serde::{Deserialize, Serialize};

use crate::names::is_counter;
use crate::{Error, MAX_COLUMNS, MAX_EVENTS, Result, fail};

/// What a column is good for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// Numbers: a feature unless others are chosen.
    Feature,
    /// An element of lists that are all as long: a feature unless the other columns are enough.
    Listed,
    /// The numbers of rows, runs or events.
    Index,
    /// Numbers in another array of the file than the events'.
    Beside,
    /// Text, which can only be a label.
    Text,
    /// Text in another array of the file than the events'.
    TextBeside,
    /// Lists of varying length, whose leading elements can be asked for.
    Ragged,
    /// Dates and the like.
    Unreadable,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Column {
    pub name: Option<String>,
    pub role: Role,
}

impl Column {
    /// Leaves the column to be used only where it is named.
    pub fn set_aside(&mut self) {
        self.role = match self.role {
            Role::Feature | Role::Listed | Role::Index => Role::Beside,
            Role::Text => Role::TextBeside,
            other => other,
        };
    }

    /// A column of numbers; the name tells whether it is an index.
    pub fn numeric(name: Option<String>) -> Self {
        Self { role: if name.as_deref().is_some_and(is_counter) { Role::Index } else { Role::Feature }, name }
    }
}

/// The columns to read.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Request {
    pub numbers: Vec<usize>,
    pub text: Option<usize>,
}

impl Request {
    /// How many rows to read at a time, for a table of `width` columns.
    pub fn block_rows(width: usize) -> usize {
        ((1 << 17) / width.max(1)).max(16)
    }
}

/// Consecutive rows of the requested columns.
#[derive(Debug, Default)]
pub struct Block {
    pub rows: usize,
    /// Row after row. A missing value is NaN.
    pub numbers: Vec<f64>,
    pub texts: Vec<String>,
    /// The line of each row, in a text file.
    pub lines: Vec<u64>,
}

/// Reads a file from its first row to its last.
pub trait Rows {
    /// The next rows; none at the end. Every call has the same `request`.
    fn next(&mut self, request: &Request) -> Result<Block>;
}

/// An open file.
pub struct Table {
    /// The format and the arrays in use, for people.
    pub description: String,
    pub columns: Vec<Column>,
    /// The number of rows, if the file states it.
    pub rows: Option<usize>,
    /// Whether the columns' order is that of the file's author.
    pub ordered: bool,
    /// Whether any column can be read as text.
    pub textual: bool,
    /// The array or group in its file; empty in a file of one table.
    pub path: String,
    /// The shape that the first columns make, if they are one array.
    pub shape: Option<Vec<usize>>,
    pub reader: Box<dyn Rows>,
}

impl Table {
    /// The only table of a file, in its author's order.
    pub fn new(description: String, columns: Vec<Column>, rows: Option<usize>, reader: impl Rows + 'static) -> Self {
        let reader = Box::new(reader);
        Self { description, columns, rows, ordered: true, textual: false, path: String::new(), shape: None, reader }
    }

    /// Hands every block to `sink`, with the number of rows before it.
    pub fn stream(&mut self, request: &Request, mut sink: impl FnMut(&Block, usize) -> Result<()>) -> Result<()> {
        let mut done = 0;
        loop {
            let block = guarded(|| self.reader.next(request))?;
            match (block.rows, done) {
                (0, 0) => fail!("there are no events in it"),
                (0, _) => return Ok(()),
                _ => sink(&block, done)?,
            }
            done += block.rows;
        }
    }
}

impl Block {
    /// Names a row for a message; `before` rows precede the block.
    pub fn place(&self, before: usize, row: usize) -> String {
        self.lines.get(row).map_or_else(|| format!("row {} (from 0)", before + row), |line| format!("line {line}"))
    }
}

/// Refuses a table beyond the stated limits.
pub fn check_size(rows: u64, columns: u64) -> Result<()> {
    if columns > MAX_COLUMNS as u64 {
        fail!("it has {columns} columns; the limit is {MAX_COLUMNS}. Each row must be one event");
    }
    if rows > MAX_EVENTS as u64 {
        fail!("it has {rows} rows; the limit is {MAX_EVENTS}. Use a part of it");
    }
    Ok(())
}

/// Runs a call into a format's library, some of which panic on damaged files.
pub fn guarded<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
    use std::{cell::Cell, panic, sync::Once};
    thread_local!(static GUARDED: Cell<bool> = const { Cell::new(false) });
    static QUIET: Once = Once::new();
    QUIET.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !GUARDED.get() {
                report(info);
            }
        }));
    });
    let outer = GUARDED.replace(true);
    let result = panic::catch_unwind(panic::AssertUnwindSafe(call));
    GUARDED.set(outer);
    result.unwrap_or_else(|_| Err(damaged("its structure is inconsistent")))
}

/// The error for a file that its format's library refuses.
pub fn damaged(cause: impl std::fmt::Display) -> Error {
    let cause: String = cause.to_string().lines().next().unwrap_or_default().chars().take(200).collect();
    Error(format!("the file is damaged or cut short ({cause}); copy or write it again"))
}
