//! One dense layer, with its optimiser.
//!
//! Physics features are strongly correlated, and a classifier often lives on their small
//! differences. Each neuron therefore follows the natural gradient: its gradient times the inverse
//! covariance of the inputs that its free weights read, scaled to a fixed change in its output.

use ndarray::{Array1, Array2};
use rand::Rng;
use rand_distr::StandardNormal;

use super::{
    BATCH,
    maths::{self, LANES, flat, invert},
};

/// A neuron with more free weights than this ignores the correlations between its inputs.
pub(crate) const MOST_CORRELATED: usize = 100;
const MOMENTUM: f32 = 0.9;
/// How slowly the typical size of a gradient is tracked.
const MEMORY: f32 = 0.99;
/// Added to each input's variance, as a share of it.
const DAMPING: f64 = 1e-3;

/// A layer in training.
pub(crate) struct Dense {
    pub weights: Array2<f32>,
    pub biases: Array1<f32>,
    pub neurons: Vec<Learner>,
    /// The mean and covariance of the inputs, as last measured.
    pub mean: Array1<f32>,
    pub covariance: Array2<f32>,
    /// The cost of the square root of a weight's share of its sum, beside the loss of one event. It favours few weights.
    pub thrift: f32,
    /// The variance that rounding and noise leave in every input, at least.
    floor: f64,
}

/// What the optimiser knows about one neuron.
#[derive(Clone, Default)]
pub(crate) struct Learner {
    /// The inputs whose weights still train.
    pub free: Vec<usize>,
    /// The finest term that its fixed weights may have; zero until it is chosen.
    pub grid: f64,
    /// The inverse covariance of the free inputs, in rows of whole vectors; only its diagonal if they are many.
    inverse: Vec<f32>,
    /// The smoothed direction of each free weight, and then of the bias.
    velocity: Vec<f32>,
    energy: f32,
}

impl Dense {
    /// A random layer whose outputs have zero mean and unit variance on `inputs`.
    pub fn new(rng: &mut impl Rng, inputs: &Array2<f32>, width: usize) -> Self {
        let neurons = vec![Learner { free: (0..inputs.nrows()).collect(), ..Learner::default() }; width];
        let (weights, biases) = (Array2::zeros((width, inputs.nrows())), Array1::zeros(width));
        let mut layer = Self {
            weights,
            biases,
            neurons,
            mean: Array1::zeros(0),
            covariance: Array2::zeros((0, 0)),
            thrift: 0.0,
            floor: 0.0,
        };
        layer.measure(inputs);
        for neuron in 0..width {
            // An input that never varies gets no weight, since training would never take it away.
            let size = |input: usize| f32::from(layer.varies(input)) / layer.variance(input).sqrt() as f32;
            let row: Array1<f32> =
                (0..inputs.nrows()).map(|input| rng.sample::<f32, _>(StandardNormal) * size(input)).collect();
            layer.weights.row_mut(neuron).assign(&row);
            layer.biases[neuron] = -row.dot(&layer.mean);
            layer.scale(neuron, layer.spread(neuron).recip());
        }
        layer
    }

    /// Takes the statistics of a sample of `inputs`.
    pub fn measure(&mut self, inputs: &Array2<f32>) {
        (self.mean, self.covariance) = maths::moments(inputs, &Array1::ones(inputs.ncols()));
        // An input that hardly varies in the sample must not get a huge weight.
        let share = if inputs.nrows() > MOST_CORRELATED { 0.3 } else { 3e-4 };
        self.floor = share * f64::from(self.covariance.diag().mean().unwrap_or(0.0)) + 1e-9;
    }

    /// Whether an input varied when it was last measured.
    pub fn varies(&self, input: usize) -> bool {
        f64::from(self.covariance[(input, input)]) > 1e-3 * self.floor
    }

    /// The damped variance of one input.
    pub fn variance(&self, input: usize) -> f64 {
        f64::from(self.covariance[(input, input)]) * (1.0 + DAMPING) + self.floor
    }

    /// The inverse of the damped covariance of a neuron's free inputs.
    pub fn inverse_covariance(&self, neuron: usize) -> Array2<f64> {
        let free = &self.neurons[neuron].free;
        let entry = |(a, b): (usize, usize)| {
            if a == b { self.variance(free[a]) } else { self.covariance[(free[a], free[b])].into() }
        };
        invert(Array2::from_shape_fn((free.len(), free.len()), entry))
    }

    /// The standard deviation of a neuron's sum, or one if it has none.
    pub fn spread(&self, neuron: usize) -> f32 {
        let row = self.weights.row(neuron);
        Some(row.dot(&self.covariance.dot(&row)).sqrt()).filter(|&spread| spread > 1e-6).unwrap_or(1.0)
    }

    /// Multiplies a neuron's sum by `factor`.
    pub fn scale(&mut self, neuron: usize, factor: f32) {
        self.weights.row_mut(neuron).mapv_inplace(|weight| weight * factor);
        self.biases[neuron] *= factor;
    }

    /// Sets a weight, and keeps the neuron's mean output.
    pub fn set(&mut self, neuron: usize, input: usize, weight: f32) {
        self.biases[neuron] +=
            (std::mem::replace(&mut self.weights[(neuron, input)], weight) - weight) * self.mean[input];
    }

