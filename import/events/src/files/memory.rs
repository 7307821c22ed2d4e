//! Arrays in memory, as a table.

use std::ops::Range;

use itertools::Itertools;

use super::list;
use crate::table::{Block, Column, Request, Role, Rows, Table, check_size};
use crate::wanted::Wanted;
use crate::{Array, Error, Result, Values, fail, listed};

impl Array {
    /// The number of events, if its parts fit one another.
    fn rows(&self) -> Result<usize> {
        let Some(&first) = self.shape.first() else { fail!("it is one value; expected a row per event") };
        if first.checked_mul(self.size()) != Some(self.values.len()) {
            fail!("it has {} values, which do not fill the shape {:?}", self.values.len(), self.shape);
        }
        match &self.offsets {
            None => Ok(first),
            Some(offsets) if offsets.is_sorted() && offsets.last().is_some_and(|&end| end <= first) => {
                Ok(offsets.len() - 1)
            }
            Some(_) => fail!("its lists' offsets do not rise to at most its {first} objects"),
        }
    }

    /// The number of values in one step along the first axis.
    fn size(&self) -> usize {
        self.shape[1..].iter().fold(1, |size, &length| size.saturating_mul(length))
    }

    /// Its columns, each with its position among an event's values.
    fn columns(&self, leading: impl Fn(&str) -> usize) -> Result<Vec<(Column, usize)>> {
        check_size(0, self.size() as u64)?;
        let whole = |role| vec![(Column { name: self.name.clone(), role }, 0)];
        Ok(match (&self.values, &self.name, &self.offsets) {
            (Values::Text(_), _, None) if self.size() == 1 => whole(Role::Text),
            (Values::Text(_), ..) | (_, None, Some(_)) => whole(Role::Unreadable),
            (_, None, None) => (0..self.size()).map(|element| (Column::numeric(None), element)).collect(),
            (_, Some(name), offsets) => list::columns(name, offsets.is_some(), &self.shape[1..], leading(name))?,
        })
    }

    /// Writes to `numbers` the value at `element` of each of the `rows`. A list that is too short gives zero.
    fn column<'a, T: Copy + Into<f64>>(
        &self,
        values: &[T],
        element: usize,
        rows: Range<usize>,
        numbers: impl Iterator<Item = &'a mut f64>,
    ) {
        let size = self.size();
        for (number, row) in numbers.zip(rows) {
            let (start, end) = self.offsets.as_ref().map_or((row, row + 1), |at| (at[row], at[row + 1]));
            *number = values[start * size..end * size].get(element).map_or(0.0, |&value| value.into());
        }
    }
}

pub fn open(arrays: &[Array], wanted: &Wanted) -> Result<Table> {
    let rows = |array: &Array| match &array.name {
        Some(name) => array.rows().map_err(|error| Error(format!("{name:?}: {error}"))),
        None => array.rows(),
    };
    let Ok(rows) = arrays.iter().map(rows).process_results(|mut rows| rows.all_equal_value())? else {
        let names = listed(arrays.iter().filter_map(|array| array.name.as_ref()));
        fail!("its columns are [{names}]; expected at least one, and as many rows in each");
    };
    let (leading, mut columns, mut places) = (wanted.leading(), Vec::new(), Vec::new());
    for (index, array) in arrays.iter().enumerate() {
        for (column, element) in array.columns(&leading)? {
            columns.push(column);
            places.push((index, element));
        }
        check_size(rows as u64, columns.len() as u64)?;
    }
    if columns.is_empty() {
        fail!("there are no events in it: its rows are empty");
    }
    let shape = match arrays {
        [Array { name: None, shape, offsets: None, .. }] if shape.len() > 1 => Some(shape[1..].to_vec()),
        _ => None,
    };
    let reader = Reader { arrays: arrays.to_vec(), places, rows: 0..rows };
    Ok(Table { shape, ..Table::new(format!("{rows} rows in memory"), columns, Some(rows), reader) })
}

struct Reader {
    arrays: Vec<Array>,
    /// Each column's array and element.
    places: Vec<(usize, usize)>,
    /// The rows that are left.
    rows: Range<usize>,
}

/// Runs `$work` with the slice of an array's numbers, whatever their type.
macro_rules! with_numbers {
    ($array:expr, |$values:ident| $work:expr) => {
        with_numbers!($array, $values, $work, F32 F64 I32)
    };
    ($array:expr, $values:ident, $work:expr, $($kind:ident)+) => {
        match &$array.values {
            $(Values::$kind(lent) => {
                let $values = (**lent).as_ref();
                $work
            })+
            Values::Text(_) => fail!("it holds text; expected numbers"),
        }
    };
}

fn widened<T: Copy + Into<f64>>(values: &[T]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}

impl Reader {
    fn numbers(&self, columns: &[usize], rows: Range<usize>) -> Result<Vec<f64>> {
        let width = columns.len();
        if let [only @ Array { offsets: None, .. }] = &self.arrays[..]
            && columns.iter().copied().eq(0..only.size())
        {
            return Ok(with_numbers!(only, |values| widened(&values[rows.start * width..rows.end * width])));
        }
        let mut block = vec![0.0; rows.len() * width];
        for (at, &column) in columns.iter().enumerate() {
            let ((array, element), numbers) = (self.places[column], block.iter_mut().skip(at).step_by(width));
            let array = &self.arrays[array];
            with_numbers!(array, |values| array.column(values, element, rows.clone(), numbers));
        }
        Ok(block)
    }
}

impl Rows for Reader {
    fn next(&mut self, request: &Request) -> Result<Block> {
        let count = Request::block_rows(request.numbers.len()).min(self.rows.len());
        let rows = self.rows.start..self.rows.start + count;
        self.rows.start = rows.end;
        let texts = match request.text.map(|column| &self.arrays[self.places[column].0].values) {
            Some(Values::Text(texts)) => (**texts).as_ref()[rows.clone()].to_vec(),
            _ => Vec::new(),
        };
        Ok(Block { rows: count, numbers: self.numbers(&request.numbers, rows)?, texts, ..Block::default() })
    }
}
