//! The function that is applied to each object of a collection, in training.
//!
//! Each feature has two curves of its own. Ridges add a few of those, each ridge has two curves again, and these are
//! added over the objects. Curves can be logarithms and exponentials, so this can learn a product of powers, and they
//! can be squares, so it can learn a distance.

use itertools::Itertools;
use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use rand_chacha::ChaCha8Rng;

use super::ruler::Ruler;
use crate::{
    network::{BATCH, Curves, Dense, Noise, REACH, maths},
    tables::terms::{self, Term},
};

/// The curves in one table, and the width of each. With a parity bit they fit one port of a block RAM.
pub(super) const CURVES: usize = 2;
pub(super) const CURVE_BITS: u32 = 8;
/// The most terms of a ridge, and the most bits that one lies below the largest.
const TERMS: usize = 4;
pub(super) const TERM_BITS: i32 = 3;
/// The share of its last value that the mean or the spread of a sum keeps in each step.
const MEMORY: f32 = 0.95;

pub(super) struct Function {
    pub rulers: Vec<Ruler>,
    objects: usize,
    /// For each feature, the place of each address among the knots.
    places: Vec<Vec<f32>>,
    /// The table of each feature.
    pub shapes: Vec<Curves>,
    pub ridges: Dense,
    /// The terms of each ridge that is fixed, and what their sum is multiplied by.
    pub fixed: Vec<(Vec<Term>, f64)>,
    /// The table of each ridge.
    pub tables: Vec<Curves>,
    /// An error as large as the rounding of all the objects' curves.
    rounding: Noise,
    /// What the ridges read in the last batch: a column for each object of each event.
    shaped: Array2<f32>,
    /// The mean and the spread of each sum.
    moments: Vec<[f32; 2]>,
}

/// The rows of all `parts`, one after another.
pub(super) fn stacked(parts: &[Array2<f32>]) -> Array2<f32> {
    let values = parts.iter().map(maths::flat).collect_vec().concat();
    Array2::from_shape_vec((values.len() / parts[0].ncols(), parts[0].ncols()), values).expect("they are equally wide")
}

impl Function {
    /// A function with so many `ridges`, for a `sample` of addresses out of so many `events`.
    pub fn new(
        rng: &mut ChaCha8Rng,
        rulers: Vec<Ruler>,
        ridges: usize,
        sample: ArrayView2<f32>,
        events: usize,
    ) -> Self {
        let objects = sample.nrows() / rulers.len();
        let places = |ruler: &Ruler| (ruler.addresses.lo..=ruler.addresses.hi).map(|at| ruler.place(at)).collect();
        let growing = |place: f32| 2.0 * (0.6 * (place - REACH)).exp() - 1.0;
        // A feature starts with its logarithm and its size or, if it has a sign, with two measures of its size.
        let shape = |ruler: &Ruler| {
            Curves::of(rng, events, |place| match ruler.addresses.lo < 0 {
                true => [2.0 * place.abs() / REACH - 1.0, growing(2.0 * place.abs() - REACH)],
                false => [place / REACH, growing(place)],
            })
        };
        let shapes = rulers.iter().map(shape).collect();
        let error = (objects as f32).sqrt() * 2.0 / (1 << CURVE_BITS) as f32;
        let mut function = Self {
            places: rulers.iter().map(places).collect(),
            ridges: Dense::new(rng, &Array2::zeros((0, 1)), 0),
            fixed: Vec::new(),
            tables: (0..ridges).map(|_| Curves::of(rng, events, |ridge| [growing(ridge), growing(-ridge)])).collect(),
            rounding: Noise::new(rng, |share| error * (share - 0.5)),
            shaped: Array2::zeros((0, 0)),
            moments: Vec::new(),
            rulers,
            objects,
            shapes,
        };
        function.shape(rng, sample);
        function.ridges = Dense::new(rng, &function.shaped, ridges);
        function
    }

    /// The number of addresses that it reads.
    pub fn inputs(&self) -> usize {
        self.objects * self.rulers.len()
    }

    /// The number of its sums.
    pub fn outputs(&self) -> usize {
        CURVES * self.tables.len()
    }

