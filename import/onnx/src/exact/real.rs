//! The symbol for one float value.

use std::collections::BTreeMap;
use std::rc::Rc;

use itertools::Itertools;

use crate::integer::units::{common_unit, peak};

/// The greatest weight, in its unit: if the weights are short binary fractions, if they are other multiples of it, and if
/// float32 has rounded those.
const WIDEST_BINARY: f64 = ((1 << 30) - 1) as f64;
const WIDEST: f64 = (1 << 22) as f64;
const WIDEST_ROUNDED: f64 = i16::MAX as f64;
/// The significant bits of a short binary fraction.
const SHORT_BITS: u32 = 16;
/// The relative error that a few steps of `f64` arithmetic can leave.
const NOISE: f64 = 1e-13;

/// The position of an integer among all that the graph has computed.
pub type Integer = usize;

/// `clip(sum(weight * integer) + constant)`. The clip waits, since a quantiser that follows does it for nothing.
#[derive(Clone, Debug, PartialEq)]
pub struct Real {
    pub terms: Rc<[(Integer, f64)]>,
    pub constant: f64,
    pub bounds: [f64; 2],
}

impl Real {
    pub const UNBOUNDED: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

    pub fn constant(constant: f64) -> Self {
        Self { terms: [].into(), constant, bounds: Self::UNBOUNDED }
    }

    pub fn of(integer: Integer) -> Self {
        Self { terms: [(integer, 1.0)].into(), ..Self::constant(0.0) }
    }

    pub fn known(&self) -> Option<f64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// `gain * self + offset`.
    pub fn affine(&self, gain: f64, offset: f64) -> Self {
        if gain == 0.0 {
            return Self::constant(offset);
        }
        let [a, b] = self.bounds.map(|bound| gain * bound + offset);
        let terms = self.terms.iter().map(|&(integer, weight)| (integer, gain * weight)).collect();
        Self { terms, constant: gain * self.constant + offset, bounds: [a.min(b), a.max(b)] }
    }

    /// It between `lo` and `hi`, of which the second has the last word.
    pub fn clip(&self, lo: f64, hi: f64) -> Self {
        let clip = |value: f64| value.max(lo).min(hi);
        match (self.known(), self.bounds.map(clip)) {
            (Some(value), _) => Self::constant(clip(value)),
            (None, [lo, hi]) if lo == hi => Self::constant(lo),
            (None, bounds) => Self { bounds, ..self.clone() },
        }
    }

    /// The weighted sum of `parts`, none of which waits for a clip.
    pub fn sum<'a>(parts: impl IntoIterator<Item = (f64, &'a Self)>, mut constant: f64) -> Self {
        let mut sums: BTreeMap<Integer, [f64; 2]> = BTreeMap::new();
        for (factor, part) in parts.into_iter().filter(|part| part.0 != 0.0) {
            constant += factor * part.constant;
            for &(integer, weight) in part.terms.iter() {
                let [sum, size] = sums.entry(integer).or_default();
                (*sum, *size) = (*sum + factor * weight, *size + (factor * weight).abs());
            }
        }
        // Terms that cancel leave only noise, as in the `x + (round(x) - x)` of a straight-through estimator.
        let cancels = |[sum, size]: [f64; 2]| sum.is_finite() && sum.abs() <= NOISE * size;
        let terms = sums.into_iter().filter(|term| !cancels(term.1)).map(|(integer, [sum, _])| (integer, sum));
        Self { terms: terms.collect(), ..Self::constant(constant) }
    }

    pub fn weights(&self) -> impl Iterator<Item = f64> {
        self.terms.iter().map(|term| term.1)
    }

    /// Its weights, its constant and its finite bounds. It is a multiple of any unit that these share.
    pub fn numbers(&self) -> impl Iterator<Item = f64> {
        self.weights().chain([self.constant]).chain(self.bounds.into_iter().filter(|bound| bound.is_finite()))
    }
}

/// The greatest unit of which all `numbers` are small multiples.
pub fn unit(numbers: impl IntoIterator<Item = f64>) -> Option<f64> {
    let numbers = numbers.into_iter().map(f64::abs).collect_vec();
    let peak = Some(peak(&numbers)).filter(|_| numbers.iter().all(|number| number.is_finite()))?;
    let numbers = numbers.into_iter().filter(|&number| number > NOISE * peak).collect_vec();
    if numbers.is_empty() {
        return Some(1.0);
    }
    let is_short = |number: &f64| number.to_bits().trailing_zeros() >= f64::MANTISSA_DIGITS - SHORT_BITS;
    let widest = if numbers.iter().all(is_short) { WIDEST_BINARY } else { WIDEST };
    // Euclid's algorithm, for which a remainder well below the finest unit is noise.
    let divisor = |mut a: f64, mut b: f64| {
        while b > peak / widest / 4.0 {
            (a, b) = (b, (a - b * (a / b).round()).abs());
        }
        peak / (peak / a).round()
    };
    let exact = numbers.iter().fold(peak, |unit, &number| divisor(unit, number));
    let is_multiple = |&number: &f64| (number - exact * (number / exact).round()).abs() <= 16.0 * NOISE * peak;
    (peak / exact <= widest && numbers.iter().all(is_multiple))
        .then_some(exact)
        .or_else(|| common_unit(&numbers, WIDEST_ROUNDED))
}

/// The short binary fraction that `value` is but for noise, or else itself.
pub fn snapped(value: f64) -> f64 {
    let grid = libm::ldexp(1.0, libm::frexp(value).1.min(0) - 24);
    let near = (value / grid).round() * grid;
    if (near - value).abs() <= NOISE * value.abs() { near } else { value }
}

/// The same for a sum of terms near one, whose noise does not shrink with it.
pub fn snapped_sum(value: f64) -> f64 {
    let near = libm::ldexp(libm::ldexp(value, 24).round(), -24);
    if (near - value).abs() <= NOISE * (64.0 + value.abs()) { near } else { value }
}
