//! Runs a float graph on symbols in place of numbers. Scaling, normalisation, views and skip connections then fold
//! away wherever they stand, and each piecewise linear activation is a sum of ReLUs.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use ndarray::{ArrayD, Ix2};
use phaze_net::MAX_FAN_IN;

use super::{
    chain::Chain,
    linear::{self, Linear},
    network::FloatNetwork,
};
use crate::float::{Budget, Graph, Id, Levels, Node, Op, Tensor, arrange, scalar, zip};
use crate::{Error, Result, fail};

type Symbols = Tensor<Linear>;

struct Folder<'a> {
    graph: &'a Graph,
    chain: Chain,
    /// The values that are still needed. They are carried through layers in the order of their names.
    live: BTreeMap<(Arc<str>, Id), Symbols>,
}

/// The dense layers that compute `graph`, and how many values they carry past a layer. The error says why there are
/// none. The graph's file has `stored` numbers.
pub fn fold(graph: &Graph, stored: usize) -> Result<(FloatNetwork, usize)> {
    let is_known = |id: &Id| graph[*id].known().is_some();
    let is_dense = |node: &Node| match node.op {
        Op::Input | Op::View(_) | Op::Add | Op::Subtract | Op::Linear | Op::Clip | Op::Leaky | Op::Quantise(_) => true,
        Op::Multiply => node.inputs.iter().any(is_known),
        Op::Divide => is_known(&node.inputs[1]),
        _ => false,
    };
    let others =
        graph.live().filter(|(_, node)| !is_dense(node)).map(|(_, node)| node.operator.escape_debug().to_string());
    let (others, width) = (others.unique().join(", "), graph[Id::INPUT].size());
    if !others.is_empty() {
        fail!("it has {others} nodes");
    }
    if width > MAX_FAN_IN {
        fail!("it takes {width} features, and a dense layer at most {MAX_FAN_IN}");
    }
    let mut folder = Folder { graph, chain: Chain::new(width, Budget::new(stored)), live: BTreeMap::new() };
    let (last_readers, key) = (graph.last_readers(), |id: Id| (graph[id].name.clone(), id));
    for (id, node) in graph.live() {
        let read = |&input: &Id| folder.live.get(&key(input)).cloned();
        let inputs = node.inputs.iter().map(read).collect_vec();
        node.inputs
            .iter()
            .filter(|input| last_readers[input.0] == id)
            .for_each(|&input| drop(folder.live.remove(&key(input))));
        let symbols = folder.step(node, &inputs)?;
        folder.live.insert(key(id), symbols);
    }
    let carried = folder.chain.carried;
    Ok((folder.chain.finish(&folder.live[&key(graph.output())].iter().cloned().collect_vec())?, carried))
}

