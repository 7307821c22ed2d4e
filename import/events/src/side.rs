//! Files that go with the events, row for row: labels and weights.

use std::path::Path;

use itertools::Itertools;

use crate::columns::Finder;
use crate::table::{Block, Request, Role, Table};
use crate::wanted::Wanted;
use crate::{Labels, Result, fail, files, labels};

/// Whether `text`, as `FILE[:NAME]`, is a file that exists. If not, it may name a column.
pub fn names_a_file(text: &str) -> bool {
    let (path, name) = files::split(Path::new(text));
    name.is_some() || path.is_file()
}

/// The column that `option` names, unless it names a file.
pub fn column(option: &Option<String>) -> Option<&str> {
    option.as_deref().filter(|text| !names_a_file(text))
}

/// Reads `FILE[:NAME]` as whole numbers, names or one-hot rows. `NAME` is an array or a column.
pub fn read_labels(file: impl AsRef<Path>) -> Result<Labels> {
    files::with_table(file.as_ref(), &Wanted::default(), |table| {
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

/// Reads `FILE[:NAME]` as one finite weight per event. Weights may be negative.
pub fn read_weights(file: impl AsRef<Path>) -> Result<Vec<f64>> {
    files::with_table(file.as_ref(), &Wanted { width: Some(1), ..Wanted::default() }, |table| {
        let numbers = having(table, Role::Feature);
        if numbers.len() != 1 {
            fail!("it has {} columns of numbers; expected one of weights. Choose it as FILE:NAME", numbers.len());
        }
        let title = [Finder::new(&table.columns).title(numbers[0])];
        let mut weights = Vec::new();
        table.stream(&Request { numbers, text: None }, |block, before| {
            check_finite(block, before, &title)?;
            weights.extend(&block.numbers);
            Ok(())
        })?;
        Ok(weights)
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
