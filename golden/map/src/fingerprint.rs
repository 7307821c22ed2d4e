//! The fingerprint of a code: the key that the map is read with.

use std::collections::BTreeMap;

use phaze_net::{Digest, EarlyExit, Range, Role};

use crate::{Fingerprint, Goldilocks, Rabin, Scheme, canonical};

/// The function that takes a code to its fingerprint.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hash {
    /// A polynomial's value in the Goldilocks field.
    Goldilocks(Goldilocks),
    /// A remainder over GF(2).
    Rabin(Rabin),
}

/// One early exit's codes, and their fingerprint.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fingerprinter {
    code: Vec<Range>,
    roles: Vec<Role>,
    hash: Hash,
}

impl Fingerprinter {
    /// Draws the constants from the early exit's digest.
    pub fn new(early_exit: &EarlyExit, scheme: Scheme) -> Self {
        let plain = Self::from_seed(early_exit.digest(), early_exit.graph.outputs().to_vec(), scheme);
        Self { roles: early_exit.roles.clone(), ..plain }
    }

    /// Draws the constants from `seed`, for codes whose values lie in `code` and have no neighbours.
    pub fn from_seed(seed: Digest, code: Vec<Range>, scheme: Scheme) -> Self {
        let hash = match scheme {
            Scheme::Goldilocks => Hash::Goldilocks(Goldilocks::new(seed, code.len())),
            Scheme::Rabin => Hash::Rabin(Rabin::new(seed, &code, Rabin::DEGREE)),
            Scheme::Direct => Hash::Rabin(Rabin::new(seed, &code, 0)),
        };
        Self { roles: vec![Role::Exact; code.len()], code, hash }
    }

    /// The range of each code value.
    pub fn code(&self) -> &[Range] {
        &self.code
    }

    /// What each code value says.
    pub fn roles(&self) -> &[Role] {
        &self.roles
    }

    /// The function, with its constants.
    pub fn hash(&self) -> &Hash {
        &self.hash
    }

    /// The public constants by name, in decimal.
    pub fn constants(&self) -> BTreeMap<String, String> {
        match &self.hash {
            Hash::Goldilocks(p) => [("r", p.point()), ("s", p.scale()), ("t", p.offset())]
                .map(|(name, value)| (name.into(), canonical(value).to_string()))
                .into(),
            Hash::Rabin(rabin) => [("polynomial".into(), rabin.polynomial().to_string())].into(),
        }
    }

    /// The fingerprint of `code`.
    pub fn fingerprint(&self, code: &[i64]) -> Fingerprint {
        self.of(code.iter().copied())
    }

    /// How many codes there are, if a `u64` can count them.
    pub fn code_count(&self) -> Option<u64> {
        Range::combinations(&self.code)
    }

    /// The code numbered `index`, below [`Fingerprinter::code_count`]. Its first value counts fastest.
    pub(crate) fn nth(&self, mut index: u64) -> impl Iterator<Item = i64> {
        self.code.iter().map(move |range| {
            let digit = index % (range.span() + 1);
            index /= range.span() + 1;
            range.lo + digit as i64
        })
    }

    pub(crate) fn of(&self, code: impl Iterator<Item = i64>) -> Fingerprint {
        Fingerprint(match &self.hash {
            Hash::Goldilocks(polynomial) => polynomial.hash(code),
            Hash::Rabin(rabin) => rabin.hash(code),
        })
    }
}
