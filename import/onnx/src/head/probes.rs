//! What a model's last nodes make of arbitrary values.

use itertools::Itertools;
use phaze_net::MAX_FAN_IN;

use crate::float::{Evaluator, Graph, Term};

/// The values of the probes reach as far as each of these. The first two probes lie beyond every bound.
const SCALES: [f64; 4] = [0.1, 1.0, 4.0, 12.0];
const FAR: f64 = 1e6;
const COUNT: usize = 66;
/// So many of the last tensors are tried.
const DEPTH: usize = 48;
/// A clip at 1e-7, which keeps a loss finite, changes no meaning.
const TOLERANCE: f64 = 1e-5;

/// The nodes from one tensor to the output.
pub struct Tail<'a> {
    pub start: Term<'a>,
    pub graph: Graph,
}

impl<'a> Tail<'a> {
    /// The tails of `output`, shortest first. Only the last may have a layer.
    pub fn all(output: Term<'a>) -> Vec<Self> {
        let graph = output.builder.graph();
        let tail = |id| Self { start: output.builder.at(id), graph: graph.between(id, output.id) };
        graph
            .bottlenecks(output.id)
            .into_iter()
            .take(DEPTH)
            .map(tail)
            .take_while_inclusive(|tail| !tail.has_layer())
            .collect()
    }

    pub fn has_layer(&self) -> bool {
        self.graph.nodes.iter().any(|node| node.op.is_layer())
    }

    pub fn probe(&self) -> Probes {
        let width = self.start.size();
        let value = |index: usize| match index / width {
            0 => -FAR,
            1 => FAR,
            probe => SCALES[probe % SCALES.len()] * libm::sin((index * index) as f64),
        };
        let inputs = (0..COUNT * width).map(value).collect_vec();
        Probes { outputs: Evaluator::new(&self.graph).evaluate(&inputs), inputs }
    }
}

/// Probe after probe.
pub struct Probes {
    inputs: Vec<f64>,
    outputs: Vec<f64>,
}

impl Probes {
    fn all(&self) -> impl Iterator<Item = (&[f64], &[f64])> + Clone {
        self.inputs.chunks(self.inputs.len() / COUNT).zip(self.outputs.chunks(self.outputs.len() / COUNT))
    }

    /// The inputs and outputs of each ordinary probe.
    pub fn pairs(&self) -> impl Iterator<Item = (&[f64], &[f64])> + Clone {
        self.all().skip(2)
    }

    /// The first output for inputs far below and far above zero.
    pub fn limits(&self) -> [f64; 2] {
        [self.outputs[0], self.outputs[self.outputs.len() / COUNT]]
    }

    /// For each output, the first of so many `choices` for which `function` of the inputs gives it.
    pub fn explain(&self, choices: usize, function: impl Fn(&[f64], usize) -> f64) -> Option<Vec<usize>> {
        let gives = |output: usize, choice| self.pairs().all(|(x, y)| is_close(y[output], function(x, choice)));
        (0..self.outputs.len() / COUNT).map(|output| (0..choices).find(|&choice| gives(output, choice))).collect()
    }
}

pub fn is_close(found: f64, expected: f64) -> bool {
    (found - expected).abs() <= TOLERANCE * (1.0 + expected.abs())
}

/// Whether the values of `output` vary, and keep `rule` whatever the event is.
pub fn always(output: Term, rule: impl Fn(&[f64]) -> bool) -> bool {
    let holds = |probes: Probes| probes.pairs().all(|(_, y)| rule(y)) && !probes.pairs().map(|(_, y)| y).all_equal();
    Tail::all(output).iter().filter(|tail| tail.start.size() <= MAX_FAN_IN).map(Tail::probe).any(holds)
}
