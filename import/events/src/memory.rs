//! Events that are in memory already.

use std::sync::Arc;

use crate::table::{Block, Column, Request, Role, Rows, Table, check_size};
use crate::{Result, fail};

/// An array whose first axis counts events.
#[derive(Clone, Debug)]
pub struct Matrix {
    /// The values in row-major order.
    pub values: Values,
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// A name for each value of an event, if they have names.
    pub names: Option<Vec<String>>,
}

/// The values of a [`Matrix`].
#[derive(Clone, Debug)]
pub enum Values {
    /// Single precision.
    F32(Arc<[f32]>),
    /// Double precision.
    F64(Arc<[f64]>),
    /// Whole numbers.
    I32(Arc<[i32]>),
}

impl Matrix {
    pub(crate) fn table(&self) -> Result<Table> {
        let Some((&rows, inner)) = self.shape.split_first() else { fail!("it is one value; expected a row per event") };
        let width = inner.iter().fold(1usize, |width, &length| width.saturating_mul(length));
        check_size(rows as u64, width as u64)?;
        let held = match &self.values {
            Values::F32(values) => values.len(),
            Values::F64(values) => values.len(),
            Values::I32(values) => values.len(),
        };
        let columns: Vec<Column> = match &self.names {
            Some(names) => names.iter().map(|name| Column::numeric(Some(name.clone()))).collect(),
            None => vec![Column { name: None, role: Role::Feature }; width],
        };
        if width == 0 || held != rows * width || columns.len() != width {
            fail!("it has {held} values in {} columns, which do not fill the shape {:?}", columns.len(), self.shape);
        }
        let reader = Reader { values: self.values.clone(), width, rows: 0..rows };
        let table = Table::new(format!("shape {:?}", self.shape), columns, Some(rows), reader);
        Ok(Table { shape: (!inner.is_empty()).then(|| inner.to_vec()), ..table })
    }
}

struct Reader {
    values: Values,
    width: usize,
    /// The rows that are left.
    rows: std::ops::Range<usize>,
}

impl Reader {
    fn gather<T: Copy + Into<f64>>(&self, values: &[T], rows: usize, columns: &[usize]) -> Vec<f64> {
        let mut numbers = Vec::with_capacity(rows * columns.len());
        for row in values[self.rows.start * self.width..].chunks_exact(self.width).take(rows) {
            numbers.extend(columns.iter().map(|&column| row[column].into()));
        }
        numbers
    }
}

impl Rows for Reader {
    fn next(&mut self, request: &Request) -> Result<Block> {
        let rows = Request::block_rows(request.numbers.len()).min(self.rows.len());
        let numbers = match &self.values {
            Values::F32(values) => self.gather(values, rows, &request.numbers),
            Values::F64(values) => self.gather(values, rows, &request.numbers),
            Values::I32(values) => self.gather(values, rows, &request.numbers),
        };
        self.rows.start += rows;
        Ok(Block { rows, numbers, ..Block::default() })
    }
}
