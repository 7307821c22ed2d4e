//! Fast, exact evaluation of many events.
//!
//! Sums are formed in `f64`, where the matrix kernels are. They are exact in any order, because
//! [`Network::new`](crate::Network::new) keeps them below 2^53.

use ndarray::{Array2, ArrayView2, ArrayViewMut1};
use rayon::prelude::*;

use crate::{Layer, Neuron, Range, Rounding};

/// Events that one task evaluates together.
const BLOCK: usize = 256;
/// A product that `f64` must round is at least 2^53. After a shift up to this it is still beyond any clamp.
const SATURATING_SHIFT: u32 = 53 - 32;

/// Layers prepared for many events.
pub struct Evaluator<'a> {
    layers: &'a [Layer],
    kernels: Vec<Kernel>,
}

enum Kernel {
    Dense(Array2<f64>),
    /// Each neuron's non-zero weights with their input's index.
    Sparse(Vec<Vec<(usize, f64)>>),
}

impl Kernel {
    fn new(layer: &Layer) -> Self {
        if 3 * layer.weights.iter().filter(|&&weight| weight != 0).count() > layer.weights.len() {
            let weights = ArrayView2::from_shape((layer.neurons.len(), layer.fan_in()), &layer.weights);
            return Self::Dense(weights.expect("a layer has whole rows").mapv(f64::from));
        }
        let used = |row: &[i16]| (0..row.len()).filter(|&i| row[i] != 0).map(|i| (i, f64::from(row[i]))).collect();
        Self::Sparse(layer.rows().map(|(_, row)| used(row)).collect())
    }

    /// The weighted sums: a row per neuron, a column per event.
    fn apply(&self, inputs: &Array2<f64>) -> Array2<f64> {
        match self {
            Self::Dense(weights) => weights.dot(inputs),
            Self::Sparse(rows) => {
                let mut sums = Array2::zeros((rows.len(), inputs.ncols()));
                for (mut sum, row) in sums.outer_iter_mut().zip(rows) {
                    row.iter().for_each(|&(input, weight)| sum.scaled_add(weight, &inputs.row(input)));
                }
                sums
            }
        }
    }
}

impl<'a> Evaluator<'a> {
    /// Prepares consecutive layers, at least one, of a checked [`Network`](crate::Network).
    pub fn new(layers: &'a [Layer]) -> Self {
        Self { layers, kernels: layers.iter().map(Kernel::new).collect() }
    }

    /// The number of outputs per event.
    pub fn width(&self) -> usize {
        self.layers[self.layers.len() - 1].neurons.len()
    }

    /// The outputs of all `events`, event after event, computed on every core.
    pub fn evaluate(&self, events: &[i32]) -> Vec<i64> {
        let (fan_in, width) = (self.layers[0].fan_in(), self.width());
        let mut outputs = vec![0; events.len() / fan_in * width];
        let blocks = outputs.par_chunks_mut(BLOCK * width).zip(events.par_chunks(BLOCK * fan_in));
        blocks.for_each(|(outputs, events)| self.evaluate_block(events, outputs, |_, _| ()));
        outputs
    }

    /// One function of each event's outputs, in order, without keeping the outputs.
    pub fn map<T: Send>(&self, events: &[i32], function: impl Fn(&[i64]) -> T + Sync) -> Vec<T> {
        let mut results = Vec::with_capacity(events.len() / self.layers[0].fan_in());
        for part in events.chunks(256 * BLOCK * self.layers[0].fan_in()) {
            results.par_extend(self.evaluate(part).par_chunks(self.width()).map(&function));
        }
        results
    }

    /// Evaluates a few `events` on this thread into `outputs`. `observe` sees each layer's index
    /// and weighted sums, without biases: a row per neuron and a column per event.
    pub fn evaluate_block(&self, events: &[i32], outputs: &mut [i64], mut observe: impl FnMut(usize, &Array2<f64>)) {
        let fan_in = self.layers[0].fan_in();
        let shape = (fan_in, events.len() / fan_in);
        let mut values = Array2::from_shape_fn(shape, |(input, event)| f64::from(events[event * fan_in + input]));
        for (index, (layer, kernel)) in self.layers.iter().zip(&self.kernels).enumerate() {
            values = kernel.apply(&values);
            observe(index, &values);
            for (position, (neuron, sums)) in layer.neurons.iter().zip(values.outer_iter_mut()).enumerate() {
                if index + 1 < self.layers.len() {
                    activate_hidden(neuron, layer.rounding, sums);
                } else {
                    let column = outputs.iter_mut().skip(position).step_by(layer.neurons.len());
                    column.zip(sums).for_each(|(output, sum)| *output = neuron.activate(*sum as i64, layer.rounding));
                }
            }
        }
    }
}

/// [`Neuron::activate`] on each of `sums`. It stays in `f64`, which vectorises, wherever that is exact.
fn activate_hidden(neuron: &Neuron, rounding: Rounding, mut sums: ArrayViewMut1<f64>) {
    let Neuron { bias, multiplier, shift, clamp: Range { lo, hi } } = *neuron;
    if shift > SATURATING_SHIFT && !multiplier.unsigned_abs().is_power_of_two() {
        return sums.mapv_inplace(|sum| neuron.activate(sum as i64, rounding) as f64);
    }
    let (bias, lo, hi, scale) = (bias as f64, lo as f64, hi as f64, multiplier as f64 / (1u64 << shift) as f64);
    match rounding {
        Rounding::Floor => sums.mapv_inplace(|sum| ((sum + bias) * scale).floor().max(lo).min(hi)),
        Rounding::HalfEven => sums.mapv_inplace(|sum| ((sum + bias) * scale).round_ties_even().max(lo).min(hi)),
    }
}
