//! A dense integer layer: `clamp(round(multiplier * (weights . x + bias) / 2^shift))`.

use serde::{Deserialize, Serialize};

use crate::{
    Error, Range, Rounding,
    graph::{Builder, Op, Scale, Value},
};

/// What one neuron does with its weighted sum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Neuron {
    /// Added to the weighted sum.
    pub bias: i64,
    /// Scales the biased sum; never zero.
    pub multiplier: i64,
    /// The power of two that divides the product.
    pub shift: u32,
    /// The bounds of the output, with `lo < hi`. A logit has [`Range::ALL`] and no shift.
    pub clamp: Range,
}

impl Neuron {
    /// Passes the weighted sum on unchanged.
    pub const IDENTITY: Self = Self { bias: 0, multiplier: 1, shift: 0, clamp: Range::ALL };

    /// The output for the weighted sum `dot`, which does not include the bias.
    #[inline]
    pub fn activate(&self, dot: i64, rounding: Rounding) -> i64 {
        self.scale().apply(dot + self.bias, rounding)
    }

    /// What it does with its biased sum.
    #[inline]
    pub fn scale(&self) -> Scale {
        Scale { multiplier: self.multiplier, shift: self.shift, clamp: self.clamp }
    }
}

/// A dense layer. [`Chain::new`](crate::Chain::new) checks it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layer {
    /// One row of weights per neuron, row after row.
    pub weights: Vec<i16>,
    /// The neurons, in output order.
    pub neurons: Vec<Neuron>,
    /// How every neuron rounds.
    pub rounding: Rounding,
}

impl Layer {
    /// The number of inputs.
    pub fn fan_in(&self) -> usize {
        self.weights.len() / self.neurons.len()
    }

    /// Each neuron with its weights.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = (&Neuron, &[i16])> {
        self.neurons.iter().zip(self.weights.chunks_exact(self.fan_in()))
    }

    /// Adds its nodes to a graph, under `name`. Plain sums need no requantisation, and get none.
    pub fn push_to(&self, builder: &mut Builder, name: &str, input: Value) -> Result<Value, Error> {
        let (biases, scales): (_, Vec<Scale>) = self.neurons.iter().map(|neuron| (neuron.bias, neuron.scale())).unzip();
        let input = builder.push(name, Op::Linear { input, weights: self.weights.clone(), biases })?;
        if self.rounding == Rounding::Floor && scales.iter().all(|&scale| scale == Scale::IDENTITY) {
            return Ok(input);
        }
        builder.push(name, Op::Requantise { input, scales, rounding: self.rounding })
    }

    /// The worst-case range of a weighted sum, without the bias, of inputs that fit 32 bits.
    pub fn dot_range(row: &[i16], inputs: &[Range]) -> Range {
        row.iter().zip(inputs).fold(Range::new(0, 0), |sum, (&weight, input)| {
            let (a, b) = (i64::from(weight) * input.lo, i64::from(weight) * input.hi);
            Range::new(sum.lo + a.min(b), sum.hi + a.max(b))
        })
    }
}
