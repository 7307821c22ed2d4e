//! Finds the lists in a leaf's levels.

use std::fs::File;
use std::ops::Range;

use itertools::Itertools;
use parquet::file::reader::{FileReader, SerializedFileReader};

use super::cells::{self, Cells};
use crate::Result;
use crate::files::list::Shape;
use crate::table::damaged;

/// The most rows, and about the most values, from which the shape of a list is learned.
const SAMPLE_ROWS: usize = 1024;
const SAMPLE_VALUES: usize = 1 << 20;

pub struct List {
    /// The definition level of an empty list.
    pub empty: i16,
    pub shape: Shape,
}

impl List {
    /// The shape of the lists in `leaf`; nothing if their objects differ in shape.
    pub fn of(file: &SerializedFileReader<File>, leaf: usize, empty: i16) -> Result<Option<Self>> {
        let groups = file.metadata().row_groups().iter().enumerate().filter(|(_, group)| group.num_rows() > 0);
        let each = |(_, group): (usize, &parquet::file::metadata::RowGroupMetaData)| {
            let (values, rows) = (group.column(leaf).num_values(), group.num_rows());
            (values / rows, values % rows)
        };
        let even = groups.clone().map(each).all_equal_value().is_ok_and(|(_, rest)| rest == 0);
        let column = file.metadata().file_metadata().schema_descr().column(leaf);
        let mut list = Self { empty, shape: Shape { length: None, object: Vec::new() } };
        let Some(first) = groups.clone().next().filter(|_| even || column.max_rep_level() > 1) else {
            return Ok(Some(list));
        };
        let rows =
            (SAMPLE_VALUES / each(first).0.max(1) as usize).clamp(1, SAMPLE_ROWS).min(first.1.num_rows() as usize);
        let mut reader =
            file.get_row_group(first.0).and_then(|group| group.get_column_reader(leaf)).map_err(damaged)?;
        let sample = cells::numbers(&mut reader, &column, rows)?;
        let Some(filled) = rows_of(&sample).find(|row| sample.defined[row.start] > empty) else {
            return Ok((column.max_rep_level() == 1).then_some(list));
        };
        let counts = (0..=column.max_rep_level())
            .map(|depth| sample.repeated[filled.clone()].iter().filter(|&&level| level <= depth).count());
        let shape = counts.tuple_windows().map(|(outer, inner)| inner / outer.max(1)).collect_vec();
        (list.shape.object, list.shape.length) = (shape[1..].to_vec(), even.then_some(shape[0]));
        for length in [list.shape.length, None] {
            list.shape.length = length;
            if list.each(&sample, |_, _| ()).is_ok() {
                return Ok(Some(list));
            }
        }
        Ok(None)
    }

    /// Hands each row's values to `sink`, unless the list is null. Fails with a row of another shape.
    pub fn each(&self, cells: &Cells<f64>, mut sink: impl FnMut(usize, &[f64])) -> Result<(), usize> {
        let (Shape { length, object }, size) = (&self.shape, self.shape.size());
        // The repetition level of each value of an object: the depth of the outermost list that it extends.
        let level = |at: usize| {
            (0..object.len()).take_while(|&axis| !at.is_multiple_of(object[axis..].iter().product())).count()
        };
        let levels = (0..size).map(|at| level(at) as i16 + 1).collect_vec();
        for (row, mut range) in rows_of(cells).enumerate() {
            match cells.defined[range.start] {
                defined if defined < self.empty => continue,
                defined if defined == self.empty => range.end = range.start,
                _ => {}
            }
            let regular = |found: &[i16]| found.len() == size && found[0] <= 1 && found[1..] == levels[1..];
            let shaped = object.is_empty() || cells.repeated[range.clone()].chunks(size).all(regular);
            if !shaped || length.is_some_and(|length| range.len() != length * size) {
                return Err(row);
            }
            sink(row, &cells.values[range]);
        }
        Ok(())
    }
}

/// The cells of each row.
fn rows_of(cells: &Cells<f64>) -> impl Iterator<Item = Range<usize>> {
    cells
        .repeated
        .iter()
        .positions(|&level| level == 0)
        .chain([cells.repeated.len()])
        .tuple_windows()
        .map(|(start, end)| start..end)
}
