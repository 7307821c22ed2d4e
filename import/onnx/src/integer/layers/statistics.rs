//! What a dense network's layers do on typical events.

use ndarray::{Array1, Array2, Axis, Zip};
use phaze_net::Format;
use rayon::prelude::*;

use crate::dense::{BLOCK, FloatNetwork};

/// One layer on the calibration events.
pub struct Statistics {
    /// The mean of each input, and of its square.
    pub mean: Array1<f64>,
    pub square: Array1<f64>,
    /// The extremes of each neuron's sum.
    pub least: Array1<f64>,
    pub greatest: Array1<f64>,
}

/// Blocks are merged in order, so the result does not depend on the number of threads.
pub fn statistics(network: &FloatNetwork, formats: &[Format], events: &[&[i32]]) -> Vec<Statistics> {
    let share = (events.len() as f64).recip();
    let block = |events: &[&[i32]]| {
        let shape = (events.len(), formats.len());
        let mut values = Array2::from_shape_fn(shape, |(event, input)| formats[input].value(events[event][input]));
        let mut layers = Vec::new();
        for layer in &network.layers {
            let sums = layer.sums(values.view());
            layers.push(Statistics {
                mean: values.sum_axis(Axis(0)) * share,
                square: values.fold_axis(Axis(0), 0.0, |sum, value| sum + value * value * share),
                least: sums.fold_axis(Axis(0), f64::INFINITY, |least, &sum| least.min(sum)),
                greatest: sums.fold_axis(Axis(0), f64::NEG_INFINITY, |greatest, &sum| greatest.max(sum)),
            });
            values = layer.activate(sums);
        }
        layers
    };
    let merge = |(a, b): (Statistics, Statistics)| Statistics {
        mean: a.mean + b.mean,
        square: a.square + b.square,
        least: Zip::from(&a.least).and(&b.least).map_collect(|a, b| a.min(*b)),
        greatest: Zip::from(&a.greatest).and(&b.greatest).map_collect(|a, b| a.max(*b)),
    };
    let blocks: Vec<Vec<Statistics>> = events.par_chunks(BLOCK).map(block).collect();
    blocks.into_iter().reduce(|a, b| a.into_iter().zip(b).map(merge).collect()).expect("there is an event")
}
