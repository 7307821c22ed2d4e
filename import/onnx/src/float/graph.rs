//! Nodes, and the parts of a graph.

use std::sync::Arc;

use phaze_net::graph::Size;

use super::{
    op::Op,
    tensor::{Tensor, size},
};

/// The tensor that one node gives, named by the node's position.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id(pub usize);

impl Id {
    pub const INPUT: Self = Self(0);
}

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// The ONNX value that it is a part of, and the operator that gives that.
    pub name: Arc<str>,
    pub operator: Arc<str>,
    pub op: Op,
    pub inputs: Vec<Id>,
    pub shape: Vec<usize>,
}

impl Node {
    /// Its values, if they are the same for every event.
    pub fn known(&self) -> Option<&Tensor> {
        if let Op::Constant(values) = &self.op { Some(values) } else { None }
    }

    pub fn size(&self) -> usize {
        size(&self.shape)
    }

    /// The length of its last axis.
    pub fn columns(&self) -> usize {
        self.shape.last().copied().unwrap_or(1)
    }
}

/// Each node comes after those that it reads. The first is the input, and the last is the output.
#[derive(Clone, Debug, PartialEq)]
pub struct Graph {
    pub nodes: Vec<Node>,
}

impl std::ops::Index<Id> for Graph {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id.0]
    }
}

impl Graph {
    /// The graph that is only an input of `shape`.
    pub fn input(shape: Vec<usize>) -> Self {
        Self { nodes: vec![Node { name: "input".into(), operator: "".into(), op: Op::Input, inputs: vec![], shape }] }
    }

    pub fn output(&self) -> Id {
        Id(self.nodes.len() - 1)
    }

    /// The nodes that depend on the event, the input included.
    pub fn live(&self) -> impl DoubleEndedIterator<Item = (Id, &Node)> {
        self.nodes.iter().enumerate().filter(|(_, node)| node.known().is_none()).map(|(index, node)| (Id(index), node))
    }

    /// For each node, the last one that reads it, or else itself.
    pub fn last_readers(&self) -> Vec<Id> {
        let mut last: Vec<Id> = (0..self.nodes.len()).map(Id).collect();
        self.live().for_each(|(id, node)| node.inputs.iter().for_each(|input| last[input.0] = id));
        last
    }

    /// `output` and the nodes that it needs, in order, without those that only `input` needs.
    pub fn ancestors(&self, input: Id, output: Id) -> Vec<Id> {
        let mut needed = vec![false; output.0 + 1];
        needed[output.0] = true;
        for index in (0..=output.0).rev().filter(|&index| index != input.0) {
            if needed[index] {
                self.nodes[index].inputs.iter().for_each(|input| needed[input.0] = true);
            }
        }
        (0..=output.0).filter(|&index| needed[index]).map(Id).collect()
    }

    /// The earlier nodes through which alone `output` depends on the event, latest first.
    pub fn bottlenecks(&self, output: Id) -> Vec<Id> {
        let (mut found, mut earliest_read) = (Vec::new(), output);
        for id in self.ancestors(Id::INPUT, output).into_iter().rev().filter(|&id| self[id].known().is_none()) {
            found.extend((id == earliest_read && id != output).then_some(id));
            let read = self[id].inputs.iter().filter(|&&input| self[input].known().is_none());
            earliest_read = read.copied().fold(earliest_read, Id::min);
        }
        found
    }

    /// The graph from `input`, which is one of its bottlenecks, to `output`.
    pub fn between(&self, input: Id, output: Id) -> Self {
        let (mut part, mut places) = (Self::input(self[input].shape.clone()), vec![Id::INPUT; output.0 + 1]);
        for id in self.ancestors(input, output).into_iter().filter(|&id| id != input) {
            let inputs = self[id].inputs.iter().map(|input| places[input.0]).collect();
            part.nodes.push(Node { inputs, ..self[id].clone() });
            places[id.0] = part.output();
        }
        part
    }

    /// What `node`, which reads this graph, holds and costs.
    pub fn size_of(&self, node: &Node) -> Size {
        let (values, input) = (node.size(), |index: usize| &self[node.inputs[index]]);
        let plain = Size { nodes: 1, widest: values, values, ..Size::default() };
        let product =
            |weights: usize| Size { weights, macs: (values / node.columns()).saturating_mul(weights), ..plain };
        match &node.op {
            Op::Linear => product(input(1).size()),
            Op::Convolution { .. } => {
                let taps =
                    (values / node.columns()).saturating_mul(input(1).size() / node.columns() / input(1).columns());
                Size { values: values.saturating_add(taps), ..product(input(1).size()) }
            }
            Op::MatMul => Size { macs: values.saturating_mul(input(0).columns()), ..plain },
            Op::Lookup => Size { weights: input(1).size(), ..plain },
            Op::Trees(forest) => Size { tree_nodes: forest.size(), ..plain },
            _ => plain,
        }
    }

    /// The sum of one `field` of the live nodes' sizes.
    pub fn total(&self, field: impl Fn(Size) -> usize) -> usize {
        self.live().map(|(_, node)| field(self.size_of(node))).sum()
    }
}
