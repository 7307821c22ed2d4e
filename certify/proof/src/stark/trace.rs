//! Tables of small integers, and commitments to them.

use phaze_net::Digest;
use winter_crypto::Digest as _;

use super::matrix::{Matrix, Sealed};
use crate::field::int;

/// The columns of a trace: the data, then one for each range table, which counts the uses of its values.
#[derive(Clone)]
pub struct Shape {
    /// A power of two. The last row escapes the constraints, so it holds no data.
    pub rows: usize,
    /// The width in bits of each table. Row `i` of a table holds `i` modulo `2^bits`.
    pub tables: Vec<u32>,
    /// The table that each data column's cells must lie in.
    pub table_of: Vec<usize>,
}

impl Shape {
    /// Data columns of the given `bits`, each from 1 to `log2(rows) - 1`.
    pub fn new(rows: usize, bits: &[u32]) -> Self {
        let mut tables = bits.to_vec();
        tables.sort_unstable();
        tables.dedup();
        let table_of = bits.iter().map(|&bits| tables.partition_point(|&table| table < bits)).collect();
        Self { rows, tables, table_of }
    }

    pub fn data_columns(&self) -> usize {
        self.table_of.len()
    }

    pub fn width(&self) -> usize {
        self.data_columns() + self.tables.len()
    }

    /// The number of data cells.
    pub fn cells(&self) -> usize {
        self.rows * self.data_columns()
    }

    /// Roughly the time to prove it, in units of one cell without a range check.
    pub fn cost(&self) -> usize {
        self.rows * (2 * self.data_columns() + 4 * self.tables.len() + 40)
    }
}

/// A trace before its commitment.
pub struct Trace {
    pub shape: Shape,
    /// Row after row.
    pub cells: Vec<i32>,
}

impl Trace {
    pub fn zeros(shape: Shape) -> Self {
        Self { cells: vec![0; shape.rows * shape.width()], shape }
    }

    pub fn row(&self, row: usize) -> &[i32] {
        &self.cells[row * self.shape.width()..][..self.shape.width()]
    }

    /// Fills the tables' columns, and commits.
    pub fn commit(mut self) -> Committed {
        let (rows, width) = (self.shape.rows, self.shape.width());
        let mut uses: Vec<Vec<i32>> = self.shape.tables.iter().map(|bits| vec![0; 1 << bits]).collect();
        for row in self.cells.chunks_exact(width).take(rows - 1) {
            for (&cell, &table) in row.iter().zip(&self.shape.table_of) {
                if let Some(count) = uses[table].get_mut(cell as usize) {
                    *count += 1;
                }
            }
        }
        for (column, uses) in (self.shape.data_columns()..).zip(uses) {
            self.cells[column..].iter_mut().step_by(width).zip(uses).for_each(|(cell, count)| *cell = count);
        }
        let matrix = Matrix::from_values(rows, width, |row, column| int(self.cells[row * width + column].into()));
        Committed { trace: self, sealed: matrix.seal() }
    }
}

/// A trace with its extension and Merkle tree. Any number of proofs can open it.
pub struct Committed {
    pub trace: Trace,
    pub(super) sealed: Sealed,
}

impl Committed {
    pub fn root(&self) -> Digest {
        Digest(self.sealed.root().as_bytes())
    }
}
