//! A proof's bytes, and the challenges that follow from them.

use p3_field::PrimeField64;
use phaze_net::Digest;

use crate::{
    algebra::{E, F, Stream, parts, to_bytes},
    error::{Result, require},
};

/// The zero bits of a proof of work.
const GRINDING_BITS: u32 = 16;

/// Who runs the protocol.
pub enum Role<'a> {
    /// Has written these bytes.
    Prover(Vec<u8>),
    /// Has yet to read these.
    Verifier(&'a [u8]),
    /// Reads zeros and checks nothing. It shows the prover how many pads a proof takes.
    Rehearsal,
}

/// Each challenge is the hash of the statement and of every byte before it.
pub struct Transcript<'a> {
    pub role: Role<'a>,
    hasher: blake3::Hasher,
}

impl<'a> Transcript<'a> {
    pub fn new(role: Role<'a>, statement: &Digest) -> Self {
        let mut hasher = blake3::Hasher::new_derive_key("phaze hiding transcript 1");
        hasher.update(&statement.0);
        Self { role, hasher }
    }

    pub fn proves(&self) -> bool {
        matches!(self.role, Role::Prover(_))
    }

    pub fn rehearses(&self) -> bool {
        matches!(self.role, Role::Rehearsal)
    }

    /// Fails unless the condition `holds`.
    pub fn check(&self, holds: bool, otherwise: &str) -> Result<()> {
        require!(holds || self.rehearses(), Invalid, "{otherwise}");
        Ok(())
    }

    /// `count` bytes, which the prover writes and the verifier reads.
    pub fn bytes(&mut self, count: usize, known: Option<Vec<u8>>) -> Result<Vec<u8>> {
        let bytes = match &mut self.role {
            Role::Prover(written) => {
                let bytes = known.filter(|bytes| bytes.len() == count).expect("the prover knows its message");
                written.extend_from_slice(&bytes);
                bytes
            }
            Role::Verifier(rest) => {
                require!(count <= rest.len(), Invalid, "the proof ends too early");
                let bytes;
                (bytes, *rest) = rest.split_at(count);
                bytes.to_vec()
            }
            Role::Rehearsal => vec![0; count],
        };
        #[cfg(test)]
        if crate::cheat::chooses_challenges() {
            return Ok(bytes);
        }
        self.hasher.update(&bytes);
        Ok(bytes)
    }

    pub fn array<const N: usize>(&mut self, known: Option<[u8; N]>) -> Result<[u8; N]> {
        Ok(self.bytes(N, known.map(Vec::from))?.as_chunks().0[0])
    }

    pub fn scalars(&mut self, count: usize, known: Option<Vec<F>>) -> Result<Vec<F>> {
        let bytes = self.bytes(8 * count, known.map(to_bytes))?;
        let words = bytes.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes));
        require!(words.clone().all(|word| word < F::ORDER_U64), Invalid, "the proof has a number beyond the field");
        Ok(words.map(F::new).collect())
    }

    pub fn elements(&mut self, count: usize, known: Option<Vec<E>>) -> Result<Vec<E>> {
        let scalars = self.scalars(2 * count, known.map(|values| values.into_iter().flat_map(parts).collect()))?;
        Ok(scalars.as_chunks().0.iter().map(|&parts| E::new(parts)).collect())
    }

    pub fn element(&mut self, known: Option<E>) -> Result<E> {
        let message = self.elements(1, known.map(|value| vec![value]))?[0];
        #[cfg(test)]
        let message = crate::cheat::read(message);
        Ok(message)
    }

    /// New challenges.
    pub fn draw(&mut self) -> Stream {
        Stream::new(self.hasher.update(b"?"))
    }

    pub fn challenge(&mut self) -> E {
        self.draw().elements(1)[0]
    }

    /// Makes each try at the next challenges cost 2^[`GRINDING_BITS`] hashes.
    pub fn grind(&mut self) -> Result<()> {
        let seed: [u8; 32] = self.draw().bytes(32).as_chunks().0[0];
        let bits = GRINDING_BITS;
        #[cfg(test)]
        let bits = if crate::cheat::omits("work") { 0 } else { bits };
        let works = |nonce: &[u8; 8]| {
            let hash = blake3::keyed_hash(&seed, nonce);
            u64::from_le_bytes(hash.as_bytes().as_chunks().0[0]).trailing_zeros() >= bits
        };
        let found = self.proves().then(|| (0..=u64::MAX).map(u64::to_le_bytes).find(works)).flatten();
        let nonce = self.array(found)?;
        self.check(works(&nonce), "the proof of work is wrong")
    }
}
