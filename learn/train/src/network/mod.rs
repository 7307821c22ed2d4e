//! A network in training: dense layers whose neurons are ReLUs or tables, and the one loop that trains them.

mod curves;
mod dense;
pub(crate) mod maths;
mod noise;
mod stairs;

use ndarray::{Array2, Zip};
use rand_chacha::ChaCha8Rng;

pub(crate) use curves::{Curves, FIELDS, REACH};
pub(crate) use dense::{Dense, MOST_CORRELATED};
pub(crate) use noise::Noise;
pub(crate) use stairs::Stairs;

/// The events in one step.
pub(crate) const BATCH: usize = 256;
/// The events that statistics are taken from.
pub(crate) const SAMPLE: usize = 4096;
/// Rounded activations are clamped here, in the units that training uses.
pub(crate) const CEILING: f32 = 4.0;
/// The full learning rate: the most that a step changes a sum of unit spread, per weight.
const RATE: f32 = 0.003;
/// The steps between two measurements of the layers' inputs.
const MEASURED_EVERY: usize = 500;

/// What a network learns.
pub(crate) trait Task {
    /// Whether what it draws comes from a function that trains too.
    const LEARNS: bool = false;

    /// Draws `count` events: a row per input, and a column per event.
    fn draw(&mut self, rng: &mut ChaCha8Rng, count: usize) -> Array2<f32>;
    /// Replaces the `outputs` for the last draw with the gradient of the loss.
    fn gradient(&mut self, rng: &mut ChaCha8Rng, outputs: &mut Array2<f32>);
    /// Takes that function one step of size `rate` along the `gradient` at the last draw.
    fn learn(&mut self, _gradient: &Array2<f32>, _rate: f32) {}
}

/// What a layer does with its sums.
pub(crate) enum Activation {
    Linear,
    Relu,
    /// A ReLU that is rounded to steps of this size, and clamped.
    Rounded(f32),
    /// Each sum is looked up in its own table, and the tables' fields are added.
    Tables(Box<Curves>),
}

impl Activation {
    fn forward(&mut self, rng: &mut ChaCha8Rng, mut sums: Array2<f32>) -> Array2<f32> {
        match self {
            Self::Linear => (),
            Self::Relu => sums.mapv_inplace(|sum| sum.max(0.0)),
            &mut Self::Rounded(unit) => {
                sums.mapv_inplace(|sum| (sum.mul_add(unit.recip(), 0.5).floor() * unit).clamp(0.0, CEILING - unit));
            }
            Self::Tables(curves) => return curves.forward(rng, sums),
        }
        sums
    }

    /// Takes the gradient at its last `outputs` back to the sums. It passes straight through rounding.
    fn backward(&mut self, outputs: &Array2<f32>, mut gradient: Array2<f32>, rate: f32) -> Array2<f32> {
        let top = match self {
            Self::Linear => return gradient,
            Self::Relu => f32::INFINITY,
            Self::Rounded(unit) => CEILING - *unit,
            Self::Tables(curves) => return curves.backward(gradient, rate),
        };
        Zip::from(&mut gradient)
            .and(outputs)
            .for_each(|slope, &value| *slope = if value > 0.0 && value < top { *slope } else { 0.0 });
        gradient
    }
}

/// One step's events, and the gradient of the loss at the first layer's sums.
pub(crate) struct Trace {
    pub inputs: Array2<f32>,
    pub gradient: Array2<f32>,
}

pub(crate) struct Network {
    pub layers: Vec<Dense>,
    pub activations: Vec<Activation>,
    pub rng: ChaCha8Rng,
}

impl Network {
    /// A random network with these widths and activations.
    pub fn new(mut rng: ChaCha8Rng, task: &mut impl Task, shape: Vec<(usize, Activation)>) -> Self {
        let (mut values, mut layers, mut activations) = (task.draw(&mut rng, SAMPLE), Vec::new(), Vec::new());
        for (width, mut activation) in shape {
            let layer = Dense::new(&mut rng, &values, width);
            values = activation.forward(&mut rng, layer.sums(&values));
            layers.push(layer);
            activations.push(activation);
        }
        Self { layers, activations, rng }
    }

