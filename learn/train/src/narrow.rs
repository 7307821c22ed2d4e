//! The layer that narrows each input to a few bits, and the narrowed events.

use ndarray::Array2;
use phaze_net::{Layer, Neuron, Range, Rounding};
use rayon::prelude::*;

/// An offset costs an adder on the critical path, so it must cut the error by this factor.
const OFFSET_GAIN: u64 = 3;

/// A layer with one neuron of `bits` bits for each of the `width` columns of `sample`. Each takes
/// the shift and clamp with the least absolute error, so that a long tail cannot set the scale.
pub(crate) fn layer(sample: &[i64], width: usize, bits: u32) -> Layer {
    let column = |input: usize| neuron(sample.iter().skip(input).step_by(width).copied().collect(), bits);
    let weights = (0..width * width).map(|index| i16::from(index % (width + 1) == 0)).collect();
    Layer { weights, neurons: (0..width).into_par_iter().map(column).collect(), rounding: Rounding::Floor }
}

fn neuron(mut values: Vec<i64>, bits: u32) -> Neuron {
    values.sort_unstable();
    let tail = values.len() / 1000;
    let middle = values[tail].midpoint(values[values.len() - 1 - tail]);
    let widest = Range::new(values[0], values[values.len() - 1]).bits();
    let candidates = (0..=widest).flat_map(|shift| {
        let plain = |signed| Neuron { shift, clamp: Range::of_bits(bits, signed), ..Neuron::IDENTITY };
        [plain(false), plain(true), Neuron { bias: -(middle >> shift << shift), ..plain(true) }]
    });
    let error = |neuron: &Neuron| {
        let restored =
            |value| (neuron.activate(value, Rounding::Floor) << neuron.shift) + (1 << neuron.shift) / 2 - neuron.bias;
        let error: u64 = values.iter().map(|&value| restored(value).abs_diff(value)).sum();
        error * if neuron.bias == 0 { 1 } else { OFFSET_GAIN }
    };
    candidates.min_by_key(error).expect("there are candidates")
}

/// Events after narrowing, as the students see them.
pub(crate) struct Inputs {
    pub width: usize,
    values: Vec<i16>,
}

impl Inputs {
    /// `events` after the `front` layers, the last of which narrows.
    pub fn new(ranges: &[Range], front: &[Layer], events: &[i32]) -> Self {
        let evaluator = crate::job::evaluator(ranges, front);
        let parts = events.chunks(8192 * front[0].fan_in()).flat_map(|part| evaluator.evaluate(part));
        Self { width: evaluator.width(), values: parts.map(|value| value as i16).collect() }
    }

    pub fn len(&self) -> usize {
        self.values.len() / self.width
    }

    pub fn row(&self, event: usize) -> &[i16] {
        &self.values[event * self.width..][..self.width]
    }
}

/// `rows` as a batch: a row per input, and a column per event.
pub(crate) fn batch(rows: &[&[i16]]) -> Array2<f32> {
    // Copying whole rows first lets their cache misses overlap.
    let (width, events) = (rows[0].len(), rows.concat());
    let mut values = Vec::with_capacity(events.len());
    (0..width).for_each(|input| values.extend(events.chunks_exact(width).map(|row| f32::from(row[input]))));
    Array2::from_shape_vec((width, rows.len()), values).expect("the rows are equally long")
}
