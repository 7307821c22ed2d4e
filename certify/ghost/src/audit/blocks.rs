//! Makes a transformer smaller: fewer sublayers, heads and neurons, on a narrower stream.

use itertools::Itertools;
use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use phaze_transformer::{Block, Family, FeedForward, Linear, Positions, Shape, Transformer};

use super::Finding;
use super::agreement::Rigour;
use super::heads::Heads;
use super::neurons::{Outputs, Signals, Twin, multiple, reach};
use super::trace::{Trace, directions, moments, rank};
use crate::linalg::{Span, hartley, lengths, means, ranked, transposed};

/// The tokens on which most stretches of sublayers already show that they change the stream.
const GLANCE: usize = 8;
/// The stream's directions are found from about this many samples for each of its coordinates.
const SAMPLES: usize = 8;

/// A model with what it did on the probes.
pub struct Observed<'a> {
    model: &'a Transformer,
    trace: Trace,
    /// The stream between the sublayers, a row per token. LayerNorm ignores its mean, which is taken out.
    streams: Vec<Array2<f64>>,
    /// Whether the model has biases, so that constants can be moved into them.
    biased: bool,
    /// The directions of the stream, and the boundaries that they were found at.
    directions: Option<(Vec<usize>, Span)>,
}

enum Part {
    Attention(Box<Heads>),
    FeedForward(Box<FeedForward>),
}

/// What is needed of a model.
pub struct Reduced {
    pub shape: Shape,
    pub findings: Vec<Finding>,
    /// For each block, its attention and its feed-forward layer, if it has them.
    blocks: Vec<(Option<Heads>, Option<FeedForward>)>,
    /// What the sublayers before the first of those add to the stream.
    start: Array1<f32>,
}

/// The name and the number of units of each sublayer, and then of the stream.
pub fn layers(shape: Shape) -> Vec<(String, usize)> {
    let block =
        |index| [(format!("block {index} heads"), shape.heads), (format!("block {index} neurons"), shape.neurons)];
    (0..shape.blocks).flat_map(block).chain([("stream".into(), shape.width)]).collect()
}

impl<'a> Observed<'a> {
    /// Runs `model` on `sequences`, to be reduced at this `error`.
    pub fn new(model: &'a Transformer, sequences: ArrayView2<u32>, error: f64) -> Self {
        let mut trace = Trace::new(model, sequences, error);
        let centre = model.family == Family::Gpt2;
        let streams = trace.streams.drain(..).map(|stream| Signals::new(transposed(&stream), centre).rows).collect();
        Self { model, trace, streams, biased: model.biased().contains(&true), directions: None }
    }

    /// Whether it also serves for a greater `error`.
    pub fn serves(&self, error: f64) -> bool {
        error < self.trace.faintest
    }

    /// The constant that the sublayers from boundary `from` to boundary `to` add, if that is all they do.
    fn constant(&self, from: usize, to: usize, error: f64) -> Option<Array1<f32>> {
        let all = self.streams[from].nrows();
        let on = |tokens: usize| {
            let [before, after] = [from, to].map(|boundary| self.streams[boundary].slice(s![..tokens, ..]));
            let change = &after - &before;
            let constant = if self.biased { means(change.t()) } else { Array1::zeros(change.ncols()) };
            let missed = lengths((change - &constant).view()) / (lengths(after) + f64::MIN_POSITIVE);
            (missed.dot(&missed) <= error * error * all as f64).then(|| constant.mapv(|value| value as f32))
        };
        on(GLANCE.min(all)).and_then(|_| on(all))
    }

