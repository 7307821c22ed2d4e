//! Trains an ordinary float classifier on labels. The built-in example needs one as its full model.

use ndarray::{Array1, Array2, ArrayView2, Axis};
use phaze_net::random::seeded;
use rand::Rng;
use rand_chacha::ChaCha8Rng;

use crate::network::{
    Network, Task,
    maths::{flat, gather, softmax},
};

struct Classify<'a> {
    /// A row per event.
    events: Array2<f32>,
    labels: &'a [usize],
    drawn: Vec<usize>,
}

impl Task for Classify<'_> {
    fn draw(&mut self, rng: &mut ChaCha8Rng, count: usize) -> Array2<f32> {
        self.drawn = (0..count).map(|_| rng.random_range(0..self.labels.len())).collect();
        gather(flat(&self.events), self.events.ncols(), &self.drawn)
    }

    fn gradient(&mut self, _: &mut ChaCha8Rng, outputs: &mut Array2<f32>) {
        *outputs = softmax(outputs.clone());
        self.drawn.iter().enumerate().for_each(|(column, &event)| outputs[(self.labels[event], column)] -= 1.0);
    }
}

/// Trains a ReLU network with these layer `widths` on `events`, row after row, for `steps` steps.
/// Returns each layer's weights, a row per neuron, and its biases.
pub fn float_classifier(
    events: &[f32],
    labels: &[usize],
    widths: &[usize],
    steps: usize,
) -> Vec<(Array2<f64>, Array1<f64>)> {
    let events =
        ArrayView2::from_shape((labels.len(), events.len() / labels.len()), events).expect("one label per event");
    let scales = events.std_axis(Axis(0), 0.0);
    let mut task = Classify { events: &events / &scales, labels, drawn: Vec::new() };
    let mut network = Network::of_relus(seeded(0), &mut task, widths);
    network.descend(&mut task, steps, [1.0, 0.0]);
    network.layers[0].weights /= &scales;
    network.layers.iter().map(|layer| (layer.weights.mapv(f64::from), layer.biases.mapv(f64::from))).collect()
}
