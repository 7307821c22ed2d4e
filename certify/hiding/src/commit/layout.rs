//! Where each value of some tensors lies in one long vector.
//!
//! A tensor is read as rows of its last axes. It is cut lengthwise into pieces whose rows have a power of two of
//! values, and all pieces are placed by falling length of row. Every row then starts at a multiple of its length,
//! with no padding. So a multilinear polynomial's weights on a piece are a product of two short vectors.

use std::{cmp::Reverse, ops::Range};

/// A row takes further axes as long as it has no more values than this.
const ROW: usize = 1 << 10;

/// The same `2^bits` values of each row of a tensor.
#[derive(Clone, Copy)]
pub struct Piece {
    pub tensor: usize,
    pub rows: usize,
    /// The length of the tensor's rows.
    pub stride: usize,
    /// Where in each of them the piece begins.
    pub offset: usize,
    pub bits: usize,
    /// Its place in the vector.
    pub start: usize,
}

impl Piece {
    /// Its part of a `row` of the tensor, as indices there.
    pub fn source(&self, row: usize) -> Range<usize> {
        row * self.stride + self.offset..row * self.stride + self.offset + (1 << self.bits)
    }

    /// Where that part begins in the vector.
    pub fn place(&self, row: usize) -> usize {
        self.start + (row << self.bits)
    }

    /// The rows that lie in `part` of the vector, whose ends are multiples of a row's length.
    pub fn rows_in(&self, part: &Range<usize>) -> Range<usize> {
        let row = |place: usize| (place.saturating_sub(self.start) >> self.bits).min(self.rows);
        row(part.start)..row(part.end)
    }
}

pub struct Layout {
    /// In the order of the vector.
    pub pieces: Vec<Piece>,
    pub cells: usize,
}

impl Layout {
    /// For tensors of these `shapes`. No piece has rows of more than `2^most_bits` values.
    pub fn new<'a>(shapes: impl IntoIterator<Item = &'a [usize]>, most_bits: usize) -> Self {
        let mut pieces = Vec::new();
        for (tensor, shape) in shapes.into_iter().enumerate() {
            let suffixes = shape.iter().rev().scan(1, |row: &mut usize, length| {
                (*row == 1 || *row * length <= ROW).then(|| *row *= length).map(|()| *row)
            });
            let stride = suffixes.last().unwrap_or(1);
            let (rows, mut offset) = (shape.iter().product::<usize>() / stride, 0);
            while offset < stride {
                let bits = ((stride - offset).ilog2() as usize).min(most_bits);
                pieces.push(Piece { tensor, rows, stride, offset, bits, start: 0 });
                offset += 1 << bits;
            }
        }
        pieces.sort_by_key(|piece| Reverse(piece.bits));
        let mut cells = 0;
        for piece in &mut pieces {
            piece.start = cells;
            cells = piece.place(piece.rows);
        }
        Self { pieces, cells }
    }

    /// The pieces with values in `part` of the vector.
    pub fn pieces_in(&self, part: &Range<usize>) -> &[Piece] {
        let first = self.pieces.partition_point(|piece| piece.place(piece.rows) <= part.start);
        &self.pieces[first..self.pieces.partition_point(|piece| piece.start < part.end)]
    }

    /// The vector of `tensors`.
    pub fn gather(&self, tensors: &[&[i64]]) -> Vec<i64> {
        let mut cells = Vec::with_capacity(self.cells);
        for piece in &self.pieces {
            (0..piece.rows).for_each(|row| cells.extend_from_slice(&tensors[piece.tensor][piece.source(row)]));
        }
        cells
    }
}
