//! The public part of a model: everything but the committed layers' weights and biases.

use phaze_net::{
    Chain, EarlyExit, Feature, Layer, MAX_FAN_IN, Model, Range, Rounding,
    graph::{Op, Value},
};
use serde::{Deserialize, Serialize};

use crate::{Checked, ensure, limits, stark::MAX_CELLS};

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
    pub features: Vec<Feature>,
    pub logit_step: f64,
    pub early_exit: EarlyExit,
    /// The layers that the early exit shares with the model, if there are any.
    pub trunk: Option<Chain>,
    /// The model's layers after that trunk.
    pub layers: Vec<Outline>,
}

impl Architecture {
    /// `chain` holds the layers of `model`.
    pub fn of(model: &Model, chain: &Chain, early_exit: &EarlyExit) -> Checked<Self> {
        model.check().map_err(|error| error.to_string())?;
        let trunk = early_exit.trunk_layers().map_err(|error| error.to_string())?;
        let layers = chain.layers().strip_prefix(trunk.as_ref().map_or(&[][..], Chain::layers));
        let foreign = || format!("the early exit's trunk is not the model's first {} layers", early_exit.trunk);
        let pairs = chain.graph().size().macs > MANY_WEIGHTS;
        Ok(Self {
            features: model.features.clone(),
            logit_step: model.logit_step,
            early_exit: early_exit.clone(),
            layers: layers.ok_or_else(foreign)?.iter().map(|layer| Outline::of(layer, pairs)).collect(),
            trunk,
        })
    }

    /// Checks the rules of the integer layer, which a stored architecture need not keep.
    pub fn check(&self) -> Checked<()> {
        ensure!(self.logit_step > 0.0 && self.logit_step.is_finite(), "the logits' step is not positive");
        self.early_exit.check(&self.features).map_err(|error| format!("the early exit: {error}"))?;
        self.check_size()?;
        for (index, (layer, fan_in)) in self.layers.iter().zip(self.widths()).enumerate() {
            let checked = layer.check(fan_in, index + 1 == self.layers.len());
            checked.map_err(|flaw| format!("layer {}: {flaw}", self.early_exit.trunk + index))?;
        }
        Ok(())
    }

    /// Bounds what the verifier must hold, and what it must compute for each event.
    fn check_size(&self) -> Checked<()> {
        let (exit, code) = (self.early_exit.graph.size(), self.early_exit.graph.outputs());
        limits::LAYERS.check(self.layers.len().max(self.exit_layers().count()))?;
        limits::NEURONS.check(self.neurons())?;
        limits::LOGITS.check(self.logits())?;
        limits::CODE.check(code.len())?;
        limits::EXIT_NEURONS.check(self.exit_neurons())?;
        limits::EXIT_WEIGHTS.check(exit.weights)?;
        limits::EXIT_PRODUCTS.check(self.exit_products())?;
        let codes = Range::combinations(code).filter(|&codes| codes <= limits::SWEPT_CODES);
        limits::SWEPT_VALUES.check(codes.unwrap_or(0) as usize * code.len())
    }

    /// The neurons of the committed layers.
    pub fn neurons(&self) -> usize {
        self.widths().skip(1).sum()
    }

    /// The weights of each dense layer of the early exit, its neurons, and the positions that it is applied at.
    fn exit_layers(&self) -> impl Iterator<Item = (&[i16], usize, usize)> {
        let graph = &self.early_exit.graph;
        graph.nodes().iter().enumerate().filter_map(|(index, node)| match &node.op {
            Op::Linear { weights, biases, .. } => {
                Some((&weights[..], biases.len(), graph.tensor(Value(index)).size() / biases.len()))
            }
            _ => None,
        })
    }

    /// A neuron has two values, its sum and its output, so any other value counts as half of one.
    fn exit_neurons(&self) -> usize {
        let graph = &self.early_exit.graph;
        let dense: usize = self.exit_layers().map(|(_, neurons, positions)| neurons * positions).sum();
        dense.max((graph.size().values - graph.inputs().len()) / 2).max(1)
    }

    fn exit_products(&self) -> usize {
        let zeros =
            |(weights, _, positions): (&[i16], _, usize)| positions * weights.iter().filter(|&&w| w == 0).count();
        let size = self.early_exit.graph.size();
        size.macs + size.tree_nodes - self.exit_layers().map(zeros).sum::<usize>()
    }

    /// The most events of a batch whose public values the verifier will hold and compute.
    pub fn largest_batch(&self) -> usize {
        let values = self.features.len() + self.inputs().len() + self.logits() + self.early_exit.graph.outputs().len();
        (MAX_CELLS / values).min(limits::BATCH_WORK / (self.exit_products() + self.exit_neurons()))
    }

    /// The ranges of the first committed layer's inputs.
    pub fn inputs(&self) -> &[Range] {
        self.trunk.as_ref().map_or(self.early_exit.graph.inputs(), |trunk| trunk.graph().outputs())
    }

    /// The first committed layer's inputs for `events`, which must lie in their ranges.
    pub fn trunk_outputs(&self, events: &[i32]) -> Vec<i64> {
        match &self.trunk {
            None => events.iter().map(|&value| value.into()).collect(),
            Some(trunk) => trunk.graph().evaluator().evaluate(events),
        }
    }

    /// The fan-in of each committed layer, then the number of logits.
    pub fn widths(&self) -> impl Iterator<Item = usize> {
        [self.inputs().len()].into_iter().chain(self.layers.iter().map(|layer| layer.neurons.len()))
    }

    pub fn logits(&self) -> usize {
        self.layers.last().map_or(self.inputs().len(), |layer| layer.neurons.len())
    }
}
