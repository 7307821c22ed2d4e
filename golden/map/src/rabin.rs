//! Rabin's fingerprint: the code's bits are the coefficients of a polynomial over GF(2), and the fingerprint is its
//! remainder modulo a random irreducible polynomial of degree 64.
//!
//! A code that addresses the map directly is its own remainder. Any other is first multiplied by x^64, as in a CRC,
//! so that every bit of the code reaches the addresses and the tags of all banks.

use phaze_net::{Digest, Range};

/// The public constants of the remainder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rabin {
    /// The modulus without its leading term.
    low: u64,
    /// The bits of each code value.
    widths: Vec<u32>,
    columns: Vec<u64>,
}

impl Rabin {
    /// The degree of the modulus.
    pub const DEGREE: usize = 64;

    /// Draws the modulus from `seed`, for codes whose values lie in `code` and are multiplied by x^`lift`.
    pub(crate) fn new(seed: Digest, code: &[Range], lift: usize) -> Self {
        let draw = |index: u64| {
            let bytes = Digest::of("phaze rabin 1", &(seed, index)).0;
            u64::from_le_bytes(std::array::from_fn(|byte| bytes[byte])) | 1
        };
        let low = (0..).map(draw).find(|&low| is_irreducible(low)).expect("one draw in 32 is irreducible");
        let powers = std::iter::successors(Some(1), |&power| Some(times_x(power, low)));
        let columns = powers.skip(lift).take(phaze_net::packing::width(code)).collect();
        Self { low, widths: code.iter().map(|range| range.bits()).collect(), columns }
    }

    /// The modulus: bit `i` is the coefficient of x^i.
    pub fn polynomial(&self) -> u128 {
        (1 << Self::DEGREE) | u128::from(self.low)
    }

    /// The remainder of each bit of the [packed](phaze_net::packing) code. A fingerprint is the XOR of those that are set.
    pub fn columns(&self) -> &[u64] {
        &self.columns
    }

    pub(crate) fn hash(&self, code: impl Iterator<Item = i64>) -> u64 {
        let bits =
            code.zip(&self.widths).flat_map(|(value, &width)| (0..width).map(move |bit| (value >> bit) as u64 & 1));
        bits.zip(&self.columns).fold(0, |sum, (bit, column)| sum ^ (bit * column))
    }
}

fn times_x(value: u64, low: u64) -> u64 {
    (value << 1) ^ ((value >> 63) * low)
}

/// Rabin's test. If x^(2^64) = x, the degree of every factor divides 64. If there are several factors, each degree
/// divides 32 too, and then x^(2^32) = x.
fn is_irreducible(low: u64) -> bool {
    const X: u64 = 2;
    let square = |value: u64| (0..64).rev().fold(0, |sum, bit| times_x(sum, low) ^ (((value >> bit) & 1) * value));
    let square_32_times = |value: u64| (0..32).fold(value, |value, _| square(value));
    let half = square_32_times(X);
    half != X && square_32_times(half) == X
}

#[cfg(test)]
mod tests {
    use super::is_irreducible;

    #[test]
    fn the_test_tells_irreducible_polynomials_from_products() {
        // x^64 + x^4 + x^3 + x + 1, and the product of x^32 + x^7 + x^3 + x^2 + 1 and its reverse.
        assert!(is_irreducible(0x1b));
        let (a, b) = (0x1_0000_008d_u128, 0x1_6200_0001_u128);
        let product = (0..33).filter(|bit| (a >> bit) & 1 == 1).fold(0, |sum, bit| sum ^ (b << bit));
        assert!(!is_irreducible(product as u64) && !is_irreducible(1));
    }
}