    /// Readies the optimiser for the measured inputs and the weights that are free now.
    pub fn prepare(&mut self) {
        for neuron in 0..self.neurons.len() {
            let free = &self.neurons[neuron].free;
            let inverse = if let Some(twin) = self.neurons[..neuron].last().filter(|twin| twin.free == *free) {
                twin.inverse.clone()
            } else if free.len() > MOST_CORRELATED {
                free.iter().map(|&input| self.variance(input).recip() as f32).collect()
            } else {
                let (inverse, columns) = (self.inverse_covariance(neuron), free.len().next_multiple_of(LANES));
                let entry = |at: usize| inverse.get((at / columns, at % columns)).map_or(0.0, |&entry| entry as f32);
                (0..free.len() * columns).map(entry).collect()
            };
            let learner = &mut self.neurons[neuron];
            (learner.inverse, learner.velocity) = (inverse, vec![0.0; learner.free.len() + 1]);
        }
    }

    /// The sums for a batch: a row per neuron, and a column per event.
    pub fn sums(&self, inputs: &Array2<f32>) -> Array2<f32> {
        maths::product(self.weights.view(), inputs, |neuron| self.biases[neuron])
    }

    /// One step of size `rate`, given the loss's gradient with respect to the sums.
    pub fn descend(&mut self, inputs: &Array2<f32>, gradient: &Array2<f32>, rate: f32) {
        let (events, ones) = (inputs.ncols(), vec![1.0; inputs.ncols()]);
        let (inputs, gradient) =
            (flat(inputs).chunks_exact(events).collect::<Vec<_>>(), flat(gradient).chunks_exact(events));
        let (mut slope, mut direction) = (Vec::new(), Vec::new());
        let (mean, covariance) = (self.mean.as_slice().expect("the means are contiguous"), flat(&self.covariance));
        let rows = maths::flat_mut(&mut self.weights).chunks_exact_mut(mean.len()).zip(&mut self.biases);
        for ((learner, gradient), (weights, bias)) in self.neurons.iter_mut().zip(gradient).zip(rows) {
            let by_bias = maths::dot(gradient, &ones);
            slope.clear();
            slope.extend(learner.free.iter().map(|&input| maths::dot(gradient, inputs[input]) - by_bias * mean[input]));
            if self.thrift > 0.0 && slope.len() == weights.len() {
                economise(weights, covariance, self.thrift * BATCH as f32, &mut slope);
            }
            learner.precondition(&slope, &mut direction);
            let energy = slope.iter().zip(&direction).map(|(a, b)| a * b).sum::<f32>() + by_bias * by_bias;
            learner.energy = (MEMORY * learner.energy + (1.0 - MEMORY) * energy).max(0.25 * energy);
            direction.push(by_bias);
            let gain = (1.0 - MOMENTUM) / (learner.energy.sqrt() + 1e-12);
            learner
                .velocity
                .iter_mut()
                .zip(&direction)
                .for_each(|(velocity, d)| *velocity = MOMENTUM * *velocity + gain * d);
            let step = rate * (learner.velocity.len() as f32).sqrt();
            let mut bias_change = -step * learner.velocity[learner.free.len()];
            for (&input, velocity) in learner.free.iter().zip(&learner.velocity) {
                weights[input] -= step * velocity;
                bias_change += step * velocity * mean[input];
            }
            *bias += bias_change;
        }
    }
}

/// Adds to `slopes` the gradient of the `price` of a neuron's `weights`. It does not depend on the neuron's scale.
fn economise(weights: &[f32], covariance: &[f32], price: f32, slopes: &mut [f32]) {
    let mut pulls = vec![0.0; weights.len()];
    for (row, weight) in covariance.chunks_exact(weights.len()).zip(weights) {
        pulls.iter_mut().zip(row).for_each(|(pull, entry)| *pull += weight * entry);
    }
    let variance = pulls.iter().zip(weights).map(|(pull, weight)| pull * weight).sum::<f32>().max(1e-6);
    let mut outward = 0.0;
    for (input, (slope, weight)) in slopes.iter_mut().zip(weights).enumerate() {
        let unit = (covariance[input * (weights.len() + 1)] / variance).sqrt();
        let cost = price * unit / (2.0 * (weight.abs() * unit + 0.01).sqrt());
        *slope += cost.copysign(*weight);
        outward += cost * weight.abs();
    }
    slopes.iter_mut().zip(pulls).for_each(|(slope, pull)| *slope -= outward * pull / variance);
}

impl Learner {
    fn precondition(&self, slope: &[f32], direction: &mut Vec<f32>) {
        direction.clear();
        if slope.len() > MOST_CORRELATED {
            return direction.extend(slope.iter().zip(&self.inverse).map(|(slope, inverse)| slope * inverse));
        }
        let inverse = (&self.inverse[..], slope.len().next_multiple_of(LANES));
        maths::combine::<LANES>(slope.iter().copied().enumerate(), inverse, 0.0, direction);
        direction.truncate(slope.len());
    }
}
