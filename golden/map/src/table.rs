//! The map's memory image, read as the hardware reads it.

use std::collections::BTreeMap;

use phaze_net::Digest;
use rayon::prelude::*;

use crate::{
    Address, Cells, Decision, Decoded, Entry, Error, Filling, Fingerprint, Fingerprinter, Format1, Layout, Lookup,
    Rule, Scheme,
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
    slots: [u128; SLOTS_PER_WORD],
    corrected: bool,
    uncorrectable: bool,
}

impl Table {
    /// A map that holds these `entries`, and neither scores nor a fallback.
    pub fn build(
        layout: Layout,
        entries: &BTreeMap<Fingerprint, Decision>,
        fingerprinter: Option<&Fingerprinter>,
    ) -> Result<Self, Error> {
        let entries = entries.iter().map(|(&key, &decision)| (key, decision.into())).collect();
        Self::holding(layout, &Filling { entries, fallback: Vec::new() }, fingerprinter)
    }

    /// Stores `filling` so that each entry reads back. With the `fingerprinter` of a code of at most 24 bits, every
    /// other code is also made to miss. A direct map needs it to place the fallback.
    pub fn holding(layout: Layout, filling: &Filling, fingerprinter: Option<&Fingerprinter>) -> Result<Self, Error> {
        let entries = &filling.entries;
        fingerprinter.map_or(Ok(()), |f| layout.check(phaze_net::packing::width(f.code())))?;
        let full = || Error::Full { entries: entries.len(), slots: layout.slots() };
        if entries.len() > layout.slots() {
            return Err(full());
        }
        if entries.values().chain(&filling.fallback).any(|&entry| layout.slot(0, entry).is_none()) {
            return Err(Error::Invalid(format!("a decision is wider than the map's {} bits", layout.decision_bits())));
        }
        let (keys, held): (Vec<Fingerprint>, Vec<Entry>) = entries.iter().unzip();
        let unused = unused_slots(layout, filling, fingerprinter);
        let all_codes = fingerprinter.and_then(|f| Some((f, f.code_count().filter(|&n| n <= EXHAUSTIVE_CODES)?)));
        let mut banned = vec![0u8; keys.len()];
        loop {
            let placement = cuckoo::place(layout, &keys, &banned).ok_or_else(full)?;
            let table = Self::fill(layout, &placement, &keys, &held, &unused);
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
                let intact = entries.par_iter().all(|(&key, &entry)| table.lookup(key) == Lookup::of(true, entry));
                assert!(intact, "every key has one slot, and no other slot answers to it");
                return Ok(table);
            }
            offenders.into_iter().for_each(|(owner, slot)| banned[owner] |= 1 << bank_of(layout, slot));
        }
    }

    fn fill(layout: Layout, placement: &Placement, keys: &[Fingerprint], held: &[Entry], unused: &[Entry]) -> Self {
        let (secded, codewords) = (layout.secded(), layout.codewords());
        let word = |first: usize| {
            let slot = |slot: usize| {
                let content = match placement.get(slot).copied().flatten().map(|key| key as usize) {
                    Some(key) => layout.slot(layout.marked_tag(keys[key], bank_of(layout, slot)), held[key]),
                    None => layout.slot(0, unused.get(slot).copied().unwrap_or_default()),
                };
                content.expect("every entry was found to fit")
            };
            let data: u128 =
                (0..layout.slots_per_word()).map(|i| slot(first + i) << (i as u32 * layout.slot_bits())).sum();
            let part = |index: u32| (data >> (index * secded.data_bits())) & ((1 << secded.data_bits()) - 1);
            (0..codewords).map(|index| secded.encode(part(index)) << (index * secded.bits())).sum()
        };
        Self::decode(layout, (0..layout.words()).map(|index| word(index * layout.slots_per_word())).collect())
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
            Content { slots: std::array::from_fn(|slot| (data >> (slot as u32 * bits)) & ((1 << bits) - 1)), ..content }
        };
        Self { layout, contents: words.iter().map(content).collect(), words }
    }

    /// The table's shape.
    pub fn layout(&self) -> Layout {
        self.layout
    }

    /// The memory image: bank after bank and then the fallback, check bits included.
    pub fn words(&self) -> &[u128] {
        &self.words
    }

    /// What each slot holds, in the order of the words.
    pub fn slots(&self) -> impl Iterator<Item = u128> {
        self.contents.iter().flat_map(|content| content.slots.into_iter().take(self.layout.slots_per_word()))
    }

    /// Identifies the image together with the rule that settled its entries.
    pub fn digest(&self, rule: &Rule) -> Digest {
        match Format1::of(self.layout, rule) {
            Some(stored) => Digest::of("phaze map 1", &(stored, &self.words)),
            None => Digest::of("phaze map 2", &(self.layout, rule, &self.words)),
        }
    }

    /// Looks `key` up in the banks alone. [`Table::read`] also knows a cuckoo map's fallback.
    pub fn lookup(&self, key: Fingerprint) -> Lookup {
        let in_place = self.layout.scheme() == Scheme::Direct && self.layout.has_fallback();
        self.answer(key, in_place.then(|| self.layout.word_index(key, 0)))
    }

    /// The answer for the code at `address`.
    pub fn read(&self, Address { fingerprint, cell }: Address) -> Lookup {
        match self.layout.fallback_index(cell) {
            None => self.lookup(fingerprint),
            word => self.answer(fingerprint, word),
        }
    }

    /// As in the hardware, all matching slots are ORed. If there are none, the word `fallback` answers.
    fn answer(&self, key: Fingerprint, fallback: Option<usize>) -> Lookup {
        let banks = || (0..self.layout.banks()).map(|bank| self.layout.word_index(key, bank));
        let read = || banks().chain(fallback).map(|word| &self.contents[word]);
        let (corrected, uncorrectable) = (read().any(|word| word.corrected), read().any(|word| word.uncorrectable));
        let found = self.matches(key).map(|slot| self.slot(slot)).reduce(|a, b| a | b);
        let slot = found.or(fallback.map(|word| self.contents[word].slots[0])).filter(|_| !uncorrectable);
        let entry = self.layout.entry(slot.unwrap_or(0));
        Lookup { corrected, uncorrectable, ..Lookup::of(found.is_some() && !uncorrectable, entry) }
    }

    fn slot(&self, slot: usize) -> u128 {
        let each = self.layout.slots_per_word();
        self.contents[slot / each].slots[slot % each]
    }

    /// The slots that answer to `key`.
    fn matches(&self, key: Fingerprint) -> impl Iterator<Item = usize> {
        let (each, mask) = (self.layout.slots_per_word(), (2 << self.layout.tag_bits()) - 1);
        (0..self.layout.banks()).flat_map(move |bank| {
            let (first, tag) = (self.layout.word_index(key, bank) * each, self.layout.marked_tag(key, bank));
            (first..first + each).filter(move |&slot| self.slot(slot) as u64 & mask == tag)
        })
    }
}

/// What each slot holds if no entry takes it, as far as that is anything.
fn unused_slots(layout: Layout, filling: &Filling, fingerprinter: Option<&Fingerprinter>) -> Vec<Entry> {
    if !layout.has_fallback() {
        return Vec::new();
    }
    let mut slots = vec![Entry::default(); layout.words() * layout.slots_per_word()];
    for (cell, &entry) in filling.fallback.iter().enumerate() {
        if let Some(word) = layout.fallback_index(cell) {
            slots[word * layout.slots_per_word()] = entry;
        }
    }
    if let Some(keys) = fingerprinter.filter(|_| layout.scheme() == Scheme::Direct) {
        let cells = Cells::new(keys, layout.fallback_bits());
        for code in (0..keys.code_count().unwrap_or(0)).map(|index| keys.nth(index).collect::<Vec<_>>()) {
            slots[layout.word_index(keys.fingerprint(&code), 0)] = filling.fallback(cells.of(&code));
        }
    }
    slots
}

fn bank_of(layout: Layout, slot: usize) -> usize {
    slot / (layout.depth() * layout.slots_per_word())
}
