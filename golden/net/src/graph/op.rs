//! The operators.

use serde::{Deserialize, Serialize};

use super::{Tree, Value};
use crate::{Range, Rounding};

/// What a node computes. All arithmetic is exact.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Op {
    /// The event, with the range of each feature.
    Input(Vec<Range>),
    /// A tensor that is the same for every event.
    Constant {
        /// Its shape.
        shape: Vec<usize>,
        /// Its values.
        values: Vec<i64>,
    },
    /// The values of these tensors in another arrangement. Only [`View::Concatenate`] takes several.
    View(View, Vec<Value>),
    /// A function of two tensors, value by value. Their shapes are broadcast, as in NumPy.
    Binary(Binary, Value, Value),
    /// The second tensor where the first, of zeros and ones, is one, and else the third. Shapes are broadcast.
    Select(Value, Value, Value),
    /// The square root of values that are not negative, rounded down.
    SquareRoot(Value),
    /// A function of all the values along one axis, which keeps a length of one.
    Reduce(Reduction, Value, usize),
    /// The product with weights along the last axis, plus a bias.
    Linear {
        /// The tensor.
        input: Value,
        /// A row for each output column, with a weight for each input column.
        weights: Vec<i16>,
        /// One for each output column.
        biases: Vec<i64>,
    },
    /// A product with weights over a sliding window. The last axis holds the channels, and padding is zero.
    Convolution {
        /// The tensor.
        input: Value,
        /// How the window moves along each other axis.
        windows: Vec<Window>,
        /// The input and output channels are cut into this many equal groups, which do not mix.
        groups: usize,
        /// For each output channel and each tap of the window, a weight for each input channel of its group.
        weights: Vec<i16>,
        /// One for each output channel.
        biases: Vec<i64>,
    },
    /// The matrix product over the last two axes. Any axes before them are equal.
    MatMul(Value, Value),
    /// Brings each value to another step and range.
    Requantise {
        /// The tensor.
        input: Value,
        /// One for each column, or one for all.
        scales: Vec<Scale>,
        /// How every value is rounded.
        rounding: Rounding,
    },
    /// Looks each value up. This is also an embedding, and a table of two inputs that were joined into one address.
    Table {
        /// The addresses, all of which the table must have.
        input: Value,
        /// The address of the first entry.
        first: i64,
        /// The entries of one table.
        entries: usize,
        /// The values in one entry. If there are several, they make a new last axis.
        fields: usize,
        /// Entry after entry, for one table, or for one table for each column.
        values: Vec<i32>,
    },
    /// The sum of the leaves that a tensor of one axis reaches in these trees.
    Trees {
        /// The tensor.
        input: Value,
        /// The number of sums.
        outputs: usize,
        /// The ensemble.
        trees: Vec<Tree>,
    },
}

/// An arrangement of values that computes nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum View {
    /// The same values in this shape.
    Reshape(Vec<usize>),
    /// Some positions of one axis, in any order, and any number of times.
    Slice {
        /// The axis.
        axis: usize,
        /// The positions.
        indices: Vec<usize>,
    },
    /// Several tensors, one after another along this axis.
    Concatenate(usize),
    /// Axis `i` of the result is axis `order[i]` of the tensor.
    Transpose(Vec<usize>),
}

/// A function of two values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Binary {
    /// `a + b`.
    Add,
    /// `a - b`.
    Subtract,
    /// `a * b`.
    Multiply,
    /// `a / b` rounded down, where `b` is positive.
    Divide,
    /// One if `a >= b`, and else zero.
    AtLeast,
}

impl Binary {
    /// The result for one pair.
    pub fn apply(self, a: i64, b: i64) -> i64 {
        match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a * b,
            Self::Divide => a.div_euclid(b),
            Self::AtLeast => (a >= b).into(),
        }
    }
}

/// A function of the values along an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reduction {
    /// Their sum.
    Sum,
    /// The greatest.
    Max,
    /// The position of the greatest. The lowest position wins a tie.
    ArgMax,
    /// The bitwise OR of values that are not negative.
    Or,
}

/// `clamp(round(multiplier * value / 2^shift))`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scale {
    /// Scales the value.
    pub multiplier: i64,
    /// The power of two that divides the product.
    pub shift: u32,
    /// The bounds of the result.
    pub clamp: Range,
}

impl Scale {
    /// Changes nothing.
    pub const IDENTITY: Self = Self { multiplier: 1, shift: 0, clamp: Range::ALL };

    /// The result for one value.
    #[inline]
    pub fn apply(&self, value: i64, rounding: Rounding) -> i64 {
        self.clamp.clamp_value(rounding.shift_right(self.multiplier * value, self.shift))
    }
}

/// How a window moves along one axis. Tap `t` of output `i` reads position `i * stride + t * dilation - padding`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    /// The number of taps.
    pub taps: usize,
    /// The distance between two outputs.
    pub stride: usize,
    /// The distance between two taps.
    pub dilation: usize,
    /// The padding before the first position. That after the last is as long as the outputs need.
    pub padding: usize,
    /// The number of outputs.
    pub outputs: usize,
}

/// Lists the operands of `$op`, by shared or by mutable reference as `$op` is.
macro_rules! operands {
    ($op:expr) => {
        match $op {
            Op::Input(_) | Op::Constant { .. } => vec![],
            Op::View(_, inputs) => inputs.into_iter().collect(),
            Op::Binary(_, a, b) | Op::MatMul(a, b) => vec![a, b],
            Op::Select(condition, a, b) => vec![condition, a, b],
            Op::SquareRoot(input)
            | Op::Reduce(_, input, _)
            | Op::Linear { input, .. }
            | Op::Convolution { input, .. }
            | Op::Requantise { input, .. }
            | Op::Table { input, .. }
            | Op::Trees { input, .. } => vec![input],
        }
    };
}

impl Op {
    /// The tensors that it reads, in order.
    pub fn operands(&self) -> Vec<Value> {
        let operands: Vec<&Value> = operands!(self);
        operands.into_iter().copied().collect()
    }

    /// The same, to be changed.
    pub fn operands_mut(&mut self) -> Vec<&mut Value> {
        operands!(self)
    }
}
