//! The two graphs of a trigger.

use serde::{Deserialize, Serialize};

use crate::{
    Chain, Digest, Error, Feature, Graph, Layer, Meaning, Range,
    graph::{Node, Op, Value},
    require,
};

/// The most [`Role::Axis`] values in a code.
pub const MAX_AXES: usize = 6;
/// The most different codes, if any value is an axis. Borrowing visits them all.
pub const MAX_BORROWING_CODES: u64 = 1 << 18;

/// The integer full model, whose decisions a trigger reproduces.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Model {
    /// The inputs, in order.
    pub features: Vec<Feature>,
    /// Maps an event to its logits, or to whatever else the meaning says.
    pub graph: Graph,
    /// The value of one unit of every output; positive.
    pub logit_step: f64,
    /// What the outputs mean.
    pub meaning: Meaning,
}

impl Model {
    /// A classifier whose `graph` gives plain logits.
    pub fn of_logits(features: Vec<Feature>, graph: impl Into<Graph>, logit_step: f64) -> Self {
        let graph = graph.into();
        Self { features, logit_step, meaning: Meaning::of_logits(graph.outputs().len()), graph }
    }

    /// The hidden dense layers that it starts with, which an early exit can share.
    pub fn dense_start(&self) -> Vec<Layer> {
        if let Ok(chain) = Chain::of(&self.graph) {
            return chain.layers()[..chain.layers().len() - 1].to_vec();
        }
        let follows = |(index, node): &(usize, &Node)| {
            matches!(node.op, Op::Linear { .. } | Op::Requantise { .. }) && node.op.operands() == [Value(index - 1)]
        };
        let ends: Vec<usize> =
            self.graph.nodes().iter().enumerate().skip(1).take_while(follows).map(|(i, _)| i).collect();
        let mut chain = ends.iter().rev().filter(|&&end| matches!(self.graph.nodes()[end].op, Op::Requantise { .. }));
        let chain = chain.find_map(|&end| Chain::of(&self.graph.up_to(Value(end)).ok()?).ok());
        chain.map_or(Vec::new(), |chain| chain.layers().to_vec())
    }

    /// Checks that the graph takes exactly the features' integers, and gives what the meaning needs.
    pub fn check(&self) -> Result<(), Error> {
        require!(self.logit_step > 0.0 && self.logit_step.is_finite(), "the logits' step must be positive");
        let outputs = self.graph.outputs().len();
        require!(self.meaning.fits(outputs), "{outputs} outputs cannot mean {:?}", self.meaning);
        check_inputs(&self.features, &self.graph)
    }
}

/// What one value of a code says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// A name, such as the winning class. Two values have nothing in common.
    Exact,
    /// A step along a learned scale. Entries one step apart are neighbours, and borrow each other's votes.
    Axis,
    /// How unlike the build's events this one is. Its lowest value is that of an ordinary event.
    Guard,
    /// Which of the [`crate::Bins`] of a feature the event lies in. No vote reaches from one bin into another.
    Bin,
}

/// The small public graph that runs on the FPGA. Its outputs are the event's code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EarlyExit {
    /// Maps an event to its code.
    pub graph: Graph,
    /// How many dense layers at its start are the full model's own: zero in `distil` mode.
    pub trunk: usize,
    /// One for each value of the code.
    pub roles: Vec<Role>,
}

impl EarlyExit {
    /// An early exit in whose code no entry has a neighbour.
    pub fn exact(graph: impl Into<Graph>, trunk: usize) -> Self {
        let graph = graph.into();
        Self { roles: vec![Role::Exact; graph.outputs().len()], graph, trunk }
    }

    /// Its layers, if [`EarlyExit::exact`] of them gives it back. Format 1 stored every early exit so.
    pub fn as_chain(&self) -> Option<Chain> {
        let exact = self.roles.iter().all(|&role| role == Role::Exact);
        Chain::of(&self.graph).ok().filter(|chain| exact && *chain.graph() == self.graph)
    }

    /// Identifies the early exit, and seeds its fingerprint.
    pub fn digest(&self) -> Digest {
        match self.as_chain() {
            Some(chain) => Digest::of("phaze early exit 1", &(chain, self.trunk)),
            None => Digest::of("phaze early exit 2", self),
        }
    }

    /// The layers that it shares with the full model, unless there are none.
    pub fn trunk_layers(&self) -> Result<Option<Chain>, Error> {
        if self.trunk == 0 {
            return Ok(None);
        }
        let nodes = self.graph.nodes();
        let sum = (0..nodes.len()).filter(|&index| matches!(nodes[index].op, Op::Linear { .. })).nth(self.trunk - 1);
        let sum = sum.ok_or_else(|| Error(format!("the trunk has {} layers, but the early exit fewer", self.trunk)))?;
        let scaled =
            nodes.get(sum + 1).is_some_and(|next| matches!(next.op, Op::Requantise { input, .. } if input.0 == sum));
        let chain = Chain::of(&self.graph.up_to(Value(sum + usize::from(scaled)))?)?;
        require!(chain.layers().len() == self.trunk, "the early exit does not start with {} layers", self.trunk);
        Ok(Some(chain))
    }

    /// Checks that the graph takes exactly the features' integers and gives a 32-bit code.
    pub fn check(&self, features: &[Feature]) -> Result<(), Error> {
        let code = self.graph.outputs();
        require!(code.iter().all(|range| range.fits_i32()), "the code does not fit 32 bits");
        require!(self.roles.len() == code.len(), "the code has {} values, but {} roles", code.len(), self.roles.len());
        let axes = self.roles.iter().filter(|&&role| role == Role::Axis).count();
        let small = axes <= MAX_AXES && Range::combinations(code).is_some_and(|codes| codes <= MAX_BORROWING_CODES);
        require!(
            axes == 0 || small,
            "a code with neighbours has at most {MAX_AXES} axes and {MAX_BORROWING_CODES} values"
        );
        self.trunk_layers()?;
        check_inputs(features, &self.graph)
    }
}

fn check_inputs(features: &[Feature], graph: &Graph) -> Result<(), Error> {
    features.iter().try_for_each(|feature| feature.format.check())?;
    require!(
        features.iter().map(|feature| &feature.format.range).eq(graph.inputs()),
        "the graph's input ranges are not those of the input formats"
    );
    Ok(())
}
