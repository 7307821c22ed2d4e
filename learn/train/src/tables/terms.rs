//! Finds the few shifted inputs whose sum is most like a ridge.
//!
//! A table makes up for any scale and offset, so only the correlation counts. Inputs are strongly correlated, and the
//! best terms are seldom the largest weights, so this is a search: change one term at random, improve each in turn,
//! and keep the result unless it is much worse.

use ndarray::{Array1, Array2};
use rand::Rng;

use crate::network::{Dense, maths::nearest_power};

/// The inputs that a search tries, in all its changes together.
const EFFORT: usize = 6000;

/// An input times a signed power of two, which is at most one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Term {
    pub input: usize,
    pub factor: f64,
}

/// Replaces a `ridge` of `layer` with the terms that are most like it on inputs of this mean and covariance. There are
/// at most `count`, and none is more than `bits` below the largest. Returns them, and what their sum is multiplied by.
pub(crate) fn fix(
    rng: &mut impl Rng,
    layer: &mut Dense,
    ridge: usize,
    (mean, covariance): (Array1<f32>, Array2<f32>),
    (count, bits): (usize, i32),
) -> (Vec<Term>, f64) {
    let damping = |input: usize| layer.variance(input) - f64::from(layer.covariance[(input, input)]);
    let covariance = Array2::from_shape_fn(covariance.dim(), |(a, b)| {
        f64::from(covariance[(a, b)]) + if a == b { 0.2 * damping(a) } else { 0.0 }
    });
    let wanted = Array1::from_shape_fn(mean.len(), |input| {
        f64::from(layer.varies(input)) * f64::from(layer.weights[(ridge, input)])
    });
    let mut weights = layer.weights.row_mut(ridge);
    let (terms, scale) = Target::new(&wanted, &covariance, bits).search(rng, count);
    layer.biases[ridge] += weights.dot(&mean);
    weights.fill(0.0);
    terms.iter().for_each(|term| weights[term.input] += (scale * term.factor) as f32);
    layer.biases[ridge] -= weights.dot(&mean);
    layer.neurons[ridge].free.clear();
    (terms, scale)
}

/// The ridge that is wanted, and the covariance of its inputs.
struct Target<'a> {
    /// The smallest term is at most this many bits below the largest.
    bits: i32,
    covariance: &'a Array2<f64>,
    /// Each input's covariance with the ridge.
    along: Array1<f64>,
    variance: f64,
}

impl<'a> Target<'a> {
    fn new(weights: &Array1<f64>, covariance: &'a Array2<f64>, bits: i32) -> Self {
        let along = covariance.dot(weights);
        Self { bits, covariance, variance: along.dot(weights).max(f64::MIN_POSITIVE), along }
    }

    /// At most `count` terms, and what their sum must be multiplied by to come nearest to the ridge.
    fn search(&self, rng: &mut impl Rng, count: usize) -> (Vec<Term>, f64) {
        let mut terms = vec![Term::default(); count];
        let mut error = self.improve(&mut terms, 0);
        let mut best = (error, terms.clone());
        for _ in 0..EFFORT / self.along.len().max(16) {
            let (mut changed, slot) = (terms.clone(), rng.random_range(0..count));
            let factor = [-1.0, 1.0][rng.random_range(0..2)] * 2f64.powi(rng.random_range(-2..=1));
            changed[slot] = Term { input: rng.random_range(0..self.along.len()), factor };
            let found = self.improve(&mut changed, slot + 1);
            if found < best.0 {
                best = (found, changed.clone());
            }
            if found * rng.random::<f64>().powf(0.3) < error {
                (error, terms) = (found, changed);
            }
        }
        best.1.retain(|term| term.factor != 0.0);
        let (along, variance) = self.moments(&best.1);
        (best.1, along / variance.max(f64::MIN_POSITIVE))
    }

