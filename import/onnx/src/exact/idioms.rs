//! Saturation and wrapping, as frameworks without a quantiser node spell them.
//!
//! Followed step by step, both would be exact. But the graph would not know how narrow their results are, and every later
//! adder would be as wide as if they had not been there.

use std::collections::HashMap;

use super::real::{Integer, Real, unit};

/// Where some integers came from.
#[derive(Default)]
pub struct Idioms {
    /// For one that says whether a value is at least another, these two.
    tests: HashMap<Integer, [Real; 2]>,
    /// For one that is a value rounded down, that value.
    floors: HashMap<Integer, Real>,
}

impl Idioms {
    pub fn note_test(&mut self, result: &Real, compared: [Real; 2]) {
        self.tests.extend(result.terms.first().map(|term| (term.0, compared)));
    }

    pub fn note_floor(&mut self, result: &Real, value: Real) {
        self.floors
            .extend(result.terms.first().filter(|_| value.bounds == Real::UNBOUNDED).map(|term| (term.0, value)));
    }

    /// `yes` where `condition` is one and else `no`, if that is known, or is a clip such as `where(x > 7, 7, x)`.
    pub fn choice(&self, condition: &Real, yes: &Real, no: &Real) -> Option<Real> {
        let (test, chosen) = match (&*condition.terms, condition.constant) {
            ([], holds) => return Some(if holds != 0.0 { yes } else { no }.clone()),
            (&[(test, 1.0)], 0.0) => (test, [yes, no]),
            (&[(test, -1.0)], 1.0) => (test, [no, yes]),
            _ => return None,
        };
        let [a, b] = self.tests.get(&test)?;
        let (value, bound, [above, below]) = match (a.known(), b.known()) {
            (_, Some(bound)) => (a, bound, chosen),
            (bound, _) => (b, bound?, [chosen[1], chosen[0]]),
        };
        // The side that keeps the value may have clipped its other end already.
        let keeps = |side: &Real, other: &Real| {
            let [lo, hi] = side.bounds;
            other.known() == Some(bound) && (lo..=hi).contains(&bound) && *side == value.clip(lo, hi)
        };
        let raised = keeps(above, below).then(|| above.clip(bound, f64::INFINITY));
        raised.or_else(|| keeps(below, above).then(|| below.clip(f64::NEG_INFINITY, bound)))
    }

    /// `real` with the bounds that it keeps anyway, if it is a remainder such as `x - 8 * floor(x / 8)`.
    pub fn remainder(&self, real: &Real) -> Option<Real> {
        let &(floor, weight) = real.terms.last().filter(|term| term.1 < 0.0)?;
        let rest = [(1.0, real), (weight, self.floors.get(&floor)?), (-weight, &Real::of(floor))];
        let least = Real::sum(rest, 0.0).known()?;
        let step = unit(real.affine(1.0, -least).numbers())?;
        Some(real.clip(least, least - weight - step))
    }
}