    pub fn reduce(&mut self, rigour: Rigour) -> Reduced {
        let (declared, last) = (self.model.shape(), self.streams.len() - 1);
        let (names, mut findings, mut parts) = (layers(declared), Vec::new(), Vec::new());
        let (mut start, mut boundaries, mut at) = (Array1::zeros(declared.width), vec![last], 0);
        while at < last {
            // Later sublayers may undo what earlier ones did, so the longest idle stretch goes.
            if let Some((end, constant)) =
                (at + 1..=last).rev().find_map(|end| Some((end, self.constant(at, end, rigour.error)?)))
            {
                *match parts.last_mut() {
                    Some(Part::Attention(heads)) => &mut heads.bias,
                    Some(Part::FeedForward(neurons)) => &mut neurons.output.bias,
                    None => &mut start,
                } += &constant;
                findings
                    .extend(names[at..end].iter().map(|(name, units)| Finding::gone(name.clone(), *units, "identity")));
                at = end;
                continue;
            }
            let (part, removed) = self.thin(at, rigour);
            findings.push(Finding::new(names[at].0.clone(), names[at].1, &removed));
            parts.push(part);
            boundaries.push(at);
            at += 1;
        }

        let mut blocks: Vec<(Option<Heads>, Option<FeedForward>)> = Vec::new();
        for part in parts {
            match (part, blocks.last_mut()) {
                (Part::Attention(heads), _) => blocks.push((Some(*heads), None)),
                (Part::FeedForward(neurons), Some((_, place @ None))) => *place = Some(*neurons),
                (Part::FeedForward(neurons), _) => blocks.push((None, Some(*neurons))),
            }
        }
        let needs = blocks.iter().filter_map(|(heads, _)| heads.as_ref().map(Heads::needs)).collect_vec();
        let [groups, shared, head_width] =
            [0, 1, 2].map(|size| needs.iter().map(|needs| needs[size]).fold(1, usize::max));
        let neurons = blocks.iter().filter_map(|(_, neurons)| neurons.as_ref()).map(|neurons| neurons.sums.bias.len());
        let (neurons, rank) = (neurons.fold(1, usize::max), self.rank(boundaries, rigour.error));
        let (count, heads) = (blocks.len().max(1), groups * shared);
        let shape = if self.model.family == Family::Gpt2 {
            // The mean takes one coordinate, and the heads must fill the stream.
            let heads = heads.max((rank + 1).div_ceil(head_width));
            Shape { blocks: count, width: heads * head_width, heads, groups: heads, head_width, neurons }
        } else {
            Shape { blocks: count, width: rank.max(1).next_multiple_of(heads), heads, groups, neurons, ..declared }
        };
        let unused = declared.width.saturating_sub(shape.width);
        findings.push(Finding::new(names[last].0.clone(), declared.width, &[(unused, "linear in others")]));
        Reduced { shape, findings, blocks, start }
    }

