//! The one integer layer: `clamp(round(multiplier * (weights . x + bias) / 2^shift))`.

use serde::{Deserialize, Serialize};

use crate::Range;

/// How a quotient becomes an integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rounding {
    /// Toward minus infinity.
    Floor,
    /// To the nearest integer, and to the even one on a tie.
    HalfEven,
}

impl Rounding {
    /// `value / 2^shift`, rounded. Both `|value|` and `2^shift` must be below 2^62.
    #[inline]
    pub fn shift_right(self, value: i64, shift: u32) -> i64 {
        match self {
            Self::HalfEven if shift > 0 => (value + (1 << (shift - 1)) - 1 + ((value >> shift) & 1)) >> shift,
            _ => value >> shift,
        }
    }
}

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
        self.clamp.clamp_value(rounding.shift_right(self.multiplier * (dot + self.bias), self.shift))
    }
}

/// A dense layer. [`Network::new`](crate::Network::new) checks it.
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

    /// The outputs for one input vector, computed as the definition reads.
    pub fn evaluate(&self, inputs: &[i64]) -> Vec<i64> {
        let dot = |row: &[i16]| row.iter().zip(inputs).map(|(&weight, input)| i64::from(weight) * input).sum();
        self.rows().map(|(neuron, row)| neuron.activate(dot(row), self.rounding)).collect()
    }

    /// The worst-case range of a weighted sum, without the bias, of inputs that fit 32 bits.
    pub fn dot_range(row: &[i16], inputs: &[Range]) -> Range {
        row.iter().zip(inputs).fold(Range::new(0, 0), |sum, (&weight, input)| {
            let (a, b) = (i64::from(weight) * input.lo, i64::from(weight) * input.hi);
            Range::new(sum.lo + a.min(b), sum.hi + a.max(b))
        })
    }
}
