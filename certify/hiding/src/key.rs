//! The prover's secret.

use std::fmt;

use phaze_net::Digest;
use rand::{TryRngCore, rngs::OsRng};

use crate::error::{Error, Result};

/// 32 secret bytes, from which the salts of sealed values follow. Whoever has them can test a guess of those values.
#[derive(Clone)]
pub struct Key([u8; 32]);

impl Key {
    /// A new key from the operating system.
    pub fn generate() -> Result<Self> {
        let mut bytes = [0; 32];
        OsRng.try_fill_bytes(&mut bytes).map_err(|error| Error::Random(error.to_string()))?;
        Ok(Self(bytes))
    }

    /// The key that [`Key::to_bytes`] gave.
    pub fn from_bytes(bytes: [u8; 32]) -> Self {
        Self(bytes)
    }

    /// The secret itself.
    pub fn to_bytes(&self) -> [u8; 32] {
        self.0
    }

    /// A hash function that only the key's holder can compute, and that serves one `purpose`.
    pub(crate) fn hasher(&self, purpose: &Digest) -> blake3::Hasher {
        blake3::Hasher::new_keyed(blake3::keyed_hash(&self.0, &purpose.0).as_bytes())
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Key(..)")
    }
}
