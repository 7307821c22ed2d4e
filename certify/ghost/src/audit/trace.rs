//! What a transformer computes on the probes, without the drift of its rounding.
//!
//! A hollow model's stream lies in a subspace, and its ghost weights may do anything outside it. They then amplify
//! whatever rounding has put there, sublayer after sublayer, until copies no longer look alike. So the stream is put
//! back into its subspace after every sublayer, while what has strayed is still far below any real signal.

use ndarray::{Array1, Array2, ArrayView2, s};
use phaze_transformer::{Part, Site, Transformer, product};

use crate::linalg::{Span, column, lengths, transposed};

/// A direction with less of the greatest one's variance is float32 rounding.
const ROUNDING: f64 = 1e-12;

/// A row per unit and a column per token.
pub struct Trace {
    /// The stream before each sublayer, and after the last.
    pub streams: Vec<Array2<f32>>,
    pub blocks: Vec<BlockTrace>,
    /// The least part of the stream that was taken for a signal. Any smaller error gives the same trace.
    pub faintest: f64,
}

/// The inside of one block.
#[derive(Clone, Default)]
pub struct BlockTrace {
    pub queries: Array2<f32>,
    pub keys: Array2<f32>,
    pub heads: Array2<f32>,
    pub sums: Array2<f32>,
    pub factors: Option<Array2<f32>>,
    pub neurons: Array2<f32>,
}

impl Trace {
    /// A part of the stream that leaves its subspace counts as rounding if it is below `error` of the stream.
    pub fn new(model: &Transformer, sequences: ArrayView2<u32>, error: f64) -> Self {
        let (mut streams, mut blocks) = (Vec::new(), vec![BlockTrace::default(); model.blocks.len()]);
        let mut subspace = Subspace::new(model.shape().width, error);
        model.watch(sequences, |site, values| match site {
            _ if site.is_stream() => {
                subspace.steady(values);
                streams.push(values.clone());
            }
            Site::Block(index, Part::Queries) => blocks[index].queries = values.clone(),
            Site::Block(index, Part::Keys) => blocks[index].keys = values.clone(),
            Site::Block(index, Part::Heads) => blocks[index].heads = values.clone(),
            Site::Block(index, Part::Sums) => blocks[index].sums = values.clone(),
            Site::Block(index, Part::Factors) => blocks[index].factors = Some(values.clone()),
            Site::Block(index, Part::Neurons) => blocks[index].neurons = values.clone(),
            _ => (),
        });
        Self { streams, blocks, faintest: subspace.faintest }
    }
}

/// The directions that the stream has moved in so far.
struct Subspace {
    error: f64,
    /// Of the streams that brought new directions.
    moments: Array2<f64>,
    /// Orthonormal rows.
    basis: Array2<f32>,
    faintest: f64,
}

impl Subspace {
    fn new(width: usize, error: f64) -> Self {
        Self { error, moments: Array2::zeros((width, width)), basis: Array2::zeros((0, width)), faintest: f64::MAX }
    }

    fn project(&self, stream: &Array2<f32>) -> Array2<f32> {
        product(self.basis.t(), product(self.basis.view(), stream.view()).view())
    }

    /// Takes the rounding out of `stream`. Whatever else it has outside the subspace makes that grow.
    fn steady(&mut self, stream: &mut Array2<f32>) {
        if self.basis.is_square() {
            return;
        }
        let (inside, tokens) = (self.project(stream), transposed(stream));
        let strays = lengths((&tokens - transposed(&inside)).view()) / (lengths(tokens.view()) + f64::MIN_POSITIVE);
        let stray = (strays.dot(&strays) / strays.len() as f64).sqrt();
        if stray <= self.error {
            *stream = inside;
            return;
        }
        self.moments += &moments(tokens.view());
        let span = directions(&self.moments);
        let count = rank(&span, self.error);
        self.faintest = span.sizes[..count].iter().fold(self.faintest.min(stray), |least, size| least.min(size.sqrt()));
        self.basis = span.basis.slice(s![..count, ..]).mapv(|entry| entry as f32);
        if !self.basis.is_square() {
            *stream = self.project(stream);
        }
    }
}

/// The second moments of `samples`, a row each. All count alike, however long they are.
pub fn moments(samples: ArrayView2<f64>) -> Array2<f64> {
    let samples = &samples / &column(&(lengths(samples) + f64::MIN_POSITIVE));
    product(samples.t(), samples.view())
}

/// The directions of samples with these `moments`. Their sizes are variances, against that of a typical coordinate.
pub fn directions(moments: &Array2<f64>) -> Span {
    let scaled = moments / (moments.diag().mean().unwrap_or(0.0) + f64::MIN_POSITIVE);
    Span::new(scaled.view(), Array1::ones(moments.nrows()).view(), ROUNDING)
}

/// The number of `directions` in which the samples move by more than `error`.
pub fn rank(directions: &Span, error: f64) -> usize {
    directions.sizes.iter().filter(|&&size| size > error * error).count()
}
