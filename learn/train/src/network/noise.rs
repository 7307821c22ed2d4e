//! Noise that is drawn once, since drawing it afresh would take longer than the rest of a step.

use rand::Rng;

use super::SAMPLE;

const VALUES: usize = 2 * SAMPLE;

/// A supply of random numbers of one distribution.
pub(crate) struct Noise(Vec<f32>);

impl Noise {
    /// The distribution whose `quantile` function this is.
    pub fn new(rng: &mut impl Rng, quantile: impl Fn(f32) -> f32) -> Self {
        Self((0..VALUES).map(|_| quantile(rng.random_range(1e-4..1.0 - 1e-4))).collect())
    }

    /// One for each of `count` events.
    pub fn row(&self, rng: &mut impl Rng, count: usize) -> &[f32] {
        &self.0[rng.random_range(0..=VALUES - count)..][..count]
    }
}
