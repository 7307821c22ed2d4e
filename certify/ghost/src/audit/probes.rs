//! The inputs on which a dense network is watched.

use itertools::Itertools;
use ndarray::{Array1, Array2, ArrayView2, Axis, concatenate};
use phaze_net::random::seeded;
use phaze_onnx::FloatNetwork;
use rand::{Rng, seq::index};
use rand_distr::StandardNormal;

use super::layers::logits;
use crate::linalg::{column, lengths, ranked};

/// A pass over one half of the probes takes about this many multiply-accumulates,
const WORK: usize = 10_000_000_000;
/// but has between this many probes
const FEWEST: usize = 2048;
/// and this many.
const MOST: usize = 1 << 14;
/// Fewer different events leave too many honest neurons silent, so generated probes join them.
const FEWEST_EVENTS: usize = 512;
/// The spread of a classifier's logits on its own data, roughly.
const LOGIT_SPREAD: f64 = 3.0;

/// Two halves, with a row per probe and none in common.
pub struct Probes {
    /// To find a smaller model on.
    pub fit: Array2<f64>,
    /// To confirm it on.
    pub fresh: Array2<f64>,
    pub generated: bool,
}

impl Probes {
    /// Draws from `events`, a row each, of which there may be none.
    pub fn new<A: Copy + Into<f64>>(network: &FloatNetwork, events: ArrayView2<A>, seed: u64) -> Self {
        let (rng, count) = (&mut seeded(seed), 2 * (WORK / network.macs()).clamp(FEWEST, MOST));
        let drawn = index::sample(rng, events.nrows(), events.nrows().min(4 * count)).into_iter();
        let bits = |&row: &usize| events.row(row).iter().map(|&value| value.into().to_bits()).collect_vec();
        let rows = drawn.unique_by(bits).take(count).collect_vec();
        let mut probes =
            Array2::from_shape_fn((rows.len(), events.ncols()), |(row, input)| events[[rows[row], input]].into());
        let generated = rows.len() < FEWEST_EVENTS;
        if generated {
            probes = concatenate![Axis(0), probes, generate(network, count - rows.len(), rng)];
        }
        let half = |first: isize| probes.slice(ndarray::s![first..;2, ..]).to_owned();
        Self { fit: half(0), fresh: half(1), generated }
    }
}

/// Gaussian probes where the network's own data are likely to lie. Scaling is folded into its
/// weights, so they are all there is to go by.
pub fn generate(network: &FloatNetwork, count: usize, rng: &mut impl Rng) -> Array2<f64> {
    let first = &network.layers[0];
    let inverse = |length: f64| if length > 0.0 { length.recip() } else { 0.0 };
    // Features are taken to matter equally, through neurons weighted by how much they are read.
    let read = network.layers.get(1).map_or(Array1::ones(first.bias.len()), |next| lengths(next.weights.t()));
    let units = lengths((&first.weights * &column(&read)).t()).mapv(inverse);
    let weights = &first.weights * &units;
    let used = (lengths(weights.view()) * read).iter().positions(|&size| size > 0.0).collect_vec();
    let (weights, bias) = (weights.select(Axis(0), &used), first.bias.select(Axis(0), &used));
    let norms = lengths(weights.view());
    let (centre, distance) = centre(&(weights / column(&norms)), &(bias / norms));

    let mut noise = Array2::from_shape_simple_fn((count, units.len()), || rng.sample::<f64, _>(StandardNormal));
    noise.outer_iter_mut().for_each(|mut probe| probe *= rng.random_range(0.5..1.25));
    let place = |noise: ArrayView2<f64>, radius: f64| (&noise * radius + &centre) * &units;
    let spread = |octave: f64| {
        let logits = logits(network, place(noise.slice(ndarray::s![..32, ..]), octave.exp2()).view());
        logits.var_axis(Axis(0), 0.0).mean().unwrap_or(0.0).sqrt()
    };
    // Quantisers bound the logits, perhaps below the usual spread.
    let (mut low, mut high) = (-40.0, 40.0);
    let target = LOGIT_SPREAD.min(spread(high) / 2.0);
    for _ in 0..9 {
        let middle = f64::midpoint(low, high);
        *(if spread(middle) < target { &mut low } else { &mut high }) = middle;
    }
    place(noise.view(), high.exp2().max(8.0 * distance))
}

/// The point that the kinks `normals . x + offsets = 0` pass closest to, and the distance within
/// which a tenth of them do. Training puts kinks through the data; far ones have little say.
fn centre(normals: &Array2<f64>, offsets: &Array1<f64>) -> (Array1<f64>, f64) {
    let (count, mut centre) = (normals.nrows(), Array1::zeros(normals.ncols()));
    if count == 0 {
        return (centre, 0.0);
    }
    for _ in 0..10 {
        let distances = normals.dot(&centre) + offsets;
        let near = 4.0 * ranked(distances.abs(), count / 4) + f64::MIN_POSITIVE;
        let say = distances.mapv(|distance| (1.0 + (distance / near).powi(2)).powi(-2));
        // Conjugate gradients on the weighted least squares.
        let pull = |distances: Array1<f64>| normals.t().dot(&(distances * &say));
        let mut residual = -pull(distances);
        let (mut direction, start) = (residual.clone(), residual.dot(&residual));
        for _ in 0..8 {
            let (size, bent) = (residual.dot(&residual), pull(normals.dot(&direction)));
            if size <= 1e-12 * start {
                break;
            }
            let step = size / direction.dot(&bent);
            centre.scaled_add(step, &direction);
            residual.scaled_add(-step, &bent);
            direction = direction * (residual.dot(&residual) / size) + &residual;
        }
    }
    let distance = ranked((normals.dot(&centre) + offsets).abs(), count / 10);
    (centre, distance)
}