    /// The covariance of the sum of `terms` with the ridge, and its variance.
    fn moments(&self, terms: &[Term]) -> (f64, f64) {
        let with =
            |a: &Term| terms.iter().map(|b| a.factor * b.factor * self.covariance[(a.input, b.input)]).sum::<f64>();
        let apart: f64 = terms.iter().map(|term| term.factor.powi(2) * self.covariance[(term.input, term.input)]).sum();
        match terms.iter().map(with).sum() {
            // Terms that cancel leave only rounding errors, whose quotient could be anything.
            variance if variance < 1e-9 * apart => (0.0, 0.0),
            variance => (terms.iter().map(|term| term.factor * self.along[term.input]).sum(), variance),
        }
    }

    /// Replaces each term twice, from `first` on, with the best beside the others. Returns the share of the ridge's
    /// variance that they leave unexplained.
    fn improve(&self, terms: &mut [Term], first: usize) -> f64 {
        let mut cross = vec![0.0; self.along.len()];
        for slot in (first..first + 2 * terms.len()).map(|slot| slot % terms.len()).collect::<Vec<_>>() {
            terms[slot].factor = 0.0;
            normalise(terms, self.bits);
            cross.fill(0.0);
            for term in terms.iter() {
                let row = self.covariance.row(term.input);
                cross.iter_mut().zip(row).for_each(|(sum, entry)| *sum += term.factor * entry);
            }
            let (along, variance) = self.moments(terms);
            // The explained variance is a quotient of these two.
            let mut best = (along * along, variance.max(f64::MIN_POSITIVE));
            for (input, (&cross, &own_along)) in cross.iter().zip(&self.along).enumerate() {
                let own = self.covariance[(input, input)];
                let ideal = (own_along * variance - along * cross) / (along * own - own_along * cross);
                let factor = if ideal.is_finite() { nearest_power(ideal.abs().min(16.0)).copysign(ideal) } else { 1.0 };
                let with = ((along + factor * own_along).powi(2), variance + factor * (2.0 * cross + factor * own));
                if with.1 > 1e-6 * variance && with.0 / with.1 > best.0 / best.1 {
                    (best, terms[slot]) = (with, Term { input, factor });
                }
            }
        }
        normalise(terms, self.bits);
        let (along, variance) = self.moments(terms);
        1.0 - along * along / (variance * self.variance).max(f64::MIN_POSITIVE)
    }
}

/// Scales the largest factor to one, and drops those that are more than so many `bits` below it.
fn normalise(terms: &mut [Term], bits: i32) {
    let largest = terms.iter().fold(0.0, |top: f64, term| top.max(term.factor.abs()));
    for term in terms {
        let large_enough = term.factor != 0.0 && term.factor.abs() * f64::from(1 << bits) >= largest;
        term.factor = if large_enough { term.factor / largest } else { 0.0 };
    }
}

#[cfg(test)]
mod tests {
    use phaze_net::random::seeded;

    use super::*;

    #[test]
    fn terms_that_cancel_explain_nothing() {
        let covariance = Array2::eye(2) * 0.3;
        let target = Target::new(&ndarray::array![0.1, 0.7], &covariance, 9);
        let terms = [(0, 1.0), (1, 0.5), (0, -1.0), (1, -0.5)].map(|(input, factor)| Term { input, factor });
        assert_eq!(target.moments(&terms), (0.0, 0.0));
    }

    #[test]
    fn a_small_difference_of_correlated_inputs_is_found_at_any_scale() {
        let covariance = Array2::from_shape_fn((12, 12), |(a, b)| 0.98f64.powi(a.abs_diff(b) as i32));
        let mut weights = Array1::zeros(12);
        (weights[2], weights[3], weights[7], weights[11]) = (0.7, -1.4, 0.7, -0.175);
        let (terms, scale) = Target::new(&weights, &covariance, 9).search(&mut seeded(1), 4);
        terms.iter().for_each(|term| weights[term.input] -= scale * term.factor);
        assert!(weights.iter().all(|rest| rest.abs() < 1e-9), "{terms:?}");
    }
}
