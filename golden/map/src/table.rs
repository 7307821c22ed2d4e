//! The map's memory image, read as the hardware reads it.

use std::collections::BTreeMap;

use phaze_net::Digest;
use rayon::prelude::*;

use crate::{
    Decision, Decoded, Error, Fingerprint, Fingerprinter, Format1, Layout, Rule,
    cuckoo::{self, Placement},
    layout::SLOTS_PER_WORD,
};

/// With at most this many codes, every absent one is checked to miss.
const EXHAUSTIVE_CODES: u64 = 1 << 24;

/// One copy of the map, word for word.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table {
    layout: Layout,
    words: Vec<u128>,
    /// Each word's slots, decoded once.
    contents: Vec<Content>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Content {
    slots: [u64; SLOTS_PER_WORD],
    corrected: bool,
    uncorrectable: bool,
}

/// The answer to one look-up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lookup {
    /// The decision, or `None` for a miss.
    pub decision: Option<Decision>,
    /// Whether a word that was read had a single flip.
    pub corrected: bool,
    /// Whether a word that was read had a double flip. The look-up is then a miss.
    pub uncorrectable: bool,
}

impl Table {
    /// Stores `entries` so that each reads back its own decision. With the `fingerprinter` of a code
    /// of at most 24 bits, every other code is also made to miss.
    pub fn build(
        layout: Layout,
        entries: &BTreeMap<Fingerprint, Decision>,
        fingerprinter: Option<&Fingerprinter>,
    ) -> Result<Self, Error> {
        fingerprinter.map_or(Ok(()), |f| layout.check(phaze_net::packing::width(f.code())))?;
        let full = || Error::Full { entries: entries.len(), slots: layout.slots() };
        if entries.len() > layout.slots() {
            return Err(full());
        }
        if entries.values().any(|decision| u64::from(decision.0) >> layout.decision_bits() != 0) {
            return Err(Error::Invalid(format!("a decision is wider than the map's {} bits", layout.decision_bits())));
        }
        let (keys, decisions): (Vec<Fingerprint>, Vec<Decision>) = entries.iter().unzip();
        let all_codes = fingerprinter.and_then(|f| Some((f, f.code_count().filter(|&n| n <= EXHAUSTIVE_CODES)?)));
        let mut banned = vec![0u8; keys.len()];
        loop {
            let placement = cuckoo::place(layout, &keys, &banned).ok_or_else(full)?;
            let table = Self::fill(layout, &placement, &keys, &decisions);
            // A slot that answers to a key other than its own shadows that key, or is a false hit.
            let intruders = |key: Fingerprint| {
                let owners = table.matches(key).filter_map(|slot| Some((placement[slot]? as usize, slot)));
                let keys = &keys;
                owners.filter(move |&(owner, _)| keys[owner] != key)
            };
            let offenders: Vec<(usize, usize)> = keys
                .par_iter()
                .copied()
                .chain(
                    all_codes
                        .into_par_iter()
                        .flat_map(|(f, count)| (0..count).into_par_iter().map(|index| f.of(f.nth(index)))),
                )
                .flat_map_iter(intruders)
                .collect();
            if offenders.is_empty() {
                let intact = entries.par_iter().all(|(&key, &decision)| table.lookup(key).decision == Some(decision));
                assert!(intact, "every key has one slot, and no other slot answers to it");
                return Ok(table);
            }
            offenders.into_iter().for_each(|(owner, slot)| banned[owner] |= 1 << bank_of(layout, slot));
        }
    }

    fn fill(layout: Layout, placement: &Placement, keys: &[Fingerprint], decisions: &[Decision]) -> Self {
        let (secded, codewords) = (layout.secded(), layout.codewords());
        let word = |first: usize| {
            let slot = |slot: usize| {
                placement[slot]
                    .map_or(0, |key| layout.slot(keys[key as usize], bank_of(layout, slot), decisions[key as usize]))
            };
            let data: u128 = (0..layout.slots_per_word())
                .map(|i| u128::from(slot(first + i)) << (i as u32 * layout.slot_bits()))
                .sum();
            let part = |index: u32| (data >> (index * secded.data_bits())) & ((1 << secded.data_bits()) - 1);
            (0..codewords).map(|index| secded.encode(part(index)) << (index * secded.bits())).sum()
        };
        Self::decode(layout, (0..layout.slots()).step_by(layout.slots_per_word()).map(word).collect())
    }

