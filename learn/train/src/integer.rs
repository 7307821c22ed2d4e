//! Turns trained students into integer layers, side by side.

use phaze_net::{Layer, Neuron, Range, Rounding};

use crate::student::Student;

/// A student's outputs count in steps of 2^-LOGIT_BITS.
pub(crate) const LOGIT_BITS: i32 = 6;
/// The clamp of a student's outputs. No later layer has it.
pub(crate) const LOGIT_RANGE: Range = Range::of_bits(24, true);
/// A bias is kept to this many bits below its neuron's output, since every bit widens an adder.
const BIAS_BITS: u32 = 2;

/// The layers of `students`, which are equally deep. All read the same inputs, and each has its own
/// neurons in every layer.
pub(crate) fn layers(students: &[Student], activation_bits: u32) -> Vec<Layer> {
    let depth = students[0].layers.len();
    let layer = |index: usize| {
        let fan_ins = students.iter().map(|student| student.layers[index].weights.ncols());
        let fan_in = if index == 0 { students[0].layers[0].weights.ncols() } else { fan_ins.sum() };
        let (mut layer, mut first_input) =
            (Layer { weights: Vec::new(), neurons: Vec::new(), rounding: Rounding::Floor }, 0);
        for student in students {
            let dense = &student.layers[index];
            let input_unit = if index == 0 { 1.0 } else { f64::from(student.unit) };
            let (unit, clamp) = match index + 1 == depth {
                true => (2f64.powi(-LOGIT_BITS), LOGIT_RANGE),
                false => (f64::from(student.unit), Range::of_bits(activation_bits, false)),
            };
            for (row, &bias) in dense.weights.outer_iter().zip(&dense.biases) {
                let weights: Vec<f64> = row.iter().map(|&weight| f64::from(weight) * input_unit / unit).collect();
                let (neuron, weights) = neuron(&weights, f64::from(bias) / unit, clamp);
                let start = layer.weights.len();
                layer.weights.resize(start + fan_in, 0);
                layer.weights[start + first_input..][..weights.len()].copy_from_slice(&weights);
                layer.neurons.push(neuron);
            }
            first_input += if index == 0 { 0 } else { dense.weights.ncols() };
        }
        layer
    };
    (0..depth).map(layer).collect()
}

/// The neuron that rounds `weights . x + bias` to the nearest integer, for weights that are short
/// binary fractions.
fn neuron(weights: &[f64], bias: f64, clamp: Range) -> (Neuron, Vec<i16>) {
    let largest = weights.iter().fold(0.0, |top: f64, weight| top.max(weight.abs()));
    let scaled = |exponent: i32| weights.iter().map(move |weight| weight * 2f64.powi(exponent));
    let last = |exponent: i32| largest * 2f64.powi(exponent + 1) > i16::MAX.into() || exponent == 24;
    let start = if largest > 1.0 { -(largest.log2() as i32) } else { 0 };
    let exponent = (start..).find(|&exponent| last(exponent) || scaled(exponent).all(|weight| weight.fract() == 0.0));
    let exponent = exponent.expect("the search ends at 24");
    let (shift, multiplier) = (exponent.max(0) as u32, 1 << (-exponent).max(0));
    let coarse = shift.saturating_sub(BIAS_BITS);
    // Flooring an integer sum loses half a step of the sum less than flooring a real number would.
    let bias = ((bias + 0.5) * 2f64.powi(exponent) - 0.5) / f64::from(1 << coarse);
    let neuron = Neuron { bias: (bias.round() as i64) << coarse, multiplier, shift, clamp };
    (neuron, scaled(exponent).map(|weight| weight.round() as i16).collect())
}
