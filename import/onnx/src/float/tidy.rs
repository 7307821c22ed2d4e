//! Removes the steps that exporters add, and that the integer graph would pay for on every event.

use itertools::Itertools;
use phaze_net::graph::View;

use super::{
    budget::Budget,
    builder::{Builder, Term},
    graph::{Graph, Id, Node},
    op::Op,
};
use crate::Result;

/// The same function, with transposes cancelled, and with scales and offsets folded into the products before them.
pub fn tidy(graph: &Graph) -> Result<Graph> {
    // Transposes go first, since they stand between a convolution and its normalisation.
    let graph = rebuild(graph, |node, inputs| sink_transposes(&node.op, inputs))?;
    let readers = graph.nodes.iter().flat_map(|node| &node.inputs).counts();
    rebuild(&graph, |node, inputs| fold_into_product(node, inputs, |id| readers[&id] == 1))
}

/// Copies `graph`, with the term that `rule` gives for a node and its new inputs in its place.
fn rebuild(graph: &Graph, rule: impl for<'a> Fn(&Node, &[Term<'a>]) -> Result<Option<Term<'a>>>) -> Result<Graph> {
    let stored = graph.nodes.iter().filter_map(Node::known).map(|values| values.len()).sum();
    let builder = Builder::new(graph[Id::INPUT].size(), Budget::new(stored));
    let mut terms = vec![builder.at(Id::INPUT)];
    for node in &graph.nodes[1..] {
        builder.begin(node.name.clone(), node.operator.clone());
        let inputs = node.inputs.iter().map(|input| terms[input.0]).collect_vec();
        terms.push(match node.known() {
            Some(values) => builder.term(values.clone()),
            None => rule(node, &inputs)?.map_or_else(|| inputs[0].then(node.op.clone(), &inputs[1..]), Ok)?,
        });
    }
    let graph = builder.graph().between(Id::INPUT, terms[graph.output().0].id);
    Ok(graph)
}

/// Does `op` before the transpose that its live inputs share, so that this may meet its inverse.
fn sink_transposes<'a>(op: &Op, inputs: &[Term<'a>]) -> Result<Option<Term<'a>>> {
    let views = inputs.iter().filter(|input| input.known().is_none()).map(|input| input.node().op);
    let order = match (op, views.clone().all_equal_value()) {
        (Op::View(View::Reshape(shape)), Ok(Op::View(View::Reshape(_)))) => {
            return inputs[0].input(0).reshape(shape).map(Some);
        }
        (_, Ok(Op::View(View::Transpose(order)))) if inputs.iter().all(|input| input.rank() <= order.len()) => order,
        _ => return Ok(None),
    };
    let moved = match op {
        Op::View(View::Transpose(then)) => {
            return inputs[0].input(0).transpose(&then.iter().map(|&axis| order[axis]).collect_vec()).map(Some);
        }
        Op::View(View::Concatenate(axis)) => Op::View(View::Concatenate(order[*axis])),
        Op::View(View::Slice { axis, indices }) => {
            Op::View(View::Slice { axis: order[*axis], indices: indices.clone() })
        }
        Op::Reduce(kind, axis) => Op::Reduce(*kind, order[*axis]),
        _ if op.is_elementwise() => op.clone(),
        _ => return Ok(None),
    };
    let inverse = (0..order.len()).sorted_by_key(|&axis| order[axis]).collect_vec();
    let source = |input: &Term<'a>| match input.known() {
        Some(_) => input.with_rank(order.len())?.transpose(&inverse),
        None => Ok(input.input(0)),
    };
    let sources: Vec<Term> = inputs.iter().map(source).try_collect()?;
    sources[0].then(moved, &sources[1..])?.transpose(&order).map(Some)
}

/// Folds arithmetic with a constant for each column into a product that `is_private` to it.
fn fold_into_product<'a>(
    node: &Node,
    inputs: &[Term<'a>],
    is_private: impl Fn(Id) -> bool,
) -> Result<Option<Term<'a>>> {
    let side = match node.op {
        Op::Add | Op::Multiply if inputs[0].known().is_some() => 1,
        Op::Add | Op::Multiply | Op::Subtract | Op::Divide => 0,
        _ => return Ok(None),
    };
    let (product, constant) = (inputs[side], inputs[1 - side]);
    let (op, finite) = (
        product.node().op,
        constant
            .known()
            .is_some_and(|values| values.iter().all(|x| x.is_normal() || *x == 0.0 && node.op != Op::Divide)),
    );
    let by_column = constant.size() == constant.node().columns() && product.shape() == node.shape;
    if !(matches!(op, Op::Linear | Op::Convolution { .. }) && is_private(node.inputs[side]) && finite && by_column) {
        return Ok(None);
    }
    let (mut weights, constant) = (product.input(1), constant.flat()?);
    if matches!(node.op, Op::Multiply | Op::Divide) {
        // A convolution's weights begin with the output channel.
        let spare = if op == Op::Linear { 0 } else { weights.rank() - 1 };
        weights = weights.then(node.op.clone(), &[constant.reshape(&[constant.shape(), vec![1; spare]].concat())?])?;
    }
    product.input(0).then(op, &[weights, product.input(2).then(node.op.clone(), &[constant])?]).map(Some)
}
