//! What the students read: the event or the trunk's activations, narrowed to a few bits if they need that.

use ndarray::Array2;
use phaze_net::{
    Error, Events, Feature, Graph, Layer, Neuron, Range, Rounding,
    graph::{Builder, Node, Op, Value},
};
use rayon::prelude::*;

use crate::{
    network::maths::gather,
    part::{Part, numbered},
};

/// An offset costs an adder on the critical path, so it must cut the error by this factor.
const OFFSET_GAIN: u64 = 3;
/// The events that scales and offsets are fitted to.
const SAMPLE: usize = 8192;
/// The bulk of a feature leaves out one event in so many at either end.
const BULK: usize = 1000;

/// The start of an early exit's graph. Its last node is what the students read.
#[derive(Clone)]
pub(crate) struct Front {
    pub builder: Builder,
    /// The name of each of its outputs.
    pub names: Vec<String>,
}

impl Front {
    /// The event, and then the layers of the `trunk`.
    pub fn new(features: &[Feature], trunk: &[Layer]) -> Result<Self, Error> {
        let name = |(index, feature): (usize, &Feature)| feature.name.clone().unwrap_or_else(|| format!("x{index}"));
        let mut names: Vec<String> = features.iter().enumerate().map(name).collect();
        let op = Op::Input(features.iter().map(|feature| feature.format.range).collect());
        let mut builder = Builder::from(Graph::new(vec![Node { name: "input".into(), columns: names.clone(), op }])?);
        for (index, layer) in trunk.iter().enumerate() {
            let input = builder.last();
            layer.push_to(&mut builder, &format!("trunk{index}"), input)?;
            names = numbered("trunk", layer.neurons.len());
        }
        Ok(Self { builder, names })
    }

    /// A whole `graph` as the start of another.
    pub fn of(graph: Graph) -> Self {
        Self { names: numbered("x", graph.outputs().len()), builder: graph.into() }
    }

    pub fn output(&self) -> Value {
        self.builder.last()
    }

    /// The sorted values of each output, for the first of `events`.
    fn columns(&self, events: &Events) -> Result<Vec<Vec<i64>>, Error> {
        let sample = &events.values()[..events.len().min(SAMPLE) * events.width()];
        let values = self.builder.clone().finish()?.evaluator().evaluate(sample);
        let column = |column: usize| {
            let mut values: Vec<i64> = values.iter().skip(column).step_by(self.names.len()).copied().collect();
            values.sort_unstable();
            values
        };
        Ok((0..self.names.len()).into_par_iter().map(column).collect())
    }

    /// Narrows each output to so many `bits`. Each takes the shift and clamp with the least absolute error on
    /// `events`, so that a long tail cannot set the scale.
    pub fn narrowed(mut self, events: &Events, bits: u32) -> Result<Self, Error> {
        let neurons: Vec<Neuron> = self.columns(events)?.par_iter().map(|values| narrowing(values, bits)).collect();
        let input = self.output();
        let mut part = Part::new(&mut self.builder, "inputs");
        let moved = part.offset(input, neurons.iter().map(|neuron| neuron.bias).collect())?;
        part.scale(moved, neurons.iter().map(Neuron::scale).collect(), &self.names)?;
        Ok(self)
    }

    /// Its outputs for `events`, each brought to 16 bits by `convert`, which is also given the output's index.
    pub fn inputs(&self, events: &[i32], convert: impl Fn(usize, i64) -> i16) -> Result<Inputs, Error> {
        let (graph, width) = (self.builder.clone().finish()?, self.names.len());
        let (evaluator, mut values) =
            (graph.evaluator(), Vec::with_capacity(events.len() / graph.inputs().len() * width));
        for part in events.chunks(SAMPLE * graph.inputs().len()) {
            values.extend(
                evaluator.evaluate(part).into_iter().zip((0..width).cycle()).map(|(x, index)| convert(index, x)),
            );
        }
        Ok(Inputs { width, values })
    }
}

/// The range of `sorted` values without one in so `many` at either end.
fn without_ends(sorted: &[i64], many: usize) -> Range {
    let tail = sorted.len() / many;
    Range::new(sorted[tail], sorted[sorted.len() - 1 - tail])
}

fn narrowing(sorted: &[i64], bits: u32) -> Neuron {
    let bulk = without_ends(sorted, BULK);
    let middle = bulk.lo.midpoint(bulk.hi);
    let widest = Range::new(sorted[0], sorted[sorted.len() - 1]).bits();
    let candidates = (0..=widest).flat_map(|shift| {
        let plain = |signed| Neuron { shift, clamp: Range::of_bits(bits, signed), ..Neuron::IDENTITY };
        [plain(false), plain(true), Neuron { bias: -(middle >> shift << shift), ..plain(true) }]
    });
    let error = |neuron: &Neuron| {
        let restored =
            |value| (neuron.activate(value, Rounding::Floor) << neuron.shift) + (1 << neuron.shift) / 2 - neuron.bias;
        let error: u64 = sorted.iter().map(|&value| restored(value).abs_diff(value)).sum();
        error * if neuron.bias == 0 { 1 } else { OFFSET_GAIN }
    };
    candidates.min_by_key(error).expect("there are candidates")
}

/// Brings values of any scale and offset to 16 bits, for a network in training that reads them at their full width.
pub(crate) struct Gauge {
    /// What is taken from each value.
    pub centres: Vec<i64>,
    /// The bits that it is then shifted right by, or left if they are negative.
    pub shifts: Vec<i32>,
}

impl Gauge {
    /// One that spreads the bulk of each output of `front` over 14 bits.
    pub fn new(front: &Front, events: &Events) -> Result<Self, Error> {
        let fit = |sorted: &Vec<i64>| {
            let (core, bulk) = (without_ends(sorted, 20), without_ends(sorted, BULK));
            // A long tail must not squeeze the core, and a feature that is mostly constant has none.
            let reach = core.span() as i64;
            let near = Range::new(bulk.lo.max(core.lo - reach), bulk.hi.min(core.hi + reach));
            let range =
                [near, bulk].into_iter().find(|range| range.span() > 0).unwrap_or(without_ends(sorted, usize::MAX));
            (range.lo.midpoint(range.hi), range.span().max(1).ilog2() as i32 - 13)
        };
        let (centres, shifts) = front.columns(events)?.iter().map(fit).unzip();
        Ok(Self { centres, shifts })
    }

    /// The outputs of `front` for `events`. Those far beyond the bulk saturate.
    pub fn read(&self, front: &Front, events: &[i32]) -> Result<Inputs, Error> {
        let units: Vec<f64> = self.shifts.iter().map(|&shift| 2f64.powi(-shift)).collect();
        front.inputs(events, |index, value| {
            ((value - self.centres[index]) as f64 * units[index]).round_ties_even() as i16
        })
    }
}

/// Events as a student sees them in training.
pub(crate) struct Inputs {
    width: usize,
    values: Vec<i16>,
}

impl Inputs {
    pub fn len(&self) -> usize {
        self.values.len() / self.width
    }

    /// The `chosen` events: a row per input, and a column per event.
    pub fn batch(&self, chosen: &[usize]) -> Array2<f32> {
        gather(&self.values, self.width, chosen)
    }
}
