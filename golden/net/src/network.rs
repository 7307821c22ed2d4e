//! A chain of layers whose arithmetic cannot overflow.

use serde::{Deserialize, Serialize};

use crate::{Error, Evaluator, Layer, Neuron, Range, require};

/// The most inputs that a layer may have.
pub const MAX_FAN_IN: usize = 1 << 15;
/// Sums and biases stay below this, so that an `f64` holds every partial sum exactly.
const SUM_LIMIT: u64 = 1 << 53;
/// Scaled sums stay below this, which leaves room for rounding in an `i64` and in the proofs' field.
const PRODUCT_LIMIT: u128 = 1 << 60;
const MAX_SHIFT: u32 = 56;

/// A checked integer network: no input in its ranges overflows any step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Network {
    inputs: Vec<Range>,
    layers: Vec<Layer>,
    /// The worst-case outputs of each layer.
    #[serde(skip)]
    outputs: Vec<Vec<Range>>,
}

#[derive(Deserialize)]
struct Unchecked {
    inputs: Vec<Range>,
    layers: Vec<Layer>,
}

impl TryFrom<Unchecked> for Network {
    type Error = Error;

    fn try_from(parts: Unchecked) -> Result<Self, Error> {
        Self::new(parts.inputs, parts.layers)
    }
}

impl Network {
    /// Checks shapes and worst-case bounds. Inputs and hidden values must fit 32 bits.
    pub fn new(inputs: Vec<Range>, layers: Vec<Layer>) -> Result<Self, Error> {
        require!(!layers.is_empty(), "the network has no layers");
        let mut outputs: Vec<Vec<Range>> = Vec::new();
        for (index, layer) in layers.iter().enumerate() {
            let ranges = layer_outputs(layer, outputs.last().unwrap_or(&inputs), index + 1 == layers.len());
            outputs.push(ranges.map_err(|error| Error(format!("layer {index}: {error}")))?);
        }
        Ok(Self { inputs, layers, outputs })
    }

    /// The range of each input.
    pub fn inputs(&self) -> &[Range] {
        &self.inputs
    }

    /// The layers, first to last.
    pub fn layers(&self) -> &[Layer] {
        &self.layers
    }

    /// The worst-case values after the first `depth` layers; the inputs if `depth` is zero.
    pub fn ranges_after(&self, depth: usize) -> &[Range] {
        depth.checked_sub(1).map_or(&self.inputs, |last| &self.outputs[last])
    }

    /// The worst-case range of each output.
    pub fn outputs(&self) -> &[Range] {
        self.ranges_after(self.layers.len())
    }

    /// The number of weights, zeros included: the multiply-accumulates of one event.
    pub fn macs(&self) -> usize {
        self.layers.iter().map(|layer| layer.weights.len()).sum()
    }

    /// The outputs for one event. This is the reference; [`Network::evaluator`] is the fast way.
    pub fn evaluate(&self, event: &[i32]) -> Vec<i64> {
        let inputs: Vec<i64> = event.iter().map(|&value| value.into()).collect();
        self.layers.iter().fold(inputs, |values, layer| layer.evaluate(&values))
    }

    /// Prepares the network for many events.
    pub fn evaluator(&self) -> Evaluator<'_> {
        Evaluator::new(&self.layers)
    }
}

fn layer_outputs(layer: &Layer, inputs: &[Range], last: bool) -> Result<Vec<Range>, Error> {
    require!((1..=MAX_FAN_IN).contains(&inputs.len()), "it has {} inputs; expected 1 to {MAX_FAN_IN}", inputs.len());
    require!(inputs.iter().all(|range| range.fits_i32()), "its inputs do not fit 32 bits");
    require!(!layer.neurons.is_empty(), "it has no neurons");
    let expected = layer.neurons.len() * inputs.len();
    require!(layer.weights.len() == expected, "it has {} weights; expected {expected}", layer.weights.len());
    let outputs = layer.rows().enumerate().map(|(index, (neuron, row))| {
        check_neuron(neuron, row, inputs, last).map_err(|error| Error(format!("neuron {index}: {error}")))?;
        let dot = Layer::dot_range(row, inputs);
        let (a, b) = (neuron.activate(dot.lo, layer.rounding), neuron.activate(dot.hi, layer.rounding));
        Ok(Range::new(a.min(b), a.max(b)))
    });
    outputs.collect()
}

fn check_neuron(neuron: &Neuron, row: &[i16], inputs: &[Range], last: bool) -> Result<(), Error> {
    require!(neuron.multiplier != 0, "the multiplier is zero");
    require!(neuron.shift <= MAX_SHIFT, "the shift is {}; expected at most {MAX_SHIFT}", neuron.shift);
    if neuron.clamp == Range::ALL {
        require!(last && neuron.shift == 0, "only a last layer's unshifted output may go without a clamp");
    } else {
        require!(neuron.clamp.fits_i32() && neuron.clamp.span() > 0, "the clamp needs two or more 32-bit values");
    }
    let terms = row.iter().zip(inputs).map(|(weight, input)| u64::from(weight.unsigned_abs()) * input.magnitude());
    let sum = terms.sum::<u64>() + neuron.bias.unsigned_abs();
    require!(sum < SUM_LIMIT, "the sum can reach {sum}; the limit is 2^53");
    let product = u128::from(sum) * u128::from(neuron.multiplier.unsigned_abs());
    require!(product < PRODUCT_LIMIT, "the scaled sum can reach {product}; the limit is 2^60");
    Ok(())
}
