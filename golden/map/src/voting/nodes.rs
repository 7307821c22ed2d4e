//! Short ways to add the nodes of a vote.

use phaze_net::{
    Range, Rounding,
    graph::{Builder, Op, Scale, Value, View},
};

use crate::{Error, Voting};

/// No difference of two outputs reaches this.
const UNREACHED: i64 = 3 * Voting::REACH;
/// A value that is shifted down by this much is gone, and one that is shifted up by this much is clamped.
const SHIFTS: Range = Range::new(-30, 56);

/// A tensor, with the value of one unit of it.
#[derive(Clone, Copy)]
pub(super) struct Scaled {
    pub value: Value,
    pub unit: f64,
}

impl Scaled {
    /// The least integer whose value is at least `level`.
    pub fn reaching(self, level: f64) -> i64 {
        let near = ((level / self.unit).ceil() as i64).clamp(-UNREACHED, UNREACHED);
        (near - 1..=near).find(|&integer| integer as f64 * self.unit >= level).unwrap_or(near + 1)
    }
}

/// A graph that is being made, and the name of the nodes to come.
pub(super) struct Nodes<'a> {
    pub builder: &'a mut Builder,
    pub name: String,
}

impl Nodes<'_> {
    pub fn push(&mut self, op: Op) -> Result<Value, Error> {
        Ok(self.builder.push(&self.name, op)?)
    }

    pub fn constant(&mut self, values: Vec<i64>) -> Result<Value, Error> {
        self.push(Op::Constant { shape: vec![values.len()], values })
    }

    pub fn slice(&mut self, input: Value, indices: impl IntoIterator<Item = usize>) -> Result<Value, Error> {
        self.push(Op::View(View::Slice { axis: 0, indices: indices.into_iter().collect() }, vec![input]))
    }

    pub fn scale(&mut self, input: Value, scales: impl Into<Vec<Scale>>) -> Result<Value, Error> {
        self.push(Op::Requantise { input, scales: scales.into(), rounding: Rounding::Floor })
    }

    /// Shifts `input` until its unit is at most `unit`, and more than half of it. The `clamp` has at most 29 bits.
    pub fn rescale(&mut self, input: Scaled, unit: f64, clamp: Range) -> Result<Scaled, Error> {
        let exponent = libm::ilogb(unit / input.unit);
        let shift = SHIFTS.clamp_value(exponent.into());
        let mut value = self.scale(input.value, [Scale { multiplier: 1, shift: shift.max(0) as u32, clamp }])?;
        if shift < 0 {
            value = self.scale(value, [Scale { multiplier: 1 << -shift, shift: 0, clamp }])?;
        }
        Ok(Scaled { value, unit: libm::ldexp(input.unit, exponent) })
    }

    /// Looks up `function` of the value of `input`, which lies in `range`, as a multiple of `unit`.
    pub fn table(
        &mut self,
        input: Scaled,
        range: Range,
        unit: f64,
        function: impl Fn(f64) -> f64,
    ) -> Result<Scaled, Error> {
        let entry = |integer: i64| libm::round(function(integer as f64 * input.unit) / unit) as i32;
        let values: Vec<i32> = (range.lo..=range.hi).map(entry).collect();
        let table = Op::Table { input: input.value, first: range.lo, entries: values.len(), fields: 1, values };
        Ok(Scaled { value: self.push(table)?, unit })
    }
}
