//! Makes a dense network smaller, from its last hidden layer to its first.
//!
//! Errors are judged in the next layer's sums, each against its own spread. That does not depend
//! on how neurons are scaled, and by then the next layer has lost its own ghosts.

use itertools::{Itertools, izip};
use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use phaze_onnx::{Activation, Dense, FloatNetwork, Quantiser};
use phaze_transformer::product;

use super::Finding;
use super::agreement::Rigour;
use super::neurons::{Outputs, Signals, Twin, reach};
use crate::linalg::{Span, column, lengths, transposed};

/// The probes on which most layers already show that they are not linear.
const GLANCE: usize = 16;

fn activate(layer: &Dense, neuron: usize, sum: f64) -> f64 {
    match &layer.activation {
        Activation::None => sum,
        Activation::Relu => sum.max(0.0),
        Activation::Quantised(quantiser) => quantiser.level(neuron, sum) as f64,
    }
}

fn sums(layer: &Dense, inputs: ArrayView2<f64>) -> Array2<f64> {
    product(layer.weights.view(), inputs) + column(&layer.bias)
}

fn outputs(layer: &Dense, mut sums: Array2<f64>) -> Array2<f64> {
    sums.outer_iter_mut()
        .enumerate()
        .for_each(|(neuron, mut row)| row.mapv_inplace(|sum| activate(layer, neuron, sum)));
    sums
}

/// The logits of `probes`; both have a row per probe.
pub fn logits(network: &FloatNetwork, probes: ArrayView2<f64>) -> Array2<f64> {
    watch(network, probes, |_, _| ())
}

/// The same, while `watcher` sees and may change each layer's outputs, a row per neuron.
pub fn watch(
    network: &FloatNetwork,
    probes: ArrayView2<f64>,
    mut watcher: impl FnMut(usize, &mut Array2<f64>),
) -> Array2<f64> {
    let mut values = probes.t().to_owned();
    for (index, layer) in network.layers.iter().enumerate() {
        values = outputs(layer, sums(layer, values.view()));
        watcher(index, &mut values);
    }
    transposed(&values)
}

/// Makes ReLUs that are multiples of others within `error` exactly so. Weights that cancel over such copies would
/// amplify what rounding leaves between them, until those of later layers no longer looked alike.
fn steady(values: &mut Array2<f64>, error: f64) {
    let sums = Signals::new(values.clone(), true);
    for twin in sums.twins(&Vec::from_iter(0..values.nrows()), error, |twin| sums.same_kink(twin, error)) {
        let multiple = &values.row(twin.original) * twin.gain;
        values.row_mut(twin.copy).assign(&multiple);
    }
}

/// What a hidden layer did on the probes.
struct Seen {
    sums: Signals,
    outputs: Signals,
    /// The slope of the line that fits each neuron's output best. The slopes of relu(z) and
    /// relu(-z) add up to one, so the lines of such a pair have the same difference, z.
    slopes: Array1<f64>,
}

/// A network with what it did on the probes.
pub struct Observed<'a> {
    layers: &'a [Dense],
    seen: Vec<Seen>,
}

impl<'a> Observed<'a> {
    /// Copies that differ by less than `error` are kept from drifting apart.
    pub fn new(network: &'a FloatNetwork, probes: ArrayView2<f64>, error: f64) -> Self {
        let (mut inputs, mut seen) = (probes.t().to_owned(), Vec::new());
        // What the inputs would be if neurons fired that narrowly failed to on the probes.
        let mut woken = Array1::zeros(network.inputs());
        for layer in &network.layers[..network.layers.len() - 1] {
            let mut values = sums(layer, inputs.view());
            if layer.activation == Activation::Relu {
                steady(&mut values, error);
            }
            inputs = outputs(layer, values.clone());
            let (sums, outputs) = (Signals::new(values, true), Signals::new(inputs.clone(), true));
            woken = layer.weights.dot(&woken);
            let slope = |(neuron, woken): (usize, &mut f64)| {
                let (row, spread, most) = (sums.rows.row(neuron), sums.spread[neuron], sums.range(neuron).1);
                // The probes say nothing of a neuron that passes on only such a neuron's output.
                if woken.abs() > 10.0 * spread {
                    *woken = woken.max(0.0);
                    return f64::from(*woken > 0.0);
                }
                *woken = if (-4.0 * spread..-0.01 * spread).contains(&most) { spread } else { 0.0 };
                if spread > 0.0 { row.dot(&outputs.rows.row(neuron)) / row.dot(&row) } else { 0.0 }
            };
            let slopes = woken.iter_mut().enumerate().map(slope).collect();
            seen.push(Seen { sums, outputs, slopes });
        }
        Self { layers: &network.layers, seen }
    }

    /// A smaller network, in which the first `fixed` layers stay, and the finding for each hidden layer.
    pub fn reduce(&self, fixed: usize, logit_spread: f64, rigour: Rigour) -> (FloatNetwork, Vec<Finding>) {
        let (mut next, mut done, mut findings) = (self.layers[self.seen.len()].clone(), Vec::new(), Vec::new());
        let mut spreads = Array1::from_elem(next.bias.len(), logit_spread);
        for (index, (layer, seen)) in self.layers.iter().zip(&self.seen).enumerate().rev() {
            let (name, width) = (name(index), layer.bias.len());
            let mut outputs = Outputs::new(transposed(&next.weights), &spreads);
            let removed = if index < fixed { Vec::new() } else { seen.thin(layer, &mut outputs, rigour).to_vec() };
            let (kept, (after, before)) = (outputs.alive(), (next.bias.len(), layer.weights.ncols()));
            // A narrow linear layer between two wide ones saves work.
            let foldable = index >= fixed && (kept.len() == 1 || after * before <= width * (after + before));
            if foldable && seen.is_linear(&next, &spreads, rigour.error) {
                next.bias += &next.weights.dot(&(&seen.outputs.mean + &seen.slopes * (&layer.bias - &seen.sums.mean)));
                next.weights = product((&next.weights * &seen.slopes).view(), layer.weights.view());
                findings.push(Finding::gone(name, width, "linear: folded into the next layer"));
                continue;
            }
            next.weights = transposed(&outputs.weights.select(Axis(0), &kept));
            next.bias += &outputs.offset;
            done.push(std::mem::replace(&mut next, select(layer, &kept)));
            spreads = seen.sums.spread.select(Axis(0), &kept);
            findings.push(Finding::new(name, width, &removed));
        }
        findings.reverse();
        (FloatNetwork { layers: done.into_iter().chain([next]).rev().collect() }, findings)
    }
}

