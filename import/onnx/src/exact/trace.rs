//! Runs a float graph on symbols.

use itertools::{Itertools, izip};
use phaze_net::graph::{Window, wiring};
use phaze_net::{Feature, Range, Rounding};

use super::{idioms::Idioms, integers::Integers, real::Real};
use crate::float::{Budget, Function, Graph, Levels, Node, Op, Reduction};
use crate::{Error, Result, fail};

/// The most values of all tensors together. The largest FPGAs hold far fewer.
const MOST_VALUES: usize = 1 << 20;

/// The integer form of `graph` on `features`, and the step of its outputs.
pub fn trace(graph: &Graph, features: &[Feature]) -> Result<(phaze_net::Graph, f64)> {
    let values = graph.total(|size| size.values);
    if values > MOST_VALUES {
        fail!("it computes {values} values for each event; an early exit has room for {MOST_VALUES} at most");
    }
    let (mut integers, event) = Integers::new(features, Budget::new(0))?;
    let (mut tensors, mut idioms) = (vec![Vec::new(); graph.nodes.len()], Idioms::default());
    tensors[0] = event;
    let within = |node: &Node, error| Error(format!("{} node {:?}: {error}", node.operator, node.name));
    for (id, node) in graph.live().skip(1) {
        let mut step = Step { graph, node, tensors: &mut tensors, integers: &mut integers, idioms: &mut idioms };
        tensors[id.0] = step.run().map_err(|error| within(node, error))?;
    }
    integers.finish(&tensors[graph.output().0]).map_err(|error| within(&graph[graph.output()], error))
}

/// One node, with the tensors before it.
struct Step<'a> {
    graph: &'a Graph,
    node: &'a Node,
    tensors: &'a mut [Vec<Real>],
    integers: &'a mut Integers,
    idioms: &'a mut Idioms,
}

