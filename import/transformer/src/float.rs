//! The forward pass in float32.

use std::convert::Infallible;

use ndarray::{Array1, Array2, ArrayView2, Axis, LinalgScalar, concatenate, linalg::general_mat_mul, s};
use rayon::prelude::*;

use crate::pass::{Arithmetic, forward};
use crate::{Linear, Norm, Positions, Site, Transformer};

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

impl Transformer {
    /// The logits after each token of `sequences` (a row each), as a row per token.
    ///
    /// # Panics
    /// If a token is outside the vocabulary, or the sequences are empty or longer than the context.
    pub fn logits(&self, sequences: ArrayView2<u32>) -> Array2<f32> {
        self.decode(&self.watch(sequences, |_, _| ()))
    }

    /// The values at [`Site::Last`]. On the way `watcher` sees each tensor, and may change it.
    /// Panics as [`Self::logits`] does.
    pub fn watch(&self, sequences: ArrayView2<u32>, mut watcher: impl FnMut(Site, &mut Array2<f32>)) -> Array2<f32> {
        Floats { model: self, sequences: sequences.view(), past: 0, cache: None, watcher: &mut watcher }.run()
    }

    /// The logits of the values at [`Site::Last`], as a row per token.
    pub fn decode(&self, last: &Array2<f32>) -> Array2<f32> {
        product(last.t(), self.decoder().t())
    }

    /// Appends `tokens` to the sequence in `cache`, and gives the logits after the last of them.
    /// Panics as [`Self::logits`] does.
    pub fn next(&self, cache: &mut Cache, tokens: &[u32]) -> Array1<f32> {
        let (sequences, past) = (ndarray::aview1(tokens).insert_axis(Axis(0)), cache.len());
        let last = Floats { model: self, sequences, past, cache: Some(cache), watcher: &mut |_, _| () }.run();
        self.decoder().dot(&last.column(tokens.len() - 1).to_owned())
    }
}

/// One pass. A tensor has a row per unit and a column per token.
struct Floats<'a> {
    model: &'a Transformer,
    sequences: ArrayView2<'a, u32>,
    /// The tokens in the cache.
    past: usize,
    cache: Option<&'a mut Cache>,
    watcher: &'a mut dyn FnMut(Site, &mut Array2<f32>),
}

type Outcome = Result<Array2<f32>, Infallible>;

impl Floats<'_> {
    fn run(mut self) -> Array2<f32> {
        let (family, shape) = (self.model.family, self.model.shape());
        let Ok(last) = forward(&mut self, family, shape);
        last
    }

    fn position(&self, column: usize) -> usize {
        self.past + column % self.sequences.ncols()
    }
}

impl Arithmetic for Floats<'_> {
    type Tensor = Array2<f32>;
    type Error = Infallible;

    fn embed(&mut self) -> Outcome {
        let mut stream = Array2::zeros((self.model.embedding.ncols(), self.sequences.len()));
        for (index, (mut column, &token)) in stream.columns_mut().into_iter().zip(&self.sequences).enumerate() {
            column.assign(&self.model.embedding.row(token as usize));
            if let Positions::Learned(table) = &self.model.positions {
                column += &table.row(self.position(index));
            }
        }
        Ok(stream)
    }

    fn normalise(&mut self, stream: &Array2<f32>, centre: bool) -> Outcome {
        let mean = |values: &Array2<f32>, power: i32| {
            let sums = values.fold_axis(Axis(0), 0.0, |sum, &value| sum + f64::from(value).powi(power));
            sums.mapv(|sum| (sum / values.nrows() as f64) as f32)
        };
        let centred = if centre { stream - &mean(stream, 1) } else { stream.clone() };
        let size = (mean(&centred, 2) + self.model.epsilon).sqrt();
        Ok(centred / size)
    }

    fn map(&mut self, site: Site, inputs: &Array2<f32>) -> Outcome {
        let (norm, linear) = self.model.map_at(site);
        let mut values = inputs.clone();
        if let Some(Norm { gain, bias }) = norm {
            values = values * gain.view().insert_axis(Axis(1)) + bias.view().insert_axis(Axis(1));
        }
        if let Some(Linear { weights, bias }) = linear {
            values = product(weights.view(), values.view()) + bias.view().insert_axis(Axis(1));
        }
        Ok(values)
    }

    /// Coordinate `i` of a head pairs with `i + head_width / 2`.
    fn turn(&mut self, mut heads: Array2<f32>, _: usize) -> Outcome {
        let frequencies = self.model.positions.frequencies();
        let turn = |(pair, token): (usize, usize)| (frequencies[pair] * self.position(token) as f32).sin_cos();
        let turns = Array2::from_shape_fn((frequencies.len(), heads.ncols()), turn);
        for head in heads.axis_chunks_iter_mut(Axis(0), self.model.head_width) {
            let (mut first, mut second) = head.split_at(Axis(0), turns.nrows());
            ndarray::azip!((x in &mut first, y in &mut second, &(sin, cos) in &turns) {
                (*x, *y) = (*x * cos - *y * sin, *y * cos + *x * sin);
            });
        }
        Ok(heads)
    }

    fn attend(&mut self, block: usize, [queries, keys, values]: [Array2<f32>; 3]) -> Outcome {
        let mut known = [keys, values];
        if let Some(cache) = &mut self.cache {
            known = cache.extend(block, known);
        }
        let (past, length, width) = (self.past, self.sequences.ncols(), self.model.head_width);
        let (span, shared) = (past + length, queries.nrows() / known[0].nrows());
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
        Ok(heads)
    }

    fn activate(&mut self, sums: Array2<f32>) -> Outcome {
        Ok(sums.mapv_into(|sum| self.model.activation.apply(sum)))
    }

    fn multiply(&mut self, left: Array2<f32>, right: Array2<f32>) -> Outcome {
        Ok(left * right)
    }

    fn add(&mut self, left: Array2<f32>, right: Array2<f32>) -> Outcome {
        Ok(left + right)
    }

    fn settle(&mut self, site: Site, mut values: Array2<f32>) -> Outcome {
        (self.watcher)(site, &mut values);
        Ok(values)
    }
}
