//! A float layer on integer inputs.

use ndarray::{Array1, Array2};
use phaze_net::{Format, Range};

use super::statistics::Statistics;
use crate::dense::Dense;

/// A neuron's multiplier, fan-in, inputs and weights together have at most this many bits.
pub const PRODUCT_BITS: u32 = 60;
/// Without the multiplier they have at most this many, which leaves an `f64` room for the bias.
const SUM_BITS: u32 = 52;

/// A float layer on integer inputs: their steps and offsets are folded in.
pub struct Folded<'a> {
    pub weights: Array2<f64>,
    pub bias: Array1<f64>,
    pub inputs: &'a [Format],
    pub statistics: &'a Statistics,
}

impl<'a> Folded<'a> {
    pub fn new(layer: &Dense, inputs: &'a [Format], statistics: &'a Statistics) -> Self {
        let steps: Array1<f64> = inputs.iter().map(|format| format.step).collect();
        let offsets: Array1<f64> = inputs.iter().map(|format| format.offset).collect();
        Self { weights: &layer.weights * &steps, bias: &layer.bias + layer.weights.dot(&offsets), inputs, statistics }
    }

    /// The bits that a sum has beyond those of its weights.
    pub fn growth(&self) -> u32 {
        let widest = self.inputs.iter().map(|format| format.range.bits()).max().unwrap_or(1);
        widest + self.inputs.len().next_power_of_two().ilog2()
    }

    /// The greatest weight of at most `bits` that cannot overflow a sum.
    pub fn greatest_weight(&self, bits: u32) -> f64 {
        Range::of_bits(bits.min(SUM_BITS - self.growth()), true).hi as f64
    }
}