pub fn name(index: usize) -> String {
    format!("layer {index}")
}

fn select(layer: &Dense, neurons: &[usize]) -> Dense {
    let activation = layer.quantiser().map_or(layer.activation.clone(), |Quantiser { ranges, rounding }| {
        Activation::Quantised(Quantiser {
            ranges: neurons.iter().map(|&neuron| ranges[neuron]).collect(),
            rounding: *rounding,
        })
    });
    Dense { weights: layer.weights.select(Axis(0), neurons), bias: layer.bias.select(Axis(0), neurons), activation }
}

impl Seen {
    /// Whether the sums of `next` stay if each neuron is replaced by its line.
    fn is_linear(&self, next: &Dense, spreads: &Array1<f64>, error: f64) -> bool {
        let all = self.sums.rows.ncols();
        [GLANCE.min(all), all].into_iter().all(|probes| {
            let part = s![.., ..probes];
            let bends = &self.outputs.rows.slice(part) - &self.sums.rows.slice(part) * &column(&self.slopes);
            let missed = lengths(product(next.weights.view(), bends.view()).view());
            izip!(missed, spreads).all(|(missed, spread)| missed <= error * spread * (all as f64).sqrt())
        })
    }

    /// Removes neurons from `outputs`, and says how many for which reason.
    fn thin(&self, layer: &Dense, outputs: &mut Outputs, rigour: Rigour) -> [(usize, &'static str); 3] {
        let (Rigour { error, margin }, mean) = (rigour, &self.outputs.mean);
        let reach = reach(&self.sums, &self.outputs.spread, margin, |neuron, sum| activate(layer, neuron, sum));
        let (order, relu) = (outputs.ranked(&reach), layer.activation == Activation::Relu);
        // Sums tell more than outputs about a ReLU that seldom fires.
        let twins = match relu {
            true => self.sums.twins(&order, error, |twin| twin.gain > 0.0 && self.sums.same_kink(twin, error)),
            false => self.outputs.twins(&order, error, |_| true),
        };
        outputs.merge(&twins, mean);
        let mut idle = outputs.prune(&reach, mean, error);
        let linear = if relu { self.thin_linear(outputs, rigour) } else { 0 };
        if linear > 0 {
            idle += outputs.prune(&reach, mean, error);
        }
        [(twins.len(), "copies"), (idle, "silent, unread or cancelled"), (linear, "linear in others")]
    }

    /// A neuron that is always on passes on its sum, and so does a pair relu(z) - relu(-z). Of such
    /// units, keeps enough to give the others.
    fn thin_linear(&self, outputs: &mut Outputs, Rigour { error, margin }: Rigour) -> usize {
        let (sums, alive) = (&self.sums, outputs.alive());
        let (on, others): (Vec<usize>, Vec<usize>) =
            alive.iter().partition(|&&neuron| sums.range(neuron).0 > margin * sums.spread[neuron]);
        let passes = |twin: Twin| {
            let bend = || &outputs.weights.row(twin.original) - &outputs.weights.row(twin.copy) * twin.gain;
            twin.gain < 0.0
                && self.sums.same_kink(twin, error)
                && outputs.effect(bend().view()) * sums.spread[twin.original] <= error
        };
        let pairs = sums.twins(&others, error, passes).into_iter().map(|twin| (twin.original, Some(twin)));
        let units = on.into_iter().map(|neuron| (neuron, None)).chain(pairs).collect_vec();
        let neurons = units.iter().map(|&(neuron, _)| neuron).collect_vec();
        let rows = sums.rows.select(Axis(0), &neurons);
        let weights = lengths(rows.view()).mapv(|length| if length > 0.0 { length.recip() } else { 0.0 });
        let span = Span::new(rows.view(), weights.view(), error);
        if span.pivots.is_empty() || span.pivots.len() == units.len() {
            return 0;
        }
        let before = outputs.weights.select(Axis(0), &neurons);
        let after = span.express(rows.view()).t().dot(&before);
        outputs.offset += &sums.mean.select(Axis(0), &neurons).dot(&before);
        for (unit, &(neuron, mirror)) in units.iter().enumerate() {
            let Some(place) = span.pivots.iter().position(|&pivot| pivot == unit) else {
                [neuron].into_iter().chain(mirror.map(|twin| twin.copy)).for_each(|neuron| outputs.remove(neuron, 0.0));
                continue;
            };
            outputs.weights.row_mut(neuron).assign(&after.row(place));
            outputs.offset.scaled_add(-sums.mean[neuron], &after.row(place));
            if let Some(Twin { copy, gain, .. }) = mirror {
                outputs.weights.row_mut(copy).assign(&(&after.row(place) / gain));
            }
        }
        alive.len() - outputs.alive().len()
    }
}
