//! Fast, exact evaluation of many events.
//!
//! Values are held in `f64`, where the vector units are. That is exact, with sums in any order, because the
//! validator keeps them below 2^53.

mod forest;
mod kernel;
pub mod lanes;
mod single;

use rayon::prelude::*;

use crate::{
    Graph, Rounding,
    graph::{Op, Scale, Value, View},
};
use kernel::Kernel;
use lanes::{LANES, Lanes};

/// A block of events holds about this many [`Lanes`] in its widest tensor, so that it stays in the cache.
const CACHED: usize = 1 << 10;
/// Unless the weights do not fit the cache either. One pass over them then serves this many tiles.
const TILES_FOR_MANY_WEIGHTS: usize = 12;
const MANY_WEIGHTS: usize = 1 << 18;
/// The events that [`Evaluator::map`] holds the outputs of.
const PART: usize = 1 << 16;

/// A graph prepared for many events.
#[derive(Clone, Debug)]
pub struct Evaluator {
    /// One for each node.
    steps: Vec<Step>,
    buffers: usize,
    /// The runs of [`LANES`] events in a block.
    tiles: usize,
    /// A last requantisation, which is made in integers, since it may pass 2^53.
    last: Option<(Vec<Scale>, Rounding)>,
}

#[derive(Clone, Debug)]
struct Step {
    /// None if the buffer already holds the values.
    kernel: Option<Kernel>,
    operands: Vec<Value>,
    buffer: usize,
    size: usize,
}

impl Graph {
    /// Prepares the graph for many events.
    pub fn evaluator(&self) -> Evaluator {
        Evaluator::new(self)
    }
}

impl Evaluator {
    fn new(graph: &Graph) -> Self {
        let wide = graph.outputs().iter().any(|range| range.magnitude() >= 1 << 53);
        let last = match &graph.nodes()[graph.output().0].op {
            Op::Requantise { scales, rounding, .. } if wide => Some((scales.clone(), *rounding)),
            _ => None,
        };
        let mut last_read: Vec<usize> = (0..graph.nodes().len()).collect();
        for (index, node) in graph.nodes().iter().enumerate() {
            node.op.operands().iter().for_each(|operand| last_read[operand.0] = index);
        }
        // The last node that reads each buffer.
        let (mut steps, mut busy) = (Vec::<Step>::new(), Vec::new());
        for (index, node) in graph.nodes().iter().enumerate() {
            let (value, operands) = (Value(index), node.op.operands());
            let in_place = matches!(node.op, Op::View(View::Reshape(_), _)) || value == graph.output() && wide;
            let free = || busy.iter().position(|&until| until < index).unwrap_or(busy.len());
            let buffer = if in_place { steps[operands[0].0].buffer } else { free() };
            busy.resize(busy.len().max(buffer + 1), 0);
            busy[buffer] = last_read[index].max(busy[buffer]);
            let kernel = (!in_place && value != Value::INPUT).then(|| Kernel::new(graph, value));
            steps.push(Step { kernel, operands, buffer, size: graph.tensor(value).size() });
        }
        let size = graph.size();
        let tiles = match size.weights > MANY_WEIGHTS && size.macs > 16 * size.values {
            true => TILES_FOR_MANY_WEIGHTS.min((1 << 20) / size.widest),
            false => (CACHED / size.widest).min(32),
        };
        Self { steps, buffers: busy.len(), tiles: tiles.max(1), last }
    }

    /// The number of outputs per event.
    pub fn width(&self) -> usize {
        self.steps[self.steps.len() - 1].size
    }

    /// The outputs of all `events`, event after event, computed on every core. The events must lie in the
    /// inputs' ranges.
    pub fn evaluate(&self, events: &[i32]) -> Vec<i64> {
        let (features, width, block) = (self.steps[0].size, self.width(), self.tiles * LANES);
        let mut outputs = vec![0; events.len() / features * width];
        let blocks = outputs.par_chunks_mut(block * width).zip(events.par_chunks(block * features));
        blocks.with_min_len(2).for_each_init(
            || vec![Vec::new(); self.buffers],
            |buffers, (outputs, events)| {
                self.run(events, buffers, |_, _| ());
                let values = by_event(&buffers[self.steps[self.steps.len() - 1].buffer], width);
                outputs.iter_mut().zip(values).for_each(|(output, value)| *output = value as i64);
                if let Some((scales, rounding)) = &self.last {
                    outputs
                        .iter_mut()
                        .zip(scales.iter().cycle())
                        .for_each(|(x, scale)| *x = scale.apply(*x, *rounding));
                }
            },
        );
        outputs
    }

    /// One function of each event's outputs, in order, without keeping the outputs.
    pub fn map<T: Send>(&self, events: &[i32], function: impl Fn(&[i64]) -> T + Sync) -> Vec<T> {
        let mut results = Vec::with_capacity(events.len() / self.steps[0].size);
        for part in events.chunks(PART * self.steps[0].size) {
            results.par_extend(self.evaluate(part).par_chunks(self.width()).map(&function));
        }
        results
    }

    /// The values of each of the `wanted` nodes, event after event, computed on this thread. Each must be below 2^53.
    pub fn trace(&self, events: &[i32], wanted: &[Value]) -> Vec<Vec<f64>> {
        let (mut traces, mut buffers) = (vec![Vec::new(); wanted.len()], vec![Vec::new(); self.buffers]);
        for events in events.chunks(self.tiles * LANES * self.steps[0].size) {
            self.run(events, &mut buffers, |value, values| {
                let size = self.steps[value.0].size;
                for (trace, _) in traces.iter_mut().zip(wanted).filter(|(_, wanted)| **wanted == value) {
                    trace.extend(by_event(values, size).take(events.len() / self.steps[0].size * size));
                }
            });
        }
        traces
    }

    /// Computes one block, and shows each node's values to `observe`.
    fn run(&self, events: &[i32], buffers: &mut [Vec<Lanes>], mut observe: impl FnMut(Value, &[Lanes])) {
        let features = self.steps[0].size;
        let tiles = (events.len() / features).div_ceil(LANES);
        for (index, step) in self.steps.iter().enumerate() {
            let mut buffer = std::mem::take(&mut buffers[step.buffer]);
            buffer.resize(buffer.len().max(tiles * step.size), Lanes::default());
            let output = &mut buffer[..tiles * step.size];
            if let Some(kernel) = &step.kernel {
                let operands = step.operands.iter().map(|value| &self.steps[value.0]);
                let operands: Vec<&[Lanes]> = operands.map(|step| &buffers[step.buffer][..tiles * step.size]).collect();
                kernel.apply(&operands, tiles, output);
            } else if index == 0 {
                for (tile, events) in output.chunks_exact_mut(features).zip(events.chunks(LANES * features)) {
                    // Spare lanes repeat real events, so that they too stay in every range.
                    for (lane, event) in (0..LANES).zip(events.chunks_exact(features).cycle()) {
                        tile.iter_mut().zip(event).for_each(|(values, &value)| values.0[lane] = value.into());
                    }
                }
            }
            observe(Value(index), output);
            buffers[step.buffer] = buffer;
        }
    }
}

/// The values of tensors of `size`, event after event.
fn by_event(values: &[Lanes], size: usize) -> impl Iterator<Item = f64> {
    values.chunks_exact(size).flat_map(|tile| (0..LANES).flat_map(move |lane| tile.iter().map(move |x| x.0[lane])))
}
