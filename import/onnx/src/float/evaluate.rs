//! What a float graph gives on events.

use std::array::from_fn;

use itertools::Itertools;
use phaze_net::graph::wiring::{self, Axis};
use phaze_net::lanes::{self, LANES, Lanes, Product};
use rayon::prelude::*;

use super::{
    function::Function,
    graph::{Graph, Id, Node},
    op::{Op, Reduction},
};

/// The events of one task.
const PART: usize = 32 * LANES;

/// A graph prepared for many events.
pub struct Evaluator<'a> {
    graph: &'a Graph,
    prepared: Vec<Prepared>,
    last_readers: Vec<Id>,
}

enum Prepared {
    Nothing,
    Constant(Vec<Lanes>),
    View(Vec<(u32, u32)>),
    /// The index at which each input is read.
    Stretched(Vec<Vec<u32>>),
    Product(Product),
}

/// The outputs, event after event, and what each column of each node held. Views and constants have no columns.
pub struct Run {
    pub outputs: Vec<f64>,
    pub columns: Vec<Vec<Column>>,
}

/// An infinite value or a NaN counts as zero here.
#[derive(Clone, Copy, Debug)]
pub struct Column {
    /// The greatest magnitude.
    pub peak: f64,
    pub mean: f64,
}

impl<'a> Evaluator<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let mut prepared = graph.nodes.iter().map(|node| prepare(graph, node)).collect_vec();
        for input in graph.nodes.iter().flat_map(data) {
            if let (Some(values), Prepared::Nothing) = (graph[*input].known(), &prepared[input.0]) {
                prepared[input.0] = Prepared::Constant(values.iter().copied().map(Lanes::splat).collect());
            }
        }
        Self { graph, prepared, last_readers: graph.last_readers() }
    }

    /// The outputs of `events`; both are row after row.
    pub fn evaluate(&self, events: &[f64]) -> Vec<f64> {
        self.run(events).outputs
    }

    /// Computes `events` on every core.
    pub fn run(&self, events: &[f64]) -> Run {
        let width = self.graph[Id::INPUT].size();
        let tiles = (events.len() / width).div_ceil(LANES);
        let merge = |mut a: Run, b: Run| {
            a.outputs.extend(b.outputs);
            for (a, b) in a.columns.iter_mut().flatten().zip(b.columns.iter().flatten()) {
                *a = Column { peak: a.peak.max(b.peak), mean: a.mean + b.mean };
            }
            a
        };
        // Parts are merged in order, so the result does not depend on the number of threads.
        let parts: Vec<Run> = events.par_chunks(PART * width).map(|events| self.run_part(events, tiles)).collect();
        parts.into_iter().reduce(merge).unwrap_or_else(|| self.run_part(&[], 1))
    }

    /// The means are the share that these `events` have in those of so many `tiles`.
    fn run_part(&self, events: &[f64], tiles: usize) -> Run {
        let (graph, width) = (self.graph, self.graph[Id::INPUT].size());
        let (mut held, mut spare) = (vec![Vec::new(); graph.nodes.len()], Vec::<Vec<Lanes>>::new());
        let columns = |node: &Node| if matches!(node.op, Op::Constant(_) | Op::View(_)) { 0 } else { node.columns() };
        let mut seen = graph.nodes.iter().map(|node| vec![[Lanes::default(); 2]; columns(node)]).collect_vec();
        let mut outputs = Vec::new();
        for tile in events.chunks(LANES * width) {
            for (id, node) in graph.live() {
                let mut buffer = spare.pop().unwrap_or_default();
                buffer.resize(buffer.len().max(node.size()), Lanes::default());
                let output = &mut buffer[..node.size()];
                if id == Id::INPUT {
                    for (lane, event) in (0..LANES).zip(tile.chunks_exact(width).cycle()) {
                        output.iter_mut().zip(event).for_each(|(values, &value)| values.0[lane] = value);
                    }
                } else {
                    let read = |input: &Id| match &self.prepared[input.0] {
                        Prepared::Constant(values) => &values[..],
                        _ => &held[input.0][..graph[*input].size()],
                    };
                    compute(graph, node, &self.prepared[id.0], &data(node).iter().map(read).collect_vec(), output);
                }
                observe(output, &mut seen[id.0]);
                held[id.0] = buffer;
                for input in node.inputs.iter().filter(|input| self.last_readers[input.0] == id) {
                    spare.extend(Some(std::mem::take(&mut held[input.0])).filter(|buffer| !buffer.is_empty()));
                }
            }
            let last = std::mem::take(&mut held[graph.output().0]);
            let values = &last[..graph[graph.output()].size()];
            outputs.extend((0..tile.len() / width).flat_map(|lane| values.iter().map(move |value| value.0[lane])));
            spare.push(last);
        }
        let summarise = |(node, seen): (&Node, &Vec<[Lanes; 2]>)| {
            let count = (tiles * LANES * node.size()) as f64 / node.columns() as f64;
            let column = |[peaks, sums]: &[Lanes; 2]| Column {
                peak: peaks.0.into_iter().fold(0.0, f64::max),
                mean: sums.0.iter().sum::<f64>() / count,
            };
            seen.iter().map(column).collect()
        };
        Run { outputs, columns: graph.nodes.iter().zip(&seen).map(summarise).collect() }
    }
}

/// The inputs of `node` without its weights.
fn data(node: &Node) -> &[Id] {
    if node.op.is_layer() || node.op == Op::Lookup { &node.inputs[..1] } else { &node.inputs }
}