    /// A random network of ReLU layers, but for the last of these `widths`, which is linear.
    pub fn of_relus(rng: ChaCha8Rng, task: &mut impl Task, widths: &[usize]) -> Self {
        let activation = |layer: usize| if layer + 1 < widths.len() { Activation::Relu } else { Activation::Linear };
        Self::new(rng, task, widths.iter().enumerate().map(|(layer, &width)| (width, activation(layer))).collect())
    }

    /// The input of each layer, and then the outputs.
    pub fn forward(&mut self, inputs: Array2<f32>) -> Vec<Array2<f32>> {
        let mut values = vec![inputs];
        for (index, (layer, activation)) in self.layers.iter().zip(&mut self.activations).enumerate() {
            values.push(activation.forward(&mut self.rng, layer.sums(&values[index])));
        }
        values
    }

    /// Runs a fresh sample, and measures on it the inputs of each layer, as far as they can change.
    pub fn sample<T: Task>(&mut self, task: &mut T) -> Vec<Array2<f32>> {
        let inputs = task.draw(&mut self.rng, SAMPLE);
        let values = self.forward(inputs);
        self.layers
            .iter_mut()
            .zip(&values)
            .skip(usize::from(!T::LEARNS))
            .for_each(|(layer, inputs)| layer.measure(inputs));
        values
    }

    /// Gradient descent, at a share of the full rate that goes evenly from the first of `rates` to the second.
    /// Returns the last steps, as many as make a [`SAMPLE`].
    pub fn descend(&mut self, task: &mut impl Task, steps: usize, rates: [f32; 2]) -> Vec<Trace> {
        // A step is sized for sums of unit spread, and ReLU lets each neuron be scaled to that.
        for layer in 0..self.layers.len() {
            if matches!(self.activations[layer], Activation::Relu) {
                (0..self.layers[layer].neurons.len())
                    .for_each(|neuron| self.rescale(layer, neuron, self.layers[layer].spread(neuron).recip()));
            }
        }
        let mut traces = Vec::new();
        for step in 0..steps {
            if step % MEASURED_EVERY == 0 {
                self.sample(task);
                self.layers.iter_mut().for_each(Dense::prepare);
            }
            let trace = self.step(task, RATE * (rates[0] + (rates[1] - rates[0]) * step as f32 / steps as f32));
            traces.extend((steps - step <= SAMPLE / BATCH).then_some(trace));
        }
        traces
    }

    fn step<T: Task>(&mut self, task: &mut T, rate: f32) -> Trace {
        let inputs = task.draw(&mut self.rng, BATCH);
        let mut values = self.forward(inputs);
        let mut gradient = values[self.layers.len()].clone();
        task.gradient(&mut self.rng, &mut gradient);
        for (index, (layer, activation)) in self.layers.iter_mut().zip(&mut self.activations).enumerate().rev() {
            gradient = activation.backward(&values[index + 1], gradient, rate);
            let earlier = (index > 0 || T::LEARNS).then(|| maths::product(layer.weights.t(), &gradient, |_| 0.0));
            layer.descend(&values[index], &gradient, rate);
            match earlier {
                Some(earlier) if index == 0 => task.learn(&earlier, rate),
                earlier => gradient = earlier.unwrap_or(gradient),
            }
        }
        Trace { inputs: values.swap_remove(0), gradient }
    }

    /// Scales a ReLU neuron, and undoes that in the next layer.
    pub fn rescale(&mut self, layer: usize, neuron: usize, factor: f32) {
        self.layers[layer].scale(neuron, factor);
        self.layers[layer + 1].weights.column_mut(neuron).mapv_inplace(|weight| weight / factor);
    }
}
