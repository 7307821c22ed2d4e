//! A plain chain of dense float layers.

use ndarray::{Array1, Array2, ArrayView2};
use phaze_net::{Format, Range, Rounding};
use rayon::prelude::*;

use crate::float::round;

/// Events that one task evaluates together.
pub const BLOCK: usize = 256;

/// A trained quantiser. Its scale and zero point are folded into the layers around it, so it
/// rounds a neuron's sum to an integer and clamps that.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantiser {
    /// The integers that each neuron can give; at least two.
    pub ranges: Vec<Range>,
    /// How a sum becomes an integer.
    pub rounding: Rounding,
}

impl Quantiser {
    /// The output of `neuron` for `sum`.
    pub fn level(&self, neuron: usize, sum: f64) -> i64 {
        self.ranges[neuron].clamp_value(round(sum, self.rounding))
    }
}

/// What follows a layer's sums.
#[derive(Clone, Debug, PartialEq)]
pub enum Activation {
    /// Nothing: the sums are logits.
    None,
    /// `max(sum, 0)`.
    Relu,
    /// A QONNX quantiser, with any ReLU before it.
    Quantised(Quantiser),
}

/// `activation(weights . x + bias)`.
#[derive(Clone, Debug, PartialEq)]
pub struct Dense {
    /// A row per neuron, a column per input.
    pub weights: Array2<f64>,
    /// One per neuron.
    pub bias: Array1<f64>,
    /// What follows the sums.
    pub activation: Activation,
}

impl Dense {
    /// A hidden layer.
    pub fn relu(weights: Array2<f64>, bias: Array1<f64>) -> Self {
        Self { weights, bias, activation: Activation::Relu }
    }

    /// A last layer.
    pub fn linear(weights: Array2<f64>, bias: Array1<f64>) -> Self {
        Self { weights, bias, activation: Activation::None }
    }

    /// The layer's trained quantiser, if it has one.
    pub fn quantiser(&self) -> Option<&Quantiser> {
        if let Activation::Quantised(quantiser) = &self.activation { Some(quantiser) } else { None }
    }

    /// The sums, with biases, for `inputs`; both have a row per event.
    pub fn sums(&self, inputs: ArrayView2<f64>) -> Array2<f64> {
        inputs.dot(&self.weights.t()) + &self.bias
    }

    /// Turns [`Dense::sums`] into the layer's outputs.
    pub fn activate(&self, mut sums: Array2<f64>) -> Array2<f64> {
        match &self.activation {
            Activation::None => {}
            Activation::Relu => sums.mapv_inplace(|sum| sum.max(0.0)),
            Activation::Quantised(quantiser) => {
                sums.indexed_iter_mut().for_each(|((_, neuron), sum)| *sum = quantiser.level(neuron, *sum) as f64);
            }
        }
        sums
    }
}

/// Dense layers, at least one, each fed by the one before. Only the last has no activation.
///
/// The weights are `f64`, so that folding an input's offset and scale loses nothing.
#[derive(Clone, Debug, PartialEq)]
pub struct FloatNetwork {
    /// The layers, first to last.
    pub layers: Vec<Dense>,
}

impl FloatNetwork {
    /// The number of features.
    pub fn inputs(&self) -> usize {
        self.layers[0].weights.ncols()
    }

    /// The number of logits.
    pub fn outputs(&self) -> usize {
        self.layers[self.layers.len() - 1].bias.len()
    }

    /// The number of features, then that of each layer's neurons.
    pub fn widths(&self) -> Vec<usize> {
        [self.inputs()].into_iter().chain(self.layers.iter().map(|layer| layer.bias.len())).collect()
    }

    /// The number of weights, zeros included: the multiply-accumulates of one event.
    pub fn macs(&self) -> usize {
        self.layers.iter().map(|layer| layer.weights.len()).sum()
    }

    /// The formats of the model's own input quantiser, if it has one that a port can apply.
    pub fn input_formats(&self) -> Option<Vec<Format>> {
        let layer = &self.layers[0];
        let quantiser = layer.quantiser().filter(|_| layer.weights.is_square())?;
        let scales = layer.weights.indexed_iter().all(
            |((row, column), &weight)| {
                if row == column { weight > 0.0 } else { weight == 0.0 }
            },
        );
        let format = |(index, &gain): (usize, &f64)| {
            let (step, offset) = (gain.recip(), 0.0 - layer.bias[index] / gain);
            Format { range: quantiser.ranges[index], step, offset, rounding: quantiser.rounding }
        };
        scales.then(|| layer.weights.diag().iter().enumerate().map(format).collect())
    }

    /// The logits of `events`; both are row after row. Uses every core.
    ///
    /// # Panics
    /// If the events are not whole.
    pub fn evaluate(&self, events: &[f32]) -> Vec<f64> {
        let block = |events: &[f32]| {
            let inputs = ArrayView2::from_shape((events.len().div_ceil(self.inputs()), self.inputs()), events);
            let inputs = inputs.expect("events must be whole").mapv(f64::from);
            self.layers.iter().fold(inputs, |values, layer| layer.activate(layer.sums(values.view())))
        };
        events.par_chunks(BLOCK * self.inputs()).flat_map_iter(block).collect()
    }
}