    fn thin(&self, sublayer: usize, Rigour { error, margin }: Rigour) -> (Part, [(usize, &'static str); 2]) {
        let (model, stream) = (self.model, &self.streams[sublayer + 1]);
        let (block, trace) = (&model.blocks[sublayer / 2], &self.trace.blocks[sublayer / 2]);
        // A few tokens have a huge stream, so the median sets the scale.
        let size = ranked(lengths(stream.view()), stream.nrows() / 2) / (stream.ncols() as f64).sqrt();
        if sublayer.is_multiple_of(2) {
            let heads = Heads::new(&block.attention, trace, (model.family, model.shape()), self.biased, size, error);
            let removed = heads.removed;
            return (Part::Attention(Box::new(heads)), removed);
        }
        let mut layer = block.feed_forward.clone();
        let sums = Signals::new(trace.sums.mapv(f64::from), true);
        let neurons = Signals::new(trace.neurons.mapv(f64::from), self.biased);
        let factors = trace.factors.as_ref().map(|factors| Signals::new(factors.mapv(f64::from), false).spread);
        let reach = reach(&sums, &neurons.spread, margin, |neuron, sum| {
            f64::from(model.activation.apply(sum as f32)) * factors.as_ref().map_or(1.0, |factors| factors[neuron])
        });
        let mut outputs = Outputs::new(transposed(&layer.output.weights), &Array1::from_elem(stream.ncols(), size));
        let mut twins = neurons.twins(&outputs.ranked(&reach), error, |_| true);
        outputs.merge(&twins, &neurons.mean);
        let idle = outputs.prune(&reach, &neurons.mean, error);
        if let Some(Linear { weights, bias }) = &mut layer.factors {
            // Gated neurons with one gate that write in one direction are one neuron, with their factors added.
            let along =
                |twin: Twin| multiple(outputs.weights.row(twin.copy), outputs.weights.row(twin.original), error);
            let same = |twin: Twin| {
                let shifted = (sums.mean[twin.copy] - sums.mean[twin.original]).abs() / sums.spread[twin.copy];
                (twin.gain - 1.0).abs().max(shifted) <= error && along(twin).is_some()
            };
            let split = sums.twins(&outputs.ranked(&reach), error, same);
            for (twin, gain) in split.iter().filter_map(|&twin| Some((twin, along(twin)? as f32))) {
                let moved = weights.row(twin.copy).to_owned();
                weights.row_mut(twin.original).scaled_add(gain, &moved);
                bias[twin.original] += gain * bias[twin.copy];
            }
            split.iter().for_each(|twin| outputs.remove(twin.copy, 0.0));
            twins.extend(split);
        }
        let kept = outputs.alive();
        layer.sums = layer.sums.select(&kept);
        layer.factors = layer.factors.map(|factors| factors.select(&kept));
        layer.output.weights = outputs.weights.select(Axis(0), &kept).t().mapv(|weight| weight as f32);
        layer.output.bias += &outputs.offset.mapv(|offset| offset as f32);
        (Part::FeedForward(Box::new(layer)), [(twins.len(), "copies"), (idle, "silent, unread or cancelled")])
    }

    /// The number of directions in which the stream moves at `boundaries`.
    fn rank(&mut self, boundaries: Vec<usize>, error: f64) -> usize {
        if self.directions.as_ref().is_none_or(|(known, _)| *known != boundaries) {
            let (tokens, width) = self.streams[0].dim();
            let stride = (tokens * boundaries.len() / (SAMPLES * width)).clamp(1, boundaries.len());
            let mut sum = Array2::zeros((width, width));
            for (index, &boundary) in boundaries.iter().enumerate() {
                sum += &moments(self.streams[boundary].slice(s![(index % stride).min(tokens - 1)..;stride, ..]));
            }
            self.directions = Some((boundaries, directions(&sum)));
        }
        self.directions.as_ref().map_or(0, |(_, span)| rank(span, error))
    }

    /// The model of the last [`Observed::reduce`].
    pub fn assemble(&self, Reduced { shape, blocks, start, .. }: Reduced) -> Transformer {
        let (model, width) = (self.model, self.model.shape().width);
        let empty = || Block::identity(model.family, Shape { width, ..shape });
        let block = |(heads, neurons): (Option<Heads>, Option<FeedForward>)| {
            let mut block = empty();
            heads.into_iter().for_each(|heads| heads.fill(&mut block.attention, shape));
            if let Some(FeedForward { norm, sums, factors, output }) = neurons {
                let (all, count) = (&mut block.feed_forward, sums.bias.len());
                for (all, part) in [(&mut all.sums, sums)].into_iter().chain(all.factors.as_mut().zip(factors)) {
                    all.weights.slice_mut(s![..count, ..]).assign(&part.weights);
                    all.bias.slice_mut(s![..count]).assign(&part.bias);
                }
                all.output.weights.slice_mut(s![.., ..count]).assign(&output.weights);
                (all.norm, all.output.bias) = (norm, output.bias);
            }
            block
        };
        let mut smaller = Transformer {
            head_width: shape.head_width,
            blocks: blocks.into_iter().map(block).pad_using(1, |_| empty()).collect(),
            embedding: model.embedding.clone(),
            positions: model.positions.clone(),
            norm: model.norm.clone(),
            decoder: model.decoder.clone(),
            config: model.config.clone(),
            ..*model
        };
        if let Positions::Learned(table) = &mut smaller.positions {
            *table += &start;
        } else if start.iter().any(|&value| value != 0.0) {
            smaller.decoder = Some(model.decoder().clone());
            smaller.embedding += &start;
        }
        if let Some((_, Span { basis, .. })) = self.directions.as_ref().filter(|_| shape.width != width) {
            // The first column of the Hartley matrix is the mean, which LayerNorm removes.
            let first = usize::from(model.family == Family::Gpt2);
            let count = basis.nrows().min(shape.width - first);
            let basis = hartley(shape.width).slice(s![.., first..first + count]).dot(&basis.slice(s![..count, ..]));
            smaller.change_basis(&basis.mapv(|entry| entry as f32));
        }
        smaller
    }
}
