//! Walks a float graph, and gives each node its integers.

use itertools::Itertools;
use phaze_net::Feature;
use phaze_net::graph::{self, Binary, Builder, Value};

use super::{
    fixed::{Cell, Fixed},
    grid::{Grid, Share},
    lowering::{Lowering, Precision},
};
use crate::float::{Column, Graph, Id, Node, Op, Reduction};
use crate::{Error, Result, fail};

/// A constant that is added or chosen stands for infinity from this magnitude on, as in a mask.
const ENDLESS: f64 = 1e10;
/// It then becomes this, which leaves its neighbours twenty bits of a fraction.
const MASK: f64 = (1 << 30) as f64;
/// A column that was seldom active may still reach this share of what its tensor's other columns did.
const DORMANT: f64 = 1.0 / 32.0;
/// A sum may reach this many times what it did, if its terms do: on other events they need not cancel.
const CANCELLED: f64 = 64.0;
/// The outputs saturate at this many times their typical value, or later.
const OUTPUT_HEADROOM: f64 = (1 << 24) as f64;

/// The integer form of `graph` on `features`, and the step of its outputs. `columns` are those of each node on
/// the calibration events, and `rough` says which features are rounded.
pub fn lower(
    graph: &Graph,
    columns: &[Vec<Column>],
    features: &[Feature],
    rough: &[bool],
    precision: Precision,
    trained: bool,
) -> Result<(graph::Graph, f64)> {
    let builder = Builder::new(features.iter().map(|feature| feature.format.range).collect())?;
    let mut lowering = Lowering { builder, name: String::new(), precision, trained };
    let cell = |(Feature { format, .. }, &rough): (&Feature, &bool)| Cell {
        blur: if rough { format.step / 2.0 } else { 0.0 },
        ..Cell::new(format.step, format.offset, format.range)
    };
    let cells = features.iter().zip(rough).map(cell).collect();
    let mut tensors = vec![None; graph.nodes.len()];
    tensors[0] = Some(settle(
        Fixed { value: Value::INPUT, unclamped: None, shape: vec![features.len()], cells },
        &graph[Id::INPUT],
        &columns[0],
    ));
    let last_readers = graph.last_readers();
    for (id, node) in graph.live().skip(1) {
        lowering.name = node.name.to_string();
        let step = Step { graph, node, tensors: &tensors, peak: peak(&columns[id.0]) }.lower(&mut lowering);
        let fixed = step.map_err(|error| Error(format!("{} node {:?}: {error}", node.operator, node.name)))?;
        node.inputs.iter().filter(|input| last_readers[input.0] == id).for_each(|input| tensors[input.0] = None);
        tensors[id.0] = Some(settle(fixed, node, &columns[id.0]));
    }
    let outputs = tensors.pop().flatten().expect("the output is live");
    let [outputs] = lowering.align([&outputs], Grid { headroom: OUTPUT_HEADROOM, ..Grid::wide(Share::All) })?;
    Ok((lowering.builder.finish_with(outputs.value)?, outputs.cells[0].gain))
}

/// Says what is typical of each value of `node`, from its `columns`. A view's values bring that along.
fn settle(mut fixed: Fixed, node: &Node, columns: &[Column]) -> Fixed {
    let greatest = Some(peak(columns)).filter(|&greatest| greatest > 0.0).unwrap_or(f64::INFINITY);
    for (cell, &Column { peak: seen, mean }) in fixed.cells.iter_mut().zip(columns.iter().cycle()) {
        let mut typical = if seen > 0.0 { seen.max(DORMANT * greatest) } else { greatest };
        if matches!(node.op, Op::Add | Op::Subtract) {
            typical = cell.typical.clamp(typical, CANCELLED * typical);
        }
        cell.typical = Cell { typical, ..*cell }.reach(1.0);
        cell.mean = mean.clamp(-cell.typical, cell.typical);
    }
    fixed
}

fn peak(columns: &[Column]) -> f64 {
    columns.iter().fold(0.0, |peak, column| column.peak.max(peak))
}

fn masked(value: f64) -> f64 {
    if value.abs() >= ENDLESS { MASK.copysign(value) } else { value }
}

/// One node, with the tensors before it.
struct Step<'a> {
    graph: &'a Graph,
    node: &'a Node,
    tensors: &'a [Option<Fixed>],
    /// The greatest magnitude that it gave.
    peak: f64,
}

