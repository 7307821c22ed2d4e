//! Neurons that repeat others or go unread, in a dense layer or a transformer's feed-forward layer.

use itertools::Itertools;
use ndarray::{Array1, Array2, ArrayView1, Zip};
use phaze_net::random::seeded;
use rand::Rng;
use rand_distr::StandardNormal;

use crate::linalg::{column, lengths, means};

/// The random projections that screen pairs of rows.
const KEYS: usize = 8;
/// A key differs by at most this many times the rows' distance, all but always.
const SCREEN: f64 = 5.0;
/// The part of what a neuron could give beyond the probes that counts as its typical output.
const UNSEEN: f64 = 0.1;

/// One value per neuron and probe.
pub struct Signals {
    /// A row per neuron, less its mean.
    pub rows: Array2<f64>,
    pub mean: Array1<f64>,
    /// The root mean square of each row.
    pub spread: Array1<f64>,
}

/// `rows[copy]` is `gain` times `rows[original]`.
#[derive(Clone, Copy)]
pub struct Twin {
    pub copy: usize,
    pub original: usize,
    pub gain: f64,
}

impl Signals {
    /// Without `centre` the means count as zero, for a layer that has no bias to take them.
    pub fn new(mut rows: Array2<f64>, centre: bool) -> Self {
        let mean = if centre { means(rows.view()) } else { Array1::zeros(rows.nrows()) };
        rows -= &column(&mean);
        let spread = lengths(rows.view()) / (rows.ncols() as f64).sqrt();
        Self { rows, mean, spread }
    }

    /// The least and the greatest value of a row.
    pub fn range(&self, row: usize) -> (f64, f64) {
        let (least, most) = self.rows.row(row).fold((f64::MAX, f64::MIN), |(a, b), &x| (a.min(x), b.max(x)));
        (self.mean[row] + least, self.mean[row] + most)
    }

    /// Whether the sums of `twin` are multiples with their means too, and so cross zero together.
    pub fn same_kink(&self, Twin { copy, original, gain }: Twin, error: f64) -> bool {
        let Self { mean, spread, .. } = self;
        (mean[copy] - gain * mean[original]).abs() <= error * (spread[copy] + mean[copy].abs() / 64.0)
    }

    /// Those of `candidates` that are a multiple of an earlier one, within `error` of their size.
    pub fn twins(&self, candidates: &[usize], error: f64, accept: impl Fn(Twin) -> bool) -> Vec<Twin> {
        let (rng, probes) = (&mut seeded(0), self.rows.ncols());
        let directions = Array2::from_shape_simple_fn((probes, KEYS), || rng.sample::<f64, _>(StandardNormal));
        let keys = (self.rows.dot(&directions) / column(&self.spread) / (probes as f64).sqrt()).abs();
        let (window, mut originals, mut twins) = (SCREEN * error, Vec::<usize>::new(), Vec::new());
        for &copy in candidates.iter().filter(|&&row| self.spread[row] > 0.0) {
            // The originals stay sorted by their first key.
            let place = |offset: f64| originals.partition_point(|&row| keys[[row, 0]] < keys[[copy, 0]] + offset);
            let screened = |row: &&usize| (1..KEYS).all(|key| (keys[[**row, key]] - keys[[copy, key]]).abs() <= window);
            let twin = |&original: &usize| {
                let gain = multiple(self.rows.row(copy), self.rows.row(original), error)?;
                Some(Twin { copy, original, gain }).filter(|&twin| accept(twin))
            };
            match originals[place(-window)..place(window)].iter().filter(screened).find_map(twin) {
                Some(twin) => twins.push(twin),
                None => originals.insert(place(0.0), copy),
            }
        }
        twins
    }
}

/// The factor that turns `original` into `copy`, if one does within `error` of its length.
pub fn multiple(copy: ArrayView1<f64>, original: ArrayView1<f64>, error: f64) -> Option<f64> {
    let gain = copy.dot(&original) / original.dot(&original);
    let missed = Zip::from(copy).and(original).fold(0.0, |sum, copy, original| sum + (copy - gain * original).powi(2));
    (missed <= error * error * copy.dot(&copy)).then_some(gain)
}

