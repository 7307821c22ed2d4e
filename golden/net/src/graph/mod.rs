//! The one graph of integer tensors. The full model, the early exit, the netlist, the emulator and the
//! proofs all read it.
//!
//! A [`Builder`] is the validator: no graph exists that breaks one of its rules. [`Graph::evaluate`] gives
//! the meaning, and every other back end is tested against it.

mod bounds;
mod builder;
mod interpreter;
mod op;
mod shapes;
mod text;
mod trees;
pub mod wiring;

use serde::{Deserialize, Serialize};

use crate::{Error, Range};
pub use builder::{Builder, Size};
pub use op::{Binary, Op, Reduction, Scale, View, Window};
pub use shapes::broadcast;
pub use trees::{Tree, TreeNode};

/// The tensor that one node gives, named by the node's position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Value(pub usize);

impl Value {
    /// The event: one integer for each feature.
    pub const INPUT: Self = Self(0);
}

/// One step of a graph.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Node {
    /// The part of the model that it belongs to. Neighbours of one name make one module of the Verilog.
    pub name: String,
    /// A name for each of its columns, or none.
    pub columns: Vec<String>,
    /// What it computes.
    pub op: Op,
}

/// What is known of a tensor without an event. Its values lie in row-major order, and there is no batch axis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tensor {
    /// The length of each axis. There is at least one axis, and none is empty.
    pub shape: Vec<usize>,
    /// The worst-case range of each *column*, which is a position on the last axis.
    pub ranges: Vec<Range>,
}

impl Tensor {
    /// The number of values.
    pub fn size(&self) -> usize {
        self.shape.iter().product()
    }

    /// The range of the value at `index`.
    pub fn range(&self, index: usize) -> Range {
        self.ranges[index % self.ranges.len()]
    }

    /// The range of all its values.
    pub fn hull(&self) -> Range {
        self.ranges.iter().copied().reduce(Range::hull).expect("no axis is empty")
    }
}

/// A checked graph: no event in its inputs' ranges overflows any step. Its last node is its output.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Graph {
    nodes: Vec<Node>,
    #[serde(skip)]
    tensors: Vec<Tensor>,
    #[serde(skip)]
    size: Size,
}

#[derive(Deserialize)]
struct Unchecked {
    nodes: Vec<Node>,
}

impl TryFrom<Unchecked> for Graph {
    type Error = Error;

    fn try_from(parts: Unchecked) -> Result<Self, Error> {
        Self::new(parts.nodes)
    }
}

impl Graph {
    /// Checks `nodes` by the rules of a [`Builder`].
    pub fn new(nodes: Vec<Node>) -> Result<Self, Error> {
        let mut builder = Builder::empty();
        nodes.into_iter().try_for_each(|node| builder.push_node(node).map(drop))?;
        builder.finish()
    }

    /// The nodes, each after those that it reads. The first is the input.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The shape and ranges of `value`.
    pub fn tensor(&self, value: Value) -> &Tensor {
        &self.tensors[value.0]
    }

    /// The last node's value.
    pub fn output(&self) -> Value {
        Value(self.nodes.len() - 1)
    }

    /// The range of each input.
    pub fn inputs(&self) -> &[Range] {
        &self.tensor(Value::INPUT).ranges
    }

    /// The worst-case range of each output.
    pub fn outputs(&self) -> &[Range] {
        &self.tensor(self.output()).ranges
    }

    /// What the graph holds, and what one event costs.
    pub fn size(&self) -> Size {
        self.size
    }

    /// The graph that ends with `value`, without the nodes that it does not need.
    pub fn up_to(&self, value: Value) -> Result<Self, Error> {
        let mut needed = vec![false; value.0 + 1];
        (needed[0], needed[value.0]) = (true, true);
        for index in (0..=value.0).rev() {
            if needed[index] {
                self.nodes[index].op.operands().into_iter().for_each(|operand| needed[operand.0] = true);
            }
        }
        let (mut nodes, mut places) = (Vec::new(), Vec::new());
        for (node, needed) in self.nodes.iter().zip(needed) {
            places.push(Value(nodes.len()));
            if needed {
                let mut node = node.clone();
                node.op.operands_mut().into_iter().for_each(|operand| *operand = places[operand.0]);
                nodes.push(node);
            }
        }
        Self::new(nodes)
    }

    /// The outputs for one event. This is the reference; [`Graph::evaluator`] is the fast way.
    pub fn evaluate(&self, event: &[i32]) -> Vec<i64> {
        self.trace(event).pop().expect("a graph has a node")
    }
}
