//! The Goldilocks field, its quadratic extension, and fast sums of products in them.

use winter_math::{ExtensionOf, FieldElement, StarkField, fields::QuadExtension};

pub use crate::goldilocks::F;

/// The field of the challenges, with about 2^128 elements.
pub type Q = QuadExtension<F>;

/// `Q::new(a, b)` is `a + PHI * b`.
pub const PHI: Q = Q::new(F::ZERO, F::ONE);

/// `value` modulo the field's prime.
#[inline]
pub fn int(value: i64) -> F {
    F::new((value as u64).wrapping_add(if value < 0 { F::MODULUS } else { 0 }))
}

/// A sum of products that is reduced only once, at the end.
#[derive(Clone, Copy, Default)]
pub struct Dot([(u128, u64); 2]);

impl Dot {
    #[inline(always)]
    pub fn add(&mut self, weight: Q, value: F) {
        for ((sum, carries), part) in self.0.iter_mut().zip(weight.to_base_elements()) {
            let (next, carry) = sum.overflowing_add(u128::from(part.inner()) * u128::from(value.inner()));
            *sum = next;
            *carries += u64::from(carry);
        }
    }

    #[inline]
    pub fn total(self) -> Q {
        // Both factors were in Montgomery form, so the sum is 2^128 times too large.
        let [a, b] = self.0.map(|(sum, carries)| {
            let word = |word: u64| F::from_mont(word.checked_sub(F::MODULUS).unwrap_or(word));
            word(sum as u64) * F::from_mont(1) + word((sum >> 64) as u64) + F::new(carries)
        });
        Q::new(a, b)
    }
}

/// What a constraint is evaluated on: [`F`] in the prover, and [`Q`] at the verifier's random point.
pub trait Cell: FieldElement<BaseField = F> {
    fn lift(self) -> Q;
    fn times(self, weight: Q) -> Q;
    /// The sum of `weights[i] * cells[i]`, over the shorter of the two.
    fn dot(weights: &[Q], cells: impl IntoIterator<Item = Self>) -> Q;
}

impl Cell for F {
    #[inline(always)]
    fn lift(self) -> Q {
        self.into()
    }

    #[inline(always)]
    fn times(self, weight: Q) -> Q {
        weight.mul_base(self)
    }

    #[inline(always)]
    fn dot(weights: &[Q], cells: impl IntoIterator<Item = Self>) -> Q {
        let mut sum = Dot::default();
        weights.iter().zip(cells).for_each(|(&weight, cell)| sum.add(weight, cell));
        sum.total()
    }
}

impl Cell for Q {
    fn lift(self) -> Q {
        self
    }

    fn times(self, weight: Q) -> Q {
        weight * self
    }

    #[inline(always)]
    fn dot(weights: &[Q], cells: impl IntoIterator<Item = Self>) -> Q {
        let (mut plain, mut phi) = (Dot::default(), Dot::default());
        for (&weight, cell) in weights.iter().zip(cells) {
            let [a, b] = cell.to_base_elements();
            plain.add(weight, a);
            phi.add(weight, b);
        }
        plain.total() + PHI * phi.total()
    }
}

pub fn sum(values: &[Q]) -> Q {
    values.iter().fold(Q::ZERO, |sum, &value| sum + value)
}

/// Each column's sum over the rows of `values`, with one of the `weights` for each row.
pub fn fold(weights: &[Q], values: &[i64]) -> Vec<Q> {
    let mut sums = vec![Dot::default(); values.len() / weights.len()];
    for (&weight, row) in weights.iter().zip(values.chunks_exact(sums.len())) {
        sums.iter_mut().zip(row).for_each(|(sum, &value)| sum.add(weight, int(value)));
    }
    sums.into_iter().map(Dot::total).collect()
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;

    #[test]
    fn a_late_reduction_gives_the_plain_sum() {
        let mut rng = phaze_net::random::seeded(1);
        let mut draw = || if rng.random() { F::new(rng.random()) } else { F::from_mont(F::MODULUS - 1) };
        for length in 0..200 {
            let (weights, cells): (Vec<Q>, Vec<Q>) =
                (0..length).map(|_| (Q::new(draw(), draw()), Q::new(draw(), draw()))).unzip();
            let products: Vec<Q> = weights.iter().zip(&cells).map(|(&weight, &cell)| weight * cell).collect();
            assert_eq!(Q::dot(&weights, cells), sum(&products));
        }
    }
}
