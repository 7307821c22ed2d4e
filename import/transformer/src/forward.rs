//! The forward pass.

use ndarray::{Array1, Array2, ArrayView2, Axis, LinalgScalar, concatenate, linalg::general_mat_mul, s};
use rayon::prelude::*;

use crate::{Activation, Family, Linear, Norm, Positions, Transformer};

/// Rows of a product that one task computes. It is fixed, so that the threads change no bit.
const ROWS: usize = 384;

/// `left . right`, on every core.
pub fn product<A: LinalgScalar + Send + Sync>(left: ArrayView2<A>, right: ArrayView2<A>) -> Array2<A> {
    if right.ncols() == 1 {
        return left.dot(&right.column(0)).insert_axis(Axis(1));
    }
    let mut result = Array2::zeros((left.nrows(), right.ncols()));
    let tasks: Vec<_> = result.axis_chunks_iter_mut(Axis(0), ROWS).zip(left.axis_chunks_iter(Axis(0), ROWS)).collect();
    tasks.into_par_iter().for_each(|(mut rows, left)| general_mat_mul(A::one(), &left, &right, A::zero(), &mut rows));
    result
}

/// What a model computed on some sequences: a row per unit and a column per token.
#[derive(Default)]
pub struct Trace {
    /// The stream before each sublayer, and after the last.
    pub streams: Vec<Array2<f32>>,
    /// The inside of each block.
    pub blocks: Vec<BlockTrace>,
}

/// The inside of one block.
pub struct BlockTrace {
    /// After any rotation.
    pub queries: Array2<f32>,
    /// After any rotation.
    pub keys: Array2<f32>,
    /// The heads' outputs.
    pub heads: Array2<f32>,
    /// The neurons' sums.
    pub sums: Array2<f32>,
    /// The gated neurons' factors.
    pub factors: Option<Array2<f32>>,
}

impl BlockTrace {
    /// The neurons' outputs.
    pub fn neurons(&self, activation: Activation) -> Array2<f32> {
        let neurons = self.sums.mapv(|sum| activation.apply(sum));
        self.factors.iter().fold(neurons, |neurons, factors| neurons * factors)
    }
}

/// The keys and values of one sequence so far, for each block.
#[derive(Clone, Default)]
pub struct Cache(Vec<[Array2<f32>; 2]>);

impl Cache {
    fn len(&self) -> usize {
        self.0.first().map_or(0, |[keys, _]| keys.ncols())
    }

    fn extend(&mut self, block: usize, new: [Array2<f32>; 2]) -> [Array2<f32>; 2] {
        match self.0.get_mut(block) {
            None => self.0.push(new),
            Some(old) => *old = [0, 1].map(|part| concatenate![Axis(1), old[part], new[part]]),
        }
        self.0[block].clone()
    }
}

impl Linear {
    fn apply(&self, inputs: &Array2<f32>) -> Array2<f32> {
        product(self.weights.view(), inputs.view()) + self.bias.view().insert_axis(Axis(1))
    }
}

impl Transformer {
    /// The logits after each token of `sequences` (a row each), as a row per token.
    ///
    /// # Panics
    /// If a token is outside the vocabulary, or the sequences are empty or longer than the context.
    pub fn logits(&self, sequences: ArrayView2<u32>) -> Array2<f32> {
        let stream = self.normalise(&self.norm, &self.run(sequences, None, None));
        product(stream.t(), self.decoder().t())
    }

    /// Runs the blocks on `sequences`, and keeps what they compute. Panics as [`Self::logits`] does.
    pub fn trace(&self, sequences: ArrayView2<u32>) -> Trace {
        let mut trace = Trace::default();
        let last = self.run(sequences, None, Some(&mut trace));
        trace.streams.push(last);
        trace
    }

    /// Appends `tokens` to the sequence in `cache`, and gives the logits after the last of them.
    /// Panics as [`Self::logits`] does.
    pub fn next(&self, cache: &mut Cache, tokens: &[u32]) -> Array1<f32> {
        let stream = self.run(ndarray::aview1(tokens).insert_axis(Axis(0)), Some(cache), None);
        self.decoder().dot(&self.normalise(&self.norm, &stream).column(tokens.len() - 1).to_owned())
    }

