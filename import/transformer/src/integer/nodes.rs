//! Fixed-point arithmetic on the nodes of a graph that is being made.

use phaze_net::graph::{Binary, Node, Op, Scale, Value, View};
use phaze_net::{Range, Rounding};

use crate::{Result, require};

/// No shift is longer. The graph's validator refuses most that come near.
const MAX_SHIFT: i32 = 56;

/// A tensor whose integers count units of 2^`step`.
#[derive(Clone, Copy)]
pub struct Fixed {
    pub value: Value,
    pub step: i32,
}

/// Nodes that no validator has seen yet.
pub struct Nodes {
    pub list: Vec<Node>,
    /// The name of those that are added.
    pub name: String,
}

/// 2^`bits`.
pub fn power(bits: i32) -> Result<i64> {
    require!((0..=MAX_SHIFT).contains(&bits), "two of the model's tensors differ too much in size to be combined");
    Ok(1 << bits)
}

impl Nodes {
    pub fn push(&mut self, op: Op) -> Value {
        self.list.push(Node { name: self.name.clone(), columns: Vec::new(), op });
        Value(self.list.len() - 1)
    }

    pub fn view(&mut self, view: View, input: Value) -> Value {
        self.push(Op::View(view, vec![input]))
    }

    pub fn number(&mut self, number: i64) -> Value {
        self.push(Op::Constant { shape: vec![1], values: vec![number] })
    }

    pub fn binary(&mut self, kind: Binary, left: Value, right: Value) -> Value {
        self.push(Op::Binary(kind, left, right))
    }

    pub fn with_number(&mut self, kind: Binary, left: Value, number: i64) -> Value {
        let right = self.number(number);
        self.binary(kind, left, right)
    }

    /// `x` at a `step` that is no coarser than its own.
    fn lift(&mut self, x: Fixed, step: i32) -> Result<Value> {
        Ok(if x.step == step { x.value } else { self.with_number(Binary::Multiply, x.value, power(x.step - step)?) })
    }

    pub fn add(&mut self, left: Fixed, right: Fixed) -> Result<Fixed> {
        let step = left.step.min(right.step);
        let (left, right) = (self.lift(left, step)?, self.lift(right, step)?);
        Ok(Fixed { value: self.binary(Binary::Add, left, right), step })
    }

    pub fn multiply(&mut self, left: Fixed, right: Fixed) -> Fixed {
        Fixed { value: self.binary(Binary::Multiply, left.value, right.value), step: left.step + right.step }
    }

    /// `x` rounded down to `step`, within `clamp`.
    pub fn floor(&mut self, x: Fixed, step: i32, clamp: Range) -> Result<Fixed> {
        let (multiplier, shift) = (power((x.step - step).max(0))?, power((step - x.step).max(0))?.ilog2());
        let scales = vec![Scale { multiplier, shift, clamp }];
        Ok(Fixed { value: self.push(Op::Requantise { input: x.value, scales, rounding: Rounding::Floor }), step })
    }

    /// `x` rounded to the nearest `step`. Ties go up, which is cheaper to prove than ties to even.
    pub fn round(&mut self, mut x: Fixed, step: i32, clamp: Range) -> Result<Fixed> {
        if step > x.step {
            x.value = self.with_number(Binary::Add, x.value, power(step - x.step - 1)?);
        }
        self.floor(x, step, clamp)
    }

    /// The public table of `function`, for each of the `addresses` that `input` can have.
    pub fn table(&mut self, input: Value, addresses: Range, function: impl Fn(f64) -> f64) -> Value {
        let values = Vec::from_iter((addresses.lo..=addresses.hi).map(|at| function(at as f64).round() as i32));
        self.push(Op::Table { input, first: addresses.lo, entries: values.len(), fields: 1, values })
    }
}
