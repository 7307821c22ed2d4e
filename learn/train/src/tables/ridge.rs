//! A ridge as the hardware adds it up, and the window of its values that its table covers.

use itertools::Itertools;
use phaze_net::Range;

use super::terms::Term;
use crate::{inputs::Gauge, part::shifted};

/// The width of a table's address.
pub(super) const ADDRESS_BITS: i32 = 9;
pub(super) const ENTRIES: i64 = 1 << ADDRESS_BITS;
/// So many bits below the address take part in a ridge's sum.
pub(super) const EXTRA_BITS: i32 = 2;
/// The most bits that an input is shifted left by, so that the weights fit 16 bits.
const MOST_LEFT: i32 = 10;

/// A ridge that is fixed: `slope` times a plain sum of shifted inputs, plus `intercept`.
pub(super) struct Ridge {
    /// For each term, the input, the bits that it is shifted right by, and its sign. The first is the largest, and added.
    terms: Vec<(usize, i32, f64)>,
    slope: f64,
    intercept: f64,
}

/// A ridge in integers. Its *position* is its sum without the [`EXTRA_BITS`].
pub(super) struct Sum {
    /// For each term, the input, the bits that it is shifted right by, and its weight.
    pub terms: Vec<(usize, u32, i16)>,
    /// The positions that its table covers.
    pub window: Range,
    /// The trained ridge's value at the position zero, and its rise from one position to the next.
    pub at_zero: f64,
    pub rise: f64,
}

impl Ridge {
    /// The one that is `scale` times its `terms` of the inputs as `gauge` reads them, plus `bias`.
    pub fn new(terms: &[Term], scale: f64, bias: f32, gauge: &Gauge) -> Self {
        let shift = |term: &Term| gauge.shifts[term.input] - term.factor.abs().log2().round() as i32;
        let sign = terms.iter().min_by_key(|term| shift(term)).map_or(1.0, |term| term.factor.signum());
        let terms = terms.iter().map(|term| (term.input, shift(term), sign * term.factor.signum()));
        let slope = Some(sign * scale).filter(|slope| slope.abs() > 1e-12).unwrap_or(1e-12);
        let plain = Self { terms: terms.sorted_by_key(|term| term.1).collect(), slope, intercept: 0.0 };
        Self { intercept: f64::from(bias) - plain.at(&gauge.centres), ..plain }
    }

    /// Its value for these `inputs`.
    pub fn at(&self, inputs: &[i64]) -> f64 {
        let terms = self.terms.iter().map(|&(input, shift, sign)| sign * inputs[input] as f64 * 0.5f64.powi(shift));
        self.slope * terms.sum::<f64>() + self.intercept
    }

    /// The finest sum whose window holds the ridge's `values`, which are the least and the greatest. The window starts
    /// at a multiple of `grid`, so that only the top bits of a sum tell whether it lies inside.
    pub fn sum(&self, values: [f64; 2], grid: i64) -> Sum {
        let finest = self.terms.first().map_or(0, |term| -MOST_LEFT - term.1).max(-EXTRA_BITS - 4);
        let fit = |exponent: i32| {
            let mut sum = self.shifted_by(exponent);
            let position = |value: f64| ((value - sum.at_zero) / sum.rise).round().clamp(-1e15, 1e15) as i64;
            let positions = Range::of(values.map(position));
            let start = (positions.lo.midpoint(positions.hi) - (ENTRIES - grid) / 2).div_euclid(grid) * grid;
            sum.window = Range::new(start, start + ENTRIES - 1);
            (sum.window.covers(positions), sum)
        };
        (finest..=64).map(fit).find_or_last(|&(holds, _)| holds).expect("there are exponents").1
    }

    /// The sum whose unit is 2^`exponent`. Its window is still to be set.
    fn shifted_by(&self, exponent: i32) -> Sum {
        let term = |&(input, shift, sign): &(usize, i32, f64)| {
            let scale = shifted((shift + exponent).min(31), Range::ALL);
            (input, scale.shift, sign as i16 * scale.multiplier as i16)
        };
        let terms = self.terms.iter().map(term).collect_vec();
        // Every shift rounds down, by nearly half a step on average.
        let lost = |shift: u32| (1.0 - 0.5f64.powi(shift as i32)) / 2.0;
        let by_terms: f64 = terms.iter().map(|&(_, shift, weight)| f64::from(weight) * lost(shift)).sum();
        let (unit, rise) = (self.slope * 2f64.powi(exponent), self.slope * 2f64.powi(exponent + EXTRA_BITS));
        Sum {
            terms,
            window: Range::ALL,
            at_zero: self.intercept + unit * by_terms + rise * lost(EXTRA_BITS as u32),
            rise,
        }
    }
}
