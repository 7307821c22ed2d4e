//! Rounds float layers into the form that is cheapest to prove: no multiplier, one shift for the
//! layer, rounding down, and a clamp that fills 8 or 16 bits.

use itertools::izip;
use ndarray::{Array1, Axis};
use phaze_net::{Format, Layer, Neuron, Range, Rounding};

use super::folded::Folded;
use crate::dense::Dense;
use crate::integer::units::peak;

/// Biases stay below this.
const GREATEST_BIAS: f64 = (1u64 << 50) as f64;
/// A shift that fits one limb is preferred if it raises the noise's variance by at most this factor.
const NEGLIGIBLE: f64 = 1.25;

/// A ReLU layer that feeds `next`, and the formats of its outputs.
///
/// ReLU commutes with positive scales, so each neuron has its own step. That is as fine as its
/// range allows, unless its weights would then outgrow `bits` under the layer's shift. The clamp has
/// `spare_bits` beyond that range.
pub fn hidden(
    layer: &Folded,
    next: &Dense,
    (bits, greatest_shift): (u32, u32),
    spare_bits: u32,
) -> (Layer, Vec<Format>) {
    let (clamp, statistics) = (Range::of_bits(bits, false), layer.statistics);
    let headroom = if bits > 8 { 4.0 } else { 1.5 };
    // A neuron that seldom fired may still do so by a part of its spread.
    let reach = |(least, greatest): (&f64, &f64)| headroom * greatest.max((greatest - least) / 4.0);
    let by_range = izip!(&statistics.least, &statistics.greatest).map(|sums| reach(sums) / clamp.hi as f64);
    let by_weight =
        izip!(layer.weights.outer_iter(), &layer.bias).map(|(row, bias)| finest_unit(layer, peak(row), *bias, bits));
    let bounds: Vec<(f64, f64)> = by_range.zip(by_weight).collect();
    let steps = |shift: u32| -> Array1<f64> {
        bounds.iter().map(|(by_range, by_weight)| by_range.max(by_weight * 2f64.powi(shift as i32))).collect()
    };

    // The variance that rounding weights and outputs adds to the next layer's sums, but for a factor.
    let variances = izip!(&statistics.mean, &statistics.square, layer.inputs);
    let spread: f64 = variances.map(|(mean, square, input)| (square - mean * mean).max(0.0) / input.step.powi(2)).sum();
    let influence = next.weights.fold_axis(Axis(0), 0.0, |sum, weight| sum + weight * weight);
    let noise = |shift: u32| steps(shift).pow2().dot(&influence) * (1.0 + spread / 4f64.powi(shift as i32));
    let best = |most: u32| (0..=most).min_by(|&a, &b| noise(a).total_cmp(&noise(b))).expect("the range has a shift");
    let (short, free) = (best(bits), best(greatest_shift));
    let shift = if noise(short) <= NEGLIGIBLE * noise(free) { short } else { free };

    let (steps, clamp) = (steps(shift), Range::of_bits(bits + spare_bits, false));
    let (weights, biases) = round(layer, &(&steps / 2f64.powi(shift as i32)));
    let neurons = biases.map(|bias| Neuron { bias: bias + (1 << shift) / 2, multiplier: 1, shift, clamp }).collect();
    let formats = steps.iter().map(|&step| Format { range: clamp, step, offset: 0.0, rounding: Rounding::Floor });
    (Layer { weights, neurons, rounding: Rounding::Floor }, formats.collect())
}

/// The last layer, and the step of its logits.
pub fn logits(layer: &Folded, bits: u32) -> (Layer, f64) {
    let step = finest_unit(layer, peak(&layer.weights), peak(&layer.bias), bits);
    let (weights, biases) = round(layer, &Array1::from_elem(layer.bias.len(), step));
    let neurons = biases.map(|bias| Neuron { bias, ..Neuron::IDENTITY }).collect();
    (Layer { weights, neurons, rounding: Rounding::Floor }, step)
}

/// The least unit of a sum in which `weight` and `bias` still fit.
fn finest_unit(layer: &Folded, weight: f64, bias: f64, bits: u32) -> f64 {
    // A constant neuron gets a unit in which its bias is as precise as a weight.
    let weight = if weight > 0.0 { weight } else { bias.abs() / f64::from(1 << 16) };
    (weight / layer.greatest_weight(bits)).max(bias.abs() / GREATEST_BIAS).max(1e-100)
}

/// The weights and biases in each neuron's unit. A bias makes up for its weights' mean error.
fn round(layer: &Folded, units: &Array1<f64>) -> (Vec<i16>, impl Iterator<Item = i64> + use<>) {
    let exact = &layer.weights / &units.view().insert_axis(Axis(1));
    let rounded = exact.round();
    let means = izip!(&layer.statistics.mean, layer.inputs).map(|(mean, input)| (mean - input.offset) / input.step);
    let biases = &layer.bias / units + (exact - &rounded).dot(&means.collect::<Array1<f64>>());
    (rounded.iter().map(|&weight| weight as i16).collect(), biases.into_iter().map(|bias| bias.round() as i64))
}
