//! The operators.

use std::sync::Arc;

use phaze_net::graph::{View, Window, broadcast};

use super::{forest::Forest, function::Function, levels::Levels, tensor::Tensor};
use crate::{Result, fail};

/// What a node computes from its inputs. Those of an operator that works value by value are broadcast.
#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    Input,
    Constant(Tensor),
    View(View),
    Add,
    Subtract,
    Multiply,
    Divide,
    /// One if the first input is at least the second, and else zero.
    AtLeast,
    /// The second input where the first is one, and the third where it is zero.
    Select,
    /// The first input between two constant bounds, which may be infinite.
    Clip,
    /// The first input, times a constant where it is negative.
    Leaky,
    Function(Function),
    Quantise(Levels),
    /// Along this axis, which keeps a length of one.
    Reduce(Reduction, usize),
    /// Along this axis.
    Softmax(usize),
    /// The product along the last axis with constant weights, a column for each output, plus a constant bias.
    Linear,
    /// With constant weights and biases, laid out as in the integer graph.
    Convolution {
        windows: Vec<Window>,
        groups: usize,
    },
    /// The matrix product over the last two axes. Any axes before them are equal.
    MatMul,
    /// For each value of the first input, that row of a constant matrix. Negative ones count from the end.
    Lookup,
    /// Of a tensor with one axis.
    Trees(Arc<Forest>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Sum,
    Max,
    /// The lowest position wins a tie.
    ArgMax,
}

impl Op {
    pub fn is_elementwise(&self) -> bool {
        use Op::*;
        matches!(self, Add | Subtract | Multiply | Divide | AtLeast | Select | Clip | Leaky | Function(_) | Quantise(_))
    }

    /// Whether it holds what training has learnt of the features.
    pub fn is_layer(&self) -> bool {
        matches!(self, Self::Linear | Self::Convolution { .. } | Self::Trees(_))
    }

    /// The result of an operator that works value by value. It ignores the arguments that it does not have.
    #[inline(always)]
    pub fn apply(&self, [a, b, c]: [f64; 3]) -> f64 {
        let either = |condition: bool, yes: f64, no: f64| if condition { yes } else { no };
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a / b,
            Self::AtLeast => (a >= b).into(),
            Self::Select => either(a != 0.0, b, c),
            Self::Clip => either(either(a < b, b, a) > c, c, either(a < b, b, a)),
            Self::Leaky => either(a < 0.0, a * b, a),
            Self::Function(function) => function.apply(a),
            Self::Quantise(levels) => levels.integer(a),
            _ => unreachable!("the operator works value by value"),
        }
    }

    /// The shape of its result for inputs of these `shapes`.
    pub fn shape(&self, shapes: &[&[usize]]) -> Result<Vec<usize>> {
        Ok(match (self, shapes) {
            (Self::Constant(values), _) => values.shape().to_vec(),
            (Self::View(view), _) => view.shape(shapes)?,
            _ if self.is_elementwise() => broadcast(shapes)?,
            (&Self::Reduce(_, axis), [shape]) if shape.get(axis).is_some_and(|&length| length > 0) => {
                [&shape[..axis], &[1], &shape[axis + 1..]].concat()
            }
            (&Self::Softmax(axis), [shape]) if axis < shape.len() => shape.to_vec(),
            (Self::Linear, [[outer @ .., inner], [rows, outputs], [biases]]) if inner == rows && outputs == biases => {
                [outer, &[*outputs]].concat()
            }
            (Self::Convolution { windows, groups }, [[.., channels], [outputs, .., seen], [biases]])
                if seen.checked_mul(*groups) == Some(*channels)
                    && outputs == biases
                    && outputs.is_multiple_of(*groups) =>
            {
                windows.iter().map(|window| window.outputs).chain([*outputs]).collect()
            }
            (Self::MatMul, [[a @ .., rows, inner], [b @ .., also, columns]]) if a == b && inner == also => {
                [a, &[*rows, *columns]].concat()
            }
            (Self::Lookup, [shape, [_, fields]]) => [*shape, &[*fields]].concat(),
            (Self::Trees(forest), [[_]]) => vec![forest.outputs],
            _ => fail!("tensors of the shapes {shapes:?} do not fit it"),
        })
    }
}
