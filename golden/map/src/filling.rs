//! From votes to what a map holds, before that is laid out in words.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Cells, Entry, Fingerprint, Fingerprinter, Layout, Lookup, Pool, Rule, Votes};

/// Where a code is looked up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Address {
    /// The key of its entry.
    pub fingerprint: Fingerprint,
    /// The number of its fallback, among the [`Cells`].
    pub cell: usize,
}

/// What every entry and every fallback decides on.
pub struct Pools {
    /// The pool of each entry.
    pub hits: BTreeMap<Fingerprint, Pool>,
    /// That of each cell, if the map has a fallback.
    pub fallback: Vec<Option<Pool>>,
}

impl Pools {
    /// Those that `votes` give in a map shaped as `layout`.
    pub fn new(votes: &Votes, layout: Layout, fingerprinter: &Fingerprinter) -> Self {
        let hits = votes.pools(fingerprinter);
        let voted = votes.tallies().keys().map(|key| &hits[key]);
        let cells = layout.has_fallback().then(|| Cells::new(fingerprinter, layout.fallback_bits()));
        Self { fallback: cells.map_or(Vec::new(), |cells| cells.pools(voted)), hits }
    }

    /// What a miss at `address` decides on, if anything.
    pub fn fallback(&self, address: Address) -> Option<&Pool> {
        self.fallback.get(address.cell)?.as_ref()
    }

    /// Settles each under `rule`, with scores as wide as those of `layout`.
    pub fn settle(&self, rule: &Rule, layout: Layout) -> Filling {
        let bits = layout.score_bits();
        let fallback = |pool: &Option<Pool>| pool.as_ref().map_or(Entry::default(), |pool| rule.fallback(pool, bits));
        Filling {
            entries: self.hits.iter().map(|(&key, pool)| (key, rule.entry(pool, bits))).collect(),
            fallback: self.fallback.iter().map(fallback).collect(),
        }
    }
}

/// What a map holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filling {
    /// What each code that hits gives.
    pub entries: BTreeMap<Fingerprint, Entry>,
    /// What a miss gives, by its cell. In a cell beyond these it gives nothing.
    pub fallback: Vec<Entry>,
}

impl Filling {
    /// What a miss in `cell` gives.
    pub fn fallback(&self, cell: usize) -> Entry {
        self.fallback.get(cell).copied().unwrap_or_default()
    }

    /// The answer for the code at `address`.
    pub fn lookup(&self, address: Address) -> Lookup {
        let entry = self.entries.get(&address.fingerprint);
        Lookup::of(entry.is_some(), entry.copied().unwrap_or_else(|| self.fallback(address.cell)))
    }
}
