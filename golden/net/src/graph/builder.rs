//! The validator. A node joins a graph only if it keeps these rules:
//!
//! - The first node, and no other, is the input. Every node reads only earlier ones.
//! - Its operands' shapes fit its operator, and its result has one to eight axes, none of them empty.
//! - The graph stays within [`Size::LIMIT`]. That is judged from shapes, before anything is allocated.
//! - Every value that it reads, and every partial sum, is below 2^53 for every event.
//! - Divisors are positive, roots and ORs take no negative value, conditions are zero or one, and a table has
//!   an entry for every address.
//! - The last node has one axis.

use super::{Graph, Node, Op, Tensor, Value, bounds, shapes};
use crate::{Error, Range, require};

const MAX_AXES: usize = 8;

/// What a graph holds, and what one event costs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    /// Its nodes.
    pub nodes: usize,
    /// The values of its largest tensor.
    pub widest: usize,
    /// The values of all its tensors, and the taps of its convolutions.
    pub values: usize,
    /// Its weights, zeros included, and the entries of its tables.
    pub weights: usize,
    /// The nodes and leaf values of its trees.
    pub tree_nodes: usize,
    /// The multiply-accumulates of one event, zero weights included.
    pub macs: usize,
}

impl Size {
    /// The largest graph.
    pub const LIMIT: Self =
        Self { nodes: 1 << 18, widest: 1 << 22, values: 1 << 26, weights: 1 << 28, tree_nodes: 1 << 24, macs: 1 << 34 };

    /// The size with one more node, unless that passes the [`Size::LIMIT`].
    pub fn plus(self, node: Self) -> Result<Self, Error> {
        let add = |field: fn(&Self) -> usize, what: &str| {
            let (total, limit) = (field(&self).saturating_add(field(&node)), field(&Self::LIMIT));
            require!(total <= limit, "the graph would have {total} {what}; the limit is {limit}");
            Ok(total)
        };
        let limit = Self::LIMIT.widest;
        require!(
            node.widest <= limit,
            "a tensor would have {} values for each event; the limit is {limit}",
            node.widest
        );
        Ok(Self {
            nodes: add(|size| size.nodes, "nodes")?,
            widest: self.widest.max(node.widest),
            values: add(|size| size.values, "values for each event")?,
            weights: add(|size| size.weights, "weights")?,
            tree_nodes: add(|size| size.tree_nodes, "nodes and leaves of trees")?,
            macs: add(|size| size.macs, "products for each event")?,
        })
    }

    /// That of one node, whose result has `shape` and whose first operand has `columns`.
    fn of(op: &Op, shape: &[usize], columns: usize) -> Self {
        let values = shapes::size(shape);
        let (plain, positions) =
            (Self { nodes: 1, widest: values, values, ..Self::default() }, values / shape[shape.len() - 1]);
        match op {
            Op::Linear { weights, .. } => {
                Self { weights: weights.len(), macs: positions.saturating_mul(weights.len()), ..plain }
            }
            Op::Convolution { weights, windows, .. } => Self {
                values: windows
                    .iter()
                    .fold(positions, |taps, window| taps.saturating_mul(window.taps))
                    .saturating_add(values),
                weights: weights.len(),
                macs: positions.saturating_mul(weights.len()),
                ..plain
            },
            Op::MatMul(..) => Self { macs: values.saturating_mul(columns), ..plain },
            Op::Table { values, .. } => Self { weights: values.len(), ..plain },
            Op::Trees { trees, .. } => {
                Self { tree_nodes: trees.iter().map(|tree| tree.nodes.len() + tree.leaves.len()).sum(), ..plain }
            }
            _ => plain,
        }
    }
}

/// A graph that is being made.
#[derive(Clone, Debug)]
pub struct Builder(Graph);

impl From<Graph> for Builder {
    fn from(graph: Graph) -> Self {
        Self(graph)
    }
}

impl Builder {
    /// Starts with [`Value::INPUT`], whose features have these `ranges`.
    pub fn new(ranges: Vec<Range>) -> Result<Self, Error> {
        let mut builder = Self::empty();
        builder.push("input", Op::Input(ranges))?;
        Ok(builder)
    }

    pub(super) fn empty() -> Self {
        Self(Graph { nodes: Vec::new(), tensors: Vec::new(), size: Size::default() })
    }

    /// The shape and ranges of `value`.
    pub fn tensor(&self, value: Value) -> &Tensor {
        self.0.tensor(value)
    }

    /// The value of the newest node.
    pub fn last(&self) -> Value {
        self.0.output()
    }

    /// Adds a node whose columns have no names.
    pub fn push(&mut self, name: impl Into<String>, op: Op) -> Result<Value, Error> {
        self.push_node(Node { name: name.into(), columns: Vec::new(), op })
    }

    /// Adds `node`. If it breaks a rule, the graph stays as it was.
    pub fn push_node(&mut self, node: Node) -> Result<Value, Error> {
        let place = |error| Error(format!("node {} ({:.40?}): {error}", self.0.nodes.len(), node.name));
        let (tensor, size) = self.check(&node).map_err(place)?;
        self.0.nodes.push(node);
        self.0.tensors.push(tensor);
        self.0.size = size;
        Ok(self.last())
    }

    /// The graph whose output is the newest node.
    pub fn finish(self) -> Result<Graph, Error> {
        let shape = self.0.tensors.last().map_or(&[][..], |tensor| &tensor.shape);
        require!(shape.len() == 1, "the output has the shape {shape:?}; expected one axis");
        Ok(self.0)
    }

    /// The graph whose output is `value`, without the nodes that it does not need.
    pub fn finish_with(self, value: Value) -> Result<Graph, Error> {
        self.0.up_to(value)
    }

    fn check(&self, Node { columns, op, .. }: &Node) -> Result<(Tensor, Size), Error> {
        require!(matches!(op, Op::Input(_)) == self.0.nodes.is_empty(), "the first node, and no other, is the input");
        let operands: Option<Vec<&Tensor>> = op.operands().iter().map(|value| self.0.tensors.get(value.0)).collect();
        let operands = operands.ok_or_else(|| Error("it reads a node that does not come before it".into()))?;
        let shape = op.shape(&operands.iter().map(|tensor| &tensor.shape[..]).collect::<Vec<_>>())?;
        let proper = (1..=MAX_AXES).contains(&shape.len()) && !shape.contains(&0);
        require!(proper, "its shape is {shape:?}; expected 1 to {MAX_AXES} axes, none of them empty");
        require!([0, shape[shape.len() - 1]].contains(&columns.len()), "it does not name each of its columns");
        let size = self.0.size.plus(Size::of(op, &shape, operands.first().map_or(0, |tensor| tensor.ranges.len())))?;
        let reach = operands.iter().map(|tensor| tensor.hull().magnitude()).max().unwrap_or(0);
        require!(reach < bounds::EXACT, "it reads a value that can reach {reach}; the limit is 2^53");
        let ranges = bounds::ranges(op, &operands, &shape)?;
        let exact = matches!(op, Op::Requantise { .. }) || ranges.iter().all(|range| range.magnitude() < bounds::EXACT);
        require!(exact, "it has a value of 2^53 or more");
        Ok((Tensor { shape, ranges }, size))
    }
}
