//! The keys of a map, and the ways to make them.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A key of the map.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Fingerprint(pub u64);

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// How a code finds its slot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scheme {
    /// A polynomial over the Goldilocks field, and a cuckoo map. Format 1 had no other.
    #[default]
    Goldilocks,
    /// Rabin's fingerprint, and a cuckoo map.
    Rabin,
    /// The code is its own remainder, and the address.
    Direct,
}
