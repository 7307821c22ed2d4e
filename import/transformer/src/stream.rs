//! Changes of the stream's coordinates.

use ndarray::{Array1, Array2, Axis};

use crate::{Block, Family, Linear, Norm, Positions, Transformer, product};

/// A sublayer as the stream sees it.
pub struct Sublayer<'a> {
    /// Comes before the readers.
    pub norm: &'a mut Norm,
    /// The maps from the normalised stream.
    pub readers: Vec<&'a mut Linear>,
    /// The map whose output is added to the stream.
    pub writer: &'a mut Linear,
}

impl Block {
    /// Attention, then the feed-forward layer.
    pub fn sublayers(&mut self) -> [Sublayer<'_>; 2] {
        let (first, second) = (&mut self.attention, &mut self.feed_forward);
        let readers = [&mut second.sums].into_iter().chain(&mut second.factors).collect();
        [
            Sublayer {
                norm: &mut first.norm,
                readers: vec![&mut first.query, &mut first.key, &mut first.value],
                writer: &mut first.output,
            },
            Sublayer { norm: &mut second.norm, readers, writer: &mut second.output },
        ]
    }
}

impl Transformer {
    /// The embedding and any learned positions: the tables whose rows start the stream.
    pub fn tables(&mut self) -> impl Iterator<Item = &mut Array2<f32>> {
        let positions = if let Positions::Learned(table) = &mut self.positions { Some(table) } else { None };
        [&mut self.embedding].into_iter().chain(positions)
    }

    /// Restates the stream in new coordinates, one per row of `basis`. This unties the decoder.
    ///
    /// The logits stay if `basis` keeps the length of every stream that occurs. In the GPT-2
    /// family that is asked only of streams less their mean, whose images must have no mean either.
    pub fn change_basis(&mut self, basis: &Array2<f32>) {
        // Normalisation divides by the root mean square, so that is what must not change.
        let (width, scale) = (basis.nrows(), (basis.nrows() as f32 / basis.ncols() as f32).sqrt());
        let writing = basis * scale;
        let reading = |norm: &Norm| basis * &norm.gain / scale;
        let mut decoder = product(self.decoder().view(), reading(&self.norm).t());
        let norm = std::mem::replace(&mut self.norm, Norm::plain(width));
        if self.family == Family::Gpt2 {
            // The decoder has no bias. LayerNorm leaves the mean unused, so the mean carries it.
            let means: Array1<f32> = (self.decoder().dot(&norm.bias) - decoder.sum_axis(Axis(1))) / width as f32;
            decoder += &means.insert_axis(Axis(1));
            self.norm.bias.fill(1.0);
        }
        self.decoder = Some(decoder);
        self.tables().for_each(|table| *table = product(table.view(), writing.t()));
        for Sublayer { norm, readers, writer } in self.blocks.iter_mut().flat_map(Block::sublayers) {
            let reading = reading(norm);
            for reader in readers {
                reader.bias += &reader.weights.dot(&norm.bias);
                reader.weights = product(reader.weights.view(), reading.t());
            }
            *norm = Norm::plain(width);
            *writer =
                Linear { weights: product(writing.view(), writer.weights.view()), bias: writing.dot(&writer.bias) };
        }
    }
}
