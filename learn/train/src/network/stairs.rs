//! How the tables' sums become the code, in a form that can be trained through.

use rand::Rng;
use rand_chacha::ChaCha8Rng;

use super::{maths::sigmoid, noise::Noise};

/// The slope, in stairs, with which a sum beyond either end is drawn back. Without it such a sum could never return.
const LEAK: f32 = 0.3;

/// A staircase for each sum. Its edges are noisy and sharpen, so that they come to lie on the decision's boundaries.
pub(crate) struct Stairs {
    /// The bits of each sum.
    pub bits: Vec<u32>,
    /// The share of the training that is done.
    pub progress: f32,
    blur: Noise,
    /// For each sum of the last batch, its stair's slope if the sum is to fall, and if it is to rise.
    slopes: Vec<[f32; 2]>,
}

impl Stairs {
    pub fn new(rng: &mut impl Rng, bits: Vec<u32>) -> Self {
        Self { bits, progress: 0.0, blur: Noise::new(rng, |share| (share / (1.0 - share)).ln()), slopes: Vec::new() }
    }

    /// The stairs that a sum of one climbs, on an axis of so many `bits`. A sum of zero is halfway up.
    pub fn gain(bits: u32) -> f32 {
        0.99 * (1 << bits.max(4)) as f32 / 4.0
    }

    /// Replaces each of the `sums`, which lie field after field, with its height.
    pub(super) fn climb(&mut self, rng: &mut ChaCha8Rng, sums: &mut [f32]) {
        let events = sums.len() / self.bits.len();
        let (sharpness, blur) = (4.0 + 30.0 * self.progress.powi(3), (6.0 * self.progress).min(2.0));
        self.slopes.resize(sums.len(), [0.0; 2]);
        let rows = sums.chunks_exact_mut(events).zip(self.slopes.chunks_exact_mut(events));
        for ((sums, slopes), &bits) in rows.zip(&self.bits) {
            let (levels, gain) = ((1 << bits) as f32, Self::gain(bits));
            for ((sum, slope), noise) in sums.iter_mut().zip(slopes).zip(self.blur.row(rng, events)) {
                let level = *sum * gain + levels / 2.0;
                let edge = level.round_ties_even().max(1.0).min(levels - 1.0);
                let rise = sigmoid((level - edge) * sharpness + noise * blur);
                *sum = (edge - 0.5 + rise) * (4.0 / levels) - 2.0;
                let own = rise * (1.0 - rise) * sharpness;
                let with_leak = |beyond: bool| (own + if beyond { LEAK } else { 0.0 }) * (gain * 4.0 / levels);
                *slope = [with_leak(level > levels), with_leak(level < 0.0)];
            }
        }
    }

    /// Takes the `gradient` at the last heights back to the sums.
    pub(super) fn backward(&self, gradient: &mut [f32]) {
        for (gradient, [falling, rising]) in gradient.iter_mut().zip(&self.slopes) {
            *gradient *= if *gradient > 0.0 { falling } else { rising };
        }
    }
}