impl Step<'_> {
    fn lower(&self, lowering: &mut Lowering) -> Result<Fixed> {
        let fixed = match self.with_constant(lowering)? {
            Some(fixed) => fixed,
            None => self.of_tensors(lowering)?,
        };
        if !fixed.cells.iter().all(|cell| cell.gain.abs() < 1e100 && cell.offset.abs() < 1e100) {
            fail!("its result is infinite");
        }
        lowering.reshape(fixed, &self.node.shape)
    }

    fn live(&self, index: usize) -> Option<&Fixed> {
        self.tensors[self.node.inputs[index].0].as_ref()
    }

    fn known(&self, index: usize) -> &crate::float::Tensor {
        self.graph[self.node.inputs[index]].known().expect("the input is a constant")
    }

    /// The constant at `index`, for each of the node's values.
    fn stretched(&self, index: usize) -> Vec<f64> {
        self.known(index).broadcast(&self.node.shape[..]).expect("the shapes were checked").iter().copied().collect()
    }

    /// The node, if it works on one tensor and on constants, value by value.
    fn with_constant(&self, lowering: &mut Lowering) -> Result<Option<Fixed>> {
        let op = &self.node.op;
        let binary =
            matches!(op, Op::Add | Op::Subtract | Op::Multiply | Op::Divide | Op::AtLeast | Op::Leaky | Op::Clip);
        let Some((side, x)) = (0..self.node.inputs.len())
            .filter_map(|side| Some((side, self.live(side)?)))
            .exactly_one()
            .ok()
            .filter(|_| binary)
        else {
            return Ok(None);
        };
        let (x, constants) = (lowering.expand(x, &self.node.shape)?, self.stretched(1 - side));
        let each = |change: &dyn Fn(Cell, f64) -> Cell| x.map(|index, cell| change(cell, constants[index]));
        Ok(Some(match (op, side) {
            (Op::Add, _) => each(&|cell, term| cell.affine(1.0, masked(term))),
            (Op::Subtract, 0) => each(&|cell, term| cell.affine(1.0, -term)),
            (Op::Subtract, _) => each(&|cell, term| cell.affine(-1.0, term)),
            (Op::Multiply, _) => {
                each(&|cell, factor| cell.affine(if cell.range.span() <= 1 { masked(factor) } else { factor }, 0.0))
            }
            (Op::Divide, 0) => each(&|cell, divisor| cell.affine(divisor.recip(), 0.0)),
            (Op::AtLeast, 0) => lowering.at_least(&x, &constants)?,
            (Op::AtLeast, _) => {
                lowering.at_least(&x.affine(-1.0, 0.0), &constants.iter().map(|bound| -bound).collect_vec())?
            }
            (Op::Leaky, _) => lowering.leaky(&x, &constants)?,
            (Op::Clip, _) => lowering.clip(&x, &constants, &self.stretched(2))?,
            _ => return Ok(None),
        }))
    }

    fn of_tensors(&self, lowering: &mut Lowering) -> Result<Fixed> {
        let Node { op, inputs, .. } = self.node;
        let data = if op.is_layer() || *op == Op::Lookup { 1 } else { inputs.len() };
        let is_mask = matches!(op, Op::Select | Op::View(_));
        let constant = |index: usize| {
            let values = self.known(index).iter().map(|&value| if is_mask { masked(value) } else { value });
            lowering.constant(self.known(index).shape(), values)
        };
        let constants: Vec<Fixed> =
            (0..data).filter(|&index| self.live(index).is_none()).map(constant).try_collect()?;
        let mut constants = constants.iter();
        let x = (0..data).filter_map(|index| self.live(index).or_else(|| constants.next())).collect_vec();
        match op {
            Op::View(view) => lowering.view(view, &x),
            Op::Add => lowering.sum(Binary::Add, x[0], x[1]),
            Op::Subtract => lowering.sum(Binary::Subtract, x[0], x[1]),
            Op::Multiply => lowering.multiply(x[0], x[1]),
            Op::Divide => lowering.divide(x[0], x[1], self.peak),
            Op::AtLeast => {
                let difference = lowering.sum(Binary::Subtract, x[0], x[1])?;
                lowering.at_least(&difference, &vec![0.0; difference.cells.len()])
            }
            Op::Select => lowering.select(x[0], x[1], x[2]),
            Op::Function(function) => lowering.function(x[0], *function, self.peak),
            Op::Quantise(levels) => lowering.quantise(x[0], levels),
            Op::Reduce(Reduction::Sum, axis) => lowering.reduce(graph::Reduction::Sum, x[0], *axis),
            Op::Reduce(Reduction::Max, axis) => lowering.reduce(graph::Reduction::Max, x[0], *axis),
            Op::Reduce(Reduction::ArgMax, axis) => lowering.reduce(graph::Reduction::ArgMax, x[0], *axis),
            Op::Softmax(axis) => lowering.softmax(x[0], *axis),
            Op::Linear => lowering.linear(x[0], self.known(1), self.known(2)),
            Op::Convolution { windows, groups } => {
                lowering.convolution(x[0], self.known(1), self.known(2), windows, *groups)
            }
            Op::MatMul => lowering.matmul(x[0], x[1]),
            Op::Lookup => lowering.lookup(x[0], self.known(1)),
            Op::Trees(forest) => lowering.trees(x[0], forest),
            Op::Input | Op::Constant(_) | Op::Clip | Op::Leaky => unreachable!("they take no tensor, or only one"),
        }
    }
}
