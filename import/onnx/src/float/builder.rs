//! Makes a float graph. Every size is checked from shapes, before anything is allocated.

use std::cell::{Cell, Ref, RefCell};
use std::sync::Arc;

use itertools::Itertools;
use ndarray::ArrayD;
use phaze_net::graph::{Size, View};

use super::{
    budget::Budget,
    evaluate::Evaluator,
    graph::{Graph, Id, Node},
    op::Op,
    tensor::{Tensor, arrange, scalar, zip},
};
use crate::{Result, fail};

const MAX_AXES: usize = 8;

pub struct Builder {
    graph: RefCell<Graph>,
    size: Cell<Size>,
    /// The name and the operator of the nodes that are added.
    origin: RefCell<(Arc<str>, Arc<str>)>,
    pub budget: Budget,
}

/// A tensor of a graph that is being made.
#[derive(Clone, Copy)]
pub struct Term<'a> {
    pub builder: &'a Builder,
    pub id: Id,
}

/// A term, or a constant that becomes one.
pub trait Operand {
    fn place(self, builder: &Builder) -> Id;
}

impl Operand for Term<'_> {
    fn place(self, _: &Builder) -> Id {
        self.id
    }
}

impl Operand for Tensor {
    fn place(self, builder: &Builder) -> Id {
        let shape = self.shape().to_vec();
        builder.append(builder.node(Op::Constant(self), Vec::new(), shape))
    }
}

impl Operand for Vec<f64> {
    fn place(self, builder: &Builder) -> Id {
        ndarray::ArcArray::from_vec(self).into_dyn().place(builder)
    }
}

impl Operand for f64 {
    fn place(self, builder: &Builder) -> Id {
        scalar(self).place(builder)
    }
}

impl Builder {
    /// Starts with an input of `width` features.
    pub fn new(width: usize, budget: Budget) -> Self {
        let graph = RefCell::new(Graph::input(vec![width]));
        Self { graph, size: Cell::default(), origin: RefCell::new(("input".into(), "".into())), budget }
    }

    /// The graph so far. No node can be added while it is held.
    pub fn graph(&self) -> Ref<'_, Graph> {
        self.graph.borrow()
    }

    pub fn at(&self, id: Id) -> Term<'_> {
        Term { builder: self, id }
    }

    pub fn term(&self, operand: impl Operand) -> Term<'_> {
        self.at(operand.place(self))
    }

    /// A constant of `shape`, with the value that `value` gives for each position.
    pub fn tabulate(&self, shape: &[usize], value: impl Fn(&ndarray::IxDyn) -> f64) -> Result<Term<'_>> {
        self.budget.spend(shape)?;
        Ok(self.term(ArrayD::from_shape_fn(shape, |position| value(&position)).into_shared()))
    }

    /// Says what the next nodes are a part of.
    pub fn begin(&self, name: impl Into<Arc<str>>, operator: impl Into<Arc<str>>) {
        self.origin.replace((name.into(), operator.into()));
    }

    /// Adds a node, or its values if all `inputs` are constants.
    pub fn push(&self, op: Op, inputs: &[Id]) -> Result<Term<'_>> {
        let graph = self.graph();
        let shape = op.shape(&inputs.iter().map(|&input| &graph[input].shape[..]).collect_vec())?;
        if shape.len() > MAX_AXES {
            fail!("a tensor has {} axes; the limit is {MAX_AXES}", shape.len());
        }
        let node = self.node(op, inputs.to_vec(), shape);
        let known = inputs.iter().filter_map(|&input| graph[input].known()).cloned().collect_vec();
        if node.size() == 0 || known.len() == inputs.len() {
            let values = self.fold(&graph, node, &known)?;
            drop(graph);
            return Ok(self.term(values));
        }
        let is_sound = |value: &f64| if node.op.is_layer() { value.is_finite() } else { !value.is_nan() };
        if !known.iter().all(|values| !values.is_empty() && values.fold(true, |all, value| all & is_sound(value))) {
            fail!("a weight or bias is NaN or infinite; check the training");
        }
        self.size.set(self.size.get().plus(graph.size_of(&node))?);
        drop(graph);
        Ok(self.at(self.append(node)))
    }

    fn node(&self, op: Op, inputs: Vec<Id>, shape: Vec<usize>) -> Node {
        let (name, operator) = self.origin.borrow().clone();
        Node { name, operator, op, inputs, shape }
    }

    fn append(&self, node: Node) -> Id {
        let mut graph = self.graph.borrow_mut();
        graph.nodes.push(node);
        graph.output()
    }

    /// The values of `node`, whose inputs are the constants `known`.
    fn fold(&self, graph: &Graph, node: Node, known: &[Tensor]) -> Result<Tensor> {
        let (op, budget) = (&node.op, &self.budget);
        // A transposed tensor shares its values.
        budget.spend(if matches!(op, Op::View(View::Transpose(_))) { &[] } else { &node.shape })?;
        match (op, known) {
            _ if node.size() == 0 => Ok(ArrayD::zeros(node.shape).into()),
            (Op::View(view), _) => arrange(view, known),
            (_, [a]) if op.is_elementwise() => Ok(a.mapv(|a| op.apply([a, 0.0, 0.0])).into()),
            (_, [a, b]) if op.is_elementwise() => zip(a, b, budget, |&a, &b| op.apply([a, b, 0.0])),
            (_, [a, b, c]) if op.is_elementwise() => {
                zip(&zip(a, b, budget, |&a, &b| (a, b))?, c, budget, |&(a, b), &c| op.apply([a, b, c]))
            }
            _ if known.iter().any(|values| values.is_empty()) => fail!("one of its inputs is empty"),
            _ => {
                // The evaluator holds each value several times.
                let cost = graph.size_of(&node);
                budget.spend(&[8, known.iter().map(|values| values.len()).fold(cost.values, usize::saturating_add)])?;
                budget.spend(&[cost.macs / 64])?;
                let (mut alone, shape) = (Graph::input(vec![1]), node.shape.clone());
                alone.nodes.extend(node.inputs.iter().map(|&input| graph[input].clone()));
                alone.nodes.push(Node { inputs: (1..=known.len()).map(Id).collect(), ..node });
                Ok(Tensor::from_shape_vec(shape, Evaluator::new(&alone).evaluate(&[0.0]))?)
            }
        }
    }
}
