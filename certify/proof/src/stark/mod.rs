//! The one STARK behind every proof: a weighted sum of a committed trace, with range checks and clamps.
//!
//! winterfell's verifier checks it. The prover drives winterfell's transcript, Merkle tree and FRI itself,
//! so that a trace is committed before its claim is known, is shared by many proofs without a copy,
//! and is worked on by many threads without a change in the proof's bytes.

mod air;
mod auxiliary;
mod claim;
mod fft;
mod matrix;
mod merkle;
mod prove;
#[cfg(test)]
mod tests;
mod trace;
mod verify;

pub use claim::{Claim, Clamp, Limbs, Room};
use phaze_net::Digest;
pub use prove::prove;
pub use trace::{Committed, Shape, Trace};
pub use verify::{Security, verify};
use winter_air::{BatchingMethod, FieldExtension, ProofOptions};
use winter_crypto::{DefaultRandomCoin, Hasher, RandomCoin, hashers::Blake3_256};

use crate::field::{F, Q};

type Blake3 = Blake3_256<F>;
type Hash = <Blake3 as Hasher>::Digest;
type Coin = DefaultRandomCoin<Blake3>;

/// The fewest rows of a trace: enough for a table of bytes, since the last row holds no data.
pub const MIN_ROWS: usize = 1 << 9;
/// The most rows of a trace.
pub const MAX_ROWS: usize = 1 << 21;
/// The most data columns. With their helpers they stay within winterfell's 254.
pub const MAX_COLUMNS: usize = 144;
/// The most range-checked cells in one proof. A false range check then passes with probability below 2^-102.
pub const MAX_CELLS: usize = 1 << 25;

const BLOWUP: usize = 2;
/// Each gives 0.41 bits within the unique-decoding radius, where a root stands for at most one trace.
/// A root that is opened by several proofs needs that; never lower it.
const QUERIES: usize = 208;
const GRINDING_BITS: u32 = 16;
const OPTIONS: ProofOptions = ProofOptions::new(
    QUERIES,
    BLOWUP,
    GRINDING_BITS,
    FieldExtension::Quadratic,
    8,
    255,
    BatchingMethod::Linear,
    BatchingMethod::Linear,
);

/// The challenge that follows a transcript with this digest.
pub fn challenge(transcript: Digest) -> Q {
    Coin::new(&elements(transcript)).draw().expect("nearly every hash is a field element")
}

fn elements(digest: Digest) -> Vec<F> {
    digest.0.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word).into()).collect()
}