impl Step<'_> {
    fn source(&self, index: usize) -> &Node {
        &self.graph[self.node.inputs[index]]
    }

    fn numbers(&self, index: usize) -> Vec<f64> {
        self.source(index).known().expect("weights are constants").iter().copied().collect()
    }

    fn input(&self, index: usize) -> Vec<Real> {
        match self.source(index).known() {
            Some(values) => values.iter().copied().map(Real::constant).collect(),
            None => self.tensors[self.node.inputs[index].0].clone(),
        }
    }

    /// An input, for each of the node's values.
    fn stretched(&self, index: usize) -> Vec<Real> {
        let (input, places) = (self.input(index), wiring::broadcast(&self.source(index).shape, &self.node.shape));
        places.into_iter().map(|place| input[place as usize].clone()).collect()
    }

    /// Does the clips that an input waits for, once for all its readers.
    fn settle(&mut self, index: usize) -> Result<()> {
        let tensor = &mut self.tensors[self.node.inputs[index].0];
        *tensor = self.integers.settled(tensor)?;
        Ok(())
    }

    fn run(&mut self) -> Result<Vec<Real>> {
        let node = self.node;
        match &node.op {
            Op::View(view) => {
                let shapes = node.inputs.iter().map(|&input| &self.graph[input].shape[..]).collect_vec();
                let parts = (0..shapes.len()).map(|index| self.input(index)).collect_vec();
                let sources = wiring::view(view, &shapes).into_iter();
                Ok(sources.map(|(part, index)| parts[part as usize][index as usize].clone()).collect())
            }
            Op::Add => self.pairs(1.0),
            Op::Subtract => {
                Ok(self.pairs(-1.0)?.into_iter().map(|real| self.idioms.remainder(&real).unwrap_or(real)).collect())
            }
            Op::Multiply => self.times(&self.stretched(0), &self.stretched(1)),
            Op::Divide if self.source(1).known().is_some() => {
                let inverses = self.stretched(1).iter().map(|real| Real::constant(real.constant.recip())).collect_vec();
                self.times(&self.stretched(0), &inverses)
            }
            Op::Clip => {
                let all = izip!(self.stretched(0), self.stretched(1), self.stretched(2));
                Ok(all.map(|(x, lo, hi)| x.clip(lo.constant, hi.constant)).collect())
            }
            Op::Leaky => {
                let side = |sign: f64| {
                    self.stretched(0).iter().map(|x| x.affine(sign, 0.0).clip(0.0, f64::INFINITY)).collect_vec()
                };
                let sides = [side(1.0), side(-1.0)].concat();
                let sides = self.integers.settled(&sides)?;
                let all = izip!(&sides, &sides[node.size()..], self.stretched(1));
                Ok(all.map(|(above, below, slope)| Real::sum([(1.0, above), (-slope.constant, below)], 0.0)).collect())
            }
            Op::AtLeast => {
                let leads = self.pairs(-1.0)?.iter().map(|lead| lead.affine(1.0, 1.0)).collect_vec();
                let tests = self.integers.rounded(&leads, Rounding::Floor, Range::new(0, 1))?;
                izip!(&tests, self.stretched(0), self.stretched(1))
                    .for_each(|(test, a, b)| self.idioms.note_test(test, [a, b]));
                Ok(tests)
            }
            Op::Select => self.select(),
            Op::Function(Function::Floor) => {
                let floors = self.integers.rounded(&self.input(0), Rounding::Floor, Range::ALL)?;
                izip!(&floors, self.input(0)).for_each(|(floor, value)| self.idioms.note_floor(floor, value));
                Ok(floors)
            }
            Op::Function(Function::Round) => self.integers.rounded(&self.input(0), Rounding::HalfEven, Range::ALL),
            Op::Function(Function::Truncate) => self.quantised(&Levels::towards_zero()),
            Op::Quantise(levels) => self.quantised(levels),
            &Op::Reduce(kind @ (Reduction::Sum | Reduction::Max), axis) => {
                self.settle(0)?;
                let (input, axis) = (self.input(0), wiring::Axis::of(&self.source(0).shape, axis));
                if kind == Reduction::Max {
                    let runs = axis.runs().flatten().map(|index| input[index].clone()).collect_vec();
                    return self.integers.greatest(&runs, axis.length);
                }
                axis.runs().map(|run| self.weighted(run.map(|index| (1.0, &input[index])), 0.0)).collect()
            }
            Op::Linear => {
                self.settle(0)?;
                let (input, weights, biases) = (self.input(0), self.numbers(1), self.numbers(2));
                let neuron = |(row, (column, &bias)): (&[Real], (usize, &f64))| {
                    self.weighted(weights[column..].iter().copied().step_by(biases.len()).zip(row), bias)
                };
                input
                    .chunks(self.source(0).columns())
                    .cartesian_product(biases.iter().enumerate())
                    .map(neuron)
                    .collect()
            }
            Op::Convolution { windows, groups } => self.settle(0).and_then(|()| self.convolution(windows, *groups)),
            _ => fail!(
                "integers cannot follow it exactly. An early exit can have sums, products, comparisons, maxima, ReLUs \
                 and quantisers"
            ),
        }
    }

    fn weighted<'r>(&self, parts: impl Iterator<Item = (f64, &'r Real)> + Clone, bias: f64) -> Result<Real> {
        self.integers.budget.spend(&[parts.clone().map(|part| part.1.terms.len()).sum()])?;
        Ok(Real::sum(parts, bias))
    }

    /// The first input, plus `sign` times the second. A clip can wait until after a constant.
    fn pairs(&mut self, sign: f64) -> Result<Vec<Real>> {
        if [0, 1].iter().all(|&index| self.source(index).known().is_none()) {
            (0..2).try_for_each(|index| self.settle(index))?;
        }
        let (a, b) = (self.stretched(0), self.stretched(1));
        self.integers.budget.spend(&[a.iter().chain(&b).map(|real| real.terms.len()).sum()])?;
        Ok(added(&a, sign, &b))
    }

    fn times(&mut self, a: &[Real], b: &[Real]) -> Result<Vec<Real>> {
        self.integers.budget.spend(&[a.iter().chain(b).map(|real| real.terms.len()).sum()])?;
        let scaled =
            |(a, b): (&Real, &Real)| b.known().map(|b| a.affine(b, 0.0)).or(a.known().map(|a| b.affine(a, 0.0)));
        match izip!(a, b).map(scaled).collect() {
            Some(scaled) => Ok(scaled),
            None => self.integers.products(a, b),
        }
    }

    fn select(&mut self) -> Result<Vec<Real>> {
        let all = izip!(self.stretched(0), self.stretched(1), self.stretched(2));
        let chosen = all.map(|(condition, yes, no)| self.idioms.choice(&condition, &yes, &no)).collect_vec();
        if let Some(chosen) = chosen.iter().cloned().collect() {
            return Ok(chosen);
        }
        (0..3).try_for_each(|index| self.settle(index))?;
        let otherwise = self.stretched(2);
        let gaps = added(&self.stretched(1), -1.0, &otherwise);
        let spelled = added(&otherwise, 1.0, &self.times(&self.stretched(0), &gaps)?);
        Ok(izip!(chosen, spelled).map(|(chosen, spelled)| chosen.unwrap_or(spelled)).collect())
    }

    fn quantised(&mut self, levels: &Levels) -> Result<Vec<Real>> {
        let (input, mut total) = (self.input(0), vec![Real::constant(levels.offset); self.node.size()]);
        for piece in &levels.pieces {
            let moved = input.iter().map(|x| x.affine(piece.sign, piece.shift)).collect_vec();
            total =
                added(&total, piece.sign * levels.gain, &self.integers.rounded(&moved, levels.rounding, piece.range)?);
        }
        Ok(total)
    }

    fn convolution(&self, windows: &[Window], groups: usize) -> Result<Vec<Real>> {
        let (input, weights, biases) = (self.input(0), self.numbers(1), self.numbers(2));
        let (channels, row) = (self.source(0).columns(), weights.len() / biases.len());
        let (seen, taps) = (channels / groups, wiring::taps(windows, &self.source(0).shape));
        let neuron = |(taps, (output, &bias)): (&[Option<u32>], (usize, &f64))| {
            let first = output / (biases.len() / groups) * seen;
            let inside = izip!(taps, weights[output * row..][..row].chunks(seen));
            let inside =
                inside.filter_map(|(position, weights)| Some((weights, (*position)? as usize * channels + first)));
            self.weighted(inside.flat_map(|(weights, start)| weights.iter().copied().zip(&input[start..])), bias)
        };
        taps.chunks(row / seen).cartesian_product(biases.iter().enumerate()).map(neuron).collect()
    }
}

/// `a + sign * b`, value by value. One of a pair may wait for a clip only if the other is constant.
fn added(a: &[Real], sign: f64, b: &[Real]) -> Vec<Real> {
    let add = |(a, b): (&Real, &Real)| match (a.known(), b.known()) {
        (_, Some(b)) => a.affine(1.0, sign * b),
        (Some(a), _) => b.affine(sign, a),
        _ => Real::sum([(1.0, a), (sign, b)], 0.0),
    };
    izip!(a, b).map(add).collect()
}
