//! Checks a proof that may be any bytes at all.

use std::panic::{AssertUnwindSafe, catch_unwind};

use phaze_net::Digest;
use serde::Serialize;
use winter_air::proof::Proof;
use winter_crypto::{Digest as _, ElementHasher};
use winter_utils::{ByteReader, Serializable, SliceReader};
use winter_verifier::AcceptableOptions;

use super::{BLOWUP, Blake3, Claim, Coin, MAX_CELLS, OPTIONS, QUERIES, air::ClaimAir, merkle::Tree};
use crate::{Checked, ensure, field::Q};

const MIN_PROVEN_BITS: u32 = 100;
/// The flaw of a proof that gets past the checks here and still trips an assertion in winterfell.
pub(super) const PANICKED: &str = "the STARK verifier cannot process it";

/// A false range check passes with probability below [`MAX_CELLS`] in the challenges' field, which has over 2^127
/// elements. winterfell's estimates leave that out, and no conjecture improves it.
const RANGE_CHECK_BITS: u32 = 127 - MAX_CELLS.ilog2();

/// Bits of security: the lesser of winterfell's estimate and that of the range checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Security {
    /// Without conjectures on Reed-Solomon codes: within the unique-decoding radius.
    pub proven: u32,
    /// Under the usual conjecture that each query gives `log2(blowup)` bits.
    pub conjectured: u32,
}

impl Security {
    pub(crate) fn weakest(self, other: Self) -> Self {
        Self { proven: self.proven.min(other.proven), conjectured: self.conjectured.min(other.conjectured) }
    }
}

/// Checks that `bytes` prove `claim` about the trace with this `root`.
pub fn verify(bytes: &[u8], claim: &Claim, root: Digest) -> Checked<Security> {
    let layers = OPTIONS.to_fri_options().num_fri_layers(BLOWUP * claim.shape.rows);
    let body = bytes.strip_prefix(&ClaimAir::of(claim).header().to_bytes()[..]);
    let body = body.ok_or("it is for another shape of trace")?;
    let proof = well_formed(body, layers).and_then(|()| Proof::from_bytes(bytes).ok());
    let proof = proof.filter(|proof| proof.to_bytes() == bytes).ok_or("it is malformed")?;

    // winterfell checks neither of these. Without the second, a prover could fit FRI's last
    // polynomial to the queries after seeing them.
    let (traces, _, fri) = proof.commitments.clone().parse::<Blake3>(2, layers).map_err(|error| error.to_string())?;
    ensure!(traces[0].as_bytes() == root.0, "it opens another commitment");
    let remainder = proof.fri_proof.parse_remainder::<Q>().map_err(|error| error.to_string())?;
    ensure!(fri[layers] == Blake3::hash_elements(&remainder), "its FRI remainder is not the committed one");

    let security = Security {
        proven: proof.proven_security::<Blake3>().udr_bits().min(RANGE_CHECK_BITS),
        conjectured: proof.conjectured_security::<Blake3>().bits().min(RANGE_CHECK_BITS),
    };
    ensure!(security.proven >= MIN_PROVEN_BITS, "it has {} proven bits; expected {MIN_PROVEN_BITS}", security.proven);
    let options = AcceptableOptions::OptionSet(vec![OPTIONS]);
    let check = || winter_verifier::verify::<ClaimAir, Blake3, Coin, Tree>(proof, claim, &options);
    let outcome = catch_unwind(AssertUnwindSafe(check)).map_err(|_| PANICKED)?;
    outcome.map(|()| security).map_err(|error| error.to_string())
}

/// Walks a proof after its header, to bound each count that winterfell would allocate for or assert on.
fn well_formed(body: &[u8], layers: usize) -> Option<()> {
    let reader = &mut SliceReader::new(body);
    let require = |holds: bool| holds.then_some(());
    // Skips a block of the given length, and returns its first byte.
    let block = |length: usize, reader: &mut SliceReader| {
        require(length <= body.len())?;
        reader.read_slice(length).ok()?.first().copied()
    };
    require((1..=QUERIES).contains(&reader.read_u8().ok()?.into()))?;
    // The roots, then values and paths for the trace, the auxiliary columns and the quotient.
    block(reader.read_u16().ok()?.into(), reader)?;
    for _ in 0..2 * 3 {
        block(reader.read_usize().ok()?, reader)?;
    }
    // Two frames at the random point, each of two rows.
    for _ in 0..2 {
        require(block(reader.read_u16().ok()?.into(), reader)? == 2)?;
    }
    // FRI: values and paths for each layer, the remainder, and the logarithm of one partition.
    require(usize::from(reader.read_u8().ok()?) == layers)?;
    for _ in 0..2 * layers {
        block(reader.read_u32().ok()? as usize, reader)?;
    }
    block(reader.read_u16().ok()?.into(), reader)?;
    require(reader.read_u8().ok()? == 0)?;
    let _nonce = reader.read_u64().ok()?;
    require(!reader.has_more_bytes())
}
