//! Blake3 digests of anything serialisable.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::Error;

/// A Blake3 digest, written as 64 hexadecimal digits.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Digest(pub [u8; 32]);

impl Digest {
    /// Hashes the postcard encoding of `value`, which prefixes every list with its length.
    /// Digests with different `purpose`s are unrelated.
    pub fn of(purpose: &str, value: &(impl Serialize + ?Sized)) -> Self {
        let hasher = std::io::BufWriter::with_capacity(1 << 16, blake3::Hasher::new_derive_key(purpose));
        let hasher = postcard::to_io(value, hasher).ok().and_then(|buffer| buffer.into_inner().ok());
        Self(hasher.expect("a hasher takes any bytes").finalize().into())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&blake3::Hash::from(self.0).to_hex())
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Digest {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let hash = blake3::Hash::from_hex(text);
        hash.map(|hash| Self(hash.into())).map_err(|_| Error("a digest is 64 hexadecimal digits".into()))
    }
}

impl From<Digest> for String {
    fn from(digest: Digest) -> Self {
        digest.to_string()
    }
}

impl TryFrom<String> for Digest {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}
