//! Integer tensors that stand for float ones.

use phaze_net::{Range, graph::Value};

/// One value of a tensor. Its integer `n` stands for `gain * n + offset`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cell {
    pub gain: f64,
    pub offset: f64,
    /// The integers that it can hold. The graph may know less, since it keeps a range only for each column.
    pub range: Range,
    /// The greatest magnitude that it is expected to stand for; infinite if that is unknown.
    pub typical: f64,
    /// The mean of its column on the calibration events.
    pub mean: f64,
    /// How far the rounding of an input may have moved it, if it is that input.
    pub blur: f64,
}

impl Cell {
    pub fn new(gain: f64, offset: f64, range: Range) -> Self {
        Self { gain, offset, range, typical: f64::INFINITY, mean: offset, blur: 0.0 }
    }

    pub fn constant(value: f64) -> Self {
        Self::new(0.0, value, Range::new(0, 0))
    }

    /// `factor` times it, plus `term`.
    pub fn affine(self, factor: f64, term: f64) -> Self {
        let typical = if factor == 0.0 { 0.0 } else { self.typical * factor.abs() } + term.abs();
        Self {
            gain: self.gain * factor,
            offset: self.offset * factor + term,
            typical,
            mean: self.mean * factor + term,
            blur: self.blur * factor.abs(),
            ..self
        }
    }

    /// The least and the greatest value that it can stand for.
    pub fn bounds(&self) -> (f64, f64) {
        let [a, b] = [self.range.lo, self.range.hi].map(|n| self.gain * n as f64 + self.offset);
        (a.min(b), a.max(b))
    }

    /// The magnitude to hold: `headroom` times the typical one, unless it can never get so far.
    pub fn reach(&self, headroom: f64) -> f64 {
        let (lo, hi) = self.bounds();
        lo.abs().max(hi.abs()).min(headroom * self.typical)
    }

    /// It without its offset.
    pub fn centred(self) -> Self {
        self.affine(1.0, -self.offset)
    }
}

#[derive(Clone, Debug)]
pub struct Fixed {
    pub value: Value,
    /// The value before its last node, if that only clamps at zero. The next conversion then does both at once.
    pub unclamped: Option<Value>,
    pub shape: Vec<usize>,
    /// In row-major order.
    pub cells: Vec<Cell>,
}

impl Fixed {
    pub fn columns(&self) -> usize {
        self.shape[self.shape.len() - 1]
    }

    /// The same integers, with another meaning.
    pub fn map(&self, function: impl Fn(usize, Cell) -> Cell) -> Self {
        let cells = self.cells.iter().enumerate().map(|(index, &cell)| function(index, cell)).collect();
        Self { value: self.value, unclamped: self.unclamped, shape: self.shape.clone(), cells }
    }

    pub fn affine(&self, factor: f64, term: f64) -> Self {
        self.map(|_, cell| cell.affine(factor, term))
    }

    /// The integers that it can hold anywhere.
    pub fn hull(&self) -> Range {
        self.cells.iter().map(|cell| cell.range).reduce(Range::hull).expect("no tensor is empty")
    }

    /// Whether `property` is the same all down each column.
    pub fn is_by_column(&self, property: impl Fn(&Cell) -> f64) -> bool {
        self.cells.iter().zip(&self.cells[self.columns()..]).all(|(a, b)| property(a) == property(b))
    }
}