    fn run(
        &self,
        sequences: ArrayView2<u32>,
        mut cache: Option<&mut Cache>,
        mut trace: Option<&mut Trace>,
    ) -> Array2<f32> {
        let (past, length) = (cache.as_ref().map_or(0, |cache| cache.len()), sequences.ncols());
        let positions: Vec<usize> = (0..sequences.len()).map(|token| past + token % length).collect();
        let mut stream = Array2::zeros((self.embedding.ncols(), sequences.len()));
        for ((mut column, &token), &position) in stream.columns_mut().into_iter().zip(&sequences).zip(&positions) {
            column.assign(&self.embedding.row(token as usize));
            if let Positions::Learned(table) = &self.positions {
                column += &table.row(position);
            }
        }
        let turns = self.turns(&positions);
        for (index, block) in self.blocks.iter().enumerate() {
            let (attention, feed_forward) = (&block.attention, &block.feed_forward);
            let inputs = self.normalise(&attention.norm, &stream);
            let [queries, keys] = [&attention.query, &attention.key].map(|part| self.turn(part.apply(&inputs), &turns));
            let mut known = [keys, attention.value.apply(&inputs)];
            if let Some(cache) = &mut cache {
                known = cache.extend(index, known);
            }
            let heads = self.attend(&queries, &known, past, length);
            let middle = attention.output.apply(&heads) + &stream;

            let inputs = self.normalise(&feed_forward.norm, &middle);
            let (sums, [keys, _]) = (feed_forward.sums.apply(&inputs), known);
            let factors = feed_forward.factors.as_ref().map(|factors| factors.apply(&inputs));
            let inside = BlockTrace { queries, keys, heads, sums, factors };
            let after = feed_forward.output.apply(&inside.neurons(self.activation)) + &middle;
            let before = std::mem::replace(&mut stream, after);
            if let Some(trace) = &mut trace {
                trace.streams.extend([before, middle]);
                trace.blocks.push(inside);
            }
        }
        stream
    }

    fn normalise(&self, norm: &Norm, stream: &Array2<f32>) -> Array2<f32> {
        let mean = |values: &Array2<f32>, power: i32| {
            let sums = values.fold_axis(Axis(0), 0.0, |sum, &value| sum + f64::from(value).powi(power));
            sums.mapv(|sum| (sum / values.nrows() as f64) as f32)
        };
        let centred = if self.family == Family::Gpt2 { stream - &mean(stream, 1) } else { stream.clone() };
        let size = (mean(&centred, 2) + self.epsilon).sqrt();
        centred / size * norm.gain.view().insert_axis(Axis(1)) + norm.bias.view().insert_axis(Axis(1))
    }

    /// The sine and cosine for each rotary frequency and token.
    fn turns(&self, positions: &[usize]) -> Array2<(f32, f32)> {
        let frequencies = if let Positions::Rotary(frequencies) = &self.positions { &frequencies[..] } else { &[] };
        let turn = |(pair, token): (usize, usize)| (frequencies[pair] * positions[token] as f32).sin_cos();
        Array2::from_shape_fn((frequencies.len(), positions.len()), turn)
    }

    /// Coordinate `i` of a head pairs with `i + head_width / 2`.
    fn turn(&self, mut heads: Array2<f32>, turns: &Array2<(f32, f32)>) -> Array2<f32> {
        if !turns.is_empty() {
            for head in heads.axis_chunks_iter_mut(Axis(0), self.head_width) {
                let (mut first, mut second) = head.split_at(Axis(0), turns.nrows());
                ndarray::azip!((x in &mut first, y in &mut second, &(sin, cos) in turns) {
                    (*x, *y) = (*x * cos - *y * sin, *y * cos + *x * sin);
                });
            }
        }
        heads
    }

    /// Each sequence has `length` queries, and `past` more keys and values before them.
    fn attend(&self, queries: &Array2<f32>, known: &[Array2<f32>; 2], past: usize, length: usize) -> Array2<f32> {
        let (width, span, shared) = (self.head_width, past + length, queries.nrows() / known[0].nrows());
        let mut heads = Array2::zeros(queries.dim());
        let tasks: Vec<_> = heads.axis_chunks_iter_mut(Axis(0), width).collect();
        tasks.into_par_iter().enumerate().for_each(|(head, mut outputs)| {
            for (sequence, mut outputs) in outputs.axis_chunks_iter_mut(Axis(1), length).enumerate() {
                let part = |index: usize, size: usize| index * size..(index + 1) * size;
                let [keys, values] =
                    [0, 1].map(|i| known[i].slice(s![part(head / shared, width), part(sequence, span)]));
                let mut scores = queries.slice(s![part(head, width), part(sequence, length)]).t().dot(&keys);
                for (token, row) in scores.outer_iter_mut().enumerate() {
                    let (mut seen, mut future) = row.split_at(Axis(0), past + token + 1);
                    let best = seen.fold(f32::NEG_INFINITY, |best, &score| best.max(score));
                    seen.mapv_inplace(|score| ((score - best) / (width as f32).sqrt()).exp());
                    seen /= seen.sum();
                    future.fill(0.0);
                }
                outputs.assign(&values.dot(&scores.t()));
            }
        });
        heads
    }
}
