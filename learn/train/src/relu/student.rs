//! A small ReLU network on its way from floats to a few shifts and adds per neuron.
//!
//! It trains dense, is pruned in rounds, and then has its weights fixed to powers of two, a layer at
//! a time and a few weights at a time. After each round the weights that are still free train again,
//! through the rounded activations of the layers that are done.

use ndarray::Array2;
use rand_chacha::ChaCha8Rng;

use super::terms::{Surgery, WEIGHT_BITS};
use crate::{
    meter::Meter,
    network::{Activation, CEILING, Dense, MOST_CORRELATED, Network, SAMPLE, Task},
};

/// Pruning leaves a neuron so few weights that each can have this many terms.
const TERMS_PER_WEIGHT: f64 = 1.7;
const PRUNING_ROUNDS: usize = 12;
const FIXING_ROUNDS: usize = 5;

pub(super) struct Student {
    pub network: Network,
    /// The value of one unit of a hidden activation.
    pub unit: f32,
}

impl Student {
    pub fn new(rng: ChaCha8Rng, task: &mut impl Task, widths: &[usize], activation_bits: u32) -> Self {
        Self { network: Network::of_relus(rng, task, widths), unit: CEILING / (1 << activation_bits) as f32 }
    }

    /// Trains for about `steps` steps. A neuron of layer i ends with fewer than 2^`depths[i]` terms.
    pub fn train(&mut self, task: &mut impl Task, depths: &[u32], steps: usize, meter: &Meter) {
        let mut round = |student: &mut Self, share: f64, rates: [f32; 2]| {
            let steps = (share * steps as f64) as usize;
            student.network.descend(task, steps, rates);
            meter.advance(steps);
            student.network.sample(task)
        };
        // Shares of the steps: dense, pruning, settling and fixing.
        let [dense, pruning, settling, fixing] = [0.35, 0.25, 0.1, 0.3];
        (0..PRUNING_ROUNDS).for_each(|_| _ = round(self, dense / PRUNING_ROUNDS as f64, [1.0, 0.5]));
        let terms: Vec<usize> = self
            .network
            .layers
            .iter()
            .zip(depths)
            .map(|(layer, depth)| ((1 << depth) - 1).min(2 * layer.weights.ncols()))
            .collect();
        for done in 1..=PRUNING_ROUNDS {
            for (layer, &terms) in terms.iter().enumerate() {
                // Each round removes the same share of the weights.
                let (all, wanted) =
                    (self.network.layers[layer].weights.ncols() as f64, (terms as f64 / TERMS_PER_WEIGHT).ceil());
                self.prune(layer, (all * (wanted / all).powf(done as f64 / PRUNING_ROUNDS as f64)).round() as usize);
            }
            round(self, pruning / PRUNING_ROUNDS as f64, [1.0, 0.25]);
        }
        let mut sample = round(self, settling, [0.5, 0.0]);
        for (layer, &budget) in terms.iter().enumerate() {
            self.choose_scales(layer, &sample[layer], budget);
            for left in (1..=FIXING_ROUNDS).rev() {
                self.fix(layer, budget, left);
                sample = round(self, fixing / (FIXING_ROUNDS * terms.len()) as f64, [0.15, 0.0]);
            }
        }
    }

    /// Leaves each neuron of a layer at most `keep` weights.
    fn prune(&mut self, layer: usize, keep: usize) {
        let layer = &mut self.network.layers[layer];
        for neuron in 0..layer.neurons.len() {
            let mut free = layer.neurons[neuron].free.clone();
            if free.len() > MOST_CORRELATED {
                let worth = |input: usize| f64::from(layer.weights[(neuron, input)]).powi(2) * layer.variance(input);
                free.sort_by(|&a, &b| worth(b).total_cmp(&worth(a)));
                free.split_off(keep.min(free.len())).into_iter().for_each(|input| layer.set(neuron, input, 0.0));
                layer.neurons[neuron].free = free;
            } else {
                let mut surgery = surgery(layer, neuron);
                let pruned: Vec<usize> = (keep..free.len()).filter_map(|_| surgery.prune()).collect();
                apply(layer, neuron, &surgery, &pruned);
            }
        }
    }