    /// A table with these `words`, such as those read back from a device.
    pub fn from_words(layout: Layout, words: Vec<u128>) -> Result<Self, Error> {
        let bits = layout.word_bits();
        if words.len() != layout.words() || words.iter().any(|word| word >> bits != 0) {
            let (found, expected) = (words.len(), layout.words());
            return Err(Error::Invalid(format!("the map has {found} words; expected {expected} of {bits} bits")));
        }
        Ok(Self::decode(layout, words))
    }

    fn decode(layout: Layout, words: Vec<u128>) -> Self {
        let (secded, codewords) = (layout.secded(), layout.codewords());
        let content = |word: &u128| {
            let (mut content, mut data) = (Content::default(), 0);
            for index in 0..codewords {
                let decoded = secded.decode(word >> (index * secded.bits()));
                content.corrected |= matches!(decoded, Decoded::Corrected(_));
                match decoded {
                    Decoded::Clean(part) | Decoded::Corrected(part) => data |= part << (index * secded.data_bits()),
                    Decoded::Uncorrectable => content.uncorrectable = true,
                }
            }
            let bits = layout.slot_bits();
            Content {
                slots: std::array::from_fn(|slot| (data >> (slot as u32 * bits)) as u64 & ((1 << bits) - 1)),
                ..content
            }
        };
        Self { layout, contents: words.iter().map(content).collect(), words }
    }

    /// The table's shape.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// The memory image: bank after bank, check bits included.
    pub fn words(&self) -> &[u128] {
        &self.words
    }

    /// What each slot holds, in the order of the words; zero if it is empty.
    pub fn slots(&self) -> impl Iterator<Item = u64> {
        self.contents.iter().flat_map(|content| content.slots.into_iter().take(self.layout.slots_per_word()))
    }

    /// Identifies the image together with the rule that settled its entries.
    pub fn digest(&self, rule: &Rule) -> Digest {
        match Format1::of(self.layout, rule) {
            Some(stored) => Digest::of("phaze map 1", &(stored, &self.words)),
            None => Digest::of("phaze map 2", &(self.layout, rule, &self.words)),
        }
    }

    /// Looks `key` up. As in the hardware, the decisions of all matching slots are ORed.
    pub fn lookup(&self, key: Fingerprint) -> Lookup {
        let read = || (0..self.layout.banks()).map(|bank| &self.contents[self.layout.word_index(key, bank)]);
        let uncorrectable = read().any(|content| content.uncorrectable);
        let decision =
            self.matches(key).map(|slot| (self.slot(slot) >> (self.layout.tag_bits() + 1)) as u32).reduce(|a, b| a | b);
        Lookup {
            decision: decision.filter(|_| !uncorrectable).map(Decision),
            corrected: read().any(|content| content.corrected),
            uncorrectable,
        }
    }

    fn slot(&self, slot: usize) -> u64 {
        let each = self.layout.slots_per_word();
        self.contents[slot / each].slots[slot % each]
    }

    /// The slots that answer to `key`.
    fn matches(&self, key: Fingerprint) -> impl Iterator<Item = usize> {
        let (each, mask) = (self.layout.slots_per_word(), (2 << self.layout.tag_bits()) - 1);
        (0..self.layout.banks()).flat_map(move |bank| {
            let (first, tag) = (self.layout.word_index(key, bank) * each, self.layout.marked_tag(key, bank));
            (first..first + each).filter(move |&slot| self.slot(slot) & mask == tag)
        })
    }
}

fn bank_of(layout: Layout, slot: usize) -> usize {
    slot / (layout.depth() * layout.slots_per_word())
}