impl Folder<'_> {
    /// The symbols of `node`, given those of its live `inputs`.
    fn step(&mut self, node: &Node, inputs: &[Option<Symbols>]) -> Result<Symbols> {
        let graph = self.graph;
        let known = |index: usize| graph[node.inputs[index]].known().expect("the input is a constant");
        let symbols = |index: usize| inputs[index].clone().unwrap_or_else(|| constants(known(index)));
        match &node.op {
            Op::Input => {
                Ok(ArrayD::from_shape_vec(node.shape.clone(), (0..node.size()).map(Linear::unit).collect())?.into())
            }
            Op::View(view) => {
                self.chain.budget.spend(&[node.size(), size_of::<Linear>() / 8])?;
                arrange(view, &(0..inputs.len()).map(symbols).collect_vec())
            }
            Op::Add => self.sum(&symbols(0), 1.0, &symbols(1)),
            Op::Subtract => self.sum(&symbols(0), -1.0, &symbols(1)),
            Op::Multiply if inputs[0].is_none() => self.scaled(&symbols(1), known(0)),
            Op::Multiply => self.scaled(&symbols(0), known(1)),
            Op::Divide => self.scaled(&symbols(0), &known(1).recip().into()),
            Op::Linear => self.sum(&self.product(&symbols(0), known(1), &node.shape)?, 1.0, &symbols(2)),
            Op::Clip => self.clipped(symbols(0), known(1), known(2)),
            Op::Leaky => {
                let [above, below] = self.relus([symbols(0), self.scaled(&symbols(0), &scalar(-1.0))?])?;
                self.sum(&above, -1.0, &self.scaled(&below, known(1))?)
            }
            Op::Quantise(levels) => self.quantised(&symbols(0), levels),
            _ => unreachable!("the graph has only dense operators"),
        }
    }

    /// `a + sign * b`.
    fn sum(&self, a: &Symbols, sign: f64, b: &Symbols) -> Result<Symbols> {
        let pairs = zip(a, b, &self.chain.budget, |a, b| (a.clone(), b.affine(sign, 0.0)))?;
        let is_constant = |symbol: &Linear| symbol.terms().next().is_none();
        let joined = pairs.iter().filter(|(a, b)| !is_constant(a) && !is_constant(b));
        self.chain.budget.spend(&[joined.map(|(a, b)| linear::span([a, b]).len()).sum()])?;
        let add = |(a, b): &(Linear, Linear)| match (is_constant(a), is_constant(b)) {
            (true, _) => b.affine(1.0, a.constant),
            (_, true) => a.affine(1.0, b.constant),
            _ => a.plus(b),
        };
        Ok(pairs.map(add).into())
    }

    fn scaled(&self, symbols: &Symbols, factors: &Tensor) -> Result<Symbols> {
        zip(symbols, factors, &self.chain.budget, |symbol, &factor| symbol.affine(factor, 0.0))
    }

    fn product(&self, symbols: &Symbols, weights: &Tensor, shape: &[usize]) -> Result<Symbols> {
        let (weights, symbols) = (weights.view().into_dimensionality::<Ix2>()?, symbols.iter().cloned().collect_vec());
        let ((inner, outputs), rows) = (weights.dim(), symbols.len() / weights.nrows());
        self.chain.budget.spend(&[rows, outputs, 6])?;
        self.chain.budget.spend(&[rows, outputs.max(inner.min(4 * outputs)), linear::span(&symbols).len()])?;
        let sums = symbols.chunks(inner).flat_map(|row| linear::product(weights.t(), row)).collect();
        Ok(ArrayD::from_shape_vec(shape, sums)?.into())
    }

    /// The ReLU of each of `sums`, in one layer.
    fn relus<const N: usize>(&mut self, sums: [Symbols; N]) -> Result<[Symbols; N]> {
        let live = self.live.values_mut().flat_map(|symbols| symbols.iter_mut()).collect();
        let mut units = self.chain.relu(sums.iter().flatten().cloned().collect(), live)?.into_iter();
        let shaped = |sums: Symbols| Symbols::from_shape_vec(sums.shape(), units.by_ref().take(sums.len()).collect());
        Ok(sums.map(shaped).map(|units| units.expect("there is a unit for each sum")))
    }

    /// `lo + relu(x - lo) - relu(x - hi)`, or the simpler form for one bound.
    fn clipped(&mut self, input: Symbols, lo: &Tensor, hi: &Tensor) -> Result<Symbols> {
        let given = |bound: &Tensor| bound.iter().any(|bound| bound.is_finite());
        match (given(lo), given(hi)) {
            (false, false) => Ok(input),
            (true, false) => {
                let [above] = self.relus([self.sum(&input, -1.0, &constants(lo))?])?;
                self.sum(&above, 1.0, &constants(lo))
            }
            (false, true) => {
                let [below] = self.relus([self.sum(&constants(hi), -1.0, &input)?])?;
                self.sum(&constants(hi), -1.0, &below)
            }
            (true, true) => {
                let lo = constants(&zip(lo, hi, &self.chain.budget, |lo, hi| lo.min(*hi))?);
                let [above, beyond] =
                    self.relus([self.sum(&input, -1.0, &lo)?, self.sum(&input, -1.0, &constants(hi))?])?;
                self.sum(&self.sum(&above, -1.0, &beyond)?, 1.0, &lo)
            }
        }
    }

    /// Each piece of a quantiser takes a neuron.
    fn quantised(&mut self, input: &Symbols, levels: &Levels) -> Result<Symbols> {
        let neurons = input.iter().cartesian_product(&levels.pieces);
        let neurons = neurons.map(|(unit, piece)| (unit.affine(piece.sign, piece.shift), piece.range)).unzip();
        let live = self.live.values_mut().flat_map(|symbols| symbols.iter_mut()).collect();
        let outputs = self.chain.quantise(neurons, levels.rounding, live)?;
        let gains = levels.pieces.iter().map(|piece| piece.sign * levels.gain).collect_vec();
        let integers =
            outputs.chunks(gains.len()).map(|pieces| Linear::new(pieces[0].start, &gains[..], levels.offset));
        Symbols::from_shape_vec(input.shape(), integers.collect()).map_err(Error::from)
    }
}

fn constants(values: &Tensor) -> Symbols {
    values.mapv(Linear::constant).into()
}