    /// Scales each hidden neuron so that it about fills its activation's range, and within that so
    /// that its weights lie nearest to sums of few powers of two.
    fn choose_scales(&mut self, layer: usize, inputs: &Array2<f32>, terms: usize) {
        let hidden = layer + 1 < self.network.layers.len();
        for (neuron, sums) in self.network.layers[layer].sums(inputs).outer_iter().enumerate() {
            let largest = |dense: &Dense| {
                dense.weights.row(neuron).fold(f64::MIN_POSITIVE.sqrt(), |top, &weight| top.max(weight.abs().into()))
            };
            let grid = |largest: f64| 2f64.powi(largest.log2().ceil() as i32 - WEIGHT_BITS);
            if hidden {
                let mut sums = sums.to_vec();
                let high = *sums.select_nth_unstable_by(SAMPLE - SAMPLE / 1000, f32::total_cmp).1;
                let base = surgery(&self.network.layers[layer], neuron);
                let error = |factor: f64| {
                    let mut scaled = base.clone();
                    scaled.weights.iter_mut().for_each(|weight| *weight *= factor);
                    scaled.plan(terms, grid(factor * largest(&self.network.layers[layer]))).error / factor.powi(2)
                };
                let factors =
                    (0..16).map(|step| f64::from(CEILING / high.max(0.5)) * 2f64.powf(-f64::from(step) / 16.0));
                let best = factors.map(|factor| (error(factor), factor)).min_by(|a, b| a.0.total_cmp(&b.0));
                self.network.rescale(layer, neuron, best.map_or(1.0, |(_, factor)| factor as f32));
            }
            self.network.layers[layer].neurons[neuron].grid = grid(largest(&self.network.layers[layer]));
        }
        if hidden {
            self.network.activations[layer] = Activation::Rounded(self.unit);
        }
    }

    /// Fixes this round's share of each neuron's free weights, with `rounds` rounds to go.
    fn fix(&mut self, layer: usize, terms: usize, rounds: usize) {
        let layer = &mut self.network.layers[layer];
        for neuron in 0..layer.neurons.len() {
            let (learner, mut surgery) = (&layer.neurons[neuron], surgery(layer, neuron));
            let fixed =
                layer.weights.row(neuron).into_iter().enumerate().filter(|(input, _)| !learner.free.contains(input));
            let spent: usize = fixed
                .map(|(_, &weight)| phaze_net::signed_digits((f64::from(weight) / learner.grid) as i128).count())
                .sum();
            let mut steps = surgery.plan(terms - spent, learner.grid).steps;
            steps.truncate(steps.len().div_ceil(rounds));
            steps.iter().for_each(|&(index, value)| surgery.fix(index, value));
            apply(layer, neuron, &surgery, &steps.iter().map(|step| step.0).collect::<Vec<_>>());
        }
    }
}

fn surgery(layer: &Dense, neuron: usize) -> Surgery {
    let free = || layer.neurons[neuron].free.iter().copied();
    let weights = free().map(|input| layer.weights[(neuron, input)].into()).collect();
    Surgery::new(weights, free().map(|input| layer.variance(input)).collect(), layer.inverse_covariance(neuron))
}

/// Takes over the weights of `surgery`, of which those at `fixed` train no more.
fn apply(layer: &mut Dense, neuron: usize, surgery: &Surgery, fixed: &[usize]) {
    for (index, input) in std::mem::take(&mut layer.neurons[neuron].free).into_iter().enumerate() {
        layer.set(neuron, input, surgery.weights[index] as f32);
        if !fixed.contains(&index) {
            layer.neurons[neuron].free.push(input);
        }
    }
}
