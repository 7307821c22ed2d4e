//! Makes one attention sublayer smaller.

use itertools::{Itertools, izip};
use ndarray::{Array1, Array2, Axis, s};
use phaze_transformer::{Attention, Family, Linear, Norm, Shape};

use super::neurons::Signals;
use super::trace::BlockTrace;
use crate::linalg::{Span, lengths, transposed};

/// A head that is needed, with only the coordinates that it needs.
struct Head {
    /// The group whose keys and values it reads.
    group: usize,
    query: Linear,
    key: Linear,
    value: Linear,
    /// A row per coordinate of the value.
    output: Array2<f32>,
}

/// What is needed of an attention sublayer.
pub struct Heads {
    norm: Norm,
    heads: Vec<Head>,
    pub bias: Array1<f32>,
    /// The width that the scores are scaled for.
    scaled_for: usize,
    pub removed: [(usize, &'static str); 2],
}

/// A head that repeats no earlier one.
struct Original {
    index: usize,
    outputs: Signals,
    span: Span,
    /// From its coordinates, a row each, to the stream.
    weights: Array2<f64>,
}

fn single(values: &Array2<f64>) -> Array2<f32> {
    values.mapv(|value| value as f32)
}

fn combine(linear: &Linear, shares: &Array2<f64>) -> Linear {
    let shares = single(shares);
    Linear { weights: shares.t().dot(&linear.weights), bias: shares.t().dot(&linear.bias) }
}

impl Heads {
    /// `size` is the root mean square of the stream. With `biased`, constants may go to the bias.
    pub fn new(
        attention: &Attention,
        trace: &BlockTrace,
        (family, shape): (Family, Shape),
        biased: bool,
        size: f64,
        error: f64,
    ) -> Self {
        let units = |part: usize| Vec::from_iter(part * shape.head_width..(part + 1) * shape.head_width);
        let signals =
            |all: &Array2<f32>, part, centre| Signals::new(all.select(Axis(0), &units(part)).mapv(f64::from), centre);
        let (weights, mut bias) = (transposed(&attention.output.weights), attention.output.bias.mapv(f64::from));

        // A copy's outputs are linear in the original's, whatever basis its values are in.
        let mut originals: Vec<Original> = Vec::new();
        for index in 0..shape.heads {
            let (outputs, weights) = (signals(&trace.heads, index, biased), weights.select(Axis(0), &units(index)));
            bias += &outputs.mean.dot(&weights);
            let read = lengths(weights.view());
            let allowed = error * (lengths(outputs.rows.view()) * &read).pow2().sum().sqrt();
            let gives = |original: &&mut Original| {
                let missed =
                    |rows: usize| original.span.misses(outputs.rows.slice(s![..rows, ..])) * read.slice(s![..rows]);
                [1, shape.head_width].into_iter().all(|rows| missed(rows).pow2().sum().sqrt() < allowed)
            };
            if let Some(original) = originals.iter_mut().find(gives) {
                let moved = original.span.express(outputs.rows.view()).t().dot(&weights);
                izip!(&original.span.pivots, moved.outer_iter())
                    .for_each(|(&unit, row)| original.weights.row_mut(unit).scaled_add(1.0, &row));
            } else {
                let span = Span::new(outputs.rows.view(), Array1::ones(shape.head_width).view(), error / 100.0);
                originals.push(Original { index, outputs, span, weights });
            }
        }
        let copies = shape.heads - originals.len();
        originals.retain(|Original { outputs, weights, .. }| {
            let energy = (outputs.rows.dot(&outputs.rows.t()) * weights.dot(&weights.t())).sum();
            (energy / (outputs.rows.ncols() * shape.width) as f64).sqrt() > error * size
        });

        let head = |Original { index, outputs, mut weights, .. }| {
            let group = index / (shape.heads / shape.groups);
            let (mut query, mut key) = (attention.query.select(&units(index)), attention.key.select(&units(group)));
            let mut kept = Vec::from_iter(0..shape.head_width);
            // Rotary positions and shared keys fix the coordinates of a Llama head.
            if family == Family::Gpt2 {
                // A constant in the keys moves all scores of a query alike, so it does not matter.
                let (queries, keys) = (signals(&trace.queries, index, false), signals(&trace.keys, group, true));
                (query, key) = narrow([query, key], [queries, keys], error);
                let span = Span::new(outputs.rows.view(), lengths(weights.view()).view(), error);
                (weights, kept) = (span.express(outputs.rows.view()).t().dot(&weights), span.pivots);
            }
            bias -= &outputs.mean.select(Axis(0), &kept).dot(&weights);
            Head {
                group,
                query,
                key,
                value: attention.value.select(&units(group)).select(&kept),
                output: single(&weights),
            }
        };
        let heads = originals.into_iter().map(head).collect_vec();
        let removed = [(copies, "copies"), (shape.heads - copies - heads.len(), "unread or cancelled")];
        Self {
            norm: attention.norm.clone(),
            heads,
            bias: bias.mapv(|bias| bias as f32),
            scaled_for: shape.head_width,
            removed,
        }
    }

    fn groups(&self) -> impl Iterator<Item = &[Head]> {
        self.heads.chunk_by(|a, b| a.group == b.group)
    }

    /// The groups, the heads in a group and the coordinates in a head that it needs.
    pub fn needs(&self) -> [usize; 3] {
        let width = self.heads.iter().map(|head| head.query.bias.len().max(head.value.bias.len())).max();
        [self.groups().count(), self.groups().map(<[Head]>::len).max().unwrap_or(0), width.unwrap_or(0)]
    }

    /// Writes the heads into an `attention` of zeros that has room for them.
    pub fn fill(self, attention: &mut Attention, shape: Shape) {
        let scale = (shape.head_width as f32 / self.scaled_for as f32).sqrt();
        let place = |all: &mut Linear, index: usize, part: &Linear, scale: f32| {
            let rows = index * shape.head_width..index * shape.head_width + part.bias.len();
            all.weights.slice_mut(s![rows.clone(), ..]).scaled_add(scale, &part.weights);
            all.bias.slice_mut(s![rows]).scaled_add(scale, &part.bias);
        };
        for (group, heads) in self.groups().enumerate() {
            place(&mut attention.key, group, &heads[0].key, 1.0);
            place(&mut attention.value, group, &heads[0].value, 1.0);
            for (index, head) in (group * (shape.heads / shape.groups)..).zip(heads) {
                place(&mut attention.query, index, &head.query, scale);
                let start = index * shape.head_width;
                attention.output.weights.slice_mut(s![.., start..start + head.output.nrows()]).assign(&head.output.t());
            }
        }
        (attention.norm, attention.output.bias) = (self.norm, self.bias);
    }
}

/// A query and a key of fewer coordinates with the same scores. First the keys' coordinates are
/// expressed by some of them, then the queries'.
fn narrow([query, key]: [Linear; 2], [queries, keys]: [Signals; 2], error: f64) -> (Linear, Linear) {
    let span = Span::new(keys.rows.view(), queries.spread.view(), error);
    let shares = span.express(keys.rows.view());
    let (query, key, queries) = (combine(&query, &shares), key.select(&span.pivots), shares.t().dot(&queries.rows));
    let span = Span::new(queries.view(), keys.spread.select(Axis(0), &span.pivots).view(), error);
    (query.select(&span.pivots), combine(&key, &span.express(queries.view())))
}
