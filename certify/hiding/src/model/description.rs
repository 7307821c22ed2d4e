//! Parts a graph into its public operators and its secret tensors.

use std::{collections::HashMap, iter::zip, sync::Arc};

use phaze_net::{
    Graph, Range, Rounding,
    graph::{Node, Op, Scale, Tree, Value},
};
use serde::{Deserialize, Serialize};

use super::trees;
use crate::circuit::{Values, all_ones};

/// A sealed tensor's width is a multiple of this, so that it says little of the greatest value.
const WIDTH_STEP: u32 = 4;
/// A table of at least this many values may serve as the weights of a product too.
const LEAST_TIED: usize = 1 << 12;

/// Who knows a graph's constants.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Constants {
    /// They may hold weights, and are sealed. So are the multipliers of a requantisation, unless they are all powers
    /// of two. A clamp that nothing can pass is widened, since it may have been set by the weights.
    Sealed,
    /// They are all public.
    Public,
    /// They are public, apart from these. Those are *advice*: hidden values of 16 bits, which the prover chooses for
    /// each proof. A proof then shows only that some advice gives its outputs.
    Advised(Vec<Value>),
}

/// What a verifier is told of a graph. Nothing in it has been checked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Description {
    pub steps: Vec<Step>,
    pub sealed: Vec<Declared>,
    pub public: Vec<Parameter>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    /// Its weights, biases, values and trees' nodes are empty. Multipliers that are sealed are one.
    pub op: Op,
    /// Where those are instead.
    pub parts: Vec<Part>,
    pub detail: Detail,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Part {
    Sealed(usize),
    Public(usize),
    Advice,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Detail {
    None,
    /// Whether a requantisation can meet a value below its clamps, and one above them.
    Saturates([bool; 2]),
    /// The most splits on the way to a leaf of any tree.
    Depth(usize),
}

/// A sealed tensor, whose values are signed and have so many bits.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Declared {
    pub shape: Vec<usize>,
    pub bits: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Parameter {
    pub shape: Vec<usize>,
    pub values: Vec<i64>,
}

impl Parameter {
    /// With so many `columns`.
    pub fn matrix(values: &[impl Copy + Into<i64>], columns: usize) -> Self {
        let shape = vec![values.len() / columns.max(1), columns];
        Self { shape, values: values.iter().map(|&value| value.into()).collect() }
    }

    pub fn list(values: Vec<i64>) -> Self {
        Self { shape: vec![values.len()], values }
    }
}

/// The values that a [`Description`] leaves out.
#[derive(Default)]
pub struct Secrets {
    pub sealed: Vec<Values>,
    /// By the number of their step.
    pub advice: HashMap<usize, Values>,
}

/// `op` without its parameters, and those. Its first operand lies in `range`.
fn split(op: &Op, range: Range) -> (Op, Vec<Parameter>) {
    let layer = |weights: &[i16], biases: &[i64]| {
        vec![Parameter::matrix(weights, weights.len() / biases.len().max(1)), Parameter::list(biases.to_vec())]
    };
    match *op {
        Op::Constant { ref shape, ref values } => {
            (Op::Constant { shape: shape.clone(), values: vec![] }, vec![Parameter::list(values.clone())])
        }
        Op::Linear { input, ref weights, ref biases } => {
            (Op::Linear { input, weights: vec![], biases: vec![] }, layer(weights, biases))
        }
        Op::Convolution { input, ref windows, groups, ref weights, ref biases } => {
            let windows = windows.clone();
            (Op::Convolution { input, windows, groups, weights: vec![], biases: vec![] }, layer(weights, biases))
        }
        Op::Table { input, first, entries, fields, ref values } => {
            (Op::Table { input, first, entries, fields, values: vec![] }, vec![Parameter::matrix(values, fields)])
        }
        Op::Trees { input, outputs, ref trees } => {
            let bare = trees.iter().map(|tree| Tree { nodes: vec![], leaves: vec![], ..*tree }).collect();
            (Op::Trees { input, outputs, trees: bare }, trees::tables(trees, range))
        }
        _ => (op.clone(), vec![]),
    }
}

/// Whether `op` is one table of a function of one value, such as an activation.
fn is_function(op: &Op) -> bool {
    matches!(op, Op::Table { entries, fields: 1, values, .. } if values.len() == *entries)
}

impl Description {
    /// Without any choice of `constants`, nothing is secret.
    pub fn of(graph: &Graph, constants: Option<&Constants>) -> (Self, Secrets) {
        let (mut description, mut secrets) = (Self::default(), Secrets::default());
        let (mut shown, mut embeddings) = (HashMap::new(), Vec::<usize>::new());
        for (index, Node { op: whole, .. }) in graph.nodes().iter().enumerate() {
            let input = graph.tensor(whole.operands().first().copied().unwrap_or(Value::INPUT));
            let (mut op, mut parameters) = split(whole, input.hull());
            let hides = constants == Some(&Constants::Sealed);
            let detail = match (&mut op, whole) {
                (Op::Requantise { scales, rounding, .. }, _) => {
                    let saturates = saturation(scales, *rounding, &input.ranges, hides);
                    if hides && scales.iter().any(|scale| scale.multiplier.count_ones() != 1) {
                        let multipliers = scales.iter_mut().map(|scale| std::mem::replace(&mut scale.multiplier, 1));
                        parameters.push(Parameter::list(multipliers.collect()));
                    }
                    Detail::Saturates(saturates)
                }
                (_, Op::Trees { trees, .. }) => Detail::Depth(trees.iter().map(Tree::depth).max().unwrap_or(0)),
                _ => Detail::None,
            };
            let mut place = |parameter: Parameter| {
                let is_secret = match (whole, constants) {
                    (Op::Constant { .. }, Some(Constants::Advised(advice))) if advice.contains(&Value(index)) => {
                        secrets.advice.insert(index, Arc::new(parameter.values));
                        return Part::Advice;
                    }
                    (Op::Constant { .. }, _) => hides,
                    _ => constants.is_some() && !is_function(whole),
                };
                if !is_secret {
                    return Part::Public(*shown.entry(parameter).or_insert_with_key(|parameter: &Parameter| {
                        description.public.push(parameter.clone());
                        description.public.len() - 1
                    }));
                }
                let Parameter { shape, values } = parameter;
                let is_it =
                    |&&other: &&usize| description.sealed[other].shape == shape && *secrets.sealed[other] == values;
                if let Some(&tied) = embeddings.iter().find(is_it) {
                    return Part::Sealed(tied);
                }
                if matches!(whole, Op::Table { .. }) && values.len() >= LEAST_TIED {
                    embeddings.push(secrets.sealed.len());
                }
                let bits = Range::of(values.iter().copied().chain([-1])).bits().next_multiple_of(WIDTH_STEP);
                description.sealed.push(Declared { shape, bits });
                secrets.sealed.push(Arc::new(values));
                Part::Sealed(secrets.sealed.len() - 1)
            };
            let parts = parameters.into_iter().map(&mut place).collect();
            description.steps.push(Step { op, parts, detail });
        }
        (description, secrets)
    }

    /// See [`Architecture::is_of`](super::Architecture::is_of).
    pub fn is_of(&self, nodes: &[Node]) -> bool {
        let is_it = |(step, node): (&Step, &Node)| {
            let (op, parameters) = split(&node.op, Range::new(0, 0));
            let is_constant = matches!(op, Op::Constant { .. });
            let fits = |(part, parameter): (&Part, &Parameter)| match *part {
                Part::Advice => parameter.values.is_empty(),
                Part::Sealed(index) if parameter.values.is_empty() => match op {
                    // Otherwise each column could have a table of its own.
                    Op::Table { entries, fields, .. } => self.sealed[index].shape == [entries, fields],
                    _ => true,
                },
                Part::Sealed(index) => {
                    !is_constant && !is_function(&node.op) && self.sealed[index].shape == parameter.shape
                }
                Part::Public(index) => self.public[index] == *parameter,
            };
            step.op == op && step.parts.len() == parameters.len() && zip(&step.parts, &parameters).all(fits)
        };
        self.steps.len() == nodes.len() && zip(&self.steps, nodes).all(is_it)
    }
}

/// Whether values in these `ranges` can lie below the clamps of `scales`, and above them.
///
/// With `widen`, the ends that they cannot pass are moved out to one power of two for all columns. A node that neither
/// rounds nor saturates loses its clamps, and then costs nothing.
fn saturation(scales: &mut [Scale], rounding: Rounding, ranges: &[Range], widen: bool) -> [bool; 2] {
    let passes = |(column, scale): (usize, &Scale)| {
        let ends = ranges[column..].iter().step_by(scales.len()).flat_map(|range| [range.lo, range.hi]);
        let reached = Range::of(ends.map(|end| Scale { clamp: Range::ALL, ..*scale }.apply(end, rounding)));
        [reached.lo < scale.clamp.lo, reached.hi > scale.clamp.hi]
    };
    let passes: Vec<[bool; 2]> = scales.iter().enumerate().map(passes).collect();
    let saturates = [0, 1].map(|side| passes.iter().any(|passes| passes[side]));
    let hull = scales.iter().fold(scales[0].clamp, |hull, scale| hull.hull(scale.clamp));
    let top = all_ones(hull.hi.max(!hull.lo));
    let is_idle = saturates == [false; 2] && scales.iter().all(|scale| scale.shift == 0);
    let wide = if is_idle { Range::ALL } else { Range::new(if hull.signed() { !top } else { 0 }, top) };
    for (Scale { clamp, .. }, [below, above]) in zip(scales, passes).filter(|_| widen) {
        *clamp = Range::new(if below { clamp.lo } else { wide.lo }, if above { clamp.hi } else { wide.hi });
    }
    saturates
}
