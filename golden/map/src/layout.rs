//! Where each bit of the map lies. Every back end takes this from here.
//!
//! A look-up reads one word from each bank, and a word holds one or two slots. From its lowest bit, a slot is the
//! tag, a bit that marks it as used, and the decision. A word is one SECDED codeword over its slots or, where that
//! needs no more block RAM, one codeword for each.
//!
//! A cuckoo map has four banks and two slots to a word. A direct map has a slot for every code, so it needs only
//! one bank, one slot to a word, and no tag.

use serde::{Deserialize, Serialize};

use crate::{Decision, Error, Fingerprint, MAX_DECISION_BITS, Scheme, Secded};

/// The banks of a cuckoo map.
const BANKS: usize = 4;
/// The slots in one of its words.
pub(crate) const SLOTS_PER_WORD: usize = 2;
/// The width of its tags. An absent key meets eight slots, so it hits one at most 8 / 2^23 < 1e-6 of the time.
const TAG_BITS: u32 = 23;
/// The largest capacity of one table.
pub const MAX_SLOTS: usize = 1 << 24;
/// The longest code that addresses a map directly. A deeper block RAM is slower than a cuckoo map.
pub const MAX_DIRECT_BITS: usize = 15;
/// Block RAM is as wide as a multiple of this.
const RAM_WIDTH: u32 = 18;

/// The shape of a table. It fixes the hardware; the entries do not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Layout {
    decision_bits: u32,
    slots: usize,
    copies: usize,
    scheme: Scheme,
}

#[derive(Deserialize)]
struct Unchecked {
    decision_bits: u32,
    slots: usize,
    copies: usize,
    #[serde(default)]
    scheme: Scheme,
}

impl TryFrom<Unchecked> for Layout {
    type Error = Error;

    fn try_from(parts: Unchecked) -> Result<Self, Error> {
        Ok(Self::new(parts.decision_bits, parts.slots, parts.copies)?.with(parts.scheme))
    }
}

impl Layout {
    /// A Goldilocks table of at least `slots` slots, rounded up to a power of two, held in one or two `copies`.
    pub fn new(decision_bits: u32, slots: usize, copies: usize) -> Result<Self, Error> {
        let problem = if !(1..=MAX_DECISION_BITS).contains(&(decision_bits as usize)) {
            format!("a decision has {decision_bits} bits; expected 1 to {MAX_DECISION_BITS}")
        } else if slots > MAX_SLOTS {
            format!("the map has {slots} slots; the limit is {MAX_SLOTS} on one device")
        } else if !(1..=2).contains(&copies) {
            format!("the map has {copies} copies; expected 1 or 2")
        } else {
            return Ok(Self {
                decision_bits,
                slots: slots.max(2 * BANKS * SLOTS_PER_WORD).next_power_of_two(),
                copies,
                scheme: Scheme::Goldilocks,
            });
        };
        Err(Error::Invalid(problem))
    }

    /// The same capacity under another `scheme`.
    pub fn with(self, scheme: Scheme) -> Self {
        Self { scheme, ..self }
    }

    /// How a code finds its slot.
    pub fn scheme(self) -> Scheme {
        self.scheme
    }

    /// Checks that the table can hold codes of `code_bits`: a direct one needs a slot for each.
    pub fn check(self, code_bits: usize) -> Result<(), Error> {
        if self.scheme == Scheme::Direct && code_bits > self.address_bits() as usize {
            return Err(Error::Invalid(format!("a code of {code_bits} bits cannot address {} slots", self.slots)));
        }
        Ok(())
    }

    /// The banks that a look-up reads in parallel.
    pub fn banks(self) -> usize {
        if self.scheme == Scheme::Direct { 1 } else { BANKS }
    }

    /// The slots in one word.
    pub fn slots_per_word(self) -> usize {
        if self.scheme == Scheme::Direct { 1 } else { SLOTS_PER_WORD }
    }

    /// The width of a tag.
    pub fn tag_bits(self) -> u32 {
        if self.scheme == Scheme::Direct { 0 } else { TAG_BITS }
    }

    /// The width of a decision.
    pub fn decision_bits(self) -> u32 {
        self.decision_bits
    }

    /// The capacity of one copy.
    pub fn slots(self) -> usize {
        self.slots
    }

    /// How many copies the hardware holds: two if one can be loaded while the other answers.
    pub fn copies(self) -> usize {
        self.copies
    }

    /// The words in one bank of one copy.
    pub fn depth(self) -> usize {
        self.words() / self.banks()
    }

    /// The words in one copy. Word `bank * depth + address` lies at `address` in `bank`.
    pub fn words(self) -> usize {
        self.slots / self.slots_per_word()
    }

    /// The width of an address within a bank.
    pub fn address_bits(self) -> u32 {
        self.depth().ilog2()
    }

    /// The width of a slot.
    pub fn slot_bits(self) -> u32 {
        self.tag_bits() + 1 + self.decision_bits
    }

    /// The codewords in a word, lowest first: one per slot if that is free, since it decodes faster.
    pub fn codewords(self) -> u32 {
        let slots = self.slots_per_word() as u32;
        let apart = slots * Secded::new(self.slot_bits()).bits();
        let together = Secded::new(slots * self.slot_bits()).bits();
        if apart <= together.next_multiple_of(RAM_WIDTH) { slots } else { 1 }
    }

    /// The code of each codeword.
    pub fn secded(self) -> Secded {
        Secded::new(self.slots_per_word() as u32 * self.slot_bits() / self.codewords())
    }

    /// The width of a word, check bits included; at most 120.
    pub fn word_bits(self) -> u32 {
        self.codewords() * self.secded().bits()
    }

    /// How far the fingerprint is rotated right for `bank`. The address is then its lowest bits, and
    /// the tag the bits above them.
    pub fn rotation(bank: usize) -> u32 {
        (64 / BANKS * bank) as u32
    }

    /// The word that `bank` may hold `key` in, counted over the whole copy.
    pub fn word_index(self, key: Fingerprint, bank: usize) -> usize {
        bank * self.depth() + (key.0.rotate_right(Self::rotation(bank)) as usize & (self.depth() - 1))
    }

    /// The lowest bits of a slot that holds `key` in `bank`: its tag, and the used bit.
    pub fn marked_tag(self, key: Fingerprint, bank: usize) -> u64 {
        let tag = key.0.rotate_right(Self::rotation(bank)) >> self.address_bits();
        (tag & ((1 << self.tag_bits()) - 1)) | (1 << self.tag_bits())
    }

    /// The slot that holds `decision` for `key` in `bank`.
    pub fn slot(self, key: Fingerprint, bank: usize, decision: Decision) -> u64 {
        self.marked_tag(key, bank) | (u64::from(decision.0) << (self.tag_bits() + 1))
    }
}