    fn shape(&mut self, rng: &mut ChaCha8Rng, addresses: ArrayView2<f32>) {
        let features = self.rulers.len();
        let shape = |(feature, shape): (usize, &mut Curves)| {
            let (places, first) = (&self.places[feature], self.rulers[feature].addresses.lo as f32);
            let mut all = Vec::with_capacity(addresses.len() / features);
            for row in addresses.outer_iter().skip(feature).step_by(features) {
                let row = row.to_slice().expect("the rows are contiguous");
                all.extend(row.iter().map(|address| places[(address - first) as usize]));
            }
            shape.forward(rng, Array1::from(all).insert_axis(Axis(0)))
        };
        self.shaped = stacked(&self.shapes.iter_mut().enumerate().map(shape).collect_vec());
    }

    /// The sums for a batch of `addresses`, each with a mean of zero and a spread of one.
    pub fn forward(&mut self, rng: &mut ChaCha8Rng, addresses: ArrayView2<f32>) -> Array2<f32> {
        let events = addresses.ncols();
        self.shape(rng, addresses);
        if events > BATCH {
            self.ridges.measure(&self.shaped);
            self.ridges.prepare();
        }
        let (ridges, mut sums) = (self.ridges.sums(&self.shaped), Array2::zeros((self.outputs(), events)));
        let mut rows = maths::flat_mut(&mut sums).chunks_exact_mut(events).enumerate();
        for (table, ridge) in self.tables.iter_mut().zip(ridges.axis_chunks_iter(Axis(0), 1)) {
            let curves = table.forward(rng, ridge.to_owned());
            for (curve, (index, sum)) in maths::flat(&curves).chunks_exact(curves.ncols()).zip(&mut rows) {
                sum.copy_from_slice(self.rounding.row(rng, events));
                curve.chunks_exact(events).for_each(|object| sum.iter_mut().zip(object).for_each(|(sum, x)| *sum += x));
                let own = ndarray::aview1(sum);
                let own = [own.sum() / events as f32, own.std(0.0) + 1e-3];
                self.moments.resize(self.moments.len().max(index + 1), own);
                let [mean, spread] = &mut self.moments[index];
                (*mean, *spread) = (own[0], MEMORY * *spread + (1.0 - MEMORY) * own[1]);
                sum.iter_mut().for_each(|sum| *sum = (*sum - *mean) / *spread);
            }
        }
        sums
    }

    /// Takes one step of size `rate` along the `gradient` at the last sums.
    pub fn backward(&mut self, gradient: ArrayView2<f32>, rate: f32) {
        let back = |(index, table): (usize, &mut Curves)| {
            let mut pulls = Vec::with_capacity(CURVES * self.shaped.ncols());
            for sum in CURVES * index..CURVES * (index + 1) {
                let (row, spread) = (gradient.row(sum), self.moments[sum][1]);
                let centred = ((&row - row.sum() / row.len() as f32) / spread).to_vec();
                (0..self.objects).for_each(|_| pulls.extend_from_slice(&centred));
            }
            table.backward(Array2::from_shape_vec((CURVES, self.shaped.ncols()), pulls).expect("a row a curve"), rate)
        };
        let at_ridges = stacked(&self.tables.iter_mut().enumerate().map(back).collect_vec());
        let at_shapes = maths::product(self.ridges.weights.t(), &at_ridges, |_| 0.0);
        self.ridges.descend(&self.shaped, &at_ridges, rate);
        for (index, shape) in self.shapes.iter_mut().enumerate() {
            shape.backward(at_shapes.slice(s![CURVES * index..CURVES * (index + 1), ..]).to_owned(), rate);
        }
    }

    /// Fixes ridges to a few shifted curves each, until this `share` of them is fixed.
    pub fn fix(&mut self, rng: &mut ChaCha8Rng, share: f32) {
        while self.fixed.len() < (share.clamp(0.0, 1.0) * self.tables.len() as f32) as usize {
            let moments = (self.ridges.mean.clone(), self.ridges.covariance.clone());
            self.fixed.push(terms::fix(rng, &mut self.ridges, self.fixed.len(), moments, (TERMS, TERM_BITS)));
        }
    }
}
