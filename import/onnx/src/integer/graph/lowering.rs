//! An integer graph that is being made, and the nodes that only move values.

use itertools::Itertools;
use phaze_net::graph::{Builder, Op, Value, View, broadcast, wiring};

use super::fixed::{Cell, Fixed};
use crate::Result;

/// How much the integers hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Precision {
    /// The bits of a product's operand, with the sign.
    pub bits: u32,
    /// An operand saturates at this many times its greatest value on the calibration events, or later.
    pub headroom: f64,
    /// Weights are narrower than operands, so theirs may have so many more bits of headroom.
    pub spare_bits: u32,
    /// The bits of a table's address.
    pub address_bits: u32,
    /// Whether each weight gets a second word.
    pub split_weights: bool,
    /// Whether a divisor that spans many decades gets more bits, and its quotient fewer.
    pub fine_divisors: bool,
}

pub struct Lowering {
    pub builder: Builder,
    /// The name of the nodes that are added.
    pub name: String,
    pub precision: Precision,
    /// Whether weights may be whole multiples of a unit, as a trained quantiser leaves them.
    pub trained: bool,
}

impl Lowering {
    pub fn push(&mut self, op: Op) -> Result<Value> {
        Ok(self.builder.push(self.name.clone(), op)?)
    }

    /// Adds a node. `meaning` gives the gain and the offset of the value at each index.
    pub fn emit(&mut self, op: Op, meaning: impl Fn(usize) -> (f64, f64)) -> Result<Fixed> {
        let value = self.push(op)?;
        let tensor = self.builder.tensor(value);
        let cell = |(index, &range)| {
            let (gain, offset) = meaning(index);
            Cell::new(gain, offset, range)
        };
        let cells = tensor.ranges.iter().cycle().take(tensor.size()).enumerate().map(cell).collect();
        Ok(Fixed { value, unclamped: None, shape: tensor.shape.clone(), cells })
    }

    pub fn constant(&mut self, shape: &[usize], values: impl Iterator<Item = f64>) -> Result<Fixed> {
        let (shape, cells) = (with_an_axis(shape), values.map(Cell::constant).collect_vec());
        let value = self.push(Op::Constant { shape: shape.clone(), values: vec![0; cells.len()] })?;
        Ok(Fixed { value, unclamped: None, shape, cells })
    }

    /// `value` in another `shape`.
    pub fn reshaped(&mut self, value: Value, shape: &[usize]) -> Result<Value> {
        let same = self.builder.tensor(value).shape == shape;
        if same { Ok(value) } else { self.push(Op::View(View::Reshape(shape.to_vec()), vec![value])) }
    }

    pub fn reshape(&mut self, x: Fixed, shape: &[usize]) -> Result<Fixed> {
        let shape = with_an_axis(shape);
        if x.shape == shape {
            return Ok(x);
        }
        let unclamped = x.unclamped.map(|value| self.reshaped(value, &shape)).transpose()?;
        Ok(Fixed { value: self.reshaped(x.value, &shape)?, unclamped, shape, cells: x.cells })
    }

    pub fn view(&mut self, view: &View, parts: &[&Fixed]) -> Result<Fixed> {
        if let View::Reshape(shape) = view {
            return self.reshape(parts[0].clone(), shape);
        }
        let shapes = parts.iter().map(|part| &part.shape[..]).collect_vec();
        let (shape, sources) = (view.shape(&shapes)?, wiring::view(view, &shapes));
        if sources.iter().copied().eq((0..parts[0].cells.len() as u32).map(|index| (0, index))) {
            return self.reshape(parts[0].clone(), &shape);
        }
        let value = self.push(Op::View(view.clone(), parts.iter().map(|part| part.value).collect()))?;
        let cells = sources.into_iter().map(|(part, index)| parts[part as usize].cells[index as usize]).collect();
        Ok(Fixed { value, unclamped: None, shape, cells })
    }

    /// `x`, broadcast against `shape`.
    pub fn expand(&mut self, x: &Fixed, shape: &[usize]) -> Result<Fixed> {
        let shape = broadcast(&[&x.shape, shape])?;
        let mut x = self.reshape(x.clone(), &[vec![1; shape.len() - x.shape.len()], x.shape.clone()].concat())?;
        for (axis, &length) in shape.iter().enumerate() {
            if x.shape[axis] != length {
                x = self.view(&View::Slice { axis, indices: vec![0; length] }, &[&x])?;
            }
        }
        Ok(x)
    }
}

/// An integer tensor has at least one axis.
fn with_an_axis(shape: &[usize]) -> Vec<usize> {
    if shape.is_empty() { vec![1] } else { shape.to_vec() }
}

/// The cells of `parts` that meet at each value of the shape that all are broadcast to.
pub fn meeting<const N: usize>(parts: [&Fixed; N]) -> Result<Vec<[&Cell; N]>> {
    let shape = broadcast(&parts.map(|part| &part.shape[..]))?;
    let indices = parts.map(|part| wiring::broadcast(&part.shape, &shape));
    Ok((0..indices[0].len())
        .map(|at| std::array::from_fn(|part| &parts[part].cells[indices[part][at] as usize]))
        .collect())
}
