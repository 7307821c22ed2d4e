//! The FFT of several columns at once.
//!
//! winterfell's multiplies 64-bit words, which AVX2 cannot. This one works on their halves, so the
//! compiler vectorises it across the columns, and it recurses on halves that stay in the cache.

use winter_math::{FieldElement, StarkField, fft::fft_inputs::FftInputs};

use crate::field::F;

/// Replaces each column's coefficients by its values at `offset` times the powers of the `twiddles`'
/// root. The `twiddles` are winterfell's, for this number of rows.
pub fn evaluate<const LANES: usize>(rows: &mut [[F; LANES]], twiddles: &[F], offset: F) {
    let mut offsets: Vec<F> =
        std::iter::successors(Some(offset), |x| Some(x.square())).take(rows.len().ilog2() as usize).collect();
    offsets.reverse();
    split(rows.as_flattened_mut(), twiddles, 0, &offsets);
    FftInputs::<F>::permute(rows);
}

/// Reduces polynomials modulo `x^h - w` and `x^h + w`, and so on. The first of the `offsets` is the `h`-th power.
fn split(cells: &mut [F], twiddles: &[F], node: usize, offsets: &[F]) {
    let (low, high) = cells.split_at_mut(cells.len() / 2);
    let w = (twiddles[node] * offsets[0]).inner();
    for (low, high) in low.iter_mut().zip(high.iter_mut()) {
        let product = multiply(high.inner(), w);
        *high = F::from_mont(subtract(low.inner(), product));
        *low = F::from_mont(subtract(low.inner(), F::MODULUS - product));
    }
    if offsets.len() > 1 {
        split(low, twiddles, 2 * node, &offsets[1..]);
        split(high, twiddles, 2 * node + 1, &offsets[1..]);
    }
}

/// `a - b` below the prime, for `a` below it and `b` at most the prime.
#[inline(always)]
fn subtract(a: u64, b: u64) -> u64 {
    a.wrapping_sub(b).wrapping_add(if a < b { F::MODULUS } else { 0 })
}

/// The Montgomery product of two words below the prime.
#[inline(always)]
fn multiply(a: u64, b: u64) -> u64 {
    const HALF: u64 = u32::MAX as u64;
    let ([a0, a1], [b0, b1]) = ([a & HALF, a >> 32], [b & HALF, b >> 32]);
    let lowest = a0 * b0;
    let first = a1 * b0 + (lowest >> 32);
    let second = a0 * b1 + (first & HALF);
    let (low, high) = ((lowest & HALF) | (second << 32), a1 * b1 + (first >> 32) + (second >> 32));
    // The inverse of the prime modulo 2^64 is 2^32 + 1, so `multiple * prime` ends in `low`.
    let multiple = low.wrapping_add(low << 32);
    subtract(high, multiple.wrapping_sub(multiple >> 32).wrapping_sub(u64::from(multiple < low)))
}

#[cfg(test)]
mod tests {
    use rand::Rng;
    use winter_math::fft;

    use super::*;

    #[test]
    fn it_agrees_with_winterfell() {
        let edges = [0, 1, u32::MAX.into(), 1 << 32, 1 << 63, F::MODULUS - (1 << 32), F::MODULUS - 1];
        for (a, b) in edges.into_iter().flat_map(|a| edges.map(|b| (a, b))) {
            assert_eq!(multiply(a, b), (F::from_mont(a) * F::from_mont(b)).inner());
        }
        let mut rng = phaze_net::random::seeded(1);
        let column: Vec<F> = (0..256).map(|_| F::new(rng.random())).collect();
        let (mut rows, twiddles): (Vec<_>, _) =
            (column.iter().map(|&cell| [F::ZERO, cell]).collect(), fft::get_twiddles(256));
        evaluate(&mut rows, &twiddles, F::GENERATOR);
        let expected = fft::evaluate_poly_with_offset(&column, &twiddles, F::GENERATOR, 1);
        assert!(rows.into_iter().eq(expected.into_iter().map(|value| [F::ZERO, value])));
    }
}
