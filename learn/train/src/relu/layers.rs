//! Turns a trained ReLU student into integer layers.

use phaze_net::{
    Error, Neuron, Range,
    graph::{Builder, Op, Value},
};

use super::student::Student;
use crate::part::{Part, numbered};

/// A student's outputs count in steps of 2^-LOGIT_BITS.
pub(super) const LOGIT_BITS: u32 = 6;
/// The clamp of a student's outputs.
const LOGIT_RANGE: Range = Range::of_bits(24, true);
/// A bias is kept to this many bits below its neuron's output, since every bit widens an adder.
const BIAS_BITS: u32 = 2;

/// A student in integers.
pub(super) struct Layers {
    /// Each layer's neurons, with their weights.
    layers: Vec<Vec<(Neuron, Vec<i16>)>>,
    /// What the names of its hidden layers start with.
    stem: &'static str,
    /// The name of its last layer, and of each output.
    last: (&'static str, Vec<String>),
}

impl Layers {
    pub fn new(student: &Student, activation_bits: u32, stem: &'static str, last: (&'static str, Vec<String>)) -> Self {
        let (dense, hidden) = (&student.network.layers, f64::from(student.unit));
        let layer = |index: usize| {
            let input_unit = if index == 0 { 1.0 } else { hidden };
            let (unit, clamp) = match index + 1 == dense.len() {
                true => (f64::from(1 << LOGIT_BITS).recip(), LOGIT_RANGE),
                false => (hidden, Range::of_bits(activation_bits, false)),
            };
            let rows = dense[index].weights.outer_iter().zip(&dense[index].biases);
            rows.map(|(row, &bias)| {
                let weights: Vec<f64> = row.iter().map(|&weight| f64::from(weight) * input_unit / unit).collect();
                neuron(&weights, f64::from(bias) / unit, clamp)
            })
            .collect()
        };
        Self { layers: (0..dense.len()).map(layer).collect(), stem, last }
    }

    /// Adds them to a graph, with an `offset` on every output. That is free in the last biases.
    pub fn push_to(&self, builder: &mut Builder, mut input: Value, offset: i64) -> Result<Value, Error> {
        for (index, layer) in self.layers.iter().enumerate() {
            let (name, columns, offset) = match index + 1 == self.layers.len() {
                true => (self.last.0.to_owned(), self.last.1.clone(), offset),
                false => (format!("{}{index}", self.stem), numbered("neuron", layer.len()), 0),
            };
            let weights = layer.iter().flat_map(|(_, weights)| weights).copied().collect();
            let biases = layer.iter().map(|(own, _)| own.bias + (offset << own.shift) / own.multiplier).collect();
            let mut part = Part::new(builder, name);
            let sums = part.push(Op::Linear { input, weights, biases }, &columns)?;
            input = part.scale(sums, layer.iter().map(|(neuron, _)| neuron.scale()).collect(), &columns)?;
        }
        Ok(input)
    }
}

/// The neuron that rounds `weights . x + bias` to the nearest integer, for weights that are short
/// binary fractions.
fn neuron(weights: &[f64], bias: f64, clamp: Range) -> (Neuron, Vec<i16>) {
    let largest = weights.iter().fold(0.0, |top: f64, weight| top.max(weight.abs()));
    let scaled = |exponent: i32| weights.iter().map(move |weight| weight * 2f64.powi(exponent));
    let last = |exponent: i32| largest * 2f64.powi(exponent + 1) > i16::MAX.into() || exponent == 24;
    let start = if largest > 1.0 { -(largest.log2() as i32) } else { 0 };
    let exponent = (start..).find(|&exponent| last(exponent) || scaled(exponent).all(|weight| weight.fract() == 0.0));
    let exponent = exponent.expect("the search ends at 24");
    let (shift, multiplier) = (exponent.max(0) as u32, 1 << (-exponent).max(0));
    let coarse = shift.saturating_sub(BIAS_BITS);
    // Flooring an integer sum loses half a step of the sum less than flooring a real number would.
    let bias = ((bias + 0.5) * 2f64.powi(exponent) - 0.5) / f64::from(1 << coarse);
    let neuron = Neuron { bias: (bias.round() as i64) << coarse, multiplier, shift, clamp };
    (neuron, scaled(exponent).map(|weight| weight.round() as i16).collect())
}
