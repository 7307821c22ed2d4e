//! Adds the nodes of one named part of the early exit to its graph.

use phaze_net::{
    Error, Range, Rounding,
    graph::{Binary, Builder, Node, Op, Scale, Value, View},
};

/// A part of a graph that is being made.
pub(crate) struct Part<'a> {
    pub builder: &'a mut Builder,
    name: String,
}

/// Shifts right by so many bits, or left if they are negative, and clamps.
pub(crate) fn shifted(shift: i32, clamp: Range) -> Scale {
    Scale { multiplier: 1 << (-shift).max(0), shift: shift.max(0) as u32, clamp }
}

/// `count` names that count up after a `stem`.
pub(crate) fn numbered(stem: &str, count: usize) -> Vec<String> {
    (0..count).map(|index| format!("{stem}{index}")).collect()
}

impl<'a> Part<'a> {
    pub fn new(builder: &'a mut Builder, name: impl Into<String>) -> Self {
        Self { builder, name: name.into() }
    }

    /// Adds a node with a name for each of its `columns`, or with none.
    pub fn push(&mut self, op: Op, columns: &[String]) -> Result<Value, Error> {
        self.builder.push_node(Node { name: self.name.clone(), columns: columns.to_vec(), op })
    }

    /// The columns at `indices`.
    pub fn slice(&mut self, input: Value, indices: Vec<usize>) -> Result<Value, Error> {
        self.push(Op::View(View::Slice { axis: 0, indices }, vec![input]), &[])
    }

    /// The `parts` one after another.
    pub fn join(&mut self, parts: Vec<Value>, columns: &[String]) -> Result<Value, Error> {
        self.push(Op::View(View::Concatenate(0), parts), columns)
    }

    pub fn constant(&mut self, values: Vec<i64>) -> Result<Value, Error> {
        self.push(Op::Constant { shape: vec![values.len()], values }, &[])
    }

    /// Adds an offset to each column, unless all are zero.
    pub fn offset(&mut self, input: Value, offsets: Vec<i64>) -> Result<Value, Error> {
        if offsets.iter().all(|&offset| offset == 0) {
            return Ok(input);
        }
        let offsets = self.constant(offsets)?;
        self.push(Op::Binary(Binary::Add, input, offsets), &[])
    }

    /// For each column, whether it is above its range, and whether it is below.
    pub fn outside(&mut self, input: Value, ranges: &[Range], columns: &[String]) -> Result<[Value; 2], Error> {
        let names = |side: &str| columns.iter().map(|name| format!("{name}_{side}")).collect::<Vec<_>>();
        let highs = self.constant(ranges.iter().map(|range| range.hi + 1).collect())?;
        let above = self.push(Op::Binary(Binary::AtLeast, input, highs), &names("above"))?;
        let lows = self.constant(ranges.iter().map(|range| range.lo - 1).collect())?;
        Ok([above, self.push(Op::Binary(Binary::AtLeast, lows, input), &names("below"))?])
    }

    /// Scales each column, and rounds down.
    pub fn scale(&mut self, input: Value, scales: Vec<Scale>, columns: &[String]) -> Result<Value, Error> {
        self.push(Op::Requantise { input, scales, rounding: Rounding::Floor }, columns)
    }
}
