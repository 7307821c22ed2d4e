//! What a certificate states in the clear under either scheme: the inputs, the outputs' step and the early exit.

use phaze_net::{
    Chain, EarlyExit, Events, Feature, Model, Range,
    graph::{Op, Value},
};
use serde_bytes::ByteBuf;

use crate::{Checked, ensure, limits};

#[derive(Clone)]
pub struct Frame {
    pub features: Vec<Feature>,
    pub logit_step: f64,
    pub early_exit: EarlyExit,
    /// The layers that the early exit shares with the model, if there are any.
    pub trunk: Option<Chain>,
}

impl Frame {
    pub fn new(features: Vec<Feature>, logit_step: f64, early_exit: EarlyExit) -> Checked<Self> {
        let trunk = early_exit.trunk_layers().map_err(|error| error.to_string())?;
        Ok(Self { features, logit_step, early_exit, trunk })
    }

    pub fn of(model: &Model, early_exit: &EarlyExit) -> Checked<Self> {
        model.check().map_err(|error| error.to_string())?;
        Self::new(model.features.clone(), model.logit_step, early_exit.clone())
    }

    /// Why a model that does not start with the trunk cannot be proved.
    pub fn foreign_trunk(&self) -> String {
        format!("the early exit's trunk is not the model's first {} layers", self.early_exit.trunk)
    }

    /// The bytes of the early exit, which a verifier can measure before it decodes them.
    pub fn exit_bytes(&self) -> ByteBuf {
        postcard::to_stdvec(&self.early_exit).expect("a vector takes any bytes").into()
    }

    /// Bounds what the verifier must hold, and what it must compute for each event of a model with so many `logits`.
    pub fn check(&self, logits: usize) -> Checked<()> {
        ensure!(self.logit_step > 0.0 && self.logit_step.is_finite(), "the logits' step is not positive");
        self.early_exit.check(&self.features).map_err(|error| format!("the early exit: {error}"))?;
        let (exit, code) = (self.early_exit.graph.size(), self.early_exit.graph.outputs());
        limits::FEATURES.check(self.features.len())?;
        limits::LAYERS.check(self.exit_layers().count())?;
        limits::LOGITS.check(logits)?;
        limits::CODE.check(code.len())?;
        limits::EXIT_NEURONS.check(self.exit_neurons())?;
        limits::EXIT_WEIGHTS.check(exit.weights)?;
        limits::EXIT_PRODUCTS.check(self.exit_products())?;
        let codes = Range::combinations(code).filter(|&codes| codes <= limits::SWEPT_CODES);
        limits::SWEPT_VALUES.check(codes.unwrap_or(0) as usize * code.len())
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
    pub fn largest_batch(&self, logits: usize) -> usize {
        let values = self.features.len() + self.inputs().len() + logits + self.early_exit.graph.outputs().len();
        (limits::BATCH_VALUES / values).min(limits::BATCH_WORK / (self.exit_products() + self.exit_neurons()))
    }

    /// The ranges of the trunk's outputs or, without a trunk, of the features.
    pub fn inputs(&self) -> &[Range] {
        self.trunk.as_ref().map_or(self.early_exit.graph.inputs(), |trunk| trunk.graph().outputs())
    }

    /// Those values for `events`, which must lie in their ranges.
    pub fn trunk_outputs(&self, events: &[i32]) -> Vec<i64> {
        match &self.trunk {
            None => events.iter().map(|&value| value.into()).collect(),
            Some(trunk) => trunk.graph().evaluator().evaluate(events),
        }
    }

    /// The stored `values`, if they are so many events and lie in their ranges.
    pub fn events(&self, values: &[i32], count: usize) -> Checked<Events> {
        ensure!(Some(values.len()) == count.checked_mul(self.features.len()), "it does not hold {count} events");
        let events = Events::new(self.features.len(), values.to_vec());
        events.check(self.early_exit.graph.inputs()).map_err(|error| error.to_string())?;
        Ok(events)
    }
}
