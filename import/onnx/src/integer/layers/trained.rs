//! Keeps trained quantisers exactly.
//!
//! Folding leaves a neuron's trained weights as whole multiples of one unit. A neuron is then a
//! staircase in their integer sum, and the search here finds the least bias resolution and
//! multiplier that put every stair on the same sum.

use itertools::{Itertools, iproduct};
use ndarray::ArrayView1;
use phaze_net::{Format, Layer, Neuron, Range, Rounding};
use rayon::prelude::*;

use super::folded::{Folded, PRODUCT_BITS};
use crate::dense::Quantiser;
use crate::integer::units::{common_unit, peak};

/// A multiplier has at most this many bits: as many as a float32 scale.
const MULTIPLIER_BITS: u32 = 24;

/// The formats of a quantiser's outputs, which are plain integers.
pub fn formats(quantiser: &Quantiser) -> Vec<Format> {
    quantiser
        .ranges
        .iter()
        .map(|&range| Format { range, step: 1.0, offset: 0.0, rounding: quantiser.rounding })
        .collect()
}

pub fn hidden(layer: &Folded, quantiser: &Quantiser) -> Layer {
    let inputs = layer.inputs.iter().map(|format| format.range).collect_vec();
    let fit = |index: usize| {
        let (row, greatest) = (layer.weights.row(index), layer.greatest_weight(16));
        let unit = common_unit(row, greatest).unwrap_or(peak(row).max(1e-100) / greatest);
        let weights = whole(row, unit);
        let sums = Layer::dot_range(&weights, &inputs);
        let staircase = Staircase { quantiser, index, unit, bias: layer.bias[index], sums };
        let (doublings, neuron) = staircase.neuron(layer, (peak(row) / unit).round().max(1.0));
        (weights.into_iter().map(|weight| doublings.map_or(0, |doublings| weight << doublings)).collect_vec(), neuron)
    };
    let (rows, neurons): (Vec<_>, _) = (0..layer.bias.len()).into_par_iter().map(fit).unzip();
    Layer { weights: rows.concat(), neurons, rounding: quantiser.rounding }
}

fn whole(weights: ArrayView1<f64>, unit: f64) -> Vec<i16> {
    weights.iter().map(|weight| (weight / unit).round() as i16).collect()
}

/// The quantiser's level for `unit * sum + bias`, over the integers in `sums`.
struct Staircase<'a> {
    quantiser: &'a Quantiser,
    index: usize,
    unit: f64,
    bias: f64,
    sums: Range,
}