/// The weights from a layer's neurons to the next sums, while neurons are being removed.
pub struct Outputs {
    /// A row per neuron.
    pub weights: Array2<f64>,
    /// What the removed neurons add to the next biases.
    pub offset: Array1<f64>,
    alive: Vec<bool>,
    /// The inverse of each next sum's spread.
    sensitivity: Array1<f64>,
}

impl Outputs {
    pub fn new(weights: Array2<f64>, spreads: &Array1<f64>) -> Self {
        let (offset, alive) = (Array1::zeros(weights.ncols()), vec![true; weights.nrows()]);
        Self { weights, offset, alive, sensitivity: spreads.mapv(|spread| spread.max(1e-100).recip()) }
    }

    /// The neurons that are left, in order.
    pub fn alive(&self) -> Vec<usize> {
        self.alive.iter().positions(|&alive| alive).collect()
    }

    /// How much one unit through `weights` moves the next sum that it moves most, in its spreads.
    pub fn effect(&self, weights: ArrayView1<f64>) -> f64 {
        Zip::from(weights).and(&self.sensitivity).fold(0.0, |most, weight, unit| (weight * unit).abs().max(most))
    }

    /// The neurons that are left, with outputs of size `reach`, the most telling first.
    pub fn ranked(&self, reach: &Array1<f64>) -> Vec<usize> {
        let effects =
            self.alive().into_iter().map(|neuron| (neuron, reach[neuron] * self.effect(self.weights.row(neuron))));
        effects.sorted_by(|a, b| b.1.total_cmp(&a.1)).map(|(neuron, _)| neuron).collect()
    }

    /// Replaces a neuron by a constant.
    pub fn remove(&mut self, neuron: usize, constant: f64) {
        self.offset.scaled_add(constant, &self.weights.row(neuron));
        self.alive[neuron] = false;
    }

    /// Lets each original do its copy's work. `mean` holds the neurons' mean outputs.
    pub fn merge(&mut self, twins: &[Twin], mean: &Array1<f64>) {
        for &Twin { copy, original, gain } in twins {
            let moved = self.weights.row(copy).to_owned();
            self.weights.row_mut(original).scaled_add(gain, &moved);
            self.remove(copy, mean[copy] - gain * mean[original]);
        }
    }

    /// Replaces neurons by their means, the least telling first, while no next sum moves by more
    /// than `error` of its spread. One neuron stays. Returns how many went.
    pub fn prune(&mut self, reach: &Array1<f64>, mean: &Array1<f64>, error: f64) -> usize {
        let (mut spent, mut count) = (Array1::<f64>::zeros(self.offset.len()), 0);
        for neuron in self.ranked(reach).into_iter().skip(1).rev() {
            let total = (&self.weights.row(neuron) * &self.sensitivity * reach[neuron]).pow2() + &spent;
            if total.iter().any(|&variance| variance > error * error) {
                break;
            }
            self.remove(neuron, mean[neuron]);
            (spent, count) = (total, count + 1);
        }
        count
    }
}

/// The size of each neuron's output: its `spread` on the probes, or a part of what `output` (of a
/// neuron and a sum) gives `margin` deviations beyond them. So a neuron that seldom fires is kept.
pub fn reach(sums: &Signals, spread: &Array1<f64>, margin: f64, output: impl Fn(usize, f64) -> f64) -> Array1<f64> {
    let reach = |(neuron, spread): (usize, &f64)| {
        let ((least, most), stray) = (sums.range(neuron), margin * sums.spread[neuron]);
        let beyond = |edge: f64, stray: f64| (output(neuron, edge + stray) - output(neuron, edge)).abs();
        spread.max(UNSEEN * beyond(most, stray).max(beyond(least, -stray)))
    };
    spread.iter().enumerate().map(reach).collect()
}
