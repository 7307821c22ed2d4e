//! The PHAZE paper's fingerprint of a code: a polynomial over the Goldilocks field.
//!
//! P takes the value `s * code[i] + t` at the i-th power of an n-th root of unity, and zero at the
//! nodes that pad the code to a power of two. The fingerprint is P(r).

use ark_ff::{AdditiveGroup, FftField, Field as _, PrimeField};
use phaze_net::Digest;

/// The Goldilocks prime, 2^64 - 2^32 + 1.
pub const MODULUS: u64 = 0xffff_ffff_0000_0001;

// The derive tests a cargo feature of ark-ff's, and writes its impl inside a function.
#[allow(unexpected_cfgs, non_local_definitions)]
mod parameters {
    /// The parameters of [`Field`](super::Field).
    #[derive(ark_ff::MontConfig)]
    #[modulus = "18446744069414584321"]
    #[generator = "7"]
    pub struct Config;
}

/// The Goldilocks field.
pub type Field = ark_ff::Fp64<ark_ff::MontBackend<parameters::Config, 1>>;

/// The representative of `element` below [`MODULUS`].
pub fn canonical(element: Field) -> u64 {
    element.into_bigint().0[0]
}

/// The public constants of P.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Goldilocks {
    point: Field,
    scale: Field,
    offset: Field,
    weights: Vec<Field>,
    constant: Field,
}

impl Goldilocks {
    /// Draws r, s and t from `seed`, for codes of `length` values.
    pub(crate) fn new(seed: Digest, length: usize) -> Self {
        let n = length.next_power_of_two() as u64;
        // r must not be a node and s must not be zero; t is held to the same for simplicity.
        let mut draws = (0u64..)
            .map(|index| Field::from_le_bytes_mod_order(&Digest::of("phaze fingerprint 1", &(seed, index)).0))
            .filter(|&draw| draw != Field::ZERO && draw.pow([n]) != Field::ONE);
        let [point, scale, offset] = std::array::from_fn(|_| draws.next().expect("the draws never end"));
        // On roots of unity, L_i(r) = (r^n - 1) / n * w^i / (r - w^i).
        let common = (point.pow([n]) - Field::ONE) / Field::from(n);
        let basis: Vec<Field> = nodes(n).take(length).map(|node| common * node / (point - node)).collect();
        let weights = basis.iter().map(|&lagrange| scale * lagrange).collect();
        Self { point, scale, offset, weights, constant: offset * basis.iter().sum::<Field>() }
    }

    /// The nodes of P, padding included.
    pub fn nodes(&self) -> Vec<Field> {
        nodes(self.weights.len().next_power_of_two() as u64).collect()
    }

    /// r, where P is evaluated.
    pub fn point(&self) -> Field {
        self.point
    }

    /// s, which multiplies a code value as it enters the field.
    pub fn scale(&self) -> Field {
        self.scale
    }

    /// t, which is added to a code value as it enters the field.
    pub fn offset(&self) -> Field {
        self.offset
    }

    /// `s * L_i(r)` for each code value. The fingerprint is `constant + sum(weights[i] * code[i])`.
    pub fn weights(&self) -> &[Field] {
        &self.weights
    }

    /// The fingerprint of the all-zero code.
    pub fn constant(&self) -> Field {
        self.constant
    }

    /// P(r), below [`MODULUS`].
    pub(crate) fn hash(&self, code: impl Iterator<Item = i64>) -> u64 {
        let terms = self.weights.iter().zip(code).map(|(&weight, value)| weight * Field::from(value));
        canonical(self.constant + terms.sum::<Field>())
    }
}

fn nodes(n: u64) -> impl Iterator<Item = Field> {
    let root = Field::get_root_of_unity(n).expect("Goldilocks has roots of unity up to order 2^32");
    (0..n).map(move |index| root.pow([index]))
}