impl Staircase<'_> {
    fn level(&self, sum: i64) -> i64 {
        self.quantiser.level(self.index, self.unit * sum as f64 + self.bias)
    }

    /// The neuron, and how often its weights, which reach `peak`, are doubled to give the bias a
    /// finer resolution. A neuron that is constant needs no weights.
    fn neuron(&self, layer: &Folded, peak: f64) -> (Option<u32>, Neuron) {
        let (clamp, rounding) = (self.quantiser.ranges[self.index], self.quantiser.rounding);
        let levels = Range::new(self.level(self.sums.lo), self.level(self.sums.hi));
        if levels.span() == 0 {
            return (None, Neuron { bias: levels.lo, clamp, ..Neuron::IDENTITY });
        }
        // Where the sum steps up to `level`.
        let edge = |level: i64| level as f64 - if rounding == Rounding::HalfEven { 0.5 } else { 0.0 };
        let stair = |level: i64| (edge(level) - self.bias) / self.unit;
        if clamp.span() == 1 {
            // One stair needs only a comparison.
            let near = stair(clamp.hi).round() as i64;
            if let Some(first) = (near - 1..=near + 1).find(|&sum| self.level(sum - 1) < self.level(sum)) {
                return (Some(0), Neuron { bias: clamp.hi - first, clamp, ..Neuron::IDENTITY });
            }
        }
        let middle = (levels.lo + 1).midpoint(levels.hi);
        let candidate = |doublings: u32, precision: u32, nudge: i64| {
            let (spread, slope) = (2f64.powi(doublings as i32), self.unit / 2f64.powi(doublings as i32));
            let shift = (precision as i32 - 1 - slope.log2().floor() as i32).clamp(0, 56);
            // A steeper slope than this would cross all levels in one step anyway.
            let multiplier = (slope * 2f64.powi(shift)).round().clamp(1.0, 2f64.powi(33)) as i64;
            let bias = edge(middle) * 2f64.powi(shift) / multiplier as f64 - spread * stair(middle);
            let spare = multiplier.trailing_zeros().min(shift as u32);
            let bias = (bias.round() as i64).saturating_add(nudge);
            (doublings, Neuron { bias, multiplier: multiplier >> spare, shift: shift as u32 - spare, clamp })
        };
        let fits = |(doublings, neuron): &(u32, Neuron)| {
            let weight_bits = Range::new(-1, (peak as i64) << doublings).bits();
            let sum_bits = (layer.growth() + weight_bits).max(Range::new(-1, neuron.bias.saturating_abs()).bits());
            Range::new(0, neuron.multiplier).bits() + sum_bits <= PRODUCT_BITS
        };
        let exact = |(doublings, neuron): &(u32, Neuron)| {
            let stairs = (levels.lo + 1..=levels.hi).step_by(1 + (levels.span() >> 16) as usize).map(stair);
            let sums = stairs
                .flat_map(|stair| [-1.0, 0.0, 1.0].map(|side| self.sums.clamp_value((stair.round() + side) as i64)));
            sums.into_iter().all(|sum| neuron.activate(sum << doublings, rounding) == self.level(sum))
        };
        let most = (layer.greatest_weight(16) / peak).max(1.0).log2() as u32;
        let all = iproduct!(0..=most, 1..=MULTIPLIER_BITS, [0, 1, -1]);
        let found =
            all.map(|(doublings, precision, nudge)| candidate(doublings, precision, nudge)).filter(fits).find(exact);
        let finest = || (1..=MULTIPLIER_BITS).rev().map(|precision| candidate(most, precision, 0)).find(fits);
        let (doublings, neuron) = found.or_else(finest).unwrap_or_else(|| candidate(0, 1, 0));
        (Some(doublings), neuron)
    }
}

/// The last layer and its logits' step, if its weights share a unit.
pub fn logits(layer: &Folded) -> Option<(Layer, f64)> {
    let greatest = layer.greatest_weight(16);
    let unit = common_unit(&layer.weights, greatest)?;
    let peak = (peak(&layer.weights) / unit).round();
    // A fraction of a unit that all biases share changes no decision, and needs no wide weights.
    let mut gaps = layer.bias.iter().map(|bias| (bias - layer.bias[0]) / unit);
    let shared = layer.bias.len() > 1 && gaps.all(|gap| (gap - gap.round()).abs() < 1e-6);
    let most = (if shared { layer.greatest_weight(8) } else { greatest } / peak).max(1.0).log2() as i32;
    let mut steps = (0..=(greatest / peak).log2() as i32).map(|doublings| unit / 2f64.powi(doublings));
    let step =
        steps.find(|step| layer.bias.iter().all(|bias| (bias / step).fract() == 0.0)).unwrap_or(unit / 2f64.powi(most));
    let weights = layer.weights.outer_iter().flat_map(|row| whole(row, step)).collect();
    // Rounding down keeps the sign of a single logit.
    let bias = |bias: f64| if layer.bias.len() == 1 { (bias / step).floor() } else { (bias / step).round() } as i64;
    let neurons = layer.bias.iter().map(|&value| Neuron { bias: bias(value), ..Neuron::IDENTITY }).collect();
    Some((Layer { weights, neurons, rounding: Rounding::Floor }, step))
}
