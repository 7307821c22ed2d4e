//! What goes with the events, row for row: labels, weights, and quantities to plot against.

use std::{fmt, path::Path};

use itertools::Itertools;

use crate::columns::Finder;
use crate::table::{Block, Request, Role, Table};
use crate::wanted::Wanted;
use crate::{Data, Labels, Result, fail, files, labels};

/// Whether `text`, as `FILE[:NAME]`, is a file that exists. If not, it may name a column.
pub fn names_a_file(text: &str) -> bool {
    let (path, name) = files::split(Path::new(text));
    name.is_some() || path.is_file()
}

/// Where something lies that goes with the events.
#[derive(Clone, Debug)]
pub enum Beside {
    /// Among their own columns.
    Column(String),
    /// Elsewhere.
    Apart(Data),
}

impl Beside {
    /// The column's name, if it is one.
    pub fn column(&self) -> Option<&str> {
        if let Self::Column(name) = self { Some(name) } else { None }
    }

    /// The data, if it is no column.
    pub fn apart(&self) -> Option<&Data> {
        if let Self::Apart(data) = self { Some(data) } else { None }
    }

    /// Its name without any folder.
    pub fn short_name(&self) -> String {
        self.apart().map_or_else(|| self.to_string(), Data::short_name)
    }
}

/// A `FILE[:NAME]` that exists, or else a column.
impl From<&str> for Beside {
    fn from(text: &str) -> Self {
        if names_a_file(text) { Self::Apart(text.into()) } else { Self::Column(text.into()) }
    }
}

impl fmt::Display for Beside {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Column(name) => name.fmt(f),
            Self::Apart(data) => data.fmt(f),
        }
    }
}

/// Reads `data` as whole numbers, names or one-hot rows.
pub fn read_labels(data: impl Into<Data>) -> Result<Labels> {
    files::with_table(&data.into(), &Wanted::default(), |table| {
        let chosen = match (having(table, Role::Feature), having(table, Role::Text)) {
            (numbers, texts) if !numbers.is_empty() && texts.is_empty() => numbers,
            (numbers, texts) if numbers.is_empty() && texts.len() == 1 => texts,
            _ => fail!("it has no single column of labels; choose one as FILE:NAME"),
        };
        let mut request = Request::default();
        labels::request(table, &chosen, &mut request)?;
        let (mut collector, width) = (labels::Collector::default(), request.numbers.len());
        table.stream(&request, |block, before| {
            (0..block.rows)
                .try_for_each(|row| collector.push(block, before, row, &block.numbers[row * width..][..width]))
        })?;
        Ok(collector.labels)
    })
}

/// Reads `data` as one finite weight per event. Weights may be negative.
pub fn read_weights(data: impl Into<Data>) -> Result<Vec<f64>> {
    read_column(&data.into(), "weights")
}

/// Reads `data` as one finite number per event. A message says `what` they are.
pub fn read_column(data: &Data, what: &str) -> Result<Vec<f64>> {
    files::with_table(data, &Wanted { width: Some(1), ..Wanted::default() }, |table| {
        let numbers = having(table, Role::Feature);
        if numbers.len() != 1 {
            fail!("it has {} columns of numbers; expected one of {what}. Choose it as FILE:NAME", numbers.len());
        }
        let title = [Finder::new(&table.columns).title(numbers[0])];
        let mut values = Vec::new();
        table.stream(&Request { numbers, text: None }, |block, before| {
            check_finite(block, before, &title)?;
            values.extend(&block.numbers);
            Ok(())
        })?;
        Ok(values)
    })
}

fn having(table: &Table, role: Role) -> Vec<usize> {
    table.columns.iter().positions(|column| column.role == role).collect()
}

/// Refuses NaN, and what is infinite as a float32. `titles` name the block's columns.
pub fn check_finite(block: &Block, before: usize, titles: &[String]) -> Result<()> {
    let finite = |value: &f64| (*value as f32).is_finite();
    // Without an early exit, the usual case vectorises.
    if block.numbers.iter().fold(true, |all, value| all & finite(value)) {
        return Ok(());
    }
    let index = block.numbers.iter().take_while(|value| finite(value)).count();
    let what = if block.numbers[index].is_nan() { "missing or NaN" } else { "infinite as a float32" };
    let (place, title) = (block.place(before, index / titles.len()), &titles[index % titles.len()]);
    fail!("{place}, {title}: the value is {what}; expected a finite number. Drop or fill such events")
}
