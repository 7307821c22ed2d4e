//! What a public certificate states of a model: everything but the committed layers' weights and biases.

use phaze_net::{Chain, EarlyExit, Layer, MAX_FAN_IN, Model, Range, Rounding};
use serde::{Deserialize, Serialize};

use crate::{Checked, ensure, frame::Frame, limits};

/// Above this, a commitment can be long enough for a table of two-byte limbs to pay.
const MANY_WEIGHTS: usize = 1 << 20;

/// What a neuron does with its biased sum.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Activation {
    pub multiplier: i64,
    pub shift: u32,
    pub clamp: Range,
}

impl Activation {
    pub fn clamped(&self) -> bool {
        self.clamp != Range::ALL
    }
}

/// A committed layer.
#[derive(Clone, Serialize, Deserialize)]
pub struct Outline {
    /// Every weight fits this many bytes, with its sign.
    pub weight_bytes: u32,
    /// So does every bias.
    pub bias_bytes: u32,
    pub rounding: Rounding,
    pub neurons: Vec<Activation>,
}

impl Outline {
    /// With `pairs`, a layer of two-byte weights gets an even number of bias bytes where it can.
    fn of(layer: &Layer, pairs: bool) -> Self {
        let bytes = |magnitudes: i64| (Range::new(-1, magnitudes).bits()).div_ceil(8);
        let weights = layer.weights.iter().fold(0, |all, &weight| all | weight ^ (weight >> 15));
        let biases = layer.neurons.iter().fold(0, |all, neuron| all | neuron.bias ^ (neuron.bias >> 63));
        let neurons =
            layer.neurons.iter().map(|n| Activation { multiplier: n.multiplier, shift: n.shift, clamp: n.clamp });
        let (weight_bytes, bias_bytes) = (bytes(weights.into()), bytes(biases));
        let bias_bytes = if pairs { bias_bytes.next_multiple_of(weight_bytes).min(7) } else { bias_bytes };
        Self { weight_bytes, bias_bytes, rounding: layer.rounding, neurons: neurons.collect() }
    }

    /// What is added to a weight to make it unsigned, which is also its greatest magnitude.
    pub fn weight_offset(&self) -> i64 {
        1 << (8 * self.weight_bytes - 1)
    }

    /// The same for a bias.
    pub fn bias_offset(&self) -> i64 {
        1 << (8 * self.bias_bytes - 1)
    }

    /// The greatest magnitude of a biased sum of `inputs`, for any weights that pass registration.
    pub fn sum_bound(&self, inputs: &[Range]) -> u64 {
        inputs.iter().map(|input| input.magnitude()).sum::<u64>() * self.weight_offset() as u64
            + self.bias_offset() as u64
    }

    fn check(&self, fan_in: usize, last: bool) -> Checked<()> {
        ensure!(fan_in <= MAX_FAN_IN && !self.neurons.is_empty(), "it has too many inputs or no neurons");
        ensure!((1..=2).contains(&self.weight_bytes), "its weights do not have one or two bytes");
        ensure!((1..=7).contains(&self.bias_bytes), "its biases do not have one to seven bytes");
        let word = Range::of_bits(32, true);
        for (index, neuron @ Activation { multiplier, shift, clamp }) in self.neurons.iter().enumerate() {
            ensure!(*multiplier != 0, "neuron {index}: the multiplier is zero");
            let proper = clamp.lo < clamp.hi && word.contains(clamp.lo) && word.contains(clamp.hi) && *shift <= 56;
            let logit = last && !neuron.clamped() && *shift == 0;
            ensure!(proper || logit, "neuron {index}: the clamp or the shift is out of range");
        }
        Ok(())
    }
}

#[derive(Clone)]
pub struct Architecture {
    pub frame: Frame,
    /// The model's layers after the trunk.
    pub layers: Vec<Outline>,
}

impl Architecture {
    /// `chain` holds the layers of `model`.
    pub fn of(model: &Model, chain: &Chain, early_exit: &EarlyExit) -> Checked<Self> {
        let frame = Frame::of(model, early_exit)?;
        let layers = chain.layers().strip_prefix(frame.trunk.as_ref().map_or(&[][..], Chain::layers));
        let (layers, pairs) = (layers.ok_or_else(|| frame.foreign_trunk())?, chain.graph().size().macs > MANY_WEIGHTS);
        Ok(Self { layers: layers.iter().map(|layer| Outline::of(layer, pairs)).collect(), frame })
    }

    /// Checks the limits and the rules of the integer layer, which a stored architecture need not keep.
    pub fn check(&self) -> Checked<()> {
        self.frame.check(self.logits())?;
        limits::LAYERS.check(self.layers.len())?;
        limits::NEURONS.check(self.neurons())?;
        for (index, (layer, fan_in)) in self.layers.iter().zip(self.widths()).enumerate() {
            let checked = layer.check(fan_in, index + 1 == self.layers.len());
            checked.map_err(|flaw| format!("layer {}: {flaw}", self.frame.early_exit.trunk + index))?;
        }
        Ok(())
    }

    /// The neurons of the committed layers.
    pub fn neurons(&self) -> usize {
        self.widths().skip(1).sum()
    }

    pub fn largest_batch(&self) -> usize {
        self.frame.largest_batch(self.logits())
    }

    /// The fan-in of each committed layer, then the number of logits.
    pub fn widths(&self) -> impl Iterator<Item = usize> {
        [self.frame.inputs().len()].into_iter().chain(self.layers.iter().map(|layer| layer.neurons.len()))
    }

    pub fn logits(&self) -> usize {
        self.layers.last().map_or(self.frame.inputs().len(), |layer| layer.neurons.len())
    }
}