/// Adds `values` to the peaks and the sums of their columns.
#[inline(never)]
fn observe(values: &[Lanes], seen: &mut [[Lanes; 2]]) {
    for row in values.chunks_exact(seen.len().max(1)).take(if seen.is_empty() { 0 } else { usize::MAX }) {
        for ([peaks, sums], value) in seen.iter_mut().zip(row) {
            let finite = value.map(|x| if x.abs() < f64::INFINITY { x } else { 0.0 });
            (*peaks, *sums) =
                (peaks.zip(&finite, |peak, x| lanes::max(x.abs(), peak)), sums.zip(&finite, |sum, x| sum + x));
            lanes::one_at_a_time();
        }
    }
}

fn prepare(graph: &Graph, node: &Node) -> Prepared {
    let shapes = node.inputs.iter().map(|&input| &graph[input].shape[..]).collect_vec();
    let known = |index: usize| graph[node.inputs[index]].known().expect("weights are constants");
    let list = |values: ndarray::ArrayViewD<f64>| values.iter().copied().collect_vec();
    match &node.op {
        Op::View(view) => Prepared::View(wiring::view(view, &shapes)),
        Op::Linear => Prepared::Product(Product::linear(&list(known(1).t()), &list(known(2).view()))),
        Op::Convolution { windows, groups } => {
            let (weights, biases) = (list(known(1).view()), list(known(2).view()));
            Prepared::Product(Product::convolution(&weights, &biases, windows, *groups, shapes[0]))
        }
        op if op.is_elementwise() => {
            Prepared::Stretched(shapes.iter().map(|shape| wiring::broadcast(shape, &node.shape)).collect())
        }
        _ => Prepared::Nothing,
    }
}

fn compute(graph: &Graph, node: &Node, prepared: &Prepared, inputs: &[&[Lanes]], output: &mut [Lanes]) {
    let (input, first) = (inputs[0], &graph[node.inputs[0]]);
    match (&node.op, prepared) {
        (_, Prepared::View(sources)) => {
            output
                .iter_mut()
                .zip(sources)
                .for_each(|(output, &(part, at))| *output = inputs[part as usize][at as usize]);
        }
        (_, Prepared::Product(product)) => product.apply(input, output),
        // An operator that is known here is vectorised.
        (Op::Add, Prepared::Stretched(at)) => each(inputs, at, output, |values| Op::Add.apply(values)),
        (Op::Subtract, Prepared::Stretched(at)) => each(inputs, at, output, |values| Op::Subtract.apply(values)),
        (Op::Multiply, Prepared::Stretched(at)) => each(inputs, at, output, |values| Op::Multiply.apply(values)),
        (Op::Divide, Prepared::Stretched(at)) => each(inputs, at, output, |values| Op::Divide.apply(values)),
        (Op::Clip, Prepared::Stretched(at)) => each(inputs, at, output, |values| Op::Clip.apply(values)),
        (op, Prepared::Stretched(at)) => each(inputs, at, output, |values| op.apply(values)),
        (&Op::Reduce(kind, axis), _) => {
            let axis = Axis::of(&first.shape, axis);
            match kind {
                Reduction::Sum => lanes::reduce(input, axis, output, |a, b| a + b),
                Reduction::Max => lanes::reduce(input, axis, output, lanes::max),
                Reduction::ArgMax => lanes::arg_max(input, axis, output),
            }
        }
        (&Op::Softmax(axis), _) => {
            for run in Axis::of(&node.shape, axis).runs() {
                let top = run.clone().fold(Lanes::splat(f64::NEG_INFINITY), |top, at| top.zip(&input[at], lanes::max));
                run.clone().for_each(|at| output[at] = input[at].zip(&top, |x, top| Function::Exp.apply(x - top)));
                let sum = run.clone().fold(Lanes::default(), |sum, at| sum.zip(&output[at], |a, b| a + b));
                run.for_each(|at| output[at] = output[at].zip(&sum, |a, b| a / b));
            }
        }
        (Op::MatMul, _) => {
            lanes::matmul(
                input,
                inputs[1],
                [node.shape[node.shape.len() - 2], first.columns(), node.columns()],
                output,
            );
        }
        (Op::Lookup, _) => {
            let table = graph[node.inputs[1]].known().expect("a table is a constant");
            for (rows, output) in input.iter().zip(output.chunks_exact_mut(node.columns())) {
                let rows = rows.map(|row| if row < 0.0 { row + table.shape()[0] as f64 } else { row });
                for (field, output) in output.iter_mut().enumerate() {
                    *output =
                        rows.map(|row| *table.get([row as usize, field]).filter(|_| row >= 0.0).unwrap_or(&f64::NAN));
                }
            }
        }
        (Op::Trees(forest), _) => forest.apply(input, output),
        _ => unreachable!("every live node has a kernel"),
    }
}

#[inline(always)]
fn each(inputs: &[&[Lanes]], indices: &[Vec<u32>], output: &mut [Lanes], function: impl Fn([f64; 3]) -> f64) {
    let operands: [usize; 3] = from_fn(|operand| operand.min(inputs.len() - 1));
    let ([a, b, c], [i, j, k]) = (operands.map(|at| inputs[at]), operands.map(|at| &indices[at]));
    for (output, &i, &j, &k) in itertools::izip!(output, i, j, k) {
        let (a, b, c) = (a[i as usize].0, b[j as usize].0, c[k as usize].0);
        for lane in 0..LANES {
            output.0[lane] = function([a[lane], b[lane], c[lane]]);
        }
        lanes::one_at_a_time();
    }
}
